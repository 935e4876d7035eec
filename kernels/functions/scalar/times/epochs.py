"""Timestamps from their fields or from counts since 1970, and those counts."""

import datetime as dt

from pelton.kernels.compiler.primitives import c_math, checked_multiply, narrow, quotient, wide
from pelton.kernels.declarations.scalar import call, macro, native
from pelton.kernels.functions.scalar.casts.numbers import OUT_OF_RANGE, rounded_quotient
from pelton.kernels.functions.scalar.constants import integer
from pelton.kernels.functions.scalar.times.calendar import (
    DAY,
    HOUR,
    MILLISECOND,
    MINUTE,
    SECOND,
    checked_timestamp,
    days_of,
    is_finite_timestamp,
)
from pelton.kernels.functions.scalar.times.dates import make_date
from pelton.kernels.functions.scalar.times.intervals import split_interval
from pelton.kernels.functions.scalar.times.times_of_day import date_at_time, make_time
from pelton.kernels.functions.scalar.times.zones.conversion import named_rules, universal
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Expr
from pelton.planner.types import (
    BIGINT,
    DATE,
    DAYS_PER_MONTH,
    DOUBLE,
    IN_MICROSECONDS,
    INTERVAL,
    TIME,
    TIMESTAMP,
    TIMESTAMP_NS,
    TIMESTAMPTZ,
    TIMETZ,
    VARCHAR,
    SqlType,
)

_FIELDS = (BIGINT, BIGINT, BIGINT, BIGINT, BIGINT, DOUBLE)
_COUNTED = [(type,) for type in (DATE, TIMESTAMP, TIMESTAMPTZ, TIME, INTERVAL, TIMETZ)]
_MOMENT, _SECOND_DAY = "TIMESTAMP '1970-01-01 00:00:01.5'", dt.datetime(1970, 1, 2)
_LARGEST_FIELD = 1 << 31


@macro(
    "make_timestamp",
    _FIELDS,
    (BIGINT,),
    examples={"make_timestamp(1992, 9, 20, 13, 34, 27.0)": dt.datetime(1992, 9, 20, 13, 34, 27)},
)
def make_timestamp(*fields: Expr) -> Expr:
    """The timestamp of a year, month, day, hour, minute and second, or of microseconds since 1970."""
    if len(fields) == 1:
        return _of_count(fields[0], 1, TIMESTAMP)
    return date_at_time(call(make_date, fields[:3], DATE), call(make_time, fields[3:], TIME))


@macro(
    "make_timestamptz",
    _FIELDS,
    (*_FIELDS, VARCHAR),
    (BIGINT,),
    examples={"epoch(make_timestamptz(1970, 1, 1, 1, 0, 5.0, 'Europe/Oslo'))": 5.0},
)
def make_zoned_timestamp(*fields: Expr) -> Expr:
    """As `make_timestamp`, in the time zone or in one that is named. A field that is too large carries
    over."""
    if len(fields) == 1:
        return _of_count(fields[0], 1, TIMESTAMPTZ)
    return universal(call(_carried, fields[:6], TIMESTAMP), named_rules(fields[6]) if fields[6:] else None)


@macro("make_timestamp_ms epoch_ms", (BIGINT,), examples={"make_timestamp_ms(86400000)": _SECOND_DAY})
def of_milliseconds(count: Expr) -> Expr:
    """The timestamp of milliseconds since 1970."""
    return _of_count(count, MILLISECOND, TIMESTAMP)


@macro("make_timestamp_ns", (BIGINT,), examples={"make_timestamp_ns(86400000000000)": _SECOND_DAY})
def of_nanoseconds(count: Expr) -> Expr:
    """The timestamp of nanoseconds since 1970."""
    return _of_count(count, 1, TIMESTAMP_NS)


@native(
    "to_timestamp", ((DOUBLE,), TIMESTAMPTZ), examples={"epoch(to_timestamp(1.5))": 1.5}, fails=OUT_OF_RANGE
)
def of_seconds(seconds: float) -> tuple[int, bool]:
    """The moment that many seconds after 1970 began."""
    microseconds = c_math("llvm.rint.f64", seconds * SECOND)
    fits = abs(microseconds) < 2.0**63
    return int(microseconds) if fits else 0, fits


@macro("epoch_ms", *_COUNTED, examples={f"epoch_ms({_MOMENT})": 1500})
def epoch_milliseconds(value: Expr) -> Expr:
    """Milliseconds since 1970 began, since midnight, or in an interval."""
    if value.type is INTERVAL:
        return call(_length, [value, integer(MILLISECOND)], BIGINT)
    return call(_truncated if value.type in (TIME, TIMETZ) else _rounded, [epoch_microseconds(value)], BIGINT)


@macro("epoch_us", *_COUNTED, examples={f"epoch_us({_MOMENT})": 1_500_000})
def epoch_microseconds(value: Expr) -> Expr:
    """Microseconds since 1970 began, since midnight, or in an interval."""
    if value.type is INTERVAL:
        return call(_length, [value, integer(1)], BIGINT)
    return call(_ticks, [cast(value, {DATE: TIMESTAMP, TIMETZ: TIME}.get(value.type, value.type))], BIGINT)


@macro(
    "epoch_ns",
    *_COUNTED,
    *[(type,) for type in IN_MICROSECONDS],
    examples={f"epoch_ns({_MOMENT})": 1_500_000_000},
)
def epoch_nanoseconds(value: Expr) -> Expr:
    """Nanoseconds since 1970 began, since midnight, or in an interval."""
    if value.type in IN_MICROSECONDS:
        return call(_ticks, [value], BIGINT)
    return _of_count(epoch_microseconds(value), 1000, BIGINT)


def _of_count(count: Expr, factor: int, type: SqlType) -> Expr:
    return call(_scaled, [count, integer(factor)], type)


@native(fails=OUT_OF_RANGE)
def _scaled(count: int, factor: int) -> tuple[int, bool]:
    ticks, fits = checked_multiply(count, factor)
    return ticks, fits and is_finite_timestamp(ticks)


@native(partial=True)
def _ticks(ticks: int) -> tuple[int, bool]:
    return ticks, is_finite_timestamp(ticks)


@native()
def _rounded(microseconds: int) -> int:
    return rounded_quotient(microseconds, MILLISECOND)


@native()
def _truncated(microseconds: int) -> int:
    return microseconds // MILLISECOND


@native(fails="The length of {0} is out of range for {type}")
def _length(interval: int, unit: int) -> tuple[int, bool]:
    months, days, microseconds = split_interval(interval)
    length = wide(months * DAYS_PER_MONTH + days) * (DAY // unit) + quotient(microseconds, unit)
    return narrow(length), narrow(length) == length


@native(fails="The year {0}, month {1}, day {2}, hour {3}, minute {4} and second {5} are out of range")
def _carried(year: int, month: int, day: int, hour: int, minute: int, second: float) -> tuple[int, bool]:
    least, greatest = min(year, month, day, hour, minute), max(year, month, day, hour, minute)
    if least < -_LARGEST_FIELD or greatest >= _LARGEST_FIELD or not abs(second) < _LARGEST_FIELD:
        return 0, False
    months = 12 * (year + (year < 0)) + month - 1
    time = hour * HOUR + minute * MINUTE + int(c_math("llvm.round.f64", second * SECOND))
    return checked_timestamp(days_of(months // 12, months % 12 + 1, day), time, DAY)
