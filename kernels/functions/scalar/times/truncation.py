"""date_trunc. Times before 1970 go down too, not toward 1970."""

import datetime as dt

from pelton.kernels.compiler.memory import Text
from pelton.kernels.compiler.primitives import remainder, wrapping_subtract
from pelton.kernels.declarations.scalar import call, macro, native
from pelton.kernels.functions.scalar.casts.times import date_of
from pelton.kernels.functions.scalar.constants import integer
from pelton.kernels.functions.scalar.times.calendar import (
    DAY,
    civil,
    days_of,
    is_finite_date,
    is_finite_timestamp,
    iso_year_and_week,
    monday_of,
)
from pelton.kernels.functions.scalar.times.intervals import checked_interval, split_interval
from pelton.kernels.functions.scalar.times.units import LENGTHS, unit_named
from pelton.kernels.functions.scalar.times.varying import for_part
from pelton.kernels.functions.scalar.times.zones.conversion import (
    first_reached,
    local,
    on_clock,
    session_rules,
)
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Expr
from pelton.planner.types import DATE, INTERVAL, TIMESTAMP, TIMESTAMPTZ, VARCHAR


@macro(
    "date_trunc datetrunc",
    *[(VARCHAR, type) for type in (DATE, TIMESTAMP, TIMESTAMPTZ, INTERVAL)],
    examples={
        "date_trunc('month', DATE '1992-09-20')": dt.datetime(1992, 9, 1),
        "date_trunc('hour', TIMESTAMP '1969-12-31 23:59:59')": dt.datetime(1969, 12, 31, 23),
    },
)
def date_trunc(part: Expr, value: Expr) -> Expr:
    """The start of the unit of time that holds a date or timestamp; or an interval's whole units."""
    return for_part(
        part, TIMESTAMP if value.type is DATE else value.type, lambda name: truncated(name, value)
    )


def truncated(part: str, value: Expr) -> Expr:
    unit = unit_named(part)
    months, days, microseconds = LENGTHS.get(unit, LENGTHS["year"])
    if value.type is INTERVAL:
        return call(_whole_units, [value, integer(months), integer(days), integer(microseconds)], INTERVAL)
    if value.type is TIMESTAMPTZ:
        if microseconds:
            return call(_start_in_zone, [value, integer(microseconds), session_rules()], TIMESTAMPTZ)
        return call(first_reached, [truncated(part, local(value)), session_rules()], TIMESTAMPTZ)
    if microseconds or unit == "day":
        return call(_start_of_ticks, [cast(value, TIMESTAMP), integer(microseconds or DAY)], TIMESTAMP)
    date = value if value.type is DATE else call(date_of, [value], DATE)
    if unit in ("week", "isoyear"):
        start = call(_start_of_week if unit == "week" else _start_of_iso_year, [date], DATE)
    else:
        start = call(_start_of_months, [date, integer(months)], DATE)
    return cast(start, TIMESTAMP)


@native()
def _start_of_ticks(microseconds: int, unit: int) -> int:
    return wrapping_subtract(microseconds, microseconds % unit if is_finite_timestamp(microseconds) else 0)


@native()
def _start_in_zone(moment: int, unit: int, rules: Text) -> int:
    """Truncate a moment in a zone. It keeps the offset, so an hour that is shown twice has two starts."""
    if not is_finite_timestamp(moment):
        return moment
    shown = on_clock(moment, rules)
    start, whole = wrapping_subtract(moment, shown % unit), wrapping_subtract(shown, shown % unit)
    # Where the clock has changed by part of a unit, the start has another offset.
    return start if on_clock(start, rules) == whole else first_reached(whole, rules)[0]


@native()
def _start_of_week(days: int) -> int:
    return monday_of(days) if is_finite_date(days) else days


@native()
def _start_of_iso_year(days: int) -> int:
    return monday_of(days) - 7 * (iso_year_and_week(days)[1] - 1) if is_finite_date(days) else days


@native()
def _start_of_months(days: int, months: int) -> int:
    if not is_finite_date(days):
        return days
    year, month, day = civil(days)
    if months == 1:
        return days - day + 1
    if months < 12:
        return days_of(year, month - remainder(month - 1, months), 1)
    return days_of(year - year % (months // 12), 1, 1)


@native()
def _whole_units(interval: int, unit_months: int, unit_days: int, unit_microseconds: int) -> int:
    months, days, microseconds = split_interval(interval)
    if unit_microseconds:
        microseconds -= remainder(microseconds, unit_microseconds)
    elif unit_days:
        days, microseconds = days - remainder(days, unit_days), 0
    else:
        months, days, microseconds = months - remainder(months, unit_months), 0, 0
    return checked_interval(months, days, microseconds)[0]
