"""Turns paths, globs and folders into lists of files."""

import glob
import os
import re
from collections.abc import Sequence

from pelton.planner.errors import NotSupportedError, OperationalError

_URL = re.compile(r"[a-z][a-z0-9+]+://", re.IGNORECASE)
_EXTENSIONS = (".parquet", ".pq", ".parq")
_OTHER_FORMATS = re.compile(
    r"\.(csv|tsv|txt|json|jsonl|ndjson|arrow|feather|ipc)(\.(gz|zst))?$", re.IGNORECASE
)


def looks_like_path(name: str) -> bool:
    """Whether an unknown table name was meant as files."""
    return "/" in name or name.lower().endswith(_EXTENSIONS) or bool(_OTHER_FORMATS.search(name))


def refuse_other_formats(pattern: str) -> None:
    if (found := _OTHER_FORMATS.search(pattern)) and not os.path.isdir(pattern):
        raise NotSupportedError(f'Reading {found[1].upper()} files is not supported: "{pattern}"')


def anchored(pattern: str) -> str:
    """The pattern, such that it means the same from any working folder, whose own name is no glob."""
    if _URL.match(pattern) or not pattern:
        return pattern
    path = os.path.expanduser(pattern)
    return os.path.join(os.getcwd() if os.path.exists(path) else glob.escape(os.getcwd()), path)


def expand(patterns: Sequence[str]) -> list[str]:
    """The files of each pattern in turn, each pattern's in order of name."""
    return [os.path.abspath(path) for pattern in patterns for path in _files(pattern)]


def _files(pattern: str) -> list[str]:
    if _URL.match(pattern):
        raise NotSupportedError(f'Reading from a URL is not supported: "{pattern}"')
    path = os.path.expanduser(pattern)
    if os.path.isfile(path):
        return [path]
    found = []
    for match in [path] if os.path.isdir(path) else glob.glob(path, recursive=True):
        if os.path.isfile(match):
            found.append(match)
        elif match == path:
            found += _in_folder(match)
    if not found:
        raise OperationalError(f'No Parquet file found at "{pattern}"')
    return sorted(found)


def _in_folder(folder: str) -> list[str]:
    """Writers leave markers and staging folders, whose names start with `_` or `.`, beside the data."""
    found = []
    for parent, folders, names in os.walk(folder, onerror=_unreadable, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(("_", ".")) or "=" in name]
        found += [os.path.join(parent, name) for name in names if not name.startswith(("_", "."))]
    # Some writers give their files no extension, so only others that have one are left out.
    return [path for path in found if path.lower().endswith(_EXTENSIONS) or not os.path.splitext(path)[1]]


def _unreadable(error: OSError) -> None:
    raise OperationalError(f'Could not list "{error.filename}": {error.strerror}')
