"""Gives a job's tasks to workers, and takes in what they report.

Tasks are resumed only from here, by the thread that wants the output. So when that thread stops asking,
they stay paused and their workers are free for other queries.
"""

import math
from collections.abc import Generator, Iterator, Sequence
from queue import SimpleQueue

from pelton.executors.pool import Pool
from pelton.executors.runners import Runner
from pelton.executors.task import FIRST_SLAB_BYTES, Control, Job, Report, Shipped, Start
from pelton.executors.ticket import Inbox, Ticket
from pelton.kernels.grouping.strategy import History
from pelton.kernels.limit_counter import COUNTER_BYTES, start_counter
from pelton.kernels.native.store import CompileTally
from pelton.memory.arena import Lease
from pelton.planner.errors import OperationalError
from pelton.runtime.reorder import Output, Reorder
from pelton.settings import Settings
from pelton.stats import Tally

_MOST_SLAB_BYTES = 16 << 20

# Below the first, a hand-over costs more than it saves. Below the second, so does starting processes.
_ROWS_FOR_WORKERS = 40_000
_ROWS_FOR_NEW_PROCESSES = 1_000_000
# One kernel may pass over all of a sort's rows, and Ctrl-C can't reach a thread that is inside it.
_MOST_INLINE_ROWS = 20_000_000


class Scheduler:
    """Runs the jobs of one query."""

    def __init__(self, pool: Pool, settings: Settings, compiles: CompileTally) -> None:
        self.pool, self.settings, self.compiles = pool, settings, compiles
        self.stats = Tally()
        self._awaited: Inbox = SimpleQueue()
        self._interruption = ""
        if pool.arena.bytes_in_use > settings.memory_limit // 4:
            pool.settle()

    def interrupt(self, reason: str = "The query was interrupted") -> None:
        """From any thread."""
        self._interruption = reason
        self._awaited.put(None)

    def check_interrupt(self) -> None:
        if self._interruption:
            raise OperationalError(self._interruption)
        if self.pool.is_inherited:
            raise OperationalError(
                "A query can't be continued in a forked child of the process that started it"
            )

    def next_message(self, inbox: Inbox) -> tuple[Ticket, Report | Exception]:
        """Each job has its own inbox, since one that is paused on demand may still have reports coming."""
        self._awaited = inbox
        while True:
            self.check_interrupt()
            if message := inbox.get():
                self.check_interrupt()
                return message

    def free_bytes(self) -> int:
        return self.pool.arena.free_bytes(self.settings.memory_limit)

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
        JobRun(self, job, self.runners(job.splits, rows, is_chore=True), held).outputs()

    def slab_bytes(self) -> int:
        share = self.settings.memory_limit // (16 * self.settings.workers)
        return min(max(share, FIRST_SLAB_BYTES), _MOST_SLAB_BYTES)


class JobRun:
    """One job's `splits`, on one task for each runner. `held` is all the memory that the job names.

    In order, a task that is ahead stays paused while `read_ahead_rows` are waiting; the one with the earliest
    split always runs. The job ends once it has given `quota` rows. If it `may_stop` before its end, an error
    waits its turn as a row would. One that `may_idle` beside many others starts with little memory.
    """

    def __init__(
        self,
        scheduler: Scheduler,
        job: Job,
        runners: Sequence[Runner],
        held: Sequence[Lease],
        *,
        splits: range | None = None,
        in_order: bool = True,
        read_ahead_rows: float = math.inf,
        quota: int | None = None,
        may_stop: bool = False,
        may_idle: bool = False,
    ) -> None:
        self._scheduler, self._job, self._runners, self._held = scheduler, job, runners, held
        self._splits = range(job.splits) if splits is None else splits
        self._in_order, self._read_ahead_rows = in_order, read_ahead_rows
        self._quota, self._may_stop, self._may_idle = quota, may_stop, may_idle
        self._inbox: Inbox = SimpleQueue()
        self._live: dict[Ticket, Runner] = {}
        self._step_rows: dict[int, list[int]] = {}
        self.histories: dict[int, dict[int, History]] = {}
        self.tasks = min(len(runners), len(self._splits))
        self.splits_started = 0

    @property
    def step_rows(self) -> list[int]:
        return [sum(counts) for counts in zip(*filter(None, self._step_rows.values()), strict=True)]

    def outputs(self) -> list[Output]:
        return [output for outputs in self.rounds() for output in outputs]

    def rounds(self) -> Generator[list[Output], None, None]:
        """After each report, the outputs whose turn has come. Closing the generator stops the tasks."""
        splits = self._splits
        if not splits:
            return
        lease = self._scheduler.lease(Control.size + COUNTER_BYTES)
        control = Control.view(lease.address)
        control.next_split, control.end_split, control.stop = splits.start, splits.stop, 0
        if self._quota is not None:
            start_counter(lease.address + Control.size, self._quota, splits.start, in_order=self._in_order)
        try:
            self._start(lease)
            yield from self._sequence(control)
        finally:
            if not self._scheduler.pool.is_inherited:  # The tasks are still the parent process's.
                control.stop = 1
            self.splits_started = min(control.next_split, splits.stop) - splits.start
            while self._live:
                ticket, runner = self._live.popitem()
                runner.drop(ticket)

    def _start(self, control: Lease) -> None:
        scheduler, settings = self._scheduler, self._scheduler.settings
        job = Shipped(self._job) if self._runners[0].is_process else self._job
        for runner in self._runners:
            scratch = scheduler.lease(FIRST_SLAB_BYTES if self._may_idle else scheduler.slab_bytes())
            start = Start(
                job,
                control.block,
                scratch.block,
                scheduler.slab_bytes(),
                settings.cache_directory,
                settings.fusion,
            )
            held = [control, scratch, *self._held]
            self._live[Ticket(start, held, scheduler.lease, scheduler.compiles, self._inbox)] = runner

    def _sequence(self, control: Control) -> Iterator[list[Output]]:
        waiting = Reorder(self._splits.start, in_order=self._in_order)
        paused = dict.fromkeys(self._live, -1)
        wanted = math.inf if self._quota is None else self._quota
        # After a stop, only the running tasks have rows that they haven't reported.
        while len(self._live) > (len(paused) if control.stop else 0):
            self._scheduler.check_interrupt()
            for ticket, split in list(paused.items()):
                if split <= waiting.frontier or waiting.rows < self._read_ahead_rows:
                    del paused[ticket]
                    self._live[ticket].advance(ticket)
            self._take_report(waiting, paused)
            outputs = waiting.take()
            wanted -= sum(output.rows for output in outputs)
            if wanted <= 0:  # The counter may be late.
                control.stop = 1
            yield outputs
            if (error := waiting.due_error()) and not control.stop:
                raise error
        # After a stop, the splits that lead up to the cut are whole, and every error is past it.
        if (error := waiting.due_error(everything=True)) and not control.stop:
            raise error
        yield waiting.take(everything=True)

    def _take_report(self, waiting: Reorder, paused: dict[Ticket, int]) -> None:
        ticket, report = self._scheduler.next_message(self._inbox)
        if isinstance(report, Exception):
            raise report
        self._scheduler.stats.merge(report.stats)
        self._step_rows[ticket.number] = report.step_rows
        self.histories[ticket.number] = report.histories
        if report.error and not self._may_stop:
            raise report.error
        waiting.add(report, ticket.outputs)
        ticket.outputs = {key: lease for key, lease in ticket.outputs.items() if key == report.open_slab}
        if report.is_done:
            del self._live[ticket]
            ticket.release()
        else:
            paused[ticket] = report.split
