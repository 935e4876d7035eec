"""Bounds checks for kernels, which use raw pointers: every buffer lies against a page that can't be touched.

So a kernel that strays from its buffer and that buffer's padding, or uses it after it is freed, ends the
process. Half the buffers are guarded at their start, and half at their end.
"""

import ctypes
import mmap
import random
import sys
import weakref
from collections import deque

from pelton.kernels.vectors.buffers import PADDING, HeapBuffer, allocator
from pelton.scheduler.scratch import Scratch

PAGE = mmap.PAGESIZE
_sides, _freed = random.Random(0), deque()


if sys.platform == "win32":
    from pelton.platform.windows.api import VirtualAlloc

    _COMMIT, _RESERVE, _DECOMMIT, _RELEASE, _READ_AND_WRITE = 0x1000, 0x2000, 0x4000, 0x8000, 4
    _VirtualFree = ctypes.WinDLL("kernel32").VirtualFree
    _VirtualFree.argtypes = (ctypes.c_ssize_t, ctypes.c_size_t, ctypes.c_uint32)

    def _reserve(length):
        return VirtualAlloc(0, length, _RESERVE, _READ_AND_WRITE)

    def _allow(start, length):
        VirtualAlloc(start, length, _COMMIT, _READ_AND_WRITE)

    def _forbid(start, length):
        _VirtualFree(start, length, _DECOMMIT)

    def _release(start, length):
        _VirtualFree(start, 0, _RELEASE)

else:
    from pelton.platform.posix.libc import libc

    libc.mprotect.argtypes = (ctypes.c_ssize_t, ctypes.c_size_t, ctypes.c_int)
    _release = libc.munmap

    def _reserve(length):
        return libc.mmap(0, length, 0, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1, 0)

    def _allow(start, length):
        libc.mprotect(start, length, mmap.PROT_READ | mmap.PROT_WRITE)

    def _forbid(start, length):
        libc.mprotect(start, length, 0)


class _Pages:
    def __init__(self, size):
        length = -(-size // PAGE) * PAGE + 2 * PAGE
        start = _reserve(length)
        _allow(start + PAGE, length - 2 * PAGE)
        self.address = start + PAGE if _sides.random() < 0.5 else start + length - PAGE - size
        weakref.finalize(self, _free, start, length).atexit = False


def _free(start, length):
    """The addresses stay out of use for a while."""
    _forbid(start, length)
    _freed.append((start, length))
    if len(_freed) > 1000:
        _release(*_freed.popleft())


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
