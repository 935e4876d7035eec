"""Sorting the items of each list, and dropping repeats, by the engine's own sorter."""

from collections.abc import Callable

from pelton.kernels.declarations.vector import Invocation, on_vectors
from pelton.kernels.keys.sorter import Sorter
from pelton.kernels.keys.sorter import sorted_by as sort_rows
from pelton.kernels.values.nested.mapping import Element, for_each_item, over_items
from pelton.kernels.values.nested.spans import Spans, join, split
from pelton.kernels.vectors.buffers import ones, zeroed
from pelton.kernels.vectors.vector import Vector
from pelton.planner.logical.expressions import Expr
from pelton.planner.logical.plan import Direction
from pelton.planner.types import UINTEGER


def sorted_by(elements: Expr, key: Callable[[Element], Expr]) -> Expr:
    """Sort each list by its elements' keys. Ties keep their order."""
    return over_items(_sorted, elements, key, elements.type)


def distinct_by(elements: Expr, key: Callable[[Element], Expr]) -> Expr:
    """The first element with each key, in their order."""
    return over_items(_distinct, elements, key, elements.type)


def _sorter(spans: Spans, keys: Vector) -> Sorter:
    parents = Vector(UINTEGER, keys.rows, spans.parents().data)
    return sort_rows(keys.rows, [(parents, Direction()), (keys, Direction())])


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
