"""Working memory. A buffer is an address that returns to its pool when the last reference to it goes.

So whatever points into a buffer holds it, and no address outlives its memory. Arithmetic on a buffer gives
a plain int, which holds nothing. Every buffer has `PADDING` spare bytes, which kernels may read and write.
"""

import ctypes
import struct
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from operator import attrgetter

PADDING = 64


class Buffer(int):
    give_back: Callable[[], object] = int  # Does nothing, for a buffer whose making was interrupted.

    # No Python code may run here: a KeyboardInterrupt that is raised inside a finalizer is dropped.
    __del__ = property(attrgetter("give_back"))


class HeapBuffer(int):
    """A buffer from Python's own heap, for small work outside any query."""

    memory: object

    @classmethod
    def of(cls, size: int, content: bytes = b"") -> "HeapBuffer":
        memory = bytearray(size + PADDING)
        memory[: len(content)] = content
        buffer = cls(ctypes.addressof(ctypes.c_char.from_buffer(memory)))
        buffer.memory = memory
        return buffer

    @classmethod
    def of_words(cls, numbers: Sequence[int]) -> "HeapBuffer":
        return cls.of(8 * len(numbers), struct.pack(f"{len(numbers)}q", *numbers))


allocator: ContextVar[Callable[[int], int]] = ContextVar("allocator", default=HeapBuffer.of)


def allocate(size: int) -> int:
    """An uninitialised buffer from the running task's pool."""
    return allocator.get()(size)


def zeroed(size: int) -> int:
    buffer = allocate(size)
    ctypes.memset(buffer, 0, size)
    return buffer


def aligned(size: int) -> int:
    """`size` rounded up to whole cache lines."""
    return -(-size // 64) * 64


class _Filled:
    """A shared, read-only run of one byte, which grows to any size asked."""

    def __init__(self, byte: int) -> None:
        self._byte = bytes([byte])
        self._largest = 0, HeapBuffer.of(0)

    def __call__(self, size: int) -> int:
        capacity, buffer = self._largest
        return buffer if size <= capacity else self._at_least(size)[1]

    def before_zero(self, size: int) -> tuple[int, object]:
        """The address of `size` of the bytes and then a zero, and what holds them."""
        capacity, buffer = self._at_least(size)
        return buffer + capacity - size, buffer

    def _at_least(self, size: int) -> tuple[int, HeapBuffer]:
        largest = self._largest
        if size > largest[0]:
            capacity = max(size, 2 * largest[0])
            self._largest = largest = capacity, HeapBuffer.of(capacity, self._byte * capacity)
        return largest


zeros, ones = _Filled(0), _Filled(1)
