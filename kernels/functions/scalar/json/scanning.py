"""Steps through JSON text. They assume that it is valid, and stay within it even if it isn't."""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import Text
from pelton.kernels.functions.scalar.casts.scanning import BACKSLASH, END, byte_at, hex_digit

QUOTE, COMMA, COLON, ARRAY, ARRAY_END, OBJECT, OBJECT_END = b'",:[]{}'
SPACE = 0x20
NO_CHARACTER = -1

_B, _F, _N, _R, _T, _U, _SLASH = b"bfnrtu/"


@helper
def after_blanks(json: Text, position: int) -> int:
    while position < len(json) and json.data[position] in (SPACE, 0x09, 0x0A, 0x0D):
        position += 1
    return position


@helper
def string_end(json: Text, start: int) -> int:
    position = start + 1
    while position < len(json) and json.data[position] != QUOTE:
        position += 1 + (json.data[position] == BACKSLASH)
    return min(position + 1, len(json))


@helper
def word_end(json: Text, start: int) -> int:
    """The end of a number, or of a word such as `true`."""
    position = start + 1
    while byte_at(json, position) > SPACE and json.data[position] not in (COMMA, ARRAY_END, OBJECT_END):
        position += 1
    return min(position, len(json))


@helper
def value_end(json: Text, start: int) -> int:
    if byte_at(json, start) not in (QUOTE, ARRAY, OBJECT):
        return word_end(json, start)
    position, depth = start, 0
    while position < len(json):
        byte = json.data[position]
        depth += (byte in (ARRAY, OBJECT)) - (byte in (ARRAY_END, OBJECT_END))
        position = string_end(json, position) if byte == QUOTE else position + 1
        if depth <= 0:
            break
    return position


@helper
def next_child(json: Text, position: int) -> int:
    """Where the next element or key starts, after an opening bracket or a value; END if there is none."""
    position = after_blanks(json, position)
    position = after_blanks(json, position + (byte_at(json, position) == COMMA))
    return END if byte_at(json, position) in (END, ARRAY_END, OBJECT_END) else position


@helper
def member_value(json: Text, key: int) -> int:
    """Where a member's value starts, given where its key does."""
    return min(after_blanks(json, after_blanks(json, string_end(json, key)) + 1), len(json))


@helper
def count_elements(json: Text, start: int) -> int:
    count, child = 0, next_child(json, start + 1) if byte_at(json, start) == ARRAY else END
    while child != END:
        count, child = count + 1, next_child(json, value_end(json, child))
    return count


@helper
def _code_unit(json: Text, position: int) -> int:
    r"""The value of `\uXXXX`."""
    unit, ok = 0, byte_at(json, position) == BACKSLASH and byte_at(json, position + 1) == _U
    for place in range(position + 2, position + 6):
        digit = hex_digit(byte_at(json, place))
        unit, ok = unit << 4 | digit, ok and digit < 16
    return unit if ok else NO_CHARACTER


@helper
def escaped_character(json: Text, position: int) -> tuple[int, int]:
    """The code point that the backslash at `position` starts, or NO_CHARACTER, and where it ends."""
    letter = byte_at(json, position + 1)
    if letter != _U:
        control = 8 * (letter == _B) + 9 * (letter == _T) + 10 * (letter == _N) + 12 * (letter == _F)
        control += 13 * (letter == _R)
        is_itself = letter in (QUOTE, BACKSLASH, _SLASH)
        return letter if is_itself else control if control else NO_CHARACTER, position + 2
    high = _code_unit(json, position)
    if not 0xD800 <= high < 0xE000:
        return high, position + 6
    low = _code_unit(json, position + 6)
    is_pair = high < 0xDC00 <= low < 0xE000
    return 0x10000 + ((high & 0x3FF) << 10 | low & 0x3FF) if is_pair else NO_CHARACTER, position + 12


@helper
def next_bytes(json: Text, position: int) -> tuple[int, int, int]:
    """One byte or escape of a string: its UTF-8 with the first byte lowest, their number, and its end."""
    if json.data[position] != BACKSLASH:
        return json.data[position], 1, position + 1
    code, end = escaped_character(json, position)
    if code < 0x80:
        return max(code, 0), 1, end
    count, spelled = 2 + (code >= 0x800) + (code >= 0x10000), 0
    for _ in range(count - 1):
        spelled, code = spelled << 8 | 0x80 | code & 0x3F, code >> 6
    return spelled << 8 | 0xF00 >> count & 0xFF | code, count, end
