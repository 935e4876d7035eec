"""The hidden folder in which a write is made whole before any of it is seen.

    .pelton-<random>.staged/
        lock           its writer holds a lock on this, which ends with the process however that ends
        output         the new file or folder
        scratch/       rows on their way there
        old-<n>        a folder that was moved aside, where the two can't be exchanged in one step
        old-<n>.home   a pointer to where that was

While a folder is moved aside, `.pelton-<random>.staged.gap` is a pointer to its name, and lies beside that.
It tells readers that something is missing. A pointer is a link, or on Windows a small file.

Whoever can take the lock knows that the writer is dead. It puts back any `old` whose home is missing, and
removes the rest.
"""

import contextlib
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from typing import BinaryIO, Self

from pelton.common.log import log
from pelton.io.filesystem.roles import GAP
from pelton.io.filesystem.stores import failing_as
from pelton.platform import files, paths

STAGING_NAME = re.compile(r"\.pelton-[0-9a-f]{16}\.staged")
_HOME = ".home"


class Staging:
    def __init__(self, parent: str, *, is_cleaned: bool = False) -> None:
        if not is_cleaned:
            clean_up(parent)
        lock = None
        # Another writer may take a new folder for a dead one, until it is locked.
        while lock is None:
            self.folder = paths.joined(parent, f".pelton-{secrets.token_hex(8)}.staged")
            os.mkdir(self.folder)
            try:
                lock = _locked(self.folder, is_own=True)
            except BaseException:
                shutil.rmtree(self.folder, ignore_errors=True)
                raise
        self._lock, self._moved_aside = lock, 0
        self.output, self.scratch = (f"{self.folder}/{name}" for name in ("output", "scratch"))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        _remove(self.folder, self._lock)

    def clear(self) -> None:
        for path in (self.output, self.scratch):
            if os.path.lexists(path):
                (shutil.rmtree if os.path.isdir(path) else os.unlink)(path)

    def replace(self, staged: str, target: str, undo: contextlib.ExitStack) -> None:
        """Put `staged` in place of `target`, whose old content is kept in this folder for `undo`."""
        if files.exchanged(staged, target):
            undo.callback(files.exchanged, staged, target)
            return
        aside, gap = self._new_place(), _gap_beside(target, self.folder)
        files.write_pointer(aside + _HOME, os.path.relpath(target, self.folder))
        files.write_pointer(gap, os.path.basename(target))
        files.sync(self.folder)
        for source, place in ((target, aside), (staged, target)):
            files.rename(source, place)
            undo.callback(files.rename, place, source)
        os.unlink(gap)
        os.unlink(aside + _HOME)

    def discard(self, target: str, undo: contextlib.ExitStack) -> None:
        files.rename(target, aside := self._new_place())
        undo.callback(files.rename, aside, target)

    def _new_place(self) -> str:
        self._moved_aside += 1
        return os.path.join(self.folder, f"old-{self._moved_aside}")


def _gap_beside(target: str, folder: str) -> str:
    return os.path.join(os.path.dirname(target), os.path.basename(folder).removesuffix(".staged") + GAP)


def clean_up(parent: str) -> None:
    """Remove what dead writers have staged in this folder."""
    with contextlib.suppress(OSError):
        for name in filter(STAGING_NAME.fullmatch, os.listdir(parent)):
            folder = os.path.join(parent, name)
            with contextlib.suppress(OSError):
                if not os.path.islink(folder) and (lock := _locked(folder, is_own=False)) is not None:
                    log.info('Removing "%s", which a dead writer has left', folder)
                    _remove(folder, lock)


def _locked(folder: str, *, is_own: bool) -> int | None:
    """Lock a staging folder, or give None. Where there are no locks, a writer goes on and nobody cleans."""
    return files.locked(os.path.join(folder, "lock"), is_own=is_own)


def _remove(folder: str, lock: int) -> None:
    """Remove a staging folder, unless it holds an old output that can't be put back."""
    try:
        with contextlib.suppress(OSError):
            for name in os.listdir(folder):
                if name.endswith(_HOME):
                    _put_back(os.path.join(folder, name.removesuffix(_HOME)), folder)
            shutil.rmtree(folder, ignore_errors=True)
    finally:
        os.close(lock)
    # NFS and Windows keep a deleted file until it is closed, so the folder can go only now.
    with contextlib.suppress(OSError):
        os.rmdir(folder)


def _put_back(old: str, folder: str) -> None:
    if not files.is_own(old + _HOME):
        raise PermissionError("Another user's staging in a shared folder mustn't move things")
    if not (way := files.read_pointer(old + _HOME)):
        return
    home = os.path.normpath(os.path.join(folder, way))
    if os.path.lexists(old) and not os.path.lexists(home):
        files.rename(old, home)
    with contextlib.suppress(FileNotFoundError):
        os.unlink(_gap_beside(home, folder))


@contextlib.contextmanager
def staged(path: str) -> Iterator[BinaryIO]:
    """A file that replaces `path` in one step, once it is whole and synced."""
    parent = os.path.dirname(os.path.abspath(path))
    with failing_as("write", path), Staging(parent) as staging:
        with open(staging.output, "x+b") as file:
            yield file
        files.sync(staging.output)
        files.replace(staging.output, path)
        files.sync(parent)
