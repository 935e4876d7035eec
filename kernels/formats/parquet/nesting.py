"""Turns one leaf's levels into the offsets and the validity of what it is nested in.

A node of the schema has a *slot*, which is a row of its vector, for each entry whose repetition level is at
most `depth`, the number of lists around the node, and whose definition level is at least `present`, at which
the innermost of those has an item. An address of levels is 0 if they are all the least repetition level, or
all the greatest definition level.
"""

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import U8, U32, Bools
from pelton.kernels.compiler.primitives import (
    address,
    below_mask,
    count_ones,
    trailing_zeros,
    wrapping_subtract,
)
from pelton.kernels.formats.parquet.levels import LANES, lanes_of
from pelton.kernels.formats.parquet.pages import DAMAGED


@helper
def _slots(repetitions: int, definitions: int, start: int, entries: int, depth: int, present: int) -> int:
    """The mask of the entries from `start` on that are slots."""
    mask = lanes_of(entries - start)
    if repetitions:
        mask &= below_mask(repetitions + start, depth + 1)
    if definitions:
        mask &= ~below_mask(definitions + start, present)
    return mask


@kernel
def list_offsets(
    repetitions: int,
    definitions: int,
    entries: int,
    depth: int,
    present: int,
    filled: int,
    rows: int,
    offsets: U32,
) -> int:
    """Write the offsets of `rows` lists, which have an item from level `filled` on. Returns the items."""
    row = items = 0
    for start in range(0, entries, 2 * LANES):
        lists = _slots(repetitions, definitions, start, entries, depth, present)
        own = _slots(repetitions, definitions, start, entries, depth + 1, filled)
        if start + LANES < entries:
            lists |= _slots(repetitions, definitions, start + LANES, entries, depth, present) << LANES
            own |= _slots(repetitions, definitions, start + LANES, entries, depth + 1, filled) << LANES
        if row + count_ones(lists) > rows:
            return DAMAGED
        while lists:
            others = wrapping_subtract(lists, 1)
            offsets[row] = items + count_ones(own & others & ~lists)
            row, lists = row + 1, lists & others
        items += count_ones(own)
    offsets[row] = items
    return items if row == rows and offsets[0] == 0 else DAMAGED


@kernel
def count_nulls(
    repetitions: int, definitions: int, entries: int, depth: int, present: int, defined: int
) -> int:
    """How many slots are NULL, in a node that isn't from level `defined` on."""
    total = 0
    for start in range(0, entries, LANES):
        slots = _slots(repetitions, definitions, start, entries, depth, present)
        total += count_ones(slots & below_mask(definitions + start, defined))
    return total


@kernel
def flag_slots(
    repetitions: int,
    definitions: U8,
    entries: int,
    depth: int,
    present: int,
    defined: int,
    rows: int,
    valid: Bools,
) -> int:
    """Write the validity of `rows` slots."""
    if depth == 0 and entries == rows:
        for entry in range(rows):
            valid[entry] = definitions[entry] >= defined
        return 0
    row = 0
    for start in range(0, entries, LANES):
        slots = _slots(repetitions, address(definitions), start, entries, depth, present)
        if row + count_ones(slots) > rows:
            return DAMAGED
        while slots:
            valid[row] = definitions[start + trailing_zeros(slots)] >= defined
            row, slots = row + 1, slots & slots - 1
    return 0 if row == rows else DAMAGED
