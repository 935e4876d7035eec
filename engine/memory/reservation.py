"""A hold on some bytes, in shared memory or on disk."""

from pelton.memory.mapping import Block
from pelton.planner.common.errors import OperationalError


class MemoryRefusedError(OperationalError):
    """The limit leaves no room, even with all else spilled. Its text is a clause about what asked."""


class Reservation:
    """While it is held, `block` is neither reused nor moved. On disk it has no `address`."""

    def __init__(self, block: Block, address: int = 0) -> None:
        self.block, self.address = block, address

    def locate(self, part: Block) -> Block:
        """Where some of its bytes are now, given where they were at any time."""
        return self.block.part(part.offset - part.reservation, part.size)

    def give_away(self) -> None:
        """The caller keeps this memory as a result, which no longer counts against the limit."""
