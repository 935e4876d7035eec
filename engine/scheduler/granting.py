"""Keeps a job's worker processes supplied with memory that they can take without asking."""

import contextvars
import struct
import threading

from pelton.kernels.compiler import store
from pelton.memory.arena import Allotment, Arena
from pelton.memory.grant import TABLE_BYTES, compare_and_swap
from pelton.memory.mapping import Block, in_pages
from pelton.memory.reservation import Reservation
from pelton.scheduler.host import use_kernels

_BYTES_PER_TASK, _LEAST_RANGE_BYTES = 32 << 20, 1 << 20
_RENEWED_BELOW = 1 / 4
_ARGUMENTS = struct.Struct("3q")


class Granting:
    """Has one allotment at a time for all the tasks of a job. The threads that feed workers share it."""

    def __init__(
        self, arena: Arena, limit: int, tasks: int, cache_directory: str, compiles: store.CompileTally
    ) -> None:
        self._arena, self._limit, self._size = arena, limit, tasks * _BYTES_PER_TASK
        self._allotment: Allotment | None = None
        self._least_range = _LEAST_RANGE_BYTES
        self._lock = threading.Lock()
        # It is loaded now, since any thread may come to close a grant, and does so under the arena's lock.
        context = contextvars.Context()
        context.run(use_kernels, cache_directory, compiles)
        native = context.run(store.store_at(cache_directory).__getitem__, compare_and_swap.source)
        self._swap = lambda *arguments: native(_ARGUMENTS.pack(*arguments))

    def claim(self, allotment: Allotment, block: Block) -> Reservation:
        return self._arena.claim(allotment, block)

    def current(self) -> Allotment | None:
        """Return the allotment, which is a new one if the last ran low. None if memory is short."""
        with self._lock:
            allotment = self._allotment
            if allotment is None or allotment.bytes_unclaimed < allotment.size * _RENEWED_BELOW:
                self._allotment = allotment = None  # If no task has it, its ranges can serve again.
                self._allotment = self._arena.allot(self._size, self._least_range, self._limit, self._swap)
            return self._allotment

    def note_miss(self, allotment: Allotment, size: int) -> None:
        """Learn that no range of an allotment had room for a block. The next has only ranges that do."""
        with self._lock:
            if allotment is self._allotment and size <= self._size * _RENEWED_BELOW:
                self._allotment, self._least_range = (
                    None,
                    max(self._least_range, in_pages(size) + TABLE_BYTES),
                )
