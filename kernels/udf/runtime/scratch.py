"""The memory in which a routine builds texts and containers. It is emptied before each row.

It is one region, filled from the bottom and never freed in parts. A helper that finds it too small, or
lacks one of the `code_pages`, notes that, and the routine gives up. Its caller may then `replenish` it and
run the row again.
"""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import Record
from pelton.kernels.compiler.primitives import is_below, unlikely
from pelton.kernels.udf.runtime import code_pages
from pelton.kernels.vectors.buffers import HeapBuffer, allocate

_FIRST_BYTES = 1 << 16
# A row that needs more is left to Python, which frees what it no longer uses.
_MOST_BYTES = 1 << 26


class Scratch(Record):
    """Bytes from `start` up to `top` are in use. `is_short` is set when they would have passed `end`.

    `pages` is the directory of code pages, and `wanted_page` the number of one that was missing, or 0.
    """

    start: int
    top: int
    end: int
    is_short: int
    pages: int
    wanted_page: int


@helper
def has_room(scratch: int, size: int) -> bool:
    """Whether `size` bytes, which may be any number, can be written at the top."""
    space = Scratch(scratch)
    if unlikely(not is_below(size, space.end - space.top)):
        space.is_short = 1
        return False
    return True


@helper
def reserve(scratch: int, size: int) -> tuple[int, bool]:
    """The address of `size` new bytes, and whether there was room for them."""
    space = Scratch(scratch)
    top, fits = space.top, has_room(scratch, size)
    space.top = top + size * fits
    return top, fits


@helper
def claimed(scratch: int, end: int) -> tuple[int, int]:
    """Keep what was written from the top up to `end`, after `has_room`. Returns its address and size."""
    top = Scratch(scratch).top
    Scratch(scratch).top = end
    return top, end - top


@helper
def is_lacking(scratch: int) -> bool:
    """Whether the routine gave up for want of something that `replenish` may supply."""
    return Scratch(scratch).is_short | Scratch(scratch).wanted_page != 0


@helper
def empty(scratch: int) -> None:
    Scratch(scratch).top = Scratch(scratch).start


class ScratchMemory:
    """Holds the record at `address`, and the region that it describes."""

    def __init__(self) -> None:
        self.address = HeapBuffer.of(Scratch.size)
        self._record = Scratch.view(self.address)
        self._record.pages = code_pages.directory()
        self._first, self._most_needed = HeapBuffer.of(_FIRST_BYTES), 0
        self.release()

    def release(self) -> None:
        """Give back a region that has grown. Many functions may take turns in one task."""
        self._use(self._first, _FIRST_BYTES)

    def replenish(self) -> bool:
        """Supply what the last row lacked. Returns whether that row may now get further."""
        record = self._record
        if record.wanted_page:
            code_pages.load(record.wanted_page)
            record.wanted_page = record.is_short = 0
            return True
        was_short, record.is_short = record.is_short, 0
        size = max(4 * (record.end - record.start), self._most_needed)
        if not was_short or size > _MOST_BYTES:
            return False
        self.release()
        self._use(allocate(size), size)
        self._most_needed = size
        return True

    def _use(self, region: int, size: int) -> None:
        self._region, record = region, self._record
        record.start, record.top, record.end = region, region, region + size
