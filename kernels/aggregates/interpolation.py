"""Which two values a quantile lies between, and the point between them, rounded as DuckDB does each type."""

import math

from pelton.kernels.comparing import interval_key
from pelton.kernels.declare import native
from pelton.kernels.functions.casts.numbers import to_double, whole_float_to_wide
from pelton.kernels.functions.times.intervals import of_microseconds
from pelton.kernels.native.declare import helper
from pelton.kernels.native.primitives import c_math, single, wide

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
    return low * (1 - share) + high * share if share else low


@native()
def between_floats(low: float, high: float, share: float) -> float:
    return float(single(low + single(high - low) * share)) if share else float(low)


@native()
def between_decimals(low: int, high: int, share: float) -> int:
    point = c_math("llvm.trunc.f64", to_double(low) + to_double(wide(high) - low) * share)
    return _within(point, low, high, share)


@native()
def between_wide_decimals(low: int, high: int, share: float) -> int:
    point = c_math("llvm.rint.f64", between_doubles(to_double(low), to_double(high), share))
    return _within(point, low, high, share)


@native()
def between_ticks(low: int, high: int, share: float) -> int:
    point = c_math("llvm.round.f64", between_doubles(to_double(low), to_double(high), share))
    return _within(point, low, high, share)


@native()
def between_intervals(low: int, high: int, share: float) -> int:
    return of_microseconds(between_ticks(interval_key(low), interval_key(high), share)) if share else low


@helper
def _within(point: float, low: int, high: int, share: float) -> int:
    """A double's rounding may have carried the point past either value."""
    whole, fits = whole_float_to_wide(point)
    least, greatest = (wide(low), wide(high)) if low < high else (wide(high), wide(low))
    if not share:
        return wide(low)
    return least if whole < least else greatest if whole > greatest or not fits else whole
