"""How many units of time lie between two moments. With infinity, the answer is NULL."""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import Text
from pelton.kernels.compiler.primitives import quotient
from pelton.kernels.declarations.scalar import call, macro, native
from pelton.kernels.functions.scalar.casts.times import date_of
from pelton.kernels.functions.scalar.constants import integer
from pelton.kernels.functions.scalar.numbers.arithmetic import minus, subtract
from pelton.kernels.functions.scalar.times.calendar import (
    DAY,
    civil,
    is_finite_date,
    is_finite_timestamp,
    month_length,
)
from pelton.kernels.functions.scalar.times.intervals import checked_interval, split_interval
from pelton.kernels.functions.scalar.times.parts import iso_year
from pelton.kernels.functions.scalar.times.present import current_date
from pelton.kernels.functions.scalar.times.truncation import truncated
from pelton.kernels.functions.scalar.times.units import LENGTHS, part_named, unit_named
from pelton.kernels.functions.scalar.times.varying import for_part
from pelton.kernels.functions.scalar.times.zones.conversion import local, session_rules
from pelton.kernels.functions.scalar.times.zones.zoned import days_and_time
from pelton.planner.errors import InvalidDataError
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Expr
from pelton.planner.types import BIGINT, DATE, INTERVAL, TIME, TIMESTAMP, TIMESTAMPTZ, VARCHAR

_OVERLOADS = [(VARCHAR, type, type) for type in (DATE, TIMESTAMP, TIMESTAMPTZ, TIME)]
_SHORT_UNITS = tuple(microseconds for _, _, microseconds in LENGTHS.values() if microseconds)


@macro(
    "date_diff datediff",
    *_OVERLOADS,
    examples={"date_diff('month', DATE '2024-01-31', DATE '2024-02-01')": 1},
)
def date_diff(part: Expr, start: Expr, end: Expr) -> Expr:
    """How many boundaries of a unit lie between two moments. Weeks are whole runs of seven days."""
    return for_part(part, BIGINT, lambda name: _boundaries(name, start, end))


def _boundaries(part: str, start: Expr, end: Expr) -> Expr:
    unit = _unit(part, start)
    months, days, microseconds = LENGTHS.get(unit, LENGTHS["year"])
    if start.type is TIMESTAMPTZ and unit != "isoyear":
        cut = "day" if part_named(part) == "week" else unit
        return _whole_units(part, truncated(cut, start), truncated(cut, end))
    start, end = local(start), local(end)
    if microseconds:
        ticks = [call(_tick_number, [_in_ticks(m), integer(microseconds)], BIGINT) for m in (end, start)]
        return call(subtract if microseconds == 1 else minus, ticks, BIGINT)
    dates = [moment if moment.type is DATE else call(date_of, [moment], DATE) for moment in (end, start)]
    if days:
        return call(_whole_days, [*dates, integer(days)], BIGINT)
    if unit == "isoyear":
        return call(minus, [call(iso_year, [date], BIGINT) for date in dates], BIGINT)
    return call(minus, [call(_month_number, [date, integer(months)], BIGINT) for date in dates], BIGINT)


@macro(
    "date_sub datesub",
    *_OVERLOADS,
    examples={"date_sub('month', DATE '2024-01-31', DATE '2024-02-01')": 0},
)
def date_sub(part: Expr, start: Expr, end: Expr) -> Expr:
    """How many whole units lie between two moments."""
    return for_part(part, BIGINT, lambda name: _whole_units(name, start, end))


def _whole_units(part: str, start: Expr, end: Expr) -> Expr:
    months, days, microseconds = LENGTHS.get(_unit(part, start), LENGTHS["year"])
    moments = [_in_ticks(end), _in_ticks(start)]
    if months:
        return call(_whole_months, [*map(local, moments), integer(months)], BIGINT)
    if days and start.type is TIMESTAMPTZ:
        return call(_whole_days_in_zone, [end, start, integer(days), session_rules()], BIGINT)
    ticks = [call(_tick_number, [moment, integer(1)], BIGINT) for moment in moments]
    return call(_whole_ticks, [call(subtract, ticks, BIGINT), integer(days * DAY + microseconds)], BIGINT)


@macro(
    "age",
    *[types for type in (TIMESTAMP, TIMESTAMPTZ) for types in ((type, type), (type,))],
    examples={"age(TIMESTAMP '2001-04-10', TIMESTAMP '1992-09-20')::VARCHAR": "8 years 6 months 20 days"},
)
def age(*moments: Expr) -> Expr:
    """The months, days and time from the second moment to the first, or from a single one to today."""
    end, start = moments if len(moments) == 2 else (cast(current_date(), TIMESTAMP), *moments)
    return call(_age, [local(end), local(start)], INTERVAL)


def _unit(spelling: str, moment: Expr) -> str:
    unit = unit_named(spelling)
    if moment.type is TIME and not LENGTHS.get(unit, LENGTHS["year"])[2]:
        raise InvalidDataError(f"A TIME has no {unit}")
    return unit


def _in_ticks(moment: Expr) -> Expr:
    return cast(moment, TIMESTAMP) if moment.type is DATE else moment


@native(partial=True)
def _age(end: int, start: int) -> tuple[int, bool]:
    """The interval between two moments, in calendar fields. Days are borrowed from the earlier month."""
    first, last, sign = min(start, end), max(start, end), 1 if start <= end else -1
    first_year, first_month, first_day = civil(first // DAY)
    year, month, day = civil(last // DAY)
    time = last % DAY - first % DAY
    days = day - first_day - (time < 0)
    months = 12 * (year - first_year) + month - first_month - (days < 0)
    days += month_length(first_year, first_month) * (days < 0)
    interval = checked_interval(sign * months, sign * days, sign * (time % DAY))[0]
    return interval, is_finite_timestamp(end) & is_finite_timestamp(start)


@native(partial=True)
def _whole_days_in_zone(end: int, start: int, days: int, rules: Text) -> tuple[int, bool]:
    interval, is_finite = days_and_time(end, start, rules)
    return quotient(split_interval(interval)[1], days), is_finite


@helper
def _in_units(microseconds: int, unit: int) -> int:
    """Divide, rounding down. A divisor that the compiler knows becomes a much quicker multiplication."""
    for known in _SHORT_UNITS:
        if unit == known:
            return microseconds // known
    return microseconds // unit


@native(partial=True)
def _tick_number(microseconds: int, unit: int) -> tuple[int, bool]:
    return _in_units(microseconds, unit), is_finite_timestamp(microseconds)


@native(partial=True)
def _month_number(days: int, months: int) -> tuple[int, bool]:
    year, month, _ = civil(days)
    return quotient(12 * year + (month - 1 if months < 12 else 0), months), is_finite_date(days)


@native()
def _whole_ticks(microseconds: int, unit: int) -> int:
    return quotient(microseconds, unit)


@native(partial=True)
def _whole_days(end: int, start: int, days: int) -> tuple[int, bool]:
    return end - start if days == 1 else quotient(end - start, days), is_finite_date(end) & is_finite_date(
        start
    )


@native(partial=True)
def _whole_months(end: int, start: int, months: int) -> tuple[int, bool]:
    first, last = min(start, end), max(start, end)
    first_year, first_month, first_day = civil(first // DAY)
    year, month, day = civil(last // DAY)
    anniversary = min(first_day, month_length(year, month)) * DAY + first % DAY
    count = 12 * (year - first_year) + month - first_month - (day * DAY + last % DAY < anniversary)
    finite = is_finite_timestamp(end) & is_finite_timestamp(start)
    return quotient(count if start <= end else -count, months), finite
