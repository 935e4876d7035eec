"""Stand-ins that turn what is iterable into tuples whose length is known."""

from collections.abc import Callable, Iterator
from typing import Any

from pelton.kernels.udf.translator.builder import Builder
from pelton.kernels.udf.translator.semantics.forms import ROW_VIEW, SEQUENCES
from pelton.kernels.udf.translator.semantics.rules import ANY, Outcome, built_in, give_up
from pelton.kernels.udf.translator.values import Abstract, Known

_MOST_SPREAD = 7

# Each recursion here ends on a constant, and so is unrolled.


def mapped(function: Callable[..., Any], items: tuple[Any, ...]) -> tuple[Any, ...]:
    return (*mapped(function, items[:-1]), function(items[-1])) if items else ()


def taken(items: Any, first: int, count: int) -> tuple[Any, ...]:
    return (*taken(items, first, count - 1), items[first + count - 1]) if count else ()


@built_in(ANY, tuple)
def is_one_of(builder: Builder, value: Abstract, forms: Known) -> Outcome:
    return Known(value.form in forms.value)


_INDEXED, _OF_KNOWN_LENGTH = (*SEQUENCES, ROW_VIEW), (tuple, ROW_VIEW)


def unpacked(items: Any, count: int) -> tuple[Any, ...]:
    if not is_one_of(items, _INDEXED):
        return _up_to(iter(items), count, True)
    if len(items) != count:
        raise ValueError
    return taken(items, 0, count)


def _up_to(items: Iterator[Any], count: int, is_exact: bool) -> tuple[Any, ...]:
    for item in items:
        if count:
            return (item, *_up_to(items, count - 1, is_exact))
        if not is_exact:
            give_up()
        raise ValueError
    if count and is_exact:
        raise ValueError
    return ()


def around_a_star(packed: Any, before: int, after: int) -> tuple[Any, ...]:
    items = list(packed)
    if len(items) < before + after:
        raise ValueError
    return (*taken(items, 0, before), items[before : len(items) - after], *taken(items, -after, after))


def call_spreading(function: Callable[..., Any], items: Any, keywords: dict[str, Any]) -> Any:
    """Make a call for each number of arguments that there may be."""
    if is_one_of(items, _OF_KNOWN_LENGTH):
        return function(*taken(items, 0, len(items)), **keywords)
    if (function is min or function is max) and not keywords:
        return function(items) if len(items) > 1 else give_up()
    # Each place that could have a None would double the calls.
    return function(
        *_up_to((give_up() if item is None else item for item in items), _MOST_SPREAD, False), **keywords
    )
