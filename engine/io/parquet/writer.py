"""Parquet. pyarrow encodes each chunk as a file, and their row groups are joined under one footer."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from pelton.io.filesystem.formats import PARQUET_MAGIC, PARQUET_TRAILER_BYTES
from pelton.io.output.files import Assembly, Encoding
from pelton.io.output.options import ParquetOptions
from pelton.io.parquet import thrift
from pelton.io.sampling import population
from pelton.kernels.arrow.types import arrow_type
from pelton.planner.errors import NotSupportedError, ProgrammingError
from pelton.planner.types import JSON, UUID, Family, SqlType

_SAMPLED_ROWS, _LEAST_ROWS_PER_VALUE = 1024, 3
# The numbers of fields in parquet.thrift.
_FILE_ROWS, _FILE_GROUPS = 3, 4
_GROUP_CHUNKS, _GROUP_OFFSETS, _GROUP_ORDINAL = 1, (5,), 7
_CHUNK_DETAILS, _CHUNK_OFFSETS, _DETAIL_OFFSETS = 3, (2,), (9, 10, 11)


class ParquetEncoding(Encoding):
    extension = ".parquet"

    def __init__(
        self,
        names: Sequence[str],
        types: Sequence[SqlType],
        options: ParquetOptions,
        notes: Mapping[bytes, str],
    ) -> None:
        for type in types:
            is_lacking = type.holds(Family.INTERVAL) or (type.is_nested and type.holds(Family.UUID))
            if is_lacking or _has_empty_struct(type):
                raise NotSupportedError(f"Writing a column of type {type} to Parquet is not supported")
        if options.compression_level is not None:
            _check_level(options.compression, options.compression_level)
        self._schema = pa.schema(zip(names, map(_stored_type, types), strict=True), notes or None)
        self._options, self.chunk_rows = options, options.row_group_size

    def encode(self, table: pa.Table, *, is_first: bool) -> Sequence[Any]:
        sink, options = pa.BufferOutputStream(), self._options
        with pq.ParquetWriter(
            sink,
            self._schema,
            compression=options.compression,
            compression_level=options.compression_level,
            use_dictionary=self._worth_dictionaries(table),
            store_decimal_as_integer=True,
            write_page_index=False,  # It would hold offsets too.
        ) as writer:
            if len(table):
                columns = list(map(_stored, table.columns, self._schema.types))
                writer.write_table(pa.table(columns, schema=self._schema), self.chunk_rows)
        return [sink.getvalue()]

    def _worth_dictionaries(self, table: pa.Table) -> list[str] | bool:
        """Pick the columns to give dictionaries. For unique values one triples the time and adds bytes."""
        if len(table) < 4 * _SAMPLED_ROWS or any(type.num_fields for type in table.schema.types):
            return True
        sample = table.slice(len(table) // 2, _SAMPLED_ROWS).columns
        return [
            name
            for name, column in zip(self._schema.names, sample, strict=True)
            if pa.types.is_dictionary(column.type)
            or population(len(column.unique()), _SAMPLED_ROWS) * _LEAST_ROWS_PER_VALUE < len(table)
        ]

    def assembly(self) -> Assembly:
        return _Joining()


class _Joining(Assembly):
    def __init__(self) -> None:
        self._size = 0
        self._footers: list[tuple[bytes, int]] = []

    def added(self, chunk: Sequence[Any]) -> Sequence[Any]:
        """Keeps the chunk's footer, with how far its row groups have moved."""
        (content,) = chunk
        end = len(content) - PARQUET_TRAILER_BYTES
        footer = end - int.from_bytes(content[end : end + 4], "little")
        start = len(PARQUET_MAGIC) if self._size else 0
        self._footers.append((content[footer:end].to_pybytes(), self._size - start))
        self._size += footer - start
        return [content[start:footer]]

    def ending(self) -> Sequence[Any]:
        footers, self._footers = self._footers, []
        footer = _joined(footers) if footers[1:] else footers[0][0]
        return footer, len(footer).to_bytes(4, "little"), PARQUET_MAGIC


def _joined(footers: Sequence[tuple[bytes, int]]) -> bytes:
    rows, groups = 0, []
    for content, distance in footers:
        footer = thrift.Decoder(content).struct()
        rows += footer[_FILE_ROWS][1]
        for group in footer[_FILE_GROUPS][1][1]:
            group.pop(_GROUP_ORDINAL, None)
            _move(group, _GROUP_OFFSETS, distance)
            for chunk in group[_GROUP_CHUNKS][1][1]:
                _move(chunk, _CHUNK_OFFSETS, distance)
                _move(chunk[_CHUNK_DETAILS][1], _DETAIL_OFFSETS, distance)
            groups.append(thrift.encoded(thrift.STRUCT, group))
    footer[_FILE_ROWS], footer[_FILE_GROUPS] = (thrift.I64, rows), (thrift.LIST, (thrift.STRUCT, groups))
    return thrift.encoded(thrift.STRUCT, footer)


def _move(struct: thrift.Struct, offsets: Sequence[int], distance: int) -> None:
    """Add `distance` to a struct's offsets, except those of 0, which stands for none."""
    for number in offsets:
        if number in struct and struct[number][1]:
            struct[number] = thrift.I64, struct[number][1] + distance


def _check_level(codec: str, level: int) -> None:
    if codec == "none" or not pa.Codec.supports_compression_level(codec):
        raise ProgrammingError(f"The compression {codec} has no levels")
    least, most = pa.Codec.minimum_compression_level(codec), pa.Codec.maximum_compression_level(codec)
    if not least <= level <= most:
        raise ProgrammingError(
            f"The compression level of {codec} must be from {least} to {most}, not {level}"
        )


def _has_empty_struct(type: SqlType) -> bool:
    return type.is_nested and (not type.children or any(map(_has_empty_struct, type.children)))


def _stored_type(type: SqlType) -> pa.DataType:
    """Return the Arrow type to write. Parquet annotates UUID and JSON, which Arrow's readers get as text."""
    return {UUID: pa.uuid(), JSON: pa.json_()}.get(type) or arrow_type(type)


def _stored(column: pa.ChunkedArray, type: pa.DataType) -> pa.ChunkedArray:
    if type == pa.uuid():
        column = pa.chunked_array(map(_uuid_bytes, column.chunks), type.storage_type)
    return type.wrap_array(column) if isinstance(type, pa.BaseExtensionType) else column.cast(type)


def _uuid_bytes(texts: pa.Array) -> pa.Array:
    import pyarrow.compute as pc

    digits = pc.replace_substring(texts.fill_null("0" * 32), "-", "").cast(pa.binary(32))
    content = pa.py_buffer(bytes.fromhex(digits.buffers()[1][: 32 * len(texts)].to_pybytes().decode()))
    return pc.if_else(
        texts.is_valid(), pa.Array.from_buffers(pa.binary(16), len(texts), [None, content]), None
    )
