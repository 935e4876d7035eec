"""Arrow batches that Pelton made itself, as a table that a plan can scan."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from pelton.executors.task import Task
from pelton.kernels.vectors.vector import BATCH_ROWS, Batch
from pelton.planner.building import scan
from pelton.planner.catalog import Field
from pelton.planner.expressions import Column
from pelton.planner.plan import Scan
from pelton.sources.arrow import batch_of
from pelton.sources.reader import BaseTable, Reader, ScanRequest, spans
from pelton.stats import Tally


def scan_of(fields: Sequence[Field], batches: Iterable[pa.RecordBatch]) -> Scan:
    """Each batch's types may be narrower than the fields'."""
    return scan(_HeldTable(fields, batches))


class _HeldTable(BaseTable):
    """Its rows stand for others that have been counted as scanned, and so they count in no statistic."""

    name = "partial results"

    def __init__(self, fields: Sequence[Field], batches: Iterable[pa.RecordBatch]) -> None:
        self.fields = fields
        self._batches = [b.slice(at, BATCH_ROWS) for b in batches for at in range(0, len(b), BATCH_ROWS)]

    def estimated_rows(self) -> float:
        return sum(map(len, self._batches))

    def readers(self, request: ScanRequest, stats: Tally) -> Iterable[Reader]:
        return [_HeldReader(request.columns, [batch.select(request.positions) for batch in self._batches])]


@dataclass
class _HeldReader(Reader):
    columns: Sequence[Column]
    batches: Sequence[pa.RecordBatch]
    is_local = True

    def __post_init__(self) -> None:
        self.splits, self.rows = len(self.batches), sum(map(len, self.batches))

    def read(self, split: int, task: Task) -> Iterator[Batch]:
        for start, rows in spans(len(self.batches[split]), task):
            yield batch_of(self.columns, self.batches[split].slice(start, rows))
