"""Where a write's files go among those that are in its folder, and which of those make way."""

import posixpath
from collections.abc import Collection, Hashable, Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from pelton.io.commit.targets import Mode, Target
from pelton.io.filesystem import lakes
from pelton.io.filesystem.cases import DistinctFolders
from pelton.io.filesystem.partitions import Moment, PartitionKey, pair_in
from pelton.io.filesystem.roles import is_hidden, is_marker, is_surely_data
from pelton.io.filesystem.staging import STAGING_NAME
from pelton.io.filesystem.trees import Tree
from pelton.planner.errors import IOException

Values = tuple[Hashable, ...]


class Placement(NamedTuple):
    """Where a write's files go and what they replace, all as paths within the target.

    `places` has where each staged file goes. `replaced` are the folders to be emptied, with '' for the target
    itself, and `old` the files in them.
    """

    places: dict[str, str]
    replaced: Collection[str]
    old: Sequence[str]


def present_in(tree: Tree, folder: str) -> list[str]:
    """The files within the folder, but for writers' staging. Raises if a lake's table is there."""

    def is_skipped(name: str) -> bool:
        return name == "lost+found" or bool(STAGING_NAME.fullmatch(name))

    lakes.check_writing(tree, tree.folders(folder, is_skipped))
    return sorted(path[len(folder) :].lstrip("/") for path in tree.files(folder, is_skipped))


def placement(
    target: Target,
    present: Sequence[str],
    staged: Sequence[str],
    empty: Iterable[str] = (),
    local: str | None = None,
) -> Placement:
    """Place the staged files. Raise if that would delete what isn't data, or mix two layouts in a folder.

    `empty` has the target's folders, or at least those that hold no file. A store has no `local` path.
    """
    if target.mode is Mode.ERROR:
        return Placement({name: name for name in staged}, (), ())
    if target.mode is Mode.OVERWRITE:
        _check_deleting(target, present)
        return Placement({name: name for name in staged}, ("",), present)
    _check_keys(target, present)
    partitions = _Partitions(target.keys, map(posixpath.dirname, present))
    folders = list(dict.fromkeys(map(posixpath.dirname, staged)))
    distinct = DistinctFolders(local, chain(map(posixpath.dirname, present), empty))
    destinations = {own: distinct.folder(place) for own, place in partitions.destinations(folders).items()}
    places = {
        name: posixpath.join(destinations[posixpath.dirname(name)], posixpath.basename(name))
        for name in staged
    }
    if target.mode is not Mode.OVERWRITE_PARTITIONS:
        return Placement(places, (), ())
    replaced = {spelling for folder in folders for spelling in partitions.spellings(folder)}
    old = [name for name in present if "/".join(name.split("/")[: len(target.keys)]) in replaced]
    _check_zones(target, partitions, folders)
    _check_deleting(target, old)
    return Placement(places, replaced, old)


class _Partitions:
    """The folders of each partition that is there, at every level. Writers spell one value in many ways."""

    def __init__(self, keys: Sequence[PartitionKey], folders: Iterable[str]) -> None:
        self._keys = keys
        self.known: dict[Values, list[str]] = {}
        for folder in dict.fromkeys(folders):
            values, parts = self.values_of(folder), folder.split("/")
            for depth in range(1, len(values) + 1):
                if (path := "/".join(parts[:depth])) not in self.known.setdefault(values[:depth], []):
                    self.known[values[:depth]].append(path)

    def values_of(self, folder: str) -> Values:
        """Return a folder's partition values, for as many levels as it is named by the keys."""
        values = []
        for key, pair in zip(self._keys, map(pair_in, folder.split("/")), strict=False):
            if not pair or pair[0] != key.name:
                break
            values.append(key.value_of(pair[1]))
        return tuple(values)

    def spellings(self, folder: str) -> list[str]:
        return self.known.get(self.values_of(folder), [])

    def destinations(self, folders: Sequence[str]) -> dict[str, str]:
        """Map each new folder to the one that its values already have. No two share one, not 0 and -0."""
        destinations, taken = {}, set(folders)
        for folder in folders:
            values, parts, destination = self.values_of(folder), folder.split("/"), folder
            for depth in range(len(values), 0, -1):
                if spellings := self.known.get(values[:depth]):
                    if "/".join(parts[:depth]) not in spellings:
                        destination = "/".join([spellings[0], *parts[depth:]])
                    break
            destinations[folder] = folder if destination in taken else destination
            taken.add(destination)
        return destinations


def _check_keys(target: Target, present: Sequence[str]) -> None:
    ours, fitting = [key.name for key in target.keys], set[str]()
    for path in present:
        *parts, _ = path.split("/")
        if (folder := "/".join(parts)) in fitting:
            continue
        pairs = [pair_in(part) for part in parts]
        theirs = [pair[0] for pair in pairs if pair]
        # Rows below `old/k=1` would outlast the replacing of `k=1`.
        is_found = all(pairs[: len(ours)]) or target.mode is not Mode.OVERWRITE_PARTITIONS
        if theirs == ours and is_found:
            fitting.add(folder)
        elif is_surely_data(path, target.extension) and not any(map(is_hidden, path.split("/"))):
            raise IOException(
                f'Could not add to "{target.path}": its "{path}" is partitioned otherwise, '
                f"{_layout(theirs)}, and this write {_layout(ours)}"
            )


def _layout(keys: Sequence[str]) -> str:
    return f"by {'/'.join(keys)}" if keys else "by no key"


def _check_zones(target: Target, partitions: _Partitions, folders: Sequence[str]) -> None:
    """Raise if keys with and without a time zone meet, since only a writer knows the latter's instant."""
    ours = {
        (depth, value.is_zoned)
        for folder in folders
        for depth, value in enumerate(partitions.values_of(folder), 1)
        if isinstance(value, Moment)
    }
    for values, spellings in partitions.known.items() if ours else ():
        if isinstance(theirs := values[-1], Moment) and (len(values), not theirs.is_zoned) in ours:
            raise IOException(
                f'Could not tell which partitions of "{target.path}" to replace: "{spellings[0]}" has '
                f"{'a' if theirs.is_zoned else 'no'} time zone, unlike this write's key. "
                f"Cast the key to {'TIMESTAMPTZ' if theirs.is_zoned else 'TIMESTAMP'}"
            )


def _check_deleting(target: Target, paths: Iterable[str]) -> None:
    for path in paths:
        if not is_marker(path) and not is_surely_data(path, target.extension):
            raise IOException(
                f'Could not overwrite "{target.path}": it holds "{path}", which is not known to be a data '
                "file, and would be deleted. Move or delete that first"
            )
