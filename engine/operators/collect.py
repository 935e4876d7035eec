"""Sinks that keep rows as they come: for later stages, or in Arrow's layout for the caller."""

from collections.abc import Sequence
from typing import NamedTuple

from pelton.execution.materialize import LocalMaterialize, Materialize
from pelton.execution.protocols import LocalSink
from pelton.kernels.arrow.layout import ArrowColumn, ArrowLayout, TooMuchTextError
from pelton.kernels.vectors.vector import AnyVector, Batch
from pelton.memory.mapping import Block
from pelton.operators.table import implements
from pelton.planner.physical import pipelines as p
from pelton.scheduler.task import Task

_BYTES_BETWEEN_REPORTS = 4 << 20

# Delivered rows of this size have a reservation to themselves, so that the caller can be given it.
OWN_RESERVATION_BYTES = 1 << 20

implements(p.Collect)(Materialize)


@implements(p.Deliver)
class Deliver(Materialize):
    def start(self, task: Task, expected_rows: float) -> LocalSink:
        return LocalDeliver(self.node.columns, task)


class ArrowRows(NamedTuple):
    """Rows in Arrow's layout. On a cluster, `target` is the task that they are for."""

    block: Block
    columns: tuple[ArrowColumn, ...]
    rows: int
    target: int


class LocalDeliver(LocalMaterialize):
    _unreported_bytes = 0

    def consume(self, batch: Batch) -> None:
        self._deliver([batch.columns[column.id] for column in self._columns], batch.rows)

    def _deliver(self, vectors: Sequence[AnyVector], rows: int, target: int = 0) -> None:
        try:
            layout = ArrowLayout(vectors)
        except TooMuchTextError:
            if rows == 1:
                raise
            for start, length in ((0, rows // 2), (rows // 2, rows - rows // 2)):
                self._deliver([vector.slice(start, length) for vector in vectors], length, target)
            return
        task = self._task
        block = task.output_block(layout.size, alone=layout.size >= OWN_RESERVATION_BYTES)
        task.emit(ArrowRows(block, layout.write(task.address(block)), rows, target), rows, block)
        self._unreported_bytes += layout.size
        if self._unreported_bytes >= _BYTES_BETWEEN_REPORTS:
            task.wants_pause, self._unreported_bytes = True, 0
