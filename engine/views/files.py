"""Tells whether each of a table's files is still the one that a state was made from."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from pelton.io.filesystem.opening import FileIdentity
from pelton.io.filesystem.stores import failing_as
from pelton.io.folders.table import FilesTable
from pelton.io.lakes.table import LakeTable
from pelton.planner.logical.tables import Table
from pelton.planner.partials.cut import digest
from pelton.planner.partials.feeds import Weight
from pelton.planner.urls import without_credentials
from pelton.session.materialized import new_id
from pelton.views.digests import Digests
from pelton.views.tree import Version


def weigh(table: Table) -> Weight | None:
    if not isinstance(table, FilesTable):
        return None
    is_lake = isinstance(table, LakeTable)
    files = table.snapshot.files if isinstance(table, LakeTable) else [each.file for each in table.files]
    may_grow = is_lake or table.has_pattern or len(files) > 1
    return Weight(may_grow, len(files) > 1, sum(file.size for file in files), table.has_pattern)


class Listing:
    """The files of a table, as the statement has found them."""

    def __init__(self, table: FilesTable) -> None:
        self.table, digests, repeats = table, Digests(), Counter[str]()
        self.format = digests.of((type(table), replace(table.options, filesystem=None)))
        self.versions: list[Version] = []
        for number in range(len(table.files)):
            name, size, marks = self._marks(number)
            token = digest([marks, *map(digests.of, table.interpretation(number))])
            repeats[token] += 1  # Two patterns may find one file.
            self.versions.append(Version(without_credentials(name), f"{token}.{repeats[token]}", size))
        self.numbers = {version.token: number for number, version in enumerate(self.versions)}

    @cached_property
    def whole(self) -> str:
        """A digest of all the files. Every tag counts, so that it doesn't change when a file settles."""
        tags = self.table.for_each_file(self._stored(range(len(self.versions))), self._tag)
        return digest((self.format, self.versions, tags))

    def places(self, kept: Iterable[Version]) -> dict[str, int]:
        """Number the tokens of the files, but for those that a store's tags show to have been replaced."""
        tagged = {
            self.numbers[each.token]: each.tag for each in kept if each.tag and each.token in self.numbers
        }
        tags = zip(tagged, self.table.for_each_file(list(tagged), self._tag), strict=True)
        replaced = {number for number, tag in tags if tag != tagged[number]}
        return {token: number for token, number in self.numbers.items() if number not in replaced}

    def to_keep(self, version: Version) -> Version:
        """Return a version with its tag if it is young enough to need one, and without if it no longer is."""
        number = self.numbers[version.token]
        is_young = self._stored([number]) and not self.table.files[number].file.is_settled
        return version._replace(tag=(version.tag or self._tag(number)) if is_young else "")

    def _marks(self, number: int) -> tuple[str, int, object]:
        if isinstance(self.table, LakeTable):  # A lake's files never change.
            path, size, rows, *_ = self.table.snapshot.files[number]
            return path, size, (path if self.table.snapshot.store else os.path.abspath(path), size, rows)
        name, file = self.table.files[number]
        return name, file.size, file[:3] if file.store else _local_marks(file)

    def _stored(self, numbers: Iterable[int]) -> list[int]:
        is_lake = isinstance(self.table, LakeTable)
        return [] if is_lake else [number for number in numbers if self.table.files[number].file.store]

    def _tag(self, number: int) -> str:
        """Ask a store for a file's version. A young file is held to that while it is read."""
        file = self.table.files[number].file
        if file.pin and file.pin.version:
            return file.pin.version
        assert file.store
        with failing_as("read", file.path, Exception):
            tag = file.store.version(file.path)[1]
        if file.pin and file.pin.version is None:
            file.pin.version = tag
        return tag or new_id()


def _local_marks(file: FileIdentity) -> object:
    """A file that could be rewritten without a trace matches no other."""
    if not file.is_settled:
        return new_id()
    # Files that were written in one tick can trade places when a link or a folder does.
    with failing_as("open", file.path):
        return os.path.abspath(file.path), *file[1:4], os.stat(file.path).st_ino
