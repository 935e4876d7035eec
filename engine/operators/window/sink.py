"""Makes the reader of a window, after any jobs that let several workers share one partition."""

from pelton.execution.chunks import Chunk, Reading, collected, concatenate
from pelton.execution.rows import Rows
from pelton.memory.reservation import Reservation
from pelton.operators.window import long_partition
from pelton.operators.window.reader import WindowReader
from pelton.planner.physical.pipelines import ReadWindows, Sort
from pelton.scheduler.reorder import Output
from pelton.scheduler.scheduler import Scheduler
from pelton.scheduler.task import Job
from pelton.scheduler.task_group import TaskGroup


def window_reader(
    scheduler: Scheduler, source: ReadWindows, sink: Sort, stored: Rows, reservation: Reservation
) -> Reading:
    whole, reservations = WindowReader(source, sink, stored, scheduler.settings.workers), [reservation]
    if not long_partition.is_long(whole):
        return whole, reservations
    order = None

    def outputs(job: Job) -> list[Output]:
        return TaskGroup(scheduler, job, scheduler.runners(job.splits, whole.rows), reservations).outputs()

    if whole.sink.keys:
        ranges = [(each.value, each.reservation) for each in outputs(long_partition.SortRanges(whole))]
        order, reservation = concatenate(scheduler, ranges, long_partition.ORDER)
        reservations.append(reservation)
        del ranges
    partition, far = long_partition.Partition(whole, order), long_partition.far_calls(whole)
    results = outputs(long_partition.ComputeFarCalls(partition, list(far.values()))) if far else []
    computed = {id: result.value for id, result in zip(far, results, strict=True)}
    return long_partition.StretchReader(partition, computed), reservations + [
        result.reservation for result in results
    ]


def streaming(scheduler: Scheduler, source: ReadWindows, sink: Sort, pieces: list[Chunk]) -> Reading:
    """For the sorted rows of one partition that doesn't fit."""
    from pelton.operators.window.streamed_partition import StreamedPartition

    reader, reservations = collected(scheduler, pieces, sink.columns)
    return StreamedPartition(source, sink, reader), reservations
