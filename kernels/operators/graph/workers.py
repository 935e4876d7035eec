"""What graph code needs of the engine: shared memory, and kernels that run on all the workers."""

import ctypes
import struct
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from pelton.kernels.compiler.declare import Kernel


class Shared(Protocol):
    """Memory that lasts as long as this object. `address` holds only in the process that leads the query."""

    @property
    def address(self) -> int: ...


class Scratch(NamedTuple):
    """Memory of a task's own."""

    size: int


# A kernel gets an address for memory, and for a list the address of an array of its items.
Argument = int | Shared | Scratch | list[int | Shared]


class Workers(Protocol):
    def memory(self, size: int) -> Shared:
        """Allocate shared memory, which is uninitialised and padded as buffers are."""

    def run(self, kernel: Kernel, splits: int, steps: float, *arguments: Argument) -> None:
        """Call `kernel(split, *arguments)` for each split, and wait for all. `steps` is the work in all."""

    def check_interrupt(self) -> None: ...


def zeroed(workers: Workers, size: int) -> Shared:
    memory = workers.memory(size)
    ctypes.memset(memory.address, 0, size)
    return memory


def words_of(workers: Workers, numbers: Sequence[int]) -> Shared:
    memory = workers.memory(8 * len(numbers))
    ctypes.memmove(memory.address, struct.pack(f"{len(numbers)}q", *numbers), 8 * len(numbers))
    return memory
