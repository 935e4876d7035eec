"""Tables in the caller's memory, read in place."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import pyarrow as pa

from pelton.common.stats import Tally
from pelton.execution.reader import Reader, ScanRequest, spans
from pelton.io.arrow.sizes import size_of
from pelton.io.sampling import SAMPLE_ROWS, passing_share
from pelton.io.table import BaseTable, size_in_batches
from pelton.kernels.arrow.arrays import lazy_from_arrow
from pelton.kernels.arrow.types import sql_type
from pelton.kernels.vectors.vector import BATCH_ROWS, Batch
from pelton.memory.file_views import let_go
from pelton.planner.common.naming import unique_names
from pelton.planner.logical.expressions import Column, Expr
from pelton.planner.logical.tables import Field, ScanSize
from pelton.planner.types import SqlType
from pelton.scheduler.task import Task

# Smaller chunks cost more in calls than they do to copy together.
_SMALL_CHUNK_ROWS = 8192


def fields_of(schema: pa.Schema, types: Sequence[SqlType] | None = None) -> list[Field]:
    """Return a schema's fields, all nullable, since Arrow doesn't enforce that a column has no NULL."""
    types = types or [sql_type(type) for type in schema.types]
    return [Field(name, type) for name, type in zip(unique_names(schema.names), types, strict=True)]


class ArrowTable(BaseTable):
    """An Arrow table in memory. `types` keeps the SQL types that Arrow has no name for, such as HUGEINT."""

    def __init__(self, name: str, table: pa.Table, types: Sequence[SqlType] | None = None) -> None:
        self.name, self._table = name, table
        self.fields = fields_of(table.schema, types)

    def estimated_rows(self) -> float:
        return int(self._table.num_rows)

    def scan_size(
        self, positions: Mapping[Column, int], conditions: Sequence[Expr], workers: int
    ) -> ScanSize:
        return size_in_batches(int(self.estimated_rows()), workers)

    def readers(self, request: ScanRequest, stats: Tally) -> Iterable[Reader]:
        reader = ArrowReader(request.columns, self.selected(request.positions), int(self.estimated_rows()))
        stats.record(splits_total=reader.splits)
        return [reader]

    def selectivity(self, predicate: Expr, positions: Mapping[Column, int]) -> float | None:
        columns, rows = list(predicate.references), int(self.estimated_rows())
        sampled = self.selected([positions[column] for column in columns]).slice(
            max(rows - SAMPLE_ROWS, 0) // 2, SAMPLE_ROWS
        )
        batches = sampled.to_batches() if rows and columns else []
        return passing_share(predicate, batch_of(columns, max(batches, key=len))) if batches else None

    def selected(self, positions: Sequence[int]) -> pa.Table:
        return self._table.select(positions)


class ArrowReader(Reader):
    is_local = True

    def __init__(self, columns: Sequence[Column], table: pa.Table, rows: int) -> None:
        self.columns, self.rows, self._table = columns, rows, table
        self.splits = -(-rows // BATCH_ROWS)
        if self.splits > 1:
            sample = table.slice(rows // 2, SAMPLE_ROWS).to_batches()
            self.row_bytes = sum(map(size_of, sample)) // SAMPLE_ROWS

    def read(self, split: int, task: Task) -> Iterator[Batch]:
        first = split * BATCH_ROWS
        for start, rows in spans(min(BATCH_ROWS, int(self.rows) - first), task):
            task.stats.record(rows_scanned=rows)
            if not self.columns:
                yield Batch(rows, {})
                continue
            part = self._table.slice(first + start, rows)
            batches = stored = part.to_batches()
            if len(batches) * _SMALL_CHUNK_ROWS > 2 * max(rows, _SMALL_CHUNK_ROWS):
                batches = _combined(part)
            for batch in filter(len, batches):
                task.stats.record(bytes_scanned=size_of(batch))
                yield batch_of(self.columns, batch)
            let_go(*stored)


def _combined(table: pa.Table) -> list[pa.RecordBatch]:
    try:
        return list(table.combine_chunks().to_batches())
    except pa.ArrowException:  # Dictionaries can't always be unified.
        return list(table.to_batches())


def batch_of(columns: Sequence[Column], batch: pa.RecordBatch) -> Batch:
    pairs = zip(columns, batch.columns, strict=True)
    return Batch(len(batch), {c.id: lazy_from_arrow(array, c.type) for c, array in pairs})
