"""Where each column chunk lies and what bounds its values, from the bytes of a footer."""

import ctypes
import re
import struct
from collections import namedtuple
from collections.abc import Sequence
from typing import Any

from pelton.io.parquet.bounds import bounds_of, bytes_at, is_unsigned
from pelton.io.parquet.layout import Chunk, Leaf
from pelton.kernels.compiler.memory import window
from pelton.kernels.formats.parquet.chunks import ChunkEntry, list_chunks
from pelton.kernels.vectors.buffers import HeapBuffer
from pelton.planner.logical.tables import Extent
from pelton.planner.types import BIGINT_MAX, Family

_ABSENT = -1
_MOST_BYTES = 1 << 62
# Before Arrow 4.0, they compared each byte of a decimal as signed (PARQUET-1655).
_MISORDERING_DECIMALS = re.compile(r"parquet-cpp(?!-)|parquet-cpp-arrow version [0-3]\.")
_Entry: Any = namedtuple("_Entry", [name for name, _, _ in ChunkEntry.fields])  # type: ignore[misc]


class Entries:
    def __init__(self, footer: bytes, group_rows: Sequence[int], columns: int, writer: str = "") -> None:
        self._footer, self._group_rows = footer, group_rows
        self._misorders_decimals = bool(_MISORDERING_DECIMALS.match(writer))
        count = len(group_rows) * columns
        if count > len(footer):
            raise ValueError("its footer lacks column chunks")
        content, self._table = HeapBuffer.of(len(footer), footer), HeapBuffer.of(count * ChunkEntry.size)
        ctypes.memset(self._table, _ABSENT, count * ChunkEntry.size)
        if not list_chunks(content, content + len(footer), len(group_rows), columns, self._table):
            raise ValueError("its footer is malformed")

    def chunks(self, leaf: Leaf) -> list[Chunk]:
        return [
            Chunk(
                e.dictionary_offset if _starts_with_dictionary(e) else e.data_offset,
                e.stored_size,
                e.content_size,
                e.codec,
                e.values,
                e.has_codes == 1,
                min(leaf.decoded_size(e.content_size, e.values), _MOST_BYTES),
                e.offset_index,
                e.offset_index_size,
                e.column_index,
                e.column_index_size,
                e.bloom_filter,
                *self._word_bounds(e, leaf),
                e.nulls != 0 or leaf.is_nested,
            )
            for e in self._of(leaf)
        ]

    def extents(self, leaf: Leaf) -> list[Extent]:
        """Bound a leaf that lies in no list. Some writers don't count it as NULL where its struct is."""
        return [
            Extent(*self._bounds(entry, leaf), entry.nulls != 0 or leaf.is_nested, entry.nulls != rows)
            for entry, rows in zip(self._of(leaf), self._group_rows, strict=True)
        ]

    def has_every_row(self, leaf: Leaf) -> bool:
        """Whether each chunk counts a value for each row of its group. A list may have more."""
        pairs = zip(self._of(leaf), self._group_rows, strict=True)
        return all(e.values >= rows if leaf.levels.depth else e.values == rows for e, rows in pairs)

    def _of(self, leaf: Leaf) -> list[Any]:
        size = len(self._group_rows) * ChunkEntry.size
        column = window(self._table + leaf.number * size, size)
        return list(map(_Entry._make, struct.iter_unpack(f"{len(_Entry._fields)}q", column)))

    def _word_bounds(self, entry: Any, leaf: Leaf) -> tuple[int, int]:
        least, greatest = self._bounds(entry, leaf) if leaf.physical in ("INT32", "INT64") else (None, None)
        if least is None or greatest is None or least < -BIGINT_MAX - 1 or greatest > BIGINT_MAX:
            return 1, 0
        return least, greatest

    def _bounds(self, entry: Any, leaf: Leaf) -> tuple[Any, Any]:
        places = entry.least, entry.greatest
        if _ABSENT in places and "BYTE_ARRAY" not in leaf.physical and not is_unsigned(leaf):
            places = entry.signed_least, entry.signed_greatest
        is_big_endian = leaf.physical == "FIXED_LEN_BYTE_ARRAY" and leaf.type.family is Family.DECIMAL
        if _ABSENT in places or (is_big_endian and self._misorders_decimals):
            return None, None
        return bounds_of(leaf, *(bytes_at(self._footer, place) for place in places))


def _starts_with_dictionary(entry: Any) -> bool:
    return bool(entry.dictionary_offset > 0 and not 0 < entry.data_offset < entry.dictionary_offset)
