"""The ways to run a task's slices, behind one interface."""

import threading
from contextlib import suppress
from typing import TYPE_CHECKING, Protocol

from pelton.memory.mapping import Mapping
from pelton.scheduler.handle import TaskHandle, WorkerLostError
from pelton.scheduler.host import Caller, HostedTask, as_pelton_error
from pelton.scheduler.launching import Environment, Launching
from pelton.scheduler.messages import DROP, ENVIRONMENT, RESUME, SPILL_FILE, Request, pickled
from pelton.scheduler.task import Report

if TYPE_CHECKING:
    from pelton.platform import workers

# Killing a worker also ends the tasks that other queries have paused in it.
_GRACE_SECONDS, _SHARED_GRACE_SECONDS = 2.0, 10.0
_WATCH_SECONDS = 0.1


class Runner(Protocol):
    is_process: bool

    def advance(self, handle: TaskHandle) -> None:
        """Start or resume the task. Its report arrives in the handle's inbox."""

    def drop(self, handle: TaskHandle) -> None:
        """Forget the task, after any slice that it has coming, and release its handle."""

    def interrupt(self, handle: TaskHandle, *, has_user_code: bool) -> None:
        """See that a stopped job's current slice comes to an end. Any thread may call this."""


class InlineRunner:
    """Runs slices in the thread that asks for them."""

    is_process = False

    def __init__(self, mapping: Mapping, caller: Caller | None = None) -> None:
        self._mapping, self._caller = mapping, caller
        self._tasks: dict[int, HostedTask] = {}

    def advance(self, handle: TaskHandle) -> None:
        if handle.number not in self._tasks:
            try:
                task = HostedTask(handle.start, self._mapping, handle, handle.compiles, self._caller)
            except Exception as error:
                handle.inbox.put((handle, as_pelton_error(error)))
                return
            self._tasks[handle.number] = task
        report = self._tasks[handle.number].advance(handle.morsel)
        if report.is_done:
            del self._tasks[handle.number]
        handle.inbox.put((handle, report))

    def drop(self, handle: TaskHandle) -> None:
        self._tasks.pop(handle.number, None)
        handle.release()

    def interrupt(self, handle: TaskHandle, *, has_user_code: bool) -> None:
        if task := self._tasks.get(handle.number):
            task.supervisor.interrupt_from_outside()

    @property
    def is_idle(self) -> bool:
        return not self._tasks


class ProcessRunner:
    """Runs slices in a worker process, which it starts again if it dies."""

    is_process = True

    def __init__(self, launching: Launching) -> None:
        self._launcher = launching.launcher()
        self._worker: workers.Worker | None = None
        self._generation = 0
        self._environment: Environment = {}
        self._tasks: dict[int, int] = {}
        self._is_closed = False
        # The handle whose slice the worker is busy with, and not waiting for an answer.
        self._working_on: TaskHandle | None = None
        # After an interrupt, a worker that turns out to be suspended is replaced before its next task.
        self.is_suspect = False

    @property
    def has_worker(self) -> bool:
        return self._worker is not None

    def advance(self, handle: TaskHandle) -> None:
        outcome: Report | Exception | None
        try:
            if (outcome := self._exchange(handle)) is None:
                return
            if outcome.is_done:
                del self._tasks[handle.number]
        except (EOFError, ConnectionError) as error:
            status = self._stop() if self._worker else error  # That of a server which could fork none.
            outcome = WorkerLostError(f"A worker process was lost (exit status {status})")
        except Exception as error:
            outcome = as_pelton_error(error)
        self._working_on = None
        handle.inbox.put((handle, outcome))

    def interrupt(self, handle: TaskHandle, *, has_user_code: bool) -> None:
        """Stop the task, and replace a worker that doesn't come back, or it would block later queries."""
        if has_user_code and self._working_on is handle and (worker := self._worker):
            worker.interrupt()
        if handle.watch is None:
            handle.watch = released = threading.Event()
            with suppress(RuntimeError):
                threading.Thread(
                    target=self._watch, args=[handle, released], name="pelton-watchdog", daemon=True
                ).start()

    def _watch(self, handle: TaskHandle, released: threading.Event) -> None:
        """Kill a worker that stays in the task. Time in its queue, or waiting on us, doesn't count."""
        seconds = 0.0
        while not released.wait(_WATCH_SECONDS) and not self._is_closed:
            seconds += _WATCH_SECONDS * (self._working_on is handle)
            is_late = seconds > (_GRACE_SECONDS if len(self._tasks) == 1 else _SHARED_GRACE_SECONDS)
            if (worker := self._worker) and (is_late or worker.is_suspended()):
                worker.kill()
                seconds = 0.0

    def drop(self, handle: TaskHandle) -> None:
        if self._tasks.pop(handle.number, None) == self._generation and self._worker:
            try:
                self._worker.pipe.send((handle.number, DROP, None, None))
            except OSError:
                self._stop()
        handle.release()

    def kill(self) -> None:
        """End the worker now, and start no other. Any thread may call this."""
        self._is_closed = True
        if worker := self._worker:
            worker.kill()

    def abandon(self) -> None:
        """Let go of the pipe in a forked child, so that the worker still notices its parent's death."""
        if self._worker:
            self._worker.abandon()

    def close(self) -> None:
        self._stop()

    def _exchange(self, handle: TaskHandle) -> Report | None:
        """Have the worker run a slice, unless the task has been withdrawn."""
        is_new = handle.number not in self._tasks
        if not is_new and self._tasks[handle.number] != self._generation:
            raise WorkerLostError("A worker process was lost while this query was paused")
        if is_new and self._worker:
            is_suspect, self.is_suspect = self.is_suspect, False
            if self._worker.has_ended() or (is_suspect and self._worker.is_suspended()):
                self._stop()
        worker = self._started()
        pipe = worker.pipe
        if is_new and not handle.decide():
            return None
        self._tasks[handle.number], self._working_on = self._generation, handle
        assert handle.remote
        # Credentials that were renewed since the worker started must reach it.
        if is_new and (environment := handle.remote.environment) != self._environment:
            pipe.send((handle.number, ENVIRONMENT, environment, None))
            self._environment = environment
        order = handle.remote.start if is_new else RESUME
        pipe.send_bytes(pickled((handle.number, order, handle.morsel, handle.grant())))
        while True:
            taken, message = pipe.recv()
            handle.claim(taken)
            if not isinstance(message, Request):
                break
            self._working_on = None
            try:
                answer = getattr(handle, message.method)(*message.arguments)
            except Exception as error:
                answer = as_pelton_error(error)
            self._working_on = handle
            pipe.send_bytes(pickled((answer, handle.grant())))
            if message.method == SPILL_FILE and isinstance(answer, int):
                worker.send_file(answer)
        handle.leave_grant()
        if isinstance(message, Exception):
            raise message
        report: Report = message
        return report

    def _started(self) -> "workers.Worker":
        if self._is_closed:
            raise EOFError
        if self._worker is None:
            self._worker, self._environment = self._launcher.start(), self._launcher.environment
            if self._is_closed:  # It was too late to be killed with the others.
                raise EOFError
        return self._worker

    def _stop(self) -> int | None:
        worker, self._worker = self._worker, None
        self._generation += 1
        if worker is None:
            return None
        status = worker.kill()
        worker.close()
        return status
