"""What a JSON value is. These take a value as a path finds it, with no blanks around it."""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import U8, Text
from pelton.kernels.compiler.primitives import wide
from pelton.kernels.declarations.scalar import call, native
from pelton.kernels.functions.scalar.casts.scanning import MINUS, ZERO, byte_at, word
from pelton.kernels.functions.scalar.casts.shortest import powers_of_ten
from pelton.kernels.functions.scalar.json.scanning import ARRAY, OBJECT, QUOTE
from pelton.kernels.functions.scalar.json.spelling import (
    is_as_minified,
    is_whole,
    minified_size,
    minify_text,
    unquote,
    unquoted_size,
)
from pelton.planner.logical.expressions import Expr, InList
from pelton.planner.types import BIGINT, VARCHAR

KINDS = ("NULL", "BOOLEAN", "UBIGINT", "BIGINT", "DOUBLE", "VARCHAR", "ARRAY", "OBJECT")

_NULL, _BOOLEAN, _UBIGINT, _BIGINT, _DOUBLE, _VARCHAR, _ARRAY, _OBJECT = range(len(KINDS))
_TRUTHS, _NULL_WORD = tuple(b"tf"), word("null")
_MOST_DIGITS = 20


def kind(value: Expr) -> Expr:
    """The position of a JSON value's kind among KINDS."""
    return call(kind_of, [value], BIGINT)


def is_kind(value: Expr, *names: str) -> Expr:
    """Whether a value is of one of these kinds, of which none is a number's."""
    return InList(call(_broad_kind, [value], BIGINT), frozenset(map(KINDS.index, names)))


def as_text(value: Expr) -> Expr:
    """A string's content, NULL for `null`, and anything else as JSON."""
    return call(_as_text, [value, powers_of_ten()], VARCHAR)


@native()
def _broad_kind(value: Text) -> int:
    """A value's kind, with any number as DOUBLE. A view holds the bytes that decide it."""
    first = value.head >> 32 & 0xFF
    if first in (QUOTE, ARRAY, OBJECT):
        return _VARCHAR if first == QUOTE else _ARRAY if first == ARRAY else _OBJECT
    return _BOOLEAN if first in _TRUTHS else _NULL if value.head >> 32 == _NULL_WORD else _DOUBLE


@native()
def kind_of(value: Text) -> int:
    first = byte_at(value, 0)
    if _broad_kind(value) != _DOUBLE or len(value) > _MOST_DIGITS or not is_whole(value):
        return _broad_kind(value)
    size = wide(0)
    for position in range(int(first == MINUS), len(value)):
        size = size * 10 + (value.data[position] - ZERO)
    if first == MINUS:
        return _BIGINT if size <= wide(1) << 63 else _DOUBLE
    return _UBIGINT if size < wide(1) << 64 else _DOUBLE


@helper
def _text_size(value: Text, powers: Text) -> int:
    if byte_at(value, 0) == QUOTE:
        return unquoted_size(value)
    return 0 if is_as_minified(value) else minified_size(value, powers)


@native(size=_text_size, partial=True)
def _as_text(space: U8, value: Text, powers: Text) -> tuple[Text, bool]:
    if byte_at(value, 0) == QUOTE:
        return unquote(space, value), True
    text = value if is_as_minified(value) else minify_text(space, value, powers)
    return text, value.head >> 32 != _NULL_WORD
