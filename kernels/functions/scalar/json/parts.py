"""What a JSON value is and holds. These take a value as a path finds it, with no blanks around it."""

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import U32, Bools, Text, Texts
from pelton.kernels.compiler.primitives import wide
from pelton.kernels.declarations.scalar import call, native
from pelton.kernels.declarations.vector import Invocation, on_vectors, vector_call
from pelton.kernels.functions.scalar.casts.scanning import END, MINUS, ZERO, byte_at, word
from pelton.kernels.functions.scalar.json.scanning import (
    ARRAY,
    OBJECT,
    QUOTE,
    count_elements,
    member_value,
    next_child,
    string_end,
    value_end,
)
from pelton.kernels.functions.scalar.json.spelling import is_whole, minified, unquoted
from pelton.kernels.values.nested.building import retyped
from pelton.kernels.values.nested.pieces import add_piece, pieces_of
from pelton.kernels.vectors.items import between
from pelton.kernels.vectors.vector import AnyVector, Vector
from pelton.planner.logical.expressions import Case, Expr, InList, Literal
from pelton.planner.types import BIGINT, JSON, UBIGINT, VARCHAR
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
    return vector_call(_children, [value], list_of(JSON), strict=True)


def members(value: Expr) -> Expr:
    """The members of a JSON object as a map, whose keys are quoted and may repeat. Other values have none."""
    return vector_call(_children, [value], map_of(JSON, JSON), strict=True)


def values_within(value: Expr) -> Expr:
    """A list of the value, and then of all that it holds, a level at a time."""
    return vector_call(_values_within, [value], list_of(JSON), strict=True)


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


@on_vectors()
def _children(invocation: Invocation, values: Vector) -> AnyVector:
    type = invocation.call.type
    return pieces_of(values, type, _list_children, ARRAY if type.is_list else OBJECT)


@kernel
def _list_children(
    values: Texts, valid: Bools, rows: int, offsets: U32, pieces: Texts, room: int, opener: int
) -> int:
    count = offsets[0] = 0
    for row in range(rows):
        if valid[row] and byte_at(values[row], 0) == opener:
            count = _add_children(values[row], opener == OBJECT, pieces, room, count)
        offsets[row + 1] = count >> (opener == OBJECT)
    return count


@helper
def _add_children(value: Text, with_keys: bool, pieces: Texts, room: int, count: int) -> int:
    child = next_child(value, 1)
    while child != END:
        if with_keys:
            count = add_piece(pieces, room, count, between(value, child, string_end(value, child)))
        child = member_value(value, child) if value.data[0] == OBJECT else child
        after = value_end(value, child)
        count, child = add_piece(pieces, room, count, between(value, child, after)), next_child(value, after)
    return count


@on_vectors()
def _values_within(invocation: Invocation, values: Vector) -> AnyVector:
    return pieces_of(values, invocation.call.type, _list_values)


@kernel
def _list_values(values: Texts, valid: Bools, rows: int, offsets: U32, pieces: Texts, room: int) -> int:
    """List each value and all within it. The list is its own queue, so it can't go on without room."""
    count = offsets[0] = 0
    for row in range(rows):
        parent = count
        count = add_piece(pieces, room, count, values[row]) if valid[row] else count
        while parent < count <= room:
            if byte_at(pieces[parent], 0) in (ARRAY, OBJECT):
                count = _add_children(pieces[parent], False, pieces, room, count)
            parent += 1
        if count > room:
            return 2 * count
        offsets[row + 1] = count
    return count
