"""Reads splits of a file's row groups as batches."""

from collections.abc import Iterator, Sequence

from pelton.execution.reader import Reader, spans
from pelton.io.parquet.group import GroupReader
from pelton.io.parquet.layout import FileColumns, Leaf, Ranges
from pelton.io.parquet.pages import MOST_WINDOW_BYTES
from pelton.io.parquet.skipping import Skipping
from pelton.io.parquet.splits import Split, decoded_sizes, most_batch_rows
from pelton.kernels.vectors.vector import Batch
from pelton.planner.logical.expressions import Column, Expr
from pelton.scheduler.task import Task


class _Progress:
    """What a task keeps from one split to the next."""

    def __init__(self, skipping: Skipping | None) -> None:
        self.skipping, self.unusual = skipping, set[int]()
        # The row group that it last read a part of, and the rows of that which may be wanted.
        self.reader: GroupReader | None = None
        self.ranges: Ranges = ()


class ParquetReader(Reader):
    """Reads `splits` of a file. Rows that can't pass `conditions` may be left out."""

    def __init__(
        self,
        columns: Sequence[Column],
        stored: FileColumns,
        splits: Sequence[Split],
        conditions: Sequence[Expr],
    ) -> None:
        self._ids, self._stored, self._splits = [column.id for column in columns], stored, splits
        self.splits, self.rows = len(splits), sum(end - first for _, first, end in splits)
        self.is_local = not stored.file.is_sendable
        self._conditions: Sequence[Expr] = ()
        if not splits:
            return
        largest = stored.row_group(max(splits, key=lambda split: split[2] - split[1])[0])
        self.split_bytes = sum(
            min(chunk.stored_size, 2 * MOST_WINDOW_BYTES) for chunk in largest.chunks.values()
        )
        self.row_bytes = sum(decoded_sizes(largest)) // largest.rows
        self._indexed = {
            column: node
            for column, node in zip(columns, stored.columns, strict=True)
            if isinstance(node, Leaf) and any(column in condition.references for condition in conditions)
        }
        self._conditions = conditions if self._indexed else ()

    def read(self, split: int, task: Task) -> Iterator[Batch]:
        number, first, end = self._splits[split]
        progress = task.remembered(self, self._start)
        reader = progress.reader
        if reader is None or reader.group.number != number:
            reader = GroupReader(self._stored.row_group(number), task.stats, progress.unusual)
            skipping = progress.skipping
            progress.ranges = (
                skipping.ranges(reader.file, reader.group) if skipping else [(0, reader.group.rows)]
            )
        if not progress.ranges:
            task.stats.record(splits_pruned=1)
        progress.reader = reader if end < reader.group.rows else None
        most_rows = most_batch_rows(reader.group)
        for low, high in progress.ranges:
            low = max(low, first)
            for start, rows in spans(min(high, end) - low, task, most_rows):
                task.stats.record(rows_scanned=rows)
                yield reader.batch(self._ids, low + start, rows)

    def origin(self, split: int) -> str:
        return f'"{self._stored.file.path}"'

    def _start(self) -> _Progress:
        return _Progress(Skipping(self._conditions, self._indexed) if self._conditions else None)
