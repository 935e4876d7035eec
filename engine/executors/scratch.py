"""A task's working memory."""

from collections import defaultdict
from functools import partial

from pelton.executors.task import Parent, Start, next_slab_bytes
from pelton.kernels.vectors.buffers import PADDING, Buffer
from pelton.memory.mapping import Block, Mapping


class Scratch:
    """Hands out the buffer freed last, which is the likeliest to be in the CPU's cache.

    Small buffers are cut from slabs, and last until the task ends. Past the task's share, free buffers serve
    smaller requests too, and large ones go back to the parent.
    """

    def __init__(self, start: Start, mapping: Mapping, parent: Parent) -> None:
        self._mapping, self._parent = mapping, parent
        self._slab, self._slab_used, self._slab_bytes = start.scratch, 0, start.slab_bytes
        self._bytes_left = start.share
        self._free: defaultdict[int, list[int]] = defaultdict(list)
        self._large: dict[int, Block] = {}

    def allocate(self, size: int) -> int:
        # Four sizes to each doubling: few enough for reuse, and a fifth wasted at most.
        step = 1 << max((size >> 3).bit_length(), 8)
        rounded = -(-size // step) * step
        home = self._free[rounded]
        if not home and rounded > self._bytes_left:
            fitting = [own for own, free in self._free.items() if free and rounded < own <= 2 * rounded]
            home = self._free[min(fitting, default=rounded)]
        address = home.pop() if home else self._extend(rounded + PADDING)
        buffer = Buffer(address)
        buffer.give_back = partial(home.append, address)
        return buffer

    def _extend(self, size: int) -> int:
        self._bytes_left -= size
        if self._slab_used + size > self._slab.size:
            if self._bytes_left < 0:
                self._give_back()
            if size > self._slab_bytes // 4:
                block = self._parent.lease(size, True)
                self._large[address := self._mapping.address(block)] = block
                return address
            self._slab = self._parent.lease(next_slab_bytes(self._slab, size, self._slab_bytes), True)
            self._slab_used = 0
        self._slab_used += size
        return self._mapping.address(self._slab) + self._slab_used - size

    def _give_back(self) -> None:
        blocks = []
        for free in self._free.values():
            for address in [address for address in free if address in self._large]:
                free.remove(address)
                blocks.append(self._large.pop(address))
        if blocks:
            self._bytes_left += sum(block.size for block in blocks)
            self._parent.give_back(blocks)
