"""Footers, kept between queries for as long as a file's identity stays the same."""

import zlib
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

from pelton.io.filesystem.formats import PARQUET_TRAILER_BYTES
from pelton.io.filesystem.opening import FileIdentity, open_file
from pelton.io.filesystem.partitions import TYPES_KEY
from pelton.io.parquet import schema
from pelton.io.parquet.entries import Entries
from pelton.io.parquet.layout import FileColumns, Leaf
from pelton.io.parquet.metadata import Metadata, content_of, metadata_of, reading
from pelton.io.pruning import Extent
from pelton.planner.common import limits
from pelton.planner.common.naming import unique_names_in_file
from pelton.planner.errors import DataError
from pelton.planner.logical.tables import Field
from pelton.planner.types import SqlType

_CACHED_FOOTERS = 16384


class Footer:
    """A file's footer. A column's details are unpacked when first asked for, since there may be very many.

    `wide_type` is the type of decimals that have too many digits for a DECIMAL. `int96_unit` is the one that
    the user chose, if any.
    """

    def __init__(self, file: FileIdentity, wide_type: SqlType, int96_unit: str | None) -> None:
        self.file = file
        with reading(file.path):
            content = content_of(open_file(file))
            understood = metadata_of(content)
            metadata = understood.parsed
            limits.COLUMNS.check_file(metadata.num_columns, file.path)
            self.leaves, self.fields = _columns_of(understood, wide_type)
            self.group_rows = [metadata.row_group(at).num_rows for at in range(metadata.num_row_groups)]
            if min(self.group_rows, default=0) < 0:
                raise ValueError("a row group has a negative number of rows")
            limits.GROUP_ROWS.check_file(max(self.group_rows, default=0), file.path)
            self._entries = Entries(
                content[:-PARQUET_TRAILER_BYTES], self.group_rows, metadata.num_columns, metadata.created_by
            )
            # Some writers get the total wrong. It is outvoted if the chunks agree with their groups.
            if sum(self.group_rows) != metadata.num_rows and not all(
                map(self._entries.has_every_row, self.leaves)
            ):
                raise ValueError("its row groups don't add up to its rows")
        if any(leaf.checks_int96 for leaf in self.leaves):
            self._choose_int96_units(understood, wide_type, int96_unit)
        self.checksum = zlib.crc32(content[:-PARQUET_TRAILER_BYTES])
        self.partition_types: bytes | None = (metadata.metadata or {}).get(TYPES_KEY)
        self.sampled: dict[object, Any] = {}
        self._chunks: dict[int, bytes] = {}
        self._extents: dict[int, list[Extent]] = {}

    def columns(self, positions: Sequence[int]) -> FileColumns:
        leaves = tuple(self.leaves[position] for position in positions)
        return FileColumns(self.file, self.group_rows, leaves, tuple(map(self._chunks_of, leaves)))

    def extents(self, position: int) -> list[Extent]:
        if position not in self._extents:
            self._extents[position] = self._entries.extents(self.leaves[position])
        return self._extents[position]

    def _choose_int96_units(self, metadata: Metadata, wide_type: SqlType, chosen: str | None) -> None:
        from pelton.io.parquet import int96

        parsed, units = metadata.parsed, dict[int, str]()
        may_guess = chosen is None and int96.may_have_nanoseconds(parsed)
        for leaf in (leaf for leaf in self.leaves if leaf.checks_int96):
            units[leaf.number] = chosen or "us"
            if may_guess:
                from pelton.io.parquet.fallback import sampled_int96_unit

                # Damage is an error only for a query that reads the column.
                with suppress(DataError), reading(self.file.path):
                    units[leaf.number] = sampled_int96_unit(open_file(self.file), parsed, leaf)
        fine = [at for leaf in self.leaves if units.get(leaf.number) == "ns" for at in leaf.numbers]
        typed = schema.leaves(
            metadata, wide_type, {at for at in fine if parsed.schema[at].physical_type == "INT96"}
        )
        self.leaves = [
            leaf._replace(int96_unit=units[leaf.number], checks_int96=may_guess or chosen == "ns")
            if leaf.checks_int96
            else leaf
            for leaf in typed
        ]
        self.fields = [replace(field, type=leaf.type) for field, leaf in zip(self.fields, typed, strict=True)]

    def _chunks_of(self, leaf: Leaf) -> bytes:
        if leaf.number not in self._chunks:
            self._chunks[leaf.number] = b"".join(chunk.packed() for chunk in self._entries.chunks(leaf))
        return self._chunks[leaf.number]


_Columns = tuple[list[Leaf], list[Field]]
_latest: deque[tuple[object, _Columns]] = deque(maxlen=4)


def _columns_of(metadata: Metadata, wide_type: SqlType) -> _Columns:
    """Return a file's columns, reusing a recent file's: comparing schemas is far quicker than reading one."""
    stored = metadata.parsed.schema
    # Only its text tells a legacy timestamp from one in UTC. The first line is the object's address.
    text = repr(stored).partition("\n")[2]
    own = text, stored, stored.to_arrow_schema(), metadata.unknown, metadata.invalid, wide_type
    for known, columns in list(_latest):
        if known == own:
            return columns
    leaves = schema.leaves(metadata, wide_type)
    names = unique_names_in_file(leaf.name for leaf in leaves)
    columns = leaves, [Field(n, leaf.type, leaf.has_levels) for n, leaf in zip(names, leaves, strict=True)]
    _latest.appendleft((own, columns))
    return columns


_kept_footer = lru_cache(_CACHED_FOOTERS)(Footer)


def footer_of(file: FileIdentity, wide_type: SqlType, int96_unit: str | None) -> Footer:
    """Return a file's footer, cached only if the file is settled, so that a rewrite changes its identity."""
    return (_kept_footer if file.is_settled else Footer)(file, wide_type, int96_unit)
