"""What a user's code runs under: a flag that stops it, and the errors that it turns into."""

import ctypes
import threading
import traceback
from collections.abc import Sequence
from contextvars import ContextVar

from pelton.kernels.compiler.memory import read_integer
from pelton.kernels.vectors.buffers import zeroed
from pelton.planner.errors import FunctionError, SequenceError
from pelton.planner.logical.values import printable

_MOST_SHOWN = 80


class Stopped(BaseException):
    """Nothing wants this task's rows any more. A user's `except Exception` must not catch it."""


class Supervisor:
    """Stops one task's user code. Inside `with` that runs, and Stopped may be thrown in from outside."""

    def __init__(self, stop_address: int, *, is_on_callers_thread: bool) -> None:
        self.stop_address, self.is_on_callers_thread = stop_address, is_on_callers_thread
        self.rows_left_to_python = 0
        self._thread = 0
        self._lock = threading.Lock()

    @property
    def is_stopped(self) -> bool:
        return read_integer(self.stop_address) != 0

    def __enter__(self) -> None:
        # In this order, so that a stop is either seen here or thrown in.
        self._thread = threading.get_ident()
        if self.is_stopped:
            self.__exit__()
            raise Stopped

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._thread = 0

    def interrupt_here(self) -> None:
        """Stop the user's code from a signal's handler, which also ends a sleep or a wait."""
        if self._thread and self.is_stopped:
            raise Stopped

    def interrupt_from_outside(self) -> None:
        """Stop the user's code from another thread. It takes effect at the next line of Python."""
        with self._lock:
            if self._thread:
                ctypes.pythonapi.PyThreadState_SetAsyncExc(
                    ctypes.c_ulong(self._thread), ctypes.py_object(Stopped)
                )
                self._thread = 0


_NEVER_STOPPED = Supervisor(zeroed(8), is_on_callers_thread=True)
current: ContextVar[Supervisor] = ContextVar("supervisor", default=_NEVER_STOPPED)


def pass_on_stop(error: BaseException) -> None:
    """Re-raise a stop, or a Ctrl-C on the caller's thread. Any other error is the code's own fault."""
    if isinstance(error, Stopped) or (
        isinstance(error, KeyboardInterrupt) and current.get().is_on_callers_thread
    ):
        raise error


def function_error(what: str, error: BaseException, arguments: Sequence[object] = ()) -> FunctionError:
    """Describe a user's exception, with its traceback from their code on as text, to outlive the worker."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__name__", "").startswith("pelton."):
        frames = frames.tb_next
    if frames is None and isinstance(error, SequenceError):  # The function is Pelton's own.
        return error
    summary = "".join(traceback.format_exception_only(error)).strip()
    story = "".join(traceback.format_exception(type(error), error, frames)) if frames else ""
    text = f"{what} raised {summary}{for_arguments(arguments)}\n\n{story}".rstrip()
    return FunctionError("\n".join(map(printable, text.splitlines())))


def for_arguments(arguments: Sequence[object]) -> str:
    return f", for ({', '.join(map(shown, arguments))})" if arguments else ""


def shown(value: object) -> str:
    if type(value).__module__.startswith(("pyarrow", "numpy", "pandas", "polars")) and hasattr(
        value, "__len__"
    ):
        return f"<{type(value).__name__}>"
    try:
        text = printable(repr(value))
    except Exception:  # Python refuses to spell very long integers.
        return f"<{type(value).__name__}>"
    return text if len(text) <= _MOST_SHOWN else f"{text[:_MOST_SHOWN]}..."
