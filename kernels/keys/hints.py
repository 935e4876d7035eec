"""A hash table from a key to the ids of the rows that may have it.

A slot is one word: 24 bits of the key's hash, over 40 bits that hold a row's id plus one. It is 0 while free.
Slots are probed linearly, and never cleared. So whoever finds an id must check that row's key.
"""

from collections.abc import Sequence

from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import I64, U32, Bools
from pelton.kernels.compiler.primitives import prefetch
from pelton.kernels.keys.packing import KeyLayout, keys_equal
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.vector import Selection, Vector

_ID_BITS = (1 << 40) - 1
_ROWS_AHEAD = 16


@kernel
def probe(
    slots: I64, mask: int, hashes: I64, valid: Bools, ids: int, rows: int, room: int, found: I64, place: I64
) -> int:
    """List each row beside each id that may have its key, and add the rows' own `ids` if there are any.

    It starts at the row `place[0]`, and leaves there the first row whose pairs found no `room`. Returns how
    many pairs are in `found`.
    """
    count = 0
    for row in range(place[0], rows):
        if not valid[row]:
            continue
        prefetch(slots + (hashes[min(row + _ROWS_AHEAD, rows - 1)] & mask))
        tag, slot, before = hashes[row] & ~_ID_BITS, hashes[row] & mask, count
        own = tag | I64(ids)[row] + 1 if ids else 0
        is_missing = own != 0
        while slots[slot]:
            if slots[slot] == own:
                is_missing = False
            elif slots[slot] & ~_ID_BITS == tag:
                if count == room:
                    place[0] = row
                    return before
                found[2 * count], found[2 * count + 1] = row, (slots[slot] & _ID_BITS) - 1
                count += 1
            slot = slot + 1 & mask
        if is_missing:
            slots[slot] = own
    place[0] = rows
    return count


def same_keys(ours: Sequence[Vector], theirs: Sequence[Vector]) -> Selection:
    """The rows in which two lists of flat, comparable columns agree."""
    layout, rows = KeyLayout([vector.type for vector in ours], [True] * len(ours)), ours[0].rows
    chosen = allocate(U32.width * rows)
    left, right = layout.pack(ours, rows), layout.pack(theirs, rows)
    return Selection(chosen, _select_same(left, right, layout.words, layout.texts, rows, chosen))


@kernel
def _select_same(left: I64, right: I64, words: int, texts: int, rows: int, chosen: U32) -> int:
    count = 0
    for row in range(rows):
        chosen[count] = row
        count += keys_equal(left + row * words, right + row * words, words, texts, 0)
    return count
