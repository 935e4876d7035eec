"""Casts from text to booleans and numbers."""

import math

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import HIGH_BITS, LOW_BITS, Text
from pelton.kernels.compiler.primitives import (
    c_parse_float,
    checked_add,
    checked_multiply,
    checked_subtract,
    choose,
    shift_right,
    stack_bytes,
    trailing_zeros,
    wrapping_add,
    wrapping_multiply,
    wrapping_subtract,
)
from pelton.kernels.declarations.scalar import call, native
from pelton.kernels.functions.scalar.casts.numbers import EXACT_IN_DOUBLE
from pelton.kernels.functions.scalar.casts.scanning import (
    INF,
    INFINITY,
    LOWER_CASE,
    MINUS,
    NAN,
    NOT_CONVERTIBLE,
    PLUS,
    POINT,
    UNDERSCORE,
    ZERO,
    after_spaces,
    byte_at,
    hex_digit,
    is_digit,
    read_word,
    word,
)
from pelton.kernels.functions.scalar.constants import integer
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.types import BOOLEAN, FLOAT, Family, SqlType

_E, _X, _B = b"exb"
_TRUE_WORDS = tuple(map(word, ("t", "true", "y", "yes")))
_FALSE_WORDS = tuple(map(word, ("f", "false", "n", "no")))
_EXPONENT_LIMIT = 10**10
_EXACT_IN_SINGLE = 1 << 24
_EXACT_DOUBLE_POWERS, _EXACT_SINGLE_POWERS = 23, 11
# No double's rounding depends on more digits than these, beyond whether any of the rest isn't zero.
# Windows's strtod reads no more, either.
_DECIDING_DIGITS = 768
_SCRATCH_BYTES = _DECIDING_DIGITS + 16


def parse_number(text: Expr, target: SqlType, lenient: bool) -> Expr:
    if target is BOOLEAN:
        return call(_parse_boolean, [text], target, lenient=lenient)
    if target.bounds is None:
        return call(parse_float, [text, Literal(target is FLOAT, BOOLEAN)], target, lenient=lenient)
    least, is_integer = integer(target.bounds[0], target), Literal(target.family is Family.INTEGER, BOOLEAN)
    return call(_parse_exact, [text, integer(target.scale), least, is_integer], target, lenient=lenient)


@native(fails=NOT_CONVERTIBLE)
def _parse_boolean(text: Text) -> tuple[bool, bool]:
    if len(text) == 1 and text.data[0] | 1 == ZERO + 1:
        return text.data[0] != ZERO, True
    letters, end = read_word(text, 0)
    truth = letters in _TRUE_WORDS
    return truth, end == len(text) and (truth or letters in _FALSE_WORDS)


@helper
def _after_digits(text: Text, position: int) -> tuple[int, int]:
    """Where a run of digits ends, and how many it has. One underscore may stand between two digits."""
    count = 0
    while is_digit(byte_at(text, position)):
        count += 1
        position += 1
        if byte_at(text, position) == UNDERSCORE and is_digit(byte_at(text, position + 1)):
            position += 1
    return position, count


@helper
def scan_unsigned(text: Text, start: int) -> tuple[int, int, bool]:
    """Where the digits end, how many precede the point once the exponent moves it, and whether it parsed."""
    end, whole_digits = _after_digits(text, start)
    fraction_digits = 0
    if byte_at(text, end) == POINT:
        end, fraction_digits = _after_digits(text, end + 1)
    position, exponent, ok = end, 0, whole_digits + fraction_digits > 0
    if byte_at(text, end) | LOWER_CASE == _E:
        sign = byte_at(text, end + 1)
        first = end + 1 + (sign in (MINUS, PLUS))
        position, exponent_digits = _after_digits(text, first)
        ok &= exponent_digits > 0
        for index in range(first, position):
            if text.data[index] != UNDERSCORE:
                exponent = min(exponent * 10 + text.data[index] - ZERO, _EXPONENT_LIMIT)
        exponent = -exponent if sign == MINUS else exponent
    return end, whole_digits + exponent, ok and after_spaces(text, position) == len(text)


@native(fails=NOT_CONVERTIBLE)
def _parse_exact(text: Text, scale: int, least: int, is_integer: bool) -> tuple[int, bool]:
    """Parse an integer or a decimal in the width of `least`. It rounds once, on the first digit dropped."""
    if scale == 0 and 0 < len(text) <= 8:
        value, is_plain = _short_integer(_first_bytes(text), len(text))
        if is_plain:
            return least - least + value, True
    start = after_spaces(text, 0)
    sign, base_letter = byte_at(text, start), byte_at(text, start + 1) | LOWER_CASE
    total = least - least
    if is_integer and sign == ZERO and base_letter in (_X, _B):
        return _parse_in_base(text, start + 2, 16 if base_letter == _X else 2, total)
    start += sign in (MINUS, PLUS)
    end, wanted, ok = scan_unsigned(text, start)
    wanted += scale
    position, round_up = start, False
    # The total is kept negative, since the least integer has no opposite.
    while ok and wanted >= 0 and (position < end or total != 0):
        digit = text.data[position] - ZERO if position < end else 0
        position += 1
        if 0 <= digit <= 9:
            if wanted == 0:
                round_up = digit >= 5
            else:
                total, fits = checked_multiply(total, 10)
                total, ok = checked_subtract(total, digit)
                ok &= fits
            wanted -= 1
    total, fits = checked_subtract(total, round_up)
    if sign == MINUS:
        for position in range(start, end if least == 0 else start):
            ok &= text.data[position] == ZERO
        return total, ok and fits
    total, has_opposite = checked_subtract(0, total)
    return total, ok and fits and has_opposite


@helper
def _first_bytes(text: Text) -> int:
    """The first eight bytes of a text that lies in its view, with zeros after its end."""
    return shift_right(text.head, 32) | text.tail << 32


@helper
def _short_integer(eight: int, count: int) -> tuple[int, bool]:
    """The value of one to eight bytes, and whether all are digits. It has no branch on their number."""
    digits = (eight ^ ZERO * LOW_BITS) << 64 - 8 * count
    is_plain = not (digits | wrapping_add(digits, 0x0606060606060606)) & ~0x0F0F0F0F0F0F0F0F
    digits &= 0x0F0F0F0F0F0F0F0F
    twos = wrapping_add(wrapping_multiply(digits, 10), digits >> 8) & 0x00FF00FF00FF00FF
    fours = wrapping_add(wrapping_multiply(twos, 100), twos >> 16) & 0x0000FFFF0000FFFF
    return (fours & 0xFFFF) * 10_000 + (fours >> 32), is_plain


@helper
def _parse_in_base(text: Text, start: int, base: int, total: int) -> tuple[int, bool]:
    after_digit = False
    for position in range(start, len(text)):
        if text.data[position] == UNDERSCORE and after_digit:
            after_digit = False
            continue
        digit = hex_digit(text.data[position])
        total, fits = checked_multiply(total, base)
        total, after_digit = checked_add(total, digit)
        if not (fits and after_digit and digit < base):
            return total, False
    return total, after_digit


@helper
def _short_fraction(text: Text) -> tuple[int, int, bool]:
    """For one to eight bytes: the digits' value, its divisor, and whether all but one point are digits."""
    eight = _first_bytes(text)
    others = eight ^ POINT * LOW_BITS
    point = trailing_zeros(wrapping_subtract(others, LOW_BITS) & ~others & HIGH_BITS) >> 3
    count = len(text) - (point < 8)
    before = shift_right(-1, 64 - 8 * point & 63) if point else 0
    digits, is_plain = _short_integer(eight & before | shift_right(eight, 8) & ~before, max(count, 1))
    places = max(count - point, 0)
    power = choose(places & 1 > 0, 10, 1) * choose(places & 2 > 0, 100, 1) * choose(places & 4 > 0, 10**4, 1)
    return digits, power, is_plain


@native(fails=NOT_CONVERTIBLE)
def parse_float(text: Text, to_single: bool) -> tuple[float, bool]:
    if 0 < len(text) <= 8:
        numerator, divisor, is_plain = _short_fraction(text)
        if is_plain:
            return float(numerator) / float(divisor), True
    start = after_spaces(text, 0)
    start += byte_at(text, start) == PLUS
    sign = -1.0 if byte_at(text, start) == MINUS else 1.0
    start += sign < 0
    letters, end = read_word(text, start)
    if end > start:
        named = letters in (INF, INFINITY, NAN) and end - start <= 8
        value = math.copysign(math.nan if letters == NAN else math.inf, sign)
        return value, named and after_spaces(text, end) == len(text)
    end, exponent, ok = scan_unsigned(text, start)
    digits, count, mantissa = stack_bytes(_SCRATCH_BYTES), 0, 0
    for position in range(start, end):
        digit = text.data[position] - ZERO
        if digit == 0 and count == 0:
            exponent -= 1
        elif 0 <= digit <= 9 and count < _DECIDING_DIGITS:
            digits[count] = ZERO + digit
            count += 1
            mantissa = min(mantissa * 10 + digit, EXACT_IN_DOUBLE)
        elif 0 < digit <= 9 and digits[count - 1] in (ZERO, ZERO + 5):
            # Only with these last digits could it be taken for a tie, which it is above.
            digits[count - 1] += 1
    exponent -= count
    # One operation on two exact numbers rounds correctly, and a double has room to round again to a single.
    exact, powers = (
        (_EXACT_IN_SINGLE, _EXACT_SINGLE_POWERS) if to_single else (EXACT_IN_DOUBLE, _EXACT_DOUBLE_POWERS)
    )
    if mantissa < exact and abs(exponent) < powers:
        power = 1.0
        for _ in range(abs(exponent)):
            power *= 10
        return sign * (mantissa / power if exponent < 0 else mantissa * power), ok
    digits[count], digits[count + 1], digits[count + 6] = _E, MINUS if exponent < 0 else PLUS, 0
    exponent = min(abs(exponent), 9999)
    for position in range(count + 5, count + 1, -1):
        digits[position] = ZERO + exponent % 10
        exponent //= 10
    return sign * c_parse_float(digits, to_single), ok
