"""Footers, kept between queries for as long as a file's identity stays the same."""

import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from pelton.planner.errors import DataError, OperationalError
from pelton.sources.parquet import schema
from pelton.sources.parquet.entries import Entries
from pelton.sources.parquet.layout import FileColumns, FileIdentity, Leaf
from pelton.sources.pruning import Extent

_CACHED_FOOTERS = 4096
_TRAILER_BYTES = 8


def identify(path: str) -> FileIdentity:
    try:
        status = os.stat(path)
    except OSError as error:
        raise OperationalError(f'Could not open "{path}": {error.strerror}') from None
    return FileIdentity(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@contextmanager
def reading(path: str) -> Iterator[None]:
    """Turns what pyarrow raises over a file into Pelton's errors."""
    try:
        yield
    except (pa.ArrowException, OSError, ValueError, LookupError) as error:
        if isinstance(error, OSError) and error.errno:
            raise OperationalError(f'Could not read "{path}": {os.strerror(error.errno)}') from None
        raise DataError(f'"{path}" is damaged, or is not a Parquet file: {str(error).strip()}') from None


class Footer:
    """A column's details are unpacked when first asked for, since a wide file has a great many."""

    def __init__(self, file: FileIdentity) -> None:
        self.file = file
        with reading(file.path), pa.OSFile(file.path) as source:
            metadata = pq.read_metadata(source)
            self.leaves = schema.leaves(metadata)
            self.group_rows = [metadata.row_group(at).num_rows for at in range(metadata.num_row_groups)]
            if sum(self.group_rows) != metadata.num_rows or min(self.group_rows, default=0) < 0:
                raise ValueError("its row groups don't add up to its rows")
            end = source.size() - _TRAILER_BYTES
            size = int.from_bytes(source.read_at(4, end), "little")
            content = source.read_at(size, end - size)
            self._entries = Entries(content, self.group_rows, metadata.num_columns)
        self.checksum = zlib.crc32(content)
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

    def _chunks_of(self, leaf: Leaf) -> bytes:
        if leaf.number not in self._chunks:
            self._chunks[leaf.number] = b"".join(chunk.packed() for chunk in self._entries.chunks(leaf))
        return self._chunks[leaf.number]


footer_of = lru_cache(_CACHED_FOOTERS)(Footer)
