"""Which integers a join's build side holds, for scans to drop rows that can't match.

A narrow range gets a bit for each value, and is exact. A wide one gets a Bloom filter that sets three bits
of one word. Neither ever rejects a value that was added.
"""

import ctypes
from typing import TypeVar

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I64, U8, U32, Bools, Pointer
from pelton.kernels.compiler.primitives import atomic_or, choose, is_below, shift_right, wrapping_subtract
from pelton.kernels.keys.packing import hash_word
from pelton.kernels.vectors.moves import list_flagged, selecting
from pelton.kernels.vectors.vector import AnyVector, Selection, Vector, storage
from pelton.planner.common.frozen import frozen

Keys = TypeVar("Keys", bound=Pointer[int])

_EXACT_BITS_PER_ROW = 512
_ALWAYS_EXACT_BITS = 1 << 23
_ROWS_PER_BLOOM_WORD = 3


@frozen
class KeySet:
    least: int
    greatest: int
    words: int
    is_exact: bool

    @staticmethod
    def choose(rows: int, bounds: tuple[int, int], most_bytes: float) -> "KeySet":
        span = bounds[1] - bounds[0]
        if span < min(max(_EXACT_BITS_PER_ROW * rows, _ALWAYS_EXACT_BITS), 8 * most_bytes):
            return KeySet(*bounds, span // 64 + 1, True)
        return KeySet(*bounds, 1 << (rows // _ROWS_PER_BLOOM_WORD).bit_length(), False)

    @property
    def size(self) -> int:
        """The set's size in bytes, with a last word that stays zero for values out of range."""
        return 8 * (self.words + 1)

    def clear(self, bits: int) -> None:
        ctypes.memset(bits, 0, self.size)

    def add(self, bits: int, keys: Vector) -> None:
        _add(bits, self.least, self.words, self.is_exact, keys.data, keys.validity(), keys.rows)

    def select(self, bits: int, column: AnyVector) -> Selection:
        """List the rows whose key may be in the set."""
        keys, codes = column.encoded()
        rows = codes.rows if codes else keys.rows
        chosen, flags = Selection.room_with_flags(rows)
        own = keys.data, keys.valid, keys.rows, codes.data if codes else 0, rows, chosen, flags
        count = _select.of(storage(keys.type))(bits, self.least, self.words, self.is_exact, *own)
        return Selection(chosen, count)


@helper
def _exact_bit(key: int, words: int, least: int) -> tuple[int, int]:
    """The word that holds `key`, and its bit there."""
    offset = wrapping_subtract(key, least)
    word = shift_right(offset, 6)
    return choose(is_below(word, words), word, words), 1 << (offset & 63)


@helper
def _bloom_bits(key: int, words: int) -> tuple[int, int]:
    hash = hash_word(key)
    return hash >> 18 & words - 1, 1 << (hash & 63) | 1 << (hash >> 6 & 63) | 1 << (hash >> 12 & 63)


@helper
def _bits_of(key: int, least: int, words: int, is_exact: int) -> tuple[int, int]:
    return _exact_bit(key, words, least) if is_exact else _bloom_bits(key, words)


@helper
def _holds(bits: I64, least: int, words: int, is_exact: int, key: int) -> int:
    word, mask = _bits_of(key, least, words, is_exact)
    return int(bits[word] & mask == mask)


@kernel
def _select(
    bits: I64,
    least: int,
    words: int,
    is_exact: int,
    keys: Keys,
    valid: int,
    entries: int,
    codes: int,
    rows: int,
    chosen: U32,
    flags: U8,
) -> int:
    """List the rows that pass. Each has one of the `entries` keys by its code, unless `codes` is 0."""
    if not codes or 2 * entries <= rows:
        for entry in range(entries):
            flags[entry] = _holds(bits, least, words, is_exact, keys[entry])
        for entry in range(entries if valid else 0):
            flags[entry] &= U8(valid)[entry]
        if codes:
            return list_flagged(flags, entries, U32(codes), rows, chosen)
    elif is_exact:  # As a constant, it gives the commonest loop no branch.
        for row in range(rows):
            flags[row] = _holds(bits, least, words, 1, keys[U32(codes)[row]])
    else:
        for row in range(rows):
            flags[row] = _holds(bits, least, words, 0, keys[U32(codes)[row]])
    for row in range(rows if valid and codes else 0):
        flags[row] &= U8(valid)[U32(codes)[row]]
    return selecting(flags, flags, rows, 1, chosen)


@kernel
def _add(bits: I64, least: int, words: int, is_exact: int, keys: I64, valid: Bools, rows: int) -> None:
    # Neighbouring keys often share a word, and then one atomic write serves them all.
    pending_word, pending = 0, 0
    for row in range(rows):
        if valid[row]:
            word, mask = _bits_of(keys[row], least, words, is_exact)
            if word != pending_word:
                # Bits are only set, so an old word costs a needless atomic. Only later jobs test them.
                if bits[pending_word] & pending != pending:
                    atomic_or(bits + pending_word, pending)
                pending_word, pending = word, 0
            pending |= mask
    atomic_or(bits + pending_word, pending)
