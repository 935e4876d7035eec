"""Free memory that is set aside for a job, whose tasks take blocks of it without asking the parent.

A grant is a few free ranges of the arena, which count against the limit. It starts with their table, in
shared memory:

    the number of ranges, and for each    next, end, fresh, segment, segment_size

A task takes the bytes at `next` by a compare-and-swap, so it never waits, and holds nothing if it is killed.
`fresh` is where the pages start that may have no memory behind them yet. Only `next` ever changes, and it
vouches for no other memory: what a range held before was let go through the parent.

A task names its blocks in its next message, and the parent then makes reservations of them. The parent can
close a grant at any time, by taking all that is left as a task would. What was taken and never named is free
again once no task has the grant. That is the scratch of a task that has ended, or all of a dead worker's.
"""

import mmap
from array import array
from collections.abc import Callable, Sequence
from typing import NamedTuple

from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import I64, window
from pelton.kernels.compiler.primitives import atomic_replace
from pelton.memory.huge_pages import back
from pelton.memory.mapping import Block, Mapping, huge_pages_of, in_pages

MOST_RANGES = 64
TABLE_BYTES = mmap.PAGESIZE
_WORD_BYTES, _RANGE_WORDS = 8, 5

# Stores a value at an address if the expected one is there, and returns what was there.
Swap = Callable[[int, int, int], int]


@kernel
def compare_and_swap(target: I64, expected: int, value: int) -> int:
    return atomic_replace(target, expected, value)


class Granted(NamedTuple):
    """A free range of the arena, and where its fresh pages start."""

    block: Block
    fresh: int


class Grant:
    """One process's view of a grant whose table is in this block."""

    def __init__(self, table: Block, mapping: Mapping, swap: Swap = compare_and_swap) -> None:
        self.table, self._mapping, self._swap = table, mapping, swap
        self._address = mapping.address(table)
        self._words = window(self._address, TABLE_BYTES).cast("q")

    def fill(self, ranges: Sequence[Granted]) -> None:
        self._words[0] = len(ranges)
        for at, (block, fresh) in zip(self._places, ranges, strict=True):
            fields = block.offset, block.offset + block.size, fresh, block.segment, block.segment_size
            self._words[at : at + _RANGE_WORDS] = array("q", fields)

    @property
    def bytes_left(self) -> int:
        words, end = self._words, self._places.stop
        return sum(words[2:end:_RANGE_WORDS]) - sum(words[1:end:_RANGE_WORDS])

    def take(self, size: int) -> Block | None:
        """Take a block from the first range that has room, and back its fresh pages with huge ones."""
        size, words = in_pages(size), self._words
        for at in self._places:
            while (start := words[at]) + size <= words[at + 1]:
                if self._swap(self._address + _WORD_BYTES * at, start, start + size) == start:
                    fresh, segment, segment_size = words[at + 2 : at + _RANGE_WORDS]
                    self._back(block := Block(segment, segment_size, start, start, size), fresh)
                    return block
        return None

    def close(self) -> list[int]:
        """Leave nothing to take, and return where each range's untaken bytes start."""
        starts, words = [], self._words
        for at in self._places:
            while self._swap(self._address + _WORD_BYTES * at, start := words[at], words[at + 1]) != start:
                pass
            starts.append(start)
        return starts

    @property
    def _places(self) -> range:
        """The index of each range's first word."""
        return range(1, 1 + self._words[0] * _RANGE_WORDS, _RANGE_WORDS)

    def _back(self, block: Block, fresh: int) -> None:
        if block.offset + block.size > fresh:
            back(self._mapping, block, [page for page in huge_pages_of(block) if page >= fresh])
