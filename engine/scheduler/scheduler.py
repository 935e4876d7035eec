"""What the jobs of one query share: its workers, its memory account, and its interruption."""

import math
import time
from dataclasses import replace
from functools import cached_property
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any

from pelton.common.meter import Meter
from pelton.common.stats import Tally
from pelton.config.settings import Settings
from pelton.kernels.compiler.store import CompileTally
from pelton.memory.disk import Disk
from pelton.memory.reservation import Reservation
from pelton.planner.common.interrupts import INTERRUPTED, POLL_SECONDS
from pelton.planner.errors import InterruptException, OperationalError
from pelton.scheduler.crew import Crew
from pelton.scheduler.granting import Granting
from pelton.scheduler.handle import Inbox, TaskHandle
from pelton.scheduler.pool import Pool
from pelton.scheduler.runners import Runner
from pelton.scheduler.task import Report

if TYPE_CHECKING:
    from pelton.memory.table_store import TableStore

_LEAST_BYTES_PER_WORKER = 16 << 20
_TASKS_SHARE, _LOW_MEMORY_SHARE = 1 / 4, 1 / 4

# Below the first, a hand-over costs more than it saves. Below the second, so does starting processes.
_ROWS_FOR_WORKERS = 40_000
_ROWS_FOR_NEW_PROCESSES = 1_000_000
# One kernel may pass over all of a sort's rows, and Ctrl-C can't reach a thread that is inside it.
_MOST_INLINE_ROWS = 20_000_000
# A task costs a millisecond or two to set up, and should have several times that much work.
LEAST_TASK_SECONDS, _ROWS_PER_FIRST_TASK = 0.01, 1_000_000
_FEWEST_FIRST_TASKS = 2


class Scheduler:
    def __init__(self, pool: Pool, settings: Settings, compiles: CompileTally) -> None:
        workers = min(settings.workers, max(settings.memory_limit // _LEAST_BYTES_PER_WORKER, 1))
        self.settings = settings if workers == settings.workers else replace(settings, workers=workers)
        self.pool, self.compiles, self.disk = pool, compiles, Disk(settings.temp_directory)
        self.admission = pool.admission_under(settings.memory_limit)
        self.is_low_on_memory = False
        # Once a function with state has had rows, the query can't start again.
        self.has_changed_state = False
        self.stats = Tally()
        # That of the plan which is running.
        self.meter = Meter[tuple[int, ...]]()
        self.rejects: list[Any] = []
        self._awaited: Inbox = SimpleQueue()
        self._interruption = ""
        if pool.arena.bytes_in_use > settings.memory_limit // 4:
            pool.settle()

    @cached_property
    def table_store(self) -> "TableStore":
        # Workers import this module too, and most never need pyarrow.
        from pelton.memory.table_store import TableStore

        return TableStore(self.pool.arena, self.settings.memory_limit, self.settings.temp_directory)

    def tally(self) -> Tally:
        """Return the jobs' statistics, with what has been spilled and compiled."""
        tally = Tally(self.stats)
        tally.record(spilled_bytes=self.disk.bytes_written + self.table_store.bytes_written)
        tally.record(kernels_compiled=self.compiles.kernels, compile_seconds=self.compiles.seconds)
        return tally

    def interrupt(self, reason: str = INTERRUPTED) -> None:
        """Have the query raise at its next check. Any thread may call this."""
        self._interruption = reason
        self._awaited.put(None)

    def check_interrupt(self) -> None:
        if self._interruption:
            raise InterruptException(self._interruption)
        self.check_process()

    def check_process(self) -> None:
        if self.pool.is_inherited:
            raise OperationalError(
                "A query can't be continued in a forked child of the process that started it"
            )

    def next_message(
        self, inbox: Inbox, deadline: float = math.inf
    ) -> tuple[TaskHandle, Report | Exception] | None:
        """Wait for a report, until a monotonic time. Each job has an inbox, for a paused one gets some."""
        self._awaited = inbox
        while True:
            self.check_interrupt()
            if (seconds := min(deadline - time.monotonic(), POLL_SECONDS)) <= 0:
                return None
            try:
                message = inbox.get(timeout=seconds)
            except Empty:
                continue
            if message:
                self.admission.note_progress()
                self.check_interrupt()
                return message

    def free_bytes(self) -> int:
        """Count the memory that the query may plan with, which is at most its part of the limit."""
        limit = self.settings.memory_limit
        free = min(self.pool.arena.free_bytes(limit), limit // max(self.admission.running, 1))
        return int(free * _LOW_MEMORY_SHARE) if self.is_low_on_memory else free

    def task_bytes(self, free_bytes: int | None = None) -> int:
        """Count the working memory for each task of the next job."""
        return int((free_bytes or self.free_bytes()) * _TASKS_SHARE / self.settings.workers)

    def enter_low_memory_mode(self) -> None:
        """Use one worker and smaller parts, after the guesses of sizes have proved too low."""
        self.is_low_on_memory, self.settings = True, replace(self.settings, workers=1)

    def forget_attempt(self) -> None:
        """Drop what a failed attempt has recorded, before the next one starts."""
        self.stats.clear()
        self.rejects.clear()

    def reserve(self, size: int, *, releases_holes: bool = False) -> Reservation:
        reservation = self.pool.arena.reserve(size, self.settings.memory_limit, releases_holes=releases_holes)
        self.stats.record(peak_memory_bytes=self.pool.arena.bytes_taken)
        return reservation

    def granting(self, tasks: int) -> Granting:
        settings = self.settings
        return Granting(
            self.pool.arena, settings.memory_limit, tasks, settings.cache_directory, self.compiles
        )

    def runners(
        self, splits: int, rows: float, *, is_local: bool = False, is_auxiliary: bool = False
    ) -> list[Runner]:
        """Choose where to run a job. A local one stays in this process. An auxiliary one finishes a stage."""
        executor, count = self.settings.executor, min(self.settings.workers, splits)
        if (count == 1 or rows < _ROWS_FOR_WORKERS) and (executor == "auto" or is_auxiliary):
            return self.pool.inline() if rows <= _MOST_INLINE_ROWS else self.pool.threads(1)
        if is_local or not self.is_worth_processes(rows):
            return self.pool.threads(count)
        if executor != "auto":
            return self.pool.processes(count)
        first, processes = (
            max(int(rows / _ROWS_PER_FIRST_TASK), _FEWEST_FIRST_TASKS),
            self.pool.processes(count),
        )
        crew = Crew(processes[:first])
        crew.spares = processes[first:]
        if count and not self.pool.has_started_processes:
            (crew.stand_in,) = self.pool.threads(1)
        return crew

    def is_worth_processes(self, rows: float) -> bool:
        is_large = rows >= (_ROWS_FOR_WORKERS if self.pool.has_processes else _ROWS_FOR_NEW_PROCESSES)
        return self.settings.executor == "processes" or (self.settings.executor == "auto" and is_large)
