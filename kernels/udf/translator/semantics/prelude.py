"""Built-ins that branch or loop, in Python. They are translated and inlined as a user's helpers are.

A few have rules of their own, and then their bodies only say what they mean.
"""

import bisect
import math
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

STANDING_FOR: dict[object, Callable[..., Any]] = {}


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
    return math.prod(range(2, number + 1))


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


def unrolled(constants: tuple[Any, ...]) -> Iterator[Any]:
    """Iterate with no counter, so that each round of the loop is translated on its own."""
    while constants:
        yield constants[0]
        constants = constants[1:]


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


def in_order(compare: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    """Compare two tuples in lexicographic order."""
    if not left or not right:
        return compare(len(left), len(right))
    return compare(left[0], right[0]) if left[:1] != right[:1] else in_order(compare, left[1:], right[1:])


def position_of(key: Any, keys: Any) -> int:
    return sorted(keys).index(key) if key in keys else -1


def searched(key: Any, keys: tuple[Any, ...]) -> int:
    position = bisect_left(keys, key)
    return position if position < len(keys) and keys[position] == key else -1


def value_at(position: int, mapping: Any) -> Any:
    return mapping[sorted(mapping)[position]]


def look_up(mapping: Any, key: Any) -> Any:
    position = position_of(key, mapping)
    if position < 0:
        raise KeyError
    return value_at(position, mapping)


@_stands_for(dict.get)
def _get(mapping: Any, key: Any, default: Any = None, /) -> Any:
    position = position_of(key, mapping)
    return default if position < 0 else value_at(position, mapping)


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
