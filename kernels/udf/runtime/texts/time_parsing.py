"""Reading a time. Each parser returns its microseconds, whether the text is valid, and whether that is sure.

`strptime` follows a list of steps, and backtracks as Python's regular expression does: a number first takes
as many digits as its range allows, and then fewer if the later steps fail. What is left over at the end is an
error, and no reason to go back.
"""

from pelton.kernels.compiler.declare import helper, outlined
from pelton.kernels.compiler.memory import I64, U8, Record, Text
from pelton.kernels.compiler.primitives import fill_bytes, is_below, make_text, quotient, stack_bytes
from pelton.kernels.functions.scalar.casts.scanning import (
    COLON,
    LOWER_CASE,
    MINUS,
    POINT,
    ZERO,
    byte_at,
    is_digit,
    is_space,
    read_digits,
)
from pelton.kernels.functions.scalar.times import calendar
from pelton.kernels.udf.runtime.code_pages import DECIMAL, SPACE
from pelton.kernels.udf.runtime.texts.properties import character_flags
from pelton.kernels.udf.runtime.texts.reading import FIRST_BEYOND_ASCII, is_ascii, point_at
from pelton.kernels.udf.runtime.texts.time_writing import NAME_BYTES

BYTE, SPACES, NUMBER, NAME = range(4)
YEAR, SHORT_YEAR, MONTH, DAY, YEAR_DAY, HOUR, HOUR_OF_12, AFTERNOON, MINUTE, SECOND, FRACTION, UNUSED = range(
    12
)
MOST_NUMBERS = 16
_FIELD_BYTES, _CHOICE_BYTES = 8 * (UNUSED + 1), 3 * 8 * MOST_NUMBERS
_FRACTION_DIGITS, _LAST_DAY, _DATE_BYTES = 6, 2_932_896, 10
_BLANK, _WEEK, _FIRST_SEPARATOR = b" W\x1c"
# Beside digits and spaces, these are all beyond ASCII that can match a part of a format that is ASCII.
_LOOK_ALIKES = tuple(map(ord, "İıſ\N{KELVIN SIGN}\N{MODIFIER LETTER APOSTROPHE}"))


class Step(Record):
    """A `BYTE` matches one that equals `low` once it has the bits of `high`. Other steps set a `field`.

    A `NUMBER` has from `least` to `most` digits, and lies from `low` to `high`. If it `may_be_spaced`, it may
    be a space and a digit, and if it `may_yield`, the next step could use its last digit. A `NAME` stands for
    one of those numbers, in a table at the offset `names`.
    """

    kind: int
    field: int
    low: int
    high: int
    least: int
    most: int
    may_be_spaced: int
    may_yield: int
    names: int


@outlined
def _is_inert(scratch: int, start: int, size: int) -> bool:
    """Whether each character beyond ASCII is sure to match nothing but itself."""
    position = 0
    while position < size:
        point, position = point_at(start, size, position)
        flags, is_loaded = character_flags(scratch, point)
        if point >= FIRST_BEYOND_ASCII and (
            not is_loaded or flags & (DECIMAL | SPACE) or point in _LOOK_ALIKES
        ):
            return False
    return True


@helper
def _in_microseconds(fraction: int, digits: int) -> int:
    for _ in range(_FRACTION_DIGITS - digits):
        fraction *= 10
    return fraction


@helper
def _number(step: Step, text: Text, position: int, most: int) -> tuple[int, int]:
    """A number and where it ends, or -1."""
    if step.may_be_spaced and byte_at(text, position) == _BLANK:
        digit = byte_at(text, position + 1) - ZERO
        return digit, position + 2 if step.low <= digit <= 9 else -1
    value, end = read_digits(text, position, min(most, step.most))
    while end > position and not step.low <= value <= step.high:
        value, end = quotient(value, 10), end - 1
    if step.field == FRACTION:
        value = _in_microseconds(value, end - position)
    return value, end if end - position >= step.least else -1


@helper
def _name(step: Step, text: Text, position: int, data: int) -> tuple[int, int]:
    for number in range(step.low, step.high + 1):
        name, count = U8(data + step.names + NAME_BYTES * number), 0
        while byte_at(text, position + count) | LOWER_CASE == name[count] | LOWER_CASE:
            count += 1
            if count == name[NAME_BYTES - 1]:
                return number, position + count
    return 0, -1


@helper
def _ticks(year: int, month: int, day: int, hour: int, minute: int, second: int) -> tuple[int, bool]:
    days, exists = calendar.checked_date(year, month, day)
    ticks = (((days * 24 + hour) * 60 + minute) * 60 + second) * calendar.SECOND
    return ticks, exists and year > 0 and hour < 24 and minute < 60 and second < 60


@helper
def _moment(fields: I64) -> tuple[int, bool]:
    short, hour = fields[SHORT_YEAR], fields[HOUR] + fields[HOUR_OF_12] % 12 + 12 * fields[AFTERNOON]
    year = fields[YEAR] if short < 0 else short + (2000 if short <= 68 else 1900)
    ticks, exists = _ticks(year, fields[MONTH], fields[DAY], hour, fields[MINUTE], fields[SECOND])
    ticks += fields[FRACTION] + (fields[YEAR_DAY] - 1) * calendar.DAY
    return ticks, exists and ticks < (_LAST_DAY + 1) * calendar.DAY


@outlined
def by_steps(
    scratch: int, start: int, size: int, steps: int, count: int, data: int
) -> tuple[int, bool, bool]:
    if not is_ascii(start, size) and not _is_inert(scratch, start, size):
        return 0, False, False
    text, fields, choices = (
        make_text(U8(start), size),
        I64(stack_bytes(_FIELD_BYTES)),
        I64(stack_bytes(_CHOICE_BYTES)),
    )
    fill_bytes(fields, 0, _FIELD_BYTES)
    fields[YEAR], fields[SHORT_YEAR], fields[MONTH], fields[DAY], fields[YEAR_DAY] = 1900, -1, 1, 1, 1
    number, position, most, depth = 0, 0, _FRACTION_DIGITS, 0
    while number < count:
        step, value, end = Step(steps) + number, 0, position
        if step.kind == BYTE:
            end = position + 1 if byte_at(text, position) | step.high == step.low else -1
        elif step.kind == NUMBER:
            value, end = _number(step, text, position, most)
            if step.may_yield and end - position > step.least and text.data[position] != _BLANK:
                choices[depth], choices[depth + 1], choices[depth + 2] = number, position, end - position - 1
                depth += 3
        elif step.kind == NAME:
            value, end = _name(step, text, position, data)
        else:
            while is_space(byte_at(text, end)) or is_below(byte_at(text, end) - _FIRST_SEPARATOR, 4):
                end += 1
            end = end if end > position else -1
        if end >= 0:
            fields[step.field], number, position, most = value, number + 1, end, _FRACTION_DIGITS
        elif depth > 0:
            depth -= 3
            number, position, most = choices[depth], choices[depth + 1], choices[depth + 2]
        else:
            return 0, False, True
    ticks, exists = _moment(fields)
    return ticks, exists and position == size, True


@helper
def _two_after(text: Text, position: int, separator: int) -> tuple[int, int]:
    """Two digits after a separator, and their end. If they aren't there, 0 and the same position."""
    if byte_at(text, position) != separator:
        return 0, position
    value, end = read_digits(text, position + 1, 2)
    return (value, end) if end == position + 3 else (0, position)


@outlined
def from_iso(start: int, size: int, has_time: bool) -> tuple[int, bool, bool]:
    """Read a date with dashes and a time with colons. It is unsure of Python's other forms."""
    text = make_text(U8(start), size)
    year, position = read_digits(text, 0, 4)
    fifth = byte_at(text, 4)
    if position < 4 or size < 7 or not (fifth in (MINUS, _WEEK) or is_digit(fifth)):
        return 0, False, True
    if size > _DATE_BYTES and not has_time:
        return 0, False, True
    month, position = _two_after(text, position, MINUS)
    day, position = _two_after(text, position, MINUS)
    hour = minute = second = fraction = 0
    if position != _DATE_BYTES:
        return 0, False, False
    if 0 <= byte_at(text, position) < FIRST_BEYOND_ASCII:
        hour, position = _two_after(text, position, text.data[position])
        minute, position = _two_after(text, position, COLON)
        second, position = _two_after(text, position, COLON)
    if position == _DATE_BYTES + 9 and byte_at(text, position) == POINT and position + 1 < size:
        fraction, end = read_digits(text, position + 1, _FRACTION_DIGITS)
        fraction, position = _in_microseconds(fraction, end - position - 1), end
        while is_digit(byte_at(text, position)):
            position += 1
    ticks, exists = _ticks(year, month, day, hour, minute, second)
    # Later versions of Python take 24:00 for the next midnight.
    return ticks + fraction, exists, position == size and hour != 24
