"""Shares a window with no PARTITION BY among the workers.

They first sort a range of the first key each, and then share out the calls that may need any row. Last, each
range of the sorted rows is a split, which computes the other calls with a margin of its neighbours' rows.
"""

import ctypes
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from functools import partial

from pelton.execution.reader import Reader, spans
from pelton.execution.rows import Rows
from pelton.kernels.operators.window.partitions import Partitions
from pelton.kernels.vectors.buffers import allocate, zeroed
from pelton.kernels.vectors.vector import Batch, Selection, Vector
from pelton.operators.window.reader import ROWS_PER_RANGE, Sorted, WindowReader, evaluator, pieces_of
from pelton.planner.common.frozen import frozen
from pelton.planner.logical.expressions import Column
from pelton.planner.logical.frames import WindowCall
from pelton.planner.types import BOOLEAN, UINTEGER
from pelton.scheduler.task import Task

ORDER = Column.new("row", UINTEGER), Column.new("starts a tie", BOOLEAN)


def is_long(whole: WindowReader) -> bool:
    """Tell whether to share it out. That would copy a shared text for each row, or move a user's code."""
    is_large = whole.workers > 1 and whole.rows > 2 * ROWS_PER_RANGE
    copies_text = any(call.type.is_text for call in far_calls(whole).values())
    return is_large and not (whole.sink.groups or whole.definitions or copies_text)


def far_calls(whole: WindowReader) -> dict[int, WindowCall]:
    """Find the calls that no margin serves, by their columns' ids."""
    near = whole.near_calls()
    return {column.id: call for column, call in whole.source.calls if column.id not in near}


class SortRanges:
    def __init__(self, whole: WindowReader) -> None:
        self._reader = copy(whole)
        self.splits = self._reader.splits = whole.ranges

    def run(self, task: Task) -> Iterator[object]:
        for split in task.splits():
            order, _, peers = yield from self._reader.partitioned(split, task)
            pairs = zip(ORDER, (order.data, peers), strict=True)
            _emit([Vector(column.type, order.rows, data) for column, data in pairs], task)


@frozen
class Partition:
    """The only partition of a window. It has no `order` where there are no keys, and so all rows tie."""

    whole: WindowReader
    order: Rows | None

    def part(self, start: int, end: int, task: Task) -> Partitions:
        """Load these rows, as if there were no others."""
        count = end - start
        first = zeroed(count)
        ctypes.memset(first, 1, 1)
        if self.order is None:
            return self.whole.load(Sorted(Selection.span(start, count), first, first), task)
        numbers, ties = (
            self.order.vector(at, column.type, task).slice(start, count) for at, column in enumerate(ORDER)
        )
        ties.copy_to(peers := allocate(count), 0)
        ctypes.memset(peers, 1, 1)
        return self.whole.load(Sorted(Selection(numbers.data, count), first, peers), task)


class ComputeFarCalls:
    def __init__(self, partition: Partition, calls: Sequence[WindowCall]) -> None:
        self._partition, self._calls, self.splits = partition, calls, len(calls)

    def run(self, task: Task) -> Iterator[None]:
        rows = None
        for split in task.splits():
            rows = rows or self._partition.part(0, self._partition.whole.stored.shape.rows, task)
            _emit([evaluator(self._calls[split])(rows).flat()], task)
            yield


class RangeReader(Reader):
    def __init__(self, partition: Partition, computed: Mapping[int, Rows]) -> None:
        self._partition, self._computed = partition, computed
        self.rows = rows = partition.whole.stored.shape.rows
        self.splits = pieces_of(rows)

    def read(self, split: int, task: Task) -> Iterator[Batch]:
        whole, load = self._partition.whole, partial(self._partition.part, task=task)
        near = task.remembered(self, lambda: {id: evaluator(call) for id, call in whole.near_calls().items()})
        start, output = yield from whole.with_margins(load, int(self.rows), split, near)
        for column, _ in whole.source.calls:
            if stored := self._computed.get(column.id):
                output.columns[column.id] = stored.vector(0, column.type, task).slice(start, output.rows)
        for span in spans(output.rows, task):
            yield output.slice(*span)


def _emit(vectors: Sequence[Vector], task: Task) -> None:
    stored = Rows.store(vectors, vectors[0].rows, task)
    task.emit(stored, vectors[0].rows, stored.block)
