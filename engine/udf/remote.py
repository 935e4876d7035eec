"""Calls of a function that waits on a service, overlapped on threads of the calling process.

One Remote serves all the queries of a connection, so its limits hold for them together. A call that passes
its timeout can't be ended: its thread is left behind, and another takes its place.
"""

import inspect
import os
import random
import threading
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from pelton.kernels.udf.python import supervision
from pelton.kernels.udf.python.definitions import Failure, ScalarFunction
from pelton.planner.errors import FunctionError, OperationalError
from pelton.udf.options import Options

_FIRST_BACKOFF_SECONDS, _MOST_BACKOFF_SECONDS = 0.05, 10.0
_POLL_SECONDS = 0.02
_IDLE_SECONDS = 2.0


@dataclass(eq=False)
class _Order:
    """One batch of calls. It needs the results before `end`, which an error brings forward."""

    function: ScalarFunction
    calls: Sequence[Sequence[Any]]
    supervisor: supervision.Supervisor
    end: int
    results: dict[int, Any] = field(default_factory=dict)
    settled: int = 0
    has_ended: threading.Event = field(default_factory=threading.Event)

    def wants(self, row: int) -> bool:
        # The stop flag's memory is the task's only until the order has ended.
        return row < self.end and not self.has_ended.is_set() and not self.supervisor.is_stopped

    def settle(self, row: int, result: Any) -> None:
        self.results[row] = result
        if type(result) is Failure and result.error:
            self.end = min(self.end, row + 1)
        while self.settled in self.results:
            self.settled += 1
        if self.settled >= self.end:
            self.has_ended.set()


@dataclass(eq=False)
class _Attempt:
    order: _Order
    row: int
    number: int = 0


class Remote:
    def __init__(self, options: Options) -> None:
        self.concurrency, self._options = options.concurrency, options
        self._reset()

    def _reset(self) -> None:
        self._owner, self._changed = os.getpid(), threading.Condition()
        self._waiting: deque[_Attempt] = deque()
        self._deadlines: dict[_Attempt, float] = {}
        self._threads = self._idle = 0
        self._next_start = 0.0

    def call_all(self, function: ScalarFunction, calls: Sequence[Sequence[Any]]) -> list[Any]:
        if self._owner != os.getpid():  # Threads don't survive a fork.
            self._reset()
        order = _Order(function, calls, supervision.current.get(), len(calls))
        try:
            with self._changed:
                self._waiting += (_Attempt(order, row) for row in range(len(calls)))
                self._staff()
            while not order.has_ended.wait(_POLL_SECONDS):
                if order.supervisor.is_stopped:
                    raise supervision.Stopped
                self._time_out()
        finally:
            with self._changed:
                order.has_ended.set()
                self._waiting = deque(attempt for attempt in self._waiting if attempt.order is not order)
        return [order.results[row] for row in range(order.end)]

    def _staff(self) -> None:
        self._changed.notify(len(self._waiting))
        for _ in range(min(len(self._waiting) - self._idle, self.concurrency - self._threads)):
            try:
                threading.Thread(target=self._serve, name="pelton-remote", daemon=True).start()
            except RuntimeError:
                if self._threads:
                    return
                raise OperationalError(
                    "Could not start a thread for a remote function. Raise the limit on threads (ulimit -u)"
                ) from None
            self._threads += 1

    def _serve(self) -> None:
        while attempt := self._next():
            if self._await_turn(attempt) and not self._make(attempt):
                return
            del attempt

    def _next(self) -> _Attempt | None:
        with self._changed:
            self._idle += 1
            self._changed.wait_for(lambda: self._waiting, _IDLE_SECONDS)
            self._idle -= 1
            self._threads -= not self._waiting
            return self._waiting.popleft() if self._waiting else None

    def _await_turn(self, attempt: _Attempt) -> bool:
        """Backs off, and keeps to the rate limit. Returns whether the call is to be made now."""
        order, options = attempt.order, self._options
        backoff = min(_FIRST_BACKOFF_SECONDS * 2 ** (attempt.number - 1), _MOST_BACKOFF_SECONDS)
        # The jitter keeps calls that failed together from coming back together.
        delay = backoff * (1 + _jitter.random() / 2) if attempt.number else 0.0
        while attempt.row < order.end and not order.has_ended.wait(delay):
            with self._changed:
                now = time.monotonic()
                if not order.wants(attempt.row):
                    break
                if (delay := self._next_start - now) <= 0:
                    self._next_start = now + 1 / options.rate_limit if options.rate_limit else 0.0
                    self._deadlines[attempt] = now + (options.timeout or float("inf"))
                    order.function.remote_calls += 1
                    return True
        return False

    def _make(self, attempt: _Attempt) -> bool:
        """Make one call, and return whether the thread still has its place."""
        order, result, failure = attempt.order, None, None
        code = order.function.subject.opened()
        try:
            result = code(*order.calls[attempt.row])
            if inspect.iscoroutine(result):
                result = _awaited(result)
        except BaseException as error:
            failure = supervision.function_error(order.function.what, error, order.calls[attempt.row])
        with self._changed:
            if (deadline := self._deadlines.pop(attempt, None)) is not None:
                self._settle(attempt, result, self._late(attempt) if time.monotonic() > deadline else failure)
            return deadline is not None

    def _settle(self, attempt: _Attempt, result: Any, failure: FunctionError | None) -> None:
        order = attempt.order
        if failure and attempt.number < self._options.retries:
            self._waiting.appendleft(_Attempt(order, attempt.row, attempt.number + 1))
        elif failure:
            order.settle(attempt.row, Failure(None if order.function.nulls_on_error else failure))
        else:
            order.settle(attempt.row, result)

    def _time_out(self) -> None:
        """Time out every order's late calls, since one that has ended may still hold others' threads."""
        with self._changed:
            now = time.monotonic()
            for attempt in [attempt for attempt, deadline in self._deadlines.items() if deadline < now]:
                del self._deadlines[attempt]
                self._settle(attempt, None, self._late(attempt))
                self._threads -= 1
            self._staff()

    def _late(self, attempt: _Attempt) -> FunctionError:
        order, seconds = attempt.order, self._options.timeout
        arguments = supervision.for_arguments(order.calls[attempt.row])
        return FunctionError(f"{order.function.what} timed out, with a timeout of {seconds:g} s{arguments}")


# Not the global generator, whose sequence belongs to the user.
_jitter = random.Random()

_loops: dict[int, Any] = {}
_starting_loop = threading.Lock()


def _awaited(coroutine: Any) -> Any:
    """Run a coroutine on the one event loop, since sessions and locks belong to the first to use them."""
    import asyncio

    with _starting_loop:
        if os.getpid() not in _loops:
            loop = _loops[os.getpid()] = asyncio.new_event_loop()
            threading.Thread(target=loop.run_forever, name="pelton-event-loop", daemon=True).start()
    return asyncio.run_coroutine_threadsafe(coroutine, _loops[os.getpid()]).result()
