"""The parts of a time, and writing them where there is room."""

from pelton.kernels.compiler.declare import helper, outlined
from pelton.kernels.compiler.memory import I64, U8, U16
from pelton.kernels.compiler.primitives import copy_bytes, quotient
from pelton.kernels.functions.scalar.casts.scanning import COLON, POINT, SPACE, ZERO, word
from pelton.kernels.functions.scalar.casts.writing import write_word
from pelton.kernels.functions.scalar.times.calendar import (
    DAY,
    SECOND,
    civil,
    days_of,
    iso_year_and_week,
)
from pelton.kernels.udf.runtime.scratch import Scratch, has_room
from pelton.kernels.udf.runtime.texts.numerals import kept, put_digits, put_sign

# A name's slot in a table has its size in the last byte.
NAME_BYTES = 16
_SPAN_BYTES = 40
_DAY_WORD, _PLURAL, _COMMA = word(" day"), ord("s"), word(", ")

# The directives that show each function's results, in order.
OF_DATE, OF_WEEKS, OF_CLOCK = "YmdCy", "jwuUWGgV", "HMSfIp"


@helper
def days_and_ticks(ticks: int) -> tuple[int, int]:
    return ticks // DAY, ticks % DAY


@helper
def of_date(days: int) -> tuple[int, int, int, int, int]:
    year, month, day = civil(days)
    century = year * 5243 >> 19  # This divides by 100, exactly for four digits.
    return year, month, day, century, year - 100 * century


@helper
def of_weeks(days: int) -> tuple[int, int, int, int, int, int, int, int]:
    earlier, weekday = days - days_of(civil(days)[0], 1, 1), (days + 3) % 7
    from_sunday = (weekday + 1) % 7
    year, week = iso_year_and_week(days)
    sundays, mondays = (earlier + 7 - from_sunday) // 7, (earlier + 7 - weekday) // 7
    return earlier + 1, from_sunday, weekday + 1, sundays, mondays, year, year % 100, week


@helper
def of_clock(ticks: int) -> tuple[int, int, int, int, int, int]:
    seconds = quotient(ticks, SECOND)
    minutes, hour = quotient(seconds, 60), quotient(seconds, 3600)
    minute, second = minutes - 60 * hour, seconds - 60 * minutes
    return hour, minute, second, ticks - SECOND * seconds, (hour + 11) % 12 + 1, int(hour >= 12)


@helper
def room(scratch: int, size: int) -> tuple[int, bool]:
    return Scratch(scratch).top, has_room(scratch, size)


@helper
def put_two(target: int, number: int) -> int:
    tens = number * 103 >> 10
    U16(target)[0] = ZERO + tens | ZERO + number - 10 * tens << 8
    return target + 2


@helper
def put_four(target: int, number: int) -> int:
    hundreds = number * 5243 >> 19
    return put_two(put_two(target, hundreds), number - 100 * hundreds)


@helper
def put_spaced(target: int, number: int) -> int:
    """Write a number in two columns, with a space for a leading zero."""
    end = put_two(target, number)
    if number < 10:
        U8(target)[0] = SPACE
    return end


@helper
def put_name(target: int, names: int, number: int) -> int:
    copy_bytes(target, names + NAME_BYTES * number, NAME_BYTES)
    return target + U8(target)[NAME_BYTES - 1]


@helper
def put_word(target: int, source: int, size: int) -> int:
    """Write up to eight bytes of the routine's data."""
    I64(target)[0] = I64(source)[0]
    return target + size


@helper
def put_fraction(target: int, microseconds: int) -> int:
    """Write a second's fraction, unless it is 0."""
    U8(target)[0] = POINT
    return put_digits(target + 1, microseconds, 6) if microseconds else target


@outlined
def span_text(scratch: int, ticks: int) -> tuple[int, int, bool]:
    at, fits = room(scratch, _SPAN_BYTES)
    if not fits:
        return 0, 0, False
    days, ticks = days_and_ticks(ticks)
    if days:
        at = put_digits(put_sign(at, days < 0, 0), days, 1)
        at += write_word(U8(at), 0, _DAY_WORD | _PLURAL * (abs(days) != 1) << 32)
        at += write_word(U8(at), 0, _COMMA)
    hour, minute, second, microseconds, _, _ = of_clock(ticks)
    at = put_digits(at, hour, 1)
    for number in (minute, second):
        U8(at)[0] = COLON
        at = put_two(at + 1, number)
    return kept(scratch, put_fraction(at, microseconds))
