"""What lists, tuples and deques have in common however they are held: reading, searching and comparing."""

import bisect
import operator
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from pelton.kernels.udf.translator.builder import Builder
from pelton.kernels.udf.translator.bytecode import COMPARISONS
from pelton.kernels.udf.translator.semantics import lookups, prelude, tables  # noqa: F401  Their rules come first.
from pelton.kernels.udf.translator.semantics.forms import (
    ARRAY,
    DEQUE,
    LIST,
    LISTS,
    SEQUENCE_VIEWS,
    SEQUENCES,
    TUPLE,
    TUPLES,
)
from pelton.kernels.udf.translator.semantics.lists import item_at, retyped
from pelton.kernels.udf.translator.semantics.objects import are_same
from pelton.kernels.udf.translator.semantics.rules import ANY, INTEGERS, Outcome, delegated, rule, stand_in
from pelton.kernels.udf.translator.semantics.slices import span
from pelton.kernels.udf.translator.values import Abstract, Items, Known, gathered, items_of

_OF_ANY_LENGTH = (LIST, TUPLE, DEQUE, *SEQUENCE_VIEWS)
# What a named tuple inherits, by the name of the method that it could define instead.
_INHERITED: dict[Any, str] = {
    function: f"__{getattr(function, '__name__', '')}__"
    for function in (
        len,
        iter,
        reversed,
        bool,
        *COMPARISONS.values(),
        operator.getitem,
        operator.contains,
        operator.add,
    )
}


@stand_in(iter, (LIST, TUPLE, ARRAY), pure=False)
def _each(items: Any) -> Iterator[Any]:
    position = 0
    while position < len(items):
        yield item_at(items, position)
        position += 1


stand_in(iter, SEQUENCE_VIEWS, pure=False)(prelude.each)


@stand_in(reversed, (*LISTS, *TUPLES, ARRAY, np.ndarray, range, bytes), pure=False)
def _reversed(items: Any) -> Iterator[Any]:
    return _backward(items, len(items) - 1)


def _backward(items: Any, position: int) -> Iterator[Any]:
    while 0 <= position < len(items):
        yield items[position]
        position -= 1


@stand_in(operator.getitem, (*LISTS, *TUPLES), slice)
def _slice(items: Any, bounds: slice) -> Any:
    first, count, step = span(bounds, len(items))
    return retyped([items[first + step * position] for position in range(count)], type(items))


@stand_in(operator.contains, _OF_ANY_LENGTH, ANY)
def _contains(items: Any, wanted: Any) -> bool:
    return any(are_same(item, wanted) for item in items)


@stand_in([list.index, tuple.index, deque.index], SEQUENCES, ANY)
def _index(items: Any, wanted: Any) -> int:
    for position, item in enumerate(items):
        if are_same(item, wanted):
            return position
    raise ValueError


@stand_in([list.count, tuple.count, deque.count], SEQUENCES, ANY)
def _count(items: Any, wanted: Any) -> int:
    return sum(1 for item in items if are_same(item, wanted))


@stand_in(operator.add, LISTS, LISTS)
@stand_in(operator.add, TUPLES, TUPLES)
def _joined(first: Any, second: Any) -> Any:
    items = list(first)
    items.extend(second)
    return retyped(items, type(first))


@stand_in(operator.mul, (*LISTS, *TUPLES), INTEGERS)
def _repeated(items: Any, times: int) -> Any:
    return retyped([item for _ in range(times if items else 0) for item in items], type(items))


@stand_in(operator.mul, INTEGERS, (*LISTS, *TUPLES))
def _repeated_from_the_left(times: int, items: Any) -> Any:
    return items * times


@rule(list(COMPARISONS.values()), LISTS, LISTS)
@rule(list(COMPARISONS.values()), TUPLES, TUPLES)
@rule(list(COMPARISONS.values()), DEQUE, DEQUE)
def _compare(builder: Builder, function: Any, *sides: Abstract) -> Outcome:
    return delegated(_in_order, *sides, Known(function))


def _in_order(left: Any, right: Any, compare: Callable[[Any, Any], Any]) -> Any:
    for ours, theirs in zip(left, right, strict=False):
        if not are_same(ours, theirs):
            return (
                compare(0, 1) if compare is operator.eq or compare is operator.ne else compare(ours, theirs)
            )
    return compare(len(left), len(right))


@rule([bisect.bisect_left, bisect.bisect_right], (*SEQUENCES, np.ndarray), ANY)
def _bisect(builder: Builder, function: Any, items: Abstract, wanted: Abstract) -> Outcome:
    return delegated(prelude.bisect_left, items, wanted, Known(function is bisect.bisect_right))


@stand_in(bisect.insort, LIST, ANY)
def _insort(items: list[Any], item: Any) -> None:
    items.insert(bisect.bisect_right(items, item), item)


@rule(tuple.__new__, type, tuple, pure=False)
def _named_tuple(builder: Builder, kind: Known, members: Abstract) -> Outcome:
    return Items(kind.value, items_of(members) or [])


@rule(_INHERITED, ANY, pure=False)
@rule(_INHERITED, ANY, ANY, pure=False)
def _as_plain_tuples(builder: Builder, function: Any, *values: Abstract) -> Outcome:
    """Treat named tuples as tuples, unless their class has changed what they do."""
    named = [value for value in values if issubclass(value.type, tuple) and value.type is not tuple]
    if not named or not all(_inherits(value.type) and items_of(value) is not None for value in named):
        return None
    return delegated(function, *(gathered(tuple, items_of(v) or []) if v in named else v for v in values))


def _inherits(kind: type) -> bool:
    return all(getattr(kind, name, None) is getattr(tuple, name, None) for name in _INHERITED.values())
