"""Group and join keys, packed column by column into rows of whole words.

A packed key is its text views, then its other values from the widest down, then a validity byte for each
column that may be NULL. Padding and the value under a NULL are zero. So one kernel hashes and compares keys
of any types: word by word, except for texts that aren't inline.
"""

from collections.abc import Sequence

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I32, I64, I128, INLINE_BYTES, U8, U16, Bools, Pointer
from pelton.kernels.compiler.primitives import (
    advanced,
    bits_float,
    choose,
    compare_bytes,
    fill_bytes,
    folded_multiply,
    wrapping_add,
)
from pelton.kernels.declarations.scalar import call, native
from pelton.kernels.values.nested.building import retyped
from pelton.kernels.values.nested.encoding import canonical, has_twins
from pelton.kernels.vectors.buffers import HeapBuffer, allocate, ones
from pelton.kernels.vectors.comparing import NAN_BITS, interval_key
from pelton.kernels.vectors.moves import TEXTS_AHEAD, prefetch_text
from pelton.kernels.vectors.vector import Vector
from pelton.planner.logical.expressions import Expr
from pelton.planner.types import HUGEINT, INTERVAL, Family, SqlType

_BLOCK_BYTES = 16 << 10
_SEED = 0x243F6A8885A308D3
_MULTIPLIER = 0x5851F42D4C957F2D


def comparable(key: Expr) -> Expr:
    """`key` in a form whose bytes are equal exactly when the values are."""
    if key.type.family is Family.FLOAT:
        return call(_canonical_float, [key], key.type)
    if has_twins(key.type):
        return retyped(canonical(key), key.type)
    return call(_interval_length, [key], HUGEINT) if key.type is INTERVAL else key


@native()
def _canonical_float(number: float) -> float:
    return bits_float(NAN_BITS) if number != number else number + 0.0


@native()
def _interval_length(interval: int) -> int:
    return interval_key(interval)


class KeyLayout:
    def __init__(self, types: Sequence[SqlType], nullable: Sequence[bool]) -> None:
        self.types = types
        self.texts = sum(type.is_text for type in types)
        self._offsets = [0] * len(types)
        size = 0
        for index in sorted(
            range(len(types)), key=lambda index: (not types[index].is_text, -types[index].width)
        ):
            self._offsets[index] = size
            size += types[index].width
        self._flags: list[int | None] = []
        for is_nullable in nullable:
            self._flags.append(size if is_nullable else None)
            size += is_nullable
        self.words = -(-size // 8)
        self._is_padded = size % 8 != 0

    def pack(self, vectors: Sequence[Vector], rows: int, *, zero_nulls: bool = False) -> int:
        """Pack the keys side by side. Texts stay where they are, at the vectors' base.

        A NULL in a column that has no flag is arbitrary, unless `zero_nulls`.
        """
        is_as_stored = len(vectors) == 1 and self._flags[0] is None and not self._is_padded
        if is_as_stored and not (zero_nulls and vectors[0].valid):
            return vectors[0].data
        stride = 8 * self.words
        if not stride:
            return allocate(0)
        keys, all_valid, parts = allocate(stride * rows), ones(rows), list[int]()
        for vector, offset, flag in zip(vectors, self._offsets, self._flags, strict=True):
            parts += vector.type.width, vector.data, vector.valid or all_valid, offset
            parts += () if flag is None else (1, vector.valid or all_valid, all_valid, flag)
        _pack(HeapBuffer.of_words(parts), len(parts) // 4, self._is_padded, keys, stride, rows)
        return keys

    def unpack(self, index: int, keys: int, stride: int, rows: int, owner: object) -> Vector:
        """One column of keys that lie `stride` bytes apart."""
        type, flag = self.types[index], self._flags[index]
        vector = Vector(type, rows, allocate(type.width * rows), 0 if flag is None else allocate(rows), owner)
        copy_strided(
            type.width, keys + self._offsets[index], stride, vector.data, type.width, ones(rows), rows
        )
        if flag is not None:
            copy_strided(1, keys + flag, stride, vector.valid, 1, ones(rows), rows)
        return vector

    def hashes(self, keys: int, rows: int, base: int = 0, kept_bits: int = -1) -> int:
        hashes = allocate(8 * rows)
        _hash_keys(keys, self.words, self.texts, base, rows, kept_bits, hashes)
        return hashes


@helper
def _copy(
    source: Pointer[int], step: int, target: Pointer[int], target_step: int, valid: Bools, rows: int
) -> None:
    for row in range(rows):
        target[0] = choose(valid[row], source[0], 0)
        source, target = advanced(source, step), advanced(target, target_step)


@kernel
def _pack(parts: I64, count: int, is_padded: int, keys: int, stride: int, rows: int) -> None:
    """Each part is a width, values, their validity and an offset. A block of keys stays in the cache."""
    block = _BLOCK_BYTES // stride + 8
    for first in range(0, rows, block):
        target, length = keys + first * stride, min(block, rows - first)
        if is_padded:
            fill_bytes(target, 0, length * stride)
        for at in range(0, 4 * count, 4):
            width, valid = parts[at], Bools(parts[at + 2] + first)
            _copy_any(
                width, parts[at + 1] + first * width, width, target + parts[at + 3], stride, valid, length
            )


@kernel
def copy_strided(
    width: int, source: int, step: int, target: int, target_step: int, valid: Bools, rows: int
) -> None:
    """Copy values of `width` bytes, and zeros in place of those that aren't valid. Steps are in bytes."""
    _copy_any(width, source, step, target, target_step, valid, rows)


@helper
def _copy_any(
    width: int, source: int, step: int, target: int, target_step: int, valid: Bools, rows: int
) -> None:
    if width == 8:
        _copy(I64(source), step, I64(target), target_step, valid, rows)
    elif width == 4:
        _copy(I32(source), step, I32(target), target_step, valid, rows)
    elif width == 1:
        _copy(U8(source), step, U8(target), target_step, valid, rows)
    elif width == 2:
        _copy(U16(source), step, U16(target), target_step, valid, rows)
    else:
        _copy(I128(source), step, I128(target), target_step, valid, rows)


@helper
def mix(hash: int, word: int) -> int:
    # The added constant keeps a word that cancels the hash from erasing the words before it.
    return wrapping_add(folded_multiply(hash ^ word, _MULTIPLIER), _SEED)


@helper
def hash_word(word: int) -> int:
    return mix(mix(_SEED, word), 0)


@kernel
def _hash_keys(keys: I64, words: int, texts: int, base: int, rows: int, kept: int, hashes: I64) -> None:
    # The commonest keys get loops of their own, with these numbers as constants.
    if words == 1:
        _hash_each(keys, 1, 0, base, rows, kept, hashes)
    elif words == 2 and texts == 0:
        _hash_each(keys, 2, 0, base, rows, kept, hashes)
    elif words == 2:
        _hash_each(keys, 2, 1, base, rows, kept, hashes)
    else:
        _hash_each(keys, words, texts, base, rows, kept, hashes)


@helper
def _hash_each(keys: I64, words: int, texts: int, base: int, rows: int, kept: int, hashes: I64) -> None:
    for row in range(rows):
        key, hash = keys + row * words, _SEED
        for text in range(texts):
            head, tail = key[2 * text], key[2 * text + 1]
            length = head & 0xFFFFFFFF
            hash = mix(hash, head)
            if length > INLINE_BYTES:
                prefetch_text(keys + (min(row + TEXTS_AHEAD, rows - 1) * words + 2 * text), base)
                content = base + tail
                for offset in range(4, length - 8, 8):
                    hash = mix(hash, I64(content + offset)[0])
                tail = I64(content + length - 8)[0]
            hash = mix(hash, tail)
        for word in range(2 * texts, words):
            hash = mix(hash, key[word])
        hashes[row] = mix(hash, 0) & kept


@helper
def keys_equal(key: I64, stored: I64, words: int, texts: int, stored_base: int) -> bool:
    if words == 1:
        return key[0] == stored[0]
    difference = 0
    for text in range(texts):
        head, tail, stored_tail = key[2 * text], key[2 * text + 1], stored[2 * text + 1]
        length = head & 0xFFFFFFFF
        if head != stored[2 * text]:
            return False
        if length <= INLINE_BYTES:
            difference |= tail ^ stored_tail
        elif tail != stored_base + stored_tail:
            difference |= compare_bytes(tail, stored_base + stored_tail, length)
    word = 2 * texts
    while (word < words) & (difference == 0):
        difference = key[word] ^ stored[word]
        word += 1
    return difference == 0
