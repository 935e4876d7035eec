"""Runs two segments of a pipeline at once, with a bounded queue of rows between them.

The producer stores batches in shared memory. The parent holds the queue, and deals it out in morsels to
whichever consumer is free. Morsels are numbered in source order, and are the consumer's splits, so order and
limits work as they do above a scan.

No task ever waits. A producer with a full queue and a consumer with no morsel are both just paused. If the
queue has rows a consumer can run, and if it has none the producer can, so one worker is enough.
"""

import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

from pelton.config.settings import Settings
from pelton.execution.morsels import MorselRows
from pelton.execution.pacing import Pace
from pelton.execution.reader import Reader
from pelton.execution.rows import RowRange
from pelton.kernels.vectors.vector import BATCH_ROWS
from pelton.memory.reservation import Reservation
from pelton.scheduler.handle import TaskHandle
from pelton.scheduler.reorder import Output
from pelton.scheduler.runners import Runner
from pelton.scheduler.scheduler import Scheduler
from pelton.scheduler.task import Job, Morsel, Report
from pelton.scheduler.task_group import Flow, TaskGroup

_QUEUED_BATCHES_PER_WORKER = 2
_QUEUED_SHARE_OF_MEMORY = 1 / 32
# Towards the end morsels shrink, so that the workers finish together, but not below this share of their size.
_LEAST_MORSEL_SHARE = 1 / 8
_MOST_ROWS_JOINED = 8192


def queued_bytes(settings: Settings) -> int:
    """Return the most bytes in a queue, and the most that may wait to join it in order."""
    return int(settings.memory_limit * _QUEUED_SHARE_OF_MEMORY)


class Supply(NamedTuple):
    """The producer of an exchange. `reader` is its own, if it reads a source.

    Without a `pace`, batches are handed over whole. `count_bytes` is told the size of all that is.
    """

    producer: TaskGroup
    reader: Reader | None
    pace: Pace | None
    is_planned: bool
    calls_remotely: bool
    count_bytes: Callable[[int], None]


class _Dealt(NamedTuple):
    rows: int
    time: float


class ExchangeGroup(TaskGroup):
    """The tasks of an exchange's consumer, which drive those of its producer."""

    def __init__(
        self,
        supply: Supply,
        scheduler: Scheduler,
        job: Job,
        runners: Sequence[Runner],
        held: Sequence[Reservation],
        flow: Flow,
    ) -> None:
        super().__init__(scheduler, job, runners, held, flow)
        self.producer, self._reader, self._pace, self._is_planned, self._is_remote, self._count_bytes = supply
        self.inbox = self.producer.inbox
        self.tasks = 0
        self._queue: deque[Output] = deque()
        self._queued_rows = self._queued_bytes = self._rows_dealt = self._morsels = 0
        self._dealt: dict[TaskHandle, _Dealt] = {}
        self._started: set[TaskHandle] = set()
        self._is_supplied = True
        self._failure: BaseException | None = None

    @property
    def step_rows(self) -> list[int]:
        earlier = self.producer.step_rows
        return earlier and earlier + super().step_rows[not self._is_planned :]

    @property
    def step_seconds(self) -> list[float]:
        """Storing and reading the morsels count for the exchange, or with none planned, for the next step."""
        earlier, own, joined = self.producer.step_seconds, super().step_seconds, 1 if self._is_planned else 2
        return earlier and [*earlier[:-1], earlier[-1] + sum(own[:joined]), *own[joined:]]

    def is_busy_on(self, runner: Runner) -> bool:
        return super().is_busy_on(runner) or self.producer.is_busy_on(runner)

    def begin(self) -> None:
        self.producer.begin()
        super().begin()
        self._check_producer()

    def end(self) -> None:
        self.producer.end()
        super().end()
        self._queue.clear()
        self.tasks, self.splits_started = max(self.tasks, self.producer.tasks), self.producer.splits_started

    def resume(self) -> None:
        # Under a limit, the rows that are queued may be enough, so they go before any more are read.
        if self._flow.may_stop:
            super().resume()
        if self._is_supplied and self._has_room() and not self.is_stopped:
            self.producer.resume()
            self._check_producer()  # One that is a consumer too may have found that it has nothing to do.
        if not self._flow.may_stop or not self._is_supplied:
            super().resume()

    def receive(self, handle: TaskHandle, report: Report | Exception) -> list[Output]:
        if handle not in self._live:
            self._enqueue(self.producer.receive(handle, report))
            self._check_producer()
            return []
        if isinstance(report, Report) and report.finished_splits:
            rows, started = self._dealt.pop(handle)
            handle.morsel, handle.borrowed = None, []
            if self._pace:
                self._pace.took(rows, time.perf_counter() - started)
        return super().receive(handle, report)

    def due_error(self, *, everything: bool = False) -> BaseException | None:
        """Return the error whose turn has come. The producer's comes after every row that it gave."""
        is_due = everything and not self.is_stopped
        return super().due_error(everything=everything) or (self._failure if is_due else None)

    def _advance(self, handle: TaskHandle) -> None:
        is_relieved = handle.start.stands_in and self._remote and self._remote.control.has_workers
        wants_morsel = handle not in self._dealt and not is_relieved
        if wants_morsel and (self._queue or self._is_supplied) and not self._deal(handle):
            return
        if handle in self._dealt or handle in self._started:  # With no morsel, a task finishes.
            self._started.add(handle)
            self.tasks = min(len(self._started), len(self._runners))  # A stand-in isn't one more.
            super()._advance(handle)
        else:
            self._drop(handle)

    def _deal(self, handle: TaskHandle) -> bool:
        # Remote calls overlap only within a morsel, so a few rows are held back while more may come.
        is_short = self._pace and self._queued_rows < self._pace.least and not self._flow.may_stop
        if not self._queue or (is_short and self._is_supplied and self._has_room()):
            return False
        if self._is_supplied and self.producer.is_busy_on(self._live[handle]):
            return False
        outputs = self._take(self._morsel_rows())
        origins = {self._reader.origin(output.split) if self._reader else None for output in outputs}
        ranges = [RowRange(output.value, output.start, output.rows) for output in outputs]
        handle.morsel = Morsel(
            self._morsels, MorselRows(ranges, origins.pop() if len(origins) == 1 else None)
        )
        handle.borrowed = [output.reservation for output in outputs]
        self._dealt[handle] = _Dealt(sum(output.rows for output in outputs), time.perf_counter())
        self._morsels += 1
        return True

    def _morsel_rows(self) -> int:
        if not (pace := self._pace):
            return self._queue[0].rows
        least = max(pace.least, int(pace.rows * _LEAST_MORSEL_SHARE) if pace.rows_done else 0)
        fair = self._queued_rows // (2 * len(self._runners))
        return min(max(fair, least), pace.rows, BATCH_ROWS)

    def _take(self, wanted: int) -> list[Output]:
        """Take about that many rows from the queue. Only small outputs are joined, since that copies them."""
        taken: list[Output] = []
        while self._queue and wanted and not (taken and min(self._queue[0].rows, wanted) > _MOST_ROWS_JOINED):
            output = self._queue.popleft()
            rows = min(output.rows, wanted)
            if rows < output.rows:
                self._queue.appendleft(output.slice(rows, output.rows - rows))
            else:
                self._queued_bytes -= output.bytes
            taken.append(output.slice(0, rows))
            wanted -= rows
            self._queued_rows -= rows
            self._rows_dealt += rows
        return taken

    def _enqueue(self, outputs: list[Output]) -> None:
        for output in outputs:
            self._queue.append(output)
            self._queued_rows += output.rows
            self._queued_bytes += output.bytes
            self._count_bytes(output.bytes)

    def _check_producer(self) -> None:
        if self._is_supplied:
            self._failure = self.producer.due_error(everything=not self.producer.is_running)
            self._is_supplied = self.producer.is_running and not self._failure

    def _has_room(self) -> bool:
        settings = self._scheduler.settings
        most_rows = _QUEUED_BATCHES_PER_WORKER * settings.workers * BATCH_ROWS
        if self._flow.may_stop:
            most_rows = 0 if self._is_remote else min(most_rows, self._rows_dealt)
        return not self._queue or (
            self._queued_rows < most_rows and self._queued_bytes < queued_bytes(settings)
        )
