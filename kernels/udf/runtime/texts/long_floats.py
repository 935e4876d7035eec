"""Any float to any precision, by rounding all the digits of its exact value."""

import math

from pelton.kernels.compiler.declare import helper, outlined
from pelton.kernels.compiler.memory import I64, U8
from pelton.kernels.compiler.primitives import address, float_bits, quotient, stack_bytes, trailing_zeros
from pelton.kernels.functions.scalar.casts.scanning import PLUS, POINT, ZERO
from pelton.kernels.functions.scalar.texts.formats.floats import rounded_digits
from pelton.kernels.udf.runtime.scratch import Scratch, has_room
from pelton.kernels.udf.runtime.texts.numerals import binary_parts, kept, not_finite, put_digits, put_sign

# The presentation types of Python's formats. The last is that of a format that names none.
STYLES = ("f", "e", "g", "")
_FIXED, _EXPONENT, _GENERAL, _PLAIN = range(len(STYLES))
_LIMB_DIGITS = 8
_LIMB = 10**_LIMB_DIGITS
# No double has more digits, and a limb times this many fives fits in a word.
_MOST_DIGITS, _MOST_FACTORS = 800, 14
_E = ord("e")


@helper
def _expand(digits: U8, number: float) -> tuple[int, int]:
    """Write the digits of a number other than 0. Returns how many there are, and precede its point."""
    carry, exponent = binary_parts(number)
    exponent, carry = exponent + trailing_zeros(carry), carry >> trailing_zeros(carry)
    limbs, count, factors = I64(stack_bytes(_MOST_DIGITS)), 0, abs(exponent)
    while carry or factors:
        if not carry:
            factor = 1
            for _ in range(min(factors, _MOST_FACTORS)):
                # To halve is to multiply by five and move the point.
                factor, factors = factor * (2 if exponent > 0 else 5), factors - 1
            for at in range(count):
                product = limbs[at] * factor + carry
                carry = quotient(product, _LIMB)
                limbs[at] = product - carry * _LIMB
        if carry:
            above = quotient(carry, _LIMB)
            limbs[count], count, carry = carry - above * _LIMB, count + 1, above
    end = address(digits)
    for at in range(count - 1, -1, -1):
        end = put_digits(end, limbs[at], 1 if at == count - 1 else _LIMB_DIGITS)
    return end - address(digits), end - address(digits) + min(exponent, 0)


@helper
def _without_last_zeros(digits: U8, count: int) -> int:
    while count > 0 and digits[count - 1] == ZERO:
        count -= 1
    return count


@helper
def _rounded(digits: U8, count: int, point: int, wanted: int) -> tuple[int, int]:
    """Round half to even, and drop the zeros at the end. Returns the new count and point."""
    count = _without_last_zeros(digits, count)
    if not 0 <= wanted < count:
        return count * (wanted >= 0), point
    count, point = rounded_digits(digits, count, point, wanted)
    return _without_last_zeros(digits, count), point


@outlined
def in_style(
    scratch: int, number: float, plus: int, has_signed_zero: bool, precision: int, is_full: bool, style: int
) -> tuple[int, int, bool]:
    """A float in one of the `STYLES`. If it `is_full`, it keeps its point and its last zeros."""
    if not has_room(scratch, _MOST_DIGITS + precision):
        return 0, 0, False
    if not math.isfinite(number):
        return not_finite(scratch, number, plus)
    digits = stack_bytes(_MOST_DIGITS)
    count, point = _expand(digits, number) if number != 0 else (0, 1)
    wanted = point + precision if style == _FIXED else max(precision + (style == _EXPONENT), 1)
    count, point = _rounded(digits, count, point, wanted)
    exponent, has_exponent = point - 1, style == _EXPONENT
    if style >= _GENERAL:
        has_exponent = not -4 <= exponent < wanted - (style == _PLAIN)
    point = 1 if has_exponent else point
    if style >= _GENERAL:
        precision = max((wanted if is_full else count) - point, int(style == _PLAIN and not has_exponent))
    at = put_sign(Scratch(scratch).top, float_bits(number) < 0 and (has_signed_zero or count > 0), plus)
    for position in range(min(point - 1, 0), point + precision):
        U8(at)[0], U8(at)[1] = digits[position] if 0 <= position < count else ZERO, POINT
        at += 1 + (position == point - 1 and (precision > 0 or is_full))
    if has_exponent:
        U8(at)[0] = _E
        at = put_digits(put_sign(at + 1, exponent < 0, PLUS), exponent, 2)
    return kept(scratch, at)
