"""What a worker needs to know of a file, as plain data."""

import struct
from collections.abc import Sequence
from typing import NamedTuple

from pelton.io.filesystem.opening import FileIdentity
from pelton.planner.types import SqlType

_CHUNK = struct.Struct("3q16s")


class Leaf(NamedTuple):
    """A file's column. `form` is as the kernels' `parquet.values` has it, or None if it needs pyarrow.

    A nested one is stored as `parts` columns from `number` on. Unless it `has_bounds`, the least and greatest
    values in the footer may follow another order than its type's. Any INT96 values are read in
    `int96_unit`, and if it `checks_int96`, one that would change is an error.
    """

    number: int
    name: str
    type: SqlType
    physical: str
    form: int | None = None
    has_levels: bool = True
    in_milliseconds: bool = False
    parts: int = 1
    has_bounds: bool = True
    int96_unit: str = "us"
    checks_int96: bool = False

    @property
    def numbers(self) -> list[int]:
        return list(range(self.number, self.number + self.parts))


class Chunk(NamedTuple):
    offset: int
    stored_size: int
    size: int
    codec: str

    def packed(self) -> bytes:
        return _CHUNK.pack(self.offset, self.stored_size, self.size, self.codec.encode())

    @staticmethod
    def unpacked(chunks: bytes, number: int) -> "Chunk":
        offset, stored_size, size, codec = _CHUNK.unpack_from(chunks, number * _CHUNK.size)
        return Chunk(offset, stored_size, size, codec.rstrip(b"\0").decode())


class RowGroup(NamedTuple):
    """One row group of a file, with the `leaves` and `chunks` of the columns that are read."""

    file: FileIdentity
    number: int
    rows: int
    leaves: tuple[Leaf, ...]
    chunks: tuple[Chunk, ...]


class FileColumns(NamedTuple):
    """Some columns of a file. Each one's `chunks` are packed, since thousands go to every worker."""

    file: FileIdentity
    group_rows: Sequence[int]
    leaves: tuple[Leaf, ...]
    chunks: tuple[bytes, ...]

    def row_group(self, number: int) -> RowGroup:
        chunks = tuple([Chunk.unpacked(column, number) for column in self.chunks])
        return RowGroup(self.file, number, self.group_rows[number], self.leaves, chunks)
