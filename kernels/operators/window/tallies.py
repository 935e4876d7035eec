"""Aggregates that follow from how often each value occurs, which is kept up to date as the frames slide."""

from collections.abc import Sequence

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import F64, I64, U32, Bools
from pelton.kernels.compiler.primitives import c_math
from pelton.kernels.functions.aggregate.lists.histograms import counted_item
from pelton.kernels.keys.sorter import sorted_by
from pelton.kernels.operators.window.distinct import codes_of, passing
from pelton.kernels.operators.window.frames import Frames, frames_of
from pelton.kernels.operators.window.partitions import Partitions, Spans
from pelton.kernels.operators.window.ranks import moved
from pelton.kernels.values.nested.building import element_at, retyped
from pelton.kernels.vectors.buffers import allocate, zeroed
from pelton.kernels.vectors.nested import ListVector
from pelton.kernels.vectors.spans import Spans as ListSpans
from pelton.kernels.vectors.spans import offsets_for
from pelton.kernels.vectors.vector import AnyVector, DictionaryVector, Selection, Vector
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Expr, IsNull, Literal, Not
from pelton.planner.logical.frames import WindowCall
from pelton.planner.logical.plan import Direction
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


def commonest_values(call: WindowCall, rows: Partitions) -> AnyVector:
    """A list of each frame's commonest values. A value's code is its first place among them all in order."""
    value, count, frames = call.arguments[0], rows.rows, frames_of(call, rows)
    item, usable = counted_item(value), passing(Not(IsNull(value)), rows)
    sorter, codes = sorted_by(count, [(rows.value(item), Direction())]), allocate(4 * count)
    ties = Spans(sorter.first_of_ties(), count)
    sorter.order.scatter(4, ties.first, codes)
    kinds, offsets, found = allocate(8 * count), offsets_for(count), allocate(count)
    _tally(*frames, codes, usable, zeroed(4 * count), count, kinds, 0)
    wanted = rows.value(cast(call.arguments[1], BIGINT))
    spans = ListSpans.counted(offsets, count, _add_up_lengths(kinds, wanted.data, count, offsets, found))
    chosen, popped = Selection(allocate(4 * spans.items), spans.items), allocate(8 * count)
    _list_commonest(*frames, codes, usable, zeroed(16 * count), count, offsets, popped, chosen.data)
    values = rows.value(element_at(retyped(item, call.type), Literal(1, BIGINT)))
    elements = DictionaryVector(values, chosen.of(sorter.order))
    return ListVector.of_offsets(call.type, count, offsets, spans.items, elements, found)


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


@helper
def _set_leaf(tree: I64, node: int, leaf: int) -> None:
    """Change a leaf of a tree in which each node has the greater of its children."""
    while node and tree[node] != leaf:
        tree[node] = leaf
        node, leaf = node >> 1, max(leaf, tree[node ^ 1])


@kernel
def _commonest(
    bounds: U32, parts: int, codes: U32, usable: Bools, tree: I64, rows: int, chosen: U32, found: Bools
) -> None:
    """Find each frame's mode in a max-tree. A code's leaf has its count above its inverted first row.

    As in DuckDB, a mode stays until it loses a row or is outnumbered.
    """
    best = 0
    for row in range(rows):
        for move in range(4 * parts):
            start, end, change = moved(bounds, parts, row, move)
            for member in range(start, end):
                if usable[member]:
                    node = rows + codes[member]
                    leaf = tree[node] if tree[node] >> 32 else 0xFFFFFFFF - member
                    leaf += change << 32
                    _set_leaf(tree, node, leaf)
                    if change < 0 and best and codes[~best & 0xFFFFFFFF] == codes[member]:
                        best = 0
                    elif best and leaf >> 32 > best >> 32:
                        best = leaf
        if not best and tree[1] >> 32:
            best = tree[1]
        chosen[row], found[row] = ~best & 0xFFFFFFFF if best else row, best != 0


@kernel
def _add_up_lengths(kinds: I64, wanted: I64, rows: int, offsets: U32, found: Bools) -> int:
    total = offsets[0] = 0
    for row in range(rows):
        total += min(kinds[row], wanted[row])
        offsets[row + 1], found[row] = total, kinds[row] > 0
    return total


@kernel
def _list_commonest(
    bounds: U32,
    parts: int,
    codes: U32,
    usable: Bools,
    tree: I64,
    rows: int,
    offsets: U32,
    taken: I64,
    chosen: U32,
) -> None:
    """Take each frame's best codes from a max-tree, and put them back. A leaf has a count above its code."""
    for row in range(rows):
        for move in range(4 * parts):
            start, end, change = moved(bounds, parts, row, move)
            for member in range(start, end):
                if usable[member]:
                    code = codes[member]
                    _set_leaf(tree, rows + code, (tree[rows + code] >> 32) + change << 32 | 0xFFFFFFFF - code)
        own, length = chosen + offsets[row], offsets[row + 1] - offsets[row]
        for at in range(length):
            taken[at], own[at] = tree[1], ~tree[1] & 0xFFFFFFFF
            if at + 1 < length:
                _set_leaf(tree, rows + own[at], 0)
        for at in range(length - 1):
            _set_leaf(tree, rows + own[at], taken[at])
