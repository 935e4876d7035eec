"""strftime, and the names of days and months."""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import U8, Text
from pelton.kernels.compiler.primitives import copy_bytes, make_text
from pelton.kernels.declarations.scalar import call, macro, native
from pelton.kernels.functions.scalar.casts.format_times import split_ticks, write_infinity, write_offset
from pelton.kernels.functions.scalar.casts.scanning import MINUS
from pelton.kernels.functions.scalar.casts.writing import write_digits
from pelton.kernels.functions.scalar.constants import integer
from pelton.kernels.functions.scalar.times.calendar import (
    DAY_SECONDS,
    civil,
    days_of,
    is_finite_timestamp,
    iso_year_and_week,
)
from pelton.kernels.functions.scalar.times.formats import specifiers
from pelton.kernels.functions.scalar.times.formats.parsing import (
    FIRST_HALF_NAME,
    FIRST_MONTH_NAME,
    NAMES,
    name_at,
    program_of,
)
from pelton.kernels.functions.scalar.times.parts import day_of_week, month
from pelton.kernels.functions.scalar.times.zones.conversion import local, offset_seconds, session_rules
from pelton.planner.errors import NotSupportedError
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.types import (
    BIGINT,
    BLOB,
    DATE,
    TIMESTAMP,
    TIMESTAMP_NS,
    TIMESTAMPTZ,
    TIMESTAMPTZ_NS,
    VARCHAR,
    Family,
)

_MOMENTS = (DATE, TIMESTAMP, TIMESTAMPTZ)
_MOST_STEP_BYTES = 10


@macro(
    "strftime",
    *[
        pair
        for type in (*_MOMENTS, TIMESTAMP_NS, TIMESTAMPTZ_NS)
        for pair in ((type, VARCHAR), (VARCHAR, type))
    ],
    examples={"strftime(DATE '1992-03-02', '%a %-d %B %Y')": "Mon 2 March 1992"},
)
def strftime(left: Expr, right: Expr) -> Expr:
    """A date or timestamp in a constant format, with DuckDB's specifiers. If the format comes first, a
    TIMESTAMPTZ is shown in UTC."""
    moment, format = (right, left) if left.type is VARCHAR else (left, right)
    if not isinstance(format, Literal):
        raise NotSupportedError("A varying format of strftime is not supported")
    if not isinstance(format.value, str):
        return Literal(None, VARCHAR)
    rules = session_rules() if left.type.family is Family.TIMESTAMPTZ else Literal(b"", BLOB)
    zone = Literal(getattr(rules.value, "name", ""), VARCHAR)
    moment = cast(moment, TIMESTAMP) if moment.type is DATE else moment
    program = Literal(program_of(format.value), BLOB)
    return call(
        _printed, [moment, integer(moment.type.ticks_per_second), program, NAMES, rules, zone], VARCHAR
    )


@macro("dayname", *[(type,) for type in _MOMENTS], examples={"dayname(DATE '1992-09-20')": "Sunday"})
def day_name(moment: Expr) -> Expr:
    """The English name of the day of the week."""
    return call(_name, [call(day_of_week, [cast(local(moment), DATE)], BIGINT), integer(0), NAMES], VARCHAR)


@macro("monthname", *[(type,) for type in _MOMENTS], examples={"monthname(DATE '1992-09-20')": "September"})
def month_name(moment: Expr) -> Expr:
    """The English name of the month."""
    number = call(month, [cast(local(moment), DATE)], BIGINT)
    return call(_name, [number, integer(FIRST_MONTH_NAME - 1), NAMES], VARCHAR)


@native()
def _name(number: int, first: int, names: Text) -> Text:
    return name_at(names, min(max(first + number, 0), FIRST_HALF_NAME))


@helper
def _printed_size(
    ticks: int, ticks_per_second: int, program: Text, names: Text, rules: Text, zone: Text
) -> int:
    size = _MOST_STEP_BYTES
    for step in range(0, len(program), 2):
        letter = program.data[step]
        size += len(zone) if letter == specifiers.ZONE else _MOST_STEP_BYTES if letter else 1
    return size


@native(size=_printed_size)
def _printed(
    space: U8, ticks: int, ticks_per_second: int, program: Text, names: Text, rules: Text, zone: Text
) -> Text:
    if not is_finite_timestamp(ticks):
        return make_text(space, write_infinity(space, ticks))
    offset = offset_seconds(ticks, ticks_per_second, rules)
    seconds, nanoseconds = split_ticks(ticks, ticks_per_second)
    days, seconds, end = (seconds + offset) // DAY_SECONDS, (seconds + offset) % DAY_SECONDS, 0
    date = civil(days)
    for step in range(0, len(program), 2):
        letter, detail = program.data[step], program.data[step + 1]
        if letter == 0:
            space[end] = detail
            end += 1
        elif detail > 0:
            number = _number(letter, days, date, seconds, nanoseconds)
            space[end] = MINUS
            end = write_digits(space, end + (number < 0), number, detail if number >= 0 else 1)
        elif letter == specifiers.OFFSET:
            end = write_offset(space, end, offset)
        else:
            word = (
                zone
                if letter == specifiers.ZONE
                else name_at(names, _name_number(letter, days, date[1], seconds))
            )
            size = 3 if letter in (specifiers.WEEKDAY, specifiers.MONTH_NAME) else len(word)
            copy_bytes(space + end, word.data, size)
            end += size
    return make_text(space, end)


@helper
def _name_number(letter: int, days: int, month: int, seconds: int) -> int:
    if letter == specifiers.HALF:
        return FIRST_HALF_NAME + (2 * seconds >= DAY_SECONDS)
    is_weekday = letter in (specifiers.WEEKDAY, specifiers.FULL_WEEKDAY)
    return (days + 4) % 7 if is_weekday else FIRST_MONTH_NAME + month - 1


@helper
def _number(letter: int, days: int, date: tuple[int, int, int], seconds: int, nanoseconds: int) -> int:
    year, month, day = date
    if letter in (specifiers.YEAR, specifiers.SHORT_YEAR):
        return year if letter == specifiers.YEAR else abs(year) % 100
    if letter in (specifiers.MONTH, specifiers.DAY):
        return month if letter == specifiers.MONTH else day
    if letter in (specifiers.HOUR, specifiers.CLOCK_HOUR):
        return seconds // 3600 if letter == specifiers.HOUR else (seconds // 3600 + 11) % 12 + 1
    if letter in (specifiers.MINUTE, specifiers.SECOND):
        return (seconds // 60 if letter == specifiers.MINUTE else seconds) % 60
    if letter in (specifiers.MILLISECOND, specifiers.MICROSECOND, specifiers.NANOSECOND):
        return nanoseconds // (
            10**6 if letter == specifiers.MILLISECOND else 1000 if letter == specifiers.MICROSECOND else 1
        )
    since_sunday, since_monday, day_of_year = (days + 4) % 7, (days + 3) % 7, days - days_of(year, 1, 0)
    if letter in (specifiers.DAY_OF_WEEK, specifiers.ISO_DAY):
        return since_sunday if letter == specifiers.DAY_OF_WEEK else since_monday + 1
    if letter == specifiers.DAY_OF_YEAR:
        return day_of_year
    if letter in (specifiers.SUNDAY_WEEK, specifiers.MONDAY_WEEK):
        return (day_of_year + 6 - (since_sunday if letter == specifiers.SUNDAY_WEEK else since_monday)) // 7
    iso_year, iso_week = iso_year_and_week(days)
    return iso_year if letter == specifiers.ISO_YEAR else iso_week
