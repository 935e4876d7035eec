"""Casts among booleans, integers, decimals and floats."""

import math

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.primitives import (
    bits_float,
    c_math,
    checked_multiply,
    float_bits,
    leading_zeros,
    narrow,
    quotient,
    shift_right,
    single,
    trailing_zeros,
    wide,
    wrapping_multiply,
    wrapping_subtract,
)
from pelton.kernels.declarations.scalar import call, native
from pelton.kernels.functions.scalar.constants import is_wide, power_of_ten
from pelton.planner.logical.expressions import Cast, Expr, Literal
from pelton.planner.types import BOOLEAN, DOUBLE, FLOAT, TINYINT, Family, SqlType, cast_can_fail

OUT_OF_RANGE = "{0} is out of range for {type}"

_TWO_TO_63, _TWO_TO_64, _TWO_TO_127 = 2.0**63, 2.0**64, 2.0**127
EXACT_IN_DOUBLE = 1 << 53
_EXPONENT_BIAS = 1023


def convert_number(operand: Expr, target: SqlType, lenient: bool) -> Expr:
    source = operand.type
    if target is BOOLEAN:
        return call(_is_nonzero, [operand], target)
    if source is BOOLEAN and target.family is not Family.INTEGER:
        return Cast(Cast(operand, TINYINT), target, lenient)
    if source is BOOLEAN or (source is FLOAT and target is DOUBLE):
        return call(unchanged, [operand], target)
    if source.family is Family.FLOAT:
        return _from_float(operand, target, lenient)
    if target.family is Family.FLOAT:
        return _to_float(operand, target)
    shift = target.scale - source.scale
    if shift < 0:
        return call(_scale_down, [operand, power_of_ten(-shift)], target, lenient=lenient)
    arguments = [operand, power_of_ten(shift, target)] if shift else [operand]
    if cast_can_fail(source, target):
        return call(_scale_up_checked if shift else _fitted, arguments, target, lenient=lenient)
    return call(_scale_up if shift else unchanged, arguments, target)


def _from_float(operand: Expr, target: SqlType, lenient: bool) -> Expr:
    if target is FLOAT:
        return call(_to_single, [operand], target, lenient=lenient)
    if target.family is Family.INTEGER:
        return call(_float_to_integer, [operand], target, lenient=lenient)
    factor = Literal(float(10**target.scale), DOUBLE)
    return call(_float_to_decimal, [operand, factor], target, lenient=lenient)


def _to_float(operand: Expr, target: SqlType) -> Expr:
    source = operand.type
    if source.scale:
        return call(nearest_ratio, [operand, power_of_ten(source.scale)], target)
    return call(to_double if is_wide(source) else unchanged, [operand], target)


@native()
def unchanged(number: int) -> int:
    return number


@native(fails=OUT_OF_RANGE)
def _fitted(number: int) -> tuple[int, bool]:
    return number, True


@native()
def _is_nonzero(number: float) -> bool:
    return number != 0


@native()
def _scale_up(number: int, factor: int) -> int:
    return wrapping_multiply(number, factor)


@native(fails=OUT_OF_RANGE)
def _scale_up_checked(number: int, factor: int) -> tuple[int, bool]:
    return checked_multiply(number, factor)


@native(fails=OUT_OF_RANGE)
def _scale_down(number: int, divisor: int) -> tuple[int, bool]:
    return rounded_quotient(number, divisor), True


@helper
def rounded_quotient(number: int, divisor: int) -> int:
    """Division by a positive number, with halves rounded away from zero."""
    whole = quotient(number, divisor)
    rest = abs(number - whole * divisor)
    return whole + (-1 if number < 0 else 1) * (rest >= divisor - rest)


@native()
def to_double(number: int) -> float:
    """The double nearest to an integer of either width."""
    if narrow(number) == number:
        return float(narrow(number))
    size = abs(wide(number))
    dropped = 66 - narrow(leading_zeros(size))
    kept = shift_right(size, dropped)
    # The lowest bit records that something was dropped, so that a near tie isn't taken for one.
    rounded = float(narrow(kept) | (kept << dropped != size)) * bits_float(_EXPONENT_BIAS + dropped << 52)
    return -rounded if number < 0 else rounded


@native()
def nearest_ratio(number: int, divisor: int) -> float:
    """The double nearest to `number / divisor`. The divisor is positive, with an odd part below 2**120."""
    if -EXACT_IN_DOUBLE <= number <= EXACT_IN_DOUBLE and divisor <= EXACT_IN_DOUBLE:
        return narrow(number) / narrow(divisor)
    if number == 0:
        return 0.0
    # An estimate of 57 bits is close enough for its remainder to be right even though the products wrap.
    twos = narrow(trailing_zeros(divisor))
    size, odd = abs(wide(number)), wide(divisor) >> twos
    estimate = float_bits(abs(to_double(number)) / to_double(odd))
    shift = _EXPONENT_BIAS + 56 - (estimate >> 52)
    digits = int(bits_float(estimate + (shift << 52)))
    size, odd = size << max(shift, 0) if shift < 128 else wide(0), odd << max(-shift, 0)
    rest = wrapping_subtract(size, wrapping_multiply(odd, digits))
    correction = int(to_double(rest) / to_double(odd)) - 2
    digits, rest = digits + correction, rest - odd * correction
    while rest >= odd:
        digits, rest = digits + 1, rest - odd
    ratio = float(digits | (rest != 0)) * bits_float(_EXPONENT_BIAS - shift - twos << 52)
    return -ratio if number < 0 else ratio


@native(fails=OUT_OF_RANGE)
def _to_single(number: float) -> tuple[float, bool]:
    return single(number), math.isfinite(single(number)) or not math.isfinite(number)


@native(fails=OUT_OF_RANGE)
def _float_to_integer(number: float) -> tuple[int, bool]:
    return whole_float_to_wide(c_math("llvm.rint.f64", number))


@native(fails=OUT_OF_RANGE)
def _float_to_decimal(number: float, factor: float) -> tuple[int, bool]:
    return whole_float_to_wide(c_math("llvm.round.f64", number * factor))


@helper
def whole_float_to_wide(number: float) -> tuple[int, bool]:
    size = abs(number)
    if size < _TWO_TO_63:
        return wide(int(number)), True
    if not size < _TWO_TO_127:
        return wide(0), False
    # Each piece is exact, since a double has only 53 bits.
    high = int(size / _TWO_TO_64)
    half_low = int((size - high * _TWO_TO_64) / 2)
    magnitude = (wide(high) << 64) + (wide(half_low) << 1)
    return -magnitude if number < 0 else magnitude, True
