"""Window functions: a sort by partition and order, whose readers compute the calls."""

from functools import partial
from typing import Any

from pelton.execution.buffering import buffered
from pelton.execution.chunks import Chunk, concatenate, keep_all, read_chunks
from pelton.execution.materialize import Materialize, read_rows, storing
from pelton.execution.protocols import StageResult
from pelton.execution.reader import Reading
from pelton.execution.rows import Rows
from pelton.execution.task import chunks_of
from pelton.memory.reservation import Reservation
from pelton.operators.sort.external import SortedRows
from pelton.operators.table import implements
from pelton.operators.window import long_partition
from pelton.operators.window.buckets import Buckets
from pelton.operators.window.reader import WindowReader
from pelton.planner.physical import pipelines as p
from pelton.scheduler.reorder import Output, OutputStream
from pelton.scheduler.scheduler import Scheduler
from pelton.scheduler.task import Job
from pelton.scheduler.task_group import TaskGroup

# Where one partition has all the rows: for its frames and states, and for each call's results.
_WINDOW_BYTES_PER_ROW, _CALL_BYTES_PER_ROW = 128, 24


@implements(p.Window)
class Window(Materialize):
    node: p.Window

    def finalize(self, scheduler: Scheduler, stage: p.Stage, outputs: OutputStream) -> StageResult[Any]:
        return WindowedRows(scheduler, self.node, keep_all(scheduler, outputs))


@implements(p.StreamingWindow)
class StreamingWindow(Materialize):
    def finalize(self, scheduler: Scheduler, stage: p.Stage, outputs: OutputStream) -> StageResult[Any]:
        from pelton.operators.window.streaming import StreamingRows

        rows = buffered(scheduler, stage, outputs, partial(read_rows, scheduler), rereads=False)
        return StreamingRows(scheduler, self.node.columns, rows)


class WindowedRows(SortedRows[p.ReadWindows]):
    """Spills by ranges of whole partitions. One partition that doesn't fit is sorted, and then streamed."""

    _sink: p.Window
    _buckets: Buckets | None = None

    def _as_one(self, chunks: list[Chunk]) -> tuple[Rows, Reservation]:
        self._buckets = buckets = Buckets.of(self._scheduler, self._sink, chunks)
        return buckets.store(self._scheduler, self._sink, chunks) if buckets else super()._as_one(chunks)

    def _working_row_bytes(self) -> int:
        return super()._working_row_bytes() + _WINDOW_BYTES_PER_ROW + _CALL_BYTES_PER_ROW * self._sink.calls

    def _spill(self, chunks: list[Chunk]) -> None:
        scheduler, sink = self._scheduler, self._sink
        if sink.groups or not sink.keys:
            super()._spill(chunks)
            return
        for reading in SortedRows[p.ReadStage](scheduler, sink, chunks).readings(
            p.read_all(-1, sink.columns)
        ):
            self._in_order += chunks_of(scheduler, reading, storing(sink.columns))
            del reading

    def _read_in_order(self, source: p.ReadWindows) -> Reading:
        from pelton.operators.window.streamed_partition import StreamedPartition

        reader, held = read_chunks(self._scheduler, self._in_order, self._sink.columns)
        return StreamedPartition(source, self._sink, reader), held

    def _read_whole(self, source: p.ReadWindows, stored: Rows, reservation: Reservation) -> Reading:
        """Make the reader, after any jobs that let several workers share one partition."""
        scheduler, order = self._scheduler, None
        whole, held = (
            WindowReader(source, self._sink, stored, scheduler.settings.workers, self._buckets),
            [reservation],
        )
        if not long_partition.is_long(whole):
            return whole, held

        def outputs(job: Job) -> list[Output]:
            return TaskGroup(scheduler, job, scheduler.runners(job.splits, whole.rows), held).outputs()

        if whole.sink.keys:
            ranges = [(each.value, each.reservation) for each in outputs(long_partition.SortRanges(whole))]
            order, reservation = concatenate(scheduler, ranges, long_partition.ORDER)
            held.append(reservation)
            del ranges
        partition, far = long_partition.Partition(whole, order), long_partition.far_calls(whole)
        results = outputs(long_partition.ComputeFarCalls(partition, list(far.values()))) if far else []
        computed = {id: result.value for id, result in zip(far, results, strict=True)}
        return long_partition.RangeReader(partition, computed), held + [each.reservation for each in results]
