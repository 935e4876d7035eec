"""The free ranges of one segment of the shared file."""

import bisect
from itertools import filterfalse

from pelton.memory.mapping import HUGE_PAGE_BYTES, Block, huge_pages_of


class Segment:
    def __init__(self, start: int, size: int) -> None:
        self.start, self.size = start, size
        self.free = [(start, start + size)]
        self.touched: set[int] = set()  # The offsets of the huge pages that have memory behind them.

    def take(self, size: int) -> Block | None:
        for index, (start, end) in enumerate(self.free):
            if end - start >= size:
                self.free[index : index + 1] = [(start + size, end)] if start + size < end else []
                return self.block(start, start + size)
        return None

    def remove(self, start: int, end: int) -> None:
        """Take the first bytes of a free range."""
        index = bisect.bisect_left(self.free, (start,))
        last = self.free[index][1]
        self.free[index : index + 1] = [(end, last)] if end < last else []

    def put(self, start: int, end: int) -> None:
        first = last = bisect.bisect(self.free, (start, end))
        if last < len(self.free) and self.free[last][0] == end:
            end, last = self.free[last][1], last + 1
        if first and self.free[first - 1][1] == start:
            start, first = self.free[first - 1][0], first - 1
        self.free[first:last] = [(start, end)]

    def first_fresh(self, start: int, end: int) -> int:
        """Find the first huge page of a range that has no memory behind it, or else the range's end."""
        pages = huge_pages_of(self.block(start, end))
        return next(filterfalse(self.touched.__contains__, pages), end)

    def idle_pages(self) -> list[int]:
        size = HUGE_PAGE_BYTES
        whole = (range(-(-start // size) * size, end - size + 1, size) for start, end in self.free)
        return [page for pages in whole for page in pages if page in self.touched]

    def block(self, start: int, end: int) -> Block:
        return Block(self.start, self.size, start, start, end - start)
