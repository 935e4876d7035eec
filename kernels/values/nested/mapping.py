"""The loop behind most functions of lists: a piece of bytes for each item, and the pieces joined."""

from collections.abc import Callable
from typing import NamedTuple

from pelton.kernels.declarations.vector import Invocation, on_vectors, vector_call
from pelton.kernels.values.nested.building import retyped
from pelton.kernels.values.nested.decoding import decoded
from pelton.kernels.values.nested.spans import Spans, join, split
from pelton.kernels.vectors.vector import AnyVector, DictionaryVector, LazyVector, Vector
from pelton.planner.logical.expressions import Case, Column, Expr, Lambda, Literal
from pelton.planner.logical.nested import closed
from pelton.planner.types import BIGINT, BLOB, SqlType
from pelton.planner.types.nested_types import element_of


class Element(NamedTuple):
    """What the loop knows of one element. `position` counts from 1."""

    item: Column
    value: Expr
    position: Column

    @staticmethod
    def of(elements: Expr) -> "Element":
        item = Column.new("", BLOB)
        return Element(item, decoded(item, element_of(elements.type)), Column.new("", BIGINT))

    def applied(self, function: Lambda) -> Expr:
        return function.body.substitute(dict(zip(function.parameters, self[1:], strict=False)))


def flat_map(
    elements: Expr, piece: Callable[[Element], Expr], type: SqlType, *, is_lazy: bool = False
) -> Expr:
    """For a list or a map that isn't NULL, the bytes of each `piece` that isn't, as a `type`."""
    return over_items(_flat_map, elements, piece, type, is_lazy=is_lazy)


def kept(elements: Expr, test: Callable[[Element], Expr], *, is_lazy: bool = False) -> Expr:
    """The elements that pass `test`."""
    return flat_map(elements, lambda each: only_if(test(each), each.item), elements.type, is_lazy=is_lazy)


def only_if(condition: Expr, piece: Expr) -> Expr:
    return Case(((condition, piece),), Literal(None, piece.type))


def over_items(
    code: Callable[..., AnyVector],
    elements: Expr,
    result: Callable[[Element], Expr],
    type: SqlType,
    *,
    is_lazy: bool = False,
) -> Expr:
    """A call of a body that evaluates `result` by `for_each_item`. `is_lazy` is as for `closed`."""
    each = Element.of(elements)
    closure, captured = closed([each.item, each.position], result(each), is_lazy=is_lazy)
    return vector_call(code, [retyped(elements, BLOB), *captured], type, closure)


def for_each_item(invocation: Invocation, spans: Spans, items: Vector, *captured: Vector) -> Vector:
    if not items.rows:
        return items
    parents = spans.parents() if captured else None
    repeated = [DictionaryVector(vector, parents) for vector in captured if parents]
    return invocation.apply(items.rows, [items, LazyVector(spans.positions), *repeated]).flat()


@on_vectors()
def _flat_map(invocation: Invocation, lists: Vector, *captured: Vector) -> Vector:
    spans, items = split(lists)
    return join(spans, for_each_item(invocation, spans, items, *captured), invocation.call.type, lists)
