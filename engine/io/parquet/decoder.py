"""Decodes one column chunk, a batch at a time: first its levels, and its values only if they are needed."""

from itertools import groupby
from typing import NamedTuple

from pelton.io.parquet.conversions import converted, spread
from pelton.io.parquet.dictionaries import dictionary_of, with_null
from pelton.io.parquet.encodings import Pieces, stored_values
from pelton.io.parquet.layout import Leaf, Levels, Ranges
from pelton.io.parquet.pages import HeldPage, Pages
from pelton.kernels.compiler.memory import U32
from pelton.kernels.formats.parquet import levels, nesting, values
from pelton.kernels.formats.parquet.levels import CURSOR_BYTES
from pelton.kernels.formats.parquet.pages import CODED, EVERYTHING, LEVELS
from pelton.kernels.vectors.buffers import allocate, zeroed
from pelton.kernels.vectors.vector import DictionaryVector, Selection, Vector, concatenated, nulls
from pelton.planner.common.lazy import cached_property
from pelton.planner.errors import InvalidDataError
from pelton.planner.types import NULL

_MOST_ENTRIES = (1 << 31) - 1
# Where each stream's cursor lies among a decoder's.
_ROWS, _REPETITIONS, _DEFINITIONS, _VALUES, _CURSORS_BYTES = range(0, 5 * CURSOR_BYTES, CURSOR_BYTES)


class Entries(NamedTuple):
    """A leaf's levels for some rows, as the kernels' `nesting` takes them, and where its values are."""

    repetitions: int
    definitions: int
    entries: int
    values: int
    pieces: Pieces


class ChunkDecoder:
    """Decodes ranges of a chunk's rows. None may start before `end`, where the last one ended."""

    def __init__(self, leaf: Leaf, pages: Pages) -> None:
        self._leaf, self.pages, self._cursors = leaf, pages, zeroed(_CURSORS_BYTES)
        self.end = 0

    def entries(self, ranges: Ranges) -> Entries:
        leaf, cursors, pieces = self._leaf, self._cursors, self._pieces(ranges)
        depth, _, defined = leaf.levels
        if defined and not pieces.inflate(leaf, LEVELS):
            raise self.pages.damaged()
        table, count, repetitions = pieces.address, len(pieces), 0
        if depth:
            entries = self._sound(levels.find_entries(cursors + _ROWS, table, count, depth))
            if entries > _MOST_ENTRIES:
                raise InvalidDataError(f'The lists of column "{leaf.name}" are too long')
            repetitions = allocate(entries)
            self._sound(levels.read_repetitions(cursors + _REPETITIONS, table, count, depth, repetitions))
        else:
            entries = pieces.total()
        if not defined:
            return Entries(0, 0, entries, entries, pieces)
        definitions = allocate(entries)
        present = self._sound(
            levels.read_definitions(cursors + _DEFINITIONS, table, count, defined, definitions)
        )
        return Entries(repetitions, definitions if present < entries else 0, entries, present, pieces)

    def offsets(self, entries: Entries, lists: Levels, rows: int) -> tuple[int, int]:
        """Return the offsets of `rows` lists that the leaf lies in, and how many items they have."""
        offsets = allocate(U32.width * (rows + 1))
        items = nesting.list_offsets(
            *entries[:3], lists.depth, lists.present, lists.defined + 1, rows, offsets
        )
        return offsets, self._sound(items)

    def validity(self, entries: Entries, node: Levels, rows: int) -> int:
        """Return the validity of a node that the leaf lies in, or 0 if none of its `rows` is NULL."""
        if not entries.definitions or not nesting.count_nulls(*entries[:3], *node):
            return 0
        valid = allocate(rows)
        self._sound(nesting.flag_slots(*entries[:3], *node, rows, valid))
        return valid

    def vector(self, entries: Entries, rows: int) -> Vector | DictionaryVector:
        """Return the leaf's own `rows` rows. Dictionary pages stay as codes."""
        leaf, present, pieces, valid = self._leaf, entries.values, entries.pieces, 0
        if present != rows:
            if leaf.is_optional_key:
                raise self.pages.damaged("has a map with a NULL key")
            valid = (
                entries.definitions if leaf.levels == (0, 0, 1) else self.validity(entries, leaf.levels, rows)
            )
            if not valid:
                raise self.pages.damaged("has other lists than its neighbours")
        if not present or leaf.type is NULL:
            return nulls(leaf.type, rows)
        encodings = [page.view.encoding for page in pieces.pages]
        if CODED.issuperset(encodings):
            return self._codes(pieces, present, valid, rows)
        if len(set(encodings)) == 1:
            dense = self._values(encodings[0], pieces, present)
        else:
            parts, first = [], 0
            for encoding, alike in groupby(encodings):
                part = pieces.part(first, first := first + len(list(alike)))
                parts.append(self._values(encoding, part, part.total()))
            dense = concatenated(parts)
        return spread(dense, valid, rows) if valid else dense

    def _pieces(self, ranges: Ranges) -> Pieces:
        pages: list[HeldPage] = []
        words: list[int] = []
        is_repeated = self._leaf.levels.depth > 0
        for first, end in ranges:
            for page in self.pages.within(first, end):
                low, high = first - page.first_row, end - page.first_row
                if is_repeated:
                    words += page.address, max(low, -1), high if end < page.end_row else -1
                else:
                    words += page.address, max(low, 0), min(high, page.end_row - page.first_row)
                pages.append(page)
        self.end = ranges[-1][1]
        return Pieces(pages, words)

    def _sound(self, status: int) -> int:
        if status < 0:
            raise self.pages.damaged()
        return status

    def _values(self, encoding: int, pieces: Pieces, count: int) -> Vector:
        if encoding in CODED:
            return self._codes(pieces, count, 0, count).flat()
        data = stored_values(self._leaf, encoding, self._cursors + _VALUES, pieces, count)
        if data is None:
            raise self.pages.damaged()
        return converted(self._leaf, data, count, pieces.pages)

    def _codes(self, pieces: Pieces, present: int, valid: int, rows: int) -> DictionaryVector:
        if not pieces.inflate(self._leaf, EVERYTHING):
            raise self.pages.damaged()
        dictionary, codes = self._dictionary, allocate(U32.width * (rows + values.SPREAD_GAP))
        dense = codes + U32.width * (rows - present + values.SPREAD_GAP) if valid else codes
        self._sound(
            values.read_codes(self._cursors + _VALUES, pieces.address, len(pieces), dictionary.rows, dense)
        )
        if valid:
            values.spread_codes(codes, present, valid, rows, dictionary.rows)
        return DictionaryVector(self._with_null if valid else dictionary, Selection(codes, rows))

    @cached_property
    def _dictionary(self) -> Vector:
        page = self.pages.dictionary()
        is_ready = Pieces([page], (page.address, 0, 0)).inflate(self._leaf, EVERYTHING)
        if not is_ready or (dictionary := dictionary_of(self._leaf, page)) is None:
            raise self.pages.damaged()
        return dictionary

    @cached_property
    def _with_null(self) -> Vector:
        return with_null(self._dictionary)
