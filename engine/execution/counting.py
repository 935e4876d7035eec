"""A sink under a LIMIT, which stops the job once the tasks together have given it enough rows."""

from pelton.execution.materialize import Consumer
from pelton.kernels.operators.limit_counter import Observer
from pelton.kernels.vectors.vector import Batch
from pelton.scheduler.task import Task


class Counting(Consumer):
    """A task's rows come in source order, so those past a whole `quota` of its own can't be wanted."""

    def __init__(self, sink: Consumer, quota: int, task: Task) -> None:
        self._sink, self.rows_left, self._task = sink, quota, task
        self._observer = Observer(task.counter_address)

    def consume(self, batch: Batch) -> None:
        if batch.rows > self.rows_left:
            batch = batch.split(self.rows_left)[0]
        self._sink.consume(batch)
        self.rows_left -= batch.rows
        self._task.has_ended = not self.rows_left
        self._count(batch.rows, is_last=False)

    def end_split(self) -> None:
        self._sink.end_split()
        self._count(0, is_last=True)

    def _count(self, rows: int, *, is_last: bool) -> None:
        if self._observer.observe(self._task.split, rows, is_last=is_last):
            self._task.control.stop = 1
