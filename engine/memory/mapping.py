"""One process's view of the shared file.

The file is sparse, and is mapped a segment at a time, so that a limit on address space is respected. Each
process maps it at addresses of its own. So what passes between processes is a `Block`, never an address.
"""

import mmap
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from pelton.planner.errors import OutOfMemoryException
from pelton.platform import memory

HUGE_PAGE_BYTES = 2 << 20
ON_DISK, IN_PROCESS = -1, -2


class Block(NamedTuple):
    """Bytes of the shared file, or of a query's spill file where `segment` is ON_DISK.

    Where it is IN_PROCESS, they are any memory of this process, and `offset` is their address.
    `reservation` is the offset of the allocation that they are part of.
    """

    segment: int
    segment_size: int
    reservation: int
    offset: int
    size: int

    @property
    def is_on_disk(self) -> bool:
        return self.segment == ON_DISK

    def part(self, start: int, size: int) -> "Block":
        return Block(self.segment, self.segment_size, self.reservation, self.offset + start, size)


def in_pages(size: int) -> int:
    """Round a size up to whole pages, and at least one."""
    return -(-max(size, 1) // mmap.PAGESIZE) * mmap.PAGESIZE


def huge_pages_of(block: Block) -> range:
    """Return the offsets of the huge pages that a block lies in."""
    return range(block.offset - block.offset % HUGE_PAGE_BYTES, block.offset + block.size, HUGE_PAGE_BYTES)


class Mapping:
    """Maps the segments of shared memory, each when it is first wanted."""

    def __init__(self, shared: memory.SharedMemory) -> None:
        self.shared = shared
        self._bases = {IN_PROCESS: IN_PROCESS}
        self._lock = threading.Lock()

    def address(self, block: Block) -> int:
        base = self._bases.get(block.segment) or self._map(block.segment, block.segment_size)
        return base + block.offset - block.segment

    def _map(self, segment: int, size: int) -> int:
        with self._lock:
            if segment not in self._bases:
                with as_out_of_memory(f"map {size} bytes of memory"):
                    self._bases[segment] = self.shared.map(segment, size, HUGE_PAGE_BYTES)
            return self._bases[segment]


@contextmanager
def as_out_of_memory(action: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutOfMemoryException(f"Could not {action}: {error.strerror}") from None
