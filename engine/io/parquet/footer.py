"""Footers, kept between queries for as long as a file's identity stays the same."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from pelton.io.filesystem.formats import PARQUET_TRAILER_BYTES
from pelton.io.filesystem.opening import FileIdentity, open_file
from pelton.io.filesystem.partitions import TYPES_KEY
from pelton.io.parquet import int96, schema
from pelton.io.parquet.annotations import Typing
from pelton.io.parquet.entries import Entries
from pelton.io.parquet.layout import FileColumns, Leaf, Node
from pelton.io.parquet.metadata import Metadata, StoredSchema, content_of, metadata_of, reading
from pelton.planner.common import limits
from pelton.planner.common.naming import unique_names_in_file
from pelton.planner.logical.tables import Extent, Field
from pelton.planner.types import TIMESTAMP, TIMESTAMP_NS

_CACHED_FOOTERS = 16384
# A schema of far too many columns is refused before it is decoded.
_MOST_ELEMENTS_PER_LEAF = 16


class Footer:
    """A file's footer. A column's details are unpacked when first asked for, since there may be very many.

    `int96_unit` is the one that the user chose, if any.
    """

    def __init__(self, file: FileIdentity, typing: Typing, int96_unit: str | None) -> None:
        self.file = file
        with reading(file.path):
            content = content_of(open_file(file))[:-PARQUET_TRAILER_BYTES]
            metadata = metadata_of(content)
            limits.COLUMNS.check_file(metadata.schema.length // _MOST_ELEMENTS_PER_LEAF, file.path)
            self.nodes, self.fields, leaves, has_int96 = _columns_of(metadata.schema, typing)
            limits.COLUMNS.check_file(leaves, file.path)
            self.group_rows = metadata.group_rows
            if min(self.group_rows, default=0) < 0:
                raise ValueError("a row group has a negative number of rows")
            limits.GROUP_ROWS.check_file(max(self.group_rows, default=0), file.path)
            self._entries = Entries(content, self.group_rows, leaves, metadata.writer)
            # Some writers get the total wrong. It is outvoted if the chunks agree with their groups.
            if sum(self.group_rows) != metadata.rows and not all(
                self._entries.has_every_row(leaf) for node in self.nodes for leaf in node.leaves()
            ):
                raise ValueError("its row groups don't add up to its rows")
        self.checksum = zlib.crc32(content)
        self.partition_types = metadata.notes.get(TYPES_KEY)
        self._chunks: dict[int, bytes] = {}
        self.forget_columns()
        if has_int96:
            self._choose_int96_units(metadata, typing, int96_unit)

    def forget_columns(self) -> None:
        """Drop what depends on the columns' names and types."""
        self.sampled: dict[object, Any] = {}
        self._extents: dict[int, list[Extent]] = {}

    def columns(self, nodes: Sequence[Node]) -> FileColumns:
        chunks = {leaf.number: self._chunks_of(leaf) for node in nodes for leaf in node.leaves()}
        return FileColumns(self.file, self.group_rows, tuple(nodes), chunks)

    def extents(self, node: Node) -> list[Extent]:
        """Bound a column, or a field of a struct, in each row group."""
        if not isinstance(node, Leaf):
            return [Extent()] * len(self.group_rows)
        if node.number not in self._extents:
            self._extents[node.number] = self._entries.extents(node)
        return self._extents[node.number]

    def _choose_int96_units(self, metadata: Metadata, typing: Typing, chosen: str | None) -> None:
        """Give each column's INT96 leaves one type, which is the user's or suits their first values."""
        may_guess, are_fine = chosen is None and int96.SPARK_KEY not in metadata.notes, dict[int, bool]()
        for node in self.nodes:
            own = [leaf for leaf in node.leaves() if _is_int96(leaf)]
            is_fine = chosen == "ns" or (
                may_guess and any(int96.starts_with_nanoseconds(self.columns([leaf]), leaf) for leaf in own)
            )
            are_fine |= dict.fromkeys((leaf.number for leaf in own), is_fine)

        def typed(leaf: Leaf) -> Leaf:
            if (is_fine := are_fine.get(leaf.number)) is None:
                return leaf
            return leaf._replace(
                type=TIMESTAMP_NS if is_fine else TIMESTAMP, checks_int96=is_fine or may_guess
            )

        self.nodes = schema.columns_of(metadata.schema, typing, typed)
        self.fields = [
            replace(field, type=node.type) for field, node in zip(self.fields, self.nodes, strict=True)
        ]

    def _chunks_of(self, leaf: Leaf) -> bytes:
        if leaf.number not in self._chunks:
            self._chunks[leaf.number] = b"".join(chunk.packed() for chunk in self._entries.chunks(leaf))
        return self._chunks[leaf.number]


def _is_int96(leaf: Leaf) -> bool:
    return leaf.physical == "INT96" and leaf.type is TIMESTAMP


@lru_cache(4)
def _columns_of(stored: StoredSchema, typing: Typing) -> tuple[list[Node], list[Field], int, bool]:
    """Return the columns, the number of leaves, and whether any is INT96. Alike files share them."""
    nodes = schema.columns_of(stored, typing)
    names = unique_names_in_file(node.name for node in nodes)
    fields = [
        Field(name, node.type, node.levels.defined > 0) for name, node in zip(names, nodes, strict=True)
    ]
    leaves = [leaf for node in nodes for leaf in node.leaves()]
    return nodes, fields, len(leaves), any(map(_is_int96, leaves))


_kept_footer = lru_cache(_CACHED_FOOTERS)(Footer)


def footer_of(file: FileIdentity, typing: Typing, int96_unit: str | None) -> Footer:
    """Return a file's footer, cached only if the file is settled, so that a rewrite changes its identity."""
    return (_kept_footer if file.is_settled else Footer)(file, typing, int96_unit)
