"""Sorting and heaps. Any stable sort agrees with Python's if the keys are in a total order."""

import heapq
import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from pelton.kernels.udf.translator.builder import Builder
from pelton.kernels.udf.translator.semantics.forms import LIST, LISTS, MADE_SETS, TUPLES
from pelton.kernels.udf.translator.semantics.lists import copy_item, item_at
from pelton.kernels.udf.translator.semantics.rules import (
    ANY,
    INTEGERS,
    LIFTERS,
    Outcome,
    built_in,
    computed,
    delegated,
    give_up,
    stand_in,
)
from pelton.kernels.udf.translator.semantics.sets import members
from pelton.kernels.udf.translator.semantics.unpacking import mapped
from pelton.kernels.udf.translator.values import Abstract, Items, Known, UnsupportedError, items_of
from pelton.kernels.udf.wording import with_article

Key = Callable[[Any], Any] | None


@built_in(ANY)
def _check_ordered(builder: Builder, key: Abstract) -> Outcome:
    """Give up on a key that has a NaN in it, since Python's own steps would then show."""
    if issubclass(key.type, tuple) and (items := items_of(key)) is not None:
        return delegated(mapped, Known(_check_ordered), Items(tuple, items))
    if key.form in (*LISTS, *TUPLES):
        return delegated(_check_each, key)
    if key.type not in LIFTERS and key.type is not type(None):
        raise UnsupportedError(f"sorting by {with_article(key.type)}")
    if issubclass(key.type, float | np.floating):
        builder.guard(computed(builder, operator.eq, key, key))
    return Known(None)


def _check_each(keys: Iterable[Any]) -> None:
    for key in keys:
        _check_ordered(key)


def _merge_sorted(source: list[Any], is_less: Callable[[Any, Any], Any]) -> list[Any]:
    """The items in order, in a list that may be the one given."""
    count, width, target = len(source), 1, source.copy()
    while width < count:
        at = 0
        while at < count:
            left, right, middle = at, at + width, at + width
            end = min(middle + width, count)
            while at < end:
                takes_right = right < end and (
                    left == middle or bool(is_less(item_at(source, right), item_at(source, left)))
                )
                copy_item(target, at, source, left + takes_right * (right - left))
                at, left, right = at + 1, left + 1 - takes_right, right + takes_right
        source, target, width = target, source, 2 * width
    return source


def _by_key(one: Any, other: Any) -> Any:
    return one[0] < other[0]


def _by_key_descending(one: Any, other: Any) -> Any:
    return other[0] < one[0]


def _descending(one: Any, other: Any) -> Any:
    return other < one


def _in_order(items: list[Any], key: Key, reverse: bool, may_tie: bool) -> list[Any]:
    if type(reverse) is not bool:
        give_up()
    if key is None:
        _check_each(items)
        return _merge_sorted(items, _descending if reverse else operator.lt)
    pairs = [(key(item), item) for item in items]
    _check_each(pair[0] for pair in pairs)
    is_less = _by_key_descending if reverse else _by_key
    pairs = _merge_sorted(pairs, is_less)
    if not may_tie and not all(is_less(pairs[at - 1], pairs[at]) for at in range(1, len(pairs))):
        give_up()
    return [pair[1] for pair in pairs]


@stand_in(sorted, MADE_SETS, ..., pure=False)
def _sorted_set(items: Any, /, *, key: Key = None, reverse: bool = False) -> list[Any]:
    """Sort a set, unless keys tie, which would show its own order."""
    return _in_order(list(members(items)), key, reverse, False)


@stand_in(sorted, ANY, ..., pure=False)
def _sorted(items: Iterable[Any], /, *, key: Key = None, reverse: bool = False) -> list[Any]:
    return _in_order(list(items), key, reverse, True)


@stand_in(list.sort, LIST, ..., pure=False)
def _sort(items: list[Any], /, *, key: Key = None, reverse: bool = False) -> None:
    """Sort in place. Meanwhile the list looks empty to `key`, as in Python."""
    unsorted = items.copy()
    items.clear()
    ordered = _in_order(unsorted, None, reverse, True) if key is None else _uncaught(unsorted, key, reverse)
    if items:
        give_up()
    items.extend(ordered)


def _uncaught(items: list[Any], key: Key, reverse: bool) -> list[Any]:
    try:
        return _in_order(items, key, reverse, True)
    except Exception:  # Python would put the items back.
        give_up()


@stand_in(heapq.nsmallest, INTEGERS, ANY, ..., pure=False)
def _smallest(count: int, items: Iterable[Any], key: Key = None) -> list[Any]:
    if count <= 0:  # Python would not call `key`.
        give_up()
    return sorted(items, key=key)[:count]


@stand_in(heapq.nlargest, INTEGERS, ANY, ..., pure=False)
def _largest(count: int, items: Iterable[Any], key: Key = None) -> list[Any]:
    if count <= 0:
        give_up()
    return sorted(items, key=key, reverse=True)[:count]


# A heap is a plain list, so these must leave each item just where Python's would.


def _raise_item(heap: list[Any], at: int, top: int) -> None:
    while at > top and heap[at] < heap[parent := (at - 1) >> 1]:
        heap[at], heap[parent], at = heap[parent], heap[at], parent


def _settle(heap: list[Any], top: int) -> None:
    """Move an item down to a leaf by way of the lesser children, and then up again as far as it belongs."""
    at = top
    while (child := 2 * at + 1) < len(heap):
        child += child + 1 < len(heap) and not heap[child] < heap[child + 1]
        heap[at], heap[child], at = heap[child], heap[at], child
    _raise_item(heap, at, top)


@stand_in(heapq.heappush, LIST, ANY)
def _push(heap: list[Any], item: Any) -> None:
    heap.append(item)
    _raise_item(heap, len(heap) - 1, 0)


@stand_in(heapq.heapreplace, LIST, ANY)
def _replace(heap: list[Any], item: Any) -> Any:
    least, heap[0] = heap[0], item
    _settle(heap, 0)
    return least


@stand_in(heapq.heappop, LIST)
def _pop(heap: list[Any]) -> Any:
    last = heap.pop()
    return _replace(heap, last) if heap else last


@stand_in(heapq.heappushpop, LIST, ANY)
def _push_and_pop(heap: list[Any], item: Any) -> Any:
    return _replace(heap, item) if heap and heap[0] < item else item


@stand_in(heapq.heapify, LIST)
def _heapify(heap: list[Any]) -> None:
    for top in range(len(heap) // 2 - 1, -1, -1):
        _settle(heap, top)
