"""Gives a job's tasks to workers, and takes in what they report.

Tasks are resumed only from here, by the thread that wants the output. So when that thread stops asking,
they stay paused and their workers are free for other queries.
"""

import math
from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from queue import SimpleQueue
from typing import Any, NamedTuple

from pelton.executors.pool import Pool
from pelton.executors.runners import Runner
from pelton.executors.task import Control, Job, Report, Shipped, Start
from pelton.executors.ticket import Ticket
from pelton.kernels.native.store import CompileTally
from pelton.memory.arena import Lease
from pelton.planner.errors import OperationalError
from pelton.settings import Settings
from pelton.stats import Tally

_LEAST_SLAB_BYTES, _MOST_SLAB_BYTES = 256 << 10, 16 << 20

# Below the first, a hand-over costs more than it saves. Below the second, so does starting processes.
_ROWS_FOR_WORKERS = 40_000
_ROWS_FOR_NEW_PROCESSES = 1_000_000
# One kernel may pass over all of a sort's rows, and Ctrl-C can't reach a thread that is inside it.
_MOST_INLINE_ROWS = 20_000_000


class Output(NamedTuple):
    """Something that a task emitted, and the lease that keeps it there."""

    value: Any
    rows: int
    lease: Lease


class Scheduler:
    """Runs the jobs of one query."""

    def __init__(self, pool: Pool, settings: Settings, compiles: CompileTally) -> None:
        self.pool, self.settings, self.compiles = pool, settings, compiles
        self.stats = Tally()
        self.inbox: SimpleQueue[tuple[Ticket, Report | Exception] | None] = SimpleQueue()
        self._interruption = ""
        if pool.arena.bytes_in_use > settings.memory_limit // 4:
            pool.settle()

    def interrupt(self, reason: str = "The query was interrupted") -> None:
        """From any thread."""
        self._interruption = reason
        self.inbox.put(None)

    def check_interrupt(self) -> None:
        if self._interruption:
            raise OperationalError(self._interruption)
        if self.pool.is_inherited:
            raise OperationalError(
                "A query can't be continued in a forked child of the process that started it"
            )

    def lease(self, size: int) -> Lease:
        lease = self.pool.arena.lease(size, self.settings.memory_limit)
        self.stats.record(peak_memory_bytes=self.pool.arena.bytes_in_use)
        return lease

    def runners(
        self, splits: int, rows: float, *, is_local: bool = False, is_chore: bool = False
    ) -> list[Runner]:
        """Where to run a job. A local one can't leave this process. A chore is the tail end of a stage."""
        executor, count = self.settings.executor, min(self.settings.workers, splits)
        if (count == 1 or rows < _ROWS_FOR_WORKERS) and (executor == "auto" or is_chore):
            return self.pool.inline() if rows <= _MOST_INLINE_ROWS else self.pool.threads(1)
        is_worth_processes = self.pool.has_processes or rows >= _ROWS_FOR_NEW_PROCESSES
        if not is_local and (executor == "processes" or (executor == "auto" and is_worth_processes)):
            return self.pool.processes(count)
        return self.pool.threads(count)

    def complete(self, job: Job, rows: float, held: Sequence[Lease]) -> None:
        """Run a chore over about `rows` rows to its end."""
        list(JobRun(self, job, self.runners(job.splits, rows, is_chore=True), held).outputs())

    def slab_bytes(self) -> int:
        share = self.settings.memory_limit // (16 * self.settings.workers)
        return min(max(share, _LEAST_SLAB_BYTES), _MOST_SLAB_BYTES)


class JobRun:
    """One job, on one task for each runner. `held` is all the memory that the job names."""

    def __init__(
        self, scheduler: Scheduler, job: Job, runners: Sequence[Runner], held: Sequence[Lease]
    ) -> None:
        self._scheduler, self._job, self._runners, self._held = scheduler, job, runners, held
        self._live: dict[Ticket, Runner] = {}
        self._step_rows: dict[int, list[int]] = {}
        self.tasks = min(len(runners), job.splits)
        self.splits_started = 0
        self.was_stopped = False

    @property
    def step_rows(self) -> list[int]:
        return [sum(counts) for counts in zip(*filter(None, self._step_rows.values()), strict=True)]

    def outputs(
        self, *, in_order: bool = True, read_ahead_rows: float = math.inf, may_stop: bool = False
    ) -> Generator[Output, None, None]:
        """What the tasks emit. Closing the generator stops them.

        In order, a task that is ahead stays paused while `read_ahead_rows` are waiting; the one with the
        earliest split always runs. If the caller `may_stop`, an error waits its turn as a row would.
        """
        if self._job.splits == 0:
            return
        lease = self._scheduler.lease(Control.size)
        control = Control.view(lease.address)
        control.next_split = control.stop = 0
        try:
            self._start(lease)
            yield from self._sequence(_Reorder(in_order), read_ahead_rows, may_stop)
        except GeneratorExit:
            self.was_stopped = bool(self._live)
            raise
        finally:
            if not self._scheduler.pool.is_inherited:  # The tasks are still the parent process's.
                control.stop = 1
            self.splits_started = min(control.next_split, self._job.splits)
            while self._live:
                ticket, runner = self._live.popitem()
                runner.drop(ticket)

    def _start(self, control: Lease) -> None:
        scheduler, settings = self._scheduler, self._scheduler.settings
        job = Shipped(self._job) if self._runners[0].is_process else self._job
        for runner in self._runners:
            scratch = scheduler.lease(scheduler.slab_bytes())
            start = Start(job, control.block, scratch.block, settings.cache_directory, settings.fusion)
            held = [control, scratch, *self._held]
            self._live[Ticket(start, held, scheduler.lease, scheduler.compiles, scheduler.inbox)] = runner

    def _sequence(self, waiting: "_Reorder", read_ahead_rows: float, may_stop: bool) -> Iterator[Output]:
        paused = dict.fromkeys(self._live, -1)
        while self._live:
            self._scheduler.check_interrupt()
            for ticket, split in list(paused.items()):
                if split <= waiting.frontier or waiting.rows < read_ahead_rows:
                    del paused[ticket]
                    self._live[ticket].advance(ticket)
            ticket, report = self._next_report()
            if report.error and not may_stop:
                raise report.error
            waiting.add(report, ticket.outputs)
            ticket.outputs = {key: lease for key, lease in ticket.outputs.items() if key == report.open_slab}
            if report.is_done:
                del self._live[ticket]
                ticket.release()
            else:
                paused[ticket] = report.split
            yield from waiting.ready()
        yield from waiting.rest()

    def _next_report(self) -> tuple[Ticket, Report]:
        while True:
            message = self._scheduler.inbox.get()
            self._scheduler.check_interrupt()
            # Anything else is from a job that was stopped.
            if message and message[0] in self._live:
                ticket, report = message
                if isinstance(report, Exception):
                    raise report
                self._scheduler.stats.merge(report.stats)
                self._step_rows[ticket.number] = report.step_rows
                return ticket, report


class _Reorder:
    """Holds outputs until all earlier splits have finished. `frontier` is the first that hasn't."""

    def __init__(self, in_order: bool) -> None:
        self.frontier = self.rows = 0
        self._in_order = in_order
        self._finished: set[int] = set()
        self._outputs: defaultdict[int, list[Output | BaseException]] = defaultdict(list)

    def add(self, report: Report, leases: dict[int, Lease]) -> None:
        for emitted in report.emitted:
            self._outputs[emitted.split].append(
                Output(emitted.value, emitted.rows, leases[emitted.block.lease])
            )
            self.rows += emitted.rows
        if report.error:
            self._outputs[report.split].append(report.error)
        self._finished.update(report.finished_splits)

    def ready(self) -> Iterator[Output]:
        while self.frontier in self._finished:
            self._finished.remove(self.frontier)
            self.frontier += 1
        for split in sorted(self._outputs):
            if split <= self.frontier or not self._in_order:
                yield from self._release(split)

    def rest(self) -> Iterator[Output]:
        for split in sorted(self._outputs):
            yield from self._release(split)

    def _release(self, split: int) -> Iterator[Output]:
        outputs = self._outputs.pop(split)[::-1]
        while outputs:
            output = outputs.pop()
            if isinstance(output, BaseException):
                raise output
            self.rows -= output.rows
            yield output
