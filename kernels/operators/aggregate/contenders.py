"""Finds the few rows of a batch that could be among their group's best, in whatever order the keys come.

A group's rows are dealt into at least as many heats as rows are wanted. That many rows are as good as the
worst heat's winner, so no row that is worse than it can be among the best.
"""

from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import I64, U32
from pelton.kernels.keys.sort_words import GREATEST
from pelton.kernels.keys.sorter import first_words
from pelton.kernels.vectors.buffers import allocate, zeros
from pelton.kernels.vectors.vector import Selection, Vector
from pelton.planner.logical.plan import Direction

_LEAST_ROWS_PER_HEAT = 16
_GOLDEN = 0x9E3779B9


def is_worth_finding(wanted: int, group_count: int, rows: int) -> bool:
    return _LEAST_ROWS_PER_HEAT * group_count << _heat_bits(wanted) <= rows


def contenders(keys: Vector, wanted: int, groups: Selection | None, group_count: int) -> Selection:
    """The rows whose sortable key may be among the `wanted` least, or the greatest if that is negative."""
    words = first_words(keys, Direction(descending=wanted < 0), Selection.span(0, keys.rows))
    bits, found = _heat_bits(wanted), allocate(4 * keys.rows)
    numbers, winners = groups.data if groups else zeros(4 * keys.rows), allocate(8 * group_count << bits)
    return Selection(found, _select(words, numbers, keys.rows, group_count, bits, winners, found))


def _heat_bits(wanted: int) -> int:
    return (abs(wanted) - 1).bit_length()


@kernel
def _select(words: I64, groups: U32, rows: int, group_count: int, bits: int, winners: I64, found: U32) -> int:
    for heat in range(group_count << bits):
        winners[heat] = GREATEST
    for row in range(rows):
        winner = winners + (groups[row] << bits | (row * _GOLDEN & 0xFFFFFFFF) >> 32 - bits)
        winner[0] = min(winner[0], words[row])
    for group in range(group_count):
        heats = winners + (group << bits)
        for heat in range(1 << bits):
            heats[0] = max(heats[0], heats[heat])
    count = 0
    for row in range(rows):
        found[count] = row
        count += words[row] <= winners[groups[row] << bits]
    return count
