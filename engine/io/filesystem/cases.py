"""Keeps partitions apart whose names differ only in case, where a file system may take them for one."""

import os
import posixpath
from collections.abc import Iterable
from functools import cached_property

from pelton.io.filesystem.partitions import spellings_of
from pelton.io.filesystem.stores import failing_as
from pelton.planner.errors import IOException
from pelton.platform import paths


class DistinctFolders:
    """Names partitions among the folders that are `present`, all as paths within one output.

    If `k=a` is there, `k=A` becomes `k=%41`, which every reader decodes to the same value. The output lies
    at the local `place`, or on its file system.
    """

    def __init__(self, place: str | None, present: Iterable[str] = ()) -> None:
        self._place, self._present, self._taken = place, set[str](), set[str]()
        for folder in present:
            while folder and folder not in self._present:
                self._take(folder)
                folder = posixpath.dirname(folder)

    @cached_property
    def _ignores_case(self) -> bool:
        return paths.MAY_IGNORE_CASE or (self._place is not None and ignores_case(self._place))

    def folder(self, wanted: str) -> str:
        if not wanted:
            return wanted
        parent, name = posixpath.split(wanted)
        parent = self.folder(parent)
        for spelling in spellings_of(name):
            folder = posixpath.join(parent, spelling)
            if folder in self._present or folder.casefold() not in self._taken or not self._ignores_case:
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
    """Try the nearest folder that exists, since on Linux it may be a mount of a Windows drive."""
    folder = paths.absolute(place)
    while not os.path.isdir(folder):
        folder = os.path.dirname(folder)
    name = f".pelton-case-{os.urandom(8).hex()}"
    with failing_as("write", place):
        os.mkdir(probe := os.path.join(folder, name))
        try:
            return os.path.exists(os.path.join(folder, name.upper()))
        finally:
            os.rmdir(probe)
