"""Finding the values of a given rank without sorting them all."""

from collections.abc import Callable
from typing import Any

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import Pointer
from pelton.kernels.compiler.primitives import folded_multiply, shift_right

_SCRAMBLER = 0x2545F4914F6CDD1D

# Whether one value comes before another. It is also handed a `context` of the caller's.
Precedes = Callable[[Any, Any, Any], bool]


@helper
def ranked_pair(
    values: Pointer[Any], count: int, one: int, other: int, precedes: Precedes, context: Any
) -> tuple[Any, Any]:
    """The values of two ranks, from 0, that are equal or adjacent. It rearranges `values`.

    They can't be texts: a short one's bytes lie in its view, and would change as others took its place.
    """
    rank, start, end, seed = min(one, other), 0, count, count
    while end - start > 1:
        # Pivots follow no pattern, so that no order of the input takes quadratic time.
        seed = folded_multiply(seed | 1, _SCRAMBLER)
        pivot, below = values[start + shift_right(seed, 1) % (end - start)], start
        for at in range(start, end):  # Without a branch, which would be mispredicted half the time.
            value = values[at]
            values[at], values[below] = values[below], value
            below += precedes(value, pivot, context)
        if rank < below:
            end = below
        elif below > start:
            start = below
        else:  # The pivot is the least, so set aside all that equal it.
            for at in range(below, end):
                value = values[at]
                values[at], values[start] = values[start], value
                start += not precedes(pivot, value, context)
            if rank < start:
                break
    lesser = greater = values[rank]
    if one != other:
        greater = values[rank + 1]
        for at in range(rank + 2, end if rank + 1 < end else count):
            if precedes(values[at], greater, context):
                greater = values[at]
    return (lesser, greater) if one <= other else (greater, lesser)
