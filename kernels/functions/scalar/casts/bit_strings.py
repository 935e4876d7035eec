"""Casts to and from BIT. A number gives all the bits that it is stored in, and takes the last ones."""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import F32, U8, U32, Text
from pelton.kernels.compiler.primitives import (
    bits_float,
    fill_bytes,
    float_bits,
    make_text,
    narrow,
    shift_right,
    single,
    stack_bytes,
    wide,
)
from pelton.kernels.declarations.scalar import Space, call, native
from pelton.kernels.functions.scalar.casts.scanning import NOT_CONVERTIBLE, ZERO, byte_at, hex_digit
from pelton.kernels.functions.scalar.constants import integer
from pelton.kernels.functions.scalar.numbers.unsigned_words import other_sign
from pelton.kernels.values.nested.building import retyped
from pelton.planner import types
from pelton.planner.logical.expressions import Cast, Expr, Literal
from pelton.planner.types import BIGINT, BIT, BLOB, BOOLEAN, HUGEINT, UHUGEINT, VARCHAR, Family, SqlType

_X = ord("x")
_NUMBERS = (Family.BOOLEAN, Family.INTEGER, Family.UHUGEINT, Family.FLOAT)


def bit_cast(value: Expr, target: SqlType, *, lenient: bool) -> Expr | None:
    """The cast, or None between unrelated types."""
    source = value.type
    if source in (VARCHAR, BLOB):
        return call(_parse if source is VARCHAR else _of_bytes, [value], BIT, lenient=lenient)
    if source.family in _NUMBERS:
        return call(_of_word, [_word_of(value), integer(8 * source.width)], BIT)
    if target is VARCHAR:
        return retyped(value, target)
    if target is BLOB:
        return call(_to_bytes, [value], target)
    if target.family not in _NUMBERS:
        return None
    is_signed = Literal(target.storage[0] != "U", BOOLEAN)
    word = call(_to_word, [value, integer(8 * target.width), is_signed], HUGEINT, lenient=lenient)
    if target.family is Family.FLOAT:
        return call(_single_of if target is types.FLOAT else _double_of, [word], target)
    return other_sign(word) if target is UHUGEINT else Cast(word, target, lenient)


def _word_of(number: Expr) -> Expr:
    if number.type.family is Family.FLOAT:
        return call(_single_bits if number.type is types.FLOAT else _double_bits, [number], BIGINT)
    return other_sign(number) if number.type is UHUGEINT else Cast(number, HUGEINT)


@helper
def are_bits(text: Text) -> bool:
    ok = True
    for at in range(len(text)):
        ok &= text.data[at] | 1 == ZERO + 1
    return ok


@helper
def _parsed_size(text: Text) -> int:
    return 4 * len(text) if byte_at(text, 0) == _X else 1


@native(size=_parsed_size, fails=NOT_CONVERTIBLE + ": expected 0s and 1s, or an x and hexadecimal digits")
def _parse(space: U8, text: Text) -> tuple[Text, bool]:
    if len(text) == 0:
        space[0] = ZERO
        return make_text(space, 1), True
    if text.data[0] != _X:
        return text, are_bits(text)
    ok = len(text) > 1
    for at in range(4 * (len(text) - 1)):
        digit = hex_digit(text.data[1 + (at >> 2)])
        space[at], ok = ZERO + (digit >> 3 - (at & 3) & 1), ok and digit < 16
    return make_text(space, 4 * (len(text) - 1)), ok


@native(size=Space(per_byte=8), fails="An empty BLOB has no bits")
def _of_bytes(space: U8, blob: Text) -> tuple[Text, bool]:
    for at in range(8 * len(blob)):
        space[at] = ZERO + (blob.data[at >> 3] >> 7 - (at & 7) & 1)
    return make_text(space, 8 * len(blob)), len(blob) > 0


@helper
def _bytes_size(bits: Text) -> int:
    return len(bits) + 7 >> 3


@native(size=_bytes_size)
def _to_bytes(space: U8, bits: Text) -> Text:
    size, padding = _bytes_size(bits), -len(bits) & 7
    fill_bytes(space, 0, size)
    for at in range(len(bits)):
        space[at + padding >> 3] |= (bits.data[at] & 1) << 7 - (at + padding & 7)
    return make_text(space, size)


@native(size=Space(128))
def _of_word(space: U8, word: int, count: int) -> Text:
    for at in range(count):
        space[at] = ZERO + (narrow(shift_right(wide(word), count - 1 - at)) & 1)
    return make_text(space, count)


@native(fails="The bits {0} don't fit in a number of {1} bits")
def _to_word(bits: Text, count: int, is_signed: bool) -> tuple[int, bool]:
    word = wide(0)
    for at in range(min(len(bits), count)):
        word = word << 1 | bits.data[at] & 1
    return word << 128 - count >> 128 - count if is_signed else word, len(bits) <= count


@native()
def _double_bits(number: float) -> int:
    return float_bits(number)


@native()
def _single_bits(number: float) -> int:
    bits = stack_bytes(4)
    F32(bits)[0] = single(number)
    return U32(bits)[0]


@native()
def _double_of(word: int) -> float:
    return bits_float(narrow(word))


@native()
def _single_of(word: int) -> float:
    bits = stack_bytes(4)
    U32(bits)[0] = narrow(word)
    return F32(bits)[0]
