"""JSON laid out for people."""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import I64, U8, Text
from pelton.kernels.compiler.primitives import count_ones, make_text
from pelton.kernels.declarations.scalar import call, macro, native
from pelton.kernels.functions.scalar.casts.scanning import byte_at, word
from pelton.kernels.functions.scalar.json.documents import PUNCTUATION, copy_padded, token_end
from pelton.kernels.functions.scalar.json.extracting import minify
from pelton.kernels.functions.scalar.json.scanning import (
    ARRAY,
    ARRAY_END,
    COLON,
    COMMA,
    OBJECT,
    OBJECT_END,
    QUOTE,
    SPACE,
    TO_CLOSER,
    end_of_plain_key,
    string_end,
)
from pelton.kernels.functions.scalar.nested.common import ANY
from pelton.kernels.functions.scalar.texts.scanning import marks_of
from pelton.planner.logical.expressions import Expr
from pelton.planner.types import VARCHAR

_INDENT, _NEW_LINE = 4, 0x0A
_SHORT_BYTES, _FEW_CONTAINERS = 1024, 8
_SPACES, _INDENT_WORD_BYTES = word(" " * I64.width), I64.width


@macro("json_pretty", (ANY,), examples={"json_pretty('[1]')": "[\n    1\n]"})
def json_pretty(json: Expr) -> Expr:
    """The JSON with a line for each value, indented."""
    return call(_indented, [minify(json)], VARCHAR)


@helper
def _indented_size(json: Text) -> int:
    """A bound, for which a short document's brackets are only counted."""
    size = depth = lines = 0
    if len(json) <= _SHORT_BYTES:
        for start in range(0, len(json), 32):
            depth += count_ones(marks_of(json, start, ARRAY) | marks_of(json, start, OBJECT))
            lines += count_ones(marks_of(json, start, COMMA))
        if depth <= _FEW_CONTAINERS:
            return 2 * len(json) + (lines + 2 * depth) * (1 + _INDENT * depth)
    depth = position = 0
    while position < len(json):
        byte, after = json.data[position], token_end(json, position)
        depth = max(depth + (byte in (ARRAY, OBJECT)) - (byte in (ARRAY_END, OBJECT_END)), 0)
        position, size = after, size + after - position + (1 + _INDENT * depth) * (byte in PUNCTUATION)
    return size


@helper
def _new_line(space: U8, end: int, depth: int) -> int:
    space[end] = _NEW_LINE
    for place in range(end + 1, end + 1 + _INDENT * depth, _INDENT_WORD_BYTES):
        I64(space + place)[0] = _SPACES
    return end + 1 + _INDENT * depth


@native(size=_indented_size)
def _indented(space: U8, json: Text) -> Text:
    """Indent JSON that has no blanks."""
    position = end = depth = 0
    while position < len(json):
        byte, after = json.data[position], position + 1
        if byte == QUOTE:
            after = end_of_plain_key(json, after) + 1
            after = after if byte_at(json, after - 1) == QUOTE else string_end(json, position)
            end = copy_padded(space, end, json.data + position, after - position)
        elif byte in (ARRAY_END, OBJECT_END):
            depth = max(depth - 1, 0)
            is_empty = position > 0 and json.data[position - 1] + TO_CLOSER == byte
            end = end if is_empty else _new_line(space, end, depth)
            space[end], end = byte, end + 1
        else:
            space[end], space[end + 1], end = byte, SPACE, end + 1 + (byte == COLON)
            depth += byte in (ARRAY, OBJECT)
            if byte == COMMA or (byte in (ARRAY, OBJECT) and byte_at(json, after) != byte + TO_CLOSER):
                end = _new_line(space, end, depth)
        position = after
    return make_text(space, end)
