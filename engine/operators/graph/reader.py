"""A graph function's answer, read where its last superstep left it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from pelton.execution.reader import Reader, spans
from pelton.execution.rows import Rows
from pelton.kernels.vectors.vector import BATCH_ROWS, AnyVector, Batch, DictionaryVector, Selection, Vector
from pelton.memory.mapping import Block
from pelton.planner.physical.pipelines import ReadStage
from pelton.scheduler.task import Task

# So that a costly consumer keeps all the workers busy, with no exchange to spread its rows.
_LEAST_SPLITS_PER_WORKER = 4


class Solved(NamedTuple):
    """A graph function's answer. `values` go by vertex, and may be the numbers of other vertices.

    `chosen` lists the vertices that have a row, unless all do.
    """

    summary: str
    rows: int
    ids: Rows | None = None
    values: Block | None = None
    are_vertices: bool = False
    chosen: Block | None = None


@dataclass
class GraphReader(Reader):
    """Reads a range of vertices for each split. Each worker has as many splits."""

    source: ReadStage
    solved: Solved
    workers: int

    def __post_init__(self) -> None:
        self.rows = rows = self.solved.rows
        each = max(-(-rows // (self.workers * BATCH_ROWS)), _LEAST_SPLITS_PER_WORKER)
        self.splits = min(each * self.workers, rows)

    def read(self, split: int, task: Task) -> Iterator[Batch]:
        solved, (vertex, value) = self.solved, self.source.columns
        assert solved.ids and solved.values
        ids, place = solved.ids.vector(0, vertex.type, task), task.address(solved.values)
        values: AnyVector = (
            DictionaryVector(ids, Selection(place, ids.rows))
            if solved.are_vertices
            else Vector(value.type, ids.rows, place)
        )
        everything = Batch(ids.rows, {vertex.id: ids, value.id: values})
        if solved.chosen:
            everything = everything.take(Selection(task.address(solved.chosen), solved.rows))
        first, end = (solved.rows * bound // self.splits for bound in (split, split + 1))
        for start, rows in spans(end - first, task):
            yield everything.slice(first + start, rows)
