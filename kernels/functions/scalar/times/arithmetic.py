"""Moving dates and timestamps, and subtracting them. Infinity stays where it is."""

import datetime as dt

from pelton.kernels.compiler.primitives import checked_subtract, quotient, remainder
from pelton.kernels.declarations.scalar import call, macro, native
from pelton.kernels.functions.scalar.numbers.arithmetic import minus
from pelton.kernels.functions.scalar.times.calendar import (
    DAY,
    INFINITE_DATE,
    checked_timestamp,
    civil,
    days_of,
    is_finite_date,
    is_finite_timestamp,
    month_length,
)
from pelton.kernels.functions.scalar.times.intervals import checked_interval, negate_interval, split_interval
from pelton.kernels.functions.scalar.times.nanoseconds import keeping_nanoseconds
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Expr
from pelton.planner.types import BIGINT, DATE, INTEGER, INTERVAL, TIMESTAMP, TIMESTAMPS

_STEPS = [(DATE, INTEGER), *[(type, INTERVAL) for type in (DATE, *TIMESTAMPS)]]
_OUT_OF_RANGE = "{0} moved by {1} is out of range for {type}"


@macro(
    "+ add date_add",
    *_STEPS,
    *[pair[::-1] for pair in _STEPS],
    examples={
        "DATE '2024-02-28' + 2": dt.date(2024, 3, 1),
        "date_add(DATE '2024-01-31', INTERVAL 1 MONTH)": dt.datetime(2024, 2, 29),
    },
)
def later(left: Expr, right: Expr) -> Expr:
    """A date or timestamp moved on by days or an interval. A day past the month's end becomes its last."""
    moment, step = (right, left) if left.type in (INTEGER, INTERVAL) else (left, right)
    if step.type is INTEGER:
        return call(_days_later, [moment, step], DATE)
    return keeping_nanoseconds(moment, lambda whole: call(moved, [cast(whole, TIMESTAMP), step], TIMESTAMP))


@macro("- subtract", *_STEPS, examples={"DATE '1998-12-01' - INTERVAL 90 DAY": dt.datetime(1998, 9, 2)})
def earlier(moment: Expr, step: Expr) -> Expr:
    """A date or timestamp moved back by days or an interval."""
    if step.type is INTEGER:
        return call(_days_earlier, [moment, step], DATE)
    return later(moment, call(negate_interval, [step], INTERVAL))


@macro("- subtract", (DATE, DATE), examples={"DATE '2024-03-01' - DATE '2024-02-01'": 29})
def days_between(end: Expr, start: Expr) -> Expr:
    """The days from one date to another."""
    return call(minus, [end, start], BIGINT)


@native(
    "- subtract",
    ((TIMESTAMP, TIMESTAMP), INTERVAL),
    examples={"TIMESTAMP '2024-03-01 06:00' - TIMESTAMP '2024-02-01'": dt.timedelta(days=29, hours=6)},
    fails="{0} - {1} is out of range for {type}",
)
def time_between(end: int, start: int) -> tuple[int, bool]:
    """The days and time from one timestamp to another."""
    length, fits = checked_subtract(end, start)
    interval = checked_interval(0, quotient(length, DAY), remainder(length, DAY))[0]
    return interval, fits and is_finite_timestamp(end) and is_finite_timestamp(start)


@native(fails=_OUT_OF_RANGE)
def _days_later(days: int, count: int) -> tuple[int, bool]:
    return (days + count, abs(days + count) < INFINITE_DATE) if is_finite_date(days) else (days, True)


@native(fails="{0} moved back by {1} is out of range for {type}")
def _days_earlier(days: int, count: int) -> tuple[int, bool]:
    return _days_later(days, -count)


@native(fails=_OUT_OF_RANGE)
def moved(microseconds: int, interval: int) -> tuple[int, bool]:
    if not is_finite_timestamp(microseconds):
        return microseconds, True
    months, days, time = split_interval(interval)
    date = microseconds // DAY
    if months != 0:
        year, month, day = civil(date)
        months += 12 * year + month - 1
        year, month = months // 12, months % 12 + 1
        date = days_of(year, month, min(day, month_length(year, month)))
    time_of_day = microseconds % DAY + time % DAY
    return checked_timestamp(date + days + time // DAY + time_of_day // DAY, time_of_day % DAY, DAY)
