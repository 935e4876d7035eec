"""An index for a join on inequalities, in one block of shared memory.

    size     how many rows are indexed: those without a NULL that rules out every pair
    hashes   per position, the hash of the row's equality keys; the rows are sorted by this
    words    and then by the sort word of their first bounded value
    order    per position, the row's number
    tree     for a second bounded value, the greatest word in each aligned run of positions, root first
    peaks    and per position, the greatest such word from there to the end of its hash
    ranked   for each bounded value that is a text, the rows in its order

Searches give the positions that the first value's bounds allow, and the tree skips from one that the second's
allows to the next. A text's word is its rank among the built ones, so only hashes and integers beyond 64 bits
can be alike for different values. Still, the index only proposes pairs, and the probe's residual decides.
"""

import ctypes
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I64, U32, Bools, Record, Texts, read_integer, window
from pelton.kernels.compiler.primitives import choose
from pelton.kernels.evaluator.projection import Projection
from pelton.kernels.keys.sort_words import GREATEST, LEAST, sortable
from pelton.kernels.keys.sorter import Sorter, first_words
from pelton.kernels.operators.join.keys import JoinKeys, key_layout
from pelton.kernels.vectors.buffers import HeapBuffer, aligned, allocate, ones, zeroed
from pelton.kernels.vectors.comparing import text_order
from pelton.kernels.vectors.vector import Batch, Selection, Vector
from pelton.planner.logical.expressions import Expr, IsNull, Not, conjunction
from pelton.planner.logical.plan import Direction
from pelton.planner.physical.pipelines import Bound, Build
from pelton.planner.types import BIGINT


class Cursor(Record):
    """The visit to a probe row whose pairs are being listed, and the positions that are left for it."""

    visit: int
    position: int
    end: int
    is_in_tail: int


class _Parts(NamedTuple):
    hashes: int
    words: int
    order: int
    tree: int
    peaks: int
    ranked: int
    end: int


def _leaves(rows: int) -> int:
    return 1 << max(rows - 1, 1).bit_length()


def _parts(rows: int, block: int) -> _Parts:
    sizes = 8, 8 * rows, 8 * rows, 4 * rows, 16 * _leaves(rows), 8 * rows, 8 * rows
    return _Parts._make(block + end for end in accumulate(map(aligned, sizes)))


def index_bytes(rows: int) -> int:
    return _parts(rows, 0).end


class RangeIndex:
    """An index of the `stored` rows."""

    def __init__(self, build: Build, stored: Batch, block: int) -> None:
        self._build, self._stored, self._block, self._parts = build, stored, block, _parts(stored.rows, block)
        sorted_by = [bound for bound in build.bounds if bound.built == build.bounds[0].built]
        self._least, self._most = (
            next((b for b in sorted_by if b.is_least is side), None) for side in (True, False)
        )
        self._second = next((bound for bound in build.bounds if bound not in sorted_by), None)
        self._is_open = any(bound.is_open for bound in sorted_by)
        self._projections: dict[Expr, Projection] = {}
        self._built_texts: dict[Expr, Vector] = {}

    def fill(self) -> Iterator[None]:
        """Build the index, yielding now and then for the caller to pause."""
        stored, parts, first = self._stored, self._parts, self._build.bounds[0]
        hashes, usable = self._hashed(JoinKeys(self._build.keys, self._build.nulls_match), stored)
        kept = Selection.where(
            self._present([b.built for b in self._closed()], stored, usable), 0, stored.rows
        )
        window(self._block, 8).cast("q")[0] = rows = kept.rows
        for bound in filter(None, (first, self._second)):
            if bound.built.type.is_text:
                sorter = Sorter(kept.of(Selection.span(0, stored.rows)))
                yield from sorter.refine(self._texts(bound), Direction(nulls_first=True))
                ctypes.memmove(self._ranked(bound), sorter.order.data, 4 * rows)
        sorter, words = Sorter(kept), self._words_of(first, first.built, stored, Direction())
        for key in (hashes, words):
            if sorter.has_ties:
                yield from sorter.refine(Vector(BIGINT, stored.rows, key), Direction())
        ctypes.memmove(parts.order, kept.data, 4 * rows)
        for source, target in ((hashes, parts.hashes), (words, parts.words)):
            ctypes.memmove(target, kept.gather(8, source), 8 * rows)
        if second := self._second:
            words = self._words_of(
                second, second.built, stored, Direction(not second.is_least, not second.is_open)
            )
            _grow_tree(words, kept.data, parts.hashes, rows, _leaves(rows), parts.tree, parts.peaks)

    def probe(self, keys: JoinKeys, batch: Batch, most_pairs: int) -> Iterator[tuple[Selection, Selection]]:
        """Pairs of probe and build rows that may match, a batch at a time."""
        hashes, usable = self._hashed(keys, batch)
        least, most = (self._limits(bound, batch, Direction()) for bound in (self._least, self._most))
        second = self._limits(
            self._second, batch, Direction(bool(self._second and not self._second.is_least))
        )
        # In the index's own order, each search starts where the last one ended.
        sorter = Sorter(
            Selection.where(self._present([b.probed for b in self._closed()], batch, usable), 0, batch.rows)
        )
        for key in (hashes, least or most):
            if sorter.has_ties:
                list(sorter.refine(Vector(BIGINT, batch.rows, key), Direction()))
        wanted = sorter.order.data, hashes, least, most, second
        return self._pairs(wanted, sorter.order.rows, min(most_pairs, batch.rows * self._stored.rows))

    def _pairs(
        self, wanted: Sequence[int], rows: int, capacity: int
    ) -> Iterator[tuple[Selection, Selection]]:
        size, cursor = read_integer(self._block), HeapBuffer.of(Cursor.size)
        index = *self._parts[:5], size, _leaves(size), self._is_open
        Cursor.view(cursor).visit = -1
        while Cursor.view(cursor).visit < rows and rows and size:
            left, right = allocate(4 * capacity), allocate(4 * capacity)
            if found := _list_pairs(cursor, *index, *wanted, rows, left, right, capacity):
                yield Selection(left, found), Selection(right, found)

    def _closed(self) -> list[Bound]:
        return [bound for bound in self._build.bounds if not bound.is_open]

    def _present(self, values: Sequence[Expr], batch: Batch, usable: int) -> int:
        """A byte for each row, set if it is `usable` and none of the values is NULL."""
        present = self._value(conjunction(Not(IsNull(value)) for value in dict.fromkeys(values)), batch)
        if not usable:
            return present.data
        flags, both = zeroed(batch.rows), Selection.where(present.data, usable, batch.rows)
        both.scatter(1, ones(both.rows), flags)
        return flags

    def _limits(self, bound: Bound | None, batch: Batch, direction: Direction) -> int:
        """Each row's inclusive limit as a sort word. A NULL allows all, if the bound is open."""
        if bound is None:
            return 0
        is_floor = bound.is_least or bound is self._second
        direction = Direction(direction.descending, bound.is_open == is_floor)
        words = self._words_of(bound, bound.probed, batch, direction)
        if bound.is_strict:
            _tighten(words, batch.rows, 1 if is_floor else -1)
        return words

    def _words_of(self, bound: Bound, value: Expr, batch: Batch, direction: Direction) -> int:
        key = self._value(sortable(value), batch)
        if key.type.is_text:
            ranks, built = Vector(BIGINT, key.rows, allocate(8 * key.rows), key.valid), self._texts(bound)
            among = built.data, built.validity(), self._ranked(bound), read_integer(self._block)
            _rank_texts(key.data, key.rows, *among, ranks.data)
            key = ranks
        return first_words(key, direction, Selection.span(0, batch.rows))

    def _texts(self, bound: Bound) -> Vector:
        if bound.built not in self._built_texts:
            self._built_texts[bound.built] = self._value(sortable(bound.built), self._stored)
        return self._built_texts[bound.built]

    def _ranked(self, bound: Bound) -> int:
        return self._parts.ranked + 4 * self._stored.rows * (bound is self._second)

    def _value(self, value: Expr, batch: Batch) -> Vector:
        if value not in self._projections:
            self._projections[value] = Projection([value])
        return self._projections[value](batch)[0].flat()

    def _hashed(self, keys: JoinKeys, batch: Batch) -> tuple[int, int]:
        if not self._build.keys:
            return zeroed(8 * batch.rows), 0
        layout, (vectors, usable) = key_layout(self._build.keys, self._build.nulls_match), keys.of(batch)
        return layout.hashes(layout.pack(vectors, batch.rows), batch.rows), usable


@kernel
def _rank_texts(
    texts: Texts, rows: int, built: Texts, valid: Bools, ranked: U32, size: int, ranks: I64
) -> None:
    """Give each text twice the number of built ones before it, and one more if it equals the next."""
    for row in range(rows):
        low, high, is_found = 0, size, False
        while low < high:
            middle = low + high >> 1
            order = text_order(built[ranked[middle]], texts[row]) if valid[ranked[middle]] else -1
            is_found |= order == 0
            low, high = choose(order < 0, middle + 1, low), choose(order < 0, high, middle)
        ranks[row] = 2 * low + is_found


@kernel
def _tighten(words: I64, rows: int, step: int) -> None:
    """Leave out the limits themselves, except the extreme words, which many values share."""
    for row in range(rows):
        words[row] += choose((words[row] == LEAST) | (words[row] == GREATEST), 0, step)


@kernel
def _grow_tree(words: I64, order: U32, hashes: I64, rows: int, leaves: int, tree: I64, peaks: I64) -> None:
    for position in range(leaves):
        tree[leaves + position] = words[order[position]] if position < rows else LEAST
    for node in range(leaves - 1, 0, -1):
        tree[node] = max(tree[2 * node], tree[2 * node + 1])
    for position in range(rows - 1, -1, -1):
        goes_on = position + 1 < rows and hashes[position + 1] == hashes[position]
        peaks[position] = max(tree[leaves + position], peaks[position + 1] if goes_on else LEAST)


@helper
def _is_before(hashes: I64, words: I64, position: int, hash: int, word: int, is_end: bool) -> bool:
    other, its_word = hashes[position], words[position]
    return (other < hash) | ((other == hash) & ((its_word < word) | (is_end & (its_word == word))))


@helper
def _search(hashes: I64, words: I64, size: int, hash: int, word: int, is_end: bool, near: int) -> int:
    """The first position that is not before the hash and word, or if `is_end`, is after them.

    It gallops out from `near`, so it takes time in the logarithm of how far that is from the answer.
    """
    low = high = near
    step = 1
    while high < size and _is_before(hashes, words, high, hash, word, is_end):
        low, high, step = high + 1, min(high + step, size), 2 * step
    while low > 0 and high <= near and not _is_before(hashes, words, low - 1, hash, word, is_end):
        low, high, step = max(low - step, 0), low - 1, 2 * step
    while low < high:
        middle = low + high >> 1
        is_before = _is_before(hashes, words, middle, hash, word, is_end)
        low, high = choose(is_before, middle + 1, low), choose(is_before, high, middle)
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
    peaks: I64,
    size: int,
    leaves: int,
    has_tail: int,
    visits: U32,
    wanted: I64,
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
    # The last visit's range, and the first position in it that reached its floor.
    last_start = last_end = last_allowed = 0
    last_floor = GREATEST
    while found < capacity:
        if position < end and floors:
            floor = I64(floors)[row]
            position = end if peaks[position] < floor else _next_allowed(tree, leaves, position, floor)
        if position < end:
            left[found], right[found] = row, order[position]
            found, position = found + 1, position + 1
        elif has_tail and not is_in_tail and visit >= 0:
            position = _search(hashes, words, size, wanted[row], GREATEST, False, end)
            if most == 0 or I64(most)[row] == GREATEST:
                position = size  # The first range had them.
            end, is_in_tail = _search(hashes, words, size, wanted[row], GREATEST, True, end), 1
        else:
            visit, is_in_tail = visit + 1, 0
            if visit == rows:
                break
            row = visits[visit]
            low, high = I64(least)[row] if least else LEAST, I64(most)[row] if most else GREATEST
            start = position = _search(hashes, words, size, wanted[row], low, False, last_start)
            end = last_end = _search(hashes, words, size, wanted[row], high, True, last_end)
            if floors and start < end and peaks[start] >= I64(floors)[row]:
                floor = I64(floors)[row]
                position = last_allowed if start == last_start and floor >= last_floor else start
                position = last_allowed = _next_allowed(tree, leaves, position, floor)
                last_floor = floor
            elif start != last_start:
                last_allowed = start
            last_start = start
    cursor.visit, cursor.position, cursor.end, cursor.is_in_tail = visit, position, end, is_in_tail
    return found
