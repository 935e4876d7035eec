"""Puts staged files in place on a local file system, by renames."""

import contextlib
import errno
import os
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from pelton.io.commit.placing import Placement, placement, present_in
from pelton.io.commit.targets import Destination, Drop, Mode, Target
from pelton.io.filesystem import lakes
from pelton.io.filesystem.staging import Staging, clean_up
from pelton.io.filesystem.trees import LocalTree
from pelton.planner.errors import IOException
from pelton.platform import files as system
from pelton.platform import paths

_CONCURRENT_SYNCS = 16


class LocalDestination(Destination):
    def __init__(self, target: Target, path: str) -> None:
        self._target, self._path = target, paths.real(path)
        self._is_merged = target.mode not in (Mode.ERROR, Mode.OVERWRITE)

    def staging(self) -> Staging:
        """Stage beside the target, where no reader looks; or within it, if a rename couldn't get in."""
        path, parent = self._path, os.path.dirname(self._path)
        tree = LocalTree(minds_gaps=False)
        lakes.check_writing(tree, [path, *(folder for folder, _ in tree.ancestors(path))])
        while self._target.is_folder and not os.path.exists(parent) and parent != os.path.dirname(parent):
            parent = os.path.dirname(parent)
        for folder in (parent, path):
            clean_up(folder)
        is_folder = os.path.isdir(path)
        is_empty = is_folder and not os.listdir(path)
        self._target.check(is_file=os.path.isfile(path), is_folder=is_folder, is_empty=is_empty)
        is_pinned = is_folder and (
            os.path.ismount(path) or not os.access(parent, os.W_OK) or _holds_cwd(path)
        )
        self._is_merged |= is_pinned and is_empty
        if is_pinned and not self._is_merged:
            raise IOException(
                f'Could not replace "{self._target.path}": it is a mount point, holds the working folder, '
                "or lies in a folder that is read-only. Write to a folder within it"
            )
        self._placement(())
        return Staging(path if is_pinned else parent, is_cleaned=True)

    def _placement(self, files: Sequence[str]) -> Placement:
        looks = self._target.is_folder and self._target.mode is not Mode.ERROR
        if not looks:
            return placement(self._target, (), files)
        tree = LocalTree(minds_gaps=False)
        return placement(
            self._target, present_in(tree, self._path), files, tree.folders_within(self._path), self._path
        )

    def drop_for_workers(self, staging: Staging) -> contextlib.AbstractContextManager[Drop]:
        return contextlib.nullcontext(Drop(staging.folder))

    def take_over(self, staging: Staging, places: Mapping[str, str]) -> None:
        if self._target.is_folder:
            os.mkdir(staging.output)
        for name, place in places.items():
            path = os.path.join(staging.output, name) if self._target.is_folder else staging.output
            os.makedirs(os.path.dirname(path), exist_ok=True)
            system.rename(place, path)

    def commit(self, staging: Staging, files: Sequence[str]) -> None:
        path, new = self._path, staging.output
        names = (*files, *_folders(files))
        _sync([os.path.join(new, name) for name in names] if self._target.is_folder else [new])
        with contextlib.ExitStack() as undo:
            _make_folders(os.path.dirname(path), undo)
            if self._is_merged:
                self._merge(staging, files, undo)
            else:
                self._replace(staging, undo)
            _sync([os.path.dirname(path)] * os.access(os.path.dirname(path), os.R_OK))
            undo.pop_all()

    def _replace(self, staging: Staging, undo: contextlib.ExitStack) -> None:
        path, new, target = self._path, staging.output, self._target
        if target.mode is Mode.OVERWRITE and os.path.lexists(path):
            if os.path.isdir(path) == target.is_folder:
                system.copy_permissions(path, new)
            if target.is_folder:
                self._placement(())  # Something may have been put there while the query ran.
                staging.replace(new, path, undo)
                return
            with contextlib.suppress(OSError):  # Not every file system has links.
                os.link(path, staging.scratch)
                undo.callback(system.replace, staging.scratch, path)
            system.replace(new, path)
            return
        try:
            # A folder can be renamed only over an empty one.
            (system.rename if target.is_folder else system.rename_new)(new, path)
        except OSError as error:
            if error.errno not in (errno.EEXIST, errno.ENOTEMPTY, errno.ENOTDIR):
                raise
            if target.mode is Mode.ERROR:
                raise target.exists() from None
            self._replace(staging, undo)
        else:
            undo.callback(system.rename, path, new)

    def _merge(self, staging: Staging, files: Sequence[str], undo: contextlib.ExitStack) -> None:
        """Move the staged output into the target folder, a file or a partition at a time."""
        _make_folders(self._path, undo)
        places, replaced, _ = self._placement(files)
        if replaces := self._target.mode is Mode.OVERWRITE_PARTITIONS:
            moves = {os.path.dirname(name): os.path.dirname(place) for name, place in places.items()}
        else:
            moves = places
        for name, place in moves.items():
            new, path = os.path.join(staging.output, name), os.path.join(self._path, place)
            _make_folders(os.path.dirname(path), undo)
            if os.path.lexists(path) and (replaces or os.path.isfile(path)):
                staging.replace(new, path, undo)
            else:
                system.rename(new, path)
                undo.callback(system.rename, path, new)
        for spelled_otherwise in set(replaced) - set(moves.values()):
            staging.discard(os.path.join(self._path, spelled_otherwise), undo)
        _sync([os.path.join(self._path, name) for name in _folders([*places.values(), *replaced])])


def _holds_cwd(path: str) -> bool:
    try:
        return f"{paths.real(os.getcwd())}/".startswith(path.rstrip("/") + "/")
    except FileNotFoundError:
        return False


def _folders(files: Iterable[str]) -> set[str]:
    """Return all the folders that lead to these files, from '' down."""
    ways = (name.split("/") for name in files)
    return {"", *("/".join(way[:depth]) for way in ways for depth in range(len(way)))}


def _make_folders(path: str, undo: contextlib.ExitStack) -> None:
    if not os.path.isdir(path):
        _make_folders(os.path.dirname(path), undo)
        with contextlib.suppress(FileExistsError):
            os.mkdir(path)
            undo.callback(_remove_if_empty, path)


def _remove_if_empty(path: str) -> None:
    with contextlib.suppress(OSError):
        os.rmdir(path)


def _sync(made: Sequence[str]) -> None:
    """Sync the paths to disk side by side, so that they share the journal's commits."""
    others, sync = made[1:], partial(system.sync, is_last=False)
    shares = [others[first::_CONCURRENT_SYNCS] for first in range(min(len(others), _CONCURRENT_SYNCS))]
    with ThreadPoolExecutor(_CONCURRENT_SYNCS, "pelton-sync") as pool:
        list((pool.map if len(shares) > 1 else map)(lambda share: list(map(sync, share)), shares))
    for last in made[:1]:
        system.sync(last)
