"""A float's digits to any precision, rounded exactly and with ties to even, as C's printf does.

Digits are characters with no zero in front. With a `point`, they stand for 0.DIGITS times 10**point.
"""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import I64, U8, U64
from pelton.kernels.compiler.primitives import (
    copy_bytes,
    fill_bytes,
    float_bits,
    narrow,
    quotient,
    stack_bytes,
    trailing_zeros,
    wide,
)
from pelton.kernels.functions.scalar.casts.scanning import LOWER_CASE, MINUS, PLUS, ZERO
from pelton.kernels.functions.scalar.casts.shortest import shortest_digits
from pelton.kernels.functions.scalar.casts.writing import write_digits

_E, _F, _G = b"efg"
_LIMB, _LIMB_DIGITS = 10**9, 9
# No double has over 767 digits.
_LIMB_BYTES, _DIGIT_BYTES = 8 * 88, 800
_USUAL_PRECISION = 6


@helper
def _split(size: float) -> tuple[int, int]:
    """An odd integer, and the power of two that makes it a positive float."""
    bits = float_bits(size)
    significand = bits & (1 << 52) - 1 | (bits >> 52 > 0) << 52
    zeros = trailing_zeros(significand)
    return significand >> zeros, max(bits >> 52, 1) - 1075 + zeros


@helper
def _all_digits(digits: U8, size: float) -> tuple[int, int]:
    """Write every digit, and return their number and the point. A half is five tenths."""
    (significand, power), limbs = _split(size), I64(stack_bytes(_LIMB_BYTES))
    limbs[0], limbs[1], used, left = (
        significand % _LIMB,
        significand // _LIMB,
        1 + (significand >= _LIMB),
        abs(power),
    )
    while left > 0:
        factor, carry = 1, 0
        while left > 0 and factor < _LIMB // 5:
            factor, left = factor * (2 if power > 0 else 5), left - 1
        for at in range(used):
            product = limbs[at] * factor + carry
            carry = quotient(product, _LIMB)
            limbs[at] = product - carry * _LIMB
        limbs[used], used = carry, used + (carry > 0)
    count = write_digits(digits, 0, limbs[used - 1], 1)
    for at in range(used - 2, -1, -1):
        count = write_digits(digits, count, limbs[at], _LIMB_DIGITS)
    return count, count + min(power, 0)


@helper
def rounded_digits(digits: U8, count: int, point: int, kept: int) -> tuple[int, int]:
    if kept >= count or kept < 0:
        return (count, point) if kept >= count else (0, 0)
    rounds_up = digits[kept] > ZERO + 5
    if digits[kept] == ZERO + 5:
        rounds_up = kept > 0 and digits[kept - 1] & 1 == 1
        for at in range(kept + 1, count):
            rounds_up |= digits[at] != ZERO
    if not rounds_up:
        return kept, point
    while kept > 0 and digits[kept - 1] == ZERO + 9:
        kept -= 1
    if kept == 0:
        digits[0] = ZERO + 1
        return 1, point + 1
    digits[kept - 1] += 1
    return kept, point


@helper
def _to_decimals(digits: U8, size: float, decimals: int) -> tuple[int, int]:
    significand, power = _split(size)
    if decimals > 9 or size >= _LIMB or power < -100:
        count, point = _all_digits(digits, size)
        return rounded_digits(digits, count, point, point + decimals)
    scale = 1
    for _ in range(decimals):
        scale *= 10
    scaled = wide(significand) * scale << max(power, 0) + 1
    shift = 1 - min(power, 0)
    whole = narrow(scaled + (wide(1) << shift - 1) - 1 + (scaled >> shift & 1) >> shift)
    count = write_digits(digits, 0, whole, 0)
    return count, count - decimals


@helper
def _write_some(space: U8, end: int, digits: U8, count: int, first: int, wanted: int) -> int:
    """Write `wanted` digits from the `first`, with zeros where there are none."""
    if wanted <= 16:
        for at in range(wanted):
            space[end + at] = digits[first + at] if 0 <= first + at < count else ZERO
    else:
        fill_bytes(space + end, ZERO, wanted)
        start = max(first, 0)
        copy_bytes(space + (end + start - first), digits + start, max(min(first + wanted, count) - start, 0))
    return end + wanted


@helper
def write_float(
    space: U8, size: float, kind: int, precision: int, is_alternate: bool, mark: int, powers: U64
) -> tuple[int, int]:
    """Write a finite float with no sign, and with `mark` for its point. A negative precision is absent.

    Returns the length, and that of the whole part. With no `kind`, there is always a digit after the point.
    """
    digits, style, count, point = stack_bytes(_DIGIT_BYTES), kind and kind | LOWER_CASE, 0, 1
    is_shortest = not kind and precision < 0
    precision = 16 if is_shortest else _USUAL_PRECISION if precision < 0 else precision
    significant = precision + 1 if style == _E else max(precision, 1)
    if size != 0 and is_shortest:
        number, exponent, _ = shortest_digits(size, 53, -1074, powers)
        count = write_digits(digits, 0, number, 1)
        point = count + exponent
    elif size != 0 and style == _F:
        count, point = _to_decimals(digits, size, precision)
    elif size != 0:
        count, point = _all_digits(digits, size)
        count, point = rounded_digits(digits, count, point, significant)
    has_exponent, decimals = style == _E, precision
    if style != _E and style != _F:
        has_exponent = not -4 < point <= significant
        is_alternate = (is_alternate or not kind) and not is_shortest
        while not is_alternate and count > 0 and digits[count - 1] == ZERO:
            count -= 1
        decimals = (significant if is_alternate else count) - (1 if has_exponent else point)
        decimals = max(decimals, int(not kind and not has_exponent))
    before = 1 if has_exponent else point
    end = whole = _write_some(space, 0, digits, count, min(before - 1, 0), max(before, 1))
    if decimals > 0 or is_alternate:
        space[end] = mark
        end = _write_some(space, end + 1, digits, count, before, decimals)
    if has_exponent:
        space[end], space[end + 1] = _E ^ (style ^ kind), MINUS if point < 1 else PLUS
        end = write_digits(space, end + 2, point - 1, 2)
    return end, whole
