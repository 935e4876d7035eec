"""Reads the same partitions of many runs, which may lie in memory or in a file."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I64, INLINE_BYTES, U8, U32, window
from pelton.kernels.compiler.primitives import address, c_read_at, choose, copy_bytes, stack_bytes
from pelton.kernels.operators.aggregate.runs import HEADER_BYTES
from pelton.kernels.operators.aggregate.table import RowShape
from pelton.kernels.vectors.buffers import HeapBuffer, allocate
from pelton.planner.errors import OperationalError

UNREADABLE = "Spilled rows could not be read back"


class Runs:
    """Some runs to read. Each place is a run's address, or else the complement of its offset in `file`."""

    def __init__(self, places: Sequence[int], layout: RowShape, file: int | None) -> None:
        self.places, self.count = HeapBuffer.of_words(places), len(places)
        self.texts, self.layout, self.file = HeapBuffer.of_words(layout.texts), layout, file


class Copied(NamedTuple):
    """Rows with addresses in their views. Texts stay in their runs, but those from the file are in `heap`."""

    rows: int
    total: int
    heap: int


class Section:
    """Some partitions of all the runs. `before` has the rows that precede each run's, and last, all."""

    def __init__(self, runs: Runs, partitions: range) -> None:
        self._runs, self._file = runs, runs.file or 0
        self._starts, self._before = allocate(8 * runs.count), allocate(8 * runs.count + 8)
        ends = partitions.start, partitions.stop
        _check(_locate(runs.places, runs.count, self._file, *ends, self._starts, self._before))
        self.before = window(self._before, 8 * runs.count + 8).cast("q")

    def steps(self, which: range, most_rows: int) -> Iterator[range]:
        """Split `which` into ranges of runs that have at most `most_rows` rows, but at least one run each."""
        start = which.start
        while start < which.stop:
            end = bisect_right(self.before, self.before[start] + most_rows, start + 2, which.stop + 1) - 1
            yield range(start, end)
            start = end

    def copy(self, which: range) -> Copied:
        runs, layout, skipped = self._runs, self._runs.layout, 8 * which.start
        count = self.before[which.stop] - self.before[which.start]
        rows, heap = allocate(count * layout.stride), 0
        shared = runs.places + skipped, len(which), self._file, self._before + skipped, layout.stride, rows
        _check(_copy_rows(*shared, self._starts + skipped))
        if layout.texts:
            heap = 0 if runs.file is None else allocate(layout.text_bytes(rows, count, layout.texts))
            _check(_fetch_texts(*shared, runs.texts, len(layout.texts), heap))
        return Copied(rows, count, heap)


def _check(was_read: int) -> None:
    if not was_read:
        raise OperationalError(UNREADABLE)


@helper
def _fetch(file: int, place: int, offset: int, size: int, target: int) -> bool:
    if place >= 0:
        copy_bytes(target, place + offset, size)
        return True
    done = 0
    while done < size:
        count = c_read_at(file, target + done, size - done, ~place + offset + done)
        if count <= 0:
            return False
        done += count
    return True


@kernel
def _locate(places: I64, count: int, file: int, first: int, end: int, starts: I64, before: I64) -> int:
    spare = U32(stack_bytes(HEADER_BYTES))
    before[0] = 0
    for run in range(count):
        entries = U32(places[run]) + first
        if places[run] < 0:
            entries = spare
            if not _fetch(file, places[run], 4 * first, 4 * (end - first + 1), address(spare)):
                return 0
        starts[run], before[run + 1] = entries[0], before[run] + entries[end - first] - entries[0]
    return 1


@kernel
def _copy_rows(places: I64, count: int, file: int, before: I64, stride: int, target: int, starts: I64) -> int:
    for run in range(count):
        offset, size = HEADER_BYTES + starts[run] * stride, (before[run + 1] - before[run]) * stride
        if not _fetch(file, places[run], offset, size, target + (before[run] - before[0]) * stride):
            return 0
    return 1


@kernel
def _fetch_texts(
    places: I64,
    count: int,
    file: int,
    before: I64,
    stride: int,
    target: U8,
    texts: I64,
    columns: int,
    heap: int,
) -> int:
    for run in range(count):
        rows = before[run + 1] - before[run]
        for column in range(columns):
            views, base = target + ((before[run] - before[0]) * stride + texts[column]), places[run]
            if base < 0:
                start = end = 0
                for row in range(rows):
                    view = I64(views + row * stride)
                    if view[0] & 0xFFFFFFFF > INLINE_BYTES:
                        start, end = choose(end == 0, view[1], start), view[1] + (view[0] & 0xFFFFFFFF)
                if not _fetch(file, base, start, end - start, heap):
                    return 0
                base, heap = heap - start, heap + end - start
            for row in range(rows):
                view = I64(views + row * stride)
                view[1] += choose(view[0] & 0xFFFFFFFF > INLINE_BYTES, base, 0)
    return 1
