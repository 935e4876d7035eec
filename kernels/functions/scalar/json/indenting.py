"""JSON laid out for people."""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import U8, Text
from pelton.kernels.compiler.primitives import copy_bytes, fill_bytes, make_text
from pelton.kernels.declarations.scalar import call, macro, native
from pelton.kernels.functions.scalar.casts.scanning import byte_at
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
    string_end,
)
from pelton.kernels.functions.scalar.nested.common import ANY
from pelton.planner.logical.expressions import Expr
from pelton.planner.types import VARCHAR

_INDENT, _NEW_LINE = 4, 0x0A


@macro("json_pretty", (ANY,), examples={"json_pretty('[1]')": "[\n    1\n]"})
def json_pretty(json: Expr) -> Expr:
    """The JSON with a line for each value, indented."""
    return call(_indented, [minify(json)], VARCHAR)


@helper
def _lay_out(space: U8, json: Text, writes: bool) -> int:
    """Indent JSON that has no blanks, writing it only if `writes`. Returns the length."""
    position, end, depth = 0, 0, 0
    while position < len(json):
        byte = json.data[position]
        after = string_end(json, position) if byte == QUOTE else position + 1
        opens, closes = byte in (ARRAY, OBJECT), byte_at(json, after) in (ARRAY_END, OBJECT_END)
        depth = max(depth + opens - closes, 0)
        gap = 1 + _INDENT * depth if byte == COMMA or opens != closes else int(byte == COLON)
        if writes:
            copy_bytes(space + end, json.data + position, after - position)
            fill_bytes(space + (end + after - position), SPACE, gap)
            if gap and byte != COLON:
                space[end + after - position] = _NEW_LINE
        position, end = after, end + after - position + gap
    return end


@helper
def _indented_size(json: Text) -> int:
    return _lay_out(json.data, json, False)


@native(size=_indented_size)
def _indented(space: U8, json: Text) -> Text:
    return make_text(space, _lay_out(space, json, True))
