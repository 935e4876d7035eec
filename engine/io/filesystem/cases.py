"""Keeps partitions apart whose names differ only in case, where a file system may take them for one."""

import posixpath
from collections.abc import Iterable

from pelton.io.filesystem.partitions import spellings_of
from pelton.planner.errors import IOException
from pelton.platform import paths


class DistinctFolders:
    """Names partitions among the folders that are `present`, all as paths within one output.

    If `k=a` is there, `k=A` becomes `k=%41`, which every reader decodes to the same value.
    """

    def __init__(self, present: Iterable[str] = ()) -> None:
        self._present = set[str]()
        self._taken = set[str]()
        for folder in present if paths.MAY_IGNORE_CASE else ():
            while folder and folder not in self._present:
                self._take(folder)
                folder = posixpath.dirname(folder)

    def folder(self, wanted: str) -> str:
        if not paths.MAY_IGNORE_CASE or not wanted:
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
