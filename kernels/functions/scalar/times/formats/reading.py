"""strptime. A kernel reads each specifier's number into a table, by its letter, and then puts them
together."""

import datetime as dt
from typing import Any

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import I32, Text
from pelton.kernels.compiler.primitives import fill_bytes, is_below, make_text, stack_bytes
from pelton.kernels.declarations.scalar import call, macro, native
from pelton.kernels.functions.scalar.casts.parse_times import NANOSECONDS, read_offset, read_timestamp
from pelton.kernels.functions.scalar.casts.scanning import (
    LOWER_CASE,
    after_spaces,
    byte_at,
    is_space,
    read_digits,
)
from pelton.kernels.functions.scalar.constants import integer
from pelton.kernels.functions.scalar.times.calendar import (
    DAY_SECONDS,
    checked_date,
    checked_timestamp,
    days_of,
    monday_of,
)
from pelton.kernels.functions.scalar.times.formats import specifiers
from pelton.kernels.functions.scalar.times.formats.parsing import (
    FIRST_HALF_NAME,
    FIRST_MONTH_NAME,
    NAMES,
    for_reading,
    letters_of,
    name_at,
    program_of,
)
from pelton.kernels.functions.scalar.times.zones.conversion import named_rules, session_rules, universal
from pelton.planner.errors import (
    BinderException,
    NotImplementedException,
)
from pelton.planner.logical.expressions import Case, Coalesce, Expr, IsNull, Literal, Not
from pelton.planner.logical.values import python_value
from pelton.planner.types import (
    BLOB,
    IN_NANOSECONDS,
    TIMESTAMP,
    TIMESTAMP_NS,
    TIMESTAMPTZ,
    VARCHAR,
    Family,
    SqlType,
)
from pelton.planner.types.nested_types import list_of

_OVERLOADS = ((VARCHAR, VARCHAR), (VARCHAR, list_of(VARCHAR)))
_TABLE_BYTES = 128 * I32.width
_A, _SLASH, _COLON, _UNDERSCORE, _PLUS, _MINUS = b"a/:_+-"
_UNREAD = -1
_ZONE_END = 0  # A place in the table that is no letter's.
# The ways to give a date, of which a format may use one.
_CALENDARS = ("YymbBd", "Yyj", "YyU", "YyW", "GV")


@macro(
    "strptime",
    *_OVERLOADS,
    examples={"strptime('2 mar 1992, 8 PM', '%d %b %Y, %I %p')": dt.datetime(1992, 3, 2, 20)},
    constants=(1,),
)
def strptime(text: Expr, formats: Literal) -> Expr:
    """The timestamp that a text spells in a format, or in the first of a list of them that fits. It has a
    time zone with `%z` or `%Z`, and nanoseconds with `%n`."""
    return _by_any(text, formats, lenient=False)


@macro("try_strptime", *_OVERLOADS, examples={"try_strptime('30.2.2024', '%d.%m.%Y')": None}, constants=(1,))
def try_strptime(text: Expr, formats: Literal) -> Expr:
    """As `strptime`, but NULL for a text that doesn't fit."""
    return _by_any(text, formats, lenient=True)


def _by_any(text: Expr, given: Literal, *, lenient: bool) -> Expr:
    value = python_value(given.value, given.type)
    if value is None:
        return Literal(None, TIMESTAMP)
    formats: list[Any] = value if isinstance(value, list) else [value]
    if not formats or None in formats:
        raise BinderException("strptime needs formats that aren't NULL")
    letters = set().union(*[letters_of(program_of(format)) for format in formats])
    type = TIMESTAMPTZ if letters & {"z", "Z"} else TIMESTAMP
    type = IN_NANOSECONDS[type] if "n" in letters else type
    last = len(formats) - 1
    choices = [_by(text, format, type, lenient=lenient or at < last) for at, format in enumerate(formats)]
    return Coalesce(tuple(choices)) if last else choices[0]


def _by(text: Expr, format: str, type: SqlType, *, lenient: bool) -> Expr:
    program = for_reading(program_of(format))
    letters = letters_of(program)
    of_date = letters & set("".join(_CALENDARS))
    if letters & set("md") and not letters & set("GV"):  # Weeks and the day of the year then add nothing.
        of_date -= set("UWj")
    if not any(of_date <= set(calendar) for calendar in _CALENDARS):
        raise NotImplementedException(
            f'The format "{format}" gives its date in two ways, which is not supported'
        )
    read = [text, Literal(format, VARCHAR), Literal(program, BLOB), NAMES]
    is_shown = type.family is Family.TIMESTAMPTZ and "z" not in letters
    shown = TIMESTAMP if type is TIMESTAMPTZ else TIMESTAMP_NS
    moment = call(
        _moment, [*read, integer(type.ticks_per_second)], shown if is_shown else type, lenient=lenient
    )
    if not is_shown:
        return moment
    if "Z" not in letters:
        return universal(moment, session_rules(), lenient=lenient)
    rules = named_rules(call(_zone_name, read, VARCHAR), lenient=lenient)
    return Case(((Not(IsNull(moment)), universal(moment, rules, lenient=lenient)),), Literal(None, type))


@native(fails="Could not read {0} as a time in the format {1}")
def _moment(text: Text, format: Text, program: Text, names: Text, ticks_per_second: int) -> tuple[int, bool]:
    fields, tick = I32(stack_bytes(_TABLE_BYTES)), NANOSECONDS // ticks_per_second
    if not _read(fields, text, program, names):
        ticks, end, ok = read_timestamp(text, tick)
        return ticks, ok and end > len(text)
    days, is_date = _date(fields)
    seconds, is_time = _seconds(fields)
    ticks = seconds * ticks_per_second
    if fields[specifiers.NANOSECOND] > 0:
        ticks += fields[specifiers.NANOSECOND] // tick
    moment, fits = checked_timestamp(days, ticks, DAY_SECONDS * ticks_per_second)
    return moment, is_date and is_time and fits


@native()
def _zone_name(text: Text, format: Text, program: Text, names: Text) -> Text:
    fields = I32(stack_bytes(_TABLE_BYTES))
    if _read(fields, text, program, names) and fields[specifiers.ZONE] != _UNREAD:
        return make_text(text.data + fields[specifiers.ZONE], fields[_ZONE_END] - fields[specifiers.ZONE])
    return make_text(text.data, 0)


@helper
def _read(fields: I32, text: Text, program: Text, names: Text) -> bool:
    """Whether the whole text follows the program. A space stands for one or more."""
    fill_bytes(fields, _UNREAD, _TABLE_BYTES)
    fields[specifiers.OFFSET], position, follows_space = 0, after_spaces(text, 0), False
    for step in range(0, len(program), 2):
        letter, detail, start = program.data[step], program.data[step + 1], position
        if letter == 0 and is_space(detail):
            position = after_spaces(text, start)
            if position == start and not follows_space:
                return False
            follows_space = True
            continue
        if letter == 0:
            position += byte_at(text, start) == detail
        elif detail > 0:
            position = _read_number(fields, text, start, letter, detail)
        elif letter == specifiers.OFFSET:
            fields[letter], position = read_offset(text, start)
        elif letter == specifiers.ZONE:
            position = fields[letter] = start = after_spaces(text, start)
            while _is_in_zone_name(byte_at(text, position)):
                position += 1
            fields[_ZONE_END] = position
        else:
            position = _read_name(fields, text, start, letter, names)
        if position == start:
            return False
        follows_space = False
    return after_spaces(text, position) == len(text)


@helper
def _is_in_zone_name(byte: int) -> bool:
    """Whether a byte can be in a zone's name: a letter, a digit, or one of `_/:+-`."""
    return (
        is_below((byte | LOWER_CASE) - _A, 26)
        or _SLASH <= byte <= _COLON
        or byte in (_UNDERSCORE, _PLUS, _MINUS)
    )


@helper
def _read_number(fields: I32, text: Text, start: int, letter: int, digits: int) -> int:
    """Read a specifier's number into `fields`. Returns where it ends, which is `start` if there is none."""
    number, end = read_digits(text, start, digits)
    if specifiers.USUAL >> (letter & 63) & 1:
        fields[letter] = number
        return end
    if letter in (specifiers.MILLISECOND, specifiers.MICROSECOND, specifiers.NANOSECOND):
        for _ in range(9 - (end - start)):
            number *= 10
        letter = specifiers.NANOSECOND
    elif letter == specifiers.SHORT_YEAR:
        letter, number = specifiers.YEAR, number + (1900 if number >= 69 else 2000)
    elif letter == specifiers.ISO_DAY:
        letter, number = specifiers.DAY_OF_WEEK, number % 7 if 1 <= number <= 7 else 7
    elif letter == specifiers.CLOCK_HOUR:
        letter, number = specifiers.HOUR, number if 1 <= number <= 12 else 24
    fields[letter] = number
    return end


@helper
def _read_name(fields: I32, text: Text, start: int, letter: int, names: Text) -> int:
    first, count, field, base = 0, 7, letter, 0
    if letter in (specifiers.MONTH_NAME, specifiers.FULL_MONTH_NAME):
        first, count, field, base = FIRST_MONTH_NAME, 12, specifiers.MONTH, 1
    elif letter == specifiers.HALF:
        first, count, field = FIRST_HALF_NAME, 2, specifiers.HALF
    for number in range(count):
        name, same = name_at(names, first + number), 0
        size = 3 if letter in (specifiers.WEEKDAY, specifiers.MONTH_NAME) else len(name)
        while same < size and byte_at(text, start + same) | LOWER_CASE == name.data[same] | LOWER_CASE:
            same += 1
        if same == size:
            fields[field] = base + number
            return start + size
    return start


@helper
def _given(fields: I32, letter: int, default: int) -> int:
    return default if fields[letter] == _UNREAD else fields[letter]


@helper
def _date(fields: I32) -> tuple[int, bool]:
    others = fields[specifiers.DAY_OF_WEEK] & fields[specifiers.ISO_YEAR] & fields[specifiers.ISO_WEEK]
    if (
        others & fields[specifiers.SUNDAY_WEEK] & fields[specifiers.MONDAY_WEEK]
        == _UNREAD
        != fields[specifiers.DAY]
    ):
        year, month = _given(fields, specifiers.YEAR, 1900), _given(fields, specifiers.MONTH, 1)
        return checked_date(year, month, fields[specifiers.DAY])
    year, weekday = _given(fields, specifiers.YEAR, 1900), fields[specifiers.DAY_OF_WEEK]
    new_year = days_of(year, 1, 1)
    week = max(fields[specifiers.SUNDAY_WEEK], fields[specifiers.MONDAY_WEEK], fields[specifiers.ISO_WEEK])
    since_monday, ok = 0 if weekday == _UNREAD else (weekday + 6) % 7, weekday < 7 and week <= 53
    if fields[specifiers.ISO_YEAR] != _UNREAD or fields[specifiers.ISO_WEEK] != _UNREAD:
        year, week = _given(fields, specifiers.ISO_YEAR, 1900), _given(fields, specifiers.ISO_WEEK, 1)
        days = monday_of(days_of(year, 1, 4)) + 7 * (week - 1) + since_monday
        return days, ok and week >= 1
    lacks_day = max(fields[specifiers.MONTH], fields[specifiers.DAY]) == _UNREAD
    if fields[specifiers.DAY_OF_YEAR] != _UNREAD and lacks_day:
        days = new_year + fields[specifiers.DAY_OF_YEAR] - 1
        return days, ok and new_year <= days < days_of(year + 1, 1, 1)
    if week != _UNREAD and lacks_day:
        from_sunday = fields[specifiers.SUNDAY_WEEK] != _UNREAD
        week_zero = monday_of(new_year - 1 + from_sunday) - from_sunday
        return week_zero + 7 * week + (max(weekday, 0) if from_sunday else since_monday), ok
    days, exists = checked_date(year, _given(fields, specifiers.MONTH, 1), _given(fields, specifiers.DAY, 1))
    return days, ok and exists


@helper
def _seconds(fields: I32) -> tuple[int, bool]:
    hour, minute = max(fields[specifiers.HOUR], 0), max(fields[specifiers.MINUTE], 0)
    second = max(fields[specifiers.SECOND], 0)
    ok = hour < (24 if fields[specifiers.HALF] == _UNREAD else 13) and minute < 60 and second < 60
    if fields[specifiers.HALF] != _UNREAD:
        hour = hour % 12 + 12 * fields[specifiers.HALF]
    return 3600 * hour + 60 * minute + second - fields[specifiers.OFFSET], ok
