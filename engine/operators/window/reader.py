"""Reads a sort's rows with their window functions. A split has whole partitions."""

from bisect import bisect_left
from collections.abc import Callable, Generator, Iterator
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
from pelton.kernels.vectors.vector import BATCH_ROWS, NO_ROWS, AnyVector, Batch, DictionaryVector, Selection
from pelton.operators.sort.reader import SortedReader
from pelton.planner.logical.expressions import definitions
from pelton.planner.logical.frames import WindowCall
from pelton.planner.physical.pipelines import ReadWindows
from pelton.scheduler.task import Task

# Short enough for a range's arrays to stay in the CPU's cache.
ROWS_PER_RANGE = BATCH_ROWS // 2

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


class WindowReader(SortedReader):
    source: ReadWindows

    def __post_init__(self) -> None:
        super().__post_init__()
        self.splits = self.splits if self.sink.groups else min(self.splits, 1)
        self.definitions = definitions(call for _, call in self.source.calls)

    def read(self, split: int, task: Task) -> Iterator[Batch]:
        sorted_rows = yield from self.partitioned(split, task)
        evaluators = {column.id: evaluator(call) for column, call in self.source.calls}
        for start, end in _ranges(sorted_rows.partitions, sorted_rows.order.rows):
            rows = self.load(sorted_rows.slice(start, end - start), task)
            output = self.passed(rows)
            for id, evaluate in evaluators.items():
                output.columns[id] = evaluate(rows)
                yield NO_ROWS
            del rows
            for span in spans(output.rows, task):
                yield output.slice(*span)

    def partitioned(self, split: int, task: Task) -> Generator[Batch, None, Sorted]:
        sink, sorter = self.sink, Sorter(self._range(split, task))
        yield from self._refined(sorter, sink.keys[: sink.groups], task)
        partitions = sorter.first_of_ties()
        yield from self._refined(sorter, sink.keys[sink.groups :], task)
        return Sorted(sorter.order, partitions, sorter.first_of_ties())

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
    return WindowAggregate(call, call.aggregate) if call.aggregate else partial(_FUNCTIONS[call.name], call)


def _ranges(partitions: int, rows: int) -> Iterator[tuple[int, int]]:
    firsts = Selection.where(partitions, 0, rows)
    starts, start = window(firsts.data, 4 * firsts.rows).cast("I"), 0
    while start < rows:
        after = bisect_left(starts, start + ROWS_PER_RANGE)
        end = starts[after] if after < firsts.rows else rows
        yield start, end
        start = end
