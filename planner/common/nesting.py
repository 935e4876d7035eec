"""Room on Python's stack for walking deep trees. It is what limits how deeply a statement can nest."""

import sys
import threading
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from pelton.planner.errors import ProgrammingError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# An expression this deep needs no extra room.
SHALLOW = 32

# A level takes up to ten frames, and DuckDB allows 1,000 levels. Far more could overflow the C stack.
_MOST_FRAMES = 10_000


class _Room:
    """Raises the recursion limit, which is the whole process's, only while some thread is inside."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._inside = self._usual_limit = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._usual_limit = sys.getrecursionlimit()
                sys.setrecursionlimit(max(self._usual_limit, _MOST_FRAMES))
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                sys.setrecursionlimit(self._usual_limit)


_ROOM = _Room()


def allowing_deep_nesting(step: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Give `step` room to recurse, and turn an overflow even of that into an error about the statement."""

    @wraps(step)
    def guarded(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        try:
            with _ROOM:
                return step(*arguments, **options)
        except RecursionError:
            raise ProgrammingError("The statement is nested too deeply") from None

    return guarded
