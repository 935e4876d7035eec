"""Folders as one listing sees them, locally or in a store, and the walk and the glob that both share."""

import os
import posixpath
import re
import stat
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import dropwhile
from typing import Any

from pelton.common.log import warn
from pelton.io.filesystem.formats import format_of
from pelton.io.filesystem.locations import has_wildcard
from pelton.io.filesystem.opening import FileIdentity, local_identity, stored_identity
from pelton.io.filesystem.requests import interruptible, side_by_side
from pelton.io.filesystem.roles import GAP, is_hidden
from pelton.io.filesystem.stores import Store, failing_as, failure
from pelton.planner.errors import IOException, OperationalError
from pelton.platform import files, paths

# pyarrow gives each store's refusal as a plain OSError.
_FORBIDDEN = r"(?i)denied|forbidden|permi|authoriz|not a directory"


def _joined(folder: str, name: str) -> str:
    """Join a bare name to a folder, more quickly than `posixpath.join`, for listings of many files."""
    return folder + name if folder[-1:] in ("", "/") else f"{folder}/{name}"


class Tree:
    _entries: dict[str, dict[str, bool]]
    # Whether globs match whatever is there, and not only data. One that ends in `/` then matches folders.
    shows_all = False

    def may_hold(self, folder: str, name: str) -> bool:
        """Return False only if the folder has been listed, and lacks that name."""
        return name in self._entries.get(folder, (name,))

    def entries(self, folder: str) -> Mapping[str, bool]:
        """Whether each name in the folder is a folder too. One that isn't there has none."""
        raise NotImplementedError

    def probed(self, folders: Sequence[str]) -> list[Mapping[str, bool]]:
        """The `entries` of folders that are seldom there, or nothing where the user may not look."""
        raise NotImplementedError

    def is_file(self, path: str) -> bool:
        raise NotImplementedError

    def identity(self, path: str) -> FileIdentity:
        raise NotImplementedError

    def parent(self, folder: str) -> str | None:
        raise NotImplementedError

    def resolved(self, folder: str) -> str:
        """Where the folder really is."""
        return folder

    def is_link(self, folder: str) -> bool:
        return False

    def ancestors(self, folder: str) -> Iterator[tuple[str, str]]:
        """Each folder above this one, and the way down from there, which ends with a `/`."""
        folder, way = self.resolved(folder), ""
        while (parent := self.parent(folder)) is not None:
            folder, way = parent, f"{posixpath.basename(folder)}/{way}"
            yield folder, way

    def folders(self, top: str, is_skipped: Callable[[str], object] = is_hidden) -> Iterator[str]:
        """Yield `top` and the folders below it. A link back to a folder on the way is not followed."""
        pending = [(top, tuple[str, ...]())]
        while pending:
            folder, above = pending.pop()
            yield folder
            above = (*above, folder)
            for name, is_folder in self.entries(folder).items():
                if is_folder and not is_skipped(name):
                    path = _joined(folder, name)
                    if not self.is_link(path) or self.resolved(path) not in map(self.resolved, above):
                        pending.append((path, above))

    def files(self, top: str, is_skipped: Callable[[str], object] = is_hidden) -> list[str]:
        """List the files in `top`, and in the folders below it that aren't skipped."""
        return [
            _joined(folder, name)
            for folder in self.folders(top, is_skipped)
            for name, is_folder in self.entries(folder).items()
            if not is_folder
        ]

    def folders_within(self, top: str) -> Iterator[str]:
        """Yield the paths from `top` of the folders below it that aren't hidden."""
        return (folder[len(top) :].lstrip("/") for folder in self.folders(top))

    def matches(self, folder: str, parts: Sequence[str]) -> Iterator[str]:
        """The files below a folder whose paths fit the parts of a glob."""
        part, rest = parts[0], parts[1:]
        if part == "**":
            rest = list(dropwhile("**".__eq__, rest))
            for each in self.folders(folder, lambda name: not self.shows_all and is_hidden(name)):
                yield from self._matches_in(each, rest or ["*"], is_deep=True)
        else:
            yield from self._matches_in(folder, parts, is_deep=False)

    def _matches_in(self, folder: str, parts: Sequence[str], *, is_deep: bool) -> Iterator[str]:
        part, rest = parts[0], parts[1:]
        if any(rest) and not has_wildcard(part):
            yield from self.matches(posixpath.join(folder, part), rest)
            return
        for name, is_folder in self.entries(folder).items():
            if not fnmatchcase(name, part) or (not self.shows_all and _is_unwanted(name, part, is_folder)):
                continue
            path = _joined(folder, name)
            if is_folder and self.shows_all and rest == [""]:
                yield path
            elif is_folder and rest:
                yield from self.matches(path, rest)
            elif not is_folder and not rest:
                yield path
            elif is_folder and format_of(name) and not is_deep and not self.shows_all:
                warn(f'"{path}" is a folder, so the glob passes over it. Name it to read its files')


def _is_unwanted(name: str, part: str, is_folder: bool) -> bool:
    """Whether only a wildcard led to something hidden. A data file may start with `_`, though."""
    is_data = not is_folder and name.startswith("_") and format_of(name)
    return is_hidden(name) and not is_hidden(part) and not is_data


class LocalTree(Tree):
    """Local folders. One that `minds_gaps` refuses a folder from which a write has moved another aside."""

    def __init__(self, *, minds_gaps: bool = True) -> None:
        self._entries = {}
        self._links: set[str] = set()
        self._minds_gaps = minds_gaps

    def entries(self, folder: str) -> Mapping[str, bool]:
        if folder not in self._entries:
            try:
                self._entries[folder] = self._scanned(folder)
            except (FileNotFoundError, NotADirectoryError):
                self._check_gap(folder)
                self._entries[folder] = {}
            except OSError as error:
                raise failure("list", folder, error) from None
        return self._entries[folder]

    def _scanned(self, folder: str) -> dict[str, bool]:
        entries = {}
        with os.scandir(folder or ".") as found:
            for entry in found:
                is_link = files.is_link(entry)
                entries[entry.name] = os.path.isdir(entry.path) if is_link else entry.is_dir()
                if is_link:
                    self._links.add(posixpath.join(folder, entry.name))
        for gap in [name for name in entries if name.endswith(GAP)] if self._minds_gaps else ():
            with suppress(OSError):
                if missing := files.read_pointer(_joined(folder, gap)):
                    entries.setdefault(missing, True)
        return entries

    def _check_gap(self, folder: str) -> None:
        """Raise if a missing folder showed in its parent, since its rows would otherwise be lost."""
        parent, name = posixpath.split(folder)
        if self._minds_gaps and self._entries.get(parent, {}).get(name):
            raise IOException(
                f'Could not list "{folder}": a write is replacing it. '
                "If that write has died, the next one to the same target puts the folder back"
            ) from None

    def probed(self, folders: Sequence[str]) -> list[Mapping[str, bool]]:
        return [self.entries(each) if os.access(each, os.R_OK) else {} for each in folders]

    def is_file(self, path: str) -> bool:
        return os.path.isfile(path)

    def identity(self, path: str) -> FileIdentity:
        try:
            status = os.stat(path)
        except OSError as error:
            raise failure("open", path, error) from None
        if not stat.S_ISREG(status.st_mode):
            raise IOException(f'"{path}" is a pipe or a device. Save what it gives to a file first')
        return local_identity(paths.absolute(path), status)

    def parent(self, folder: str) -> str | None:
        return None if folder == (parent := os.path.dirname(folder)) else parent

    def resolved(self, folder: str) -> str:
        return paths.real(folder)

    def is_link(self, folder: str) -> bool:
        return folder in self._links


class StoreTree(Tree):
    """A store's folders, listed a whole subtree at once by `load`, and else a folder at a time."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._entries = {}
        self.infos: dict[str, Any] = {}

    def load(self, top: str, *, is_deep: bool) -> None:
        with failing_as("list", top, Exception):
            found = interruptible(lambda: self._store.below(top, is_deep=is_deep))
        entries: dict[str, dict[str, bool]] = {top: {}}
        for rest, info in found.items():
            folder = top
            *parents, name = rest.split("/")
            # Some writers mark a folder with an empty object of the same name.
            for parent in parents:
                entries[folder][parent] = True
                entries.setdefault(folder := posixpath.join(folder, parent), {})
            path = posixpath.join(folder, name)
            if name and info.is_file:
                entries[folder].setdefault(name, False)
                self.infos[path] = info
            elif name:
                entries[folder][name] = True
                if is_deep:
                    entries.setdefault(path, {})
        self._entries.update(entries)

    def hide(self, path: str) -> None:
        folder, name = posixpath.split(path)
        self._entries[folder].pop(name, None)

    def entries(self, folder: str) -> Mapping[str, bool]:
        if not self._is_known(folder):
            self.load(folder, is_deep=False)
        return self._entries.get(folder, {})

    def _is_known(self, folder: str) -> bool:
        parent, name = posixpath.split(folder)
        if folder in self._entries or not name:
            return folder in self._entries
        return not self._entries[parent].get(name) if parent in self._entries else self._is_known(parent)

    def probed(self, folders: Sequence[str]) -> list[Mapping[str, bool]]:
        def probe(folder: str) -> None:
            try:
                self.load(folder, is_deep=False)
            except OperationalError as error:
                if not re.search(_FORBIDDEN, str(error).replace(folder, "")):
                    raise
                self._entries[folder] = {}

        if unknown := [folder for folder in folders if not self._is_known(folder)]:
            side_by_side(probe, unknown)
        return list(map(self.entries, folders))

    def is_file(self, path: str) -> bool:
        if self._store.kind == "local" and paths.forbidden_in("".join(set(path) & set("*?"))):
            return False  # It can only be a glob, and to ask would be an error.
        with failing_as("list", path, Exception):
            info = interruptible(lambda: self._store.info(path))
        if info.is_file:
            self.infos[path] = info
        # An empty one may only mark a folder.
        return bool(info.is_file and (info.size or not self.probed([path])[0]))

    def identity(self, path: str) -> FileIdentity:
        info = self.infos[path]
        if info.size is None:
            raise IOException(f'Could not read "{path}": its file system doesn\'t tell its size')
        return stored_identity(path, info.size, info.mtime_ns, self._store)

    def parent(self, folder: str) -> str | None:
        """Return the folder above, but never one above a bucket, where other names are other people's."""
        parent = posixpath.dirname(folder)
        if folder == parent or len(parent) < len(self._store.prefix):
            return None
        is_top = not self._store.inner(parent).strip("/")
        return None if is_top and self._store.filesystem.type_name != "subtree" else parent
