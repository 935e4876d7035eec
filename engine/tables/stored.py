"""A table of a stored database. A change writes new files, and makes a version that lists them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, NoReturn

from pelton.io.lakes.delta_commits import NewFile
from pelton.io.lakes.delta_log import DeltaLog, Order
from pelton.io.lakes.snapshot import DataFile, Snapshot
from pelton.io.lakes.table import LakeTable
from pelton.planner.errors import Error
from pelton.planner.logical.catalog import Constraints
from pelton.planner.logical.tables import Field
from pelton.tables.defined import DefinedTable


class StagedFile(NamedTuple):
    """A file that no commit has yet. It lasts for as long as anything holds its `owner`."""

    file: DataFile
    new: NewFile
    order: Order
    owner: object


class StoredTable(LakeTable, DefinedTable):
    """A version that is made from that of its `log`, or from none. It may have some `staged` files, by path.

    One that `is_rewritten` has other columns, and none of the log's files. One that `is_compacted` has the
    log's rows.
    """

    has_row_ids, is_compacted = False, False

    def __init__(
        self,
        name: str,
        snapshot: Snapshot,
        fields: Sequence[Field],
        constraints: Constraints,
        log: DeltaLog | None = None,
    ) -> None:
        super().__init__(name, snapshot, fields)
        self.constraints, self.log, self.lineage = constraints, log, object()
        self.staged: Mapping[str, StagedFile] = {}
        self.is_rewritten = False

    def order_of(self, file: DataFile) -> Order:
        if own := self.staged.get(file.path):
            return own.order
        assert self.log
        return self.log.orders[file.path]

    def with_files(self, kept: Sequence[DataFile], added: Sequence[StagedFile]) -> "StoredTable":
        """Make the next version."""
        ordered = [(self.order_of(file), file.path, file) for file in kept]
        ordered += [(each.order, each.file.path, each.file) for each in added]
        old, files = self.snapshot, [file for *_, file in sorted(ordered, key=lambda each: each[:2])]
        snapshot = Snapshot(old.location, old.fields, files, old.partition_keys)
        version = self.altered(self.name, snapshot, self.fields, self.constraints)
        version.staged = {**version.staged, **{each.file.path: each for each in added}}
        return version

    def altered(
        self, name: str, snapshot: Snapshot, fields: Sequence[Field], constraints: Constraints
    ) -> "StoredTable":
        version = StoredTable(name, snapshot, fields, constraints, self.log)
        version.lineage, version.is_rewritten = self.lineage, self.is_rewritten
        version.staged = {f.path: self.staged[f.path] for f in snapshot.files if f.path in self.staged}
        return version


class UnreadableTable(DefinedTable):
    """Stands for a table that can't be opened, so that the database's others still can be."""

    def __init__(self, name: str, location: str, error: Error) -> None:
        self.name, self.location, self.fault = name, location, (type(error), str(error))
        self.fields, self.constraints, self.lineage, self.has_row_ids = (), Constraints(), object(), False

    def estimated_rows(self) -> float:
        return 0

    def rebound(self) -> NoReturn:
        kind, message = self.fault
        raise kind(message)
