"""Which two values a quantile lies between, and the point between them, rounded as DuckDB does each type."""

import math

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.primitives import (
    c_math,
    checked_subtract,
    single,
    wide,
    wrapping_add,
    wrapping_subtract,
)
from pelton.kernels.declarations.scalar import native
from pelton.kernels.functions.scalar.casts.numbers import to_double, whole_float_to_wide
from pelton.kernels.functions.scalar.times.intervals import of_microseconds
from pelton.kernels.vectors.comparing import interval_key

# 0.55 of 100 values is 55 of them, though the product of the doubles is a little more.
_SLACK = 1 - 2.0**-51


@helper
def neighbours(count: int, fraction: float, is_continuous: bool) -> tuple[int, int, float]:
    """Two ranks in ascending order, from 0, and the share of the way from the first to the second."""
    size = abs(fraction) if abs(fraction) <= 1 else 1.0
    position = (count - 1) * size if is_continuous else max(math.ceil(count * size * _SLACK) - 1.0, 0.0)
    one = int(position)
    other, share = one + (position > one), position - one
    return (count - 1 - one, count - 1 - other, share) if fraction < 0 else (one, other, share)


@native()
def between_doubles(low: float, high: float, share: float) -> float:
    return c_math("fma", low, 1 - share, high * share) if share else low


@native()
def between_floats(low: float, high: float, share: float) -> float:
    return float(single(between_doubles(float(low), float(high), share)))


@native()
def between_decimals(low: int, high: int, share: float) -> int:
    point = c_math("llvm.trunc.f64", c_math("fma", _distance(low, high), share, to_double(low)))
    return _within(whole_float_to_wide(point)[0], low, high) if share else wide(low)


@native()
def between_wide_decimals(low: int, high: int, share: float) -> int:
    if share and not checked_subtract(wide(high), low)[1]:
        point = between_doubles(to_double(low), to_double(high), share)
        return _within(whole_float_to_wide(point)[0], low, high)
    return _stepped(low, high, c_math("llvm.trunc.f64", _distance(low, high) * share))


@native()
def between_ticks(low: int, high: int, share: float) -> int:
    return _stepped(low, high, c_math("llvm.round.f64", _distance(low, high) * share))


@native()
def between_intervals(low: int, high: int, share: float) -> int:
    point = between_doubles(to_double(interval_key(low)), to_double(interval_key(high)), share)
    return of_microseconds(whole_float_to_wide(c_math("llvm.round.f64", point))[0]) if share else low


@helper
def _distance(low: int, high: int) -> float:
    return to_double(wrapping_subtract(wide(high), low))


@helper
def _stepped(low: int, high: int, step: float) -> int:
    return _within(wrapping_add(wide(low), whole_float_to_wide(step)[0]), low, high)


@helper
def _within(point: int, low: int, high: int) -> int:
    """Clamp a point between two values, since a double's rounding may have carried it past either."""
    least, greatest = (wide(low), wide(high)) if low < high else (wide(high), wide(low))
    return least if point < least else greatest if point > greatest else point
