"""Casts among dates and timestamps. Infinity stays infinity."""

from pelton.kernels.declare import call, native
from pelton.kernels.functions.casts.numbers import OUT_OF_RANGE, rounded_quotient
from pelton.kernels.functions.constants import integer
from pelton.kernels.functions.times.calendar import (
    DAY,
    INFINITE_DATE,
    INFINITE_TIMESTAMP,
    SECOND,
    is_finite_date,
    is_finite_timestamp,
)
from pelton.kernels.native.primitives import checked_multiply
from pelton.planner.expressions import Cast, Expr
from pelton.planner.types import DATE, TIME, TIMESTAMP, SqlType


def convert_time(operand: Expr, target: SqlType, lenient: bool) -> Expr:
    source = operand.type
    if target is DATE:
        return call(date_of, [operand if source is TIMESTAMP else Cast(operand, TIMESTAMP, lenient)], DATE)
    if target is TIME:
        return call(_time_of, [Cast(operand, TIMESTAMP, lenient)], TIME, lenient=lenient)
    if source is DATE:
        ticks_per_day = integer(DAY // SECOND * target.ticks_per_second)
        return call(_midnight, [operand, ticks_per_day], target, lenient=lenient)
    if source.ticks_per_second > target.ticks_per_second:
        return call(_coarser, [operand, integer(source.ticks_per_second // target.ticks_per_second)], target)
    factor = integer(target.ticks_per_second // source.ticks_per_second)
    return call(_finer, [operand, factor], target, lenient=lenient)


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
