"""Parts of dates, timestamps and intervals. A part of infinity is NULL."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from pelton.kernels.compiler.primitives import quotient, remainder
from pelton.kernels.declarations.scalar import SCALARS, call, macro, native
from pelton.kernels.functions.scalar.casts.times import date_of
from pelton.kernels.functions.scalar.constants import integer
from pelton.kernels.functions.scalar.numbers.arithmetic import times
from pelton.kernels.functions.scalar.times.calendar import (
    DAY,
    DAY_SECONDS,
    HOUR,
    MILLISECOND,
    MINUTE,
    SECOND,
    civil,
    days_of,
    is_finite_date,
    is_finite_timestamp,
    iso_year_and_week,
    small_quotient,
)
from pelton.kernels.functions.scalar.times.intervals import split_interval
from pelton.kernels.functions.scalar.times.units import LENGTHS, part_named
from pelton.kernels.functions.scalar.times.varying import for_part
from pelton.kernels.functions.scalar.times.zones.conversion import local
from pelton.kernels.functions.scalar.times.zones.offsets import ZONE_PARTS, zone_part
from pelton.kernels.values.nested.building import packed, unless_null
from pelton.planner.errors import (
    BinderException,
    InvalidDataError,
    NotImplementedException,
)
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.logical.values import python_value
from pelton.planner.types import (
    BIGINT,
    DATE,
    DAYS_PER_MONTH,
    DOUBLE,
    IN_MICROSECONDS,
    INTERVAL,
    TIME,
    TIMESTAMP,
    TIMESTAMPTZ,
    TIMETZ,
    VARCHAR,
    SqlType,
)
from pelton.planner.types.nested_types import list_of, struct_of

Body = Callable[..., Any]

_EXAMPLE = "TIMESTAMP '1992-09-20 11:30:45.123456'"
_TYPES = (DATE, TIMESTAMP, TIMESTAMPTZ, TIME, INTERVAL, TIMETZ)
_EPOCH_JULIAN_DAY = 2_440_588
# The part of an interval that starts again after this much of its field.
_INTERVAL_PERIODS = {
    "month": 12,
    "minute": HOUR,
    "second": MINUTE,
    "millisecond": MINUTE,
    "microsecond": MINUTE,
}


@dataclass
class _Part:
    type: SqlType
    of_date: Body
    of_timestamp: Body | None


_PARTS: dict[str, _Part] = {}


def _part(names: str, example: float, *, of_date: Body | None = None) -> Callable[[Body], Body]:
    """Declare a part by its body over days, or, when another is given `of_date`, over microseconds."""
    name, type = names.split()[0], DOUBLE if isinstance(example, float) else BIGINT

    def declare(body: Body) -> Body:
        _PARTS[name] = _Part(type, of_date or body, of_date and body)
        takes = [DATE, TIMESTAMP, TIMESTAMPTZ, INTERVAL] + [TIME, TIMETZ] * bool(of_date and name != "julian")
        builders = [((argument,), partial(_extract, name)) for argument in takes]
        SCALARS.add(names, builders, body, {f"{name}({_EXAMPLE})": example})
        return native(partial=True)(body)

    return declare


@macro(
    "date_part datepart",
    *[(VARCHAR, type) for type in _TYPES],
    examples={"date_part('month', DATE '1992-09-20')": 9, "extract(hour FROM INTERVAL 30 HOUR)": 30},
)
def date_part(part: Expr, value: Expr) -> Expr:
    """The named part, as the function of that name gives it. It is a DOUBLE if the name varies."""
    return for_part(part, DOUBLE, lambda name: _extract(part_named(name), value))


@macro(
    "date_part datepart",
    *[(list_of(VARCHAR), type) for type in _TYPES],
    examples={"date_part(['year', 'month'], DATE '1992-09-20')": {"year": 1992, "month": 9}},
    constants=(0,),
)
def date_parts(parts: Literal, value: Expr) -> Expr:
    """The named parts, as a struct."""
    names = python_value(parts.value, parts.type)
    if names is None:
        return Literal(None, DOUBLE)
    if (
        not isinstance(names, list)
        or not names
        or None in names
        or len({n.lower() for n in names}) < len(names)
    ):
        raise BinderException("date_part needs names of parts that are distinct and aren't NULL")
    fields = [_extract(part_named(name), value) for name in names]
    return unless_null(value, packed(fields, struct_of(names, [field.type for field in fields])))


def _extract(name: str, value: Expr) -> Expr:
    if name in ZONE_PARTS:
        return zone_part(name, value)
    if value.type is INTERVAL:
        return _of_interval(name, value)
    part, value = _PARTS[name], cast(value, TIME) if value.type is TIMETZ else value
    if value.type is TIME:
        if name == "julian" or not part.of_timestamp:
            raise InvalidDataError(f"A TIME has no {name}")
        return call(_hour_of_time if name == "hour" else part.of_timestamp, [value], part.type)
    if value.type is TIMESTAMPTZ and name in ("year", "decade"):
        return call(_year_of_era, [_extract("year", local(value)), integer(LENGTHS[name][0] // 12)], BIGINT)
    if name != "epoch":
        value = local(value)
    if value.type is DATE:
        return call(part.of_date, [value], part.type)
    if part.of_timestamp:
        return call(part.of_timestamp, [value], part.type)
    return call(part.of_date, [call(date_of, [value], DATE)], part.type)


@macro(
    "nanosecond",
    *[(type,) for type in (*_TYPES, *IN_MICROSECONDS)],
    examples={f"nanosecond({_EXAMPLE})": 45_123_456_000},
)
def nanosecond(value: Expr) -> Expr:
    """Nanoseconds since the minute began."""
    if value.type in IN_MICROSECONDS:
        return call(_nanosecond, [value], BIGINT)
    in_utc = value.type is TIMESTAMPTZ  # As in DuckDB. It differs only where an offset has seconds.
    microseconds = call(microsecond, [value], BIGINT) if in_utc else _extract("microsecond", value)
    return call(times, [microseconds, integer(1000)], BIGINT)


def _of_interval(name: str, interval: Expr) -> Expr:
    if name == "epoch":
        return call(_interval_seconds, [interval], DOUBLE)
    if name == "quarter":
        return call(_interval_quarter, [interval], BIGINT)
    if name == "week" or name not in LENGTHS:
        raise NotImplementedException(f"An INTERVAL has no {name}")
    field, unit = max(enumerate(LENGTHS[name]), key=lambda pair: pair[1])
    period = _INTERVAL_PERIODS.get(name, 0)
    return call(_interval_part, [interval, integer(field), integer(period), integer(unit)], BIGINT)


@native()
def _hour_of_time(microseconds: int) -> int:
    return microseconds // HOUR


@native()
def _year_of_era(year: int, years: int) -> int:
    """A year or decade within its era. With a time zone, DuckDB counts the years BC upwards from 1."""
    return (year if year > 0 else 1 - year) // years


@native(partial=True)
def _nanosecond(nanoseconds: int) -> tuple[int, bool]:
    return nanoseconds % (1000 * MINUTE), is_finite_timestamp(nanoseconds)


@native()
def _interval_part(interval: int, field: int, period: int, unit: int) -> int:
    months, days, microseconds = split_interval(interval)
    amount = months if field == 0 else days if field == 1 else microseconds
    return quotient(remainder(amount, period) if period else amount, unit)


@native()
def _interval_quarter(interval: int) -> int:
    return quotient(remainder(split_interval(interval)[0], 12), 3) + 1


@native()
def _interval_seconds(interval: int) -> float:
    """An interval's length in seconds. Whole years have 365.25 days here, and other months 30."""
    months, days, microseconds = split_interval(interval)
    years = quotient(months, 12)
    days += 365 * years + DAYS_PER_MONTH * (months - 12 * years)
    return days * DAY_SECONDS + years * (DAY_SECONDS // 4) + microseconds / SECOND


@native(partial=True)
def _at_midnight(days: int) -> tuple[int, bool]:
    return 0, is_finite_date(days)


@native(partial=True)
def _date_seconds(days: int) -> tuple[float, bool]:
    return float(days * DAY_SECONDS), is_finite_date(days)


@native(partial=True)
def _julian_date(days: int) -> tuple[float, bool]:
    return float(days + _EPOCH_JULIAN_DAY), is_finite_date(days)


@_part("year", 1992)
def year(days: int) -> tuple[int, bool]:
    """The year, where 0 is 1 BC."""
    return civil(days)[0], is_finite_date(days)


@_part("month", 9)
def month(days: int) -> tuple[int, bool]:
    """The month, from 1."""
    return civil(days)[1], is_finite_date(days)


@_part("day dayofmonth", 20)
def day(days: int) -> tuple[int, bool]:
    """The day of the month, from 1."""
    return civil(days)[2], is_finite_date(days)


@_part("quarter", 3)
def quarter(days: int) -> tuple[int, bool]:
    """The quarter of the year, from 1."""
    return small_quotient(civil(days)[1] + 2, 3), is_finite_date(days)


@_part("decade", 199)
def decade(days: int) -> tuple[int, bool]:
    """The year without its last digit."""
    return quotient(civil(days)[0], 10), is_finite_date(days)


@_part("century", 20)
def century(days: int) -> tuple[int, bool]:
    """The century, of which the first began in year 1."""
    number = civil(days)[0]
    return small_quotient(number - 1, 100) + (number > 0), is_finite_date(days)


@_part("millennium", 2)
def millennium(days: int) -> tuple[int, bool]:
    """The millennium, of which the first began in year 1."""
    number = civil(days)[0]
    return small_quotient(number - 1, 1000) + (number > 0), is_finite_date(days)


@_part("era", 1)
def era(days: int) -> tuple[int, bool]:
    """1 for AD and 0 for BC."""
    return int(civil(days)[0] > 0), is_finite_date(days)


@_part("dayofweek weekday", 0)
def day_of_week(days: int) -> tuple[int, bool]:
    """0 for Sunday to 6 for Saturday."""
    return (days + 4) % 7, is_finite_date(days)


@_part("isodow", 7)
def iso_day_of_week(days: int) -> tuple[int, bool]:
    """1 for Monday to 7 for Sunday."""
    return (days + 3) % 7 + 1, is_finite_date(days)


@_part("dayofyear", 264)
def day_of_year(days: int) -> tuple[int, bool]:
    """The day of the year, from 1."""
    return days - days_of(civil(days)[0], 1, 0), is_finite_date(days)


@_part("week weekofyear", 38)
def week(days: int) -> tuple[int, bool]:
    """The ISO week, from 1."""
    return iso_year_and_week(days)[1], is_finite_date(days)


@_part("isoyear", 1992)
def iso_year(days: int) -> tuple[int, bool]:
    """The year that the ISO week belongs to."""
    return iso_year_and_week(days)[0], is_finite_date(days)


@_part("yearweek", 199238)
def year_and_week(days: int) -> tuple[int, bool]:
    """The digits of the ISO year, then two of the week."""
    number, weeks = iso_year_and_week(days)
    return 100 * number + (weeks if number > 0 else -weeks), is_finite_date(days)


@_part("hour", 11, of_date=_at_midnight)
def hour(microseconds: int) -> tuple[int, bool]:
    """The hour of the day."""
    return microseconds % DAY // HOUR, is_finite_timestamp(microseconds)


@_part("minute", 30, of_date=_at_midnight)
def minute(microseconds: int) -> tuple[int, bool]:
    """The minute of the hour."""
    return microseconds % HOUR // MINUTE, is_finite_timestamp(microseconds)


@_part("second", 45, of_date=_at_midnight)
def second(microseconds: int) -> tuple[int, bool]:
    """Whole seconds since the minute began."""
    return microseconds % MINUTE // SECOND, is_finite_timestamp(microseconds)


@_part("millisecond", 45_123, of_date=_at_midnight)
def millisecond(microseconds: int) -> tuple[int, bool]:
    """Whole milliseconds since the minute began."""
    return microseconds % MINUTE // MILLISECOND, is_finite_timestamp(microseconds)


@_part("microsecond", 45_123_456, of_date=_at_midnight)
def microsecond(microseconds: int) -> tuple[int, bool]:
    """Microseconds since the minute began."""
    return microseconds % MINUTE, is_finite_timestamp(microseconds)


@_part("epoch", 716_988_645.123456, of_date=_date_seconds)
def epoch(microseconds: int) -> tuple[float, bool]:
    """Seconds since 1970 began, or in an interval."""
    return microseconds / SECOND, is_finite_timestamp(microseconds)


@_part("julian", 2_448_886.4796889287, of_date=_julian_date)
def julian(microseconds: int) -> tuple[float, bool]:
    """The Julian day, with the time since midnight as its fraction."""
    number = microseconds // DAY + _EPOCH_JULIAN_DAY + microseconds % DAY / DAY
    return number, is_finite_timestamp(microseconds)
