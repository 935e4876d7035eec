"""Gives a job's tasks to workers, and takes in what they report.

Tasks are resumed only from here, by the thread that wants the output. So when that thread stops asking,
they stay paused and their workers are free for other queries.
"""

import math
import threading
import time
from collections.abc import Sequence
from queue import SimpleQueue
from typing import NamedTuple

from pelton.kernels.operators.aggregate.strategy import History
from pelton.kernels.operators.limit_counter import COUNTER_BYTES, start_counter
from pelton.memory.reservation import OnHeap, Reservation
from pelton.scheduler.crew import Crew, HeadStart
from pelton.scheduler.granting import Granting
from pelton.scheduler.handle import Inbox, Remote, TaskHandle
from pelton.scheduler.launching import worker_environment
from pelton.scheduler.messages import pickled
from pelton.scheduler.reorder import Output, OutputStream, Reorder
from pelton.scheduler.runners import InlineRunner, Runner
from pelton.scheduler.scheduler import LEAST_TASK_SECONDS, Scheduler
from pelton.scheduler.task import FIRST_SLAB_BYTES, Control, Job, Report, Start

_SLABS_PER_SHARE = 4
# Output can't be spilled while it waits for its turn, so no more than this share of memory may wait.
_READ_AHEAD_SHARE = 1 / 16
_REVIEW_SECONDS = LEAST_TASK_SECONDS / 2


def complete(scheduler: Scheduler, job: Job, rows: float, held: Sequence[Reservation]) -> None:
    """Run an auxiliary job over about `rows` rows to its end."""
    TaskGroup(scheduler, job, scheduler.runners(job.splits, rows, is_auxiliary=True), held).outputs()


class Flow(NamedTuple):
    """How a job's output is taken.

    If it is taken `in_order`, a task that is ahead stays paused while `read_ahead_rows` or `read_ahead_bytes`
    are waiting, but the one with the earliest split always runs. The job ends once it has given `quota` rows.
    If it `may_stop` before its end, an error waits its turn as a row would. A job that has few rows, or may
    idle beside many others, `starts_small` in memory.
    """

    in_order: bool = True
    read_ahead_rows: float = math.inf
    quota: int | None = None
    may_stop: bool = False
    starts_small: bool = False
    has_user_code: bool = False
    read_ahead_bytes: float = math.inf
    most_slab_bytes: int = 16 << 20


_TO_ITS_END = Flow()


class TaskGroup:
    """The tasks of one job, one for each runner. `held` is all the memory that the job names.

    Many small jobs may share a `granting`.
    """

    def __init__(
        self,
        scheduler: Scheduler,
        job: Job,
        runners: Sequence[Runner],
        held: Sequence[Reservation],
        flow: Flow = _TO_ITS_END,
        splits: range | None = None,
        granting: Granting | None = None,
    ) -> None:
        self._granting = granting
        self._scheduler, self._job, self._runners, self._held = scheduler, job, runners, held
        self._splits, self._flow = range(job.splits) if splits is None else splits, flow
        self._read_ahead_bytes = flow.read_ahead_bytes
        self._wanted = math.inf if flow.quota is None else flow.quota
        self._waiting = Reorder(self._splits.start, in_order=flow.in_order)
        self._control: tuple[Control, Reservation] | None = None
        self._live: dict[TaskHandle, Runner] = {}
        self._paused: dict[TaskHandle, int] = {}
        self._step_rows: dict[int, list[int]] = {}
        self._all_step_rows: list[int] = []
        self._step_seconds: dict[int, list[float]] = {}
        self._spares = list(runners.spares) if isinstance(runners, Crew) else []
        # While the stand-in has the job to itself: the head start that it is using up, and since when.
        self._alone: tuple[HeadStart, float] | None = None
        self._slices: list[threading.Lock] = []
        self._remote: Remote | None = None
        # How many splits were unclaimed at the last review, and since when.
        self._progress, self._next_review = (-1, 0.0), math.inf
        self._has_withdrawn = False
        self.inbox: Inbox = SimpleQueue()
        self.histories: dict[int, dict[int, History]] = {}
        self.tasks = min(len(runners), len(self._splits))
        self.splits_started = 0

    @property
    def step_rows(self) -> list[int]:
        return self._all_step_rows

    @property
    def step_seconds(self) -> list[float]:
        return [sum(times) for times in zip(*filter(None, self._step_seconds.values()), strict=True)]

    @property
    def is_stopped(self) -> bool:
        return bool(self._control and self._control[0].stop)

    @property
    def is_running(self) -> bool:
        """Whether a report is still awaited. After a stop, that is only from tasks that may have rows."""
        if not self.is_stopped:
            return bool(self._live)
        return len(self._live) > len(self._paused) and (self._wanted > 0 or not self._flow.has_user_code)

    def is_busy_on(self, runner: Runner) -> bool:
        return any(own is runner and handle not in self._paused for handle, own in self._live.items())

    @property
    def has_report(self) -> bool:
        return not self.inbox.empty()

    def launch(self) -> None:
        """Start the tasks, whose outputs will be asked for later."""
        self.begin()
        self.resume()

    def wait_for_slices(self) -> None:
        """Once the job has ended, wait until none of its tasks is doing anything."""
        for lock in self._slices:
            with lock:
                pass

    def outputs(self) -> list[Output]:
        return [output for outputs in self.stream() for output in outputs]

    def stream(self) -> OutputStream:
        """Run the tasks, and yield their outputs. Closing the generator stops the tasks."""
        try:
            self.begin()
            while self.is_running:
                self._scheduler.check_interrupt()
                self.resume()
                if self._live and (message := self._scheduler.next_message(self.inbox, self._next_review)):
                    yield self.receive(*message)
                elif self._live:
                    self._review()
                if error := self.due_error():
                    raise error
            if error := self.due_error(everything=True):
                raise error
            yield self._waiting.take(everything=True)
        finally:
            self.end()

    def begin(self) -> None:
        scheduler, settings, splits = self._scheduler, self._scheduler.settings, self._splits
        if not splits or self._control:
            return
        size = Control.size + COUNTER_BYTES
        reservation = scheduler.reserve(size) if self._runners[0].is_process else OnHeap(size)
        control = Control.view(reservation.address)
        control.next_split, control.end_split, control.stop = splits.start, splits.stop, 0
        control.has_workers = control.split_nanoseconds = 0
        # Rows that somebody is waiting for mustn't sit through a long slice.
        control.takes_turns = self._flow.read_ahead_rows < math.inf or self._flow.may_stop
        self._control = control, reservation
        if self._flow.quota is not None:
            start_counter(
                reservation.address + Control.size,
                self._flow.quota,
                splits.start,
                in_order=self._flow.in_order,
            )
        free_bytes = scheduler.free_bytes()
        share = scheduler.task_bytes(free_bytes)
        self._read_ahead_bytes = min(self._read_ahead_bytes, free_bytes * _READ_AHEAD_SHARE)
        slab_bytes = max(min(share // _SLABS_PER_SHARE, self._flow.most_slab_bytes), FIRST_SLAB_BYTES)
        self._start = Start(
            self._job,
            reservation.block,
            None,
            slab_bytes,
            share,
            settings.cache_directory,
            settings.fusion,
            settings.TimeZone,
            times_splits=bool(self._spares),
        )
        if self._runners[0].is_process:
            tasks = len(self._runners) + len(self._spares)
            granting = self._granting or scheduler.granting(tasks)
            self._remote = Remote(pickled(self._start), worker_environment(), granting, control, reservation)
        crew = self._runners if isinstance(self._runners, Crew) else None
        if crew and crew.head_start:
            self._alone, self.tasks = (crew.head_start, time.monotonic()), 1
            self._next_review = time.monotonic() + crew.head_start.seconds
        else:
            self._add_first_tasks()
        if crew and crew.stand_in:
            self._add_task(crew.stand_in, self._start._replace(stands_in=True))

    def resume(self) -> None:
        waiting, flow = self._waiting, self._flow
        has_room = waiting.rows < flow.read_ahead_rows and waiting.bytes <= self._read_ahead_bytes
        for handle, split in list(self._paused.items()):
            if split <= waiting.frontier or has_room:
                self._advance(handle)

    def receive(self, handle: TaskHandle, report: Report | Exception) -> list[Output]:
        """Take in a report, and return the outputs whose turn has come."""
        if handle not in self._live:  # It was withdrawn, and then its worker failed to start.
            return []
        if isinstance(report, Exception):
            raise report
        self._scheduler.stats.merge(report.stats)
        if self._remote:
            self._scheduler.stats.record(peak_memory_bytes=self._scheduler.pool.arena.bytes_taken)
        self._scheduler.rejects += report.rejects
        if report.step_rows:
            nothing = [0] * len(report.step_rows)
            counts = (
                self._all_step_rows or nothing,
                report.step_rows,
                self._step_rows.get(handle.number, nothing),
            )
            self._all_step_rows = [total + now - before for total, now, before in zip(*counts, strict=True)]
            self._step_rows[handle.number] = report.step_rows
        self._step_seconds[handle.number] = report.step_seconds
        self.histories[handle.number] = report.histories
        if report.error and not self._flow.may_stop:
            raise report.error
        self._waiting.add(report, handle.outputs)
        handle.outputs = {
            key: reservation for key, reservation in handle.outputs.items() if key == report.open_slab
        }
        if report.is_done:
            del self._live[handle]
            handle.release()
        else:
            self._paused[handle] = report.split
        outputs = self._waiting.take()
        self._wanted -= sum(output.rows for output in outputs)
        if self._wanted <= 0 or self.is_stopped:  # The counter may be late.
            self._stop()
        if report.is_done or self.is_stopped:
            self._withdraw_needless()
        return outputs

    def due_error(self, *, everything: bool = False) -> BaseException | None:
        """Return the error whose turn has come. After a stop there is none, since all lie past the cut."""
        return None if self.is_stopped else self._waiting.due_error(everything=everything)

    def end(self) -> None:
        if not self._control:
            return
        self._stop(is_ending=True)
        self._end_head_start()
        self.splits_started = min(self._control[0].next_split, self._splits.stop) - self._splits.start
        while self._live:
            self._drop(next(iter(self._live)))
        self._control, self._remote, self._waiting = None, None, Reorder(0, in_order=False)

    def _add_first_tasks(self) -> None:
        for runner in self._runners:
            self._add_task(runner, self._start)
        self._next_review = time.monotonic() + _REVIEW_SECONDS if self._spares else math.inf

    def _end_head_start(self) -> None:
        if self._alone:
            (head_start, since), self._alone = self._alone, None
            head_start.seconds -= time.monotonic() - since

    def _add_task(self, runner: Runner, start: Start) -> None:
        scheduler = self._scheduler
        assert self._control
        held = [self._control[1], *self._held]
        if not runner.is_process:  # A process takes its own, of the job's grant.
            # Asking for more costs an inline task next to nothing, while fresh pages can take milliseconds.
            starts_small = self._flow.starts_small or isinstance(runner, InlineRunner)
            held.append(scheduler.reserve(FIRST_SLAB_BYTES if starts_small else start.slab_bytes))
            start = start._replace(scratch=held[-1].block)
        remote = self._remote if runner.is_process else None
        handle = TaskHandle(
            start, held, scheduler.reserve, scheduler.disk, scheduler.compiles, self.inbox, remote
        )
        self._live[handle], self._paused[handle] = runner, -1
        self._slices.append(handle.running)

    def _review(self) -> None:
        """Add tasks for as much work as seems to be left, unless those that there are wait for the reader."""
        assert self._control
        if self._alone:
            self._end_head_start()
            self._add_first_tasks()
            self.tasks = min(len(self._runners), len(self._splits))
            return
        now, control = time.monotonic(), self._control[0]
        unclaimed = 0 if control.stop else self._splits.stop - control.next_split
        if unclaimed != self._progress[0] or self._paused:
            self._progress = unclaimed, now
        seconds = control.split_nanoseconds / 1e9
        # Splits may differ, so those under way count once they have taken long. Before any is claimed, the
        # time has gone on getting a worker, and says nothing of the work.
        if (stalled := now - self._progress[1]) >= LEAST_TASK_SECONDS and unclaimed < len(self._splits):
            seconds = max(seconds, stalled)
        wanted = 0 if self._paused else int(seconds * unclaimed / LEAST_TASK_SECONDS) - self.tasks
        for _ in range(min(wanted, unclaimed, len(self._spares))):
            self._add_task(self._spares.pop(0), self._start)
            self.tasks += 1
        self._next_review = now + _REVIEW_SECONDS if self._spares and unclaimed > 0 else math.inf

    def _withdraw_needless(self) -> None:
        """Once no split is left to read, don't wait for the tasks whose workers are starting, or are busy."""
        if not self._remote or self._has_withdrawn:
            return
        if self.is_stopped or self._remote.control.next_split >= self._splits.stop:
            self._has_withdrawn = True
            for handle in [each for each in self._live if each.remote and each.decide()]:
                del self._live[handle]
                self._paused.pop(handle, None)
                handle.release()

    def _advance(self, handle: TaskHandle) -> None:
        del self._paused[handle]
        self._live[handle].advance(handle)

    def _drop(self, handle: TaskHandle) -> None:
        self._paused.pop(handle, None)
        self._live.pop(handle).drop(handle)

    def _stop(self, *, is_ending: bool = False) -> None:
        # In a forked child, the tasks are still the parent process's.
        if self._control and not self._scheduler.pool.is_inherited:
            self._control[0].stop = 1
            for handle, runner in self._live.items() if self._flow.has_user_code or is_ending else ():
                if handle not in self._paused:
                    runner.interrupt(handle, has_user_code=self._flow.has_user_code)
