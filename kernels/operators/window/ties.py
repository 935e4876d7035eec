"""Finds the sets of peers among rows that are sorted already, and how far frames reach."""

from collections.abc import Sequence

from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import I64, U8, U32
from pelton.kernels.keys.packing import KeyLayout, keys_equal
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.vector import Vector

REACHES_FIRST, REACHES_LAST = 1, 2


def first_of_ties(keys: Sequence[Vector], rows: int) -> int:
    """A byte for each row, set where its comparable keys differ from the row's before."""
    layout, flags = KeyLayout([key.type for key in keys], [True] * len(keys)), allocate(rows)
    _flag_changes(layout.pack(keys, rows), layout.words, layout.texts, rows, flags)
    return flags


@kernel
def _flag_changes(keys: I64, words: int, texts: int, rows: int, flags: U8) -> None:
    flags[0] = 1
    for row in range(1, rows):
        flags[row] = int(not keys_equal(keys + row * words, keys + (row - 1) * words, words, texts, 0))


@kernel
def edges_reached(limits: U32, count: int, rows: int) -> int:
    """Whether any of the limits lies before the first of the `rows` rows, and whether any after the last."""
    reached = 0
    for row in range(count):
        reached |= REACHES_FIRST * (limits[row] == 0) | REACHES_LAST * (limits[row] == rows)
    return reached
