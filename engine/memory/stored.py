"""Bytes that outlive a query, and how a worker gets at them."""

import ctypes
import os
from collections.abc import Callable

from pelton.kernels.vectors.buffers import HeapBuffer
from pelton.memory.mapping import Block

# Up to this size, memory is on Python's heap, and a worker is sent a copy.
MOST_COPIED_BYTES = 16 << 10
ANY_PROCESS, NO_PROCESS = 0, -1


class StoredMemory:
    """`size` bytes at `address`, which `holder` keeps there. If they are shared, they are also a `block`.

    `let_go` gives back the pages of bytes that lie in a file. They can still be read.
    """

    __slots__ = ("_block", "_holder", "_process", "address", "let_go", "size")

    def __init__(
        self,
        address: int,
        size: int,
        holder: object,
        block: Block | None = None,
        let_go: Callable[[], None] | None = None,
    ) -> None:
        self.address, self.size, self.let_go = address, size, let_go
        self._holder, self._block, self._process = holder, block, os.getpid()

    @property
    def is_inherited(self) -> bool:
        """Whether it was made before a fork, by another process."""
        return self._process != os.getpid()

    @property
    def sender(self) -> int:
        """The process that can have workers read it. A forked child's map another file than its parent's."""
        return self._process if self._block else ANY_PROCESS if self.size <= MOST_COPIED_BYTES else NO_PROCESS

    def located(self, address_of: Callable[[Block], int]) -> int:
        """Return its address in this process, which may be a worker."""
        return self.address or (address_of(self._block) if self._block else 0)

    def __reduce__(self) -> tuple[object, ...]:
        if self._block:
            return _shared, tuple(self._block)
        return _copied, (ctypes.string_at(self.address, self.size),)


def _shared(*fields: int) -> StoredMemory:
    block = Block(*fields)
    return StoredMemory(0, block.size, None, block)


def _copied(content: bytes) -> StoredMemory:
    buffer = HeapBuffer.of(len(content), content)
    return StoredMemory(buffer, len(content), buffer)
