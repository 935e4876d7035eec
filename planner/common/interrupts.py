"""Lets a wait on the caller's thread end when that thread's statement is interrupted."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

Outcome = TypeVar("Outcome")

INTERRUPTED = "The query was interrupted"
# Ctrl-C ends no endless wait on Windows, nor anywhere once Polars has put in its own signal handler.
POLL_SECONDS = 0.05


class _Scopes(threading.local):
    def __init__(self) -> None:
        self.stack: list[Heeding] = []


class Heeding:
    """Inside `with`, this thread's waits call `check`, which raises once the statement is interrupted."""

    def __init__(self, check: Callable[[], None], *, is_planning: bool = False) -> None:
        self.check, self.is_planning = check, is_planning

    def __enter__(self) -> None:
        self._depth = len(_scopes.stack)
        _scopes.stack.append(self)

    def __exit__(self, *exception: object) -> None:
        del _scopes.stack[self._depth :]


_scopes = _Scopes()


def is_planning() -> bool:
    """Tell whether this thread is planning, whose requests may be left unfinished, unlike a write's."""
    return bool(_scopes.stack) and _scopes.stack[-1].is_planning


def heed() -> None:
    """Raise if this thread's statement has been interrupted."""
    for scope in _scopes.stack:
        scope.check()


def awaited(future: "Future[Outcome]") -> Outcome:
    """Wait for a future's result. An interrupt ends the wait, and leaves the work to finish by itself."""
    is_done = threading.Event()
    future.add_done_callback(lambda _: is_done.set())
    while not is_done.wait(POLL_SECONDS):
        heed()
    return future.result()
