"""The plainest sink, which stores rows as they come."""

from functools import partial
from typing import Any

from pelton.execution.buffering import buffered
from pelton.execution.chunks import Chunk, read_chunks
from pelton.execution.protocols import LocalSink, Sink, StageResult
from pelton.execution.reader import Reading
from pelton.execution.rows import Rows
from pelton.kernels.vectors.vector import Batch, Vector
from pelton.planner.physical import pipelines as p
from pelton.scheduler.reorder import OutputStream
from pelton.scheduler.scheduler import Scheduler
from pelton.scheduler.task import Task


class LocalMaterialize(LocalSink):
    def __init__(self, columns: p.Columns, task: Task) -> None:
        self._columns, self._task = columns, task

    def consume(self, batch: Batch) -> None:
        rows = Rows.store(self._vectors(batch), batch.rows, self._task)
        self._task.emit(rows, batch.rows, rows.block)

    def _vectors(self, batch: Batch) -> list[Vector]:
        return [batch.columns[column.id].flat() for column in self._columns]


class Materialize(Sink):
    node: p.Collect | p.Sort | p.Build | p.StreamingWindow

    def start(self, task: Task, expected_rows: float) -> LocalSink:
        return LocalMaterialize(self.node.columns, task)

    def finalize(self, scheduler: Scheduler, stage: p.Stage, outputs: OutputStream) -> StageResult[Any]:
        return buffered(scheduler, stage, outputs, partial(read_rows, scheduler), rereads=False)

    def stores_texts(self) -> bool:
        return any(column.type.is_text for column in self.node.columns)


def storing(columns: p.Columns) -> Materialize:
    return Materialize(p.Collect(columns))


def read_rows(scheduler: Scheduler, source: p.ReadStage, _: list[Chunk], chunks: list[Chunk]) -> Reading:
    return read_chunks(scheduler, chunks, source.columns, source.positions)
