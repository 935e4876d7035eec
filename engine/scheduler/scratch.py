"""A task's working memory."""

from collections import defaultdict
from functools import partial
from typing import Any

from pelton.kernels.vectors.buffers import PADDING, Buffer
from pelton.memory.mapping import Block, Mapping
from pelton.scheduler.task import Parent, Start, next_slab_bytes

# A buffer's `address` and `give_back`, which are made once and passed on to each of its users.
_Attributes = dict[str, Any]


class Scratch:
    """Hands out the buffer freed last, which is the likeliest to be in the CPU's cache.

    Small buffers are cut from slabs, and last until the task ends. Past the task's share, free buffers serve
    smaller requests too, and large ones go back to the parent.
    """

    def __init__(self, start: Start, mapping: Mapping, parent: Parent) -> None:
        self._mapping, self._parent = mapping, parent
        self._slab, self._slab_used, self._slab_bytes = start.scratch, 0, start.slab_bytes
        self._bytes_left = start.share
        self._free: defaultdict[int, list[_Attributes]] = defaultdict(list)
        self._large: dict[int, Block] = {}

    def allocate(self, size: int) -> int:
        # Four sizes to each doubling: few enough for reuse, and a fifth wasted at most.
        step = 1 << (size >> 3 | 128).bit_length()
        rounded = -(-size // step) * step
        home = self._free[rounded]
        attributes = home.pop() if home else self._another(rounded)
        buffer = Buffer(attributes["address"])
        buffer.__dict__ = attributes
        return buffer

    def _another(self, size: int) -> _Attributes:
        if size > self._bytes_left and (
            fitting := [own for own, free in self._free.items() if free and size < own <= 2 * size]
        ):
            return self._free[min(fitting)].pop()
        attributes: _Attributes = {"address": self._extend(size + PADDING)}
        attributes["give_back"] = partial(self._free[size].append, attributes)
        return attributes

    def _extend(self, size: int) -> int:
        self._bytes_left -= size
        if self._slab is None or self._slab_used + size > self._slab.size:
            if self._bytes_left < 0:
                self._give_back()
            if size > self._slab_bytes // 4:
                block = self._parent.reserve(size, True)
                self._large[address := self._mapping.address(block)] = block
                return address
            self._slab = self._parent.reserve(next_slab_bytes(self._slab, size, self._slab_bytes), True)
            self._slab_used = 0
        self._slab_used += size
        return self._mapping.address(self._slab) + self._slab_used - size

    def _give_back(self) -> None:
        blocks = []
        for free in self._free.values():
            for at in reversed(range(len(free))):
                if free[at]["address"] in self._large:
                    blocks.append(self._large.pop(free.pop(at)["address"]))
        if blocks:
            self._bytes_left += sum(block.size for block in blocks)
            self._parent.give_back(blocks)
