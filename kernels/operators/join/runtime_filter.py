"""Which integers a join's build side holds, for scans to drop rows that can't match.

A narrow range gets a bit for each value, and is exact. A wide one gets a Bloom filter that sets three bits
of one word. Neither ever rejects a value that was added.
"""

import ctypes

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I64, Bools
from pelton.kernels.compiler.primitives import atomic_or, choose, is_below, shift_right, wrapping_subtract
from pelton.kernels.declarations.scalar import call, native
from pelton.kernels.keys.packing import hash_word
from pelton.kernels.vectors.buffers import HeapBuffer
from pelton.kernels.vectors.vector import Vector
from pelton.planner.common.frozen import frozen
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.types import BIGINT, BIGINT_MAX, BOOLEAN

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

    def test(self, bits: int, key: Expr) -> Expr:
        body, numbers = (_is_in_bitmap, [self.least]) if self.is_exact else (_is_in_bloom, [])
        constants = [Literal(int(number), BIGINT) for number in (bits, self.words, *numbers)]
        return call(body, [key, *constants], BOOLEAN)


def bounds_of(keys: Vector) -> tuple[int, int] | None:
    """The least and greatest of 64-bit integers, or None if all are NULL."""
    result = HeapBuffer.of(16)
    _bounds(keys.data, keys.validity(), keys.rows, result)
    least, greatest = (ctypes.c_int64 * 2).from_address(result)
    return (least, greatest) if least <= greatest else None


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


@native()
def _is_in_bitmap(key: int, bits: int, words: int, least: int) -> bool:
    word, mask = _exact_bit(key, words, least)
    return I64(bits)[word] & mask != 0


@native()
def _is_in_bloom(key: int, bits: int, words: int) -> bool:
    word, mask = _bloom_bits(key, words)
    return I64(bits)[word] & mask == mask


@kernel
def _add(bits: I64, least: int, words: int, is_exact: int, keys: I64, valid: Bools, rows: int) -> None:
    # Neighbouring keys often share a word, and then one atomic write serves them all.
    pending_word, pending = 0, 0
    for row in range(rows):
        if valid[row]:
            word, mask = _exact_bit(keys[row], words, least) if is_exact else _bloom_bits(keys[row], words)
            if word != pending_word:
                # Bits are only set, so an old word costs a needless atomic. Only later jobs test them.
                if bits[pending_word] & pending != pending:
                    atomic_or(bits + pending_word, pending)
                pending_word, pending = word, 0
            pending |= mask
    atomic_or(bits + pending_word, pending)


@kernel
def _bounds(keys: I64, valid: Bools, rows: int, result: I64) -> None:
    least, greatest = BIGINT_MAX, -BIGINT_MAX - 1
    for row in range(rows):
        least = min(least, choose(valid[row], keys[row], BIGINT_MAX))
        greatest = max(greatest, choose(valid[row], keys[row], -BIGINT_MAX - 1))
    result[0], result[1] = least, greatest
