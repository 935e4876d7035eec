"""Finds the blocks of a batch that a selection has rows in. A word has a bit for each block."""

from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import U32
from pelton.kernels.compiler.primitives import count_ones

MOST_BLOCKS = 63
_ROWS_BETWEEN_COUNTS = 256


@kernel
def mark_blocks(selection: U32, rows: int, shift: int, most: int) -> int:
    """The blocks of `1 << shift` rows that are selected from, or 0 if those are more than `most`."""
    blocks = 0
    for start in range(0, rows, _ROWS_BETWEEN_COUNTS):
        for at in range(start, min(start + _ROWS_BETWEEN_COUNTS, rows)):
            blocks |= 1 << (selection[at] >> shift)
        if count_ones(blocks) > most:
            return 0
    return blocks


@kernel
def renumber(selection: U32, rows: int, shift: int, blocks: int, target: U32) -> None:
    """Number the selected rows as if the batch had only these blocks."""
    for at in range(rows):
        row = selection[at]
        target[at] = count_ones(blocks & (1 << (row >> shift)) - 1) << shift | row & (1 << shift) - 1
