"""A row group's columns as lazy vectors, so that a leaf is read only if some row needs it, and only there."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from pelton.common.stats import Tally
from pelton.io.filesystem.opening import OpenFile
from pelton.io.parquet.decoder import ChunkDecoder, Entries
from pelton.io.parquet.layout import Branch, Leaf, Node, Ranges, RowGroup, joined
from pelton.io.parquet.pages import Pages
from pelton.io.parquet.whole import NUMBERS, may_be_whole, whole_chunk
from pelton.kernels.formats.parquet import blocks
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.nested import ListVector, StructVector
from pelton.kernels.vectors.vector import AnyVector, Batch, LazyVector, Selection
from pelton.planner.errors import DataError, NotSupportedError
from pelton.planner.types import Family

# In a batch of fewer rows, skipping some saves less than it costs to find out which.
_LEAST_ROWS_TO_NARROW = 1024
# What a column's page index and decoder cost at least. The shortcut takes one for each row and four bytes.
_DECODER_NANOSECONDS = 250_000


# A leaf's number, and whether it was to be read as codes.
Shortcut = tuple[int, bool]


class GroupReader:
    """Reads one row group. `unusual` collects the shortcuts that a leaf's chunks haven't suited."""

    def __init__(self, file: OpenFile, group: RowGroup, stats: Tally, unusual: set[Shortcut]) -> None:
        self.group = group
        self._columns = [_ColumnReader(file, group, node, stats, unusual) for node in group.columns]

    def fitting_rows(self, start: int, rows: int, leaf_bytes: int, *, is_sure: bool) -> int:
        """Cut a batch short where the pages of a large leaf show that its rows are far above the average.

        That reads them, so it is done only for a leaf that the last batch needed, or if all `is_sure` to be.
        """
        for column in self._columns:
            for leaf in column.node.leaves():
                if self.group.chunks[leaf.number].decoded_size > 2 * leaf_bytes:
                    rows = (
                        column.end_within(leaf, start, start + rows, 2 * leaf_bytes, is_sure=is_sure) - start
                    )
        return rows

    def is_quicker_whole(self) -> bool:
        """Whether the shortcut would read all the rows about as soon as the decoder could find a few."""
        work = sum([self.group.rows + chunk.size // 4 for chunk in self.group.chunks.values()])
        return work <= _DECODER_NANOSECONDS * len(self._columns) and all(
            column.takes_shortcut(column.node, as_codes=True) for column in self._columns
        )

    def batch(self, ids: Sequence[int], start: int, rows: int) -> Batch:
        columns: dict[int, AnyVector] = {}
        is_whole, narrowing = rows == self.group.rows, None
        for id, column in zip(ids, self._columns, strict=True):
            chunk = self.group.chunks[column.node.number] if isinstance(column.node, Leaf) else None
            # The shortcut reads all the codes sooner than the decoder could find some.
            if is_whole and column.takes_shortcut(column.node, as_codes=True):
                columns[id] = LazyVector(column.read_codes, None, chunk)
            else:
                narrowing = narrowing or _Narrowing(start, rows)
                read = partial(column.read, column.node, [(start, start + rows)], rows)
                columns[id] = LazyVector(read, partial(narrowing.read, column), chunk)
        return Batch(rows, columns)


class _ColumnReader:
    def __init__(
        self, file: OpenFile, group: RowGroup, node: Node, stats: Tally, unusual: set[Shortcut]
    ) -> None:
        self._file, self.group, self.node, self._stats, self._unusual = file, group, node, stats, unusual
        self._decoders: dict[int, ChunkDecoder] = {}
        # Whether it has had to start a chunk again, for rows that it had passed over.
        self.has_gone_back = False

    def read(self, node: Node, ranges: Ranges, rows: int) -> AnyVector:
        """Read the `rows` rows that lie in `ranges`, of the column or of a part that lies in no list."""
        if isinstance(node, Branch):
            return _Assembly(self, ranges).vector(node, rows)
        for as_codes in (True, False) if rows == self.group.rows else ():
            if self.takes_shortcut(node, as_codes=as_codes) and (
                column := self._whole(node, as_codes=as_codes)
            ):
                return column
        decoder, entries = self.entries(node, ranges)
        return decoder.vector(entries, rows)

    def read_codes(self) -> AnyVector:
        """Read all of a column that `takes_shortcut` as codes."""
        assert isinstance(self.node, Leaf)
        rows = self.group.rows
        return self._whole(self.node, as_codes=True) or self.read(self.node, [(0, rows)], rows)

    def takes_shortcut(self, node: Node, *, as_codes: bool) -> bool:
        if not isinstance(node, Leaf) or (node.number, as_codes) in self._unusual:
            return False
        chunk = self.group.chunks[node.number]
        return (chunk.has_codes if as_codes else node.physical in NUMBERS) and may_be_whole(
            self._file, node, chunk
        )

    def _whole(self, leaf: Leaf, *, as_codes: bool) -> AnyVector | None:
        chunk = self.group.chunks[leaf.number]
        if column := whole_chunk(self._file, leaf, chunk, self.group.rows, as_codes=as_codes):
            self._stats.count("bytes_scanned", chunk.stored_size)
        else:
            self._unusual.add((leaf.number, as_codes))
        return column

    def entries(self, leaf: Leaf, ranges: Ranges) -> tuple[ChunkDecoder, Entries]:
        decoder = self._taken(leaf, ranges[0][0])
        entries = decoder.entries(ranges)
        if decoder.end < self.group.rows:
            self._decoders[leaf.number] = decoder
        return decoder, entries

    def end_within(self, leaf: Leaf, first: int, end: int, most_bytes: int, *, is_sure: bool) -> int:
        last = self._decoders.get(leaf.number)
        if is_sure or (last and last.end == first):
            with suppress(DataError, NotSupportedError):  # It is an error only if the rows are needed.
                decoder = self._taken(leaf, first)
                decoder.end, end = first, decoder.pages.end_within(first, end, most_bytes)
                self._decoders[leaf.number] = decoder
        return end

    def _taken(self, leaf: Leaf, first: int) -> ChunkDecoder:
        """Take a decoder that can go on to the row `first`. It is put back unless it fails halfway."""
        decoder = self._decoders.pop(leaf.number, None)
        if decoder is None or first < decoder.end:
            self.has_gone_back |= decoder is not None
            return ChunkDecoder(leaf, Pages(self._file, self.group, leaf, self._stats))
        return decoder


class _Assembly:
    """Makes a nested column's vectors. Any leaf has the levels of all that it lies in."""

    def __init__(self, reader: _ColumnReader, ranges: Ranges) -> None:
        self._reader, self._ranges = reader, ranges
        self._read: dict[int, tuple[ChunkDecoder, Entries]] = {}

    def vector(self, node: Node, rows: int) -> AnyVector:
        if isinstance(node, Leaf):
            if not node.levels.depth and node.number not in self._read and rows == self._reader.group.rows:
                return self._reader.read(node, self._ranges, rows)
            decoder, entries = self._any_leaf(node)
            return decoder.vector(entries, rows)
        if node.type.family is Family.STRUCT:
            valid = partial(self._validity, node, rows) if node.levels.defined > node.levels.present else 0
            return StructVector(node.type, rows, [self._lazy(field, rows) for field in node.children], valid)
        decoder, entries = self._any_leaf(node)
        offsets, items = decoder.offsets(entries, node.levels, rows)
        child = self._lazy(node.children[0], items)
        return ListVector.of_offsets(node.type, rows, offsets, items, child, self._validity(node, rows))

    def _lazy(self, node: Node, rows: int) -> LazyVector:
        return LazyVector(partial(self.vector, node, rows))

    def _validity(self, node: Node, rows: int) -> int:
        decoder, entries = self._any_leaf(node)
        return decoder.validity(entries, node.levels, rows)

    def _any_leaf(self, node: Node) -> tuple[ChunkDecoder, Entries]:
        """Return the levels of a leaf of `node`: one that has been read already, or else the smallest."""
        chunks = self._reader.group.chunks
        leaf = min(node.leaves(), key=lambda leaf: (leaf.number not in self._read, chunks[leaf.number].size))
        if leaf.number not in self._read:
            self._read[leaf.number] = self._reader.entries(leaf, self._ranges)
        return self._read[leaf.number]


class _Narrowing:
    """Reads only those blocks of a batch that a selection has rows in, if they are no more than half."""

    def __init__(self, start: int, rows: int) -> None:
        self._start, self._rows = start, rows
        self._shift = ((rows - 1) // blocks.MOST_BLOCKS).bit_length()
        # Each column that has been read, with its blocks.
        self._read: dict[_ColumnReader, tuple[AnyVector, int]] = {}
        # The columns share their selections.
        self._marked: dict[Selection, int] = {}
        self._renumbered: dict[tuple[Selection, int], Selection] = {}

    def read(self, column: _ColumnReader, selection: Selection) -> tuple[AnyVector, Selection] | None:
        if self._rows < _LEAST_ROWS_TO_NARROW or column.has_gone_back or 2 * selection.rows > self._rows:
            return None
        if selection not in self._marked:
            most = self._rows >> self._shift + 1
            self._marked[selection] = blocks.mark_blocks(selection.data, selection.rows, self._shift, most)
        if not (wanted := self._marked[selection]):
            return None
        if column not in self._read:
            ranges = self._ranges(wanted)
            self._read[column] = (
                column.read(column.node, ranges, sum(end - first for first, end in ranges)),
                wanted,
            )
        vector, held = self._read[column]
        if wanted & ~held:
            return None
        if (selection, held) not in self._renumbered:
            own = self._renumbered[selection, held] = Selection(allocate(4 * selection.rows), selection.rows)
            blocks.renumber(selection.data, selection.rows, self._shift, held, own.data)
        return vector, self._renumbered[selection, held]

    def _ranges(self, marked: int) -> Ranges:
        start, size, end = self._start, 1 << self._shift, self._start + self._rows
        firsts = (start + block * size for block in range(marked.bit_length()) if marked >> block & 1)
        return joined((first, min(first + size, end)) for first in firsts)
