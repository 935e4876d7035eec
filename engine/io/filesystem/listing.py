"""Turns paths, globs, folders and URLs into lists of files."""

import glob
import os
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from pelton.io.filesystem import lakes
from pelton.io.filesystem.choosing import data_among
from pelton.io.filesystem.descriptors import descriptor_of, file_behind
from pelton.io.filesystem.formats import format_of
from pelton.io.filesystem.locations import Location, has_wildcard, locate
from pelton.io.filesystem.opening import FileIdentity, web_identity
from pelton.io.filesystem.stores import Store
from pelton.io.filesystem.trees import LocalTree, StoreTree, Tree
from pelton.io.filesystem.web import WebStore
from pelton.planner.errors import IOException
from pelton.planner.urls import url_of, without_credentials
from pelton.platform import paths


class Listed(NamedTuple):
    """A file that was found, with its path in the words of the pattern that found it as its `name`."""

    name: str
    file: FileIdentity


class Files:
    """What some patterns name, whenever they are `listed`."""

    def __init__(self, patterns: Sequence[str], filesystem: object = None) -> None:
        self._locations = [locate(pattern, filesystem) for pattern in patterns]
        is_private = filesystem is not None or any(without_credentials(each) != each for each in patterns)
        self._is_private = is_private and any(location.store for location in self._locations)

    @property
    def patterns(self) -> list[str]:
        """The patterns that find the same files in another process. Credentials are never passed on."""
        return [] if self._is_private else [anchored(location.path) for location in self._locations]

    def listed(self, format: str | None = None) -> list[Listed]:
        """The files of each pattern in turn, in order of name. A folder gives those of one `format`."""
        files = []
        for path, store in self._locations:
            found = _stored(path, store, format) if store else _local(path, format)
            if not found:
                kind = format or format_of(path)
                raise IOException(f'No {kind + " " if kind else ""}file found at "{path}"')
            files += found
        return files

    def names_only(self, files: Sequence[Listed]) -> bool:
        """Whether each pattern is the path of one of these files."""
        named = [path if store else paths.expanded(path) for path, store in self._locations]
        return named == [each.name for each in files]

    def delta_table(self) -> Location | None:
        """The Delta Lake table whose folder is all that the patterns name, if there is one."""
        (path, store), *others = self._locations
        if (
            others
            or "\0" in path
            or isinstance(store, WebStore)
            or (store and (format_of(path) or has_wildcard(path)))
        ):
            return None
        if not store:
            path = paths.expanded(path)
            return Location(path) if os.path.isdir(os.path.join(path, lakes.DELTA_LOG)) else None
        tree, log = StoreTree(store), f"{path.rstrip('/')}/{lakes.DELTA_LOG}"
        return Location(path, store) if not tree.is_file(path.rstrip("/")) and tree.probed([log])[0] else None

    def names(self) -> list[str]:
        """The paths that each pattern matches, be they data or not. A folder doesn't stand for its files."""
        return [
            name
            for path, store in self._locations
            for name in ([path] if isinstance(store, WebStore) else _matched(path, store)[1])
        ]

    def matched(self) -> list[Listed]:
        """The files among `names`."""
        files = []
        for path, store in self._locations:
            if isinstance(store, WebStore):
                files += _on_web(path, store, needs_ranges=False)
            elif not path.endswith("/"):
                files += _identified(*_matched(path, store))
        return files


def looks_like_path(name: str) -> bool:
    """Whether an unknown table name was meant as files."""
    return "/" in paths.slashed(name) or "*" in name or format_of(name) is not None or os.path.exists(name)


def anchored(pattern: str) -> str:
    """The pattern, such that it means the same from any working folder, whose own name is no glob."""
    if url_of(pattern) or not pattern:
        return pattern
    path = paths.expanded(pattern)
    return paths.joined(os.getcwd() if os.path.exists(path) else glob.escape(os.getcwd()), path)


def _matched(pattern: str, store: Store | None) -> tuple[Tree, list[str]]:
    path, tree = (pattern, StoreTree(store)) if store else (paths.expanded(pattern), LocalTree())
    if not path.endswith("/") and tree.is_file(path):
        return tree, [path]

    def tree_at(top: str, is_deep: bool) -> Tree:
        from pelton.io.filesystem.journal import committed

        own = committed(store, top, is_deep=is_deep) if store else tree
        own.shows_all = True
        return own

    found = _globbed(path, tree_at) if "\0" not in path else None
    return (found[0], sorted(found[2])) if found else (tree, [])


def _local(pattern: str, format: str | None) -> list[Listed]:
    path, tree = paths.expanded(pattern), LocalTree()
    if (descriptor := descriptor_of(path)) is not None:
        return [Listed(path, tree.identity(file_behind(path, descriptor)))]
    if os.path.isdir(path):
        return _in_folder(tree, paths.trimmed(path), format)
    if os.path.exists(path):
        return _identified(tree, [path])
    return _by_glob(path, lambda *_: tree) if "\0" not in path else []


def _stored(pattern: str, store: Store, format: str | None) -> list[Listed]:
    from pelton.io.filesystem.journal import committed

    if isinstance(store, WebStore):
        return _on_web(pattern, store, needs_ranges=True)
    path, tree = pattern.rstrip("/") or pattern, StoreTree(store)
    if tree.is_file(path):
        return _identified(tree, [path])
    # A name with brackets may be a folder's own.
    if not has_wildcard(path.replace("[", "")) and (tree := committed(store, path, is_deep=True)).entries(
        path
    ):
        return _in_folder(tree, path, format)
    return _by_glob(path, lambda top, is_deep: committed(store, top, is_deep=is_deep))


def _on_web(path: str, store: WebStore, *, needs_ranges: bool) -> list[Listed]:
    """A web server has no listings, so its URL is one file, whatever the characters in it."""
    return [Listed(path, web_identity(path, store.latest(needs_ranges=needs_ranges)))]


def _in_folder(tree: Tree, folder: str, format: str | None) -> list[Listed]:
    files = tree.files(folder)
    lakes.check_reading(tree, folder, files)
    return _identified(tree, data_among(tree, files, format))


def _by_glob(pattern: str, tree_at: Callable[[str, bool], Tree]) -> list[Listed]:
    if not (found := _globbed(pattern, tree_at)):
        return []
    tree, top, files = found
    lakes.check_reading(tree, top, files)
    return _identified(tree, files)


def _globbed(pattern: str, tree_at: Callable[[str, bool], Tree]) -> tuple[Tree, str, set[str]] | None:
    """A glob's tree, top folder and files. If it finds none, its brackets are taken for part of a name."""
    parts = pattern.split("/")
    for wildcards in ("*?[", "*?")[: 1 + ("[" in pattern)]:
        fixed = next((at for at, part in enumerate(parts) if set(part) & set(wildcards)), None)
        if fixed is None:
            break
        top = paths.trimmed("".join(f"{part}/" for part in parts[:fixed]))
        rest = [part if "[" in wildcards else part.replace("[", "[[]") for part in parts[fixed:]]
        tree = tree_at(top, len(rest) > 1 or rest[0] == "**")
        if files := set(tree.matches(top, rest)):
            return tree, top, files
    return None


def _identified(tree: Tree, found: Iterable[str]) -> list[Listed]:
    return [Listed(path, tree.identity(path)) for path in sorted(found)]
