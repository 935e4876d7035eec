"""The rows of each frame in some order: how many there are, how many precede one, and which is the kth.

In the window's own order, prefix counts answer at once. In any other, a tree of counts of ranks follows the
frames as they slide, so each row that enters or leaves costs a logarithm.
"""

import weakref
from collections.abc import Sequence
from functools import cached_property

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I64, U8, U32, Bools
from pelton.kernels.compiler.primitives import stack_bytes
from pelton.kernels.keys.sort_words import sortable
from pelton.kernels.keys.sorter import sorted_by
from pelton.kernels.operators.window.counts import (
    CHANGES_BYTES,
    add,
    count_below,
    empty_tree,
    nth,
    set_change,
)
from pelton.kernels.operators.window.frames import Frames
from pelton.kernels.operators.window.partitions import Partitions, Spans
from pelton.kernels.vectors.buffers import allocate, ones
from pelton.kernels.vectors.vector import Selection
from pelton.planner.logical.plan import SortKey


class Counted:
    """Counts and picks the rows of each frame whose byte of `usable` is set, or all of them if that is 0."""

    def __init__(self, rows: Partitions, frames: Frames, usable: int) -> None:
        self._rows: Partitions = weakref.proxy(rows)  # They keep this, and a cycle would keep their memory.
        self._frames, self.usable = frames, usable or ones(rows.rows)
        self._places = Selection.where(usable, 0, rows.rows).data if usable else rows.counting.data
        self._counts = allocate(4 * rows.rows + 4) if usable else rows.counting.data
        if usable:
            _count_before(usable, rows.rows, self._counts)

    @cached_property
    def sizes(self) -> int:
        return self._before(self._rows.partitions.end)

    @cached_property
    def before_row(self) -> int:
        return self._before(self._rows.counting.data)

    @cached_property
    def before_peers(self) -> int:
        return self._before(self._rows.peers.first)

    @cached_property
    def through_peers(self) -> int:
        return self._before(self._rows.peers.end)

    @cached_property
    def counts_own_row(self) -> int:
        """Bytes that say where a row is among those counted for it."""
        return self.usable

    def pick(self, indexes: int) -> tuple[Selection, int]:
        """The row at each index of its frame, and bytes that say where there is one."""
        rows = self._rows.rows
        chosen, found = Selection(allocate(4 * rows), rows), allocate(rows)
        _pick(*self._frames, self._counts, self._places, indexes, rows, chosen.data, found)
        return chosen, found

    def _before(self, limits: int) -> int:
        counts = allocate(8 * self._rows.rows)
        _count_within(*self._frames, self._counts, limits, self._rows.rows, counts)
        return counts


class Placed(Counted):
    """Counts the rows beyond the batch too, for frames that are their whole partition."""

    def _before(self, limits: int) -> int:
        rows, counts = self._rows, super()._before(limits)
        assert rows.beyond
        before, after, peers_before, peers_after, _ = rows.beyond
        below = peers_before if limits is rows.peers.first else 0
        above = after if limits is rows.partitions.end else peers_after
        _widen(counts, rows.rows, before, below, above)
        return counts


class Ranked(Counted):
    """Counts and picks a frame's rows in the order of `keys`, and then in the window's."""

    def __init__(self, rows: Partitions, frames: Frames, usable: int, keys: Sequence[SortKey]) -> None:
        super().__init__(rows, frames, usable)
        sorter = sorted_by(rows.rows, ((rows.value(sortable(key)), direction) for key, direction in keys))
        self._order, self._ranks = sorter.order, Selection(allocate(4 * rows.rows), rows.rows)
        self._order.scatter(4, rows.counting.data, self._ranks.data)
        self._ties = Spans(sorter.first_of_ties(), rows.rows)

    @cached_property
    def before_row(self) -> int:
        return self._slid(self._ranks.data, 0)

    @cached_property
    def before_peers(self) -> int:
        return self._slid(self._ranks.gather(4, self._ties.first), 0)

    @cached_property
    def through_peers(self) -> int:
        return self._slid(self._ranks.gather(4, self._ties.end), 0)

    @cached_property
    def counts_own_row(self) -> int:
        flags = allocate(self._rows.rows)
        _flag_within(*self._frames, self.usable, self._rows.rows, flags)
        return flags

    def pick(self, indexes: int) -> tuple[Selection, int]:
        rows = self._rows.rows
        chosen, found = Selection(allocate(4 * rows), rows), allocate(rows)
        ranks = self._slid(0, indexes)
        _rows_of_ranks(ranks, self._order.data, indexes, self.sizes, rows, chosen.data, found)
        return chosen, found

    def _slid(self, limits: int, indexes: int) -> int:
        rows = self._rows.rows
        tree, answers = empty_tree(rows), allocate(8 * rows)
        _slide(*self._frames, self._ranks.data, self.usable, rows, tree, limits, indexes, answers)
        return answers


@kernel
def _count_before(usable: U8, rows: int, counts: U32) -> None:
    counts[0] = 0
    for row in range(rows):
        counts[row + 1] = counts[row] + usable[row]


@kernel
def _widen(counts: I64, rows: int, before: int, below: int, above: int) -> None:
    """Add the rows beyond a batch. A count of none stops `below` short, and one of all goes on `above`."""
    for row in range(rows):
        counts[row] += before - below * (counts[row] == 0) + above * (counts[row] == rows)


@kernel
def _count_within(bounds: U32, parts: int, counts: U32, limits: U32, rows: int, answers: I64) -> None:
    for row in range(rows):
        total = 0
        for part in range(parts * row, parts * (row + 1)):
            start, end = bounds[2 * part], bounds[2 * part + 1]
            total += counts[min(max(limits[row], start), end)] - counts[start]
        answers[row] = total


@kernel
def _flag_within(bounds: U32, parts: int, usable: Bools, rows: int, flags: Bools) -> None:
    for row in range(rows):
        flags[row] = False
        for part in range(parts * row, parts * (row + 1)):
            if bounds[2 * part] <= row < bounds[2 * part + 1]:
                flags[row] = usable[row]


@kernel
def _pick(
    bounds: U32, parts: int, counts: U32, places: U32, indexes: I64, rows: int, chosen: U32, found: Bools
) -> None:
    for row in range(rows):
        index, chosen[row], found[row] = indexes[row], row, False
        for part in range(parts * row, parts * (row + 1)):
            skipped = counts[bounds[2 * part]]
            size = counts[bounds[2 * part + 1]] - skipped
            if 0 <= index < size:
                chosen[row], found[row] = places[skipped + index], True
            index = max(index - size, -1)


@kernel
def _rows_of_ranks(
    ranks: I64, order: U32, indexes: I64, sizes: I64, rows: int, chosen: U32, found: Bools
) -> None:
    for row in range(rows):
        found[row] = 0 <= indexes[row] < sizes[row]
        chosen[row] = order[ranks[row]] if found[row] else row


@helper
def moved(bounds: U32, parts: int, row: int, step: int) -> tuple[int, int, int]:
    """One of `4 * parts` ranges of rows, and +1 or -1 for each, that turn the last frame into `row`'s."""
    own, which = bounds + 2 * (parts * row + (step >> 2)), step & 3
    held_start, held_end = (own[-2 * parts], own[1 - 2 * parts]) if row else (0, 0)
    if which == 0:
        return held_start, min(held_end, own[0]), -1
    if which == 1:
        return max(held_start, own[1]), held_end, -1
    if which == 2:
        return own[0], min(own[1], held_start), 1
    return max(own[0], held_end), own[1], 1


@kernel
def _slide(
    bounds: U32,
    parts: int,
    ranks: U32,
    usable: Bools,
    rows: int,
    tree: U32,
    limits: int,
    indexes: int,
    answers: I64,
) -> None:
    """For each frame, how many of its ranks are below its limit, or else the rank at its index."""
    entering, leaving = U32(stack_bytes(CHANGES_BYTES)), U32(stack_bytes(CHANGES_BYTES))
    set_change(entering, 1)
    set_change(leaving, -1)
    for row in range(rows):
        for move in range(4 * parts):
            start, end, change = moved(bounds, parts, row, move)
            for member in range(start, end):
                if usable[member]:
                    add(tree, rows, ranks[member], entering if change > 0 else leaving)
        answers[row] = (
            count_below(tree, rows, U32(limits)[row]) if limits else nth(tree, rows, I64(indexes)[row])
        )
