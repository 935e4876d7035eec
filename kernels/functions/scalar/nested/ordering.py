"""Sorting the elements of each list, and dropping repeats, by the engine's own sorter."""

from collections.abc import Callable, Sequence

from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import U32, Bools
from pelton.kernels.declarations.vector import Invocation, on_vectors
from pelton.kernels.keys.sort_words import sortable
from pelton.kernels.keys.sorter import Sorter
from pelton.kernels.values.nested.mapping import Element, for_each_element, keeping, over_elements
from pelton.kernels.vectors.buffers import allocate, zeroed
from pelton.kernels.vectors.nested import ListVector
from pelton.kernels.vectors.vector import AnyVector, DictionaryVector, Selection
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.logical.plan import Direction
from pelton.planner.types import BOOLEAN

Key = Callable[[Element], Expr]


def itself(each: Element) -> Expr:
    return each.value


def sorted_by(elements: Expr, key: Key, direction: Direction | None = None) -> Expr:
    """Sort each list by its elements' keys. Ties keep their order."""
    direction = direction or Direction()
    return _by_key(_sorted, elements, key, direction.descending, direction.nulls_first)


def distinct_by(elements: Expr, key: Key, *, takes_last: bool = False) -> Expr:
    """One element for each key, where the first with that key stood: that one, or else the last."""
    return _by_key(_distinct, elements, key, takes_last)


def _by_key(code: Callable[..., AnyVector], elements: Expr, key: Key, *flags: bool) -> Expr:
    each = Element.of(elements)
    value = sortable(key(each))
    return over_elements(
        code, elements, each, value, elements.type, *[Literal(flag, BOOLEAN) for flag in flags]
    )


def _sorter(
    invocation: Invocation, lists: ListVector, captured: Sequence[AnyVector], direction: Direction
) -> Sorter:
    sorter = Sorter.within(lists.packed()[0])
    if sorter.has_ties:
        list(sorter.refine(for_each_element(invocation, lists, captured).flat(), direction))
    return sorter


@on_vectors()
def _sorted(
    invocation: Invocation,
    lists: ListVector,
    descending: AnyVector,
    nulls_first: AnyVector,
    *captured: AnyVector,
) -> AnyVector:
    direction = Direction(bool(invocation.constant(1)), bool(invocation.constant(2)))
    (spans, elements), order = lists.packed(), _sorter(invocation, lists, captured, direction).order
    return lists.holding(lists.type, spans, DictionaryVector(elements, order))


@on_vectors()
def _distinct(
    invocation: Invocation, lists: ListVector, takes_last: AnyVector, *captured: AnyVector
) -> AnyVector:
    (spans, elements), sorter = lists.packed(), _sorter(invocation, lists, captured, Direction())
    is_first, lasts = zeroed(spans.items), Selection(allocate(U32.width * spans.items), spans.items)
    _find_ends_of_ties(sorter.order.data, sorter.first_of_ties(), spans.items, is_first, lasts.data)
    kept = Selection.where(is_first, 0, spans.items)
    result = keeping(lists, kept, elements)
    if invocation.constant(1):
        result.child = DictionaryVector(elements, kept.of(lasts))
    return result


@kernel
def _find_ends_of_ties(order: U32, starts_tie: Bools, count: int, is_first: Bools, lasts: U32) -> None:
    """Flag the first element of each run of equal ones, and note there which is the last."""
    first = 0
    for index in range(count):
        first = order[index] if starts_tie[index] else first
        is_first[first], lasts[first] = True, order[index]
