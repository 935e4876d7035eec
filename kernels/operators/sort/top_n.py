"""Bounds, for each group, the rows that could be among its first few in some order."""

from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import I64, U32, Bools
from pelton.kernels.compiler.primitives import prefetch

_LOOKAHEAD = 16


def state_bytes(count: int) -> int:
    """The size of a group's state: a count, then the least `count` distinct words seen, greatest first."""
    return 8 * (count + 1)


@kernel
def admit(states: int, stride: int, count: int, groups: U32, words: I64, rows: int, flags: Bools) -> None:
    """Take in each row's word, and then flag the rows whose word is not past their group's."""
    for row in range(rows):
        prefetch(states + groups[min(row + _LOOKAHEAD, rows - 1)] * stride)
        state, word = I64(states + groups[row] * stride), words[row]
        size, best = state[0], state + 1
        if size == count and word >= best[0]:
            continue
        place = 0
        while place < size and best[place] > word:
            place += 1
        if place < size and best[place] == word:
            continue
        if size < count:
            for moved in range(size, place, -1):
                best[moved] = best[moved - 1]
            state[0] = size + 1
        else:
            place -= 1
            for moved in range(place):
                best[moved] = best[moved + 1]
        best[place] = word
    for row in range(rows):
        flags[row] = words[row] <= I64(states + groups[row] * stride)[1]
