"""Ordering some values in place: all of them, or just enough to find those of a given rank."""

from collections.abc import Callable
from typing import Any

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import I64, Pointer
from pelton.kernels.compiler.primitives import folded_multiply, shift_right, stack_bytes

# Pivots follow no pattern, so that no order of the input takes quadratic time.
_SCRAMBLER = 0x2545F4914F6CDD1D
_FEW_VALUES, _SAMPLE_VALUES, _LEAST_SAMPLED_VALUES = 12, 31, 2000

# Whether one value comes before another. It is also handed a `context` of the caller's.
Precedes = Callable[[Any, Any, Any], bool]


@helper
def is_less(one: int, other: int, context: int) -> bool:
    """The `Precedes` of plain integers."""
    return one < other


@helper
def ranked_pair(
    values: Pointer[Any], count: int, one: int, other: int, precedes: Precedes, context: Any
) -> tuple[Any, Any]:
    """The values of two ranks, from 0, that are equal or adjacent. It rearranges `values`.

    They can't be texts: a short one's bytes lie in its view, and would change as others took its place.
    """
    rank, start, end, seed = min(one, other), 0, count, count
    while end - start > 1:
        seed = folded_multiply(seed | 1, _SCRAMBLER)
        pivot = values[start + shift_right(seed, 1) % (end - start)]
        if end - start >= _LEAST_SAMPLED_VALUES:
            pivot = _pivot_near(values + start, end - start, rank - start, seed, precedes, context)
        below = _set_aside_lesser(values, start, end, pivot, precedes, context)
        if rank < below:
            end = below
        elif below > start:
            start = below
        else:  # The pivot is the least, so set aside all that equal it.
            start = _set_aside_equal(values, start, end, pivot, precedes, context)
            if rank < start:
                break
    lesser = greater = values[rank]
    if one != other:
        greater = values[rank + 1]
        for at in range(rank + 2, end if rank + 1 < end else count):
            if precedes(values[at], greater, context):
                greater = values[at]
    return (lesser, greater) if one <= other else (greater, lesser)


@helper
def sort_in_place(values: Pointer[Any], count: int, precedes: Precedes, context: Any) -> None:
    """A quicksort. It puts off the longer side of each pivot, so that at most 32 ranges wait."""
    waiting, depth, start, end, seed = I64(stack_bytes(512)), 0, 0, count, count
    while True:
        if end - start <= _FEW_VALUES:
            _sort_few(values + start, end - start, precedes, context)
            if depth == 0:
                break
            depth -= 2
            start, end = waiting[depth], waiting[depth + 1]
            continue
        seed = folded_multiply(seed | 1, _SCRAMBLER)
        pivot = values[start + shift_right(seed, 1) % (end - start)]
        below = _set_aside_lesser(values, start, end, pivot, precedes, context)
        if below == start:
            start = _set_aside_equal(values, start, end, pivot, precedes, context)
        elif below - start < end - below:
            waiting[depth], waiting[depth + 1], depth, end = below, end, depth + 2, below
        else:
            waiting[depth], waiting[depth + 1], depth, start = start, below, depth + 2, below


@helper
def _sort_few(values: Pointer[Any], count: int, precedes: Precedes, context: Any) -> None:
    for at in range(1, count):
        value, hole = values[at], at
        while hole > 0 and precedes(value, values[hole - 1], context):
            values[hole], hole = values[hole - 1], hole - 1
        values[hole] = value


@helper
def _pivot_near(
    values: Pointer[Any], count: int, rank: int, seed: int, precedes: Precedes, context: Any
) -> Any:
    """A sampled value that is likely to lie just past `rank`, towards the middle, so that few are left."""
    for at in range(_SAMPLE_VALUES):
        seed = folded_multiply(seed | 1, _SCRAMBLER)
        drawn = at + shift_right(seed, 1) % (count - at)
        values[at], values[drawn] = values[drawn], values[at]
    _sort_few(values, _SAMPLE_VALUES, precedes, context)
    return values[rank * _SAMPLE_VALUES // count + (2 if 2 * rank < count else -2)]


@helper
def _set_aside_lesser(
    values: Pointer[Any], start: int, end: int, pivot: Any, precedes: Precedes, context: Any
) -> int:
    """Move the values before `pivot` to the front, without a branch, and return where they end."""
    below = start
    for at in range(start, end):
        value = values[at]
        values[at], values[below] = values[below], value
        below += precedes(value, pivot, context)
    return below


@helper
def _set_aside_equal(
    values: Pointer[Any], start: int, end: int, least: Any, precedes: Precedes, context: Any
) -> int:
    equal = start
    for at in range(start, end):
        value = values[at]
        values[at], values[equal] = values[equal], value
        equal += not precedes(least, value, context)
    return equal
