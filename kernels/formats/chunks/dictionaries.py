"""Gives a column of texts a dictionary, if its values repeat enough."""

from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import I64, U32, Bools, Texts
from pelton.kernels.keys.packing import KeyLayout
from pelton.kernels.vectors.buffers import allocate, zeroed
from pelton.kernels.vectors.comparing import texts_equal
from pelton.kernels.vectors.vector import AnyVector, Selection, Vector

_LEAST_ROWS, _ROWS_PER_ENTRY = 1024, 4
# If nearly all of the first rows differ, the rest aren't looked at.
_TRIAL_ROWS, _MOST_TRIAL_ENTRIES = 4096, 3700


def with_dictionary(column: AnyVector) -> tuple[Vector, Selection | None]:
    """Return flat entries and each row's code, or else the flat column and None."""
    entries, codes = column.encoded()
    if codes and entries.rows * _ROWS_PER_ENTRY <= codes.rows:
        return entries.flat(), codes
    texts = column.flat()
    if texts.rows < _LEAST_ROWS:
        return texts, None
    if texts.rows > 2 * _TRIAL_ROWS and not _coded(texts.slice(0, _TRIAL_ROWS), _MOST_TRIAL_ENTRIES):
        return texts, None
    return _coded(texts, texts.rows // _ROWS_PER_ENTRY) or (texts, None)


def _coded(texts: Vector, most: int) -> tuple[Vector, Selection] | None:
    rows, capacity = texts.rows, 2 << most.bit_length()
    hashes = KeyLayout([texts.type], [False]).hashes(texts.data, rows)
    slots, firsts, codes = (
        zeroed(U32.width * capacity),
        allocate(U32.width * most),
        allocate(U32.width * rows),
    )
    count = _assign_codes(
        texts.data, texts.validity(), hashes, rows, slots, capacity - 1, most, firsts, codes
    )
    return (texts.gather(Selection(firsts, count)), Selection(codes, rows)) if count else None


@kernel
def _assign_codes(
    texts: Texts,
    valid: Bools,
    hashes: I64,
    rows: int,
    slots: U32,
    mask: int,
    most: int,
    firsts: U32,
    codes: U32,
) -> int:
    """Write each row's code and each code's first row. Returns their number, or 0 if it passes `most`.

    A slot holds a code plus one. NULL has the slot of the hash 0, or one after that.
    """
    count = 0
    for row in range(rows):
        slot = hashes[row] * valid[row] & mask
        while slots[slot]:
            first = firsts[slots[slot] - 1]
            if valid[first] == valid[row] and (not valid[row] or texts_equal(texts[first], texts[row])):
                break
            slot = slot + 1 & mask
        if not slots[slot]:
            if count == most:
                return 0
            firsts[count] = row
            count += 1
            slots[slot] = count
        codes[row] = slots[slot] - 1
    return count
