"""Bounds checks for kernels, which use raw pointers: every buffer lies against a page that can't be touched.

So a kernel that strays from its buffer and that buffer's padding, or uses it after it is freed, ends the
process. Half the buffers are guarded at their start, and half at their end.
"""

import ctypes
import mmap
import random
import weakref
from collections import deque

from pelton.kernels.vectors.buffers import PADDING, HeapBuffer, allocator
from pelton.memory.mapping import libc, map_memory
from pelton.scheduler.scratch import Scratch

PAGE = mmap.PAGESIZE
libc.mprotect.argtypes = (ctypes.c_ssize_t, ctypes.c_size_t, ctypes.c_int)
_sides, _freed = random.Random(0), deque()


class _Pages:
    def __init__(self, size):
        length = -(-size // PAGE) * PAGE + 2 * PAGE
        start = map_memory(0, length, 0, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1, 0)
        libc.mprotect(start + PAGE, length - 2 * PAGE, mmap.PROT_READ | mmap.PROT_WRITE)
        self.address = start + PAGE if _sides.random() < 0.5 else start + length - PAGE - size
        weakref.finalize(self, _free, start, length).atexit = False


def _free(start, length):
    """The addresses stay out of use for a while."""
    libc.mprotect(start, length, 0)
    _freed.append((start, length))
    if len(_freed) > 1000:
        libc.munmap(*_freed.popleft())


def guarded(size, content=b""):
    pages = _Pages(size + PADDING)
    ctypes.memmove(pages.address, content, len(content))
    buffer = HeapBuffer(pages.address)
    buffer.memory = pages
    return buffer


def install():
    """For the rest of this process, and for tasks that run in it."""
    HeapBuffer.of = staticmethod(guarded)
    Scratch.allocate = lambda scratch, size: guarded(size)
    allocator.set(guarded)
