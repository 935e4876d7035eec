"""Numbers in text files. A guessed type takes only what it holds whole: not `1.5` as a BIGINT, nor `007`."""

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import F64, U8, Bools, Text
from pelton.kernels.compiler.primitives import (
    is_below,
    make_text,
    narrow,
    shift_right,
    wide,
    wrapping_add,
    wrapping_multiply,
)
from pelton.kernels.declarations.scalar import native
from pelton.kernels.functions.scalar.casts.numbers import EXACT_IN_DOUBLE
from pelton.kernels.functions.scalar.casts.parse_numbers import parse_float
from pelton.kernels.functions.scalar.casts.scanning import (
    LOWER_CASE,
    MINUS,
    NOT_CONVERTIBLE,
    PLUS,
    POINT,
    SPACE,
    UNDERSCORE,
    ZERO,
    byte_at,
    is_digit,
)

COMMA, _APOSTROPHE, _OPEN, _CLOSE, _E = b",'()e"
# For `group`: no separator, or any that people use.
NO_GROUPS, ANY_GROUPS = 256, 257
# What `respell` has seen. The last five tell a number such as `12,50` from a list.
(
    IS_NUMBER,
    HAS_FRACTION,
    HAS_GROUPS,
    HAS_SPACES,
    HAS_ODD_SIGN,
    ENDS_IN_MINUS,
    HAS_POINT,
    IS_NO_LIST,  # It has both kinds of mark, an exponent, or a padding zero after a mark.
    IS_LOPSIDED,  # It is negative, or its parts differ in length by two digits or more.
    IS_BELOW_ONE,
    HAS_CENTS,
    IS_TRIPLES,  # It has groups, and the first has three digits too.
) = (1 << bit for bit in range(12))

_SAFE_DIGITS, MOST_DIGITS = 18, 38
# A double tells apart all numbers of 15 digits, and is printed in full with 17.
_DISTINCT_DIGITS, _PRINTED_DIGITS = 15, 17
MOST_DECIMALS = 9
_LEAST_ROUNDED = 10.0 ** (_PRINTED_DIGITS - MOST_DECIMALS)
_MINUS_SIGN, _NARROW_SPACE, _CURLY_APOSTROPHE = (
    int.from_bytes(c.encode(), "big") for c in "\u2212\u202f\u2019"
)
ZEROS = 0x3030303030303030
_NO_BREAK_SPACE = 0xC2A0


@helper
def _has_leading_zero(text: Text, start: int) -> bool:
    return byte_at(text, start) == ZERO and is_digit(byte_at(text, start + 1))


@helper
def are_digits(digits: int) -> bool:
    """Whether eight bytes that have been XORed with ZEROS are all digits."""
    return (digits | wrapping_add(digits, 0x0606060606060606)) & ~0x0F0F0F0F0F0F0F0F == 0


@helper
def eight_digits(digits: int) -> tuple[int, bool]:
    """The number that eight digits spell, lowest byte first. It adds by pairs and fours, with no loop."""
    pairs = wrapping_add(wrapping_multiply(digits, 10), digits >> 8) & 0x00FF00FF00FF00FF
    fours = wrapping_add(wrapping_multiply(pairs, 100), pairs >> 16) & 0x0000FFFF0000FFFF
    return (fours & 0xFFFF) * 10_000 + (fours >> 32), are_digits(digits)


@native(fails=NOT_CONVERTIBLE)
def whole_number(text: Text) -> tuple[int, bool]:
    if is_below(len(text) - 1, 8) and text.head >> 32 & 0xFF > ZERO:
        digits = (shift_right(text.head, 32) | text.tail << 32) ^ ZEROS
        return eight_digits(digits << 8 * (8 - len(text)))
    start = int(byte_at(text, 0) == MINUS)
    if len(text) - start > _SAFE_DIGITS:
        number, ok = long_number(text)
        return narrow(number), ok and number == narrow(number)
    data, total, ok = text.data, 0, start < len(text) and not _has_leading_zero(text, start)
    for position in range(start, len(text)):
        digit = data[position] - ZERO
        ok &= is_below(digit, 10)
        total = wrapping_add(wrapping_multiply(total, 10), digit)
    return -total if start else total, ok


@helper
def _scaled_number(text: Text, scale: int) -> tuple[int, bool]:
    """Read a plain numeral as a DECIMAL of MOST_DIGITS digits. With a `scale` of 0, it must have no point."""
    start, total, point = int(byte_at(text, 0) == MINUS), wide(0), len(text)
    for position in range(start, len(text)):
        if is_digit(text.data[position]):
            total = total * 10 + (text.data[position] - ZERO)
        elif scale and text.data[position] == POINT and point == len(text):
            point = position
        else:
            return total, False
    wholes, decimals = point - start, max(len(text) - point - 1, 0)
    for _step in range(scale - decimals):
        total = total * 10
    fits = wholes + decimals > 0 and decimals <= scale and wholes <= MOST_DIGITS - scale
    return wide(0) - total if start else total, fits and not _has_leading_zero(text, start)


@native(fails=NOT_CONVERTIBLE)
def long_number(text: Text) -> tuple[int, bool]:
    return _scaled_number(text, 0)


@native(fails=NOT_CONVERTIBLE)
def real_number(text: Text) -> tuple[float, bool]:
    data, start = text.data, int(byte_at(text, 0) == MINUS)
    if byte_at(text, 0) == PLUS or _has_leading_zero(text, start):
        return 0.0, False
    mantissa, power, point, position = 0, 1, -1, start
    while position < min(len(text), start + _SAFE_DIGITS):
        digit = data[position] - ZERO
        if is_below(digit, 10):
            mantissa, power = mantissa * 10 + digit, power * 10
        elif data[position] == POINT and point < 0:
            point, power = position, 1
        else:
            break
        position += 1
    if position == len(text) and position - start > (point >= 0) and mantissa < EXACT_IN_DOUBLE:
        number = mantissa / (power if point >= 0 else 1)
        return -number if start else number, True
    number, ok = parse_float(text, False)
    for position in range(start, len(text)):
        ok &= data[position] != UNDERSCORE
    return number, ok and not (abs(number) >= _LEAST_ROUNDED and _is_rounded(text, abs(number)))


@helper
def _is_rounded(text: Text, size: float) -> bool:
    """Whether a double rounds an exact number, like an id or money. A long fraction is a printed double."""
    is_plain, wholes, decimals, significant = _digits_of(text)
    if not is_plain or wholes > MOST_DIGITS:
        return is_plain
    is_long = (size >= EXACT_IN_DOUBLE and significant > _DISTINCT_DIGITS) or (
        significant > _PRINTED_DIGITS and decimals <= MOST_DECIMALS
    )
    whole = make_text(text.data + int(text.data[0] == MINUS), wholes)
    return is_long and (significant > wholes or not _is_double(long_number(whole)[0]))


@helper
def _is_double(whole: int) -> bool:
    while whole >= EXACT_IN_DOUBLE and whole & 1 == 0:
        whole >>= 1
    return whole < EXACT_IN_DOUBLE


@helper
def _digits_of(text: Text) -> tuple[bool, int, int, int]:
    """Whether it is a plain numeral, and its digits: before the point, after it, and up to its last zeros."""
    start = int(byte_at(text, 0) == MINUS)
    point, last, is_plain = len(text), start, True
    for position in range(start, len(text)):
        byte = text.data[position]
        is_plain &= is_digit(byte) or (byte == POINT and point == len(text))
        point = position if byte == POINT else point
        last = position + 1 if byte > ZERO else last
    decimals = max(len(text) - point - 1, 0)
    return is_plain and point - start + decimals > 0, point - start, decimals, last - start - (last > point)


@native(fails=NOT_CONVERTIBLE)
def fixed_number(text: Text) -> tuple[int, bool]:
    return _scaled_number(text, MOST_DECIMALS)


@helper
def _three_bytes(text: Text, position: int) -> int:
    return byte_at(text, position) << 16 | byte_at(text, position + 1) << 8 | byte_at(text, position + 2)


@helper
def _separator_bytes(text: Text, position: int, point: int, group: int) -> int:
    byte, three = byte_at(text, position), _three_bytes(text, position)
    if group == NO_GROUPS or byte == point:
        return 0
    if byte == group or (group == ANY_GROUPS and byte in (POINT, COMMA, SPACE, _APOSTROPHE)):
        return 1
    if group in (ANY_GROUPS, SPACE) and (three >> 8 == _NO_BREAK_SPACE or three == _NARROW_SPACE):
        return 3 if three == _NARROW_SPACE else 2
    return 3 if group in (ANY_GROUPS, _APOSTROPHE) and three == _CURLY_APOSTROPHE else 0


@helper
def _copy_digits(space: U8, length: int, text: Text, position: int) -> int:
    """Copy the run of digits at `position` to `space`, after `length` bytes. Returns how many there are."""
    count = 0
    while is_digit(byte_at(text, position + count)):
        space[length + count] = text.data[position + count]
        count += 1
    return count


@helper
def respell(space: U8, text: Text, point: int, group: int) -> tuple[int, int]:
    """Write `(1.234,5)` as `-1234.5`. Returns its length, and what it had: 0 if it is no number."""
    position, end, seen = 0, len(text), IS_NUMBER
    first, last = byte_at(text, 0), byte_at(text, max(end - 1, 0))
    if first == _OPEN and last == _CLOSE:
        position, end, seen = 1, end - 1, seen | HAS_ODD_SIGN
    elif first == MINUS or _three_bytes(text, 0) == _MINUS_SIGN:
        position = 1 if first == MINUS else 3
    elif last == MINUS:
        end, seen = end - 1, seen | HAS_ODD_SIGN | ENDS_IN_MINUS
    space[0] = MINUS
    length = int(position > 0 or end < len(text))
    seen |= IS_LOPSIDED * length
    start, digits = position, _copy_digits(space, length, text, position)
    length, position, separator = length + digits, position + digits, 0
    while digits and _separator_bytes(text, position, point, group):
        # Indian groups have two digits, but for the last.
        fits = digits in (2, 3) if separator else digits <= 3 and text.data[start] != ZERO
        if not fits or separator not in (0, text.data[position]):
            return 0, 0
        seen |= HAS_GROUPS | IS_TRIPLES * (not separator and digits == 3)
        separator = text.data[position]
        position += _separator_bytes(text, position, point, group)
        seen |= IS_NO_LIST * (byte_at(text, position) == ZERO)
        digits = _copy_digits(space, length, text, position)
        length, position = length + digits, position + digits
    if separator and digits != 3:
        return 0, 0
    if byte_at(text, position) == point:
        space[length] = POINT
        count = _copy_digits(space, length + 1, text, position + 1)
        seen |= HAS_FRACTION | HAS_POINT | HAS_CENTS * (count == 2) | IS_LOPSIDED * (digits > count + 1)
        seen |= IS_BELOW_ONE * (digits == 1 and text.data[start] == ZERO)
        seen |= IS_NO_LIST * (separator != 0 or (count > 1 and text.data[position + 1] == ZERO))
        length, position, digits = length + 1 + count, position + 1 + count, count
    if digits and byte_at(text, position) | LOWER_CASE == _E:
        space[length], space[length + 1] = _E, byte_at(text, position + 1)
        step = 1 + (space[length + 1] in (PLUS, MINUS))
        digits = _copy_digits(space, length + step, text, position + step)
        length, position = length + step + digits, position + step + digits
        seen |= HAS_FRACTION | IS_NO_LIST
    return length, seen | HAS_SPACES * (separator == SPACE) if digits and position == end else 0


@helper
def _respelled_size(text: Text, point: int, group: int) -> int:
    return len(text) + 2


@native(size=_respelled_size, fails="Could not read {0} as a number")
def respelled(space: U8, text: Text, point: int, group: int) -> tuple[Text, bool]:
    """Respell a number for the cast. A text with no mark to mistake, such as `NaN`, is passed on as it is."""
    length, seen = respell(space, text, point, group)
    if seen:
        return make_text(space, length), True
    for position in range(len(text)):
        if text.data[position] == POINT and point != POINT:
            return text, False
    return text, True


@kernel
def add_up(values: F64, valid: Bools, rows: int, total: F64) -> int:
    """Adds the values to `total`, and returns how many aren't zero."""
    terms = 0
    for row in range(rows):
        if valid[row] and values[row] != 0:
            total[0] += values[row]
            terms += 1
    return terms
