"""Arrow batches that Pelton made itself, as a table that a plan can scan."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa

from pelton.common.stats import Tally
from pelton.execution.reader import Reader, ScanRequest, spans
from pelton.io.arrow.table import batch_of
from pelton.io.table import BaseTable
from pelton.kernels.vectors.vector import BATCH_ROWS, Batch
from pelton.memory.file_views import visiting
from pelton.planner.logical.building import scan
from pelton.planner.logical.plan import Scan
from pelton.planner.logical.tables import Field
from pelton.scheduler.task import Task


class Later(NamedTuple):
    """A batch that would take memory of its own, so each range of it is made when it is read."""

    rows: int
    slice: Callable[[int, int], pa.RecordBatch]


def scan_of(fields: Sequence[Field], batches: Iterable[pa.RecordBatch | Later]) -> Scan:
    """Return a scan of the batches, whose types may be narrower than the fields'."""
    return scan(_HeldTable(fields, [b if isinstance(b, Later) else Later(len(b), b.slice) for b in batches]))


class _HeldTable(BaseTable):
    """A table of rows that stand for others already counted as scanned, and so count in no statistic."""

    name = "partial results"

    def __init__(self, fields: Sequence[Field], batches: Sequence[Later]) -> None:
        self.fields, self._batches = fields, batches

    def estimated_rows(self) -> float:
        return sum(batch.rows for batch in self._batches)

    def readers(self, request: ScanRequest, stats: Tally) -> Iterable[Reader]:
        return [_HeldReader(request, self._batches)]


class _HeldReader(Reader):
    is_local = True

    def __init__(self, request: ScanRequest, batches: Sequence[Later]) -> None:
        self._request = request
        self._ranges = [(batch, first) for batch in batches for first in range(0, batch.rows, BATCH_ROWS)]
        self.splits, self.rows = len(self._ranges), sum(batch.rows for batch in batches)

    def read(self, split: int, task: Task) -> Iterator[Batch]:
        whole, first = self._ranges[split]
        parts = (
            whole.slice(first + at, rows) for at, rows in spans(min(whole.rows - first, BATCH_ROWS), task)
        )
        for part in visiting(parts):
            yield batch_of(self._request.columns, part.select(self._request.positions))
