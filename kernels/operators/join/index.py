"""The index over a join's build rows, in one block of shared memory.

    header     an `Index` record, holding offsets from the block's start
    heads      per slot, the number of the last row inserted there, plus one; 0 if none
    ranks      for sparse integer keys, the words that give each its slot (`ranks.py`)
    links      per row, the same for the row inserted in its slot before it
    keys       per row, its packed key (only when hashed)
    matched    per row, a byte that probes set (only for joins that then read the build rows)

A *direct* index has a slot for every integer in the keys' range, and a *ranked* one for each that is a key,
so neither hashes or compares. With no key at all, every row lies in one slot, which makes a nested-loop join.

Workers insert concurrently with one atomic exchange per row, and nobody probes until all have finished.
So the end of that job is what orders the plain stores of links and keys before their loads, on any CPU.
Probes only ever set `matched` bytes to 1, so their races are harmless: an old 0 costs a repeated walk, and
the bytes are counted only by a later job.
"""

import ctypes
from collections.abc import Iterator, Sequence

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I64, U8, U32, Bools, Record
from pelton.kernels.compiler.primitives import (
    atomic_add,
    atomic_exchange,
    beyond_mask,
    choose,
    count_ones,
    gather_group,
    is_below,
    prefetch,
    unlikely,
    wrapping_subtract,
)
from pelton.kernels.keys.packing import KeyLayout, keys_equal
from pelton.kernels.operators.join import ranks
from pelton.kernels.vectors.buffers import HeapBuffer, aligned, allocate, ones, zeroed
from pelton.kernels.vectors.vector import Selection, Vector
from pelton.planner.common.frozen import frozen

# What a probe wants of each row: every match, just one, or only to set `matched`.
ALL_MATCHES, FIRST_MATCH, MARK_BUILD = range(3)

_SLOTS_PER_DIRECT_ROW = 8
_ALWAYS_DIRECT_SLOTS = 1 << 15
# Either way, the index takes up to 32 bytes for each row, as a hashed one may.
_RANGE_PER_RANKED_ROW = 128
_ALWAYS_RANKED_RANGE = 1 << 19
_LOOKAHEAD = 16


class Index(Record):
    is_direct: int
    least: int
    slots: int
    words: int
    texts: int
    heads: int
    links: int
    keys: int
    matched: int
    has_chains: int
    slots_used: int


_SLOTS_USED = Index.offset_of("slots_used")


class Walk(Record):
    """Where a probe stopped when its output was full."""

    candidate: int
    link: int


@frozen
class IndexShape:
    rows: int
    words: int
    texts: int
    least: int | None
    slots: int
    tracks_matches: bool
    rank_words: int = 0

    @staticmethod
    def choose(
        rows: int, keys: KeyLayout, bounds: tuple[int, int] | None, *, tracks_matches: bool
    ) -> "IndexShape":
        """Choose the kind of index. `bounds` are those of the only key, if it is a 64-bit integer."""
        if bounds and bounds[1] - bounds[0] < max(_SLOTS_PER_DIRECT_ROW * rows, _ALWAYS_DIRECT_SLOTS):
            return IndexShape(rows, 0, 0, bounds[0], bounds[1] - bounds[0] + 1, tracks_matches)
        if bounds and bounds[1] - bounds[0] < max(_RANGE_PER_RANKED_ROW * rows, _ALWAYS_RANKED_RANGE):
            words = ranks.words_for(bounds[1] - bounds[0])
            return IndexShape(rows, 0, 0, bounds[0], rows, tracks_matches, words)
        slots = 1 << (3 * rows if keys.words else 0).bit_length()
        return IndexShape(rows, keys.words, keys.texts, None, slots, tracks_matches)

    def offsets(self) -> tuple[int, int, int, int, int, int]:
        """The offsets of the heads, ranks, matched bytes, links, keys and end. Three start as zeros."""
        heads = aligned(Index.size)
        ranked = heads + aligned(4 * self.slots + 4)
        matched = ranked + aligned(8 * self.rank_words + 8) * bool(self.rank_words)
        links = matched + aligned(self.rows + 64) * self.tracks_matches
        keys = links + aligned(4 * self.rows)
        return heads, ranked, matched, links, keys, keys + aligned(8 * self.words * self.rows)


class JoinIndex:
    """A hash join's index in shared memory. `base` is the base address of the build rows' texts."""

    def __init__(self, shape: IndexShape, block: int, keys: KeyLayout, base: int) -> None:
        self._shape, self._block, self._keys, self._base = shape, block, keys, base
        self._header = Index.view(block)
        self._ranks, self.matched = (block + offset for offset in shape.offsets()[1:3])

    @property
    def has_chains(self) -> bool:
        """Whether any slot has several rows. If not, no probe row has more than one match."""
        return bool(self._header.has_chains)

    def clear(self, part: int, parts: int) -> None:
        """Prepare one of `parts` shares of the block. All must be ready before any row is inserted."""
        shape, header = self._shape, self._header
        heads, _, matched, links, keys, _ = shape.offsets()
        start, end = (heads + (links - heads) * share // parts for share in (part, part + 1))
        ctypes.memset(self._block + start, 0, end - start)
        if part == 0:
            header.is_direct, header.least = (
                shape.least is not None,
                0 if shape.rank_words else shape.least or 0,
            )
            header.slots = shape.slots
            header.words, header.texts, header.has_chains = shape.words, shape.texts, False
            header.slots_used = 0
            header.heads, header.links, header.keys, header.matched = heads, links, keys, matched

    def mark(self, keys: Vector, usable: int) -> None:
        """Note some keys of a ranked index. All must be marked, and then counted, before any is inserted."""
        ranks.mark(self._ranks, self._shape.least or 0, keys.data, usable or ones(keys.rows), keys.rows)

    def count_marked(self) -> None:
        ranks.count(self._ranks, self._shape.rank_words)

    def insert(self, start: int, rows: int, vectors: Sequence[Vector], usable: int) -> None:
        """Index the build rows from `start` on whose `usable` byte is set."""
        keys, places = self._places(vectors, rows, self._base)
        size = 8 * self._shape.words
        ctypes.memmove(self._block + self._header.keys + size * start, keys, size * rows)
        _insert(self._block, places, usable or ones(rows), start, rows)

    def probe(
        self, vectors: Sequence[Vector], usable: int, rows: int, want: int, most_pairs: int
    ) -> Iterator[tuple[Selection, Selection]]:
        """Pairs of probe and build rows with equal keys, in probe order, a batch at a time."""
        if not vectors and want == ALL_MATCHES:
            yield from _all_pairs(rows, self._shape.rows, most_pairs)
            return
        keys, places = self._places(vectors, rows, 0)
        candidates, heads = allocate(4 * rows), allocate(4 * rows)
        count = _look_up(self._block, places, usable or ones(rows), rows, candidates, heads)
        is_exact = self._shape.words == 0 and (want == FIRST_MATCH or not self.has_chains)
        if is_exact and want != MARK_BUILD:
            if count:
                yield Selection(candidates, count), Selection(heads, count)
            return
        walk = HeapBuffer.of(Walk.size)
        position = Walk.view(walk)
        capacity = min(most_pairs, count * self._shape.rows)
        while position.candidate < count:
            left, right = allocate(4 * capacity), allocate(4 * capacity)
            found = _walk(
                self._block, self._base, walk, keys, candidates, heads, count, want, left, right, capacity
            )
            if found:
                yield Selection(left, found), Selection(right, found)

    def partners(self, vectors: Sequence[Vector], usable: int, rows: int) -> int:
        """For each row, the number of its first match plus one, or else 0."""
        partners = zeroed(4 * rows)
        for left, right in self.probe(vectors, usable, rows, FIRST_MATCH, rows):
            _note_partners(left.data, right.data, left.rows, partners)
        return partners

    def _places(self, vectors: Sequence[Vector], rows: int, base: int) -> tuple[int, int]:
        """The packed keys, and what picks each one's slot: its hash, its rank, or the key itself."""
        keys, shape = self._keys.pack(vectors, rows), self._shape
        if shape.least is None:
            return keys, self._keys.hashes(keys, rows, base)
        if not shape.rank_words:
            return keys, keys
        places = allocate(8 * rows)
        ranks.rank(self._ranks, shape.rank_words, shape.least, keys, rows, places)
        return keys, places


def _all_pairs(rows: int, build_rows: int, most_pairs: int) -> Iterator[tuple[Selection, Selection]]:
    for first in range(0, rows * build_rows, most_pairs):
        count = min(most_pairs, rows * build_rows - first)
        left, right = allocate(4 * count), allocate(4 * count)
        _list_all_pairs(*divmod(first, build_rows), build_rows, count, left, right)
        yield Selection(left, count), Selection(right, count)


def pairs_by_code(partners: int, codes: Selection) -> tuple[Selection, Selection]:
    """The pairs of rows whose keys are `codes`, from the `partners` of their dictionary."""
    left, right = allocate(4 * codes.rows), allocate(4 * codes.rows)
    count = _pair_codes(partners, codes.data, codes.rows, left, right)
    return Selection(left, count), Selection(right, count)


@helper
def _list_present(heads: U32, rows: int, chosen: U32) -> int:
    """List the rows whose head isn't 0, and move up their heads, less one."""
    count = 0
    for start in range(0, rows, 8):
        present = beyond_mask(heads + start, 1) & (1 << min(rows - start, 8)) - 1
        gather_group(heads + start, present, start, chosen + count, heads + count)
        count += count_ones(present)
    for row in range(count):
        heads[row] -= 1
    return count


@kernel
def _list_all_pairs(row: int, build_row: int, build_rows: int, count: int, left: U32, right: U32) -> None:
    while count > 0:
        run = min(build_rows - build_row, count)
        for at in range(run):
            left[at], right[at] = row, build_row + at
        left, right, count, row, build_row = left + run, right + run, count - run, row + 1, 0


@kernel
def _note_partners(left: U32, right: U32, count: int, partners: U32) -> None:
    for pair in range(count):
        partners[left[pair]] = right[pair] + 1


@kernel
def _pair_codes(partners: U32, codes: U32, rows: int, left: U32, right: U32) -> int:
    for start in range(0, rows & -4, 4):
        for lane in 0, 1, 2, 3:
            right[start + lane] = partners[codes[start + lane]]
    for row in range(rows & -4, rows):
        right[row] = partners[codes[row]]
    return _list_present(right, rows, left)


@kernel
def _insert(index: Index, places: I64, usable: Bools, start: int, rows: int) -> None:
    heads, links = U32(U8(index) + index.heads), U32(U8(index) + index.links)
    least, mask = index.least, choose(index.is_direct != 0, -1, index.slots - 1)
    chained = used = 0
    # Backwards, so that a chain lists its rows in their order.
    for row in range(rows - 1, -1, -1):
        prefetch(heads + (wrapping_subtract(places[max(row - _LOOKAHEAD, 0)], least) & mask))
        if usable[row]:
            earlier = atomic_exchange(heads + (wrapping_subtract(places[row], least) & mask), start + row + 1)
            links[start + row] = earlier
            chained |= earlier
            used += int(earlier == 0)
    atomic_add(I64(U8(index) + _SLOTS_USED), used)
    if chained:  # Every task stores the same value, and only a later job reads it.
        index.has_chains = 1


@kernel
def _look_up(index: Index, places: I64, usable: Bools, rows: int, candidates: U32, firsts: U32) -> int:
    """List the rows whose slot isn't empty, and the first build row there. No branch, so misses overlap."""
    heads, least, slots = U32(U8(index) + index.heads), index.least, index.slots
    mask = choose(index.is_direct != 0, -1, slots - 1)
    for row in range(rows):
        slot = wrapping_subtract(places[row], least) & mask
        firsts[row] = heads[choose(is_below(slot, slots) & usable[row], slot, slots)]
    return _list_present(firsts, rows, candidates)


@kernel
def _walk(
    index: Index,
    base: int,
    walk: Walk,
    keys: I64,
    candidates: U32,
    firsts: U32,
    count: int,
    want: int,
    left: U32,
    right: U32,
    capacity: int,
) -> int:
    # The commonest keys get loops of their own, with these numbers as constants.
    words, texts, given = index.words, index.texts, (keys, candidates, firsts, left, right)
    if words == 0:
        return _follow(index, base, walk, given, count, want, capacity, 0, 0)
    if words == 1:
        return _follow(index, base, walk, given, count, want, capacity, 1, 0)
    if words == 2 and texts == 0:
        return _follow(index, base, walk, given, count, want, capacity, 2, 0)
    if words == 2:
        return _follow(index, base, walk, given, count, want, capacity, 2, 1)
    return _follow(index, base, walk, given, count, want, capacity, words, texts)


@helper
def _follow(
    index: Index,
    base: int,
    walk: Walk,
    given: tuple[I64, U32, U32, U32, U32],
    count: int,
    want: int,
    capacity: int,
    words: int,
    texts: int,
) -> int:
    """Follow each candidate's chain. The next one starts on a predicted branch, and so waits for no load."""
    keys, candidates, firsts, left, right = given
    links, stored = U32(U8(index) + index.links), I64(U8(index) + index.keys)
    matched, link, found = U8(index) + index.matched, walk.link, 0
    for candidate in range(walk.candidate, count):
        ahead = firsts[min(candidate + _LOOKAHEAD, count - 1)]
        prefetch(links + ahead)
        if words:
            prefetch(stored + ahead * words)
        row, link = candidates[candidate], choose(link != 0, link, firsts[candidate] + 1)
        while link:
            if unlikely(found == capacity):
                walk.candidate, walk.link = candidate, link
                return found
            build_row = link - 1
            link = links[build_row]
            is_equal = words == 0 or keys_equal(
                keys + row * words, stored + build_row * words, words, texts, base
            )
            if want == MARK_BUILD:
                if is_equal:
                    # Whoever marked this row is marking the rest of its chain. Accesses to one byte keep
                    # their order on ARM too, so the first to come finds it clear.
                    link = choose(matched[build_row] != 0, 0, link)
                    matched[build_row] = 1
            else:
                left[found], right[found] = row, build_row
                found += int(is_equal)
                link = choose(is_equal & (want == FIRST_MATCH), 0, link)
    walk.candidate = count
    return found
