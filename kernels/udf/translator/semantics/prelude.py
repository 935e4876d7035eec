"""Built-ins that branch or loop, in Python. They are translated and inlined as a user's helpers are.

A few have rules of their own, and then their bodies only say what they mean. Any `raise` gives up on the row.
"""

import bisect
import math
import operator
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

STANDING_FOR: dict[object, Callable[..., Any]] = {}
_NOTHING: Any = object()
_SUM_IS_COMPENSATED = sys.version_info >= (3, 12)


def _stands_for(built_in: object) -> Callable[[Function], Function]:
    def declare(function: Function) -> Function:
        STANDING_FOR[built_in] = function
        return function

    return declare


def whole_power(base: int, exponent: int) -> Any:
    return base**exponent


def power(base: int, exponent: int) -> Any:
    return whole_power(base, exponent) if exponent >= 0 else float(base) ** exponent


@_stands_for(math.gcd)
def _gcd(left: int, right: int) -> int:
    while right:
        left, right = right, left % right
    return abs(left)


@_stands_for(math.lcm)
def _lcm(left: int, right: int) -> int:
    return abs(left // _gcd(left, right) * right) if left else 0


@_stands_for(math.factorial)
def _factorial(number: int) -> Any:
    if number < 0:
        raise ValueError
    return _product(range(2, number + 1))


@_stands_for(math.isclose)
def _is_close(a: float, b: float, *, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> bool:
    a, b = float(a), float(b)
    if rel_tol < 0 or abs_tol < 0:
        raise ValueError
    if a == b or math.isinf(a) or math.isinf(b):
        return a == b
    gap = abs(a - b)
    return gap <= abs(rel_tol * a) or gap <= abs(rel_tol * b) or gap <= float(abs_tol)


def count(start: int, stop: int, step: int) -> Iterator[int]:
    while start < stop if step > 0 else start > stop:
        yield start
        start += step


def each(sequence: Any) -> Iterator[Any]:
    for position in range(len(sequence)):
        yield sequence[position]


def take_first(text: Any) -> tuple[Any, Any]:
    return text[0], text[1:]


def characters(text: Any) -> Iterator[Any]:
    while text:
        first, text = take_first(text)
        yield first


@_stands_for(reversed)
def _reversed(sequence: Any) -> Iterator[Any]:
    for position in range(len(sequence) - 1, -1, -1):
        yield sequence[position]


def pick(items: Any, position: int, at: int = 0) -> Any:
    """An item of a tuple whose items differ in type. `items` and `at` are known, so this unrolls."""
    if at == len(items):
        raise IndexError
    return items[at] if position == at or position == at - len(items) else pick(items, position, at + 1)


def exactly(items: Iterator[Any], count: int) -> tuple[Any, ...]:
    for item in items:
        if not count:
            raise ValueError
        return (item,) + exactly(items, count - 1)  # noqa: RUF005  With *, it would build a list.
    if count:
        raise ValueError
    return ()


def in_order(compare: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    """Compare two tuples in lexicographic order."""
    if not left or not right:
        return compare(len(left), len(right))
    return compare(left[0], right[0]) if left[:1] != right[:1] else in_order(compare, left[1:], right[1:])


@_stands_for(next)
def _next(items: Iterator[Any], default: Any = _NOTHING, /) -> Any:
    for item in items:
        return item
    if default is _NOTHING:
        raise ValueError
    return default


@_stands_for(list.index)
@_stands_for(tuple.index)
def _index(items: Any, wanted: Any, /) -> int:
    for position, item in enumerate(items):
        if (item,) == (wanted,):
            return position
    raise ValueError


def position_of(key: Any, keys: Any) -> int:
    return sorted(keys).index(key) if key in keys else -1


def value_at(position: int, mapping: Any) -> Any:
    return mapping[sorted(mapping)[position]]


@_stands_for(dict.get)
def look_up(mapping: Any, key: Any, default: Any = None) -> Any:
    position = position_of(key, mapping)
    return default if position < 0 else value_at(position, mapping)


@_stands_for(enumerate)
def _enumerate(iterable: Iterable[Any], start: int = 0) -> Iterator[Any]:
    return _numbered(iter(iterable), operator.index(start))


def _numbered(items: Iterator[Any], number: int) -> Iterator[Any]:
    for item in items:
        yield number, item
        number += 1


@_stands_for(zip)
def _zip(first: Iterable[Any], second: Iterable[Any], /, *, strict: bool = False) -> Iterator[Any]:
    return _zipped(iter(first), iter(second), strict)


def _zipped(first: Iterator[Any], second: Iterator[Any], strict: bool) -> Iterator[Any]:
    for one in first:
        for other in second:
            yield one, other
            break
        else:
            if strict:
                raise ValueError
            return
    if strict:
        for _ in second:
            raise ValueError


@_stands_for(map)
def _map(function: Callable[[Any], Any], items: Iterable[Any], /) -> Iterator[Any]:
    return (function(item) for item in items)


@_stands_for(sum)
def _sum(items: Iterable[Any], /, start: Any = 0) -> Any:
    total, lost = start, 0.0
    for item in items:
        before, total = total, total + item
        if _SUM_IS_COMPENSATED and type(before) is type(item) is float:
            lost += before - total + item if abs(before) >= abs(item) else item - total + before
        elif _SUM_IS_COMPENSATED and type(before) is float:  # Versions differ in what they do here.
            raise NotImplementedError
    if _SUM_IS_COMPENSATED and type(total) is float and lost and math.isfinite(lost):
        return total + lost
    return total


@_stands_for(math.prod)
def _product(items: Iterable[Any], /, *, start: Any = 1) -> Any:
    for item in items:
        start = start * item
    return start


@_stands_for(any)
def _any(items: Iterable[Any], /) -> bool:
    for item in items:  # noqa: SIM110  This is any.
        if item:
            return True
    return False


@_stands_for(all)
def _all(items: Iterable[Any], /) -> bool:
    return not _any(not item for item in items)


def least(first: Any, second: Any) -> Any:
    return second if second < first else first


def greatest(first: Any, second: Any) -> Any:
    return second if second > first else first


def best(choose: Callable[[Any, Any], Any], items: Iterable[Any], default: Any = _NOTHING) -> Any:
    chosen = _NOTHING
    for item in items:
        chosen = item if chosen is _NOTHING else choose(chosen, item)
    if chosen is _NOTHING and default is _NOTHING:
        raise ValueError
    return default if chosen is _NOTHING else chosen


@_stands_for(bisect.bisect_left)
def bisect_left(items: Any, wanted: Any, /, is_right: bool = False) -> int:
    low, high = 0, len(items)
    while low < high:
        middle = low + high >> 1
        if not wanted < items[middle] if is_right else items[middle] < wanted:
            low = middle + 1
        else:
            high = middle
    return low


@_stands_for(bisect.bisect_right)
def _bisect_right(items: Any, wanted: Any, /) -> int:
    return bisect_left(items, wanted, True)
