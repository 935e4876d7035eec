"""The steps from which functions of nested values are built. They see items, and so serve every type."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from pelton.kernels.compiler.memory import Text
from pelton.kernels.declarations.scalar import call, native
from pelton.kernels.values.joining import joined_bytes
from pelton.kernels.values.nested.decoding import decoded
from pelton.kernels.values.nested.encoding import encoded
from pelton.kernels.vectors.items import after_items, between, count_items, item_end
from pelton.planner.logical.expressions import Call, Case, Coalesce, Expr, IsNull, Literal
from pelton.planner.types import BIGINT, BLOB, NULL, SqlType

NO_ITEMS = Literal(b"", BLOB)


def retyped(value: Expr, type: SqlType) -> Expr:
    """The same bytes, as another type that is stored as a blob is."""
    if value.type is type:
        return value
    if value.type is NULL or value == Literal(None, value.type):
        return Literal(None, type)
    if isinstance(value, Literal) and isinstance(value.value, str | bytes):
        content = value.value.encode() if isinstance(value.value, str) else value.value
        return Literal(content.decode() if type.is_unicode else content, type)
    if isinstance(value, Call) and value.type is BLOB and value.function.key.startswith(__package__):
        return replace(value, type=type)
    return call(_same, [value], type)


def joined(pieces: Sequence[Expr], type: SqlType = BLOB) -> Expr:
    """The bytes of each piece in turn, or NULL if any is."""
    merged: list[Expr] = []
    for is_known, run in groupby([retyped(piece, BLOB) for piece in pieces] or [NO_ITEMS], _is_known):
        parts = list(run)
        merged += [Literal(b"".join(map(_content, parts)), BLOB)] if is_known else parts
    return retyped(joined_bytes(merged, BLOB), type)


def packed(values: Sequence[Expr], type: SqlType) -> Expr:
    """The list or struct of `values`."""
    return joined([encoded(value) for value in values], type)


def bracketed(items: Sequence[Expr], type: SqlType) -> Expr:
    """The item of the struct, of this `type`, that holds `items`."""
    return encoded(joined(items, type))


def or_empty(value: Expr) -> Expr:
    """The items of a nested value, of which a NULL has none."""
    content = retyped(value, BLOB)
    if isinstance(content, Literal):
        return NO_ITEMS if content.value is None else content
    return Coalesce((content, NO_ITEMS))


def unless_null(guard: Expr, value: Expr) -> Expr:
    """`value`, or NULL wherever `guard` is."""
    return Case(((IsNull(guard), Literal(None, value.type)),), value)


def length(value: Expr, type: SqlType = BIGINT) -> Expr:
    return call(_count, [retyped(value, BLOB)], type)


def item_at(value: Expr, position: Expr) -> Expr:
    """The item at a position, counted from 1 or back from -1, or NULL if there is no such item."""
    return call(_item_at, [retyped(value, BLOB), position], BLOB)


def items_after(value: Expr, count: Expr) -> Expr:
    return call(_items_after, [value, count], value.type)


def field(struct: Expr, position: int) -> Expr:
    """A struct's field at a position, counted from 0."""
    return decoded(item_at(struct, Literal(position + 1, BIGINT)), struct.type.children[position])


def fields(struct: Expr) -> list[Expr]:
    return [field(struct, position) for position in range(len(struct.type.children))]


def _is_known(piece: Expr) -> bool:
    return isinstance(piece, Literal) and piece.value is not None


def _content(piece: Expr) -> bytes:
    assert isinstance(piece, Literal)
    assert isinstance(piece.value, bytes)
    return piece.value


@native()
def _same(value: Text) -> Text:
    return value


@native()
def _count(items: Text) -> int:
    return count_items(items)


@native()
def _items_after(items: Text, count: int) -> Text:
    return between(items, after_items(items, 0, count), len(items))


@native(partial=True)
def _item_at(items: Text, position: int) -> tuple[Text, bool]:
    if position < 0:
        position += count_items(items) + 1
    start = after_items(items, 0, max(position, 1) - 1)
    return between(items, start, item_end(items, start)), position > 0 and start < len(items)
