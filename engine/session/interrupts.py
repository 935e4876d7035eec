"""Interrupts the statements that are being planned.

The parser, the binder and the rules never stop to ask whether they are still wanted. So an exception is
thrown into their thread, as Ctrl-C would be, at a moment when it is in no import, lock or clean-up.
"""

import ctypes
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from types import FrameType
from typing import TypeVar

from pelton.planner.common.interrupts import INTERRUPTED, Heeding
from pelton.planner.errors import InterruptException

Outcome = TypeVar("Outcome")

_RETRY_SECONDS, _REPEAT_SECONDS = 0.001, 0.2
# Code in these holds locks, or accounts for memory.
_DELICATE_MODULES = (
    *("threading", "queue", "concurrent.", "contextlib", "weakref", "_weakrefset", "logging", "llvmlite"),
    *(
        "pelton.memory.",
        "pelton.scheduler.",
        "pelton.execution.",
        "pelton.operators.",
        "pelton.api.relation.running",
    ),
    *("pelton.session.database", "pelton.session.query", "pelton.session.progress", __name__),
    *("pelton.kernels.compiler.", "pelton.planner.common.collector", "pelton.planner.common.interrupts"),
)
_DELICATE_FUNCTIONS = ("__enter__", "__exit__", "__del__", "<module>", "_find_and_load")


class _Thrown(BaseException):
    """The exception that stops a step of planning. No `except Exception` on its way catches it."""


class _Step:
    def __init__(self) -> None:
        self.thread, self.interruption = threading.get_ident(), ""
        self.frame: FrameType | None = None

    def check(self) -> None:
        if self.interruption:
            raise InterruptException(self.interruption)

    def run(self, work: Callable[[], Outcome]) -> Outcome:
        self.frame = sys._getframe()
        try:
            return work()
        finally:
            self.frame = None

    def break_in(self) -> None:
        """Throw into the planning thread, and again if it goes on, since C code may drop an exception."""
        while self.frame:
            is_safe = self._is_safe(sys._current_frames().get(self.thread))
            if is_safe and self.frame:
                ctypes.pythonapi.PyThreadState_SetAsyncExc(
                    ctypes.c_ulong(self.thread), ctypes.py_object(_Thrown)
                )
            time.sleep(_REPEAT_SECONDS if is_safe else _RETRY_SECONDS)

    def _is_safe(self, frame: FrameType | None) -> bool:
        if frame is None or frame.f_globals.get("__name__", "").startswith(_DELICATE_MODULES):
            return False
        while frame and frame is not self.frame and frame.f_code.co_name not in _DELICATE_FUNCTIONS:
            frame = frame.f_back
        return frame is not None and frame is self.frame


class Planning:
    """The steps of planning that a connection's threads are in."""

    def __init__(self) -> None:
        self._steps: set[_Step] = set()

    def run(self, work: Callable[[], Outcome]) -> Outcome:
        step = _Step()
        try:
            self._steps.add(step)
            with Heeding(step.check, is_planning=True):
                outcome = step.run(work)
            step.check()
            return outcome
        except _Thrown:
            raise InterruptException(step.interruption or INTERRUPTED) from None
        finally:
            self._steps.discard(step)

    def interrupt(self, reason: str) -> None:
        """Stop every step that is under way. Any thread may call this."""
        for step in self._steps.copy():
            if not step.interruption:
                step.interruption = reason
                with suppress(RuntimeError):  # With no thread to spare, the step ends at its next wait.
                    threading.Thread(target=step.break_in, name="pelton-interrupter", daemon=True).start()
