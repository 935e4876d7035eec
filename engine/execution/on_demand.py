"""The output of a stage that runs on demand: only as far as its readers get."""

import time
from collections.abc import Generator, Iterator
from typing import NamedTuple

from pelton.execution.chunks import Chunk
from pelton.kernels.vectors.vector import BATCH_ROWS
from pelton.planner.common.errors import Error

# Each stretch costs a job, and a DISTINCT merges all that came before it. So stretches grow by this factor.
_GROWTH = 3
_MOST_ROWS_PASSING = 8 * BATCH_ROWS


class Stretch(NamedTuple):
    earlier: list[Chunk]
    new: list[Chunk]


class Feed:
    """Rows are kept for other readers, and for later stretches of a DISTINCT, until it `is_passing`."""

    def __init__(self, rounds: Generator[list[Chunk], None, None]) -> None:
        self._rounds, self.is_passing = rounds, False
        self._portions: list[Chunk] = []
        self._rows, self._seconds, self._deadline = 0, 0.0, 0.0
        self._rows_handed_over, self._has_ended = 0, False
        self._failure: Error | None = None

    def stretches(self) -> Iterator[Stretch]:
        """One reader's pass. An error is raised only to a reader that wants the rows from it on.

        A stretch may be empty. That lets a reader that is itself on demand hand over what it has.
        """
        read = 0
        while read < len(self._portions) or not self._has_ended:
            if read == len(self._portions):
                self._produce()
            new = self._portions[read:]
            earlier = self._portions[:read] if new else []
            if self.is_passing:
                self._portions.clear()
            read = len(self._portions)
            yield Stretch(earlier, new)
            del earlier, new
        if self._failure:
            raise self._failure

    def end_stretch(self) -> bool:
        """Hand over at the next round. Returns whether any rows are waiting for that."""
        self._deadline = 0.0
        return self._rows > self._rows_handed_over

    def close(self) -> None:
        self._rounds.close()
        self._portions.clear()

    def _produce(self) -> None:
        """Time ends a stretch too, since the next row may never come."""
        started, before = time.perf_counter(), self._rows
        wanted = min(_GROWTH * before, _MOST_ROWS_PASSING) if self.is_passing else _GROWTH * before
        self._deadline = started + self._seconds
        try:
            for portions in self._rounds:
                self._portions += portions
                self._rows += sum(portion.rows for portion in portions)
                if not 0 < self._rows - before < wanted or time.perf_counter() >= self._deadline:
                    break
            else:
                self._has_ended = True
        except Error as error:
            self._failure, self._has_ended = error, True
        self._rows_handed_over = self._rows
        self._seconds += time.perf_counter() - started
