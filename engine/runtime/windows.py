"""Makes the reader of a window, after any jobs that let several workers share one partition."""

from pelton.executors.task import Job
from pelton.memory.lease import Lease
from pelton.memory.rows import Rows
from pelton.planner.physical.pipelines import Order, ReadWindows
from pelton.runtime.job_run import JobRun
from pelton.runtime.kept import Kept, Reading, collected, concatenate
from pelton.runtime.reorder import Output
from pelton.runtime.scheduler import Scheduler
from pelton.sinks import long_partition
from pelton.sinks.windows import WindowReader


def window_reader(
    scheduler: Scheduler, source: ReadWindows, sink: Order, stored: Rows, lease: Lease
) -> Reading:
    whole, leases = WindowReader(source, sink, stored, scheduler.settings.workers), [lease]
    if not long_partition.is_long(whole):
        return whole, leases
    order = None

    def outputs(job: Job) -> list[Output]:
        return JobRun(scheduler, job, scheduler.runners(job.splits, whole.rows), leases).outputs()

    if whole.sink.keys:
        ranges = [(each.value, each.lease) for each in outputs(long_partition.SortRanges(whole))]
        order, lease = concatenate(scheduler, ranges, long_partition.ORDER)
        leases.append(lease)
        del ranges
    partition, far = long_partition.Partition(whole, order), long_partition.far_calls(whole)
    results = outputs(long_partition.ComputeFarCalls(partition, list(far.values()))) if far else []
    computed = {id: result.value for id, result in zip(far, results, strict=True)}
    return long_partition.StretchReader(partition, computed), leases + [result.lease for result in results]


def streaming(scheduler: Scheduler, source: ReadWindows, sink: Order, pieces: list[Kept]) -> Reading:
    """For the sorted rows of one partition that doesn't fit."""
    from pelton.sinks.streamed_partition import StreamedPartition

    reader, leases = collected(scheduler, pieces, sink.columns)
    return StreamedPartition(source, sink, reader), leases
