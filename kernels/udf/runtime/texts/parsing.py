"""`int` and `float` of a text. Each returns the number, whether it is valid, and whether that is sure."""

from pelton.kernels.compiler.declare import helper, outlined
from pelton.kernels.compiler.memory import U8
from pelton.kernels.compiler.primitives import (
    checked_multiply,
    checked_subtract,
    is_below,
    make_text,
    unlikely,
)
from pelton.kernels.functions.scalar.casts.parse_numbers import parse_float
from pelton.kernels.functions.scalar.casts.scanning import (
    LOWER_CASE,
    MINUS,
    PLUS,
    UNDERSCORE,
    ZERO,
    after_spaces,
    byte_at,
    is_digit,
)
from pelton.kernels.functions.scalar.casts.writing import LOWER_A
from pelton.kernels.udf.runtime.code_pages import DECIMAL, SPACE
from pelton.kernels.udf.runtime.scratch import Scratch, has_room
from pelton.kernels.udf.runtime.texts.properties import character_of
from pelton.kernels.udf.runtime.texts.reading import FIRST_BEYOND_ASCII, is_ascii, point_at

_GREATEST_BASE = 36
_MOST_PLAIN_DIGITS = 18
# Python refuses a number of many digits, but can't be set to refuse one of fewer than these.
_MOST_DIGITS = 640
_B, _O, _X, _BLANK, _NO_DIGIT = b"box ?"


@outlined
def _in_ascii(scratch: int, start: int, size: int) -> tuple[int, int, bool]:
    """A passing copy, at the top, with the ASCII forms of other scripts' digits and spaces."""
    top, count, position, is_right = Scratch(scratch).top, 0, 0, has_room(scratch, size)
    while position < size and is_right:
        point, position = point_at(start, size, position)
        if point >= FIRST_BEYOND_ASCII:
            character, is_right = character_of(scratch, point)
            point = _BLANK if character.flags & SPACE else _NO_DIGIT
            point = ZERO + character.decimal if character.flags & DECIMAL else point
        U8(top)[count], count = point, count + 1
    return top, count, is_right


@helper
def is_base(base: int) -> bool:
    return base == 0 or 2 <= base <= _GREATEST_BASE


@helper
def _digit(byte: int) -> int:
    letter = (byte | LOWER_CASE) - LOWER_A
    return byte - ZERO if is_digit(byte) else letter + 10 if is_below(letter, 26) else _GREATEST_BASE


@outlined
def _any_integer(scratch: int, start: int, size: int, base: int, is_str: bool) -> tuple[int, bool, bool]:
    is_sure = True
    if is_str and not is_ascii(start, size):
        start, size, is_sure = _in_ascii(scratch, start, size)
    text = make_text(U8(start), size)
    position = after_spaces(text, 0)
    sign = byte_at(text, position)
    position += sign in (PLUS, MINUS)
    is_zero, letter = byte_at(text, position) == ZERO, byte_at(text, position + 1) | LOWER_CASE
    named = is_zero * (2 if letter == _B else 8 if letter == _O else 16 if letter == _X else 0)
    if named and base in (0, named):
        base, position = named, position + 2 + (byte_at(text, position + 2) == UNDERSCORE)
    # Without a base, only zero itself may start with a zero.
    base = base if base else 1 if is_zero else 10
    # The total is kept negative, since the least integer has no opposite.
    total, fits, is_after_digit = 0, size <= _MOST_DIGITS, False
    while _digit(byte_at(text, position)) < base or (
        is_after_digit and byte_at(text, position) == UNDERSCORE
    ):
        is_after_digit = text.data[position] != UNDERSCORE
        if is_after_digit:
            total, product_fits = checked_multiply(total, base)
            total, sum_fits = checked_subtract(total, _digit(text.data[position]))
            fits &= product_fits & sum_fits
        position += 1
    opposite, has_opposite = checked_subtract(0, total)
    is_valid, fits = (
        is_after_digit and after_spaces(text, position) == size,
        fits and (has_opposite or sign == MINUS),
    )
    return total if sign == MINUS else opposite, is_valid, is_sure and (fits or not is_valid)


@helper
def integer_of(scratch: int, start: int, size: int, base: int, is_str: bool) -> tuple[int, bool, bool]:
    number, is_plain = 0, base == 10 and 0 < size <= _MOST_PLAIN_DIGITS
    for position in range(size * is_plain):
        digit = U8(start)[position] - ZERO
        number, is_plain = 10 * number + (digit & 15), is_plain & is_below(digit, 10)
    if unlikely(not is_plain):
        return _any_integer(scratch, start, size, base, is_str)
    return number, True, True


@outlined
def _float_in_ascii(start: int, size: int) -> tuple[float, bool]:
    text = make_text(U8(start), size)
    number, is_valid = parse_float(text, False)
    # SQL's syntax is Python's, but that it allows both signs.
    if not number > 0:
        first = after_spaces(text, 0)
        is_valid &= byte_at(text, first) != PLUS or byte_at(text, first + 1) != MINUS
    return number, is_valid


@helper
def float_of(scratch: int, start: int, size: int, is_str: bool) -> tuple[float, bool, bool]:
    number, is_valid = _float_in_ascii(start, size)
    is_sure = True
    if unlikely(not is_valid) and is_str and not is_ascii(start, size):
        start, size, is_sure = _in_ascii(scratch, start, size)
        number, is_valid = _float_in_ascii(start, size)
    return number, is_valid, is_sure
