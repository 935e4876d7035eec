"""A sequence's state. Every version of the catalog shares it, so no ROLLBACK gives a value back."""

from __future__ import annotations

import threading
from contextlib import AbstractContextManager
from typing import NamedTuple

from pelton.kernels.libraries import np
from pelton.planner.errors import SequenceError
from pelton.planner.logical.catalog import Progression
from pelton.tables.ids import Ids

_WORD = 2**64


class Counter:
    """Deals out a progression's values. Each is a function of how many were drawn before it."""

    def __init__(self, name: str, progression: Progression) -> None:
        self.name, self.progression, self._drawn = name, progression, 0
        start, increment, least, greatest, _ = progression
        self._restart, self._end = (least, greatest) if increment > 0 else (greatest, least)
        self._first_lap, self._lap = (
            (self._end - first) // increment + 1 for first in (start, self._restart)
        )
        self._lock = threading.Lock()

    @property
    def drawn(self) -> int:
        return self._drawn

    def _keep(self, drawn: int) -> None:
        self._drawn = drawn

    def _locked(self) -> AbstractContextManager[object]:
        return self._lock

    def draw(self, count: int) -> range:
        """Claim the next values, and return their ordinals."""
        with self._locked():
            first = self.drawn
            if not self.progression.cycles and first + count > self._first_lap:
                self._keep(self._first_lap)
                end = "maximum" if self.progression.increment > 0 else "minimum"
                raise SequenceError(f'nextval: reached {end} value of sequence "{self.name}" ({self._end})')
            self._keep(first + count)
            return range(first, first + count)

    def can_draw(self, count: int) -> bool:
        return self.progression.cycles or self.drawn + count <= self._first_lap

    def give_back(self, ordinals: range) -> None:
        """Undo a draw that no one has seen, unless another has followed it."""
        with self._locked():
            if self.drawn == ordinals.stop:
                self._keep(ordinals.start)

    def value(self, ordinal: int) -> int:
        start, increment, *_ = self.progression
        if ordinal < self._first_lap:
            return start + ordinal * increment
        return self._restart + (ordinal - self._first_lap) % self._lap * increment

    def values(self, ordinals: range) -> Ids:
        """Do as `value` for many. Unsigned arithmetic wraps, and every result fits in 64 bits."""
        count, increment = len(ordinals), np.uint64(self.progression.increment % _WORD)
        first, steps = self.value(ordinals.start), np.arange(count, dtype=np.uint64)
        values = steps * increment + np.uint64(first % _WORD)
        if (left := (self._end - first) // self.progression.increment + 1) < count:
            later = steps[: count - left] % np.uint64(min(self._lap, count))
            values[left:] = later * increment + np.uint64(self._restart % _WORD)
        return values.view(np.int64)

    @property
    def last(self) -> int | None:
        drawn = self.drawn
        return self.value(drawn - 1) if drawn else None


class Sequence(NamedTuple):
    """A sequence in the catalog. It goes with the table or view that is its `owner`, if it has one."""

    counter: Counter
    owner: str = ""
