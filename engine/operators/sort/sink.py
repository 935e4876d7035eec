"""What a Sort stage leaves: its rows in one block, or if they wouldn't fit, divided by ranges of keys.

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
    Reading,
    as_one,
    bytes_of,
    collected,
    drained,
    keep_all,
    keep_rows,
)
from pelton.execution.concatenate import MAX_ROWS
from pelton.kernels.keys.sort_words import sortable
from pelton.kernels.keys.sorter import SORTING_BYTES_PER_ROW
from pelton.operators.sort.reader import SortedReader
from pelton.planner.logical.expressions import Column
from pelton.planner.physical import pipelines as p
from pelton.scheduler.scheduler import Scheduler
from pelton.scheduler.task_group import TaskGroup

if TYPE_CHECKING:
    from pelton.operators.partition.partitioned import Partitioned

# Where one partition has all the rows: for its frames and states, and for each call's results.
_WINDOW_BYTES_PER_ROW, _CALL_BYTES_PER_ROW = 128, 24


class Ordered:
    """It empties `chunks`. `size` is the most that reading it, as `source` does, will hold at a time."""

    def __init__(self, scheduler: Scheduler, sink: p.Sort, source: p.ReadStage, chunks: list[Chunk]) -> None:
        self._scheduler, self._sink, self._source = scheduler, sink, source
        self._whole: Chunk | None = None
        self._divided: Partitioned | None = None
        self._chunks: list[Chunk] = []
        rows, free = sum(chunk.rows for chunk in chunks), scheduler.free_bytes()
        self.size = bytes_of(chunks) + rows * self._working_row_bytes()
        if rows < 2 or (self.size <= free * WHOLE_SHARE and rows <= MAX_ROWS):
            self._whole = keep_rows(scheduler, *as_one(scheduler, chunks, sink.columns))
        else:
            self.size = min(int(free * PART_SHARE), MAX_ROWS)
            if isinstance(source, p.ReadWindows) and not sink.groups:
                self._chunks = self._sorted(chunks)
            elif sink.keys:
                self._divided = self._divide(sink.keys[: sink.groups] or sink.keys, chunks)
            else:
                self._chunks = _between(chunks, sink.offset, sink.count)
        chunks.clear()

    def readings(self) -> Iterator[Reading]:
        source = self._source
        if self._whole:
            yield self._in_memory(self._whole)
        elif self._divided:
            yield from self._by_range(self._divided)
        elif isinstance(source, p.ReadWindows):
            from pelton.operators.window.sink import streaming

            yield streaming(self._scheduler, source, self._sink, self._chunks)
        else:
            yield collected(self._scheduler, self._chunks, source.columns, source.positions)

    def _working_row_bytes(self) -> int:
        """Each task makes its own copy of a key that doesn't sort as it is stored."""
        copied = sum(sortable(key).type.width for key, _ in self._sink.keys if sortable(key) != key)
        size = SORTING_BYTES_PER_ROW + copied * self._scheduler.settings.workers
        if isinstance(self._source, p.ReadWindows):
            size += _WINDOW_BYTES_PER_ROW + _CALL_BYTES_PER_ROW * len(self._source.calls)
        return size

    def _in_memory(self, whole: Chunk) -> Reading:
        scheduler, source, sink = self._scheduler, self._source, self._sink
        stored, reservation = as_one(scheduler, [whole], sink.columns)
        if not isinstance(source, p.ReadWindows):
            return SortedReader(source, sink, stored, scheduler.settings.workers), [reservation]
        from pelton.operators.window.sink import window_reader

        return window_reader(scheduler, source, sink, stored, reservation)

    def _sorted(self, chunks: list[Chunk]) -> list[Chunk]:
        scheduler, sink, pieces = self._scheduler, self._sink, []
        if not sink.keys:
            return list(chunks)
        every_column = p.ReadStage(self._source.stage, sink.columns, tuple(range(len(sink.columns))))
        for reading in Ordered(scheduler, sink, every_column, chunks).readings():
            pieces += drained(scheduler, reading, p.Collect(sink.columns))
            del reading
        return pieces

    def _divide(self, keys: p.OrderKeys, chunks: list[Chunk]) -> "Partitioned":
        from pelton.operators.partition.partitioned import Partitioned
        from pelton.operators.partition.rules import ByRange, ChooseSplitters

        scheduler, columns = self._scheduler, self._sink.columns
        sampled = tuple(Column.new("key", sortable(key).type) for key, _ in keys)
        sample, reservation = as_one(scheduler, self._sample(keys, chunks), sampled)
        (chosen,) = TaskGroup(
            scheduler, ChooseSplitters(sample, keys), scheduler.runners(1, 0), [reservation]
        ).outputs()
        reader, reservations = collected(scheduler, chunks, columns)
        divided = Partitioned(scheduler, columns, ByRange(keys, chosen.value))
        return divided.read((reader, [*reservations, chosen.reservation]))

    def _sample(self, keys: p.OrderKeys, chunks: list[Chunk]) -> list[Chunk]:
        from pelton.operators.partition.rules import Sample

        scheduler, columns = self._scheduler, tuple(key for key, _ in keys)
        reader, reservations = collected(
            scheduler, chunks, columns, list(map(self._sink.columns.index, columns))
        )
        job = Sample(reader, keys, scheduler.task_bytes() * reader.rows / bytes_of(chunks))
        runners = scheduler.runners(reader.splits, reader.rows, is_auxiliary=True)
        return keep_all(scheduler, TaskGroup(scheduler, job, runners, reservations).rounds())

    def _by_range(self, divided: "Partitioned") -> Iterator[Reading]:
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
                chunks = drained(scheduler, divided.reading(partitions), p.Collect(sink.columns))
                yield from Ordered(scheduler, own, self._source, chunks).readings()


def _overlap(first: int, rows: int, offset: int, count: int | None) -> tuple[int, int]:
    """Which of the `rows` rows from number `first` on an OFFSET and a LIMIT leave, counting from those."""
    start = min(max(offset - first, 0), rows)
    return start, rows if count is None else min(max(offset + count - first, start), rows)


def _between(chunks: Sequence[Chunk], offset: int, count: int | None) -> list[Chunk]:
    kept, first = [], 0
    for chunk in chunks:
        start, end = _overlap(first, chunk.rows, offset, count)
        kept += [chunk._replace(start=start, rows=end - start)] * (start < end)
        first += chunk.rows
    return kept
