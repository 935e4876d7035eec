"""Sorting the items of each list, and dropping repeats, by the engine's own sorter."""

from collections.abc import Callable

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import U8, Text
from pelton.kernels.compiler.primitives import choose, make_text
from pelton.kernels.declare import call, native
from pelton.kernels.nested.declare import Invocation, on_vectors
from pelton.kernels.nested.encoding import canonical
from pelton.kernels.nested.mapping import Element, for_each_item, over_items
from pelton.kernels.nested.scanning import is_present
from pelton.kernels.nested.spans import Spans, join, split
from pelton.kernels.operators.sort.sorter import Sorter
from pelton.kernels.vectors.buffers import ones, zeroed
from pelton.kernels.vectors.vector import Selection, Vector
from pelton.planner.logical.expressions import FALSE, Expr
from pelton.planner.logical.plan import Direction
from pelton.planner.types import BLOB, END_TAG, NULL_TAG, UINTEGER, SqlType


def sort_key(item: Expr, type: SqlType, descending: Expr = FALSE, nulls_first: Expr = FALSE) -> Expr:
    """Bytes that order an item of `type`. None is a prefix of another, so keys can be joined."""
    key = canonical(item, type)
    return (
        key if descending == nulls_first == FALSE else call(_directed, [key, descending, nulls_first], BLOB)
    )


def sorted_by(elements: Expr, key: Callable[[Element], Expr]) -> Expr:
    """Ties keep their order."""
    return over_items(_sorted, elements, key, elements.type)


def distinct_by(elements: Expr, key: Callable[[Element], Expr]) -> Expr:
    """The first element with each key, in their order."""
    return over_items(_distinct, elements, key, elements.type)


@helper
def _key_size(item: Text, descending: bool, nulls_first: bool) -> int:
    return len(item) + 1


@native(size=_key_size)
def _directed(space: U8, item: Text, descending: bool, nulls_first: bool) -> Text:
    if not is_present(item):
        space[0] = choose(nulls_first, END_TAG, NULL_TAG)
        return make_text(space, 1)
    for position in range(len(item)):
        space[position] = item.data[position] ^ choose(descending, 0xFF, 0)
    return make_text(space, len(item))


def _sorter(spans: Spans, keys: Vector) -> Sorter:
    sorter, parents = Sorter(Selection.span(0, keys.rows)), spans.parents()
    for key in (Vector(UINTEGER, keys.rows, parents.data), keys):
        for _ in sorter.refine(key, Direction()) if sorter.has_ties else ():
            pass
    return sorter


@on_vectors()
def _sorted(invocation: Invocation, lists: Vector, *captured: Vector) -> Vector:
    spans, items = split(lists)
    order = _sorter(spans, for_each_item(invocation, spans, items, *captured)).order
    return join(spans, items.gather(order), invocation.call.type, lists)


@on_vectors()
def _distinct(invocation: Invocation, lists: Vector, *captured: Vector) -> Vector:
    spans, items = split(lists)
    sorter = _sorter(spans, for_each_item(invocation, spans, items, *captured))
    items.valid = zeroed(items.rows)
    sorter.within_ties(0, 1).of(sorter.order).scatter(1, ones(items.rows), items.valid)
    return join(spans, items, invocation.call.type, lists)
