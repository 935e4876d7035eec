"""Small steps that the parsers share. None reads outside its text."""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import Text
from pelton.kernels.compiler.primitives import is_below

NOT_CONVERTIBLE = "Could not convert {0} to {type}"

END = -1
SPACE, PLUS, MINUS, POINT, ZERO, COLON, UNDERSCORE, BACKSLASH = b" +-.0:_\\"
LOWER_CASE = 0x20


def word(letters: str) -> int:
    """Up to eight bytes as one integer, the first of them lowest."""
    return int.from_bytes(letters.encode(), "little")


INF, INFINITY, NAN = word("inf"), word("infinity"), word("nan")


@helper
def byte_at(text: Text, position: int) -> int:
    return text.data[position] if position < len(text) else END


@helper
def is_digit(byte: int) -> bool:
    return is_below(byte - ZERO, 10)


@helper
def is_space(byte: int) -> bool:
    return (byte == SPACE) | is_below(byte - 9, 5)


@helper
def after_spaces(text: Text, position: int) -> int:
    while position < len(text) and is_space(text.data[position]):
        position += 1
    return position


@helper
def read_word(text: Text, position: int) -> tuple[int, int]:
    """A run of letters as the `word` of its first eight in lower case, and where it ends."""
    letters, end = 0, position
    while end < len(text) and is_below((text.data[end] | LOWER_CASE) - 0x61, 26):
        if end - position < 8:
            letters |= (text.data[end] | LOWER_CASE) << 8 * (end - position)
        end += 1
    return letters, end


@helper
def read_digits(text: Text, position: int, most: int) -> tuple[int, int]:
    """The value of up to `most` digits, and where they end."""
    value, end = 0, min(position + most, len(text))
    if position + 2 <= end:  # Most fields of times have two.
        tens, ones = text.data[position] - ZERO, text.data[position + 1] - ZERO
        if is_below(tens, 10) & is_below(ones, 10):
            value, position = 10 * tens + ones, position + 2
    while position < end and is_below(text.data[position] - ZERO, 10):
        value = value * 10 + text.data[position] - ZERO
        position += 1
    return value, position


@helper
def hex_digit(byte: int) -> int:
    """0 to 15, or 16 for any other byte."""
    if is_below(byte - ZERO, 10):
        return byte - ZERO
    letter = (byte | LOWER_CASE) - 0x61
    return letter + 10 if is_below(letter, 6) else 16
