"""strftime, and the names of days and months."""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import I64, U8, Text
from pelton.kernels.compiler.primitives import (
    copy_bytes,
    empty_text,
    make_text,
    quotient,
    stack_bytes,
    unlikely,
)
from pelton.kernels.declarations.scalar import call, macro, native
from pelton.kernels.functions.scalar.casts.format_times import split_ticks, write_infinity, write_offset
from pelton.kernels.functions.scalar.casts.scanning import MINUS, ZERO
from pelton.kernels.functions.scalar.casts.writing import write_digits
from pelton.kernels.functions.scalar.constants import integer
from pelton.kernels.functions.scalar.times.calendar import (
    DAY,
    DAY_SECONDS,
    INFINITE_DATE,
    civil,
    days_of,
    is_finite_date,
    is_finite_timestamp,
    iso_year_and_week,
)
from pelton.kernels.functions.scalar.times.formats import specifiers
from pelton.kernels.functions.scalar.times.formats.parsing import (
    FIRST_HALF_NAME,
    FIRST_MONTH_NAME,
    NAMES,
    letters_of,
    name_at,
    program_of,
)
from pelton.kernels.functions.scalar.times.parts import day_of_week, month
from pelton.kernels.functions.scalar.times.zones.conversion import local, offset_seconds, session_rules
from pelton.planner.errors import NotImplementedException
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
_DATE_LETTERS = frozenset("aAbBdGjmuUVwWyY")
_MOST_STEP_BYTES, _USUAL_BYTES = 10, 8 * 64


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
        raise NotImplementedException("A varying format of strftime is not supported")
    if not isinstance(format.value, str):
        return Literal(None, VARCHAR)
    rules = session_rules() if left.type.family is Family.TIMESTAMPTZ else Literal(b"", BLOB)
    zone = getattr(rules.value, "name", "")
    steps = program_of(format.value)
    if not rules.value and letters_of(steps) <= _DATE_LETTERS:  # The evaluator spells each date only once.
        date = (
            moment
            if moment.type is DATE
            else call(_date_of, [moment, integer(DAY_SECONDS * moment.type.ticks_per_second)], DATE)
        )
        return call(
            _printed_date, [date, Literal(steps, BLOB), NAMES, integer(_most_bytes(steps, ""))], VARCHAR
        )
    moment = cast(moment, TIMESTAMP) if moment.type is DATE else moment
    ticks, size = integer(moment.type.ticks_per_second), integer(_most_bytes(steps, zone))
    return call(
        _printed, [moment, ticks, Literal(steps, BLOB), NAMES, rules, Literal(zone, VARCHAR), size], VARCHAR
    )


def _most_bytes(program: bytes, zone: str) -> int:
    sizes = {0: 1, specifiers.ZONE: len(zone.encode())}
    return _MOST_STEP_BYTES + sum(sizes.get(letter, _MOST_STEP_BYTES) for letter in program[::2])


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
    ticks: int, ticks_per_second: int, program: Text, names: Text, rules: Text, zone: Text, size: int
) -> int:
    return size


@native(size=_printed_size)
def _printed(
    space: U8,
    ticks: int,
    ticks_per_second: int,
    program: Text,
    names: Text,
    rules: Text,
    zone: Text,
    size: int,
) -> Text:
    if not is_finite_timestamp(ticks):
        return make_text(space, write_infinity(space, ticks))
    offset = offset_seconds(ticks, ticks_per_second, rules)
    seconds, nanoseconds = split_ticks(ticks, ticks_per_second)
    days, seconds, end = (seconds + offset) // DAY_SECONDS, (seconds + offset) % DAY_SECONDS, 0
    date, usual = civil(days), I64(stack_bytes(_USUAL_BYTES))
    minutes = quotient(seconds, 60)
    hours = quotient(minutes, 60)
    for letter, number in (
        (specifiers.YEAR, date[0]),
        (specifiers.MONTH, date[1]),
        (specifiers.DAY, date[2]),
    ):
        usual[letter & 63] = number
    usual[specifiers.HOUR & 63], usual[specifiers.MINUTE & 63] = hours, minutes - 60 * hours
    usual[specifiers.SECOND & 63] = seconds - 60 * minutes
    for step in range(0, len(program), 2):
        letter, detail = program.data[step], program.data[step + 1]
        if letter == 0:
            space[end] = detail
            end += 1
        elif detail > 0:
            number = usual[letter & 63]
            if unlikely(not specifiers.USUAL >> (letter & 63) & 1):
                # A letter has no high bit. Adding it keeps LLVM from computing all these before the loop.
                zero = letter >> 7
                number = _unusual_number(
                    letter, days + zero, date[0] + zero, hours + zero, nanoseconds + zero
                )
            if detail == 2 and 0 <= number < 100:
                tens = number * 103 >> 10
                space[end], space[end + 1], end = ZERO + tens, ZERO + number - 10 * tens, end + 2
                continue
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


@native()
def _date_of(ticks: int, ticks_per_day: int) -> int:
    days = ticks // DAY if ticks_per_day == DAY else ticks // ticks_per_day
    return days if is_finite_timestamp(ticks) else INFINITE_DATE if ticks > 0 else -INFINITE_DATE


@helper
def _date_size(days: int, program: Text, names: Text, size: int) -> int:
    return size


@native(size=_date_size)
def _printed_date(space: U8, days: int, program: Text, names: Text, size: int) -> Text:
    if not is_finite_date(days):
        return make_text(space, write_infinity(space, days))
    return _printed(space, days * DAY_SECONDS, 1, program, names, empty_text(), empty_text(), size)


@helper
def _name_number(letter: int, days: int, month: int, seconds: int) -> int:
    if letter == specifiers.HALF:
        return FIRST_HALF_NAME + (2 * seconds >= DAY_SECONDS)
    is_weekday = letter in (specifiers.WEEKDAY, specifiers.FULL_WEEKDAY)
    return (days + 4) % 7 if is_weekday else FIRST_MONTH_NAME + month - 1


@helper
def _unusual_number(letter: int, days: int, year: int, hours: int, nanoseconds: int) -> int:
    if letter in (specifiers.SHORT_YEAR, specifiers.CLOCK_HOUR):
        return abs(year) % 100 if letter == specifiers.SHORT_YEAR else (hours + 11) % 12 + 1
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
