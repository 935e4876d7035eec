"""Reads a column chunk with pyarrow: for the types, encodings and codecs that the kernels don't know."""

from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pelton.io.filesystem.opening import FileIdentity, OpenFile
from pelton.io.parquet import int96
from pelton.io.parquet.layout import Leaf, RowGroup
from pelton.io.parquet.metadata import content_of, metadata_of, reading
from pelton.kernels.arrow.arrays import from_arrow
from pelton.kernels.arrow.wide_decimals import LostDigitsError
from pelton.kernels.vectors.vector import AnyVector
from pelton.planner.errors import DataError
from pelton.planner.types import INTERVAL

_SAMPLE_ROWS = 4096


@lru_cache(4)
def _known_metadata(file: FileIdentity) -> list[pq.FileMetaData]:
    """Return a place for a file's parsed footer, since parsing it for each chunk takes quadratic time."""
    return []


class ArrowChunk:
    def __init__(self, file: OpenFile, group: RowGroup, leaf: Leaf) -> None:
        self._type, self._name = leaf.type, leaf.name
        with file.staying_unchanged(), reading(group.file.path), file.as_arrow() as source:
            known = _known_metadata(group.file)
            if not known:
                known.append(metadata_of(content_of(file)).parsed)

            def read(unit: str) -> pa.ChunkedArray:
                reader = _reader_of(source, known[0], unit)
                return reader.read_row_group(group.number, leaf.numbers, use_threads=False).column(0)

            self._values = (
                int96.checked(read, leaf, known[0], group.file.path)
                if leaf.checks_int96
                else read(leaf.int96_unit)
            )
            self._values.validate(full=True)
            if len(self._values) != group.rows:
                raise ValueError(f'column "{leaf.name}" has {len(self._values)} rows instead of {group.rows}')

    def read(self, start: int, rows: int) -> AnyVector:
        part = self._values.slice(start, rows)
        is_text = self._type.is_text and not self._type.is_nested and not pa.types.is_decimal(part.type)
        if part.num_chunks > 1 and is_text:
            part = part.cast(pa.large_binary())
        array = part.chunk(0) if part.num_chunks == 1 else part.combine_chunks()
        if isinstance(array, pa.ExtensionArray):
            array = array.storage
        try:
            return from_arrow(_intervals(array) if self._type is INTERVAL else array, self._type)
        except LostDigitsError as error:
            raise DataError(
                f'{error}, in column "{self._name}". Read it with wide_decimals_as_text = true, and cast it'
            ) from None


def sampled_int96_unit(file: OpenFile, metadata: pq.FileMetaData, leaf: Leaf) -> str:
    """Return the unit that suits the first values of an INT96 column."""
    groups = range(metadata.num_row_groups)

    def first_rows(unit: str) -> pa.ChunkedArray:
        with file.as_arrow() as source:
            reader = _reader_of(source, metadata, unit)
            batches = reader.iter_batches(_SAMPLE_ROWS, groups, leaf.numbers, use_threads=False)
            return pa.chunked_array([next(batches).column(0)])

    has_rows = any(metadata.row_group(at).num_rows for at in groups)
    return int96.unit_for(first_rows, metadata) if has_rows else "us"


def _reader_of(source: pa.NativeFile, metadata: pq.FileMetaData, unit: str) -> pq.ParquetReader:
    """Return pyarrow's reader, which gives INT96 values in this unit."""
    options = {"coerce_int96_timestamp_unit": unit, "page_checksum_verification": True}
    return pq.ParquetFile(source, metadata=metadata, **options).reader


def _intervals(stored: pa.Array) -> pa.Array:
    """Convert Parquet's intervals, of months, days and milliseconds, to Arrow's, which have nanoseconds."""
    validity, content = stored.buffers()
    count = stored.offset + len(stored)
    parts = np.frombuffer(content, "<i4, <i4, <u4", count).astype("<i4, <i4, <i8")
    parts["f2"] *= 10**6
    buffers = [validity, pa.py_buffer(parts.tobytes())]
    return pa.Array.from_buffers(pa.month_day_nano_interval(), len(stored), buffers, offset=stored.offset)
