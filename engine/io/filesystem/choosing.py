"""Which of a folder's files are its table. One that may be data is read, refused or warned of."""

import posixpath
from collections import Counter
from collections.abc import Sequence

from pelton.common.log import warn
from pelton.io.filesystem.formats import (
    AMBIGUOUS,
    CSV,
    FORMATS,
    JSON,
    READABLE_COMPRESSIONS,
    SIGNATURES,
    format_of,
    suffixes,
)
from pelton.io.filesystem.opening import open_file
from pelton.io.filesystem.roles import is_aside, is_hidden
from pelton.io.filesystem.trees import Tree
from pelton.planner.errors import (
    DataError,
    InvalidDataError,
    NotImplementedException,
    OperationalError,
)

_ARCHIVES = ("zip", "7z")
_REMEDY = "Choose the files with a glob or a list"
_COMPARED_BYTES = 256
# Of each extension, since a folder may have a great many pictures or sounds beside its table.
_MOST_COMPARED_FILES = 8


def data_among(tree: Tree, paths: Sequence[str], format: str | None) -> list[str]:
    """The files of `format`, or of the only one. Some writers give theirs no extension."""
    extensions, underscored = _by_name(paths)
    is_given, format = bool(format), format or _only_format(extensions)
    own = {extension for extension in set(extensions.values()) if format and FORMATS.get(extension) == format}
    if own - {".txt"}:
        own.discard(".txt")
    chosen, doubtful = list[str](), list[str]()
    for path, extension in extensions.items():
        if extension in own:
            chosen.append(path)
        elif not is_aside(posixpath.basename(path)):
            if not extension:
                chosen.append(path)
            elif not is_given or FORMATS.get(extension, format) == format:
                doubtful.append(path)
    if chosen and (doubtful or underscored):
        chosen += _taken(tree, doubtful, underscored, chosen[0])
    for path in chosen if format in (CSV, JSON) else ():
        if (compression := suffixes(path)[1]) and compression not in READABLE_COMPRESSIONS.values():
            raise NotImplementedException(f'The compression of "{path}" is not supported. Unpack it first')
    return chosen


def _by_name(paths: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """The extension of each file that isn't hidden, and the data files that only a `_` hides."""
    extensions, underscored = dict[str, str](), list[str]()
    for path in sorted(paths):
        name = path.rpartition("/")[2]
        extension, compression = suffixes(name)
        if not is_hidden(name):
            extensions[path] = extension or (f".{compression}" if compression in _ARCHIVES else "")
        elif name.startswith("_") and extension in FORMATS and not is_aside(name.lstrip("_")):
            underscored.append(path)
    return extensions, underscored


def _taken(tree: Tree, doubtful: Sequence[str], underscored: Sequence[str], model: str) -> list[str]:
    """Take the `.txt` files that start as the data does. Any other that does may be a copy, and raises."""
    alike = _starting_alike(tree, doubtful, model) if doubtful else []
    for path in alike:
        if format_of(path) != CSV:
            raise InvalidDataError(
                f'"{path}" starts as "{model}" does, but its name doesn\'t say that it is data. {_REMEDY}'
            )
    if skipped := sorted({*doubtful, *underscored} - {*alike}):
        others = f" and {len(skipped) - 1} more" * (len(skipped) > 1)
        warn(f'The folder is read without "{skipped[0]}"{others}. {_REMEDY}')
    return alike


def _only_format(extensions: dict[str, str]) -> str | None:
    """Return the files' one format. Those of notes and manifests count only if there is no other."""
    examples = {
        FORMATS[extension]: path
        for path, extension in reversed(extensions.items())
        if extension in FORMATS and extension not in AMBIGUOUS
    }
    if len(examples) > 1:
        raise different_formats(*sorted(examples.values())[:2])
    present = set(extensions.values())
    return next(iter(examples), None) or next((FORMATS[each] for each in AMBIGUOUS if each in present), None)


def different_formats(one: str, other: str) -> DataError:
    return InvalidDataError(
        f'"{one}" and "{other}" differ in their format, and can\'t be one table. '
        "Choose with a glob, or with read_parquet, read_csv, read_json or read_arrow"
    )


def _starting_alike(tree: Tree, paths: Sequence[str], model: str) -> list[str]:
    wanted, alike, misses = _start_of(tree, model), [], Counter[str]()
    for path in paths if wanted else ():
        if misses[extension := suffixes(path)[0]] < _MOST_COMPARED_FILES:
            if _start_of(tree, path) == wanted:
                alike.append(path)
            else:
                misses[extension] += 1
    return alike


def _start_of(tree: Tree, path: str) -> bytes:
    """A binary format's signature, or else the first line. It is empty if the file can't be read."""
    try:
        file = tree.identity(path)
        start = open_file(file).bytes_at(0, min(file.size, _COMPARED_BYTES))
    except OperationalError:
        return b""
    return start[:4] if start[:4] in SIGNATURES else b"".join(start.splitlines()[:1])
