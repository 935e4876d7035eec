"""Orders rows by their keys, one key after another, touching only the rows that are still tied."""

import ctypes
import itertools
import struct
from collections.abc import Generator, Iterable, Iterator

from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import U32
from pelton.kernels.keys import radix
from pelton.kernels.keys.sort_words import INTEGER_WORDS, TEXT_CONTINUES, shared_words, write_words
from pelton.kernels.vectors.buffers import HeapBuffer, allocate
from pelton.kernels.vectors.spans import Spans
from pelton.kernels.vectors.vector import BATCH_ROWS, Selection, Vector
from pelton.planner.logical.plan import Direction

_NO_BYTE = -1
# A Sorter's arrays, and the order that it is given, with what the pool of buffers may waste.
SORTING_BYTES_PER_ROW = 48


class Sorter:
    """Sorts `order` in place. Only the first `limit` positions are sure to be right."""

    def __init__(self, order: Selection, limit: int | None = None) -> None:
        self.order = order
        rows = order.rows
        self._limit = rows if limit is None else min(limit, rows)
        self._words = allocate(8 * rows)
        self._spare_words, self._spare_order = allocate(8 * rows), allocate(4 * rows)
        # Tied ranges are disjoint and of two rows or more, so each list needs at most 4 bytes a row.
        self._tied, self._closed, self._open = (allocate(4 * rows) for _ in range(3))
        ctypes.memmove(self._tied, struct.pack("2I", 0, rows), 8)
        self._tied_count = int(rows > 1)
        self._ties = HeapBuffer.of(radix.Ties.size)

    @staticmethod
    def within(spans: Spans) -> "Sorter":
        """A sorter of the elements of lists, each of which stays within its own list."""
        sorter = Sorter(Selection.span(0, spans.items))
        sorter._tied_count = _tie_lists(spans.offsets, spans.rows, sorter._tied)
        return sorter

    @property
    def has_ties(self) -> bool:
        return self._tied_count > 0

    def refine(self, key: Vector, direction: Direction) -> Iterator[None]:
        """Break the remaining ties by `key`, yielding now and then for the caller to pause."""
        if key.type.is_text:
            yield from self._refine_by_text(key, direction)
            return
        for word in range(INTEGER_WORDS):
            ties = self._fresh_ties(_NO_BYTE)
            has_extreme = yield from self._sort_by(key, direction, word)
            self._take_closed(ties)
            if word == 0 and not has_extreme:
                break

    def within_ties(self, offset: int, limit: int) -> Selection:
        """The positions from `offset` up to `limit` among each set of rows that are equal so far."""
        return Selection.where(self._flags(offset, limit), 0, self.order.rows)

    def first_of_ties(self) -> int:
        """A byte for each position, set where its row differs so far from the one before."""
        return self._flags(0, 1)

    def _flags(self, offset: int, limit: int) -> int:
        keep = allocate(self.order.rows)
        ctypes.memset(keep, offset == 0 < limit, self.order.rows)
        radix.keep_within(self._tied, self._tied_count, offset, limit, keep)
        return keep

    def _refine_by_text(self, key: Vector, direction: Direction) -> Iterator[None]:
        ties = self._fresh_ties((TEXT_CONTINUES ^ -direction.descending) & 255)
        word = 0
        while True:
            ties.open, ties.open_count = self._open, 0
            yield from self._sort_by(key, direction, word)
            if not ties.open_count:
                break
            self._tied, self._open, self._tied_count = self._open, self._tied, ties.open_count
            word += 1 + shared_words(key, word + 1, self.order.data, self._tied, self._tied_count)
        self._take_closed(ties)

    def _fresh_ties(self, open_byte: int) -> radix.Ties:
        ties = radix.Ties.view(self._ties)
        ties.closed, ties.closed_count, ties.open_byte = self._closed, 0, open_byte
        return ties

    def _take_closed(self, ties: radix.Ties) -> None:
        self._tied, self._closed, self._tied_count = self._closed, self._tied, ties.closed_count

    def _sort_by(self, key: Vector, direction: Direction, word: int) -> Generator[None, None, bool]:
        place, count = (self.order.data, self._tied), self._tied_count
        has_extreme = write_words(key, direction, word, *place, count, self._words)
        spares = self._spare_words, self._spare_order
        while True:
            yield
            count = radix.sort_ranges(self._words, *place, count, self._limit, *spares, self._ties)
            if count == 0:
                return has_extreme


@kernel
def _tie_lists(offsets: U32, rows: int, tied: U32) -> int:
    count = 0
    for row in range(rows):
        tied[2 * count], tied[2 * count + 1] = offsets[row], offsets[row + 1]
        count += offsets[row + 1] - offsets[row] > 1
    return count


def sorted_by(rows: int, keys: Iterable[tuple[Vector, Direction]], limit: int | None = None) -> Sorter:
    """Sort rows by the keys, without a pause. A key isn't asked for unless some rows are still tied."""
    sorter = Sorter(Selection.span(0, rows), limit)
    for key, direction in keys if sorter.has_ties else ():
        list(sorter.refine(key, direction))
        if not sorter.has_ties:
            break
    return sorter


def first_words(key: Vector, direction: Direction, rows: Selection) -> int:
    """Word 0 of `key` for each of `rows`."""
    words, everything = allocate(8 * rows.rows), HeapBuffer.of(8, struct.pack("2I", 0, rows.rows))
    write_words(key, direction, 0, rows.data, everything, 1, words)
    return words


def flags_between(key: Vector, direction: Direction, least: int, greatest: int, rows: Selection) -> int:
    """A byte for each of `rows`, set where word 0 lies between the two, inclusive."""
    words, flags = first_words(key, direction, rows), allocate(rows.rows)
    radix.flag_between(words, rows.rows, least, greatest, flags)
    return flags


def rows_between(key: Vector, direction: Direction, least: int, greatest: int) -> Selection:
    """The rows whose word 0 lies between the two, inclusive. Its memory grows only with those."""
    found = []
    for start in range(0, key.rows, BATCH_ROWS):
        rows = Selection.span(start, min(BATCH_ROWS, key.rows - start))
        flags = flags_between(key, direction, least, greatest, rows)
        found.append(Selection.where(flags, 0, rows.rows).of(rows))
    *starts, count = itertools.accumulate((part.rows for part in found), initial=0)
    everything = allocate(4 * count)
    for part, start in zip(found, starts, strict=True):
        ctypes.memmove(everything + 4 * start, part.data, 4 * part.rows)
    return Selection(everything, count)
