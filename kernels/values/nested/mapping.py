"""The loops behind most functions of lists. Each runs once over all of a batch's elements."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

from pelton.kernels.declarations.vector import Invocation, on_vectors, vector_call
from pelton.kernels.vectors.nested import ListVector
from pelton.kernels.vectors.vector import AnyVector, DictionaryVector, LazyVector, Selection, nulls
from pelton.planner.logical.expressions import Column, Expr, Lambda
from pelton.planner.logical.nested import closed
from pelton.planner.types import BIGINT, SqlType
from pelton.planner.types.nested_types import element_of, list_of


class Element(NamedTuple):
    """What the loop knows of one element. `position` counts from 1."""

    value: Column
    position: Column

    @staticmethod
    def of(elements: Expr) -> "Element":
        return Element(Column.new("", element_of(elements.type)), Column.new("", BIGINT))

    def applied(self, function: Lambda) -> Expr:
        return function.body.substitute(dict(zip(function.parameters, self, strict=False)))


def transformed(elements: Expr, change: Callable[[Element], Expr], *, is_lazy: bool = False) -> Expr:
    """A list of what `change` makes of each element of a list or a map."""
    each = Element.of(elements)
    result = change(each)
    return over_elements(_transformed, elements, each, result, list_of(result.type), is_lazy=is_lazy)


def kept(elements: Expr, test: Callable[[Element], Expr], *, is_lazy: bool = False) -> Expr:
    """The elements that pass `test`."""
    each = Element.of(elements)
    return over_elements(_kept, elements, each, test(each), elements.type, is_lazy=is_lazy)


def over_elements(
    code: Callable[..., AnyVector],
    elements: Expr,
    each: Element,
    result: Expr,
    type: SqlType,
    *constants: Expr,
    is_lazy: bool = False,
) -> Expr:
    """A call of a body that evaluates `result` by `for_each_element`. `is_lazy` is as for `closed`."""
    closure, captured = closed(each, result, is_lazy=is_lazy)
    return vector_call(code, [elements, *constants, *captured], type, closure)


def for_each_element(invocation: Invocation, lists: ListVector, captured: Sequence[AnyVector]) -> AnyVector:
    spans = lists.packed()[0]
    if not spans.items:
        assert invocation.call.function.closure
        return nulls(invocation.call.function.closure.body.type, 0)
    return invocation.apply(spans.items, element_columns(lists, captured))


def element_columns(lists: ListVector, captured: Sequence[AnyVector]) -> list[AnyVector]:
    """For each element: itself, its position, and its row's `captured` values, made when first read."""
    spans, elements = lists.packed()
    parents = cache(spans.parents)

    def spread(vector: AnyVector) -> AnyVector:
        return DictionaryVector(vector, parents())

    repeated = [LazyVector(partial(spread, vector)) for vector in captured]
    return [elements, LazyVector(lambda: lists.spans().positions()), *repeated]


def keeping(lists: ListVector, kept: Selection, elements: AnyVector) -> ListVector:
    """Lists of only the `kept` ones of `elements`, which stand for the packed elements of `lists`."""
    return lists.holding(lists.type, lists.spans().keeping(kept), DictionaryVector(elements, kept))


@on_vectors()
def _transformed(invocation: Invocation, lists: ListVector, *captured: AnyVector) -> AnyVector:
    return lists.holding(
        invocation.call.type, lists.packed()[0], for_each_element(invocation, lists, captured)
    )


@on_vectors()
def _kept(invocation: Invocation, lists: ListVector, *captured: AnyVector) -> AnyVector:
    return keeping(
        lists, Selection.where_true(for_each_element(invocation, lists, captured)), lists.packed()[1]
    )
