"""Runs tasks a slice of time at a go. Processes, threads and the caller all run them through this."""

import contextvars
import time
from typing import NamedTuple

from pelton.kernels.compiler import store
from pelton.kernels.evaluator import fusion
from pelton.kernels.functions import clock
from pelton.kernels.udf.python import supervision
from pelton.kernels.vectors import buffers
from pelton.memory.mapping import Mapping
from pelton.planner.errors import (
    Error,
    HTTPException,
    InternalError,
    InternalException,
    IOException,
    OutOfMemoryException,
    ProgrammingError,
)
from pelton.planner.urls import redacted
from pelton.scheduler.scratch import Scratch
from pelton.scheduler.task import Morsel, Parent, Report, Start, Task

# Long enough that pausing costs nothing, short enough for other queries to get their turn.
SLICE_SECONDS = 0.1
# A worker process that nobody is waiting for pauses only to report its progress.
_LONG_SLICE_SECONDS = 1.0


class Caller(NamedTuple):
    """The context in which a function with state runs, and whether it has the caller's thread too."""

    context: contextvars.Context
    lends_thread: bool


class HostedTask:
    def __init__(
        self,
        start: Start,
        mapping: Mapping,
        parent: Parent,
        compiles: store.CompileTally | None = None,
        caller: Caller | None = None,
        *,
        is_in_worker: bool = False,
    ) -> None:
        self.cache_directory = start.cache_directory
        self._longest_seconds = _LONG_SLICE_SECONDS if is_in_worker else SLICE_SECONDS
        self._task = task = Task(start, mapping, parent)
        if is_in_worker:
            task.control.has_workers = 1
        self._steps = start.job.run(task)
        self._context = caller.context if caller else contextvars.Context()
        self._context.run(use_kernels, start.cache_directory, compiles)
        self.supervisor = supervision.Supervisor(
            task.stop_address, is_on_callers_thread=bool(caller and caller.lends_thread)
        )
        self._context.run(supervision.current.set, self.supervisor)
        self._context.run(fusion.mode.set, start.fusion)
        self._context.run(clock.current.set, clock.Clock(start.time_zone))
        self._context.run(buffers.allocator.set, Scratch(start, mapping, parent).allocate)

    def advance(self, morsel: Morsel | None) -> Report:
        """Run until the task ends, fails, is stopped, asks to pause, or has had its slice."""
        task, started = self._task, time.thread_time()
        task.morsel, is_done = morsel, True
        failure: Error | None = None
        try:
            is_done = self._context.run(self._run_slice)
        except supervision.Stopped:
            # Ending quietly would lose rows that are still wanted.
            failure = None if task.control.stop else InternalException("A call into Python did not come back")
        except Exception as error:
            failure = as_pelton_error(error)
        left, self.supervisor.rows_left_to_python = self.supervisor.rows_left_to_python, 0
        task.stats.record(cpu_seconds=time.thread_time() - started, rows_left_to_python=left)
        return task.report(is_done=is_done, error=failure)

    def _run_slice(self) -> bool:
        task, started = self._task, time.monotonic()
        if task.control.stop:
            return True
        for _ in self._steps:
            if task.control.stop or task.has_ended:
                break
            seconds = SLICE_SECONDS if task.control.takes_turns else self._longest_seconds
            if task.wants_pause or time.monotonic() - started > seconds:
                return False
        return True


def use_kernels(cache_directory: str, compiles: store.CompileTally | None) -> None:
    """Have the current context load kernels from this folder, and count what it compiles."""
    store.current.set(store.store_at(cache_directory))
    if compiles:
        store.tally.set(compiles)


def as_pelton_error(error: Exception) -> Error:
    """Make an error that can be pickled, and that holds no frame with buffers in it."""
    if isinstance(error, Error):
        converted = type(error)(*error.args)
        if isinstance(error, HTTPException):
            vars(converted).update(vars(error))
    elif isinstance(error, MemoryError):
        converted = OutOfMemoryException(str(error) or "Out of memory")
    elif isinstance(error, OSError):
        converted = IOException(str(error))
    elif isinstance(error, RecursionError):
        converted = ProgrammingError("The statement is nested too deeply")
    else:
        converted = InternalException(f"Pelton failed with {type(error).__name__}: {error}")
    if isinstance(converted, InternalError):
        import traceback

        converted.add_note(redacted("".join(traceback.format_exception(error))))
    return converted
