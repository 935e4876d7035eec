"""The sink of a query whose rows are for a table. Its tasks write them in the form that they are kept in."""

from typing import NamedTuple

from pelton.execution.materialize import LocalMaterialize, Materialize
from pelton.execution.protocols import LocalSink
from pelton.kernels.formats.chunks.columns import ChunkWriter, WrittenColumn
from pelton.kernels.vectors.vector import Batch
from pelton.memory.mapping import Block
from pelton.scheduler.task import Task

# Smaller output is likely to be gathered into a chunk with its neighbours.
_OWN_RESERVATION_BYTES = 256 << 10


class WrittenRows(NamedTuple):
    block: Block
    columns: tuple[WrittenColumn, ...]
    rows: int


class WriteChunks(Materialize):
    def start(self, task: Task, expected_rows: float) -> LocalSink:
        return _LocalWriteChunks(self.node.columns, task)


class _LocalWriteChunks(LocalMaterialize):
    def consume(self, batch: Batch) -> None:
        task, writer = self._task, ChunkWriter([batch.columns[column.id] for column in self._columns])
        block = task.output_block(writer.size, alone=writer.size >= _OWN_RESERVATION_BYTES)
        writer.write(task.address(block))
        task.emit(WrittenRows(block, writer.columns, batch.rows), batch.rows, block)
