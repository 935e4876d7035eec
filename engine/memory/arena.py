"""The memory account: the parent hands out every block of shared memory, and counts it against the limit.

A block is free again once the last reference to its `Reservation` has gone. Whoever might still touch the
memory holds it: a task that is running, a stage's output, or an Arrow table that the caller has.
At the limit, a request first spills what has been offered for that. Under the default limit, that
includes what other connections have offered, and their memory counts too (`budget.py`).

Fresh pages are costly, so free ones are reused, lowest first, and go back to the system only after a while.
"""

import contextlib
import mmap
import os
import threading
import time
import weakref
from collections import deque

from pelton.memory.budget import Budget
from pelton.memory.mapping import HUGE_PAGE_BYTES, Block, Mapping, as_out_of_memory
from pelton.memory.reservation import MemoryRefusedError, Reservation
from pelton.memory.segment import Segment
from pelton.memory.spillable import Offers
from pelton.platform import memory

_MOST_SEGMENT_BYTES, _SEGMENTS_IN_THE_LIMIT = 256 << 20, 4
IDLE_SECONDS = 10.0
# The most of the limit that is charged for memory outside the arena.
_CHARGED_SHARE = 1 / 3
# Holes between blocks can push the pages in use past the limit. Beyond this factor, idle pages go back.
_RESIDENT_SLACK = 1.25

_budget: Budget["Arena"] = Budget()


class _ArenaReservation(Reservation):
    def __init__(self, arena: "Arena", block: Block) -> None:
        super().__init__(block, arena.mapping.address(block))
        self.is_counted = self.is_reusable = True
        # With no call between these two, Ctrl-C can't leave a reservation uncounted that will be taken back.
        self._arena = arena
        arena.bytes_in_use += block.size

    def give_away(self) -> None:
        self._arena.give_away(self)

    def __del__(self) -> None:
        # This may run at any point in any thread, even inside `reservation`, so the block only joins a queue.
        if hasattr(self, "_arena") and self.is_reusable:
            self._arena.take_back(self.block, self.is_counted)


class _Charge:
    def __init__(self, size: int, refunds: deque[int]) -> None:
        self._size, self._refunds = size, refunds

    def __del__(self) -> None:
        if hasattr(self, "_refunds"):
            self._refunds.append(self._size)


class Arena:
    def __init__(self) -> None:
        with as_out_of_memory("create shared memory"):
            self.mapping = Mapping(memory.SharedMemory())
        self.offers = Offers()
        self.bytes_in_use = self._bytes_given_away = self._bytes_charged = 0
        self._refunds: deque[int] = deque()
        self._segments: dict[int, Segment] = {}
        self._lock = threading.RLock()
        self._returned: deque[tuple[Block, bool]] = deque()
        self._given_away: weakref.WeakSet[_ArenaReservation] = weakref.WeakSet()
        self._owner = os.getpid()
        self._last_used = 0.0
        self._is_closed = False
        self._has_huge_pages = True
        self._trimmer: threading.Thread | None = None
        self._closing = threading.Event()

    def reserve(self, size: int, limit: int, *, releases_holes: bool = False) -> Reservation:
        """Reserve a block. If it `releases_holes`, scattered free pages go back as fresh ones are taken."""
        size = -(-max(size, 1) // mmap.PAGESIZE) * mmap.PAGESIZE
        may_spill, others = True, _budget.others(self, limit)
        while True:
            with _budget.lock if others else self._lock:
                own = self._left_by(others, size, limit) if others else limit
                with self._lock:
                    room = own - self._bytes_held(limit)
                    if (shortfall := size - room) <= 0:
                        most_resident = room + self.bytes_in_use + self._bytes_given_away
                        return self._taken(size, limit, 0 if releases_holes else most_resident)
            if not may_spill:
                raise MemoryRefusedError(
                    f"needed {size:,} more bytes, with {limit - self.free_bytes(limit):,} in use "
                    f"of a memory_limit of {limit:,}" + ", which other connections share" * (own < limit)
                )
            may_spill = any(each.offers.spill_one(shortfall) for each in (self, *others))

    def free_bytes(self, limit: int) -> int:
        """Count the bytes that are free under the limit, with all that spilling would free."""
        free = limit
        for arena in (self, *_budget.others(self, limit)):
            free += sum(spillable.size for spillable in arena.offers.idle()) - arena._bytes_held(limit)
        return min(max(free, 0), limit)

    def charge(self, size: int, limit: int) -> object | None:
        """Count memory that lies elsewhere, until what is returned has gone. None if there is no room."""
        elsewhere = 0
        for other in _budget.others(self, limit):
            with other._lock:
                other._reclaim()
                elsewhere += other._bytes_charged * (not other._is_closed)
        with self._lock:
            self._reclaim()
            if elsewhere + self._bytes_charged + size > limit * _CHARGED_SHARE:
                return None
            charge = _Charge(size, self._refunds)
            self._bytes_charged += size
            return charge

    def give_away(self, reservation: _ArenaReservation) -> None:
        with self._lock:
            if reservation.is_counted:
                reservation.is_counted = False
                self.bytes_in_use -= reservation.block.size
                self._bytes_given_away += reservation.block.size
                self._given_away.add(reservation)

    def take_back(self, block: Block, was_counted: bool) -> None:
        if self._is_closed:
            self._return_to_system(block)
        else:
            self._returned.append((block, was_counted))

    def before_fork(self) -> None:
        """Keep the memory of the caller's results from ever being reused, since the child shares it."""
        for reservation in list(self._given_away):
            reservation.is_reusable = False

    def after_fork_in_child(self) -> None:
        """Replace the lock, which a thread that the child lacks may have held."""
        self._lock = threading.RLock()

    def close(self) -> None:
        """Free all but what the caller's results still hold."""
        self._is_closed = True
        self._closing.set()
        if self._trimmer and self._trimmer is not threading.current_thread():
            self._trimmer.join()
        self._trim()

    def _left_by(self, others: list["Arena"], size: int, limit: int) -> int:
        """Count what other connections leave of the limit. They give up idle pages if `size` needs them."""
        if size + sum(each._bytes_resident for each in (self, *others)) > limit:
            for other in others:
                other._trim()
        return limit - sum(other._bytes_held(limit) for other in others)

    def _bytes_held(self, limit: int) -> int:
        """Count what an open arena draws on a limit, which may since have been lowered."""
        with self._lock:
            self._reclaim()
            held = self.bytes_in_use + min(self._bytes_charged, int(limit * _CHARGED_SHARE))
            return 0 if self._is_closed else held

    @property
    def _bytes_resident(self) -> int:
        return HUGE_PAGE_BYTES * sum([len(segment.touched) for segment in list(self._segments.values())])

    def _reclaim(self) -> None:
        while self._refunds:
            self._bytes_charged -= self._refunds.popleft()
        while self._returned:
            block, was_counted = self._returned.popleft()
            self.bytes_in_use -= block.size * was_counted
            self._bytes_given_away -= block.size * (not was_counted)
            self._segments[block.segment].put(block.offset, block.offset + block.size)

    def _taken(self, size: int, limit: int, most_resident: int) -> Reservation:
        block = next(filter(None, (segment.take(size) for segment in self._segments.values())), None)
        reservation = _ArenaReservation(self, block or self._in_new_segment(size, limit))
        self._last_used = time.monotonic()
        self._touch(reservation.block, most_resident)
        return reservation

    def _in_new_segment(self, size: int, limit: int) -> Block:
        """Make room in a new segment. A low limit may come of `ulimit -v`, so its segments are small."""
        step = min(
            _MOST_SEGMENT_BYTES, HUGE_PAGE_BYTES * (limit // _SEGMENTS_IN_THE_LIMIT // HUGE_PAGE_BYTES + 1)
        )
        with as_out_of_memory("grow shared memory"):
            segment = Segment(*self.mapping.shared.grow(size, step))
        start = segment.start
        self.mapping.address(segment.block(start, start))  # A segment that can't be mapped isn't kept.
        self._segments[start] = segment
        return segment.take(size) or segment.block(start, start)

    def _touch(self, block: Block, most_resident: int) -> None:
        """Back new memory with huge pages, which saves most page faults and TLB misses in every process."""
        segment = self._segments[block.segment]
        pages = range(
            block.offset // HUGE_PAGE_BYTES * HUGE_PAGE_BYTES, block.offset + block.size, HUGE_PAGE_BYTES
        )
        fresh = [page for page in pages if page not in segment.touched]
        resident = len(fresh) + self._bytes_resident // HUGE_PAGE_BYTES
        if not fresh and resident * HUGE_PAGE_BYTES <= most_resident and self._trimmer:
            return
        traded = len(fresh) if resident * HUGE_PAGE_BYTES > most_resident else 0
        excess = resident - int(most_resident * _RESIDENT_SLACK / HUGE_PAGE_BYTES) if most_resident else 0
        if (wanted := max(traded, excess)) > 0:
            idle = [(other, page) for other in self._segments.values() for page in other.idle_pages()]
            for other, page in idle[:wanted]:
                other.touched.remove(page)
                self._return_to_system(other.block(page, page + HUGE_PAGE_BYTES))
        for page in fresh:
            segment.touched.add(page)
            if self._has_huge_pages:
                address = self.mapping.address(segment.block(page, page + HUGE_PAGE_BYTES))
                self._has_huge_pages = memory.use_huge_page(address, HUGE_PAGE_BYTES)
        if self._trimmer is None:
            trimmer = threading.Thread(target=self._trim_when_idle, name="pelton-trimmer", daemon=True)
            # If the system is out of threads, the next reservation tries again.
            with contextlib.suppress(RuntimeError):
                trimmer.start()
                self._trimmer = trimmer

    def _trim_when_idle(self) -> None:
        while not self._closing.wait(IDLE_SECONDS):
            if time.monotonic() - self._last_used >= IDLE_SECONDS:
                self._trim()

    def _trim(self) -> None:
        with self._lock:
            self._reclaim()
            for segment in self._segments.values():
                for start, end in segment.free if segment.touched else ():
                    self._return_to_system(segment.block(start, end))
                segment.touched.difference_update(segment.idle_pages())

    def _return_to_system(self, block: Block) -> None:
        with contextlib.suppress(AttributeError, TypeError):  # At exit, modules may have gone already.
            if os.getpid() == self._owner:
                self.mapping.shared.give_back(block.offset, self.mapping.address(block), block.size)
