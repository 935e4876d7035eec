"""Naive dates, datetimes, times and timedeltas. The register holds days, or microseconds, since 1970."""

import datetime as dt
import operator
from collections.abc import Callable
from typing import Any

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.primitives import c_math, checked_add
from pelton.kernels.compiler.routine import Operand
from pelton.kernels.functions.scalar.times import calendar
from pelton.kernels.udf.translator.builder import Builder
from pelton.kernels.udf.translator.bytecode import COMPARISONS
from pelton.kernels.udf.translator.semantics.arguments import named
from pelton.kernels.udf.translator.semantics.numbers import integer, is_within, truncated
from pelton.kernels.udf.translator.semantics.rules import (
    INTEGERS,
    LIFTERS,
    Outcome,
    applied,
    computed,
    operand,
    rule,
    stand_in,
    tested,
)
from pelton.kernels.udf.translator.values import Abstract, Items, Known, UnsupportedError, Value

_EPOCH, _MICROSECOND = dt.datetime(1970, 1, 1), dt.timedelta(microseconds=1)
_MOMENTS = (dt.date, dt.datetime)
# Each field's microseconds, and how many of it make the next.
_CLOCK = {
    "hour": (calendar.HOUR, 24),
    "minute": (calendar.MINUTE, 60),
    "second": (calendar.SECOND, 60),
    "microsecond": (1, calendar.SECOND),
}
_CALENDAR = ("year", "month", "day")
_FIELDS = {dt.date: _CALENDAR, dt.datetime: (*_CALENDAR, *_CLOCK), dt.time: tuple(_CLOCK)}
_ISO_DATE: Any = type(_EPOCH.isocalendar())
_ISO_PARTS = [_ISO_DATE.year, _ISO_DATE.week, _ISO_DATE.weekday]
_UNITS = ("days", "seconds", "microseconds", "milliseconds", "minutes", "hours", "weeks")


def _microseconds(moment: dt.datetime) -> int:
    if moment.tzinfo is not None or moment.fold:
        raise UnsupportedError("a datetime with a time zone")
    return (moment - _EPOCH) // _MICROSECOND


TICKS: dict[type, Callable[[Any], int]] = {
    dt.date: lambda day: day.toordinal() - _EPOCH.toordinal(),
    dt.datetime: _microseconds,
    dt.time: lambda time: _microseconds(dt.datetime.combine(_EPOCH, time)),
    dt.timedelta: lambda span: span // _MICROSECOND,
}
LIFTERS.update(dict.fromkeys(TICKS, lambda builder, time: [operand(builder, Known(TICKS[type(time)](time)))]))


def moment_at(builder: Builder, kind: Any, ticks: Operand) -> Value:
    builder.guard(builder.call(is_within, ticks, TICKS[kind](kind.min), TICKS[kind](kind.max)))
    return Value(kind, ticks)


def _ticks(builder: Builder, time: Abstract) -> Value:
    return Value(int, operand(builder, time))


def _scaled(builder: Builder, function: Any, number: Abstract, by: int) -> Abstract:
    return applied(builder, function, number, Known(by))


def _multiply_add(builder: Builder, number: Abstract, by: int, other: Abstract) -> Abstract:
    return applied(builder, operator.add, _scaled(builder, operator.mul, number, by), other)


def _days(builder: Builder, time: Abstract) -> Abstract:
    ticks = _ticks(builder, time)
    return ticks if time.type is dt.date else _scaled(builder, operator.floordiv, ticks, calendar.DAY)


def _field(builder: Builder, moment: Abstract, name: str) -> Abstract:
    if name in _CALENDAR:
        date = builder.call_all(calendar.civil, operand(builder, _days(builder, moment)))
        return Value(int, date[_CALENDAR.index(name)])
    unit, count = _CLOCK[name]
    return _scaled(
        builder, operator.mod, _scaled(builder, operator.floordiv, _ticks(builder, moment), unit), count
    )


@rule([getattr(dt.datetime, name) for name in _FIELDS[dt.datetime]], _MOMENTS)
@rule([getattr(dt.time, name) for name in _CLOCK], dt.time)
def _part(builder: Builder, descriptor: Any, moment: Abstract) -> Outcome:
    return _field(builder, moment, descriptor.__name__)


@rule([dt.date.weekday, dt.date.isoweekday], _MOMENTS)
def _weekday(builder: Builder, method: Any, moment: Abstract) -> Outcome:
    weekday = _scaled(builder, operator.mod, _scaled(builder, operator.add, _days(builder, moment), 3), 7)
    return _scaled(builder, operator.add, weekday, method is dt.date.isoweekday)


@rule(dt.date.toordinal, _MOMENTS)
def _ordinal(builder: Builder, moment: Abstract) -> Outcome:
    return _scaled(builder, operator.add, _days(builder, moment), _EPOCH.toordinal())


@rule(dt.date.fromordinal, INTEGERS)
def _from_ordinal(builder: Builder, ordinal: Abstract) -> Outcome:
    return moment_at(
        builder, dt.date, operand(builder, _scaled(builder, operator.sub, ordinal, _EPOCH.toordinal()))
    )


@stand_in(dt.datetime.utcfromtimestamp, int, pure=False)
def _from_seconds(seconds: int) -> dt.datetime:
    return _EPOCH + dt.timedelta(seconds=seconds)


@rule(dt.date.isocalendar, _MOMENTS)
def _iso_calendar(builder: Builder, moment: Abstract) -> Outcome:
    parts = builder.call_all(calendar.iso_year_and_week, operand(builder, _days(builder, moment)))
    return Items(
        _ISO_DATE, [*(Value(int, part) for part in parts), applied(builder, dt.date.isoweekday, moment)]
    )


@rule(_ISO_PARTS, _ISO_DATE)
def _iso_part(builder: Builder, descriptor: Any, parts: Items) -> Outcome:
    return parts.items[_ISO_PARTS.index(descriptor)]


@rule(dt.datetime.date, dt.datetime)
def _date(builder: Builder, moment: Abstract) -> Outcome:
    return Value(dt.date, operand(builder, _days(builder, moment)))


@rule(dt.datetime.time, dt.datetime)
def _time(builder: Builder, moment: Abstract) -> Outcome:
    return Value(
        dt.time, operand(builder, _scaled(builder, operator.mod, _ticks(builder, moment), calendar.DAY))
    )


@rule(dt.datetime.combine, _MOMENTS, dt.time)
def _combine(builder: Builder, day: Abstract, time: Abstract) -> Outcome:
    ticks = _multiply_add(builder, _days(builder, day), calendar.DAY, _ticks(builder, time))
    return Value(dt.datetime, operand(builder, ticks))


@helper
def _checked_day(year: int, month: int, day: int) -> tuple[int, bool]:
    return calendar.checked_date(year if 1 <= year <= 9999 else 1, month * (1 <= year <= 9999), day)


@rule(list(_FIELDS), ...)
def _construct(builder: Builder, kind: Any, /, *given: Abstract, **keywords: Abstract) -> Outcome:
    fields = {name: integer(builder, value) for name, value in named(_FIELDS[kind], given, keywords).items()}
    if kind is not dt.time and not fields.keys() >= set(_CALENDAR):
        return None
    for field in fields.values() if builder.catch else ():  # Beyond a C int, the error is of another class.
        builder.guard(builder.call(is_within, field, -(2**31), 2**31 - 1))
    ticks: Abstract = Known(0)
    if kind is not dt.time:
        days, exists = builder.call_all(_checked_day, *(fields[name] for name in _CALENDAR))
        builder.require(exists, ValueError)
        ticks = Value(int, days)
    for name, (_, count) in _CLOCK.items() if kind is not dt.date else ():
        if name in fields:
            builder.require(builder.call(is_within, fields[name], 0, count - 1), ValueError)
        ticks = _multiply_add(builder, ticks, count, Value(int, fields.get(name, 0)))
    return Value(kind, operand(builder, ticks))


@rule([dt.date.replace, dt.datetime.replace], _MOMENTS, ...)
@rule([dt.time.replace], dt.time, ...)
def _replace(
    builder: Builder, method: Any, moment: Abstract, /, *given: Abstract, **keywords: Abstract
) -> Outcome:
    kept = {name: _field(builder, moment, name) for name in _FIELDS[moment.type]}
    return _construct(builder, moment.type, **kept | named(_FIELDS[moment.type], given, keywords))


@helper
def _split_count(count: float, unit: int) -> tuple[int, int, float, bool]:
    """A count's whole part, and the whole and the fractional microseconds of the rest."""
    whole, fits = truncated(count)
    rest = (count - whole) * unit if fits else 0.0
    return whole, int(rest), rest - int(rest), fits


@helper
def _rounded_ticks(ticks: int, fraction: float) -> tuple[int, bool]:
    """Add a fraction, and round half to even."""
    whole = c_math("llvm.rint.f64", fraction)
    if abs(whole - fraction) == 0.5 and ticks & 1:
        whole = 2 * fraction - whole
    return checked_add(ticks, int(whole))


@rule(dt.timedelta, ...)
def _span(builder: Builder, /, *given: Abstract, **keywords: Abstract) -> Outcome:
    total: Abstract = Known(0)
    fraction: Abstract = Known(0.0)
    counts = named(_UNITS, given, keywords)
    # Python sums the fractions from the smallest unit up.
    for each, unit in sorted((TICKS[dt.timedelta](dt.timedelta(**{unit: 1})), unit) for unit in counts):
        if (count := counts[unit]).type is float:
            whole, ticks, rest = builder.checked_all(_split_count, operand(builder, count), each)
            count, total = Value(int, whole), applied(builder, operator.add, total, Value(int, ticks))
            fraction = applied(builder, operator.add, fraction, Value(float, rest))
        total = _multiply_add(builder, Value(int, integer(builder, count)), each, total)
    if isinstance(fraction, Known):
        return Value(dt.timedelta, operand(builder, total))
    return Value(
        dt.timedelta, builder.checked(_rounded_ticks, operand(builder, total), operand(builder, fraction))
    )


@rule([dt.timedelta.days, dt.timedelta.seconds, dt.timedelta.microseconds], dt.timedelta)
def _part_of_span(builder: Builder, descriptor: Any, span: Abstract) -> Outcome:
    if descriptor.__name__ != "seconds":
        return _days(builder, span) if descriptor.__name__ == "days" else _field(builder, span, "microsecond")
    time = _scaled(builder, operator.mod, _ticks(builder, span), calendar.DAY)
    return _scaled(builder, operator.floordiv, time, calendar.SECOND)


@rule(dt.timedelta.total_seconds, dt.timedelta)
def _total_seconds(builder: Builder, span: Abstract) -> Outcome:
    return _scaled(builder, operator.truediv, _ticks(builder, span), calendar.SECOND)


@rule(list(COMPARISONS.values()), tuple(TICKS), tuple(TICKS))
def _compare(builder: Builder, function: Any, left: Abstract, right: Abstract) -> Outcome:
    if left.type is not right.type:
        return None
    return tested(builder, function, operand(builder, left), operand(builder, right))


@rule(bool, tuple(TICKS))
def _truth(builder: Builder, time: Abstract) -> Outcome:
    return applied(builder, bool, _ticks(builder, time)) if time.type is dt.timedelta else Known(True)


@rule([operator.add, operator.sub], _MOMENTS, dt.timedelta)
def _shift(builder: Builder, function: Any, moment: Abstract, span: Abstract) -> Outcome:
    step = _days(builder, span) if moment.type is dt.date else _ticks(builder, span)
    return moment_at(builder, moment.type, computed(builder, function, _ticks(builder, moment), step))


@rule(operator.add, dt.timedelta, _MOMENTS)
def _shift_reversed(builder: Builder, span: Abstract, moment: Abstract) -> Outcome:
    return _shift(builder, operator.add, moment, span)


@rule(operator.sub, dt.date, dt.date)
@rule(operator.sub, dt.datetime, dt.datetime)
def _difference(builder: Builder, left: Abstract, right: Abstract) -> Outcome:
    ticks = applied(builder, operator.sub, _ticks(builder, left), _ticks(builder, right))
    unit = calendar.DAY if left.type is dt.date else 1
    return Value(dt.timedelta, operand(builder, _scaled(builder, operator.mul, ticks, unit)))


@rule([operator.add, operator.sub, operator.mod], dt.timedelta, dt.timedelta)
@rule([operator.mul, operator.floordiv], dt.timedelta, INTEGERS)
@rule([operator.mul], INTEGERS, dt.timedelta)
@rule([operator.neg, abs], dt.timedelta)
def _on_spans(builder: Builder, function: Any, *values: Abstract) -> Outcome:
    numbers = [value if value.type in INTEGERS else _ticks(builder, value) for value in values]
    return Value(dt.timedelta, computed(builder, function, *numbers))


@rule([operator.truediv, operator.floordiv], dt.timedelta, dt.timedelta)
def _ratio(builder: Builder, function: Any, *spans: Abstract) -> Outcome:
    return applied(builder, function, *(_ticks(builder, span) for span in spans))
