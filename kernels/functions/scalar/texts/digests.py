"""MD5 (RFC 1321), SHA-1 and SHA-256 (FIPS 180-4), in words of 32 bits.

Each step of a digest waits for the one before, so `WORD_LANES` texts are digested at once, one in each lane
of a vector. A lane that finishes takes the next text. States and blocks lie word by word, with all lanes of
a word side by side.
"""

import math
from collections.abc import Callable
from typing import Any

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I64, U8, U32, Text, Texts
from pelton.kernels.compiler.primitives import (
    WORD_LANES,
    copy_bytes,
    fill_bytes,
    load_words,
    make_text,
    rotate_words,
    shift_right,
    stack_bytes,
    store_words,
    swap_bytes,
    wide,
)
from pelton.kernels.declarations.naming import named
from pelton.kernels.declarations.scalar import SCALARS, call, macro, native
from pelton.kernels.declarations.vector import Invocation, on_vectors, vector_call
from pelton.kernels.functions.scalar.casts.writing import eight_hex_digits
from pelton.kernels.functions.scalar.constants import integer
from pelton.kernels.functions.scalar.numbers.unsigned_words import flipped
from pelton.kernels.vectors.buffers import HeapBuffer, allocate
from pelton.kernels.vectors.vector import Vector
from pelton.planner.logical.expressions import Expr
from pelton.planner.types import BLOB, UBIGINT, UHUGEINT, VARCHAR

_BLOCK_BYTES, _ROW_BYTES = 64, 4 * WORD_LANES
_STATE_BYTES, _SCHEDULE_BYTES, _PROGRESS_BYTES = 8 * _ROW_BYTES, 80 * _ROW_BYTES, 8 * WORD_LANES
_BLOCKS_BYTES = _BLOCK_BYTES * WORD_LANES
_IDLE = -1
_PRIMES = [n for n in range(2, 312) if all(n % divisor for divisor in range(2, math.isqrt(n) + 1))]
_MD5_START = [0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476]
_MD5_SHIFTS = [7, 12, 17, 22, 5, 9, 14, 20, 4, 11, 16, 23, 6, 10, 15, 21]


def _fraction_bits(number: float) -> int:
    return int(number % 1 * 2**32)


@helper
def _word(words: U32, at: int) -> int:
    return load_words(words + WORD_LANES * at)


@helper
def _add_to(state: U32, at: int, words: int) -> None:
    store_words(state + WORD_LANES * at, _word(state, at) + words)


@helper
def _md5_block(state: U32, words: U32, constants: I64) -> None:
    a, b, c, d = _word(state, 0), _word(state, 1), _word(state, 2), _word(state, 3)
    for step in range(64):
        if step < 16:
            mixed, word = d ^ b & (c ^ d), step
        elif step < 32:
            mixed, word = c ^ d & (b ^ c), 5 * step + 1
        elif step < 48:
            mixed, word = b ^ c ^ d, 3 * step + 5
        else:
            mixed, word = c ^ (b | ~d), 7 * step
        total = a + constants[step] + _word(words, word & 15) + mixed
        a, b, c, d = d, b + rotate_words(total, constants[64 + (step >> 4 << 2 | step & 3)]), b, c
    for at, word in enumerate((a, b, c, d)):
        _add_to(state, at, word)


@helper
def _sha1_block(state: U32, words: U32, constants: I64) -> None:
    for at in range(16, 80):
        mixed = _word(words, at - 3) ^ _word(words, at - 8) ^ _word(words, at - 14) ^ _word(words, at - 16)
        store_words(words + WORD_LANES * at, rotate_words(mixed, 1))
    a, b, c, d, e = _word(state, 0), _word(state, 1), _word(state, 2), _word(state, 3), _word(state, 4)
    for step in range(80):
        mixed = d ^ b & (c ^ d) if step < 20 else b & c | d & (b | c) if 40 <= step < 60 else b ^ c ^ d
        total = e + constants[step // 20] + _word(words, step) + mixed + rotate_words(a, 5)
        a, b, c, d, e = total, a, rotate_words(b, 30), c, d
    for at, word in enumerate((a, b, c, d, e)):
        _add_to(state, at, word)


@helper
def _sha256_block(state: U32, words: U32, constants: I64) -> None:
    for at in range(16, 64):
        early, late = _word(words, at - 15), _word(words, at - 2)
        spread = rotate_words(early, 25) ^ rotate_words(early, 14) ^ early >> 3
        spread += rotate_words(late, 15) ^ rotate_words(late, 13) ^ late >> 10
        store_words(words + WORD_LANES * at, _word(words, at - 16) + _word(words, at - 7) + spread)
    a, b, c, d = _word(state, 0), _word(state, 1), _word(state, 2), _word(state, 3)
    e, f, g, h = _word(state, 4), _word(state, 5), _word(state, 6), _word(state, 7)
    for step in range(64):
        one = h + constants[step] + _word(words, step) + (g ^ e & (f ^ g))
        one += rotate_words(e, 26) ^ rotate_words(e, 21) ^ rotate_words(e, 7)
        two = (rotate_words(a, 30) ^ rotate_words(a, 19) ^ rotate_words(a, 10)) + (a & b | c & (a | b))
        a, b, c, d, e, f, g, h = one + two, a, b, c, d + one, e, f, g
    for at, word in enumerate((a, b, c, d, e, f, g, h)):
        _add_to(state, at, word)


@helper
def _pad(block: U8, text: Text, first: int, is_big_endian: bool) -> None:
    """Copy the block at `first` of a text that is followed by a one bit, zeros, and its length."""
    length = len(text)
    fill_bytes(block, 0, _BLOCK_BYTES)
    copy_bytes(block, text.data + first, min(max(length - first, 0), _BLOCK_BYTES))
    if first <= length < first + _BLOCK_BYTES:
        block[length - first] = 0x80
    if length + 9 <= first + _BLOCK_BYTES:
        I64(block)[7] = swap_bytes(8 * length) if is_big_endian else 8 * length


@helper
def _swapped(word: int, is_swapped: bool) -> int:
    return shift_right(swap_bytes(word), 32) if is_swapped else word


def _declare(
    name: str, absorb: Callable[[U32, U32, I64], None], start: list[int], constants: list[int], example: str
) -> None:
    size, digits, is_big_endian = len(start), 8 * len(start), name != "md5"

    def digest_all(texts: Texts, rows: int, table: I64, heap: U8, results: Texts) -> None:
        state, words = U32(stack_bytes(_STATE_BYTES)), U32(stack_bytes(_SCHEDULE_BYTES))
        owners, firsts = I64(stack_bytes(_PROGRESS_BYTES)), I64(stack_bytes(_PROGRESS_BYTES))
        blocks, taken, done = stack_bytes(_BLOCKS_BYTES), 0, 0
        fill_bytes(owners, _IDLE, _PROGRESS_BYTES)
        fill_bytes(blocks, 0, _BLOCKS_BYTES)
        fill_bytes(state, 0, _STATE_BYTES)
        while done < rows:
            for lane in range(WORD_LANES):
                if owners[lane] == _IDLE and taken < rows:
                    owners[lane], firsts[lane], taken = taken, 0, taken + 1
                    for at in range(size):
                        state[WORD_LANES * at + lane] = table[at]
                if owners[lane] != _IDLE:
                    _pad(blocks + _BLOCK_BYTES * lane, texts[owners[lane]], firsts[lane], is_big_endian)
            for at in range(16):
                for lane in range(WORD_LANES):
                    words[WORD_LANES * at + lane] = _swapped(U32(blocks)[16 * lane + at], is_big_endian)
            absorb(state, words, table + size)
            for lane in range(WORD_LANES):
                row = owners[lane]
                firsts[lane] += _BLOCK_BYTES
                if row != _IDLE and firsts[lane] >= len(texts[row]) + 9:
                    for at in range(size):
                        word = _swapped(state[WORD_LANES * at + lane], not is_big_endian)
                        I64(heap + digits * row)[at] = eight_hex_digits(word)
                    owners[lane], done = _IDLE, done + 1
        for row in range(rows):
            results[row] = make_text(heap + digits * row, digits)

    run, table = kernel(named(f"{name}_all", digest_all)), HeapBuffer.of_words([*start, *constants])

    def digest(invocation: Invocation, texts: Vector) -> Vector:
        heap = allocate(digits * texts.rows)
        results = Vector(VARCHAR, texts.rows, allocate(16 * texts.rows), texts.valid, (heap, texts))
        run(texts.data, texts.rows, table, heap, results.data)
        return results

    body: Any = on_vectors()(named(name, digest))
    description = f"The {name.upper()} digest, as {digits} hexadecimal digits."
    builders = [((type,), lambda value: vector_call(body, [value], VARCHAR)) for type in (VARCHAR, BLOB)]
    SCALARS.add(name, builders, description, {f"left({name}('abc'), 8)": example})


_declare(
    "md5",
    _md5_block,
    _MD5_START,
    [_fraction_bits(abs(math.sin(n + 1))) for n in range(64)] + _MD5_SHIFTS,
    "90015098",
)
_declare(
    "sha1", _sha1_block, [*_MD5_START, 0xC3D2E1F0], [math.isqrt(n << 60) for n in (2, 3, 5, 10)], "a9993e36"
)
_declare(
    "sha256",
    _sha256_block,
    [_fraction_bits(math.sqrt(prime)) for prime in _PRIMES[:8]],
    [_fraction_bits(math.cbrt(prime)) for prime in _PRIMES],
    "ba7816bf",
)


def _declare_half(name: str, start: int, side: str, example: int) -> None:
    def build(value: Expr) -> Expr:
        return call(_half, [SCALARS["md5"][0].build(value), integer(start)], UBIGINT)

    build.__doc__ = f"The {side} eight bytes of the MD5 digest, as a little-endian number."
    SCALARS.add(name, [((type,), build) for type in (VARCHAR, BLOB)], build, {f"{name}('a')": example})


@native()
def _half(digits: Text, start: int) -> int:
    number = wide(0)
    for at in range(min(len(digits) - start, 16)):
        digit = digits.data[start + at]
        number |= wide((digit & 15) + 9 * (digit >> 6)) << 4 * (at ^ 1)
    return number


_declare_half("md5_number_upper", 0, "first", 12_157_170_054_180_749_580)
_declare_half("md5_number_lower", 16, "last", 7_000_413_967_451_013_937)


@macro("md5_number", (VARCHAR,), (BLOB,), examples={"md5_number('a') % 1000": 772})
def md5_number(value: Expr) -> Expr:
    """The MD5 digest, as a little-endian number."""
    return call(_whole, [SCALARS["md5"][0].build(value)], UHUGEINT)


@native()
def _whole(digits: Text) -> int:
    return flipped(_half(digits, 16) << 64 | _half(digits, 0))
