"""Divides rows that are too many to hold, so that a range of partitions can be read back at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from pelton.execution.materialize import LocalMaterialize, Materialize
from pelton.execution.protocols import LocalSink
from pelton.execution.reader import Reader, spans
from pelton.kernels.compiler.memory import VIEW_BYTES, window
from pelton.kernels.keys.packing import KeyLayout
from pelton.kernels.operators.aggregate import runs
from pelton.kernels.operators.aggregate.sections import Copied, Section
from pelton.kernels.operators.aggregate.table import RowShape
from pelton.kernels.vectors.vector import Batch, LazyVector, Vector
from pelton.memory.mapping import Block
from pelton.operators.aggregate.partial import StoredRun, open_runs
from pelton.planner.physical.pipelines import Collect, Columns
from pelton.scheduler.task import Task


class Rule(Protocol):
    def hashes(self, batch: Batch, task: Task) -> int:
        """Make a word for each row, whose top bits are its partition."""


class Partition(Materialize):
    """Stores each batch as a run that is ordered by partition, and whose rows are packed as keys are."""

    def __init__(self, columns: Columns, rule: Rule) -> None:
        self.node, self.rule = Collect(columns), rule

    def start(self, task: Task, expected_rows: float) -> LocalSink:
        return _LocalPartition(self, task)


def _layouts(columns: Columns) -> tuple[KeyLayout, RowShape]:
    packing = KeyLayout([column.type for column in columns], [True] * len(columns))
    return packing, RowShape(8 * packing.words, [VIEW_BYTES * at for at in range(packing.texts)])


class _LocalPartition(LocalMaterialize):
    def __init__(self, sink: Partition, task: Task) -> None:
        super().__init__(sink.node.columns, task)
        self._rule, (self._packing, self._shape) = sink.rule, _layouts(sink.node.columns)

    def consume(self, batch: Batch) -> None:
        task, count, vectors = self._task, batch.rows, self._vectors(batch)
        rows = self._packing.pack(vectors, count)
        hashes = self._rule.hashes(
            Batch(count, {c.id: v for c, v in zip(self._columns, vectors, strict=True)}), task
        )
        block = task.output_block(runs.run_bytes(self._shape, rows, count))
        runs.write_run(self._shape, rows, count, task.address(block), hashes)
        task.emit(StoredRun(block, count, False, 0), count, block)


@dataclass
class PartitionsReader(Reader):
    """Reads run after run, so the rows of any one partition keep their order."""

    columns: Columns
    blocks: Sequence[Block]
    partitions: range
    rows: float
    rows_per_split: int

    def __post_init__(self) -> None:
        self.splits = -(-int(self.rows) // self.rows_per_split)

    def read(self, split: int, task: Task) -> Iterator[Batch]:
        packing, shape = _layouts(self.columns)
        section, steps = task.remembered(self, partial(self._open, shape, task))
        for step in steps[split * len(steps) // self.splits : (split + 1) * len(steps) // self.splits]:
            copied = section.copy(step)
            for start, rows in spans(copied.total, task):
                unpack = partial(_column, packing, shape.stride, copied, start, rows)
                yield Batch(
                    rows, {c.id: LazyVector(partial(unpack, at)) for at, c in enumerate(self.columns)}
                )

    def _open(self, shape: RowShape, task: Task) -> tuple[Section, list[range]]:
        section = Section(open_runs(self.blocks, shape, task), self.partitions)
        return section, list(section.steps(range(len(self.blocks)), self.rows_per_split))


def _column(packing: KeyLayout, stride: int, copied: Copied, start: int, rows: int, position: int) -> Vector:
    vector = packing.unpack(position, copied.rows + start * stride, stride, rows, copied)
    if 0 not in bytes(window(vector.valid, rows)):
        vector.valid = 0
    return vector
