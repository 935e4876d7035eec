"""Where each column chunk lies and what bounds its values, from the bytes of a footer."""

import ctypes
import re
import struct
from collections import namedtuple
from collections.abc import Sequence
from typing import Any

from pelton.io.parquet.layout import Chunk, Leaf
from pelton.io.pruning import Extent
from pelton.kernels.compiler.memory import window
from pelton.kernels.formats.parquet.chunks import ChunkEntry, list_chunks
from pelton.kernels.vectors.buffers import HeapBuffer
from pelton.kernels.vectors.raw import FLOAT_FORMATS
from pelton.planner.types import Family

_ABSENT = -1
_CODECS = {0: "UNCOMPRESSED", 1: "SNAPPY", 2: "GZIP", 4: "BROTLI", 6: "ZSTD"}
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
                _CODECS.get(e.codec, "OTHER"),
            )
            for e in self._of(leaf)
        ]

    def extents(self, leaf: Leaf) -> list[Extent]:
        if leaf.type.is_nested:  # The statistics are those of the values within.
            return [Extent()] * len(self._group_rows)
        return [
            Extent(*self._bounds(entry, leaf), entry.nulls != 0, entry.nulls != rows)
            for entry, rows in zip(self._of(leaf), self._group_rows, strict=True)
        ]

    def has_every_row(self, leaf: Leaf) -> bool:
        """Whether each chunk counts a value for each row of its group. A list may have more."""
        pairs = zip(self._of(leaf), self._group_rows, strict=True)
        return all(e.values == rows if leaf.physical else e.values >= rows for e, rows in pairs)

    def _of(self, leaf: Leaf) -> list[Any]:
        size = len(self._group_rows) * ChunkEntry.size
        column = window(self._table + leaf.number * size, size)
        return list(map(_Entry._make, struct.iter_unpack(f"{len(_Entry._fields)}q", column)))

    def _bounds(self, entry: Any, leaf: Leaf) -> tuple[Any, Any]:
        places = entry.least, entry.greatest
        if _ABSENT in places and "BYTE_ARRAY" not in leaf.physical and not _is_unsigned(leaf):
            places = entry.signed_least, entry.signed_greatest
        is_misordered = self._misorders_decimals and leaf.physical == "FIXED_LEN_BYTE_ARRAY"
        if _ABSENT in places or leaf.form is None or is_misordered or not leaf.has_bounds:
            return None, None
        least, greatest = (self._footer[at >> 32 : (at >> 32) + (at & 0xFFFFFFFF)] for at in places)
        if not leaf.type.is_text:
            if not len(least) == len(greatest) == leaf.form:
                return None, None
            least, greatest = _number(least, leaf), _number(greatest, leaf)
        return (least, greatest) if least <= greatest else (None, None)


def _starts_with_dictionary(entry: Any) -> bool:
    return bool(entry.dictionary_offset > 0 and not 0 < entry.data_offset < entry.dictionary_offset)


def _is_unsigned(leaf: Leaf) -> bool:
    return bool(leaf.type.bounds and leaf.type.bounds[0] == 0)


def _number(bound: bytes, leaf: Leaf) -> Any:
    if leaf.type.family is Family.FLOAT:
        return struct.unpack(FLOAT_FORMATS[len(bound)], bound)[0]
    if leaf.physical == "FIXED_LEN_BYTE_ARRAY":
        return int.from_bytes(bound, "big", signed=True)
    number = int.from_bytes(bound, "little", signed=not _is_unsigned(leaf))
    return number * 1000 if leaf.in_milliseconds else number
