"""Carries what is known of each probe row from one pass to the next, in a Grace hash join."""

from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import I64, U8
from pelton.kernels.compiler.primitives import choose

_SEEN, _UNCERTAIN = 1, 2


@kernel
def carry(numbers: I64, rows: int, flags: U8, is_first: int, seen: U8, certain: int) -> int:
    """Brings `flags` and this pass's bytes up to date. Returns whether a row has now been seen twice."""
    repeated = 0
    for row in range(rows):
        known = choose(is_first != 0, 0, flags[numbers[row]])
        repeated |= known & seen[row]
        known |= seen[row]
        if certain:
            known |= choose(U8(certain)[row] != 0, 0, _UNCERTAIN)
            U8(certain)[row] = int(known & _UNCERTAIN == 0)
        flags[numbers[row]], seen[row] = known, known & _SEEN
    return repeated
