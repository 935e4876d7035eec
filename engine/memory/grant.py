"""Free memory that is set aside for a job, whose tasks take blocks of it without asking the parent.

A grant is a few free ranges of the arena, which count against the limit. It starts with their table, in
shared memory:

    the number of ranges, and for each    segment, segment_size, next, end, fresh

A task takes the bytes at `next` by a compare-and-swap, so it never waits, and holds nothing if it is killed.
`fresh` is where the pages start that may have no memory behind them yet. Only `next` ever changes, and it
vouches for no other memory: what a range held before was let go through the parent.

A task names its blocks in its next message, and the parent then makes reservations of them. The parent can
close a grant at any time, by taking all that is left as a task would. What was taken and never named, as by a
worker that died, is free again once no task has the grant.
"""

import ctypes
import mmap
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import I64, Record
from pelton.kernels.compiler.primitives import atomic_replace
from pelton.memory.mapping import HUGE_PAGE_BYTES, Block, Mapping, huge_pages_of, in_pages
from pelton.platform import memory

MOST_RANGES = 64
TABLE_BYTES = mmap.PAGESIZE
_COUNT_BYTES = 8

# Stores a value at an address if the expected one is there, and returns what was there.
Swap = Callable[[int, int, int], int]


@kernel
def compare_and_swap(target: I64, expected: int, value: int) -> int:
    return atomic_replace(target, expected, value)


class _Range(Record):
    next: int
    end: int
    fresh: int
    segment: int
    segment_size: int


class Granted(NamedTuple):
    """A free range of the arena, and where its fresh pages start."""

    block: Block
    fresh: int


class Grant:
    """One process's view of a grant whose table is in this block."""

    def __init__(self, table: Block, mapping: Mapping, swap: Swap = compare_and_swap) -> None:
        self.table, self._mapping, self._swap = table, mapping, swap
        self._address = mapping.address(table)

    def fill(self, ranges: Sequence[Granted]) -> None:
        ctypes.c_int64.from_address(self._address).value = len(ranges)
        for (_, entry), (block, fresh) in zip(self._entries(), ranges, strict=True):
            entry.next, entry.end, entry.fresh = block.offset, block.offset + block.size, fresh
            entry.segment, entry.segment_size = block.segment, block.segment_size

    @property
    def bytes_left(self) -> int:
        return sum(entry.end - entry.next for _, entry in self._entries())

    def take(self, size: int) -> Block | None:
        """Take a block from the first range that has room, and back its fresh pages with huge ones."""
        size = in_pages(size)
        for address, entry in self._entries():
            while (start := entry.next) + size <= entry.end:
                if self._swap(address, start, start + size) == start:
                    block = Block(entry.segment, entry.segment_size, start, start, size)
                    self._back(block, entry.fresh)
                    return block
        return None

    def close(self) -> list[int]:
        """Leave nothing to take, and return where each range's untaken bytes start."""
        starts = []
        for address, entry in self._entries():
            while self._swap(address, start := entry.next, entry.end) != start:
                pass
            starts.append(start)
        return starts

    def _entries(self) -> Iterator[tuple[int, _Range]]:
        first, count = self._address + _COUNT_BYTES, ctypes.c_int64.from_address(self._address).value
        for address in range(first, first + count * _Range.size, _Range.size):
            yield address, _Range.view(address)

    def _back(self, block: Block, fresh: int) -> None:
        if block.offset + block.size > fresh:
            base = self._mapping.address(block) - block.offset
            for page in huge_pages_of(block):
                if page >= fresh and not memory.use_huge_page(base + page, HUGE_PAGE_BYTES):
                    return
