"""Gives graph code its shared memory, and runs its kernels as jobs."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from pelton.kernels.compiler.declare import Kernel
from pelton.kernels.operators.graph.workers import Argument, Scratch
from pelton.kernels.vectors.buffers import PADDING, HeapBuffer, allocate
from pelton.memory.mapping import Block
from pelton.memory.reservation import Reservation
from pelton.planner.common.frozen import frozen
from pelton.scheduler.reorder import Output
from pelton.scheduler.scheduler import Scheduler
from pelton.scheduler.task import Job, Task
from pelton.scheduler.task_group import Flow, TaskGroup

# A step through a graph costs this much of what a pipeline spends on a row.
_ROWS_PER_STEP = 0.2
_WITH_LITTLE_SCRATCH = Flow(starts_small=True, most_slab_bytes=2 << 20)


class Reserved(NamedTuple):
    block: Block
    reservation: Reservation

    @property
    def address(self) -> int:
        return self.reservation.address_of(self.block)


class GraphJobs:
    def __init__(self, scheduler: Scheduler) -> None:
        self.scheduler, self.check_interrupt = scheduler, scheduler.check_interrupt

    def memory(self, size: int) -> Reserved:
        reservation = self.scheduler.reserve(size + PADDING, releases_holes=True)
        return Reserved(reservation.block, reservation)

    def run(self, kernel: Kernel, splits: int, steps: float, *arguments: Argument) -> None:
        held: list[Reservation] = []
        job = _Calls(kernel.source, splits, tuple(_portable(argument, held) for argument in arguments))
        self.outputs(job, steps * _ROWS_PER_STEP, held)

    def outputs(self, job: Job, rows: float, held: list[Reservation]) -> list[Output]:
        """Run a job to its end. Processes aren't started for it alone, since threads run kernels as well."""
        scheduler = self.scheduler
        stays = scheduler.settings.executor == "auto" and not scheduler.pool.has_processes
        runners = scheduler.runners(job.splits, rows, is_local=stays, is_auxiliary=True)
        return TaskGroup(scheduler, job, runners, held, _WITH_LITTLE_SCRATCH).outputs()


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


def _portable(argument: Any, held: list[Reservation]) -> Any:
    if isinstance(argument, Reserved):
        held.append(argument.reservation)
        return argument.block
    return [_portable(item, held) for item in argument] if isinstance(argument, list) else argument


def _word(argument: Any, task: Task) -> int:
    if isinstance(argument, list):
        return HeapBuffer.of_words([_word(item, task) for item in argument])
    if isinstance(argument, Scratch):
        return allocate(argument.size)
    return task.address(argument) if isinstance(argument, Block) else int(argument)
