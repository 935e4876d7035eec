"""Rounding to a number of decimal places, in each direction."""

import math
from decimal import Decimal

from pelton.kernels.compiler.primitives import c_math, checked_multiply, quotient, wide
from pelton.kernels.declarations.scalar import call, macro, native
from pelton.kernels.functions.scalar.constants import integer, power_of_ten
from pelton.kernels.functions.scalar.numbers.arithmetic import multiply, times
from pelton.planner.errors import BinderException
from pelton.planner.logical.catalog import Wildcard
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.types import (
    BIGINT,
    DOUBLE,
    FLOATS,
    HUGEINT,
    INTEGER,
    INTEGERS,
    MAX_DECIMAL_PRECISION,
    SMALLINT,
    TINYINT,
    Family,
    decimal,
)

_HALF_AWAY, _HALF_EVEN, _TOWARD_ZERO, _DOWN, _UP = range(5)
_FRACTIONAL = (Wildcard.DECIMAL, *FLOATS)
_SIGNED = (TINYINT, SMALLINT, INTEGER, BIGINT, HUGEINT, *_FRACTIONAL)
_TEN = Literal(10.0, DOUBLE)


@macro(
    "round",
    *[parameters for type in _SIGNED for parameters in ((type,), (type, INTEGER))],
    examples={"round(2.5)": Decimal(3), "round(995.00, -1)": Decimal(1000), "round(2 / 3, 2)": 0.67},
)
def round_half_away(number: Expr, places: Expr | None = None) -> Expr:
    """The nearest number with that many decimal places, or none. Halves go away from zero."""
    return _rounded(number, places, _HALF_AWAY)


@macro(
    "round_even roundbankers",
    *[(type, INTEGER) for type in _SIGNED],
    examples={"round_even(2.45, 1)": Decimal("2.4")},
)
def round_half_even(number: Expr, places: Expr) -> Expr:
    """The nearest number with that many decimal places. Halves go to the even digit."""
    return _rounded(number, places, _HALF_EVEN)


@macro(
    "trunc",
    *[parameters for type in (*INTEGERS, *_FRACTIONAL) for parameters in ((type,), (type, INTEGER))],
    examples={"trunc(-1.7)": Decimal(-1), "trunc(159, -1)": 150},
)
def truncate(number: Expr, places: Expr | None = None) -> Expr:
    """The number cut off after that many decimal places, or none."""
    return _rounded(number, places, _TOWARD_ZERO)


@macro("floor", *[(type,) for type in _FRACTIONAL], examples={"floor(-1.5)": Decimal(-2)})
def floor(number: Expr) -> Expr:
    """The greatest whole number that isn't above it."""
    return _rounded(number, None, _DOWN)


@macro("ceil ceiling", *[(type,) for type in _FRACTIONAL], examples={"ceil(1.2)": Decimal(2)})
def ceiling(number: Expr) -> Expr:
    """The least whole number that isn't below it."""
    return _rounded(number, None, _UP)


def _rounded(number: Expr, places: Expr | None, direction: int) -> Expr:
    type, mode = number.type, integer(direction)
    if type.family is Family.DECIMAL:
        return _rounded_decimal(number, places or integer(0), direction)
    if places is None:
        return number if type.family is Family.INTEGER else call(_whole_float, [number, mode], type)
    if type.family is Family.FLOAT:
        return call(_round_float, [number, places, mode, _TEN], type)
    if direction == _TOWARD_ZERO:
        return call(_truncate_integer, [number, places], type)
    return call(_round_integer, [number, places, mode], type)


def _rounded_decimal(number: Expr, places: Expr, direction: int) -> Expr:
    if not isinstance(places, Literal):
        raise BinderException("A DECIMAL can only be rounded to a constant number of places")
    source, kept = number.type, places.value
    if not isinstance(kept, int):
        return Literal(None, source)
    if kept >= source.scale:
        return number
    if source.scale - kept > source.precision:
        return call(times, [number, integer(0)], decimal(source.precision, 0))
    # The digits that a fraction gives up leave room for a carry, but a whole number needs one more.
    carries = source.scale == 0 and direction != _TOWARD_ZERO
    type = decimal(min(source.precision + carries, MAX_DECIMAL_PRECISION), max(kept, 0))
    units = call(_divided, [number, power_of_ten(source.scale - kept), integer(direction)], type)
    if kept >= 0:
        return units
    overflows = carries and source.precision == MAX_DECIMAL_PRECISION
    return call(multiply if overflows else times, [units, power_of_ten(-kept)], type)


@native()
def _divided(number: int, divisor: int, mode: int) -> int:
    whole = quotient(number, divisor)
    rest = abs(number - whole * divisor)
    if mode == _HALF_AWAY:
        away = rest >= divisor - rest
    elif mode == _HALF_EVEN:
        away = rest + (whole & 1) > divisor - rest
    else:
        away = (rest != 0) & (mode == (_DOWN if number < 0 else _UP))
    return whole + (-1 if number < 0 else 1) * away


@native(fails="Overflow in {type}: {0} rounded to {1} places")
def _round_integer(number: int, places: int, mode: int) -> tuple[int, bool]:
    if places >= 0:
        return wide(number), True
    unit = wide(1)
    for _ in range(-places):
        unit, fits = checked_multiply(unit, 10)
        if not fits:
            return wide(0), True
    return checked_multiply(_divided(number, unit, mode), unit)


@native()
def _truncate_integer(number: int, places: int) -> int:
    return _round_integer(number, places, _TOWARD_ZERO)[0]


@native()
def _whole_float(number: float, mode: int) -> float:
    if mode == _HALF_AWAY:
        return c_math("llvm.round.f64", number)
    if mode == _HALF_EVEN:
        return c_math("llvm.rint.f64", number)
    if mode == _TOWARD_ZERO:
        return c_math("llvm.trunc.f64", number)
    return c_math("llvm.floor.f64", number) if mode == _DOWN else c_math("llvm.ceil.f64", number)


@native()
def _round_float(number: float, places: int, mode: int, ten: float) -> float:
    """Round a float. `ten` is passed since LLVM would turn a constant's `pow` into the less exact `exp10`."""
    unit = c_math("llvm.pow.f64", ten, abs(places))
    if places < 0:
        rounded = _whole_float(number / unit, mode) * unit
        if not math.isfinite(rounded) and math.isfinite(number) and mode != _TOWARD_ZERO:
            return 0.0
    else:
        scaled = number * unit
        whole = _whole_float(scaled, mode)
        if mode == _HALF_EVEN and abs(scaled - whole) == 0.5:
            # The product may have been rounded to this half. A fused multiply-add gives what it lost.
            lost = c_math("fma", number, unit, -scaled)
            if lost != 0:
                whole = _whole_float(scaled, _UP if lost > 0 else _DOWN)
        rounded = whole / unit
    return rounded if math.isfinite(rounded) else number
