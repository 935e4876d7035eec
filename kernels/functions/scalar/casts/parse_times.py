"""Casts from text to dates, times and timestamps. As in DuckDB, they accept a time zone and ignore it."""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import Text
from pelton.kernels.compiler.primitives import make_text
from pelton.kernels.declarations.scalar import call, native
from pelton.kernels.functions.scalar.casts.scanning import (
    BACKSLASH,
    COLON,
    END,
    INF,
    INFINITY,
    LOWER_CASE,
    MINUS,
    NOT_CONVERTIBLE,
    PLUS,
    POINT,
    SPACE,
    ZERO,
    after_spaces,
    byte_at,
    is_digit,
    is_space,
    read_digits,
    read_word,
    word,
)
from pelton.kernels.functions.scalar.constants import integer
from pelton.kernels.functions.scalar.times.calendar import (
    DAY,
    INFINITE_DATE,
    INFINITE_TIMESTAMP,
    checked_date,
    checked_timestamp,
    is_finite_date,
    is_finite_timestamp,
)
from pelton.planner.logical.expressions import Cast, Expr
from pelton.planner.types import DATE, TIMESTAMP, TIMESTAMP_NS, Family, SqlType

NANOSECONDS = 10**9
_DAY_NANOSECONDS = DAY * 1000
_EPOCH, _BC = word("epoch"), word("bc")
_SLASH, _OPEN, _CLOSE, _T, _Z = b"/()TZ"


def parse_time(text: Expr, target: SqlType, lenient: bool) -> Expr:
    if target is DATE:
        return call(_parse_date, [text], target, lenient=lenient)
    if target.family is Family.TIME:
        tick = integer(NANOSECONDS // target.ticks_per_second)
        return call(_parse_time, [text, tick], target, lenient=lenient)
    unit = TIMESTAMP_NS if target is TIMESTAMP_NS else TIMESTAMP
    tick = integer(NANOSECONDS // unit.ticks_per_second)
    return Cast(call(_parse_timestamp, [text, tick], unit, lenient=lenient), target, lenient)


@native(fails=NOT_CONVERTIBLE + ": expected a real date, as YYYY-MM-DD")
def _parse_date(text: Text) -> tuple[int, bool]:
    days, position, ok = _read_date(text)
    if ok and after_spaces(text, position) < len(text):
        _, position, ok = _read_time_after_date(text, position)
        ok = ok and read_zone(text, position)[3]
    return days, ok


@native(fails=NOT_CONVERTIBLE + ": expected a real time, as YYYY-MM-DD HH:MM:SS")
def _parse_timestamp(text: Text, tick_nanoseconds: int) -> tuple[int, bool]:
    ticks, position, ok = read_timestamp(text, tick_nanoseconds)
    return ticks, ok and read_zone(text, position)[3]


@native(fails=NOT_CONVERTIBLE + ": expected a real time, as HH:MM:SS")
def _parse_time(text: Text, tick_nanoseconds: int) -> tuple[int, bool]:
    nanoseconds, position, ok = read_time_of_day(text, after_spaces(text, 0))
    if ok:
        _, _, name, is_zone = read_zone(text, position)
        ticks = nanoseconds // tick_nanoseconds
        return ticks, is_zone and len(name) == 0 and ticks * tick_nanoseconds <= _DAY_NANOSECONDS
    ticks, ok = _parse_timestamp(text, tick_nanoseconds)
    return ticks % (_DAY_NANOSECONDS // tick_nanoseconds), ok and is_finite_timestamp(ticks)


@helper
def read_timestamp(text: Text, tick_nanoseconds: int) -> tuple[int, int, bool]:
    """The timestamp, where its zone would start, and whether it is one. A word ends past the text's end."""
    days, position, ok = _read_date(text)
    if not is_finite_date(days):
        return INFINITE_TIMESTAMP if days > 0 else -INFINITE_TIMESTAMP, position, ok
    nanoseconds = 0
    if ok and position < len(text):
        nanoseconds, position, ok = _read_time_after_date(text, position)
    ticks, fits = checked_timestamp(
        days, nanoseconds // tick_nanoseconds, _DAY_NANOSECONDS // tick_nanoseconds
    )
    return ticks, position, ok and fits


@helper
def _read_date(text: Text) -> tuple[int, int, bool]:
    """The date, where it ends, and whether it is one."""
    start = after_spaces(text, 0)
    sign = -1 if byte_at(text, start) == MINUS else 1
    start += sign < 0
    year, position = read_digits(text, start, 18)
    if position == start:
        letters, end = read_word(text, start)
        named = letters in (INF, INFINITY, _EPOCH) and end - start <= 8
        days = 0 if letters == _EPOCH else sign * INFINITE_DATE
        return days, len(text) + 1, named and after_spaces(text, end) == len(text)
    separator = byte_at(text, position)
    month, position = read_digits(text, position + 1, 2)
    ok = separator in (MINUS, SPACE, _SLASH, BACKSLASH)
    ok &= byte_at(text, position) == separator
    day, position = read_digits(text, position + 1, 2)
    if byte_at(text, position + 4) == _CLOSE and text.data[position + 1] == _OPEN:
        letters = (text.data[position + 2] | LOWER_CASE) | (text.data[position + 3] | LOWER_CASE) << 8
        ok &= is_space(text.data[position]) and letters == _BC and sign > 0 and year > 0
        year, position = 1 - year, position + 5
    days, exists = checked_date(sign * year, month, day)
    return days, position, ok and exists


@helper
def _read_time_after_date(text: Text, position: int) -> tuple[int, int, bool]:
    nanoseconds, end, ok = read_time_of_day(text, after_spaces(text, position + 1))
    return nanoseconds, end, ok and text.data[position] in (SPACE, _T)


@helper
def read_time_of_day(text: Text, start: int) -> tuple[int, int, bool]:
    """Nanoseconds since midnight, where they end, and whether they are a time."""
    hours, position = read_digits(text, start, 9)
    nanoseconds, end, ok = read_clock_after_hours(text, position)
    nanoseconds += min(hours, 24) * 3600 * NANOSECONDS
    return nanoseconds, end, ok and position > start and hours <= 24 and nanoseconds < _DAY_NANOSECONDS + 1000


@helper
def read_clock_after_hours(text: Text, position: int) -> tuple[int, int, bool]:
    """The nanoseconds of `:MM:SS.fff`, which may stop short, and where they end."""
    ok = byte_at(text, position) == COLON
    minutes, end = read_digits(text, position + 1, 2)
    ok &= end > position + 1 or end == len(text)
    seconds = fraction = 0
    if byte_at(text, end) == COLON:
        position = end + 1
        seconds, end = read_digits(text, position, 2)
        ok &= end > position or end == len(text)
        if byte_at(text, end) == POINT:
            end, weight = end + 1, NANOSECONDS
            while is_digit(byte_at(text, end)):
                weight //= 10
                fraction += weight * (text.data[end] - ZERO)
                end += 1
    return (minutes * 60 + seconds) * NANOSECONDS + fraction, end, ok and minutes < 60 and seconds < 60


@helper
def read_offset(text: Text, start: int) -> tuple[int, int]:
    """The seconds of +HH:MM:SS, which may stop short and lack colons, and where it ends: `start` for none."""
    sign, seconds, position = byte_at(text, start), 0, start
    for unit in (3600, 60, 1):
        first = position + (unit == 3600 or byte_at(text, position) == COLON)
        value, end = read_digits(text, first, 2)
        if end != first + 2 or sign not in (PLUS, MINUS):
            break
        seconds, position = seconds + value * unit, end
    return -seconds if sign == MINUS else seconds, position


@helper
def read_zone(text: Text, start: int) -> tuple[bool, int, Text, bool]:
    """Whether there is an offset or Z, its seconds, the name after a space, and whether that ends the
    text."""
    seconds, position = read_offset(text, start)
    position += byte_at(text, start) == _Z
    has_offset, named = position > start, byte_at(text, start) == SPACE
    position += named
    while named and byte_at(text, position) != END and not is_space(text.data[position]):
        position += 1
    name = make_text(text.data + (start + 1), position - start - 1) if named else make_text(text.data, 0)
    return has_offset, seconds, name, after_spaces(text, position) >= len(text)
