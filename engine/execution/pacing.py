"""How many rows to take at a time, where a row may cost anything from a nanosecond to a minute."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence

from pelton.kernels.udf.python.definitions import ROWS_PER_REMOTE_CALL, ScalarFunction
from pelton.kernels.vectors.vector import BATCH_ROWS, Batch
from pelton.planner.logical.expressions import Definition

# Long enough to hide a hand-over, and short enough for other queries. A LIMIT wastes up to one slice.
_SECONDS, _LIMITED_SECONDS = 0.06, 0.02
# The last calls of a slice run with few beside them, so slices of remote calls are long.
_REMOTE_SECONDS, _REMOTE_ROUNDS = 1.0, 4
_GROWTH = 8
_LEAST_ARRAY_ROWS = 64
# A long expression takes its time to call its kernels, however few the rows.
_LEAST_KERNEL_ROWS = 16_384
_SHARE_CALLED_IN_VAIN = 0.25


class Pace:
    """Starts small for costly calls, and follows the time that rows take.

    Where a limit `may_stop` the work, remote calls go only a little beyond those already made.
    """

    def __init__(self, definitions: Sequence[Definition], *, may_stop: bool) -> None:
        functions = [each for each in definitions if isinstance(each, ScalarFunction)]
        is_remote = any(function.is_remote for function in functions)
        self._seconds = _REMOTE_SECONDS if is_remote else _LIMITED_SECONDS if may_stop else _SECONDS
        self._is_sparing = is_remote and may_stop
        self.least = max((_least_rows(function, may_stop) for function in functions), default=1)
        is_unbounded = any(each.is_unbounded for each in definitions)
        self.rows = self.least if is_unbounded else BATCH_ROWS
        self._floor = self.least if is_unbounded else max(self.least, _LEAST_KERNEL_ROWS)
        self.rows_done = 0

    def took(self, rows: int, seconds: float) -> None:
        self.rows_done += rows
        most = self.rows_done * _SHARE_CALLED_IN_VAIN if self._is_sparing else max(self.rows, _GROWTH * rows)
        self.rows = max(int(min(rows * self._seconds / max(seconds, 1e-6), most)), self._floor)


def _least_rows(function: ScalarFunction, may_stop: bool) -> int:
    if not function.is_remote:
        return _LEAST_ARRAY_ROWS if function.arrays else 1
    return function.concurrency * (
        1 if may_stop else ROWS_PER_REMOTE_CALL if function.arrays else _REMOTE_ROUNDS
    )


def paced(pace: Pace, step: Callable[[Batch], Iterable[Batch]], batch: Batch) -> Iterator[Batch]:
    """Run `step` on a slice of the batch at a time. The steps that follow it aren't timed."""
    start = 0
    while start < batch.rows:
        rows, seconds = min(pace.rows, batch.rows - start), 0.0
        started = time.perf_counter()
        for output in step(batch if rows == batch.rows else batch.slice(start, rows)):
            seconds += time.perf_counter() - started
            yield output
            started = time.perf_counter()
        pace.took(rows, seconds + time.perf_counter() - started)
        start += rows
