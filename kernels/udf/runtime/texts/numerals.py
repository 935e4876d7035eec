"""Numbers as text. `plus` is the byte that stands before one that isn't negative, or 0 for none."""

import math

from pelton.kernels.compiler.declare import helper, outlined
from pelton.kernels.compiler.memory import U8
from pelton.kernels.compiler.primitives import (
    float_bits,
    leading_zeros,
    make_text,
    narrow,
    quotient,
    shift_right,
    wide,
    wrapping_subtract,
)
from pelton.kernels.functions.scalar.casts.format_numbers import DOUBLE_FORMAT, format_float
from pelton.kernels.functions.scalar.casts.scanning import INF, MINUS, NAN, POINT, ZERO, is_digit
from pelton.kernels.functions.scalar.casts.writing import LOWER_A, digit_of, write_digits, write_word
from pelton.kernels.udf.runtime.scratch import Scratch, claimed, has_room
from pelton.kernels.udf.runtime.texts.building import put

MOST_FIXED_PLACES = 18
# Enough for a sign, a prefix, and the digits of any number that is written without an exponent here.
_NUMBER_BYTES = 72
_FRACTION_BITS = 52


@helper
def put_sign(target: int, is_negative: bool, plus: int) -> int:
    U8(target)[0] = MINUS if is_negative else plus
    return target + (is_negative or plus != 0)


@outlined
def put_digits(target: int, number: int, least: int) -> int:
    """Write at least `least` digits, without a sign, and perhaps eight bytes more. Returns their end."""
    return target + write_digits(U8(target), 0, number, least)


@helper
def kept(scratch: int, end: int) -> tuple[int, int, bool]:
    top, size = claimed(scratch, end)
    return top, size, True


@helper
def in_decimal(scratch: int, number: int, least: int, plus: int) -> tuple[int, int, bool]:
    if not has_room(scratch, _NUMBER_BYTES + least):
        return 0, 0, False
    at = put_sign(Scratch(scratch).top, number < 0, plus)
    return kept(scratch, at + write_digits(U8(at), 0, number, max(least, 1)))


@outlined
def in_base(
    scratch: int, number: int, least: int, plus: int, bits: int, letter: int
) -> tuple[int, int, bool]:
    """Digits of `bits` each, after a prefix with `letter` unless that is 0."""
    if not has_room(scratch, _NUMBER_BYTES + least):
        return 0, 0, False
    at = put_sign(Scratch(scratch).top, number < 0, plus)
    if letter:
        U8(at)[0], U8(at)[1], at = ZERO, letter, at + 2
    rest = wrapping_subtract(0, number) if number < 0 else number
    count = max(quotient(64 - leading_zeros(rest) + bits - 1, bits), least, 1)
    for position in range(count - 1, -1, -1):
        U8(at)[position], rest = digit_of(rest & (1 << bits) - 1, LOWER_A), shift_right(rest, bits)
    return kept(scratch, at + count)


@outlined
def not_finite(scratch: int, number: float, plus: int) -> tuple[int, int, bool]:
    """An infinity or a NaN, for which there is room."""
    at = put_sign(Scratch(scratch).top, number < 0, plus)
    return kept(scratch, at + write_word(U8(at), 0, NAN if math.isnan(number) else INF))


@outlined
def shortest(
    scratch: int, number: float, plus: int, has_signed_zero: bool, powers: int
) -> tuple[int, int, bool]:
    if not has_room(scratch, _NUMBER_BYTES):
        return 0, 0, False
    is_negative = number < 0 or (number == 0 and has_signed_zero and float_bits(number) < 0)
    at = put_sign(Scratch(scratch).top, is_negative, plus)
    text = format_float(U8(at), abs(number), DOUBLE_FORMAT[0], DOUBLE_FORMAT[1], make_text(U8(powers), 0))
    return kept(scratch, at + len(text))


@helper
def binary_parts(number: float) -> tuple[int, int]:
    """The integer and the power of two whose product is a finite number's magnitude."""
    bits = float_bits(abs(number))
    stored = bits >> _FRACTION_BITS
    return bits & (1 << _FRACTION_BITS) - 1 | (stored > 0) << _FRACTION_BITS, stored - (stored > 0) - 1074


@outlined
def fixed(
    scratch: int, number: float, plus: int, has_signed_zero: bool, places: int, keeps_point: bool
) -> tuple[int, int, bool]:
    """A float below 2**63, to at most `MOST_FIXED_PLACES`. The fraction is scaled exactly, in 128 bits."""
    if not has_room(scratch, _NUMBER_BYTES):
        return 0, 0, False
    if not abs(number) < 2.0**63:
        return (0, 0, False) if math.isfinite(number) else not_finite(scratch, number, plus)
    whole, scale = int(abs(number)), 1
    for _ in range(places):
        scale *= 10
    significand, exponent = binary_parts(abs(number) - whole)
    scaled, shift = wide(significand) * scale, min(-exponent, 120)
    digits = narrow(scaled >> shift)
    is_odd = (digits if places else whole) & 1
    digits += scaled - (wide(digits) << shift) + is_odd > wide(1) << shift - 1
    if digits == scale:
        whole, digits = whole + 1, 0
    is_negative = float_bits(number) < 0 and (has_signed_zero or whole | digits != 0)
    at = put_digits(put_sign(Scratch(scratch).top, is_negative, plus), whole, 1)
    U8(at)[0] = POINT
    return kept(scratch, put_digits(at + 1, digits, places) if places else at + keeps_point)


@outlined
def grouped(
    scratch: int, start: int, size: int, head: int, separator: int, interval: int, width: int
) -> tuple[int, int, bool]:
    """Separate the digits that follow `head` bytes, after as many zeros as bring the text to `width`.

    Only decimals, whose groups are of three, have anything after those digits.
    """
    count = 0
    while head + count < size and (interval != 3 or is_digit(U8(start)[head + count])):
        count += 1
    if count == 0 or (count <= interval and size >= width):
        return start, size, True
    if not has_room(scratch, 2 * (size + width)):
        return 0, 0, False
    columns = width - (size - count)
    shown = max(count, columns - quotient(columns - 1, interval + 1))
    at, left = put(Scratch(scratch).top, start, head), shown - interval * quotient(shown - 1, interval)
    for position in range(count - shown, count):
        if left == 0:
            U8(at)[0], at, left = separator, at + 1, interval
        U8(at)[0], at, left = U8(start)[head + position] if position >= 0 else ZERO, at + 1, left - 1
    return kept(scratch, put(at, start + head + count, size - head - count))
