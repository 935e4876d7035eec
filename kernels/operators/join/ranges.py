"""An index for a join on inequalities, in one block of shared memory.

    hashes   per position, the hash of the row's equality keys; the rows are sorted by this
    words    and then by the sort word of their first bounded value
    order    per position, the row's number
    tree     for a second bounded value, the greatest word in each aligned run of positions, root first

Binary searches give the positions that the first value's bounds allow, and the tree skips from one that the
second's allows to the next. Words never contradict their values' order, but different values may share one.
So the index only proposes pairs, and the probe's residual decides.
"""

import ctypes
from collections.abc import Iterator, Sequence

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I64, U32, Bools, Record
from pelton.kernels.compiler.primitives import choose
from pelton.kernels.evaluator.projection import Projection
from pelton.kernels.keys.sort_words import GREATEST, LEAST, sortable
from pelton.kernels.keys.sorter import Sorter, first_words, sorted_by
from pelton.kernels.operators.join.keys import JoinKeys, key_layout
from pelton.kernels.vectors.buffers import HeapBuffer, aligned, allocate, ones, zeroed
from pelton.kernels.vectors.vector import Batch, Selection, Vector
from pelton.planner.logical.expressions import Expr
from pelton.planner.logical.plan import Direction
from pelton.planner.physical.pipelines import Bound, Build
from pelton.planner.types import BIGINT


class Cursor(Record):
    """The visit to a probe row whose pairs are being listed, and the positions that are left for it."""

    visit: int
    position: int
    end: int
    is_in_tail: int


def _offsets(rows: int) -> tuple[int, int, int, int, int]:
    """The number of the tree's leaves, the offsets of the words, the order and the tree, and the size."""
    leaves, words = 1 << max(rows - 1, 1).bit_length(), aligned(8 * rows)
    tree = 2 * words + aligned(4 * rows)
    return leaves, words, 2 * words, tree, tree + 16 * leaves


def index_bytes(rows: int) -> int:
    return _offsets(rows)[-1]


class RangeIndex:
    def __init__(self, build: Build, rows: int, block: int) -> None:
        self._build, self._rows, self._hashes = build, rows, block
        self._leaves, *offsets, _ = _offsets(rows)
        self._words, self._order, self._tree = (block + offset for offset in offsets)
        sorted_by = [bound for bound in build.bounds if bound.built == build.bounds[0].built]
        self._least, self._most = (
            next((b for b in sorted_by if b.is_least is side), None) for side in (True, False)
        )
        self._second = next((bound for bound in build.bounds if bound not in sorted_by), None)
        self._is_open = any(bound.is_open for bound in sorted_by)
        self._projections: dict[Expr, Projection] = {}

    def fill(self, stored: Batch) -> Iterator[None]:
        """Build the index over the stored rows, yielding now and then for the caller to pause."""
        rows, sorter = self._rows, Sorter(Selection.span(0, self._rows))
        hashes = self._hashed(JoinKeys(self._build.keys, self._build.nulls_match), stored)[0]
        words = self._words_of(self._build.bounds[0].built, stored, Direction())
        for key in (hashes, words):
            if sorter.has_ties:
                yield from sorter.refine(Vector(BIGINT, rows, key), Direction())
        order = sorter.order
        ctypes.memmove(self._order, order.data, 4 * rows)
        for source, target in ((hashes, self._hashes), (words, self._words)):
            ctypes.memmove(target, order.gather(8, source), 8 * rows)
        if second := self._second:
            words = self._words_of(second.built, stored, Direction(not second.is_least, not second.is_open))
            _grow_tree(words, order.data, rows, self._leaves, self._tree)

    def probe(self, keys: JoinKeys, batch: Batch, most_pairs: int) -> Iterator[tuple[Selection, Selection]]:
        """Pairs of probe and build rows that may match, a batch at a time."""
        hashes, usable = self._hashed(keys, batch)
        least, most = (self._limits(bound, batch, Direction()) for bound in (self._least, self._most))
        second = self._limits(
            self._second, batch, Direction(bool(self._second and not self._second.is_least))
        )
        # In the index's own order, each search finds the last one's path in the CPU's cache.
        by = [(Vector(BIGINT, batch.rows, key), Direction()) for key in (hashes, least or most)]
        wanted = sorted_by(batch.rows, by).order.data, hashes, usable or ones(batch.rows), least, most, second
        return self._pairs(wanted, batch.rows, min(most_pairs, batch.rows * self._rows))

    def _pairs(
        self, wanted: Sequence[int], rows: int, capacity: int
    ) -> Iterator[tuple[Selection, Selection]]:
        index = self._hashes, self._words, self._order, self._tree, self._rows, self._leaves, self._is_open
        cursor = HeapBuffer.of(Cursor.size)
        Cursor.view(cursor).visit = -1
        while Cursor.view(cursor).visit < rows:
            left, right = allocate(4 * capacity), allocate(4 * capacity)
            if found := _list_pairs(cursor, *index, *wanted, rows, left, right, capacity):
                yield Selection(left, found), Selection(right, found)

    def _limits(self, bound: Bound | None, batch: Batch, direction: Direction) -> int:
        """Each row's limit as a sort word. A NULL allows all if the bound is open, or next to nothing."""
        if bound is None:
            return 0
        is_floor = bound.is_least or bound is self._second
        return self._words_of(bound.probed, batch, Direction(direction.descending, bound.is_open == is_floor))

    def _words_of(self, value: Expr, batch: Batch, direction: Direction) -> int:
        if value not in self._projections:
            self._projections[value] = Projection([sortable(value)])
        return first_words(
            self._projections[value](batch)[0].flat(), direction, Selection.span(0, batch.rows)
        )

    def _hashed(self, keys: JoinKeys, batch: Batch) -> tuple[int, int]:
        if not self._build.keys:
            return zeroed(8 * batch.rows), 0
        layout, (vectors, usable) = key_layout(self._build.keys, self._build.nulls_match), keys.of(batch)
        return layout.hashes(layout.pack(vectors, batch.rows), batch.rows), usable


@kernel
def _grow_tree(words: I64, order: U32, rows: int, leaves: int, tree: I64) -> None:
    for position in range(leaves):
        tree[leaves + position] = words[order[position]] if position < rows else LEAST
    for node in range(leaves - 1, 0, -1):
        tree[node] = max(tree[2 * node], tree[2 * node + 1])


@helper
def _search(hashes: I64, words: I64, size: int, hash: int, word: int, is_end: bool) -> int:
    """The first position that is not before the hash and word, or if `is_end`, is after them."""
    low = 0
    while size > 0:
        half = size >> 1
        other, its_word = hashes[low + half], words[low + half]
        is_before = (other < hash) | ((other == hash) & ((its_word < word) | (is_end & (its_word == word))))
        low, size = choose(is_before, low + half + 1, low), choose(is_before, size - half - 1, half)
    return low


@helper
def _next_allowed(tree: I64, leaves: int, position: int, floor: int) -> int:
    """The first position from this one on whose word reaches `floor`, or else `leaves`."""
    node = leaves + position
    while tree[node] < floor:
        while node & 1:
            node >>= 1
        if node == 0:
            return leaves
        node += 1
    while node < leaves:
        node = 2 * node + int(tree[2 * node] < floor)
    return node - leaves


@kernel
def _list_pairs(
    cursor: Cursor,
    hashes: I64,
    words: I64,
    order: U32,
    tree: I64,
    size: int,
    leaves: int,
    has_tail: int,
    visits: U32,
    wanted: I64,
    usable: Bools,
    least: int,
    most: int,
    floors: int,
    rows: int,
    left: U32,
    right: U32,
    capacity: int,
) -> int:
    """List candidate pairs. Built NULLs sort last, and where they may match are a second range: the tail."""
    visit, position, end, is_in_tail = cursor.visit, cursor.position, cursor.end, cursor.is_in_tail
    row, found = visits[max(visit, 0)], 0
    while found < capacity:
        if position < end and floors:
            position = _next_allowed(tree, leaves, position, I64(floors)[row])
        if position < end:
            left[found], right[found] = row, order[position]
            found, position = found + 1, position + 1
        elif has_tail and not is_in_tail and visit >= 0 and usable[row]:
            position = _search(hashes, words, size, wanted[row], GREATEST, False)
            if most == 0 or I64(most)[row] == GREATEST:
                position = size  # The first range had them.
            end, is_in_tail = _search(hashes, words, size, wanted[row], GREATEST, True), 1
        else:
            visit, position, end, is_in_tail = visit + 1, 0, 0, 0
            if visit == rows:
                break
            row = visits[visit]
            if usable[row]:
                position = _search(
                    hashes, words, size, wanted[row], I64(least)[row] if least else LEAST, False
                )
                end = _search(hashes, words, size, wanted[row], I64(most)[row] if most else GREATEST, True)
    cursor.visit, cursor.position, cursor.end, cursor.is_in_tail = visit, position, end, is_in_tail
    return found
