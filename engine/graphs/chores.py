"""Gives graph code its shared memory, and runs its kernels as jobs."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from pelton.executors.task import Job, Task
from pelton.kernels.graphs.workers import Argument, Scratch
from pelton.kernels.native.declare import Kernel
from pelton.kernels.vectors.buffers import PADDING, HeapBuffer, allocate
from pelton.memory.lease import Lease
from pelton.memory.mapping import Block
from pelton.planner.frozen import frozen
from pelton.runtime.job_run import Flow, JobRun
from pelton.runtime.reorder import Output
from pelton.runtime.scheduler import Scheduler

# A step through a graph costs this much of what a pipeline spends on a row.
_ROWS_PER_STEP = 0.2
_WITH_LITTLE_SCRATCH = Flow(may_idle=True, most_slab_bytes=2 << 20)


class Leased(NamedTuple):
    block: Block
    lease: Lease

    @property
    def address(self) -> int:
        return self.lease.address + self.block.offset - self.lease.block.offset


class Chores:
    def __init__(self, scheduler: Scheduler) -> None:
        self.scheduler, self.check_interrupt = scheduler, scheduler.check_interrupt

    def memory(self, size: int) -> Leased:
        lease = self.scheduler.lease(size + PADDING, frugal=True)
        return Leased(lease.block, lease)

    def run(self, kernel: Kernel, splits: int, steps: float, *arguments: Argument) -> None:
        held: list[Lease] = []
        job = _Calls(kernel.source, splits, tuple(_portable(argument, held) for argument in arguments))
        self.outputs(job, steps * _ROWS_PER_STEP, held)

    def outputs(self, job: Job, rows: float, held: list[Lease]) -> list[Output]:
        """Processes aren't started for these alone, since threads run kernels as well."""
        scheduler = self.scheduler
        stays = scheduler.settings.executor == "auto" and not scheduler.pool.has_processes
        runners = scheduler.runners(job.splits, rows, is_local=stays, is_chore=True)
        return JobRun(scheduler, job, runners, held, _WITH_LITTLE_SCRATCH).outputs()


@frozen
class _Calls:
    source: str
    splits: int
    arguments: tuple[Any, ...]

    def run(self, task: Task) -> Iterator[None]:
        kernel = Kernel(self.source, 1 + len(self.arguments))
        words = [_word(argument, task) for argument in self.arguments]
        for split in task.splits():
            kernel(split, *words)
            yield


def _portable(argument: Any, held: list[Lease]) -> Any:
    if isinstance(argument, Leased):
        held.append(argument.lease)
        return argument.block
    return [_portable(item, held) for item in argument] if isinstance(argument, list) else argument


def _word(argument: Any, task: Task) -> int:
    if isinstance(argument, list):
        return HeapBuffer.of_words([_word(item, task) for item in argument])
    if isinstance(argument, Scratch):
        return allocate(argument.size)
    return task.address(argument) if isinstance(argument, Block) else int(argument)
