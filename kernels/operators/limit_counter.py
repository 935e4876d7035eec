"""Counts the rows that a job's tasks hand to a LIMIT, and fires once there are enough.

    threshold   written once, before any task starts
    in_order    the same
    frontier    the first split that hasn't been passed
    fired       set by an exchange, so exactly one observer finds it clear
    cells       a ring, one for each split from the frontier on

A cell is a sum of rows, and two flags. The split's own task adds its rows, and then DONE. Whoever passes the
split before adds all earlier rows, with CARRIED. So a CARRIED cell holds the length of an unbroken prefix,
and only such a cell is compared with the threshold: the counter can't fire early. Each add returns what was
there, so exactly one party finds both flags set, and that one passes the split. Nobody waits, and a task
that dies only leaves the counter late.

Every word that changes is read and written by atomics alone, and each acquires and releases. So it holds on
ARM too that whoever sees a frontier also sees the cells that were cleared before it.

When order doesn't matter, every row goes to the first cell, which is never passed.
"""

import ctypes
import math
from collections import deque
from fractions import Fraction

from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import I64, window
from pelton.kernels.compiler.primitives import atomic_add, atomic_exchange

_THRESHOLD, _IN_ORDER, _FRONTIER, _FIRED, _CELLS = range(5)
RING_SPLITS = 256
COUNTER_BYTES = 8 * (_CELLS + RING_SPLITS)

_CARRIED, _DONE = 1 << 62, 1 << 61
# Centuries of rows, and clear of the flags even with a split's own rows on top.
_MOST_ROWS = 1 << 60
_COUNTED, _HAS_FIRED, _TOO_FAR_AHEAD = range(3)


def threshold(offset: int, count: int, safety_factor: float) -> int:
    """The rows at which a counter fires, in exact arithmetic, with the factor as it was written.

    >>> threshold(4, 6, 1.1), threshold(2**63 - 1, 2**63 - 1, 1.0) == 2**64 - 2
    (11, True)
    """
    return math.ceil((offset + count) * Fraction(repr(safety_factor)))


def start_counter(address: int, rows: int, first_split: int, *, in_order: bool) -> None:
    ctypes.memset(address, 0, COUNTER_BYTES)
    words = window(address, COUNTER_BYTES).cast("q")
    words[_THRESHOLD], words[_IN_ORDER], words[_FRONTIER] = min(rows, _MOST_ROWS), in_order, first_split
    words[_CELLS + first_split % RING_SPLITS] = _CARRIED


class Observer:
    """One task's use of a counter. What is too far ahead for the ring is held back, and told later."""

    def __init__(self, address: int) -> None:
        self._address = address
        self._held: deque[tuple[int, int, bool]] = deque()

    def observe(self, split: int, rows: int, *, is_last: bool = False) -> bool:
        """Count rows that have been emitted. Returns whether this call fired the counter."""
        self._held.append((split, rows, is_last))
        while self._held and (outcome := _observe(self._address, *self._held[0])) != _TOO_FAR_AHEAD:
            self._held.popleft()
            if outcome == _HAS_FIRED:
                return True
        return False


@kernel
def _observe(counter: I64, split: int, rows: int, is_last: int) -> int:
    # Adding 0 is a load that acquires. A plain one could be passed by the add to a cell not yet cleared.
    cells, frontier = counter + _CELLS, atomic_add(counter + _FRONTIER, 0)
    if not counter[_IN_ORDER]:
        split, is_last = frontier, 0
    if split - frontier >= RING_SPLITS:
        return _TOO_FAR_AHEAD
    amount = rows + is_last * _DONE
    while True:
        cell = cells + (split & RING_SPLITS - 1)
        state = atomic_add(cell, amount) + amount
        prefix = state & _DONE - 1
        if state & _CARRIED and prefix >= counter[_THRESHOLD]:
            return _COUNTED if atomic_exchange(counter + _FIRED, 1) else _HAS_FIRED
        if not (state & _CARRIED and state & _DONE):
            return _COUNTED
        # The cell is cleared before the frontier lets a later split use it.
        atomic_exchange(cell, 0)
        split, amount = split + 1, prefix + _CARRIED
        atomic_exchange(counter + _FRONTIER, split)
