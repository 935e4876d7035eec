"""Rows for other machines. Each column goes as an Arrow array of its storage, so no value is converted."""

from array import array
from collections.abc import Sequence

from pelton.execution.protocols import LocalSink
from pelton.kernels.compiler.memory import window
from pelton.kernels.operators.aggregate import partitioning
from pelton.kernels.vectors.bins import order_by_bin
from pelton.kernels.vectors.buffers import HeapBuffer, allocate, zeroed
from pelton.kernels.vectors.vector import Batch, Selection, Vector
from pelton.operators.collect import Deliver, LocalDeliver
from pelton.operators.partition.sink import Rule
from pelton.planner import types
from pelton.planner.physical import pipelines as p
from pelton.scheduler.task import Task

_BY_WIDTH = {type.width: type for type in types.INTEGERS if type.storage.startswith("I")}


def sent_type(type: types.SqlType) -> types.SqlType:
    return types.BLOB if type.is_text else _BY_WIDTH[type.width]


def retyped(vector: Vector, type: types.SqlType) -> Vector:
    return Vector(type, vector.rows, vector.data, vector.valid, vector, vector.base)


class SendRows(Deliver):
    """A task's last sink. With a `rule`, `targets` has the receiving task for each of its partitions."""

    def __init__(self, node: p.Collect, rule: Rule | None = None, targets: Sequence[int] = ()) -> None:
        self.node, self.rule, self.targets = p.Deliver(node.columns, *node.row_limit), rule, targets

    def start(self, task: Task, expected_rows: float) -> LocalSink:
        return _LocalSend(self, task)


class _LocalSend(LocalDeliver):
    def __init__(self, sink: SendRows, task: Task) -> None:
        super().__init__(sink.node.columns, task)
        self._rule, self._tasks = sink.rule, max(sink.targets, default=0) + 1
        self._targets = HeapBuffer.of(4 * len(sink.targets), array("i", sink.targets).tobytes())

    def consume(self, batch: Batch) -> None:
        vectors = self._vectors(batch)
        sent = [retyped(vector, sent_type(vector.type)) for vector in vectors]
        if not self._rule:
            self._deliver(sent, batch.rows)
            return
        flat = Batch(batch.rows, {c.id: vector for c, vector in zip(self._columns, vectors, strict=True)})
        partitions, ends = allocate(4 * batch.rows), zeroed(4 * self._tasks)
        order, start = Selection(allocate(4 * batch.rows), batch.rows), 0
        partitioning.partitions_of(self._rule.hashes(flat, self._task), batch.rows, partitions)
        order_by_bin(partitions, batch.rows, self._targets, ends, self._tasks, order.data)
        for target, end in enumerate(window(ends, 4 * self._tasks).cast("i")):
            if end > start:
                own = order.slice(start, end - start)
                self._deliver([vector.gather(own) for vector in sent], own.rows, target)
            start = end
