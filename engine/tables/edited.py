"""Some of a stored table's rows, with the changes that a statement has made to them."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from pelton.common.stats import Tally
from pelton.execution.reader import Reader, ScanRequest
from pelton.io.lakes.table import LakeTable, without_rows
from pelton.io.table import BaseTable
from pelton.kernels.vectors.parts import loaded
from pelton.kernels.vectors.vector import AnyVector, Batch, LazyVector
from pelton.planner.logical.expressions import Column
from pelton.planner.logical.tables import ROW_ID
from pelton.scheduler.task import Task
from pelton.tables.chunks import overwritten
from pelton.tables.ids import Ids, no_ids, numbers_in, selection_of
from pelton.tables.rows import TableRows


class Edits(NamedTuple):
    """Only the rows that are `kept` count, or all for None, and not those that are `deleted`.

    Of a column in `updated`, those rows have their values in `values`. All ids ascend.
    """

    kept: Ids | None = None
    deleted: Ids = no_ids()
    updated: Mapping[int, Ids] = {}
    values: TableRows | None = None


class EditedRows(BaseTable):
    """It has the table's columns, and then the rows' ids."""

    def __init__(self, table: LakeTable, edits: Edits) -> None:
        self._table, self._edits = table.with_row_ids(), edits
        self.name, self.fields = table.name, self._table.fields

    def estimated_rows(self) -> float:
        return self._table.estimated_rows()

    def readers(self, request: ScanRequest, stats: Tally) -> Iterable[Reader]:
        id = Column.new(ROW_ID.name, ROW_ID.type)
        columns, positions = [*request.columns, id], [*request.positions, len(self.fields) - 1]
        for reader in self._table.readers(ScanRequest(columns, positions, (), request.workers), stats):
            yield _EditingReader(reader, request, id, self._edits)


class _EditingReader(Reader):
    is_local = True

    def __init__(self, reader: Reader, request: ScanRequest, id: Column, edits: Edits) -> None:
        self._reader, self._id, self._edits = reader, id, edits
        self._columns = list(zip(request.columns, request.positions, strict=True))
        self.splits, self.rows = reader.splits, reader.rows
        self.split_bytes, self.row_bytes = reader.split_bytes, reader.row_bytes

    def origin(self, split: int) -> str | None:
        return self._reader.origin(split)

    def read(self, split: int, task: Task) -> Iterator[Batch]:
        for batch in self._reader.read(split, task):
            yield self._edited(batch) if batch.rows else batch

    def _edited(self, batch: Batch) -> Batch:
        ids, edits, columns = numbers_in(batch.columns[self._id.id]), self._edits, {}
        for column, at in self._columns:
            columns[column.id] = old = batch.columns[column.id]
            if len(places := _places(ids, edits.updated.get(at, no_ids()))):
                columns[column.id] = LazyVector(partial(self._updated, old, column, at, ids, places))
        edited = Batch(batch.rows, columns)
        if edits.kept is not None:
            return edited.keep(selection_of(_places(ids, edits.kept)))
        return without_rows(edited, _places(ids, edits.deleted))

    def _updated(self, old: AnyVector, column: Column, at: int, ids: Ids, places: Ids) -> AnyVector:
        assert self._edits.values
        new = self._edits.values.column_of(ids[places], at)
        return overwritten(loaded(old, column.type), selection_of(places), new)


def _places(ids: Ids, wanted: Ids) -> Ids:
    """Find the positions of those `wanted` that are among a batch's ids."""
    within = wanted[slice(*np.searchsorted(wanted, [ids[0], ids[-1] + 1]))]
    places = np.searchsorted(ids, within)
    found: Ids = places[ids[places] == within]
    return found
