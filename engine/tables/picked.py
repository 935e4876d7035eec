"""Rows that are picked from tables by their ids, as something that a query can scan."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from pelton.common.stats import Tally
from pelton.execution.reader import Reader, ScanRequest, spans
from pelton.io.table import BaseTable
from pelton.kernels.vectors.vector import AnyVector, Batch, LazyVector
from pelton.planner.logical.tables import Field
from pelton.scheduler.task import Task


class Picks(NamedTuple):
    """At most a batch of rows. `column` gathers the one at a position, each time that it is called."""

    rows: int
    column: Callable[[int], AnyVector]


class PickedRows(BaseTable):
    def __init__(self, name: str, fields: Sequence[Field], parts: Sequence[Picks]) -> None:
        self.name, self.fields, self._parts = name, fields, parts

    def estimated_rows(self) -> float:
        return sum(part.rows for part in self._parts)

    def readers(self, request: ScanRequest, stats: Tally) -> Iterable[Reader]:
        return [PicksReader(request, self._parts)]


class PicksReader(Reader):
    is_local = True

    def __init__(self, request: ScanRequest, parts: Sequence[Picks]) -> None:
        self._places, self._parts = list(zip(request.columns, request.positions, strict=True)), parts
        self.splits, self.rows = len(parts), sum(part.rows for part in parts)

    def read(self, split: int, task: Task) -> Iterator[Batch]:
        count, column = self._parts[split]
        whole = Batch(count, {each.id: LazyVector(partial(column, at)) for each, at in self._places})
        for start, rows in spans(count, task):
            task.stats.record(rows_scanned=rows)
            yield whole if rows == count else whole.slice(start, rows)
