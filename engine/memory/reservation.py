"""A hold on some bytes, in shared memory or on disk."""

from pelton.kernels.vectors.buffers import HeapBuffer
from pelton.memory.mapping import IN_PROCESS, Block
from pelton.planner.errors import OutOfMemoryException


class MemoryRefusedError(OutOfMemoryException):
    """The limit leaves no room, even with all else spilled. Its text is a clause about what asked."""


class Reservation:
    """A hold on a `block`, which is then neither reused nor moved. On disk it has no `address`."""

    def __init__(self, block: Block, address: int = 0) -> None:
        self.block, self.address = block, address

    def locate(self, part: Block) -> Block:
        """Find where some of its bytes are now, given where they were at any time."""
        return self.block.part(part.offset - part.reservation, part.size)

    def address_of(self, part: Block) -> int:
        return self.address + part.offset - self.block.offset

    def give_away(self) -> None:
        """Hand the memory to the caller as a result, so that it no longer counts against the limit."""


class OnHeap(Reservation):
    """A few bytes that only this process needs, which are quicker to have than a block of the arena."""

    def __init__(self, size: int) -> None:
        address = HeapBuffer.of(size)
        super().__init__(Block(IN_PROCESS, 0, address, address, size), address)
