"""Items as values."""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import I64, U8, Text
from pelton.kernels.compiler.primitives import bits_float, choose, make_text, swap_bytes, wide
from pelton.kernels.declarations.scalar import call, native
from pelton.kernels.values.comparing import interval_key
from pelton.kernels.values.nested.encoding import ESCAPE, SIGN
from pelton.kernels.values.nested.scanning import FLOAT_ITEM_BYTES, INTERVAL_ITEM_BYTES, between, is_present
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.types import NULL, ZERO_TAG, Family, SqlType


def decoded(item: Expr, type: SqlType) -> Expr:
    if type is NULL:
        return Literal(None, NULL)
    if type.is_text:
        return call(_nested_value if type.is_nested else _text_value, [item], type)
    return call(_DECODERS.get(type.family, integer_value), [item], type)


@native(partial=True)
def integer_value(item: Text) -> tuple[int, bool]:
    present = is_present(item)
    number = wide(choose(present and item.data[0] < ZERO_TAG, -1, 0))
    for position in range(1, len(item)):
        number = number << 8 | item.data[position]
    return number, present


@native(partial=True)
def _boolean_value(item: Text) -> tuple[bool, bool]:
    return len(item) > 1, is_present(item)


@native(partial=True)
def float_value(item: Text) -> tuple[float, bool]:
    if len(item) != FLOAT_ITEM_BYTES:
        return 0.0, False
    key = swap_bytes(I64(item.data + 1)[0])
    return bits_float(key ^ (~key >> 63 | SIGN)), True


@helper
def unsigned(word: int) -> int:
    return wide(word) & (wide(1) << 64) - 1


@native(partial=True)
def _interval_value(item: Text) -> tuple[int, bool]:
    if len(item) != INTERVAL_ITEM_BYTES:
        return wide(0), False
    words = I64(item.data + 1)
    length = wide(swap_bytes(words[0]) ^ SIGN) << 64 | unsigned(swap_bytes(words[1]))
    calendar = unsigned(swap_bytes(words[2]))
    return (length - interval_key(calendar)) << 64 | calendar, True


_DECODERS = {Family.BOOLEAN: _boolean_value, Family.FLOAT: float_value, Family.INTERVAL: _interval_value}


@helper
def _unescaped_size(item: Text) -> int:
    """The bytes that a text item needs to be unescaped, or 0 if the text can be read where it is."""
    has_escape = False
    for position in range(1, len(item)):
        has_escape |= item.data[position] == ESCAPE
    return choose(has_escape, len(item), 0)


@native(size=_unescaped_size, partial=True)
def _text_value(space: U8, item: Text) -> tuple[Text, bool]:
    if _unescaped_size(item) == 0:
        return _nested_value(item)
    position, end = 1, 0
    while position < len(item) - 1:
        is_escaped = item.data[position] == ESCAPE
        space[end] = item.data[position + is_escaped] - is_escaped
        position, end = position + 1 + is_escaped, end + 1
    return make_text(space, end), True


@native(partial=True)
def _nested_value(item: Text) -> tuple[Text, bool]:
    return between(item, 1, len(item) - 1), is_present(item)
