"""MD5 (RFC 1321), SHA-1 and SHA-256 (FIPS 180-4), in words of 32 bits."""

import math
import struct
from collections.abc import Callable
from typing import Any

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import I64, U8, U32, Text
from pelton.kernels.compiler.primitives import (
    copy_bytes,
    fill_bytes,
    make_text,
    shift_right,
    stack_bytes,
    swap_bytes,
    wide,
)
from pelton.kernels.declarations.naming import named
from pelton.kernels.declarations.scalar import SCALARS, Space, call, native
from pelton.kernels.functions.scalar.casts.writing import LOWER_A, digit_of
from pelton.kernels.functions.scalar.constants import integer
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.types import BLOB, UBIGINT, VARCHAR

_MASK = 0xFFFFFFFF
_BLOCK_BYTES, _STATE_WORDS, _STATE_BYTES, _SCHEDULE_BYTES = 64, 8, 32, 320
_PRIMES = [n for n in range(2, 312) if all(n % divisor for divisor in range(2, math.isqrt(n) + 1))]
_MD5_START = [0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476]
_MD5_SHIFTS = [7, 12, 17, 22, 5, 9, 14, 20, 4, 11, 16, 23, 6, 10, 15, 21]


def _fraction_bits(number: float) -> int:
    return int(number % 1 * 2**32)


@helper
def _rotated(word: int, count: int) -> int:
    """Rotate a 32-bit word to the left."""
    return (word << count | word >> 32 - count) & _MASK


@helper
def _md5_block(state: U32, words: U32, constants: U32) -> None:
    a, b, c, d = state[0], state[1], state[2], state[3]
    for step in range(64):
        if step < 16:
            mixed, word = d ^ b & (c ^ d), step
        elif step < 32:
            mixed, word = c ^ d & (b ^ c), 5 * step + 1
        elif step < 48:
            mixed, word = b ^ c ^ d, 3 * step + 5
        else:
            mixed, word = c ^ (b | ~d), 7 * step
        total = a + mixed + constants[step] + words[word & 15] & _MASK
        a, b, c, d = d, b + _rotated(total, constants[64 + (step >> 4 << 2 | step & 3)]) & _MASK, b, c
    state[0], state[1], state[2], state[3] = state[0] + a, state[1] + b, state[2] + c, state[3] + d


@helper
def _sha1_block(state: U32, words: U32, constants: U32) -> None:
    for at in range(16, 80):
        words[at] = _rotated(words[at - 3] ^ words[at - 8] ^ words[at - 14] ^ words[at - 16], 1)
    a, b, c, d, e = state[0], state[1], state[2], state[3], state[4]
    for step in range(80):
        mixed = d ^ b & (c ^ d) if step < 20 else b & c | d & (b | c) if 40 <= step < 60 else b ^ c ^ d
        total = _rotated(a, 5) + mixed + e + constants[step // 20] + words[step] & _MASK
        a, b, c, d, e = total, a, _rotated(b, 30), c, d
    for at, word in enumerate((a, b, c, d, e)):
        state[at] += word


@helper
def _sha256_block(state: U32, words: U32, constants: U32) -> None:
    for at in range(16, 64):
        early, late = words[at - 15], words[at - 2]
        spread = _rotated(early, 25) ^ _rotated(early, 14) ^ early >> 3
        words[at] = (
            words[at - 16] + words[at - 7] + spread + (_rotated(late, 15) ^ _rotated(late, 13) ^ late >> 10)
        )
    a, b, c, d, e, f, g, h = state[0], state[1], state[2], state[3], state[4], state[5], state[6], state[7]
    for step in range(64):
        one = h + (_rotated(e, 26) ^ _rotated(e, 21) ^ _rotated(e, 7)) + (g ^ e & (f ^ g))
        one += constants[step] + words[step]
        two = (_rotated(a, 30) ^ _rotated(a, 19) ^ _rotated(a, 10)) + (a & b | c & (a | b))
        a, b, c, d, e, f, g, h = one + two & _MASK, a, b, c, d + one & _MASK, e, f, g
    for at, word in enumerate((a, b, c, d, e, f, g, h)):
        state[at] += word


def _declare(
    name: str, absorb: Callable[[U32, U32, U32], None], start: list[int], constants: list[int], example: str
) -> None:
    digits, is_big_endian = 8 * len(start), name != "md5"
    order = 3 if is_big_endian else 0

    def digest(space: U8, text: Text, table: Text) -> Text:
        state, block, length = stack_bytes(_STATE_BYTES), stack_bytes(_SCHEDULE_BYTES), len(text)
        copy_bytes(state, table.data, _STATE_BYTES)
        for first in range(0, length + 9, _BLOCK_BYTES):
            fill_bytes(block, 0, _BLOCK_BYTES)
            copy_bytes(block, text.data + first, min(max(length - first, 0), _BLOCK_BYTES))
            if first <= length < first + _BLOCK_BYTES:
                block[length - first] = 0x80
            if length + 9 <= first + _BLOCK_BYTES:
                I64(block)[7] = swap_bytes(8 * length) if is_big_endian else 8 * length
            for at in range(16 * is_big_endian):
                U32(block)[at] = shift_right(swap_bytes(U32(block)[at]), 32)
            absorb(U32(state), U32(block), U32(table.data) + _STATE_WORDS)
        for at in range(digits):
            space[at] = digit_of(state[at >> 1 ^ order] >> 4 * (~at & 1) & 15, LOWER_A)
        return make_text(space, digits)

    body: Any = native(size=Space(2 * _STATE_BYTES))(named(name, digest))
    words = [*start, *[0] * (_STATE_WORDS - len(start)), *constants]
    table = Literal(struct.pack(f"{len(words)}I", *words), BLOB)
    description = f"The {name.upper()} digest, as {digits} hexadecimal digits."
    builders = [((type,), lambda value: call(body, [value, table], VARCHAR)) for type in (VARCHAR, BLOB)]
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
    [_fraction_bits(math.sqrt(prime)) for prime in _PRIMES[:_STATE_WORDS]],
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
