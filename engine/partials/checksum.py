"""The checksum of a table's values, which no chunking, padding or choice of offset width changes."""

import hashlib
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pelton.kernels.arrow.arrays import OFFSETS
from pelton.kernels.arrow.types import sql_type
from pelton.memory.file_views import visiting


def checksum(version: bytes, description: bytes, table: pa.Table) -> str:
    digest = hashlib.sha256(version + b"\0" + description + b"\0")
    for name, column in zip(table.column_names, table.columns, strict=True):
        for buffer in _buffers(name, column.type, [chunk for chunk in column.chunks if len(chunk)]):
            digest.update(buffer)
    return digest.hexdigest()


def is_list(type: pa.DataType) -> bool:
    return bool(pa.types.is_large_list(type) or pa.types.is_list(type))


def _buffers(name: str, type: pa.DataType, chunks: Sequence[pa.Array]) -> Iterator[pa.Buffer | bytes]:
    if pa.types.is_map(type):
        type = pa.list_(pa.struct([type.key_field, type.item_field]))
        chunks = [chunk.view(type) for chunk in chunks]
    elif pa.types.is_fixed_size_list(type) or pa.types.is_dictionary(type):
        type = type.value_type if pa.types.is_dictionary(type) else pa.large_list(type.value_type)
        chunks = [chunk.cast(type) for chunk in chunks]
    kind = "STRUCT" if pa.types.is_struct(type) else "LIST" if is_list(type) else sql_type(type).name
    nulls = sum(chunk.null_count for chunk in chunks)
    yield f"{name}\0{kind}\0{sum(map(len, chunks))}\0{nulls}\0".encode()
    if nulls:
        yield from (value_bytes(chunk.is_valid()) for chunk in visiting(chunks))
        chunks = [chunk.drop_null() for chunk in chunks if chunk.null_count < len(chunk)]
    if pa.types.is_struct(type):
        for at, field in enumerate(type):
            yield from _buffers(field.name, field.type, [chunk.field(at) for chunk in chunks])
    elif is_list(type):
        yield from (value_bytes(chunk.value_lengths().cast(pa.int64())) for chunk in visiting(chunks))
        yield from _buffers("", type.value_type, [flat for chunk in chunks if len(flat := chunk.flatten())])
    elif type in OFFSETS:
        yield from (value_bytes(pc.binary_length(chunk).cast(pa.int64())) for chunk in visiting(chunks))
        for chunk in visiting(chunks):
            _, offsets, content = chunk.buffers()
            ends = np.frombuffer(offsets, f"i{OFFSETS[type].width}", chunk.offset + len(chunk) + 1)
            yield content[int(ends[chunk.offset]) : int(ends[-1])] if content else b""
    else:
        yield from map(value_bytes, visiting(chunks))


def value_bytes(array: pa.Array) -> pa.Buffer:
    """Return the bytes of an array of fixed-width values. A boolean takes a byte."""
    array = array.cast(pa.uint8()) if array.type == pa.bool_() else array
    width = array.type.bit_width // 8
    return array.buffers()[1].slice(array.offset * width, len(array) * width)
