"""A connection's workers and shared memory, in one process."""

import contextvars
import threading
import weakref
from collections.abc import Callable
from operator import attrgetter

from pelton.memory.arena import Arena
from pelton.memory.budget import SharedLimit
from pelton.planner.errors import OperationalError
from pelton.platform import processes, resources
from pelton.scheduler.admission import AdmissionControl
from pelton.scheduler.crew import Crew, HeadStart
from pelton.scheduler.host import Caller
from pelton.scheduler.launching import Launching
from pelton.scheduler.runners import InlineRunner, ProcessRunner, Runner
from pelton.scheduler.threads import Background, OwnThread

_live: weakref.WeakSet["Pool"] = weakref.WeakSet()
_shared_admission = AdmissionControl()


class Pool:
    """A connection's workers, which start on first need. A forked child must make a pool of its own."""

    def __init__(self) -> None:
        resources.allow_many_files()
        self.arena, self._admissions = Arena(), AdmissionControl()
        self.is_inherited = False
        self._head_start = HeadStart()
        self._launching = Launching(self.arena.mapping.shared)
        self._processes: list[Background] = []
        self._threads: list[Background] = []
        self._lock = threading.Lock()
        self._is_closed = False
        _live.add(self)

    @property
    def has_processes(self) -> bool:
        return bool(self._processes)

    @property
    def has_started_processes(self) -> bool:
        return any(
            isinstance(each.runner, ProcessRunner) and each.runner.has_worker for each in self._processes
        )

    def admission_under(self, memory_limit: int) -> AdmissionControl:
        """Return the admission control of all the queries whose memory comes out of this limit."""
        return _shared_admission if isinstance(memory_limit, SharedLimit) else self._admissions

    def suspect_workers(self) -> None:
        for worker in self._processes:
            if isinstance(worker.runner, ProcessRunner):
                worker.runner.is_suspect = True

    def inline(self) -> list[Runner]:
        return [InlineRunner(self.arena.mapping)]

    def threads(self, count: int) -> list[Runner]:
        return self._take(self._threads, lambda: InlineRunner(self.arena.mapping), count)

    def own_threads(self, count: int) -> list[Runner]:
        return [OwnThread(InlineRunner(self.arena.mapping)) for _ in range(count)]

    def in_callers_context(self, *, on_callers_thread: bool) -> Runner:
        """Make a runner for one task, whose Python sees the context variables of this thread."""
        runner = InlineRunner(self.arena.mapping, Caller(contextvars.copy_context(), on_callers_thread))
        return runner if on_callers_thread else OwnThread(runner)

    def processes(self, count: int) -> list[Runner]:
        return self._take(self._processes, lambda: ProcessRunner(self._launching), count)

    def processes_if_long(self, count: int) -> list[Runner]:
        """Give a job to a thread of its own, and to processes too if it outlasts the head start."""
        crew = Crew(self.processes(count))
        if count and self._head_start.seconds > 0 and not self.has_started_processes:
            (crew.stand_in,), crew.head_start = self.own_threads(1), self._head_start
        return crew

    def least_busy(self, count: int, *, is_process: bool) -> Runner:
        """Choose one of so many processes, or else threads, for a job of one task."""
        workers = self._processes if is_process else self._threads
        if len(workers) < count or self._is_closed:
            (self.processes if is_process else self.threads)(count)
        return min(workers[:count], key=attrgetter("backlog"))

    def settle(self) -> None:
        """Wait for the tasks of stopped queries to give their memory back."""
        for worker in self._processes + self._threads:
            worker.wait_for_drops()

    def close(self) -> None:
        if self.is_inherited:
            return
        with self._lock:
            self._is_closed = True
        workers = self._processes + self._threads
        if any(worker.is_current for worker in workers):
            # The collector has dropped the connection, on a thread that may hold what the others wait for.
            threading.Thread(target=self.close, name="pelton-closing").start()
            return
        self._launching.cancel()
        for worker in workers:
            worker.close()
        for worker in workers:
            worker.join()
        self._launching.close()
        self.arena.close()
        _live.discard(self)

    def disown(self) -> None:
        self.is_inherited = True
        self.arena.after_fork_in_child()
        self._launching.abandon()
        for worker in self._processes:
            if isinstance(worker.runner, ProcessRunner):
                worker.runner.abandon()

    def _take(
        self, workers: list[Background], make: Callable[[], InlineRunner | ProcessRunner], count: int
    ) -> list[Runner]:
        with self._lock:
            if self._is_closed:
                raise OperationalError("The connection was closed")
            while len(workers) < count:
                workers.append(Background(make()))
            return list(workers[:count])


def _before_fork() -> None:
    for pool in list(_live):
        pool.arena.before_fork()


def _after_fork_in_child() -> None:
    global _shared_admission
    _shared_admission = AdmissionControl()
    for pool in list(_live):
        pool.disown()
    _live.clear()


processes.at_fork(before=_before_fork, after_in_child=_after_fork_in_child)
