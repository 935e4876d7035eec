"""What a JSON value is and holds. These take a value as a path finds it, with no blanks around it."""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import U8, Text
from pelton.kernels.compiler.primitives import make_text, wide
from pelton.kernels.declarations.scalar import call, native
from pelton.kernels.functions.scalar.casts.scanning import END, MINUS, ZERO, byte_at, word
from pelton.kernels.functions.scalar.json.scanning import (
    ARRAY,
    ARRAY_END,
    OBJECT,
    OBJECT_END,
    QUOTE,
    count_elements,
    member_value,
    next_child,
    string_end,
    value_end,
)
from pelton.kernels.functions.scalar.json.spelling import is_whole, minified, unquoted
from pelton.kernels.functions.scalar.nested.common import number
from pelton.kernels.values.nested.building import retyped
from pelton.kernels.vectors.items import between, item_end, text_item_size, write_text
from pelton.planner.logical.expressions import Case, Expr, InList, Literal
from pelton.planner.types import BIGINT, END_TAG, JSON, NESTED_TAG, UBIGINT, VARCHAR
from pelton.planner.types.nested_types import list_of, map_of

KINDS = ("NULL", "BOOLEAN", "UBIGINT", "BIGINT", "DOUBLE", "VARCHAR", "ARRAY", "OBJECT")

_NULL, _BOOLEAN, _UBIGINT, _BIGINT, _DOUBLE, _VARCHAR, _ARRAY, _OBJECT = range(len(KINDS))
_TRUTHS, _NULL_WORD = tuple(b"tf"), word("null")
_MOST_DIGITS = 20


def kind(value: Expr) -> Expr:
    """The position of a JSON value's kind among KINDS."""
    return call(_kind, [value], BIGINT)


def is_kind(value: Expr, *names: str) -> Expr:
    return InList(kind(value), frozenset(map(KINDS.index, names)))


def as_text(value: Expr) -> Expr:
    """A string's content, NULL for `null`, and anything else as JSON."""
    branches = (is_kind(value, "VARCHAR"), unquoted(value)), (is_kind(value, "NULL"), Literal(None, VARCHAR))
    return Case(branches, retyped(minified(value), VARCHAR))


def elements(value: Expr) -> Expr:
    """The elements of a JSON array as a list, which is empty for any other value."""
    return call(_children, [value, number(ARRAY)], list_of(JSON))


def members(value: Expr) -> Expr:
    """The members of a JSON object as a map, whose keys are quoted and may repeat. Other values have none."""
    return call(_children, [value, number(OBJECT)], map_of(JSON, JSON))


def values_within(value: Expr) -> Expr:
    """A list of the value, and then of all that it holds, a level at a time."""
    return call(_values_within, [value], list_of(JSON))


def array_length(value: Expr) -> Expr:
    return call(_array_length, [value], UBIGINT)


@native()
def _kind(value: Text) -> int:
    first = byte_at(value, 0)
    if first in (QUOTE, ARRAY, OBJECT):
        return _VARCHAR if first == QUOTE else _ARRAY if first == ARRAY else _OBJECT
    if first in _TRUTHS or value.head >> 32 == _NULL_WORD:
        return _BOOLEAN if first in _TRUTHS else _NULL
    if len(value) > _MOST_DIGITS or not is_whole(value):
        return _DOUBLE
    size = wide(0)
    for position in range(int(first == MINUS), len(value)):
        size = size * 10 + (value.data[position] - ZERO)
    if first == MINUS:
        return _BIGINT if size <= wide(1) << 63 else _DOUBLE
    return _UBIGINT if size < wide(1) << 64 else _DOUBLE


@native()
def _array_length(value: Text) -> int:
    return count_elements(value, 0)


@helper
def _children_size(value: Text, opener: int) -> int:
    return text_item_size(value, True) + 3 * len(value)


@native(size=_children_size)
def _children(space: U8, value: Text, opener: int) -> Text:
    child, end = next_child(value, 1) if byte_at(value, 0) == opener else END, 0
    while child != END:
        if opener == OBJECT:
            space[end] = NESTED_TAG
            end = write_text(space, end + 1, between(value, child, string_end(value, child)))
            child = member_value(value, child)
        after = value_end(value, child)
        end = write_text(space, end, between(value, child, after))
        if opener == OBJECT:
            space[end] = END_TAG
            end += 1
        child = next_child(value, after)
    return make_text(space, end)


@helper
def _within_size(value: Text) -> int:
    """The bytes that `_values_within` needs, which writes each byte once for each level that it lies at."""
    size, position, depth = 2, 0, 0
    while position < len(value):
        byte = value.data[position]
        after = string_end(value, position) if byte == QUOTE else position + 1
        depth += byte in (ARRAY, OBJECT)
        size += (after - position) * (depth + 1) + 2
        depth, position = max(depth - (byte in (ARRAY_END, OBJECT_END)), 0), after
    return size


@native(size=_within_size, fails="Malformed JSON: {0}")
def _values_within(space: U8, value: Text) -> tuple[Text, bool]:
    """List a value and all within it. The list is its own queue. JSON has no byte that items escape."""
    size, start, end = _within_size(value), 0, len(value) + 2
    if text_item_size(value, True) != end:
        return value, False
    write_text(space, 0, value)
    while start < end:
        after = item_end(make_text(space, end), start)
        parent = make_text(space + (start + 1), after - start - 2)
        child = next_child(parent, 1) if byte_at(parent, 0) in (ARRAY, OBJECT) else END
        while child != END:
            child = member_value(parent, child) if parent.data[0] == OBJECT else child
            part = between(parent, child, value_end(parent, child))
            if end + len(part) + 2 > size:
                return value, False
            end, child = write_text(space, end, part), next_child(parent, child + len(part))
        start = after
    return make_text(space, end), True
