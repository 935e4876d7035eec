"""Casts among dates, times and timestamps. Infinity stays infinity."""

from pelton.kernels.compiler.primitives import checked_multiply
from pelton.kernels.declarations.scalar import call, native
from pelton.kernels.functions.scalar.casts.numbers import OUT_OF_RANGE, rounded_quotient
from pelton.kernels.functions.scalar.constants import integer
from pelton.kernels.functions.scalar.times.calendar import (
    DAY,
    INFINITE_DATE,
    INFINITE_TIMESTAMP,
    SECOND,
    is_finite_date,
    is_finite_timestamp,
)
from pelton.kernels.functions.scalar.times.nanoseconds import in_microseconds, keeping_nanoseconds
from pelton.planner.logical.expressions import Cast, Coalesce, Expr
from pelton.planner.types import (
    DATE,
    IN_MICROSECONDS,
    TIME,
    TIMESTAMP,
    TIMESTAMP_NS,
    VARCHAR,
    Family,
    SqlType,
)


def convert_time(operand: Expr, target: SqlType, lenient: bool) -> Expr:
    source = operand.type
    if target is DATE:
        return call(date_of, [Cast(in_microseconds(operand), TIMESTAMP, lenient)], DATE)
    if target.family is Family.TIME and source.family is Family.TIMESTAMP:
        if target is TIME or source is not TIMESTAMP_NS:
            time = call(_time_of, [Cast(operand, TIMESTAMP, lenient)], TIME, lenient=lenient)
            return Cast(time, target, lenient)
        return keeping_nanoseconds(operand, lambda whole: Cast(whole, TIME, lenient), lenient=lenient)
    if source is DATE:
        ticks_per_day = integer(DAY // SECOND * target.ticks_per_second)
        return call(_midnight, [operand, ticks_per_day], target, lenient=lenient)
    if source.ticks_per_second > target.ticks_per_second:
        return call(_coarser, [operand, integer(source.ticks_per_second // target.ticks_per_second)], target)
    factor = integer(target.ticks_per_second // source.ticks_per_second)
    return call(_finer, [operand, factor], target, lenient=lenient)


def clamped_time(operand: Expr, target: SqlType, lenient: bool) -> Expr:
    """The expression for a Cast that `clamps` a time to the range of its target."""
    if target not in IN_MICROSECONDS:
        return in_microseconds(operand)
    if operand.type in IN_MICROSECONDS or operand.type is VARCHAR:
        # The nanoseconds can't go by way of microseconds, unless they are out of range.
        coarse = Cast(in_microseconds(operand), IN_MICROSECONDS[target], lenient)
        return Coalesce((Cast(operand, target, lenient=True), clamped_time(coarse, target, lenient)))
    return call(_clamped_nanoseconds, [Cast(operand, IN_MICROSECONDS[target], lenient)], target)


@native()
def _clamped_nanoseconds(microseconds: int) -> int:
    nanoseconds, fits = _finer(microseconds, 1000)
    return nanoseconds if fits else INFINITE_TIMESTAMP - 1 if microseconds > 0 else 1 - INFINITE_TIMESTAMP


@native()
def date_of(microseconds: int) -> int:
    if is_finite_timestamp(microseconds):
        return microseconds // DAY
    return INFINITE_DATE if microseconds > 0 else -INFINITE_DATE


@native(fails=OUT_OF_RANGE)
def _time_of(microseconds: int) -> tuple[int, bool]:
    return microseconds % DAY, is_finite_timestamp(microseconds)


@native(fails=OUT_OF_RANGE)
def _midnight(days: int, ticks_per_day: int) -> tuple[int, bool]:
    if is_finite_date(days):
        return checked_multiply(days, ticks_per_day)
    return INFINITE_TIMESTAMP if days > 0 else -INFINITE_TIMESTAMP, True


@native()
def _coarser(ticks: int, divisor: int) -> int:
    return rounded_quotient(ticks, divisor) if is_finite_timestamp(ticks) else ticks


@native(fails=OUT_OF_RANGE)
def _finer(ticks: int, factor: int) -> tuple[int, bool]:
    return checked_multiply(ticks, factor if is_finite_timestamp(ticks) else 1)
