"""Notices when the keys that a task has emitted come back.

It watches the first few partitions of each run. Those are a sample by hash, so a key is in it either every
time or never. A slot holds a hash and the `clock` at its last sighting, where the clock counts each run's
distinct keys. A collision forgets a key, which only makes the keys look more varied than they are.
"""

import math
from typing import NamedTuple

from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import I64, Record
from pelton.kernels.operators.aggregate import runs
from pelton.kernels.vectors.buffers import zeroed

_SAMPLED_PARTITIONS = 4
_SCALE = runs.PARTITIONS // _SAMPLED_PARTITIONS
_SLOTS = 1 << 15
# With fewer, the estimate of the population is out by more than a fifth.
_LEAST_RETURNS = 32


class Sighting(NamedTuple):
    """Estimates of one run's `distinct` keys, and of the `population` that they are drawn from."""

    distinct: int
    population: float


class Counts(Record):
    distinct: int
    returned: int
    absence: int


class KeySketch:
    def __init__(self) -> None:
        self._slots, self._clock = zeroed(16 * _SLOTS), 0

    def observe(self, run: int, stride: int) -> Sighting:
        """Sample a run. One of N keys is absent for N keys on average, in random or cyclic order alike.

        A new key has been absent for all the time so far, and still counts towards the total. So stale keys
        from before a change in the data stop mattering once new ones have become rare.
        """
        record, sampled = zeroed(Counts.size), runs.rows_before(run, _SAMPLED_PARTITIONS)
        _observe(self._slots, run + runs.HEADER_BYTES, stride >> 3, sampled, self._clock, record)
        counts = Counts.view(record)
        self._clock += counts.distinct
        population = counts.absence / counts.returned if counts.returned >= _LEAST_RETURNS else math.inf
        return Sighting(counts.distinct * _SCALE, population * _SCALE)


@kernel
def _observe(slots: I64, rows: I64, words: int, count: int, clock: int, counts: Counts) -> None:
    for row in range(count):
        hash = rows[row * words]
        slot = slots + 2 * (hash & _SLOTS - 1)
        if slot[0] != hash:
            counts.distinct += 1
            counts.absence += clock
        elif slot[1] != clock:
            counts.distinct += 1
            counts.returned += 1
            counts.absence += clock - slot[1]
        slot[0], slot[1] = hash, clock
