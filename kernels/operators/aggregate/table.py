"""A worker's private table of groups.

Rows lie side by side in the order they were added: the key's hash, the packed key, then the states. `slots`
is an open-addressed index into them, at most a quarter full: each is 32 bits, and 0 or the row's number plus
one, under as many bits of the hash as there is room for. Texts in rows point into the table's own heap,
except while a batch is being added. The contents of growing states lie in `chunks`, and never move.

Between two clears, a table either finds keys or appends them. Appended rows are in no slot, and may repeat.
"""

import ctypes
from collections.abc import Sequence

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I64, INLINE_BYTES, U8, U32, VIEW_BYTES, Record
from pelton.kernels.compiler.primitives import (
    advanced,
    choose,
    copy_bytes,
    fill_bytes,
    is_below,
    prefetch,
    shift_right,
)
from pelton.kernels.functions.aggregate.growing import Chunks
from pelton.kernels.keys.packing import keys_equal
from pelton.kernels.operators.aggregate.keys import HASH_BYTES, GroupKeys
from pelton.kernels.vectors import moves
from pelton.kernels.vectors.buffers import PADDING, HeapBuffer, allocate, zeroed
from pelton.kernels.vectors.moves import TEXTS_AHEAD, prefetch_text
from pelton.kernels.vectors.vector import MOST_BATCH_ROWS, Selection

_BLOCK_ROWS = 128
_SLOTS_PER_ROW = 4
_SLOT_BITS = 0xFFFFFFFF
# A merge sees one value of the hash's top ten bits, so tags end below those.
_TAG_SHIFT = 22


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


class RowShape:
    """Rows that are `stride` bytes long, with text views at the offsets in `texts`."""

    def __init__(self, stride: int, texts: list[int]) -> None:
        self.stride, self.texts = stride, texts

    def text_bytes(self, rows: int, count: int, texts: Sequence[int]) -> int:
        return sum(moves.text_bytes(rows + offset, self.stride, count, INLINE_BYTES) for offset in texts)

    def copy_texts(self, rows: int, count: int, texts: Sequence[int], heap: int, base: int) -> int:
        for offset in texts:
            heap = moves.copy_texts(rows + offset, self.stride, count, 0, heap, base)
        return heap


class RowLayout(RowShape):
    """The layout of a group table's rows. `state_texts` and `contents` are offsets among the states."""

    def __init__(
        self, keys: GroupKeys, state_bytes: int, state_texts: Sequence[int], contents: Sequence[int]
    ) -> None:
        self.keys = keys
        self.states = HASH_BYTES + 8 * keys.words
        self.key_texts = [HASH_BYTES + VIEW_BYTES * index for index in range(keys.texts)]
        self.state_texts = [self.states + offset for offset in state_texts]
        texts = self.key_texts + self.state_texts + [self.states + offset for offset in contents]
        super().__init__(self.states + state_bytes, texts)


class GroupTable:
    def __init__(self, layout: RowLayout, capacity: int = 256) -> None:
        self.layout = layout
        self._record = HeapBuffer.of(Table.size)
        self._table = table = Table.view(self._record)
        table.stride, table.words, table.texts = layout.stride, layout.keys.words, layout.keys.texts
        self.rows = self.heap = self._slots = self._adopted = 0
        self.is_distinct, self.chunks = True, Chunks()
        self._resize(capacity)

    @property
    def count(self) -> int:
        return self._table.count

    @property
    def bytes_in_use(self) -> int:
        table = self._table
        return table.count * (table.stride + _SLOTS_PER_ROW * U32.width) + table.heap_next - table.heap

    def find(self, keys: int, key_step: int, hashes: int, hash_step: int, rows: int) -> Selection:
        """Each key's row, added with empty states if it is new. Call `adopt_texts` before the keys go."""
        groups, done = allocate(4 * rows), 0
        while True:
            place = keys + done * key_step, key_step, hashes + done * hash_step, hash_step
            done += _find_groups(self._record, *place, rows - done, groups + 4 * done)
            if done == rows:
                return Selection(groups, rows)
            self._resize(self._table.capacity * (4 if self._table.capacity < 1 << 16 else 2))

    def append(self, keys: int, hashes: int, rows: int) -> Selection:
        """A new row with empty states for each key, without looking for an equal one."""
        first, self.is_distinct = self.count, False
        if first + rows > self._table.capacity:
            self._resize(max(first + rows, 2 * self._table.capacity))
        _append_rows(self._record, keys, hashes, rows)
        return Selection.span(first, rows)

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
            texts = layout.key_texts + layout.state_texts
            size = 2 * layout.text_bytes(self.rows, self.count, texts) + 4096
            heap, table = allocate(size), self._table
            table.heap, table.heap_end = heap, heap + size
            table.heap_next = layout.copy_texts(self.rows, self.count, texts, heap, 0)
            self.heap = heap

    def truncate(self, count: int) -> None:
        """Forget all but the first `count` groups."""
        self._table.count = self._adopted = count
        self._resize(self._table.capacity)

    def clear(self) -> None:
        """Remove all groups. A large table that is used less shrinks, so that its slots fit the cache."""
        table = self._table
        is_oversized = table.capacity > 2 * max(table.count, MOST_BATCH_ROWS)
        table.count = self._adopted = 0
        table.heap_next, self.chunks = table.heap, Chunks()
        if is_oversized:
            self._resize(MOST_BATCH_ROWS)
        elif self.is_distinct:
            ctypes.memset(table.slots, 0, U32.width * (table.mask + 1))
        self.is_distinct = True

    def _resize(self, capacity: int) -> None:
        table = self._table
        slot_count = 1 << (_SLOTS_PER_ROW * capacity - 1).bit_length()
        rows = allocate(capacity * table.stride)
        ctypes.memmove(rows, self.rows, table.count * table.stride)
        self.rows, self._slots = rows, zeroed(U32.width * slot_count)
        table.rows, table.capacity, table.slots, table.mask = rows, capacity, self._slots, slot_count - 1
        if self.is_distinct:
            _index_rows(self._record)


@helper
def _start_row(row: I64, stride: int, hash: int, key: I64, words: int) -> None:
    """Write a new row's hash, key and empty states. It may write past the row, where none is yet."""
    if stride <= PADDING:
        fill_bytes(row, 0, PADDING)
    else:
        fill_bytes(row, 0, stride)
    row[0], row[1] = hash, key[0]
    if words == 2:
        row[2] = key[1]
    elif words > 2:
        copy_bytes(row + 1, key, 8 * words)


@kernel
def _append_rows(table: Table, keys: I64, hashes: I64, rows: int) -> None:
    stride, words = table.stride, table.words
    first = I64(table.rows + table.count * stride)
    for row in range(rows):
        _start_row(advanced(first, row * stride), stride, hashes[row], keys + row * words, words)
    table.count += rows


@kernel
def _find_groups(
    table: Table, keys: I64, key_step: int, hashes: I64, hash_step: int, rows: int, groups: U32
) -> int:
    """Find or add each key's group. Returns how many it placed, fewer than `rows` if the table filled."""
    # The commonest keys get loops of their own, with these numbers as constants.
    words, texts = table.words, table.texts
    if words == 1:
        return _place(table, keys, key_step, hashes, hash_step, rows, groups, 1, 0)
    if words == 2 and texts == 0:
        return _place(table, keys, key_step, hashes, hash_step, rows, groups, 2, 0)
    if words == 2:
        return _place(table, keys, key_step, hashes, hash_step, rows, groups, 2, 1)
    return _place(table, keys, key_step, hashes, hash_step, rows, groups, words, texts)


@helper
def _tag(hash: int, mask: int) -> int:
    return shift_right(hash, _TAG_SHIFT) & _SLOT_BITS & ~mask


@helper
def _holds(row: I64, hash: int, key: I64, words: int, texts: int) -> bool:
    return row[0] == hash and keys_equal(key, row + 1, words, texts, 0)


@helper
def _place(
    table: Table,
    keys: I64,
    key_step: int,
    hashes: I64,
    hash_step: int,
    rows: int,
    groups: U32,
    words: int,
    texts: int,
) -> int:
    """Find groups a block at a time: guess each key's row and start loading it, then check the guesses.

    Most keys are in one of their first two slots, and choosing between those takes no branch.
    """
    slots, mask, stride = U32(table.slots), table.mask, table.stride
    before_first = I64(table.rows - table.stride)
    for start in range(0, rows, _BLOCK_ROWS):
        end = min(start + _BLOCK_ROWS, rows)
        for row in range(start, end):
            hash = advanced(hashes, row * hash_step)[0]
            first, second = slots[hash & mask] ^ _tag(hash, mask), slots[hash + 1 & mask] ^ _tag(hash, mask)
            groups[row] = guess = choose(first <= mask, first, choose(second <= mask, second, 0))
            prefetch(advanced(before_first, guess * stride + HASH_BYTES))
        for text in range(texts):
            # The block's first key stands for the rest in whether their texts lie elsewhere.
            is_long = advanced(keys, start * key_step)[2 * text] & 0xFFFFFFFF > INLINE_BYTES
            for row in range(start, end if is_long else start):
                if groups[row]:
                    prefetch_text(advanced(before_first, groups[row] * stride + HASH_BYTES) + 2 * text, 0)
        ahead = choose(end + _BLOCK_ROWS <= rows, _BLOCK_ROWS * hash_step, 0)
        for row in range(start, end):
            key, hashed = advanced(keys, row * key_step), advanced(hashes, row * hash_step)
            guess = groups[row]
            prefetch(slots + (advanced(hashed, ahead)[0] & mask))
            if not (guess and _holds(advanced(before_first, guess * stride), hashed[0], key, words, texts)):
                guess = _search(table, key, hashed[0], words, texts)
                if not guess:
                    return row
            groups[row] = guess - 1
    return rows


@helper
def _search(table: Table, key: I64, hash: int, words: int, texts: int) -> int:
    """The number, plus one, of the key's row, which is added if need be. 0 if there is no room."""
    slots, mask, stride, count = U32(table.slots), table.mask, table.stride, table.count
    position, tag = hash & mask, _tag(hash, mask)
    while slots[position]:
        found = slots[position] ^ tag
        if found <= mask and _holds(I64(table.rows + (found - 1) * stride), hash, key, words, texts):
            return found
        position = position + 1 & mask
    if count == table.capacity:
        return 0
    slots[position], table.count = tag | count + 1, count + 1
    _start_row(I64(table.rows + count * stride), stride, hash, key, words)
    return count + 1


@kernel
def _index_rows(table: Table) -> None:
    slots, mask = U32(table.slots), table.mask
    for group in range(table.count):
        hash = I64(table.rows + group * table.stride)[0]
        coming = I64(table.rows + min(group + _BLOCK_ROWS, table.count - 1) * table.stride)[0]
        prefetch(slots + (coming & mask))
        position = hash & mask
        while slots[position]:
            position = position + 1 & mask
        slots[position] = _tag(hash, mask) | group + 1


@kernel
def _adopt(table: Table, views: U8, groups: int, count: int) -> int:
    """Copy in the texts of the rows in `groups`, or if 0 the first `count`. Returns whether they fit."""
    for index in range(count):
        view = I64(views + (U32(groups)[index] if groups else index) * table.stride)
        length = view[0] & 0xFFFFFFFF
        if not groups:
            prefetch_text(I64(views + min(index + TEXTS_AHEAD, count - 1) * table.stride), 0)
        if length > INLINE_BYTES and not is_below(view[1] - table.heap, table.heap_end - table.heap):
            if length > table.heap_end - table.heap_next:
                return 0
            copy_bytes(table.heap_next, view[1], length)
            view[1] = table.heap_next
            table.heap_next += length
    return 1
