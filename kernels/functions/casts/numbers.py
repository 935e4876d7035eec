"""Casts among booleans, integers, decimals and floats."""

import math

from pelton.kernels.declare import call, native
from pelton.kernels.functions.constants import integer, is_wide, power_of_ten
from pelton.kernels.native.declare import helper
from pelton.kernels.native.primitives import (
    c_math,
    checked_multiply,
    narrow,
    quotient,
    shift_right,
    single,
    wide,
    wrapping_multiply,
)
from pelton.planner.expressions import Cast, Expr, Literal
from pelton.planner.types import BOOLEAN, DOUBLE, FLOAT, TINYINT, Family, SqlType, cast_can_fail

OUT_OF_RANGE = "{0} is out of range for {type}"

_TWO_TO_32, _TWO_TO_63, _TWO_TO_64, _TWO_TO_127 = 2.0**32, 2.0**63, 2.0**64, 2.0**127
EXACT_IN_DOUBLE = 1 << 53
EXACT_IN_SINGLE = 1 << 24


def convert_number(operand: Expr, target: SqlType, lenient: bool) -> Expr:
    source = operand.type
    if target is BOOLEAN:
        return call(_is_nonzero, [operand], target)
    if source is BOOLEAN and target.family is Family.DECIMAL:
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
    scale = operand.type.scale
    if scale == 0:
        return call(to_double if is_wide(operand.type) else unchanged, [operand], target)
    factors = [integer(10**scale), Literal(float(10**scale), target)]
    return call(_decimal_to_single if target is FLOAT else _decimal_to_double, [operand, *factors], target)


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
    """An integer of either width as a double. Past 64 bits each half is rounded apart, as in DuckDB."""
    low, high = narrow(number), narrow(wide(number) >> 64)
    if high == low >> 63:
        return float(low)
    unsigned_low = float(shift_right(low, 32)) * _TWO_TO_32 + float(low & 0xFFFFFFFF)
    return unsigned_low + float(high) * _TWO_TO_64


@native()
def _decimal_to_double(number: int, divisor: int, float_divisor: float) -> float:
    if -EXACT_IN_DOUBLE <= number <= EXACT_IN_DOUBLE:
        return narrow(number) / float_divisor
    whole = quotient(number, divisor)
    return to_double(whole) + to_double(number - whole * divisor) / float_divisor


@native()
def _decimal_to_single(number: int, divisor: int, float_divisor: float) -> float:
    whole = 0 if -EXACT_IN_SINGLE <= number <= EXACT_IN_SINGLE else quotient(number, divisor)
    return single(to_double(whole)) + single(to_double(number - whole * divisor)) / float_divisor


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
