"""A stage's OFFSET and LIMIT. The tasks count rows in order to stop, and the parent makes the exact cut."""

import math
from contextlib import closing

from pelton.execution.protocols import LocalSink
from pelton.kernels.operators.limit_counter import Observer
from pelton.kernels.vectors.vector import Batch
from pelton.planner.errors import Error
from pelton.scheduler.reorder import OutputStream
from pelton.scheduler.task import Task


class CountingSink(LocalSink):
    """Stops the job once the tasks together have given their sinks enough rows.

    A task's rows come in source order, so those past a whole `quota` of its own can't be wanted.
    """

    def __init__(self, sink: LocalSink, quota: int, task: Task) -> None:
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


def limited(stream: OutputStream, offset: int, count: int | None, *, stops_early: bool) -> OutputStream:
    """Cut `stream` down, but read it to its end: the safety factor may put the stop after the last row."""
    wanted = math.inf if count is None else count
    with closing(stream):
        try:
            for outputs in stream if wanted else ():
                kept = []
                for output in outputs:
                    start = min(offset, output.rows)
                    rows = int(min(output.rows - start, wanted))
                    offset, wanted = offset - start, wanted - rows
                    if rows:
                        kept.append(output.slice(start, rows))
                outputs.clear()
                yield kept
        except Error:
            if wanted or not stops_early:
                raise
