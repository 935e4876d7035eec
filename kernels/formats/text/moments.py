"""Dates and times in text files, as ISO 8601 has them. A guessed type drops no time, digit or zone."""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import I64, U8, U32, Text
from pelton.kernels.compiler.primitives import wrapping_add, wrapping_multiply
from pelton.kernels.declarations.scalar import native
from pelton.kernels.formats.text.numbers import are_digits
from pelton.kernels.functions.scalar.casts.parse_times import (
    read_clock_after_hours,
    read_timestamp,
    read_zone,
)
from pelton.kernels.functions.scalar.casts.scanning import (
    COLON,
    INFINITY,
    MINUS,
    NOT_CONVERTIBLE,
    POINT,
    ZERO,
    byte_at,
    is_digit,
    read_digits,
    read_word,
    word,
)
from pelton.kernels.functions.scalar.times.calendar import INFINITE_DATE, checked_date

_DATE_BYTES, _MINUTES_BYTES = len("2026-01-31"), len("2026-01-31 08:30")
MICROSECOND_DIGITS, NANOSECOND_DIGITS = 6, 9
_FIRST_YEAR, _LAST_YEAR = 1678, 2261  # The whole years that 64 bits of nanoseconds cover.
_BEFORE_FRACTION = len(":00:00.")
_SPACE_UTC = word(" UTC")
_SECONDS_BYTES, _BEFORE_CLOCK = len("2026-01-31 08:30:00"), tuple(b" T")
_MICROSECONDS_BYTES = _SECONDS_BYTES + 1 + MICROSECOND_DIGITS
_UTC, _DATE, _CLOCK, _MARKS = word("UTC"), word("00-00-00"), word("00:00:00"), 0x0000FF0000FF0000


@helper
def _is_infinity(text: Text) -> bool:
    start = int(byte_at(text, 0) == MINUS)
    return len(text) - start == len("infinity") and read_word(text, start)[0] == INFINITY


@helper
def fraction_digits(text: Text) -> int:
    """How many digits follow the point, up to the last that isn't 0."""
    point = len(text) - 1
    while point > 0 and text.data[point] != POINT:
        point -= 1
    position, last = point + 1 if point > 0 else len(text), point
    while is_digit(byte_at(text, position)):
        last = position if text.data[position] != ZERO else last
        position += 1
    return last - point


@native(fails=NOT_CONVERTIBLE)
def within_digits(text: Text, digits: int) -> tuple[Text, bool]:
    """The text of a timestamp, unless its seconds have a longer fraction."""
    is_whole = byte_at(text, _MINUTES_BYTES) == COLON and byte_at(text, _SECONDS_BYTES) != POINT
    return text, is_whole or fraction_digits(text) <= digits


@helper
def has_nanosecond_year(text: Text) -> bool:
    return _FIRST_YEAR <= read_digits(text, 0, 4)[0] <= _LAST_YEAR or _is_infinity(text)


@helper
def _three_numbers(data: U8, pattern: int) -> tuple[int, int, int, bool]:
    """The three numbers in eight bytes that look like `pattern`, such as `00:00:00`, and whether they do."""
    digits = I64(data)[0] ^ pattern
    pairs = wrapping_add(wrapping_multiply(digits, 10), digits >> 8)
    return pairs & 0xFF, pairs >> 24 & 0xFF, pairs >> 48 & 0xFF, are_digits(digits) and not digits & _MARKS


@helper
def _leading_date(text: Text) -> tuple[int, bool]:
    if len(text) < _DATE_BYTES:
        return 0, False
    century, end = read_digits(text, 0, 2)
    year, month, day, ok = _three_numbers(text.data + 2, _DATE)
    days, exists = checked_date(100 * century + year, month, day)
    return days, exists and ok and end == 2


@native(fails=NOT_CONVERTIBLE)
def iso_date(text: Text) -> tuple[int, bool]:
    if len(text) == _DATE_BYTES:
        return _leading_date(text)
    return -INFINITE_DATE if byte_at(text, 0) == MINUS else INFINITE_DATE, _is_infinity(text)


@helper
def _is_timestamp_like(text: Text) -> bool:
    has_clock = len(text) >= _MINUTES_BYTES - 1 and text.data[len(text) - 1] != COLON
    return ((has_clock or len(text) == _DATE_BYTES) and _leading_date(text)[1]) or _is_infinity(text)


@helper
def _microseconds(text: Text) -> tuple[int, bool]:
    """The microseconds that follow a timestamp's seconds, and whether nothing else does."""
    if len(text) == _SECONDS_BYTES:
        return 0, True
    total, ok = 0, text.data[_SECONDS_BYTES] == POINT
    for position in range(_SECONDS_BYTES + 1, _MICROSECONDS_BYTES):
        byte = text.data[position] if position < len(text) else ZERO
        total, ok = total * 10 + (byte - ZERO), ok & is_digit(byte)
    return total, ok


@native(fails=NOT_CONVERTIBLE)
def iso_timestamp(text: Text) -> tuple[int, bool]:
    if _SECONDS_BYTES <= len(text) <= _MICROSECONDS_BYTES and text.data[_DATE_BYTES] in _BEFORE_CLOCK:
        days, is_date = _leading_date(text)
        hours, minutes, seconds, is_clock = _three_numbers(text.data + (_DATE_BYTES + 1), _CLOCK)
        microseconds, is_fraction = _microseconds(text)
        if is_date and is_clock and is_fraction and hours < 24 and minutes < 60 and seconds < 60:
            return (((days * 24 + hours) * 60 + minutes) * 60 + seconds) * 10**6 + microseconds, True
    ticks, ok = _without_zone(text, 1000)
    return ticks, ok and fraction_digits(text) <= MICROSECOND_DIGITS


@native(fails=NOT_CONVERTIBLE)
def iso_nanoseconds(text: Text) -> tuple[int, bool]:
    ticks, ok = _without_zone(text, 1)
    return ticks, ok and fraction_digits(text) <= NANOSECOND_DIGITS


@helper
def _without_zone(text: Text, tick_nanoseconds: int) -> tuple[int, bool]:
    ticks, end, ok = read_timestamp(text, tick_nanoseconds)
    is_utc = end + 4 == len(text) and U32(text.data + end)[0] == _SPACE_UTC  # DuckDB takes it for none.
    return ticks, ok and (end >= len(text) or is_utc) and _is_timestamp_like(text)


@helper
def is_zoned_timestamp(text: Text) -> bool:
    """Whether it is a timestamp, with a zone or without. Only UTC counts as a name, since PM is none."""
    _, end, ok = read_timestamp(text, 1000)
    _, _, name, is_zone = read_zone(text, end)
    is_known = len(name) == 0 or (len(name) == 3 and name.head >> 32 == _UTC)
    return ok and is_zone and is_known and _is_timestamp_like(text)


@native(fails=NOT_CONVERTIBLE)
def iso_time(text: Text, tick_nanoseconds: int) -> tuple[int, bool]:
    hours, position = read_digits(text, 0, 2)
    nanoseconds, end, ok = read_clock_after_hours(text, position)
    is_whole = position > 0 and end == len(text) and end >= position + 3 and is_digit(text.data[end - 1])
    is_real = hours < 24 or (hours == 24 and nanoseconds == 0)
    is_exact = nanoseconds % tick_nanoseconds == 0 and (
        end - position <= _BEFORE_FRACTION + NANOSECOND_DIGITS or fraction_digits(text) <= NANOSECOND_DIGITS
    )
    return (hours * 3600 * 10**9 + nanoseconds) // tick_nanoseconds, ok and is_whole and is_real and is_exact
