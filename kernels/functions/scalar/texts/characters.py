"""Code points, and letter case."""

import struct
from functools import cache

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import I64, INLINE_BYTES, LOW_BITS, U8, U16, Text
from pelton.kernels.compiler.primitives import make_text, shift_right, wrapping_add
from pelton.kernels.declarations.scalar import call, macro, native
from pelton.kernels.functions.scalar.constants import integer
from pelton.kernels.functions.scalar.texts.case_runs import CASE_RUNS
from pelton.kernels.vectors.comparing import last_not_above
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.types import BLOB, INTEGER, VARCHAR

_LAST_CODE_POINT = 0x10FFFF
_FIRST_SURROGATE, _LAST_SURROGATE = 0xD800, 0xDFFF
_LISTED_POINTS = 0x600
_UPPER_A, _LOWER_A = b"Aa"


@native("unicode ord", ((VARCHAR,), INTEGER), examples={"unicode('é')": 233, "unicode('')": -1})
def first_code_point(text: Text) -> int:
    """The code point of the first character, or -1."""
    return code_point_at(text, 0)[0] if len(text) else -1


@helper
def code_point_at(text: Text, start: int) -> tuple[int, int]:
    """The character that starts within a text, and where it ends."""
    lead = text.data[start]
    if lead < 0x80:
        return lead, start + 1
    following = (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0)
    point, end = lead & 0x7F >> following, min(start + following + 1, len(text))
    for position in range(start + 1, end):
        point = point << 6 | text.data[position] & 0x3F
    return point, end


@native("ascii", ((VARCHAR,), INTEGER), examples={"ascii('Abc')": 65})
def ascii_code(text: Text) -> int:
    """The code point of the first character, or 0."""
    return max(first_code_point(text), 0)


@helper
def _character_size(point: int) -> int:
    return 1 + (point >= 0x80) + (point >= 0x800) + (point >= 0x10000)


@native(
    "chr",
    ((INTEGER,), VARCHAR),
    examples={"chr(233)": "é"},
    size=_character_size,
    fails="{0} is not the code point of a character",
)
def character(space: U8, point: int) -> tuple[Text, bool]:
    """The character with a code point."""
    size, rest = _character_size(point), point
    for position in range(size - 1, 0, -1):
        space[position] = 0x80 | rest & 0x3F
        rest >>= 6
    space[0] = rest if size == 1 else 0xFF00 >> size | rest
    exists = 0 <= point <= _LAST_CODE_POINT and not _FIRST_SURROGATE <= point <= _LAST_SURROGATE
    return make_text(space, size), exists


@macro("upper ucase", (VARCHAR,), examples={"upper('año')": "AÑO"})
def upper(text: Expr) -> Expr:
    """The text with every letter in upper case."""
    return call(_in_case, [text, integer(_LOWER_A), _case_table("upper")], VARCHAR)


@macro("lower lcase", (VARCHAR,), examples={"lower('AÑO')": "año"})
def lower(text: Expr) -> Expr:
    """The text with every letter in lower case."""
    return call(_in_case, [text, integer(_UPPER_A), _case_table("lower")], VARCHAR)


def lower_constant(text: str) -> str:
    """What SQL's `lower` gives for a constant. Beyond ASCII, Python's own rules differ."""
    return text.lower() if text.isascii() else text.translate(_case_changes("lower"))


@cache
def _case_changes(function: str) -> dict[int, int]:
    """The characters that change, in order. Python's and Arrow's tables differ from version to version."""
    runs = CASE_RUNS[function]
    return {
        point: point + shift for first, last, step, shift in runs for point in range(first, last + 1, step)
    }


@cache
def _case_table(function: str) -> Literal:
    """What each common character becomes, and then each later one that changes, above its result."""
    changes = _case_changes(function)
    common = [changes.get(point, point) for point in range(_LISTED_POINTS)]
    later = [point << 32 | result for point, result in changes.items() if point >= _LISTED_POINTS]
    return Literal(struct.pack(f"<{len(common)}H{len(later)}q", *common, *later), BLOB)


@helper
def _changed_point(point: int, table: Text) -> int:
    if point < _LISTED_POINTS:
        return U16(table.data)[point]
    later = I64(table.data + 2 * _LISTED_POINTS)
    entry = later[last_not_above(later, len(table) - 2 * _LISTED_POINTS >> 3, point << 32 | 0xFFFFFFFF)]
    return entry & 0xFFFFFFFF if entry >> 32 == point else point


@helper
def _flipped_letters(word: int, first: int) -> int:
    """Change the case of those of eight ASCII bytes that are among the 26 letters from `first`."""
    is_letter = wrapping_add(word, (0x80 - first) * LOW_BITS) & ~wrapping_add(
        word, (0x80 - 26 - first) * LOW_BITS
    )
    return word ^ shift_right(is_letter, 2) & LOW_BITS << 5


@helper
def _case_size(text: Text, first: int, table: Text) -> int:
    return len(text) + (len(text) >> 1)  # At worst, a character of two bytes becomes one of three.


@native(size=_case_size)
def _in_case(space: U8, text: Text, first: int, table: Text) -> Text:
    length = len(text)
    if length <= INLINE_BYTES:
        low, high = shift_right(text.head, 32) | text.tail << 32, shift_right(text.tail, 32)
        I64(space)[0], I64(space)[1], seen = (
            _flipped_letters(low, first),
            _flipped_letters(high, first),
            low | high,
        )
    else:
        seen = last = I64(text.data + (length - 8))[0]
        for at in range(length >> 3):
            seen |= I64(text.data)[at]
            I64(space)[at] = _flipped_letters(I64(text.data)[at], first)
        I64(space + (length - 8))[0] = _flipped_letters(last, first)
    if not seen & LOW_BITS << 7:
        return make_text(space, length)
    start = end = 0
    while start < length:
        point, after = code_point_at(text, start)
        changed = _changed_point(point, table)
        if point < 0x80:
            space[end], end = changed, end + 1
        elif changed == point or after - start != _character_size(point):
            for at in range(start, after):
                space[end], end = text.data[at], end + 1
        else:
            end += len(character(space + end, changed)[0])
        start = after
    return make_text(space, end)
