"""Items as values."""

from pelton.kernels.compiler.memory import U8, Text
from pelton.kernels.declarations.scalar import call, native
from pelton.kernels.vectors.items import (
    between,
    is_present,
    read_float_item,
    read_integer_item,
    read_interval_item,
    read_text_item,
    unescaped_size,
)
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.types import NULL, Family, SqlType


def decoded(item: Expr, type: SqlType) -> Expr:
    if type is NULL:
        return Literal(None, NULL)
    if type.is_text:
        return call(_nested_value if type.is_nested else _text_value, [item], type)
    return call(_DECODERS.get(type.family, integer_value), [item], type)


@native(partial=True)
def integer_value(item: Text) -> tuple[int, bool]:
    return read_integer_item(item), is_present(item)


@native(partial=True)
def _boolean_value(item: Text) -> tuple[bool, bool]:
    return len(item) > 1, is_present(item)


@native(partial=True)
def float_value(item: Text) -> tuple[float, bool]:
    return read_float_item(item), is_present(item)


@native(partial=True)
def _interval_value(item: Text) -> tuple[int, bool]:
    return read_interval_item(item), is_present(item)


_DECODERS = {Family.BOOLEAN: _boolean_value, Family.FLOAT: float_value, Family.INTERVAL: _interval_value}


@native(size=unescaped_size, partial=True)
def _text_value(space: U8, item: Text) -> tuple[Text, bool]:
    return read_text_item(space, item), is_present(item)


@native(partial=True)
def _nested_value(item: Text) -> tuple[Text, bool]:
    return between(item, 1, len(item) - 1), is_present(item)
