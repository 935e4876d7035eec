"""Gives the steps of a write to the query's workers, and takes their results in order.

Steps travel in jobs of one task, which never pauses. Like any tasks, these are started and heard from only by
the calling thread, between the batches that it takes of the query.
"""

import weakref
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

from pelton.execution.shortage import OutOfMemoryError
from pelton.io.output.pieces import InProcess, Piece
from pelton.io.output.steps import Format, Step, Steps
from pelton.memory.reservation import MemoryRefusedError, Reservation
from pelton.scheduler.granting import Granting
from pelton.scheduler.pool import Pool
from pelton.scheduler.reorder import Output
from pelton.scheduler.runners import Runner
from pelton.scheduler.scheduler import Scheduler
from pelton.scheduler.task_group import Flow, TaskGroup

_LEAST_BUFFER_BYTES, _MOST_BUFFER_BYTES = 1 << 20, 64 << 20
_BUFFERS_IN_THE_LIMIT = 32
# Beyond one buffer, this much of the memory that the query leaves free may wait to be written.
_PENDING_SHARE = 1 / 4
# Small steps share a job, up to either of these.
_BYTES_PER_JOB, _STEPS_PER_JOB = 4 << 20, 32
# With one waiting, a worker needn't idle while the parent hears from it.
_JOBS_PER_WORKER = 2
# A worker's first write imports pyarrow. Threads would have encoded about this much meanwhile.
_BYTES_FOR_FIRST_WRITE = 128 << 20
_WITH_LITTLE_SCRATCH = Flow(starts_small=True)

_pools_that_have_written: weakref.WeakSet[Pool] = weakref.WeakSet()


class _Order(NamedTuple):
    """A step, the memory that it reads, and who is told of its result."""

    step: Step
    size: int
    held: Sequence[Reservation]
    is_local: bool
    then: Callable[[Output], None] | None


class _Job(NamedTuple):
    tasks: TaskGroup
    orders: Sequence[_Order]


class Encoders:
    """Runs steps. A buffer of rows should have about `buffer_bytes`."""

    def __init__(self, format: Format, scheduler: Scheduler) -> None:
        self.format, self._scheduler, limit = format, scheduler, scheduler.settings.memory_limit
        self.buffer_bytes = min(max(limit // _BUFFERS_IN_THE_LIMIT, _LEAST_BUFFER_BYTES), _MOST_BUFFER_BYTES)
        self._job_bytes = min(_BYTES_PER_JOB, self.buffer_bytes)
        self._queued: deque[_Order] = deque()
        self._riders: list[_Order] = []
        self._jobs: deque[_Job] = deque()
        self._bytes = self._queued_bytes = self._bytes_seen = 0
        self._has_overlapped = False
        self._granting: Granting | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        """Wait for the tasks that are running, so that none writes to a file once the caller has gone on."""
        jobs, self._jobs = self._jobs, deque()
        self._granting = None
        self._queued.clear()
        self._riders.clear()
        for job in jobs:
            job.tasks.end()
        for job in jobs:
            job.tasks.wait_for_slices()
        if isinstance(error, MemoryRefusedError):
            raise OutOfMemoryError(f"Out of memory: the write {error}") from None

    def add(self, step: Step, pieces: Sequence[Piece], then: Callable[[Output], None] | None = None) -> None:
        """Queue a step that reads these pieces. Results come in the order of their steps."""
        size, held = int(sum(piece.size for piece in pieces)), [piece.held for piece in pieces if piece.held]
        is_local = any(isinstance(piece.source, InProcess) for piece in pieces)
        self._queued.append(_Order(step, size, held, is_local, then))
        self._bytes, self._queued_bytes = self._bytes + size, self._queued_bytes + size
        self._bytes_seen += size

    def add_to_next_job(
        self, step: Step, source: Output, then: Callable[[Output], None] | None = None
    ) -> None:
        """Queue a short step that frees the memory of an earlier one's result."""
        self._riders.append(_Order(step, source.bytes, [source.reservation], False, then))
        self._bytes += source.bytes

    def catch_up(self) -> None:
        """Take the results that have come, and start more jobs. Wait only while too much is pending."""
        while self._jobs and self._jobs[0].tasks.has_report:
            self._finish_job()
        most_bytes = float(self.buffer_bytes)
        if self._bytes > most_bytes and not self._scheduler.is_low_on_memory:
            most_bytes += self._scheduler.free_bytes() * _PENDING_SHARE
        while self._is_job_queued or self._bytes > most_bytes:
            self._has_overlapped = True
            if self._is_job_queued and self._has_room:
                self._start_job()
            else:
                self._advance(is_hurried=not self._jobs)

    def wait(self) -> None:
        """Run every step, and those that their results lead to."""
        while self._jobs or self._queued or self._riders:
            self._advance(is_hurried=True)

    @property
    def _is_job_queued(self) -> bool:
        return self._queued_bytes >= self._job_bytes or len(self._queued) >= _STEPS_PER_JOB

    @property
    def _has_room(self) -> bool:
        return len(self._jobs) < _JOBS_PER_WORKER * self._scheduler.settings.workers

    def _advance(self, *, is_hurried: bool) -> None:
        if is_hurried and (self._queued or self._riders) and self._has_room:
            self._start_job()
        else:
            self._finish_job()

    def _start_job(self) -> None:
        self._scheduler.check_interrupt()
        orders, size = list[_Order](), 0
        while self._queued and size < self._job_bytes and len(orders) < _STEPS_PER_JOB:
            orders.append(self._queued.popleft())
            size += orders[-1].size
        self._queued_bytes -= size
        orders, self._riders = self._riders + orders, []
        self._has_overlapped |= bool(self._queued)
        runner = self._runner(is_local=any(order.is_local for order in orders))
        job, held = Steps(self.format, [order.step for order in orders]), [r for o in orders for r in o.held]
        if runner.is_process:
            self._granting = self._granting or self._scheduler.granting(
                self._scheduler.settings.workers // 2 + 1
            )
        tasks = TaskGroup(self._scheduler, job, [runner], held, _WITH_LITTLE_SCRATCH, granting=self._granting)
        self._jobs.append(_Job(tasks, orders))
        tasks.launch()

    def _runner(self, *, is_local: bool) -> Runner:
        scheduler, settings = self._scheduler, self._scheduler.settings
        is_alone = settings.executor == "auto" and (settings.workers == 1 or not self._has_overlapped)
        if is_alone or self.format.encoding.is_serial:
            return scheduler.pool.inline()[0]
        is_large = self._bytes_seen >= _BYTES_FOR_FIRST_WRITE or scheduler.pool in _pools_that_have_written
        is_for_processes = settings.executor == "processes" or (settings.executor == "auto" and is_large)
        if is_for_processes and not is_local:
            _pools_that_have_written.add(scheduler.pool)
        return scheduler.pool.least_busy(settings.workers, is_process=is_for_processes and not is_local)

    def _finish_job(self) -> None:
        tasks, orders = self._jobs[0]
        outputs = tasks.outputs()
        self._jobs.popleft()
        for order, output in zip(orders, outputs, strict=True):
            self._scheduler.check_interrupt()
            self._bytes -= order.size
            if isinstance(output.value.note, OSError):
                raise output.value.note
            if order.then:
                order.then(output)
