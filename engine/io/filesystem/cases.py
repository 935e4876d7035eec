"""Keeps partitions apart whose names differ only in case, where a file system may take them for one."""

import os
import posixpath
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pelton.io.filesystem.partitions import spellings_of
from pelton.planner.errors import IOException
from pelton.platform import paths


class DistinctFolders:
    """Names partitions among the folders that are `present`, all as paths within one output.

    If `k=a` is there, `k=A` becomes `k=%41`, which every reader decodes to the same value. The output lies
    at the local `place`, or on its file system.
    """

    def __init__(self, place: str | None, present: Iterable[str] = ()) -> None:
        self._is_needed = paths.MAY_IGNORE_CASE or (place is not None and ignores_case(place))
        self._present, self._taken = set[str](), set[str]()
        for folder in present if self._is_needed else ():
            while folder and folder not in self._present:
                self._take(folder)
                folder = posixpath.dirname(folder)

    def folder(self, wanted: str) -> str:
        if not self._is_needed or not wanted:
            return wanted
        parent, name = posixpath.split(wanted)
        parent = self.folder(parent)
        for spelling in spellings_of(name):
            folder = posixpath.join(parent, spelling)
            if folder in self._present or folder.casefold() not in self._taken:
                self._take(folder)
                return folder
        raise IOException(f'Could not write "{wanted}": the name of another folder differs only in case')

    def file(self, wanted: str) -> str:
        folder, name = posixpath.split(wanted)
        return posixpath.join(self.folder(folder), name)

    def _take(self, folder: str) -> None:
        self._present.add(folder)
        self._taken.add(folder.casefold())


def ignores_case(place: str) -> bool:
    """Try a name in the nearest folder that has one, since on Linux it may be a mount of a Windows drive."""
    path = Path(paths.absolute(place))
    for folder in (path, *path.parents):
        with suppress(OSError), os.scandir(folder) as entries:
            for name in (each.name for each in entries if each.name.isascii()):
                if (other := name.swapcase()) != name:
                    return os.path.lexists(folder / other) and other not in os.listdir(folder)
    return False
