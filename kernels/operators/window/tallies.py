"""Aggregates that follow from how often each value occurs, which is kept up to date as the frames slide."""

from collections.abc import Sequence

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import F64, I64, U32, Bools
from pelton.kernels.compiler.primitives import c_math
from pelton.kernels.operators.window.distinct import codes_of
from pelton.kernels.operators.window.frames import Frames, frames_of
from pelton.kernels.operators.window.partitions import Partitions
from pelton.kernels.operators.window.ranks import moved
from pelton.kernels.vectors.buffers import allocate, zeroed
from pelton.kernels.vectors.vector import AnyVector, Selection, Vector
from pelton.planner.logical.expressions import Expr
from pelton.planner.logical.frames import WindowCall
from pelton.planner.types import BIGINT, DOUBLE


def count_distinct(values: Sequence[Expr], usable: int, frames: Frames, rows: Partitions) -> Vector:
    result = Vector(BIGINT, rows.rows, allocate(8 * rows.rows))
    _tally(*frames, codes_of(values, rows), usable, zeroed(4 * rows.rows), rows.rows, result.data, 0)
    return result


def entropy(call: WindowCall, rows: Partitions) -> AnyVector:
    count, usable = rows.rows, rows.value(call.arguments[0]).validity()
    result, counts = Vector(DOUBLE, count, allocate(8 * count)), zeroed(4 * count)
    _tally(*frames_of(call, rows), codes_of(call.arguments, rows), usable, counts, count, 0, result.data)
    return result


def mode(call: WindowCall, rows: Partitions) -> AnyVector:
    count, values = rows.rows, rows.value(call.arguments[0])
    chosen, found = Selection(allocate(4 * count), count), allocate(count)
    inputs = *frames_of(call, rows), codes_of(call.arguments, rows), values.validity()
    _commonest(*inputs, zeroed(16 * count), count, chosen.data, found)
    result = values.gather(chosen)
    result.valid = found
    return result


@helper
def _weight(count: int) -> float:
    return count * c_math("log2", float(max(count, 1)))


@kernel
def _tally(
    bounds: U32, parts: int, codes: U32, usable: Bools, counts: U32, rows: int, kinds: int, entropies: int
) -> None:
    """Store each frame's number of different values, or else its entropy."""
    present, total, weight, lost = 0, 0, 0.0, 0.0
    for row in range(rows):
        for move in range(4 * parts):
            start, end, change = moved(bounds, parts, row, move)
            for member in range(start, end):
                if usable[member]:
                    before = counts[codes[member]]
                    counts[codes[member]] = before + change
                    present += int(before == 0) - int(before + change == 0)
                    total += change
                    if entropies:  # A compensated sum, or rounding would build up from frame to frame.
                        step = _weight(before + change) - _weight(before) - lost
                        weight, lost = weight + step, (weight + step - weight) - step
        if entropies:
            F64(entropies)[row] = (_weight(total) - weight) / total if present > 1 else 0.0
        else:
            I64(kinds)[row] = present


@kernel
def _commonest(
    bounds: U32, parts: int, codes: U32, usable: Bools, tree: I64, rows: int, chosen: U32, found: Bools
) -> None:
    """Find each frame's mode in a max-tree. A code's leaf has its count above its inverted first row.

    A node has its greater child. As in DuckDB, a mode stays until it loses a row or is outnumbered.
    """
    best = 0
    for row in range(rows):
        for move in range(4 * parts):
            start, end, change = moved(bounds, parts, row, move)
            for member in range(start, end):
                if usable[member]:
                    node = rows + codes[member]
                    leaf = tree[node] if tree[node] >> 32 else 0xFFFFFFFF - member
                    tree[node] = leaf = leaf + (change << 32)
                    if change < 0 and best and codes[~best & 0xFFFFFFFF] == codes[member]:
                        best = 0
                    elif best and leaf >> 32 > best >> 32:
                        best = leaf
                    while node > 1:
                        node >>= 1
                        tree[node] = max(tree[2 * node], tree[2 * node + 1])
        if not best and tree[1] >> 32:
            best = tree[1]
        chosen[row], found[row] = ~best & 0xFFFFFFFF if best else row, best != 0
