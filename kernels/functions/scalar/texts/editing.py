"""Picking a field out of a text, and swapping some of its characters for others."""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import U8, Text
from pelton.kernels.compiler.primitives import copy_bytes, make_text
from pelton.kernels.declarations.scalar import call, macro, native
from pelton.kernels.functions.scalar.constants import integer
from pelton.kernels.functions.scalar.texts.scanning import NOT_FOUND, after_characters, count_characters, find
from pelton.planner.logical.expressions import Expr
from pelton.planner.types import BIGINT, VARCHAR

_LONGEST_CHARACTER = 4
_FARTHEST = 1 << 32
_ITS_OWN_LENGTH = integer(-1)


@helper
def _field_end(text: Text, start: int, separator: Text) -> int:
    """Where the field at `start` ends, or NOT_FOUND if it is the last."""
    if len(separator):
        return find(text.data, start, len(text), separator.data, len(separator))
    end = after_characters(text, start, 1)
    return end if end < len(text) else NOT_FOUND


@native("split_part", ((VARCHAR, VARCHAR, BIGINT), VARCHAR), examples={"split_part('a/b/c', '/', -2)": "b"})
def split_part(text: Text, separator: Text, number: int) -> Text:
    """One of the pieces between separators, counted from 1 or back from -1; or else an empty text."""
    start = 0
    if number < 0:
        while start >= 0:
            end = _field_end(text, start, separator)
            number, start = number + 1, end if end == NOT_FOUND else end + len(separator)
        number, start = number + 1, 0
    while number > 0:
        end = _field_end(text, start, separator)
        if number == 1:
            return make_text(text.data + start, (len(text) if end == NOT_FOUND else end) - start)
        number, start = 0 if end == NOT_FOUND else number - 1, end + len(separator)
    return make_text(text.data, 0)


@helper
def _translated_size(text: Text, old: Text, new: Text) -> int:
    return len(text) * (1 if count_characters(new.data, len(new)) == len(new) else _LONGEST_CHARACTER)


@native(
    "translate",
    ((VARCHAR, VARCHAR, VARCHAR), VARCHAR),
    examples={"translate('12345', '143', 'ax')": "a2x5"},
    size=_translated_size,
)
def translate(space: U8, text: Text, old: Text, new: Text) -> Text:
    """The text with each character of the second replaced by that of the third, or dropped if there is
    none."""
    at, end, room = 0, 0, _translated_size(text, old, new)
    while at < len(text):
        source, size = text.data + at, after_characters(text, at, 1) - at
        found, at = find(old.data, 0, len(old), source, size), at + size
        if found != NOT_FOUND:
            start = after_characters(new, 0, count_characters(old.data, found))
            source, size = new.data + start, after_characters(new, start, 1) - start
        size = min(size, room - end)  # Only text that isn't valid UTF-8 could need more.
        copy_bytes(space + end, source, size)
        end += size
    return make_text(space, end)


@macro(
    "overlay",
    (VARCHAR, VARCHAR, BIGINT),
    (VARCHAR, VARCHAR, BIGINT, BIGINT),
    examples={"\"overlay\"('abcdef', 'XY', 2, 3)": "aXYef"},
)
def overlay(text: Expr, new: Expr, first: Expr, count: Expr = _ITS_OWN_LENGTH) -> Expr:
    """The text with another in place of some characters from a position: as many as it has, unless told."""
    return call(_overlaid, [text, new, first, count], VARCHAR)


@helper
def _overlaid_size(text: Text, new: Text, first: int, count: int) -> int:
    return len(text) + len(new)


@native(size=_overlaid_size)
def _overlaid(space: U8, text: Text, new: Text, first: int, count: int) -> Text:
    skipped = min(max(first, -_FARTHEST), _FARTHEST) - 1
    count = count_characters(new.data, len(new)) if count < 0 else min(count, _FARTHEST)
    start, end = after_characters(text, 0, skipped), after_characters(text, 0, skipped + count)
    copy_bytes(space, text.data, start)
    copy_bytes(space + start, new.data, len(new))
    copy_bytes(space + (start + len(new)), text.data + end, len(text) - end)
    return make_text(space, start + len(new) + len(text) - end)
