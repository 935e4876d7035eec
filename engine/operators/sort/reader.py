"""Sorting. The rows are stored first; each reader then sorts one range of the first key, and yields it."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass

from pelton.execution.reader import Reader, spans
from pelton.execution.rows import Rows
from pelton.kernels.compiler.memory import window
from pelton.kernels.evaluator.projection import Projection
from pelton.kernels.keys.packing import KeyLayout
from pelton.kernels.keys.sort_words import GREATEST, LEAST, sortable
from pelton.kernels.keys.sorter import Sorter, first_words, rows_between
from pelton.kernels.vectors import moves
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.vector import NO_ROWS, Batch, DictionaryVector, Selection, Vector, storage
from pelton.planner.logical.expressions import Column
from pelton.planner.physical.pipelines import OrderKeys, ReadStage, Sort
from pelton.planner.types import BIGINT, BIGINT_MAX, UINTEGER
from pelton.scheduler.task import Task

_SAMPLE_ROWS = 1024
_LEAST_ROWS_PER_RANGE = 50_000


@dataclass
class SortedReader(Reader):
    source: ReadStage
    sink: Sort
    stored: Rows
    workers: int

    def __post_init__(self) -> None:
        rows, sink = self.stored.shape.rows, self.sink
        # Positions count across ranges, so a limit on the whole needs them all in one.
        is_whole = not sink.keys or (not sink.groups and (sink.offset or sink.count is not None))
        self.rows = rows
        self.ranges = min(rows, 1 if is_whole else min(self.workers, rows // _LEAST_ROWS_PER_RANGE + 1))
        self.splits = self.ranges

    def read(self, split: int, task: Task) -> Iterator[Batch]:
        order = yield from self.ordered(split, task)
        pairs = zip(self.source.columns, self.source.positions, strict=True)
        vectors = {column.id: self.stored.vector(position, column.type, task) for column, position in pairs}
        for start, length in spans(order.rows, task):
            chosen = order.slice(start, length)
            yield Batch(length, {id: DictionaryVector(vector, chosen) for id, vector in vectors.items()})

    def ordered(self, split: int, task: Task) -> Generator[Batch, None, Selection]:
        """Return the split's rows, in order. Rows with equal first keys are in one split."""
        sink = self.sink
        end = BIGINT_MAX if sink.count is None else min(sink.offset + sink.count, BIGINT_MAX)
        sorter = Sorter(self._range(split, task), None if sink.groups else end)
        yield from self._refined(sorter, sink.keys[: sink.groups], task)
        kept = sorter.within_ties(sink.offset, end) if sink.groups else None
        yield from self._refined(sorter, sink.keys[sink.groups :], task)
        first = min(sink.offset, sorter.order.rows)
        return (
            kept.of(sorter.order) if kept else sorter.order.slice(first, min(end, sorter.order.rows) - first)
        )

    def _refined(self, sorter: Sorter, keys: OrderKeys, task: Task) -> Iterator[Batch]:
        for column, direction in keys:
            if sorter.has_ties:
                for _ in sorter.refine(self._key(column, task), direction):
                    yield NO_ROWS

    def _key(self, column: Column, task: Task) -> Vector:
        def make() -> Vector:
            stored = self.stored.vector(self.sink.columns.index(column), column.type, task)
            key = sortable(column)
            return (
                stored
                if key == column
                else Projection([key])(Batch(stored.rows, {column.id: stored}))[0].flat()
            )

        return task.remembered(column, make)

    def _range(self, split: int, task: Task) -> Selection:
        """Find the split's rows. Every task draws the same sample, so they agree on the ranges."""
        rows = self.stored.shape.rows
        if self.splits == 1:
            return Selection.span(0, rows)
        column, direction = self.sink.keys[0]
        key, sample = self._key(column, task), Selection(allocate(4 * _SAMPLE_ROWS), _SAMPLE_ROWS)
        if self.sink.groups and key.type.is_text:  # Groups need no order, and texts often start alike.
            layout = KeyLayout([key.type], [False])
            key = Vector(
                BIGINT, rows, layout.hashes(layout.pack([key], rows, zero_nulls=True), rows, key.base)
            )
        moves.count_up.of(storage(UINTEGER))(sample.data, 0, rows // _SAMPLE_ROWS, _SAMPLE_ROWS)
        words = first_words(key, direction, sample)
        ordered: Sequence[int] = sorted(window(words, 8 * _SAMPLE_ROWS).cast("q"))
        starts = [
            LEAST,
            *(ordered[_SAMPLE_ROWS * part // self.splits] for part in range(1, self.splits)),
            GREATEST + 1,
        ]
        if starts[split] == starts[split + 1]:
            return Selection.span(0, 0)
        return rows_between(key, direction, starts[split], starts[split + 1] - 1)
