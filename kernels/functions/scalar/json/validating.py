"""Whether a text is JSON. As in DuckDB, a last comma, NaN and Infinity are allowed."""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import U8, Text
from pelton.kernels.declarations.scalar import call, macro, native
from pelton.kernels.functions.scalar.casts.scanning import (
    BACKSLASH,
    INF,
    INFINITY,
    LOWER_CASE,
    MINUS,
    NAN,
    PLUS,
    POINT,
    ZERO,
    byte_at,
    is_digit,
    read_word,
    word,
)
from pelton.kernels.functions.scalar.json.scanning import (
    ARRAY,
    COLON,
    COMMA,
    NO_CHARACTER,
    OBJECT,
    QUOTE,
    SPACE,
    after_blanks,
    escaped_character,
)
from pelton.planner.logical.expressions import Expr
from pelton.planner.types import BOOLEAN, JSON, VARCHAR

MALFORMED = -1
_WORDS = word("true"), word("false"), word("null")
_E = word("e")
# In ASCII, each closing bracket lies this far after its opening one.
_TO_CLOSER = 2


def validated(text: Expr, *, lenient: bool = False) -> Expr:
    return call(_validated, [text], JSON, lenient=lenient)


@macro("json_valid", (VARCHAR,), examples={"json_valid('[1')": False})
def json_valid(text: Expr) -> Expr:
    """Whether the text is JSON."""
    return call(is_valid, [text], BOOLEAN)


@helper
def after_string(text: Text, position: int) -> int:
    position += 1
    while byte_at(text, position) >= SPACE and text.data[position] != QUOTE:
        if text.data[position] == BACKSLASH:
            code, position = escaped_character(text, position)
            if code == NO_CHARACTER:
                return MALFORMED
        else:
            position += 1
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
    letters, end = read_word(text, first)
    if end > first:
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


@helper
def _stack_size(text: Text) -> int:
    return len(text) // 2 + 2


@native(size=_stack_size)
def is_valid(openers: U8, text: Text) -> bool:
    """Whether the text is JSON. Each round reads what may follow an opening bracket or a comma."""
    position, depth, wants_key = 0, 0, False
    while position != MALFORMED and depth <= len(text) // 2:
        position = after_blanks(text, position)
        byte = byte_at(text, position)
        if depth and byte == openers[depth] + _TO_CLOSER and (wants_key or openers[depth] == ARRAY):
            position, depth = position + 1, depth - 1
        elif wants_key and byte != QUOTE:
            return False
        elif byte in (ARRAY, OBJECT):
            position, depth, wants_key = position + 1, depth + 1, byte == OBJECT
            openers[depth] = byte
            continue
        else:
            position = after_string(text, position) if byte == QUOTE else after_word(text, position)
            if position == MALFORMED:
                return False
            if wants_key:
                position, wants_key = after_blanks(text, position), False
                position = position + 1 if byte_at(text, position) == COLON else MALFORMED
                continue
        position = after_blanks(text, position)
        while depth and byte_at(text, position) == openers[depth] + _TO_CLOSER:
            position, depth = after_blanks(text, position + 1), depth - 1
        if depth == 0:
            return position == len(text)
        position = position + 1 if byte_at(text, position) == COMMA else MALFORMED
        wants_key = openers[depth] == OBJECT
    return False


@native(size=_stack_size, fails="Malformed JSON: {0}")
def _validated(openers: U8, text: Text) -> tuple[Text, bool]:
    return text, is_valid(openers, text)
