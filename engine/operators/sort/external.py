"""What a sort leaves: its rows in one block, or if they wouldn't fit, partitioned by ranges of keys.

Each range is then sorted as if it were all. Where there are groups, ranges hold whole ones. A key that is too
common for any range has one to itself, in which only the keys after it are left to sort by.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from pelton.execution.chunks import (
    PART_SHARE,
    WHOLE_SHARE,
    Chunk,
    as_one,
    bytes_of,
    keep_all,
    keep_rows,
    read_chunks,
)
from pelton.execution.concatenate import MAX_ROWS
from pelton.execution.materialize import storing
from pelton.execution.protocols import Read, StageResult
from pelton.execution.reader import Reading
from pelton.execution.rows import Rows
from pelton.execution.task import chunks_of
from pelton.kernels.keys.sort_words import sortable
from pelton.kernels.keys.sorter import SORTING_BYTES_PER_ROW
from pelton.memory.reservation import Reservation
from pelton.operators.sort.reader import SortedReader
from pelton.planner.logical.expressions import Column
from pelton.planner.physical import pipelines as p
from pelton.scheduler.scheduler import Scheduler
from pelton.scheduler.task_group import TaskGroup

if TYPE_CHECKING:
    from pelton.operators.partition.partitioned import Partitioned


class SortedRows(StageResult[Read]):
    """Rows that are sorted as they are read. Making it empties `chunks`."""

    def __init__(self, scheduler: Scheduler, sink: p.Sort, chunks: list[Chunk]) -> None:
        self._scheduler, self._sink = scheduler, sink
        self._whole: Chunk | None = None
        self._divided: Partitioned | None = None
        self._in_order: list[Chunk] = []
        rows, free = sum(chunk.rows for chunk in chunks), scheduler.free_bytes()
        self.size = bytes_of(chunks) + rows * self._working_row_bytes()
        if rows < 2 or (self.size <= free * WHOLE_SHARE and rows <= MAX_ROWS):
            self._whole = keep_rows(scheduler, *self._as_one(chunks))
        else:
            self.size = min(int(free * PART_SHARE), MAX_ROWS)
            self._spill(chunks)
        chunks.clear()

    def readings(self, source: Read) -> Iterator[Reading]:
        if self._whole:
            yield self._read_whole(source, *as_one(self._scheduler, [self._whole], self._sink.columns))
        elif self._divided:
            yield from self._by_range(source, self._divided)
        else:
            yield self._read_in_order(source)

    def _working_row_bytes(self) -> int:
        """Size a row's working memory. Each task copies a key that doesn't sort as it is stored."""
        copied = sum(sortable(key).type.width for key, _ in self._sink.keys if sortable(key) != key)
        return SORTING_BYTES_PER_ROW + copied * self._scheduler.settings.workers

    def _as_one(self, chunks: list[Chunk]) -> tuple[Rows, Reservation]:
        return as_one(self._scheduler, chunks, self._sink.columns)

    def _spill(self, chunks: list[Chunk]) -> None:
        if keys := self._sink.keys:
            self._divided = self._divide(keys[: self._sink.groups] or keys, chunks)
        else:
            self._in_order = _between(chunks, self._sink.offset, self._sink.count)

    def _read_whole(self, source: Read, stored: Rows, reservation: Reservation) -> Reading:
        return SortedReader(source, self._sink, stored, self._scheduler.settings.workers), [reservation]

    def _read_in_order(self, source: Read) -> Reading:
        return read_chunks(self._scheduler, self._in_order, source.columns, source.positions)

    def _divide(self, keys: p.OrderKeys, chunks: list[Chunk]) -> "Partitioned":
        from pelton.operators.partition.partitioned import Partitioned
        from pelton.operators.partition.rules import ByRange, ChooseSplitters

        scheduler, columns = self._scheduler, self._sink.columns
        sampled = tuple(Column.new("key", sortable(key).type) for key, _ in keys)
        sample, reservation = as_one(scheduler, self._sample(keys, chunks), sampled)
        (chosen,) = TaskGroup(
            scheduler, ChooseSplitters(sample, keys), scheduler.runners(1, 0), [reservation]
        ).outputs()
        reader, reservations = read_chunks(scheduler, chunks, columns)
        divided = Partitioned(scheduler, columns, ByRange(keys, chosen.value))
        return divided.read((reader, [*reservations, chosen.reservation]))

    def _sample(self, keys: p.OrderKeys, chunks: list[Chunk]) -> list[Chunk]:
        from pelton.operators.partition.rules import Sample

        scheduler, columns = self._scheduler, tuple(key for key, _ in keys)
        reader, reservations = read_chunks(
            scheduler, chunks, columns, list(map(self._sink.columns.index, columns))
        )
        job = Sample(reader, keys, scheduler.task_bytes() * reader.rows / bytes_of(chunks))
        runners = scheduler.runners(reader.splits, reader.rows, is_auxiliary=True)
        return keep_all(scheduler, TaskGroup(scheduler, job, runners, reservations).stream())

    def _by_range(self, source: Read, divided: "Partitioned") -> Iterator[Reading]:
        from pelton.operators.partition.rules import is_one_key

        scheduler, sink, before = self._scheduler, self._sink, 0
        for partitions in divided.ranges(self.size, self._working_row_bytes()):
            rows = divided.rows_in(partitions)
            own, before = sink, before + rows
            if not sink.groups:
                start, end = _overlap(before - rows, rows, sink.offset, sink.count)
                own, rows = (
                    replace(sink, offset=start, count=None if end == rows else end - start),
                    end - start,
                )
            if is_one_key(partitions):
                own = replace(own, keys=sink.keys[sink.groups :] if sink.groups else (), groups=0)
            if rows:
                chunks = chunks_of(scheduler, divided.reading(partitions), storing(sink.columns))
                yield from type(self)(scheduler, own, chunks).readings(source)


def _overlap(first: int, rows: int, offset: int, count: int | None) -> tuple[int, int]:
    """Find the range that an OFFSET and a LIMIT leave of `rows` rows that start at number `first`."""
    start = min(max(offset - first, 0), rows)
    return start, rows if count is None else min(max(offset + count - first, start), rows)


def _between(chunks: Sequence[Chunk], offset: int, count: int | None) -> list[Chunk]:
    kept, first = [], 0
    for chunk in chunks:
        start, end = _overlap(first, chunk.rows, offset, count)
        kept += [chunk._replace(start=start, rows=end - start)] * (start < end)
        first += chunk.rows
    return kept
