"""Makes the reader of a window, after any jobs that let several workers share one partition."""

from collections.abc import Sequence

from pelton.executors.task import Job
from pelton.memory.arena import Lease
from pelton.runtime.finish import concatenate
from pelton.runtime.job_run import JobRun
from pelton.runtime.reorder import Output
from pelton.runtime.scheduler import Scheduler
from pelton.sinks import long_partition
from pelton.sinks.windows import WindowReader
from pelton.sources.reader import Reader


def window_reader(
    scheduler: Scheduler, whole: WindowReader, held: Sequence[Lease]
) -> tuple[Reader, list[Lease]]:
    """Also returns the leases that it needs beyond `held`."""
    if not long_partition.is_long(whole):
        return whole, []
    order = None
    leases: list[Lease] = []

    def outputs(job: Job) -> list[Output]:
        return JobRun(scheduler, job, scheduler.runners(job.splits, whole.rows), [*held, *leases]).outputs()

    if whole.sink.keys:
        ranges = [(each.value, each.lease) for each in outputs(long_partition.SortRanges(whole))]
        order, lease = concatenate(scheduler, ranges, long_partition.ORDER)
        leases.append(lease)
        del ranges
    partition, far = long_partition.Partition(whole, order), long_partition.far_calls(whole)
    results = outputs(long_partition.ComputeFarCalls(partition, list(far.values()))) if far else []
    computed = {id: result.value for id, result in zip(far, results, strict=True)}
    return long_partition.StretchReader(partition, computed), leases + [result.lease for result in results]
