"""Casts from dates, times, timestamps and intervals to text."""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import U8, Text
from pelton.kernels.compiler.primitives import make_text, quotient, remainder
from pelton.kernels.declarations.scalar import Space, call, native
from pelton.kernels.functions.scalar.casts.scanning import (
    COLON,
    INFINITY,
    MINUS,
    PLUS,
    POINT,
    SPACE,
    ZERO,
    word,
)
from pelton.kernels.functions.scalar.casts.writing import write_digits, write_word
from pelton.kernels.functions.scalar.constants import integer
from pelton.kernels.functions.scalar.times.calendar import (
    DAY_SECONDS,
    SECOND,
    civil,
    is_finite_date,
    is_finite_timestamp,
)
from pelton.kernels.functions.scalar.times.intervals import split_interval
from pelton.planner.logical.expressions import Expr
from pelton.planner.types import DATE, INTERVAL, Family, SqlType

_BC, _YEAR, _MONTH, _DAY, _PLURAL = map(word, (" (BC)", " year", " month", " day", "s"))


def format_time(value: Expr, target: SqlType, lenient: bool) -> Expr:
    if value.type in (DATE, INTERVAL):
        return call(_format_date if value.type is DATE else _format_interval, [value], target)
    body = _format_time if value.type.family is Family.TIME else _format_timestamp
    return call(body, [value, integer(value.type.ticks_per_second)], target)


@native(size=Space(18))
def _format_date(space: U8, days: int) -> Text:
    return make_text(space, _write_date(space, days) if is_finite_date(days) else write_infinity(space, days))


@native(size=Space(40))
def _format_timestamp(space: U8, ticks: int, ticks_per_second: int) -> Text:
    return make_text(space, write_timestamp(space, ticks, ticks_per_second, 0))


@native(size=Space(40))
def _format_time(space: U8, ticks: int, ticks_per_second: int) -> Text:
    seconds, nanoseconds = split_ticks(ticks, ticks_per_second)
    return make_text(space, write_clock(space, 0, seconds, nanoseconds))


@helper
def split_ticks(ticks: int, ticks_per_second: int) -> tuple[int, int]:
    if ticks_per_second == SECOND:  # Division by a constant is far quicker.
        return ticks // SECOND, ticks % SECOND * 1000
    return ticks // ticks_per_second, ticks % ticks_per_second * (10**9 // ticks_per_second)


@helper
def write_timestamp(space: U8, ticks: int, ticks_per_second: int, offset_seconds: int) -> int:
    if not is_finite_timestamp(ticks):
        return write_infinity(space, ticks)
    seconds, nanoseconds = split_ticks(ticks, ticks_per_second)
    seconds += offset_seconds
    end = _write_date(space, seconds // DAY_SECONDS)
    space[end] = SPACE
    return write_clock(space, end + 1, seconds % DAY_SECONDS, nanoseconds)


@helper
def write_offset(space: U8, position: int, seconds: int) -> int:
    """Write an offset from UTC as +HH:MM:SS, without the fields at its end that are zero."""
    space[position] = MINUS if seconds < 0 else PLUS
    end = write_clock(space, position + 1, abs(seconds), 0)
    return end - 3 * (seconds % 60 == 0) - 3 * (seconds % 3600 == 0)


@native(size=Space(72))
def _format_interval(space: U8, interval: int) -> Text:
    months, days, microseconds = split_interval(interval)
    end = 0
    for count, unit in ((quotient(months, 12), _YEAR), (remainder(months, 12), _MONTH), (days, _DAY)):
        if count != 0:
            space[end] = MINUS
            end = write_word(space, write_digits(space, end + (count < 0), count, 1), unit)
            space[end] = _PLURAL
            end += abs(count) != 1
            space[end] = SPACE
            end += 1
    if microseconds == 0 and end > 0:
        return make_text(space, end - 1)
    space[end] = MINUS
    seconds, fraction = abs(quotient(microseconds, SECOND)), abs(remainder(microseconds, SECOND))
    return make_text(space, write_clock(space, end + (microseconds < 0), seconds, 1000 * fraction))


@helper
def write_infinity(space: U8, sign: int) -> int:
    space[0] = MINUS
    return write_word(space, int(sign < 0), INFINITY)


@helper
def _write_date(space: U8, days: int) -> int:
    year, month, day = civil(days)
    end = write_digits(space, 0, year if year > 0 else 1 - year, 4)
    end = _write_two_fields(space, end, MINUS, month, day)
    return end if year > 0 else write_word(space, end, _BC)


@helper
def write_clock(space: U8, position: int, seconds: int, nanoseconds: int) -> int:
    end = write_digits(space, position, seconds // 3600, 2)
    end = _write_two_fields(space, end, COLON, seconds // 60 % 60, seconds % 60)
    if nanoseconds != 0:
        space[end] = POINT
        end = write_digits(space, end + 1, nanoseconds, 9)
        while space[end - 1] == ZERO:
            end -= 1
    return end


@helper
def _write_two_fields(space: U8, position: int, separator: int, first: int, second: int) -> int:
    for field in (first, second):
        space[position] = separator
        space[position + 1], space[position + 2] = (
            ZERO + (field * 103 >> 10),
            ZERO + field - 10 * (field * 103 >> 10),
        )
        position += 3
    return position
