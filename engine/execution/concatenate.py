"""Copies the chunks that tasks stored into one block, where any row can be found by its number."""

from collections.abc import Iterator, Sequence
from itertools import accumulate

from pelton.execution.rows import Rows, RowsLayout
from pelton.planner.common.frozen import frozen
from pelton.planner.errors import OperationalError
from pelton.planner.types import SqlType
from pelton.scheduler.task import Task

MAX_ROWS = (1 << 32) - 2


def concatenated_shape(shapes: Sequence[RowsLayout], types: Sequence[SqlType]) -> RowsLayout:
    rows = sum(shape.rows for shape in shapes)
    if rows > MAX_ROWS:
        raise OperationalError(f"At most {MAX_ROWS:,} rows can be held at once, not {rows:,}")
    nullable = [any(shape.places[position][1] for shape in shapes) for position in range(len(types))]
    return RowsLayout.of(rows, types, nullable, sum(shape.heap_bytes for shape in shapes))


@frozen
class Concatenate:
    chunks: Sequence[Rows]
    types: Sequence[SqlType]
    target: Rows

    @property
    def splits(self) -> int:
        return len(self.chunks)

    def run(self, task: Task) -> Iterator[None]:
        starts = list(accumulate((chunk.shape.rows for chunk in self.chunks), initial=0))
        heap_starts = list(accumulate((chunk.shape.heap_bytes for chunk in self.chunks), initial=0))
        for split in task.splits():
            vectors = self.chunks[split].vectors(range(len(self.types)), self.types, task)
            self.target.write(vectors, starts[split], heap_starts[split], task)
            del vectors
            yield
