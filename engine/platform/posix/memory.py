"""Memory that processes share, and views of files."""

import mmap
import os
import sys
import tempfile
import weakref

from pelton.platform.posix import native
from pelton.platform.posix.libc import last_error, libc

assert sys.platform != "win32"

_MAP_FIXED, _PROT_NONE = 0x10, 0


class SharedMemory:
    """A sparse file with no name, which therefore can't outlive the processes that hold it.

    A worker opens its parent's by the `key`. All is unmapped when the last reference goes.
    """

    def __init__(self, key: str = "") -> None:
        self.descriptor = int(key) if key else _new_file()
        self.key = str(self.descriptor)
        self._reserved: list[tuple[int, int]] = []
        weakref.finalize(self, _release, self.descriptor, self._reserved).atexit = False

    def grow(self, size: int, step: int) -> tuple[int, int]:
        """Add a segment of whole steps that holds `size` bytes. Return its offset and its size."""
        start, size = os.fstat(self.descriptor).st_size, -(-size // step) * step
        os.ftruncate(self.descriptor, start + size)
        return start, size

    def map(self, offset: int, size: int, alignment: int) -> int:
        """Map a segment, and return its address. Huge pages need that to be aligned."""
        room = size + alignment
        start = _mapped(0, room, _PROT_NONE, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1, 0)
        self._reserved.append((start, room))
        base, access = -(-start // alignment) * alignment, mmap.PROT_READ | mmap.PROT_WRITE
        return _mapped(base, size, access, mmap.MAP_SHARED | _MAP_FIXED, self.descriptor, offset)

    def give_back(self, offset: int, address: int, size: int) -> None:
        """Return pages to the system. They can be used again, but what they held is lost."""
        native.free_pages(self.descriptor, offset, address, size)


# Backs an aligned range with one page, and tells whether the system can.
use_huge_page = native.use_huge_page


def map_file(descriptor: int, size: int, *, is_writable: bool) -> int:
    """Map the start of a file, which may then be closed. Return the address."""
    return _mapped(0, size, mmap.PROT_READ | mmap.PROT_WRITE * is_writable, mmap.MAP_SHARED, descriptor, 0)


def unmap_file(address: int, size: int) -> None:
    libc.munmap(address, size)


def let_go(address: int, size: int) -> None:
    """Take the pages of a mapped file out of this process. They can still be read."""
    libc.madvise(address, size, mmap.MADV_DONTNEED)


def _new_file() -> int:
    if (descriptor := native.new_memory_file()) is None:
        descriptor, path = tempfile.mkstemp(prefix="pelton-")
        os.unlink(path)
    return descriptor


def _mapped(address: int, size: int, access: int, flags: int, descriptor: int, offset: int) -> int:
    mapped: int = libc.mmap(address, size, access, flags, descriptor, offset)
    if mapped == -1:
        raise last_error()
    return mapped


def _release(descriptor: int, reserved: list[tuple[int, int]]) -> None:
    for start, size in reserved:
        libc.munmap(start, size)
    os.close(descriptor)
