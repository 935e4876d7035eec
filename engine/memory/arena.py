"""The memory account: the parent hands out all shared memory, and counts it against the limit.

A block is free again once the last reference to its `Reservation` has gone. Whoever might still touch the
memory holds it: a task that is running, a stage's output, or an Arrow table that the caller has.
At the limit, a request first spills what has been offered for that. Under the default limit, that
includes what other connections have offered, and their memory counts too (`budget.py`).
While memory is plentiful, a job is allotted some that its tasks divide among themselves (`grant.py`). What
they have not taken comes back before anything is spilled.

Fresh pages are costly, so free ones are reused, lowest first, and go back to the system only after a while.
"""

import contextlib
import os
import threading
import time
import weakref
from collections import deque

from pelton.memory.budget import Budget
from pelton.memory.grant import MOST_RANGES, TABLE_BYTES, Grant, Granted, Swap
from pelton.memory.huge_pages import back_in_parallel
from pelton.memory.mapping import HUGE_PAGE_BYTES, Block, Mapping, as_out_of_memory, huge_pages_of, in_pages
from pelton.memory.reservation import MemoryRefusedError, Reservation
from pelton.memory.segment import Segment
from pelton.memory.spillable import Offers
from pelton.planner.errors import OutOfMemoryException
from pelton.platform import memory

_MOST_SEGMENT_BYTES, _SEGMENTS_IN_THE_LIMIT = 256 << 20, 4
IDLE_SECONDS = 10.0
# The most of the limit that is charged for memory outside the arena.
_CHARGED_SHARE = 1 / 3
# Holes between blocks can push the pages in use past the limit. Beyond this factor, idle pages go back.
_RESIDENT_SLACK = 1.25
# The most of the room under the limit that one grant takes.
_GRANTED_SHARE = 1 / 4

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


class _Ledger:
    """The parent's account of a grant: its ranges, and the blocks of them that have become reservations."""

    def __init__(self, grant: Grant, ranges: list[Block]) -> None:
        self.grant, self.ranges, self.is_open = grant, ranges, True
        self.claimed: list[Block] = []
        self.bytes_unclaimed = sum(block.size for block in ranges)


class Allotment:
    """A hold on a grant, which each task that may take of it has. `table` is what the task is told."""

    def __init__(self, ledger: _Ledger, abandoned: deque[_Ledger]) -> None:
        self.table, self.size = ledger.grant.table, ledger.bytes_unclaimed
        self.ledger, self._abandoned = ledger, abandoned

    @property
    def bytes_unclaimed(self) -> int:
        return self.ledger.bytes_unclaimed * self.ledger.is_open

    def __del__(self) -> None:
        if hasattr(self, "_abandoned"):
            self._abandoned.append(self.ledger)


class Arena:
    def __init__(self) -> None:
        with as_out_of_memory("create shared memory"):
            self.mapping = Mapping(memory.SharedMemory())
        self.offers = Offers()
        self.bytes_in_use = self._bytes_given_away = self._bytes_charged = 0
        self._refunds: deque[int] = deque()
        self._ledgers: list[_Ledger] = []
        self._abandoned: deque[_Ledger] = deque()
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
        size = in_pages(size)
        may_spill, others = True, _budget.others(self, limit)
        while True:
            with _budget.lock if others else self._lock:
                own = self._left_by(others, size, limit) if others else limit
                with self._lock:
                    room = own - self._bytes_held(limit)
                    if (shortfall := size - room) <= 0:
                        return self._taken(size, limit, 0 if releases_holes else self._most_resident(room))
            if any(each._close_grants() for each in (self, *others)):
                continue
            if not may_spill:
                raise MemoryRefusedError(
                    f"needed {size:,} more bytes, with {limit - self.free_bytes(limit):,} in use "
                    f"of a memory_limit of {limit:,}" + ", which other connections share" * (own < limit)
                )
            may_spill = any(each.offers.spill_one(shortfall) for each in (self, *others))

    def allot(self, most_bytes: int, least_range: int, limit: int, swap: Swap) -> Allotment | None:
        """Make a grant of free ranges that are large enough, if there is room. Nothing is spilled."""
        others = _budget.others(self, limit)
        with _budget.lock if others else self._lock:
            own = self._left_by(others, 0, limit) if others else limit
            resident = sum(other._bytes_resident for other in others)
            with self._lock:
                room = own - self._bytes_held(limit)
                size = min(most_bytes, int(room * _GRANTED_SHARE)) // TABLE_BYTES * TABLE_BYTES
                # Tasks can't trade idle pages for fresh ones, so they get only as many as the limit allows.
                most_resident = min(room + self.bytes_in_use + self._bytes_given_away, limit - resident)
                if not (
                    ranges := self._free_ranges(
                        size, least_range, most_resident - self._bytes_resident, limit
                    )
                ):
                    return None
                for block, _ in ranges:
                    self._segments[block.segment].remove(block.offset, block.offset + block.size)
                first, fresh = ranges[0]
                table, rest = first.part(0, TABLE_BYTES), first.part(TABLE_BYTES, first.size - TABLE_BYTES)
                ranges[0] = Granted(rest, fresh)
                self._touch(table, self._most_resident(room))
                grant = Grant(table, self.mapping, swap)
                grant.fill(ranges)
                self._ledgers.append(ledger := _Ledger(grant, [block for block, _ in ranges]))
                return Allotment(ledger, self._abandoned)

    def claim(self, allotment: Allotment, block: Block) -> Reservation:
        """Make a reservation of a block that a task has taken of a grant."""
        with self._lock:
            allotment.ledger.claimed.append(block)
            allotment.ledger.bytes_unclaimed -= block.size
            self._segments[block.segment].touched.update(huge_pages_of(block))
            self._last_used = time.monotonic()
            return _ArenaReservation(self, block)

    @property
    def bytes_taken(self) -> int:
        """Count the memory of all reservations, and what tasks have taken of grants without naming it."""
        if not self._ledgers:
            return self.bytes_in_use
        with self._lock:
            self._reclaim()
            return self.bytes_in_use + sum(
                each.bytes_unclaimed - each.grant.bytes_left for each in self._ledgers
            )

    def free_bytes(self, limit: int) -> int:
        """Count the free bytes under the limit, with all that spilling and closing grants would free."""
        free = limit
        for arena in (self, *_budget.others(self, limit)):
            free += sum(spillable.size for spillable in arena.offers.idle())
            with arena._lock:
                free -= arena._bytes_held(limit)
                free += sum(ledger.grant.bytes_left for ledger in arena._ledgers if not arena._is_closed)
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
            return 0 if self._is_closed else held + self._bytes_granted

    def _most_resident(self, room: int) -> int:
        return room + self.bytes_in_use + self._bytes_given_away + self._bytes_granted

    @property
    def _bytes_granted(self) -> int:
        return sum([ledger.bytes_unclaimed for ledger in self._ledgers]) if self._ledgers else 0

    @property
    def _bytes_resident(self) -> int:
        return HUGE_PAGE_BYTES * sum([len(segment.touched) for segment in list(self._segments.values())])

    def _reclaim(self) -> None:
        while self._refunds:
            self._bytes_charged -= self._refunds.popleft()
        while self._abandoned:
            self._settle(self._abandoned.popleft())
        while self._returned:
            block, was_counted = self._returned.popleft()
            self.bytes_in_use -= block.size * was_counted
            self._bytes_given_away -= block.size * (not was_counted)
            self._segments[block.segment].put(block.offset, block.offset + block.size)

    def _free_ranges(self, size: int, least: int, fresh_bytes: int, limit: int) -> list[Granted]:
        """Choose free ranges of up to `size` bytes in all, lowest first, with few enough fresh pages."""
        ranges: list[Granted] = []
        segments = list(self._segments.values())
        while size >= least and len(ranges) < MOST_RANGES:
            if not segments:
                if fresh_bytes < least + HUGE_PAGE_BYTES:
                    break
                try:
                    segments.append(self._new_segment(least, limit))
                except OutOfMemoryException:  # The tasks will ask, and may need less.
                    break
            segment = segments.pop(0)
            for start, end in segment.free:
                if min(end - start, size) < least or len(ranges) == MOST_RANGES:
                    continue
                fresh = segment.first_fresh(start, end := min(end, start + size))
                end = min(end, fresh + max(fresh_bytes, 0) // HUGE_PAGE_BYTES * HUGE_PAGE_BYTES)
                if end - start >= least:
                    ranges.append(Granted(segment.block(start, end), fresh))
                    size -= end - start
                    fresh_bytes -= -(-(end - fresh) // HUGE_PAGE_BYTES) * HUGE_PAGE_BYTES
        return ranges

    def _close_grants(self) -> bool:
        """Take back what tasks have not taken of any grant, and tell whether any was open."""
        with self._lock:
            return sum(map(self._close_grant, self._ledgers)) > 0

    def _close_grant(self, ledger: _Ledger) -> bool:
        # In a forked child, the grant is still the parent process's.
        if not ledger.is_open or os.getpid() != self._owner:
            return False
        ledger.is_open = False
        for at, start in enumerate(ledger.grant.close()):
            block = ledger.ranges[at]
            if untaken := block.offset + block.size - start:
                ledger.ranges[at] = block.part(0, block.size - untaken)
                ledger.bytes_unclaimed -= untaken
                self._segments[block.segment].put(start, start + untaken)
        return True

    def _settle(self, ledger: _Ledger) -> None:
        """Free the rest of a grant that no task has any longer."""
        self._ledgers.remove(ledger)
        self._close_grant(ledger)
        table, claimed = ledger.grant.table, sorted(ledger.claimed)
        self._segments[table.segment].put(table.offset, table.offset + table.size)
        for block in ledger.ranges if ledger.bytes_unclaimed else ():
            segment, end = self._segments[block.segment], block.offset + block.size
            segment.touched.update(huge_pages_of(block))
            within = [each for each in claimed if block.offset <= each.offset < end]
            starts = [block.offset, *(each.offset + each.size for each in within)]
            for start, stop in zip(starts, [*(each.offset for each in within), end], strict=True):
                if start < stop:
                    segment.put(start, stop)

    def _taken(self, size: int, limit: int, most_resident: int) -> Reservation:
        block = next(filter(None, (segment.take(size) for segment in self._segments.values())), None)
        block = block or self._new_segment(size, limit).take(size)
        assert block
        reservation = _ArenaReservation(self, block)
        self._last_used = time.monotonic()
        self._touch(reservation.block, most_resident)
        return reservation

    def _new_segment(self, size: int, limit: int) -> Segment:
        """Add a segment that holds `size`. A low limit may come of `ulimit -v`, so its segments are small."""
        step = min(
            _MOST_SEGMENT_BYTES, HUGE_PAGE_BYTES * (limit // _SEGMENTS_IN_THE_LIMIT // HUGE_PAGE_BYTES + 1)
        )
        with as_out_of_memory("grow shared memory"):
            segment = Segment(*self.mapping.shared.grow(size, step))
        start = segment.start
        self.mapping.address(segment.block(start, start))  # A segment that can't be mapped isn't kept.
        self._segments[start] = segment
        return segment

    def _touch(self, block: Block, most_resident: int) -> None:
        """Back new memory with huge pages, which saves most page faults and TLB misses in every process."""
        segment = self._segments[block.segment]
        fresh = [page for page in huge_pages_of(block) if page not in segment.touched]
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
        segment.touched.update(fresh)
        # A small query needs little of the first one, which would take milliseconds to clear.
        if fresh and self._has_huge_pages and block.offset + block.size > HUGE_PAGE_BYTES // 2:
            self._has_huge_pages = back_in_parallel(self.mapping, block, fresh)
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
