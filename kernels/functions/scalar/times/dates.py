"""Making dates, and testing them."""

import datetime as dt

from pelton.kernels.declarations.scalar import call, macro, native
from pelton.kernels.functions.scalar.constants import integer
from pelton.kernels.functions.scalar.times.calendar import (
    INFINITE_DATE,
    INFINITE_TIMESTAMP,
    checked_date,
    civil,
    is_finite_date,
    month_length,
)
from pelton.kernels.functions.scalar.times.parts import day as day_of_month
from pelton.kernels.values.nested.building import fields
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Expr, Not
from pelton.planner.types import BIGINT, BOOLEAN, DATE, INTEGER, TIMESTAMP, TIMESTAMPTZ
from pelton.planner.types.nested_types import struct_of

_MOMENTS = [(type,) for type in (DATE, TIMESTAMP, TIMESTAMPTZ)]


@native(
    "make_date",
    ((BIGINT, BIGINT, BIGINT), DATE),
    examples={"make_date(1992, 9, 20)": dt.date(1992, 9, 20)},
    fails="There is no {type} with year {0}, month {1} and day {2}",
)
def make_date(year: int, month: int, day: int) -> tuple[int, bool]:
    """The date of a year, month and day."""
    return checked_date(year, month, day)


@native("make_date", ((INTEGER,), DATE), examples={"make_date(31)": dt.date(1970, 2, 1)})
def date_of_days(days: int) -> int:
    """The date that many days after 1970 began."""
    return days


@macro(
    "make_date",
    (struct_of(("year", "month", "day"), [BIGINT] * 3),),
    examples={"make_date({'year': 1992, 'month': 9, 'day': 20})": dt.date(1992, 9, 20)},
)
def date_of_struct(parts: Expr) -> Expr:
    """The date of a struct's year, month and day."""
    return call(make_date, fields(parts), DATE)


@macro("days_in_month", *_MOMENTS, examples={"days_in_month(DATE '2024-02-10')": 29})
def days_in_month(moment: Expr) -> Expr:
    """The length of the month."""
    return call(day_of_month, [last_day(moment)], BIGINT)


@macro("last_day", *_MOMENTS, examples={"last_day(DATE '2024-02-10')": dt.date(2024, 2, 29)})
def last_day(moment: Expr) -> Expr:
    """The last date of the month."""
    return call(_end_of_month, [cast(moment, DATE)], DATE)


@macro("isfinite", *_MOMENTS, examples={"isfinite(DATE 'infinity')": False})
def is_finite_moment(moment: Expr) -> Expr:
    """Whether a date or timestamp is other than infinity and -infinity."""
    return call(
        _is_finite, [moment, integer(INFINITE_DATE if moment.type is DATE else INFINITE_TIMESTAMP)], BOOLEAN
    )


@macro("isinf", *_MOMENTS, examples={"isinf(TIMESTAMP '-infinity')": True})
def is_infinite_moment(moment: Expr) -> Expr:
    """Whether a date or timestamp is infinity or -infinity."""
    return Not(is_finite_moment(moment))


@native(partial=True)
def _end_of_month(days: int) -> tuple[int, bool]:
    year, month, day = civil(days)
    last = days - day + month_length(year, month)
    return last, is_finite_date(days) and last < INFINITE_DATE


@native()
def _is_finite(moment: int, infinity: int) -> bool:
    return (moment != infinity) & (moment != -infinity)
