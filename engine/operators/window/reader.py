"""Reads a sort's rows with their window functions. A split has whole partitions."""

import ctypes
from bisect import bisect_left
from collections.abc import Callable, Generator, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from pelton.execution.reader import spans
from pelton.kernels.compiler.memory import window
from pelton.kernels.keys.sorter import Sorter
from pelton.kernels.operators.window.aggregates import WindowAggregate
from pelton.kernels.operators.window.functions import FUNCTIONS
from pelton.kernels.operators.window.partitions import Partitions
from pelton.kernels.operators.window.quantiles import text_quantile
from pelton.kernels.operators.window.tallies import commonest_values, entropy, mode
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.vector import BATCH_ROWS, NO_ROWS, AnyVector, Batch, DictionaryVector, Selection
from pelton.operators.sort.reader import SortedReader
from pelton.operators.window.buckets import Buckets
from pelton.planner.logical.expressions import definitions
from pelton.planner.logical.frames import WindowCall
from pelton.planner.physical.pipelines import ReadWindows
from pelton.scheduler.task import Task

# Short enough for a range's arrays to stay in the CPU's cache.
ROWS_PER_RANGE = BATCH_ROWS // 2
_WIDEST_MARGIN = ROWS_PER_RANGE // 4

Evaluators = Mapping[int, Callable[[Partitions], AnyVector]]

_FUNCTIONS = FUNCTIONS | {
    "mode": mode,
    "entropy": entropy,
    "approx_top_k": commonest_values,
    "quantile_disc": text_quantile,
}


class Sorted(NamedTuple):
    """Stored rows in order. A byte for each says whether it starts a partition, and another, a tie."""

    order: Selection
    partitions: int
    peers: int

    def slice(self, start: int, rows: int) -> "Sorted":
        return Sorted(self.order.slice(start, rows), self.partitions + start, self.peers + start)

    def alone(self, start: int, rows: int) -> "Sorted":
        """Take some rows as if none came before them."""
        flags = allocate(rows), allocate(rows)
        for copy, source in zip(flags, (self.partitions, self.peers), strict=True):
            ctypes.memmove(copy, source + start, rows)
            ctypes.memset(copy, 1, 1)
        return Sorted(self.order.slice(start, rows), *flags)


@dataclass
class WindowReader(SortedReader):
    source: ReadWindows
    buckets: Buckets | None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.splits = self.splits if self.sink.groups else min(self.splits, 1)
        self.splits = self.buckets.total if self.buckets else self.splits
        self.definitions = definitions(call for _, call in self.source.calls)

    def read(self, split: int, task: Task) -> Iterator[Batch]:
        sorted_rows = yield from self.partitioned(split, task)
        evaluators = task.remembered(
            self.source, lambda: {c.id: evaluator(call) for c, call in self.source.calls}
        )
        near = {} if self.definitions else {id: evaluators[id] for id in self.near_calls()}
        for start, end in _ranges(sorted_rows.partitions, sorted_rows.order.rows):
            own = sorted_rows.slice(start, end - start)
            if near and end - start > 2 * ROWS_PER_RANGE:
                far = {id: evaluate for id, evaluate in evaluators.items() if id not in near}
                yield from self._in_pieces(own, near, far, task)
            else:
                output = yield from self._evaluated(self.load(own, task), evaluators)
                yield from (output.slice(*span) for span in spans(output.rows, task))

    def near_calls(self) -> dict[int, WindowCall]:
        """Find the calls that need no more than a margin of rows on either side, by their columns' ids."""
        return {column.id: call for column, call in self.source.calls if call.reach <= _WIDEST_MARGIN}

    def with_margins(
        self, load: Callable[[int, int], Partitions], total: int, piece: int, near: Evaluators
    ) -> Generator[Batch, None, tuple[int, Batch]]:
        """Compute the `near` calls for one of the pieces of `total` rows. Returns its start and its rows."""
        margin = int(max((call.reach for call in self.near_calls().values()), default=0))
        start, end = (total * at // pieces_of(total) for at in (piece, piece + 1))
        first = max(start - margin, 0)
        output = yield from self._evaluated(load(first, min(end + margin, total)), near)
        return start, output.slice(start - first, end - start)

    def _in_pieces(self, own: Sorted, near: Evaluators, far: Evaluators, task: Task) -> Iterator[Batch]:
        """Read long partitions in pieces, whose trees and states are shallow and stay in the CPU's cache."""
        total = own.order.rows
        whole = yield from self._evaluated(self.load(own, task), far)
        for piece in range(pieces_of(total)):
            start, output = yield from self.with_margins(
                lambda first, end: self.load(own.alone(first, end - first), task), total, piece, near
            )
            output.columns |= {id: whole.columns[id].slice(start, output.rows) for id in far}
            yield from (output.slice(*span) for span in spans(output.rows, task))

    def _evaluated(self, rows: Partitions, evaluators: Evaluators) -> Generator[Batch, None, Batch]:
        output = self.passed(rows)
        for id, evaluate in evaluators.items():
            output.columns[id] = evaluate(rows)
            yield NO_ROWS
        return output

    def partitioned(self, split: int, task: Task) -> Generator[Batch, None, Sorted]:
        sink, sorter = self.sink, Sorter(self._range(split, task))
        yield from self._refined(sorter, sink.keys[: sink.groups], task)
        partitions = sorter.first_of_ties()
        yield from self._refined(sorter, sink.keys[sink.groups :], task)
        return Sorted(sorter.order, partitions, sorter.first_of_ties())

    def _range(self, split: int, task: Task) -> Selection:
        return self.buckets.rows_in(split, self.stored, task) if self.buckets else super()._range(split, task)

    def load(self, rows: Sorted, task: Task) -> Partitions:
        sink = self.sink
        columns: dict[int, AnyVector] = {
            column.id: DictionaryVector(self.stored.vector(at, column.type, task), rows.order)
            for at, column in enumerate(sink.columns)
        }
        direction = next((direction for _, direction in sink.keys[sink.groups :]), None)
        return Partitions(Batch(rows.order.rows, columns), rows.partitions, rows.peers, direction)

    def passed(self, rows: Partitions) -> Batch:
        """Return the columns that are read as they were stored."""
        columns = rows.batch.columns
        return Batch(rows.rows, {c.id: columns[c.id] for c in self.source.columns if c.id in columns})


def evaluator(call: WindowCall) -> Callable[[Partitions], AnyVector]:
    if call.definition:
        from pelton.kernels.operators.window.steps import Steps

        return Steps(call)
    return WindowAggregate(call, call.aggregate) if call.aggregate else partial(_FUNCTIONS[call.name], call)


def pieces_of(rows: int) -> int:
    return -(-rows // ROWS_PER_RANGE)


def _ranges(partitions: int, rows: int) -> Iterator[tuple[int, int]]:
    firsts = Selection.where(partitions, 0, rows)
    starts, start = window(firsts.data, 4 * firsts.rows).cast("I"), 0
    while start < rows:
        after = bisect_left(starts, start + ROWS_PER_RANGE)
        end = starts[after] if after < firsts.rows else rows
        yield start, end
        start = end
