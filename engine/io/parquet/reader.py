"""Reads splits of a file's row groups as batches."""

from collections.abc import Callable, Iterator, Sequence

from pelton.execution.reader import Reader, spans
from pelton.io.filesystem.opening import OpenFile, open_file
from pelton.io.parquet.group import GroupReader, Shortcut
from pelton.io.parquet.layout import FileColumns, Leaf, Ranges
from pelton.io.parquet.pages import MOST_WINDOW_BYTES
from pelton.io.parquet.skipping import Skipping
from pelton.io.parquet.splits import Split, decoded_sizes, leaf_bytes_for, most_batch_rows
from pelton.io.series import counting
from pelton.kernels.vectors.vector import Batch
from pelton.planner.common.frozen import frozen
from pelton.planner.logical.expressions import And, Column, Expr, references
from pelton.scheduler.task import Task

_NANOSECONDS_PER_BYTE, _SPLIT_NANOSECONDS = 0.4, 100_000

# Changes a batch, given the place of its first row in the file.
Edit = Callable[[Batch, int], Batch]


@frozen
class Numbering:
    """Adds columns that count the file's rows from `first`."""

    ids: Sequence[int]
    first: int

    def __call__(self, batch: Batch, place: int) -> Batch:
        numbers = counting(self.first + place, 1, batch.rows)
        return Batch(batch.rows, {**batch.columns, **dict.fromkeys(self.ids, numbers)})


class _Progress:
    """What a task keeps from one split to the next, whichever file of the table that is in."""

    def __init__(self) -> None:
        self.skipping, self.unusual = Skipping(), set[Shortcut]()
        self.file: OpenFile | None = None
        # The row group that it last read a part of, whose reader that is, and the rows that may be wanted.
        self.place: tuple[Reader, int] | None = None
        self.group: tuple[GroupReader, Ranges] | None = None


class ParquetReader(Reader):
    """Reads `splits` of a file. Rows that can't pass `conditions` may be left out."""

    def __init__(
        self,
        columns: Sequence[Column],
        stored: FileColumns,
        splits: Sequence[Split],
        conditions: Sequence[Expr],
        edits: Sequence[Edit] = (),
    ) -> None:
        self._edits = edits
        self._ids, self._stored, self._splits = [column.id for column in columns], stored, splits
        self.splits, self.rows = len(splits), sum(end - first for _, first, end in splits)
        self.is_local, self.only_counts = not stored.file.is_sendable, not (columns or edits)
        if not splits:
            return
        largest = stored.row_group(max(splits, key=lambda split: split[2] - split[1])[0])
        chunks = largest.chunks.values()
        self.split_bytes = sum([min(chunk.stored_size, 2 * MOST_WINDOW_BYTES) for chunk in chunks])
        self.row_bytes = sum(decoded_sizes(largest)) // largest.rows
        if not stored.file.store:
            self.row_nanoseconds = (
                _NANOSECONDS_PER_BYTE * self.row_bytes + _SPLIT_NANOSECONDS * self.splits / self.rows
            )
        self._condition, pairs = And(tuple(conditions)), zip(columns, stored.columns, strict=True)
        tested = references(conditions)
        self._tested = {column: node for column, node in pairs if column in tested and isinstance(node, Leaf)}

    def read(self, split: int, task: Task) -> Iterator[Batch]:
        number, first, end = self._splits[split]
        progress = task.remembered(_Progress, _Progress)
        held = progress.group if progress.place == (self, number) else None
        reader, ranges = held or self._open(number, progress, task)
        progress.place, progress.group = (self, number), (reader, ranges) if end < reader.group.rows else None
        if not ranges:
            task.stats.record(splits_pruned=1)
        leaf_bytes = leaf_bytes_for(task.share)
        most_rows = most_batch_rows(reader.group, leaf_bytes)
        for low, high in ranges:
            start, stop = max(low, first), min(high, end)
            while start < stop:
                _, rows = next(spans(stop - start, task, most_rows))
                if most_rows < reader.group.rows:
                    rows = reader.fitting_rows(
                        start, rows, leaf_bytes, is_sure=start == first and not self._tested
                    )
                task.stats.count("rows_scanned", rows)
                batch = reader.batch(self._ids, start, rows)
                for edit in self._edits:
                    batch = edit(batch, sum(self._stored.group_rows[:number]) + start)
                yield batch
                start += rows

    def origin(self, split: int) -> str:
        return f'"{self._stored.file.path}"'

    def _open(self, number: int, progress: _Progress, task: Task) -> tuple[GroupReader, Ranges]:
        group, file = self._stored.row_group(number), progress.file
        if file is None or file.identity is not group.file:
            file = progress.file = open_file(group.file)
        reader = GroupReader(file, group, task.stats, progress.unusual)
        if not self._tested:
            return reader, [(0, group.rows)]
        return reader, progress.skipping.ranges(file, reader, self._condition, self._tested)
