"""Reads a sort's rows with their window functions. A split has whole partitions."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import partial

from pelton.executors.task import Task
from pelton.kernels.native.memory import window
from pelton.kernels.sorting.sorter import Sorter
from pelton.kernels.vectors.vector import BATCH_ROWS, NO_ROWS, Batch, Lazy, Selection, Taken
from pelton.kernels.windows.aggregates import WindowAggregate
from pelton.kernels.windows.functions import FUNCTIONS
from pelton.kernels.windows.partitions import Partitions
from pelton.kernels.windows.quantiles import text_quantile
from pelton.kernels.windows.tallies import entropy, mode
from pelton.planner.expressions import definitions
from pelton.planner.frames import WindowCall
from pelton.planner.physical.pipelines import ReadWindows
from pelton.sinks.order import SortedReader
from pelton.sources.reader import spans

# Short enough for a stretch's arrays to stay in the CPU's cache.
_ROWS_PER_STRETCH = BATCH_ROWS // 2

_FUNCTIONS = FUNCTIONS | {"mode": mode, "entropy": entropy, "quantile_disc": text_quantile}


class WindowReader(SortedReader):
    source: ReadWindows

    def __post_init__(self) -> None:
        super().__post_init__()
        self.splits = self.splits if self.sink.groups else min(self.splits, 1)
        self.definitions = definitions(call for _, call in self.source.calls)

    def read(self, split: int, task: Task) -> Iterator[Batch]:
        sink, sorter = self.sink, Sorter(self._range(split, task))
        yield from self._refined(sorter, sink.keys[: sink.groups], task)
        partitions = sorter.first_of_ties()
        yield from self._refined(sorter, sink.keys[sink.groups :], task)
        peers, order = sorter.first_of_ties(), sorter.order
        del sorter
        stored = {c.id: self.stored.vector(at, c.type, task) for at, c in enumerate(sink.columns)}
        direction = next((direction for _, direction in sink.keys[sink.groups :]), None)
        evaluators = {column.id: _evaluator(call) for column, call in self.source.calls}
        for start, end in _stretches(partitions, order.rows):
            chosen = order.slice(start, end - start)
            batch = Batch(chosen.rows, {id: Taken(vector, chosen) for id, vector in stored.items()})
            rows = Partitions(batch, partitions + start, peers + start, direction)
            output = Batch(
                chosen.rows, {c.id: batch.columns[c.id] for c in self.source.columns if c.id in stored}
            )
            for id, evaluate in evaluators.items():
                output.columns[id] = evaluate(rows)
                yield NO_ROWS
            del rows
            for span in spans(output.rows, task):
                yield output.slice(*span)


def _evaluator(call: WindowCall) -> Callable[[Partitions], Lazy]:
    return WindowAggregate(call, call.aggregate) if call.aggregate else partial(_FUNCTIONS[call.name], call)


def _stretches(partitions: int, rows: int) -> Iterator[tuple[int, int]]:
    firsts = Selection.where(partitions, 0, rows)
    starts, start = window(firsts.data, 4 * firsts.rows).cast("I"), 0
    while start < rows:
        after = bisect_left(starts, start + _ROWS_PER_STRETCH)
        end = starts[after] if after < firsts.rows else rows
        yield start, end
        start = end
