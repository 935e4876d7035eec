"""Converts the types that Pelton holds in their raw forms to the Arrow types that DuckDB gives users."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from pelton.kernels.arrow.types import arrow_type, nested_arrow_type
from pelton.kernels.arrow.unions import as_union
from pelton.planner.errors import ConversionException
from pelton.planner.types import BIT, OFFSET_BITS, TIME, TIMETZ, UHUGEINT, Family, SqlType
from pelton.planner.types.nested_types import element_of

_SIGN = np.uint64(1 << 63)


def exported_schema(schema: pa.Schema, types: Sequence[SqlType]) -> pa.Schema:
    empty = [exported(pa.nulls(0, held), type) for held, type in zip(schema.types, types, strict=True)]
    return pa.schema(zip(schema.names, [array.type for array in empty], strict=True))


def exported_batch(batch: pa.RecordBatch, types: Sequence[SqlType]) -> pa.RecordBatch:
    return pa.record_batch(list(map(exported, batch.columns, types)), batch.schema.names)


def exported_table(table: pa.Table, types: Sequence[SqlType]) -> pa.Table:
    batches = [exported_batch(batch, types) for batch in table.to_batches()]
    return pa.Table.from_batches(batches, exported_schema(table.schema, types))


def exported(array: pa.Array, type: SqlType) -> pa.Array:
    if not type.has_export_form:
        return array
    if not type.is_nested:
        return {UHUGEINT: _decimals, TIMETZ: _times, BIT: _packed_bits}[type](array)
    if type.family is not Family.STRUCT:
        values = exported(array.values, element_of(type))
        own = nested_arrow_type(type, [values.type] if type.is_list else [each.type for each in values.type])
        if not type.is_list:
            values = pa.StructArray.from_arrays(values.flatten(), fields=[own.key_field, own.item_field])
        buffers = array.buffers()[: own.num_buffers]
        return pa.Array.from_buffers(own, len(array), buffers, offset=array.offset, children=[values])
    fields = list(map(exported, array.flatten(), type.children))
    if type.is_union:
        return as_union(fields[0], fields[1:], type.members)
    return pa.StructArray.from_arrays(fields, array.type.names, mask=array.is_null())


def _words(array: pa.Array, width: int) -> np.ndarray:
    """A copy of each value's 64-bit words."""
    words = np.frombuffer(array.buffers()[1] or b"", np.uint64, width * (array.offset + len(array)))
    return words.reshape(-1, width)[array.offset :].copy()


def _like(array: pa.Array, type: pa.DataType, *buffers: np.ndarray) -> pa.Array:
    """An array of these buffers, with the NULLs of `array`."""
    validity = array.is_valid().buffers()[1] if array.null_count else None
    return pa.Array.from_buffers(type, len(array), [validity, *map(pa.py_buffer, buffers)])


def _decimals(array: pa.Array) -> pa.Array:
    words = _words(array, 2)
    words[:, 1] ^= _SIGN
    if np.any((words[:, 1] >= _SIGN) & array.is_valid().to_numpy(zero_copy_only=False)):
        raise ConversionException(
            "A UHUGEINT is too large for Arrow's decimals. Cast it to VARCHAR or DOUBLE"
        )
    return _like(array, array.type, words)


def _times(array: pa.Array) -> pa.Array:
    raw = _words(array.fill_null(0), 1).view(np.int64)
    return _like(array, arrow_type(TIME), (raw >> OFFSET_BITS) - (raw & (1 << OFFSET_BITS) - 1) * 10**6)


def _packed_bits(array: pa.Array) -> pa.Array:
    """Pack bits as DuckDB does: a byte that counts the ones which pad the next, and then the bits."""
    filled = array.fill_null(b"")
    offsets = np.frombuffer(filled.buffers()[1] or bytes(4), np.int32)[filled.offset :][: len(array) + 1]
    digits = np.frombuffer(filled.buffers()[2] or b"", np.uint8)[offsets[0] : offsets[-1]]
    lengths = np.diff(offsets).astype(np.int64)
    padding = -lengths & 7
    ends = np.append(0, np.cumsum(1 + (lengths + padding >> 3)))
    bits = np.insert(digits & 1, np.repeat(offsets[:-1] - offsets[0], 8 + padding), 1)
    packed = np.packbits(bits)
    packed[ends[:-1]] = padding
    return _like(array, pa.binary(), ends.astype(np.int32), packed)
