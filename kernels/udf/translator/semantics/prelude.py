"""Python that rules delegate to where the work branches or loops. It is inlined as a user's helpers are.

A few of these have rules of their own, and then their bodies only say what they mean.
"""

from collections.abc import Callable, Iterator
from typing import Any


def whole_power(base: int, exponent: int) -> Any:
    return base**exponent


def power(base: int, exponent: int) -> Any:
    return whole_power(base, exponent) if exponent >= 0 else float(base) ** exponent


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


def bisect_left(items: Any, wanted: Any, is_right: bool = False) -> int:
    low, high = 0, len(items)
    while low < high:
        middle = low + high >> 1
        if not wanted < items[middle] if is_right else items[middle] < wanted:
            low = middle + 1
        else:
            high = middle
    return low
