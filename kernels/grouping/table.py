"""A worker's private table of groups.

Rows lie side by side in the order they were added: the key's hash, the packed key, then the states. `slots`
is an open-addressed index into them, at most half full: each is 0, or the hash's high half over the row's
number plus one. Texts in rows point into the table's own heap, except while a batch is being added.
"""

import ctypes
from collections.abc import Sequence

from pelton.kernels.keys import KeyLayout, keys_equal
from pelton.kernels.native.declare import kernel
from pelton.kernels.native.memory import I64, INLINE_BYTES, U8, U32, VIEW_BYTES, Record
from pelton.kernels.native.primitives import advanced, copy_bytes, is_below, prefetch
from pelton.kernels.vectors import moves
from pelton.kernels.vectors.buffers import HeapBuffer, allocate, zeroed
from pelton.kernels.vectors.vector import Selection

HASH_BYTES = 8
_LOOKAHEAD = 12
_ROW_BITS = 0xFFFFFFFF


class Table(Record):
    slots: int
    mask: int
    rows: int
    stride: int
    count: int
    capacity: int
    words: int
    texts: int
    heap: int
    heap_next: int
    heap_end: int


class RowLayout:
    def __init__(self, keys: KeyLayout, state_bytes: int, state_texts: Sequence[int]) -> None:
        self.keys = keys
        self.states = HASH_BYTES + 8 * keys.words
        self.stride = self.states + state_bytes
        self.key_texts = [HASH_BYTES + VIEW_BYTES * index for index in range(keys.texts)]
        self.state_texts = [self.states + offset for offset in state_texts]
        self.texts = self.key_texts + self.state_texts

    def text_bytes(self, rows: int, count: int) -> int:
        return sum(moves.text_bytes(rows + offset, self.stride, count, INLINE_BYTES) for offset in self.texts)

    def copy_texts(self, rows: int, count: int, heap: int, base: int) -> int:
        for offset in self.texts:
            heap = moves.copy_texts(rows + offset, self.stride, count, 0, heap, base)
        return heap


class GroupTable:
    def __init__(self, layout: RowLayout, capacity: int = 256) -> None:
        self.layout = layout
        self._record = HeapBuffer.of(Table.size)
        self._table = table = Table.view(self._record)
        table.stride, table.words, table.texts = layout.stride, layout.keys.words, layout.keys.texts
        self.rows = self.heap = self._slots = self._adopted = 0
        self._resize(capacity)

    @property
    def count(self) -> int:
        return self._table.count

    @property
    def bytes_in_use(self) -> int:
        table = self._table
        return table.count * (table.stride + 16) + table.heap_next - table.heap

    def find(self, keys: int, key_step: int, hashes: int, hash_step: int, rows: int) -> Selection:
        """Each key's row, added with empty states if it is new. Call `adopt_texts` before the keys go."""
        groups, done = allocate(4 * rows), 0
        while True:
            place = keys + done * key_step, key_step, hashes + done * hash_step, hash_step
            done += _find_groups(self._record, *place, rows - done, groups + 4 * done)
            if done == rows:
                return Selection(groups, rows)
            self._resize(self._table.capacity * (4 if self._table.capacity < 1 << 16 else 2))

    def adopt_texts(self, touched: Selection) -> None:
        """Copy in the texts that new keys, and the states of the `touched` rows, still point to."""
        layout, first = self.layout, self._adopted
        self._adopted = self.count
        added = self.rows + first * layout.stride
        fitted = all(
            _adopt(self._record, added + at, 0, self.count - first) for at in layout.key_texts
        ) and all(
            _adopt(self._record, self.rows + at, touched.data, touched.rows) for at in layout.state_texts
        )
        if not fitted:  # A new heap takes only the live texts, so those that states have replaced go.
            size = 2 * layout.text_bytes(self.rows, self.count) + 4096
            heap, table = allocate(size), self._table
            table.heap, table.heap_end = heap, heap + size
            table.heap_next = layout.copy_texts(self.rows, self.count, heap, 0)
            self.heap = heap

    def clear(self) -> None:
        table = self._table
        table.count = self._adopted = 0
        table.heap_next = table.heap
        ctypes.memset(table.slots, 0, 8 * (table.mask + 1))

    def _resize(self, capacity: int) -> None:
        table = self._table
        slot_count = 1 << (2 * capacity - 1).bit_length()
        rows = allocate(capacity * table.stride)
        ctypes.memmove(rows, self.rows, table.count * table.stride)
        self.rows, self._slots = rows, zeroed(8 * slot_count)
        table.rows, table.capacity, table.slots, table.mask = rows, capacity, self._slots, slot_count - 1
        _index_rows(self._record)


@kernel
def _find_groups(
    table: Table, key: I64, key_step: int, hashes: I64, hash_step: int, rows: int, groups: U32
) -> int:
    """Returns how many keys it placed, which is fewer than `rows` if the table filled up."""
    slots, mask, stride, words, texts = I64(table.slots), table.mask, table.stride, table.words, table.texts
    first, count = I64(table.rows), table.count
    for row in range(rows):
        hash = hashes[0]
        if row + _LOOKAHEAD < rows:
            prefetch(slots + (advanced(hashes, _LOOKAHEAD * hash_step)[0] & mask))
        position = hash & mask
        while True:
            slot = slots[position]
            group = (slot & _ROW_BITS) - 1
            if slot == 0:
                if count == table.capacity:
                    table.count = count
                    return row
                group, count = count, count + 1
                slots[position] = hash & ~_ROW_BITS | count
                added = advanced(first, group * stride)
                added[0] = hash
                for word in range(1, stride >> 3):
                    added[word] = key[word - 1] if word <= words else 0
                break
            if (slot ^ hash) >> 32 == 0 and keys_equal(
                key, advanced(first, group * stride) + 1, words, texts, 0
            ):
                break
            position = position + 1 & mask
        groups[row] = group
        key, hashes = advanced(key, key_step), advanced(hashes, hash_step)
    table.count = count
    return rows


@kernel
def _index_rows(table: Table) -> int:
    slots, mask = I64(table.slots), table.mask
    for group in range(table.count):
        hash = I64(table.rows + group * table.stride)[0]
        position = hash & mask
        while slots[position]:
            position = position + 1 & mask
        slots[position] = hash & ~_ROW_BITS | group + 1
    return 0


@kernel
def _adopt(table: Table, views: U8, groups: int, count: int) -> int:
    """For the rows in `groups`, or the first `count` if it is 0. Returns whether the heap had room."""
    for index in range(count):
        view = I64(views + (U32(groups)[index] if groups else index) * table.stride)
        length = view[0] & 0xFFFFFFFF
        if length > INLINE_BYTES and not is_below(view[1] - table.heap, table.heap_end - table.heap):
            if length > table.heap_end - table.heap_next:
                return 0
            copy_bytes(table.heap_next, view[1], length)
            view[1] = table.heap_next
            table.heap_next += length
    return 1
