"""One process's view of the shared file.

The file is sparse, and is mapped a segment at a time, so that a limit on address space is respected. Each
process maps it at addresses of its own. So what passes between processes is a `Block`, never an address.
"""

import ctypes
import mmap
import os
import sys
import tempfile
import threading
import weakref
from typing import NamedTuple

from pelton.planner.errors import OutOfMemoryException

HUGE_PAGE_BYTES = 2 << 20
ON_DISK, IN_PROCESS = -1, -2
_MAP_FIXED, _PROT_NONE = 0x10, 0

libc = ctypes.CDLL(None, use_errno=True)
libc.mmap.restype = ctypes.c_ssize_t
libc.mmap.argtypes = (
    ctypes.c_ssize_t,
    ctypes.c_size_t,
    ctypes.c_int,
    ctypes.c_int,
    ctypes.c_int,
    ctypes.c_int64,
)
libc.munmap.argtypes = (ctypes.c_ssize_t, ctypes.c_size_t)
libc.madvise.argtypes = (ctypes.c_ssize_t, ctypes.c_size_t, ctypes.c_int)
if sys.platform == "linux":
    libc.fallocate.argtypes = (ctypes.c_int, ctypes.c_int, ctypes.c_int64, ctypes.c_int64)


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


def new_shared_file() -> int:
    """Make a file with no name, which therefore can't outlive the processes that hold it."""
    try:
        if hasattr(os, "memfd_create"):
            return os.memfd_create("pelton")
        descriptor, path = tempfile.mkstemp(prefix="pelton-")
    except OSError as error:
        raise OutOfMemoryException(f"Could not create shared memory: {error.strerror}") from None
    os.unlink(path)
    return descriptor


class Mapping:
    """Maps the shared file and owns its descriptor. All is unmapped when the last reference goes."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self._bases = {IN_PROCESS: IN_PROCESS}
        self._lock = threading.Lock()
        self._reserved: list[tuple[int, int]] = []
        weakref.finalize(self, _release, descriptor, self._reserved).atexit = False

    def address(self, block: Block) -> int:
        base = self._bases.get(block.segment) or self._map(block.segment, block.segment_size)
        return base + block.offset - block.segment

    def _map(self, segment: int, size: int) -> int:
        with self._lock:
            if segment not in self._bases:
                # Reserved with room to spare, because huge pages need an aligned address.
                room = size + HUGE_PAGE_BYTES
                start = map_memory(0, room, _PROT_NONE, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1, 0)
                self._reserved.append((start, room))
                base = -(-start // HUGE_PAGE_BYTES) * HUGE_PAGE_BYTES
                access = mmap.PROT_READ | mmap.PROT_WRITE
                self._bases[segment] = map_memory(
                    base, size, access, mmap.MAP_SHARED | _MAP_FIXED, self.descriptor, segment
                )
            return self._bases[segment]


def map_memory(address: int, size: int, access: int, flags: int, descriptor: int, offset: int) -> int:
    mapped: int = libc.mmap(address, size, access, flags, descriptor, offset)
    if mapped == -1:
        raise OutOfMemoryException(f"Could not map {size} bytes of memory: {os.strerror(ctypes.get_errno())}")
    return mapped


def _release(descriptor: int, reserved: list[tuple[int, int]]) -> None:
    for start, size in reserved:
        libc.munmap(start, size)
    os.close(descriptor)
