"""Footers, kept between queries for as long as a file's path, size and modification time stay the same."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from pelton.planner.errors import DataError, OperationalError
from pelton.planner.types import Family
from pelton.sources.parquet import schema
from pelton.sources.parquet.layout import Chunk, FileColumns, FileIdentity, Leaf
from pelton.sources.pruning import Extent

_CACHED_FOOTERS = 4096


def identify(path: str) -> FileIdentity:
    try:
        status = os.stat(path)
    except OSError as error:
        raise OperationalError(f'Could not open "{path}": {error.strerror}') from None
    return FileIdentity(path, status.st_size, status.st_mtime_ns)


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
    """Column details are taken from pyarrow when first asked for, since a wide file has a great many."""

    def __init__(self, file: FileIdentity) -> None:
        self.file = file
        with reading(file.path), pa.OSFile(file.path) as source:
            self._metadata = pq.read_metadata(source)
            self.leaves = schema.leaves(self._metadata)
            self._groups = [
                self._metadata.row_group(number) for number in range(self._metadata.num_row_groups)
            ]
            self.group_rows: list[int] = [group.num_rows for group in self._groups]
            if sum(self.group_rows) != self._metadata.num_rows or min(self.group_rows, default=0) < 0:
                raise ValueError("its row groups don't add up to its rows")
        self.sampled: dict[object, Any] = {}
        self._chunks: dict[int, bytes] = {}
        self._extents: dict[int, list[Extent]] = {}

    def columns(self, positions: Sequence[int]) -> FileColumns:
        leaves = tuple(self.leaves[position] for position in positions)
        return FileColumns(self.file, self.group_rows, leaves, tuple(map(self._chunks_of, leaves)))

    def extents(self, position: int) -> list[Extent]:
        if position not in self._extents:
            leaf = self.leaves[position]
            with reading(self.file.path):
                self._extents[position] = [_extent(group, leaf) for group in self._groups]
        return self._extents[position]

    def _chunks_of(self, leaf: Leaf) -> bytes:
        if leaf.number not in self._chunks:
            with reading(self.file.path):
                chunks = [_chunk(group.column(leaf.number)) for group in self._groups]
            self._chunks[leaf.number] = b"".join(chunk.packed() for chunk in chunks)
        return self._chunks[leaf.number]


footer_of = lru_cache(_CACHED_FOOTERS)(Footer)


def _chunk(column: Any) -> Chunk:
    offset = min(filter(None, (column.dictionary_page_offset, column.data_page_offset)), default=0)
    return Chunk(offset, column.total_compressed_size, column.total_uncompressed_size, column.compression)


def _extent(group: Any, leaf: Leaf) -> Extent:
    """pyarrow withholds the bounds that old writers are known to have got wrong."""
    statistics = group.column(leaf.number).statistics
    if statistics is None:
        return Extent()
    nulls = statistics.null_count if statistics.has_null_count else None
    extent = Extent(None, None, nulls != 0, nulls != group.num_rows)
    if not statistics.has_min_max or leaf.form is None:
        return extent
    least, greatest = (_raw(bound, leaf) for bound in (statistics.min_raw, statistics.max_raw))
    return extent._replace(least=least, greatest=greatest) if least <= greatest else extent


def _raw(bound: Any, leaf: Leaf) -> Any:
    if leaf.type.family is Family.DECIMAL and isinstance(bound, bytes):
        return int.from_bytes(bound, "big", signed=True)
    if leaf.type.bounds and leaf.type.bounds[0] == 0:
        return bound % (1 << 8 * leaf.type.width)
    return bound * 1000 if leaf.in_milliseconds else bound
