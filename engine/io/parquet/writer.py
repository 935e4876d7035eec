"""Parquet. pyarrow encodes each chunk as a file, and their row groups are joined under one footer."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from pelton.io.filesystem.formats import PARQUET_MAGIC, PARQUET_TRAILER_BYTES
from pelton.io.output.encoding import Assembly, Chunk, Encoding
from pelton.io.output.options import ParquetOptions
from pelton.io.parquet import thrift
from pelton.io.sampling import population
from pelton.kernels.arrow.types import arrow_type, nested_arrow_type
from pelton.kernels.formats.parquet.stored_forms import INTERVAL_BYTES
from pelton.planner.errors import (
    InvalidInputException,
    NotImplementedException,
)
from pelton.planner.types import BIT, INTERVAL, JSON, TIME, TIMETZ, UUID, VARCHAR, Family, SqlType

_SAMPLED_ROWS, _LEAST_ROWS_PER_VALUE = 1024, 3
# The numbers of fields in parquet.thrift.
_FILE_SCHEMA, _FILE_ROWS, _FILE_GROUPS = 2, 3, 4
_ELEMENT_TYPE, _ELEMENT_CONVERTED_TYPE, _ELEMENT_LOGICAL_TYPE = 1, 6, 10
_INTERVAL, _TIME_MICROS = 21, 8
_TIME_IN_UTC: thrift.Struct = {
    7: (thrift.STRUCT, {1: (thrift.TRUE, None), 2: (thrift.STRUCT, {2: (thrift.STRUCT, {})})})
}
# What pyarrow can't say of a column. It writes no intervals, and takes them for plain bytes.
_ANNOTATIONS: dict[SqlType, thrift.Struct] = {
    INTERVAL: {_ELEMENT_CONVERTED_TYPE: (thrift.I32, _INTERVAL)},
    TIMETZ: {
        _ELEMENT_CONVERTED_TYPE: (thrift.I32, _TIME_MICROS),
        _ELEMENT_LOGICAL_TYPE: (thrift.STRUCT, _TIME_IN_UTC),
    },
}
_GROUP_CHUNKS, _GROUP_OFFSETS, _GROUP_ORDINAL = 1, (5,), 7
_CHUNK_DETAILS, _CHUNK_OFFSETS, _DETAIL_OFFSETS = 3, (2,), (9, 10, 11)


class _Groups(NamedTuple):
    """Row groups as a footer has them."""

    rows: int
    encoded: list[bytes]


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
            if _has_empty_struct(type):
                raise NotImplementedException(f"Writing a column of type {type} to Parquet is not supported")
        if options.compression_level is not None:
            _check_level(options.compression, options.compression_level)
        self._schema = pa.schema(zip(names, map(_stored_type, types), strict=True), notes or None)
        self._leaves = [leaf for name, type in zip(names, types, strict=True) for leaf in _leaves(name, type)]
        self._options, self.chunk_rows = options, options.row_group_size

    def encode(self, table: pa.Table, *, is_first: bool) -> Chunk:
        """Return the row groups, with their footer for a note."""
        sink, options = pa.BufferOutputStream(), self._options
        with pq.ParquetWriter(
            sink,
            self._schema,
            compression=options.compression,
            compression_level=options.compression_level,
            use_dictionary=self._worth_dictionaries(table),
            # Intervals have no order in Parquet.
            write_statistics=[path for path, type in self._leaves if type is not INTERVAL],
            store_decimal_as_integer=True,
            write_page_index=False,  # It would hold offsets too.
        ) as writer:
            if len(table):
                columns = map(pa.ChunkedArray.cast, table.columns, self._schema.types)
                writer.write_table(pa.table(list(columns), schema=self._schema), self.chunk_rows)
        content = sink.getvalue()
        end = len(content) - PARQUET_TRAILER_BYTES
        footer = end - int.from_bytes(content[end : end + 4], "little")
        return Chunk([content[len(PARQUET_MAGIC) : footer]], content[footer:end].to_pybytes())

    def placed(self, note: Any, offset: int) -> _Groups | None:
        """Describe a chunk's row groups as they now lie. Those at the file's start have not moved."""
        distance = offset - len(PARQUET_MAGIC)
        return _groups_of(thrift.Decoder(note).struct(), distance) if distance else None

    def _worth_dictionaries(self, table: pa.Table) -> list[str] | bool:
        """Pick the columns to give dictionaries. For unique values one triples the time and adds bytes."""
        if len(table) < 4 * _SAMPLED_ROWS:
            return True
        sample = table.slice(len(table) // 2, _SAMPLED_ROWS).columns
        leaves = (leaf for column in sample for leaf in _leaf_values(column.combine_chunks()))
        return [
            path
            for (path, _), values in zip(self._leaves, leaves, strict=True)
            if pa.types.is_dictionary(values.type) or _repeats(values, len(table) / _SAMPLED_ROWS)
        ]

    def assembly(self) -> Assembly:
        return _Joining([_ANNOTATIONS.get(type, {}) for _, type in self._leaves])


class _Joining(Assembly):
    def __init__(self, annotations: Sequence[thrift.Struct]) -> None:
        self._annotations, self._first_footer = annotations, b""

    def added(self, size: int, note: Any) -> bytes:
        if self._first_footer:
            return b""
        self._first_footer = note
        return PARQUET_MAGIC

    def ending(self, notes: Sequence[Any]) -> Sequence[Any]:
        footer = self._first_footer
        if notes[1:] or any(self._annotations):
            footer = _joined(thrift.Decoder(footer).struct(), notes[1:], self._annotations)
        return footer, len(footer).to_bytes(4, "little"), PARQUET_MAGIC


def _groups_of(footer: thrift.Struct, distance: int) -> _Groups:
    groups = footer[_FILE_GROUPS][1][1]
    for group in groups:
        group.pop(_GROUP_ORDINAL, None)
        _move(group, _GROUP_OFFSETS, distance)
        for chunk in group[_GROUP_CHUNKS][1][1]:
            _move(chunk, _CHUNK_OFFSETS, distance)
            _move(chunk[_CHUNK_DETAILS][1], _DETAIL_OFFSETS, distance)
    return _Groups(footer[_FILE_ROWS][1], [thrift.encoded(thrift.STRUCT, group) for group in groups])


def _joined(footer: thrift.Struct, later: Sequence[_Groups], annotations: Sequence[thrift.Struct]) -> bytes:
    """Make the whole file's footer of the first chunk's."""
    chunks = [_groups_of(footer, 0), *later]
    leaves = [element for element in footer[_FILE_SCHEMA][1][1] if _ELEMENT_TYPE in element]
    for leaf, own in zip(leaves, annotations, strict=True):
        leaf |= own
    footer[_FILE_ROWS] = thrift.I64, sum(chunk.rows for chunk in chunks)
    footer[_FILE_GROUPS] = thrift.LIST, (thrift.STRUCT, [each for chunk in chunks for each in chunk.encoded])
    return thrift.encoded(thrift.STRUCT, footer)


def _move(struct: thrift.Struct, offsets: Sequence[int], distance: int) -> None:
    """Add `distance` to a struct's offsets, except those of 0, which stands for none."""
    for number in offsets:
        if number in struct and struct[number][1]:
            struct[number] = thrift.I64, struct[number][1] + distance


def _check_level(codec: str, level: int) -> None:
    if codec == "none" or not pa.Codec.supports_compression_level(codec):
        raise InvalidInputException(f"The compression {codec} has no levels")
    least, most = pa.Codec.minimum_compression_level(codec), pa.Codec.maximum_compression_level(codec)
    if not least <= level <= most:
        raise InvalidInputException(
            f"The compression level of {codec} must be from {least} to {most}, not {level}"
        )


def _has_empty_struct(type: SqlType) -> bool:
    return type.is_nested and (not type.children or any(map(_has_empty_struct, type.children)))


def _stored_type(type: SqlType) -> pa.DataType:
    """Return the Arrow type to write. Parquet annotates UUID and JSON, which Arrow's readers get as text."""
    if type.is_nested:
        return nested_arrow_type(type, list(map(_stored_type, type.children)))
    own = {UUID: pa.uuid(), JSON: pa.json_(), INTERVAL: pa.binary(INTERVAL_BYTES)}
    return own.get(type) or arrow_type({BIT: VARCHAR, TIMETZ: TIME}.get(type, type))


def _leaves(path: str, type: SqlType) -> Iterator[tuple[str, SqlType]]:
    """The path and the type of each leaf, as pyarrow names them."""
    if not type.is_nested:
        yield path, type
        return
    steps = ["list.element"] if type.is_list else ["key_value.key", "key_value.value"]
    for step, child in zip(
        arrow_type(type).names if type.family is Family.STRUCT else steps, type.children, strict=True
    ):
        yield from _leaves(f"{path}.{step}", child)


def _leaf_values(array: pa.Array) -> Iterator[pa.Array]:
    if pa.types.is_struct(array.type):
        yield from chain.from_iterable(map(_leaf_values, array.flatten()))
    elif pa.types.is_map(array.type):
        first, last = array.offsets[0].as_py(), array.offsets[-1].as_py()
        yield from _leaf_values(array.values[first:last])
    else:
        yield from _leaf_values(array.flatten()) if array.type.num_fields else [array]


def _repeats(sample: pa.Array, scale: float) -> bool:
    """Whether values seem to repeat enough for a dictionary, in a leaf that is `scale` times its sample."""
    first = sample[:_SAMPLED_ROWS]
    return population(len(first.unique()), len(first)) * _LEAST_ROWS_PER_VALUE < len(sample) * scale
