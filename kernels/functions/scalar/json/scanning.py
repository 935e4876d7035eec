"""Steps through JSON text, which stay within it. Only those that may return MALFORMED check it."""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import U8, Text
from pelton.kernels.compiler.primitives import below_mask, make_text, match_mask, trailing_zeros
from pelton.kernels.functions.scalar.casts.scanning import (
    BACKSLASH,
    END,
    INF,
    INFINITY,
    LOWER_CASE,
    MINUS,
    NAN,
    PLUS,
    POINT,
    ZERO,
    byte_at,
    hex_digit,
    is_digit,
    read_word,
    word,
)
from pelton.kernels.functions.scalar.texts.scanning import may_overread

QUOTE, COMMA, COLON, ARRAY, ARRAY_END, OBJECT, OBJECT_END = b'",:[]{}'
SPACE = 0x20
NO_CHARACTER = MALFORMED = -1
# In ASCII, each closing bracket lies this far after its opening one.
TO_CLOSER = 2

_BLANKS = tuple(b" \t\n\r")
_B, _F, _N, _R, _T, _U, _SLASH, _E = b"bfnrtu/e"
_WORDS = word("true"), word("false"), word("null")


@helper
def after_blanks(json: Text, position: int) -> int:
    while position < len(json) and json.data[position] <= SPACE and json.data[position] in _BLANKS:
        position += 1
    return position


@helper
def next_special(text: Text, position: int) -> int:
    """Where the next quote, backslash or control character is, or else the text's end."""
    while position < len(text) and (position + 32 <= len(text) or may_overread(text.data + len(text))):
        block = text.data + position
        controls = below_mask(block, SPACE) & ~below_mask(block, 0)
        marks = match_mask(block, QUOTE) | match_mask(block, BACKSLASH) | controls
        if marks:
            return min(position + trailing_zeros(marks), len(text))
        position += 32
    while (
        position < len(text)
        and text.data[position] >= SPACE
        and text.data[position] not in (QUOTE, BACKSLASH)
    ):
        position += 1
    return min(position, len(text))


@helper
def end_of_plain_key(json: Text, position: int) -> int:
    """`next_special`, a byte at a time. Keys are short and recur, so the CPU predicts where each ends."""
    while position < len(json) and (json.data[position] > QUOTE) & (json.data[position] != BACKSLASH):
        position += 1
    return position if byte_at(json, position) == QUOTE else next_special(json, position)


@helper
def string_end(json: Text, start: int) -> int:
    position = next_special(json, start + 1)
    while position < len(json) and json.data[position] != QUOTE:
        position = next_special(json, position + 1 + (json.data[position] == BACKSLASH))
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


@helper
def is_key(start: U8, length: int, key: Text) -> bool:
    """Whether the content of a string is `key`, once it is unescaped."""
    content, position, matched = make_text(start, length), 0, 0
    while position < length:
        spelled, count, position = next_bytes(content, position)
        for place in range(count):
            if byte_at(key, matched + place) != spelled >> 8 * place & 0xFF:
                return False
        matched += count
    return matched == len(key)


@helper
def after_string(text: Text, position: int) -> int:
    position = next_special(text, position + 1)
    while byte_at(text, position) == BACKSLASH:
        code, position = escaped_character(text, position)
        if code == NO_CHARACTER:
            return MALFORMED
        position = next_special(text, position)
    return position + 1 if byte_at(text, position) == QUOTE else MALFORMED


@helper
def _after_digits(text: Text, start: int) -> int:
    end = start
    while is_digit(byte_at(text, end)):
        end += 1
    return end if end > start else MALFORMED


@helper
def after_word(text: Text, start: int) -> int:
    first = start + (byte_at(text, start) == MINUS)
    if not is_digit(byte_at(text, first)):
        letters, end = read_word(text, first)
        is_plain = first == start
        for position in range(first, end):
            is_plain &= text.data[position] & LOWER_CASE != 0
        is_known = (is_plain and letters in _WORDS) or (letters in (INF, INFINITY, NAN) and end - first <= 8)
        return end if is_known else MALFORMED
    end = first + 1 if byte_at(text, first) == ZERO else _after_digits(text, first)
    if end != MALFORMED and byte_at(text, end) == POINT:
        end = _after_digits(text, end + 1)
    if end != MALFORMED and byte_at(text, end) | LOWER_CASE == _E:
        end = _after_digits(text, end + 1 + (byte_at(text, end + 1) in (PLUS, MINUS)))
    return end
