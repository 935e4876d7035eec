"""A result's first few rows, which become tuples without pyarrow. A short script then never imports it."""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias, cast

from pelton.kernels.arrow.layout import ArrowColumn, ArrowLayout, Extent
from pelton.kernels.compiler.memory import I128, window
from pelton.kernels.libraries import pa
from pelton.kernels.vectors.buffers import HeapBuffer
from pelton.kernels.vectors.raw import FLOAT_FORMATS, nearest_python_value, vector_of
from pelton.planner import types
from pelton.planner.logical.expressions import Literal
from pelton.planner.physical import pipelines as p
from pelton.planner.physical.cut import PhysicalPlan
from pelton.planner.types import Family, SqlType

Delivered: TypeAlias = "pa.RecordBatch | FewRows"

# For more values than this, Arrow is quicker, once it is imported.
MOST_VALUES = 1024

_AS_STORED = {
    **dict(zip((types.TINYINT, types.SMALLINT, types.INTEGER, types.BIGINT), "bhiq", strict=True)),
    **dict(zip((types.UTINYINT, types.USMALLINT, types.UINTEGER, types.UBIGINT), "BHIQ", strict=True)),
    **{type: FLOAT_FORMATS[type.width][1:] for type in (types.FLOAT, types.DOUBLE)},
}
_MOMENTS = {types.DATE: "i", types.TIMESTAMP: "q"}
_TEXTS = (types.VARCHAR, types.JSON, types.BLOB)
_PLAIN = frozenset([*_AS_STORED, *_MOMENTS, *_TEXTS, types.BOOLEAN, types.HUGEINT])


def are_plain(column_types: Sequence[SqlType]) -> bool:
    return all(type in _PLAIN or type.family is Family.DECIMAL for type in column_types)


class FewRows:
    """The rows in `span` of those that lie in `content` in Arrow's layout. Their types `are_plain`."""

    def __init__(self, stored: StoredRows, span: range) -> None:
        self._stored, self._span = stored, span

    def __len__(self) -> int:
        return len(self._span)

    def slice(self, start: int, length: int | None = None) -> FewRows:
        return FewRows(self._stored, self._span[start:][:length])

    def tuples(self) -> list[tuple[Any, ...]]:
        content, columns, column_types, _, _ = self._stored
        values = [_values(content, *pair, self._span) for pair in zip(columns, column_types, strict=True)]
        return list(zip(*values, strict=True))

    def to_arrow(self) -> pa.RecordBatch:
        from pelton.kernels.arrow.arrays import array_in
        from pelton.operators.delivery import copied

        content, columns, column_types, rows, schema = self._stored
        memory = copied(pa.py_buffer(content))  # Arrow's own memory is aligned.
        arrays = [array_in(memory, *pair, rows) for pair in zip(columns, column_types, strict=True)]
        return pa.RecordBatch.from_arrays(arrays, schema=schema()).slice(self._span.start, len(self))


class StoredRows(NamedTuple):
    content: bytes
    columns: Sequence[ArrowColumn]
    types: Sequence[SqlType]
    rows: int
    schema: Callable[[], pa.Schema]


def constant_row(plan: PhysicalPlan) -> list[Literal] | None:
    """Return the values of a query whose planning has folded it to one row, which then needs no task."""
    match plan.stages:
        case [
            p.Stage([p.Pipeline(p.ReadValues(_, [()]), [p.Project(outputs)])], p.Deliver(columns, 0, None))
        ]:
            values = list(map(dict(outputs).get, columns))
            return cast(list[Literal], values) if all(type(each) is Literal for each in values) else None
    return None


def row_of(values: Sequence[Literal], schema: Callable[[], pa.Schema]) -> FewRows | None:
    layout = ArrowLayout([vector_of([each.value], each.type) for each in values])
    columns = layout.write(memory := HeapBuffer.of(layout.size))
    stored = StoredRows(
        bytes(window(memory, layout.size)), columns, [each.type for each in values], 1, schema
    )
    return FewRows(stored, range(1)) if all(each.is_valid_text for each in columns) else None


def as_batch(rows: Delivered) -> pa.RecordBatch:
    return rows.to_arrow() if isinstance(rows, FewRows) else rows


def _values(content: bytes, column: ArrowColumn, type: SqlType, span: range) -> Sequence[Any]:
    validity, *others = column.buffers
    data, *heap = (start for start, _ in cast(list[Extent], others))
    values: Sequence[Any]
    if code := _AS_STORED.get(type) or _MOMENTS.get(type):
        values = struct.unpack_from(f"{len(span)}{code}", content, data + span.start * type.width)
    elif type is types.BOOLEAN:
        values = _bits(content, data, span)
    elif heap:
        ends = struct.unpack_from(f"{len(span) + 1}i", content, data + 4 * span.start)
        values = list(map(content[heap[0] :].__getitem__, map(slice, ends, ends[1:])))
        values = list(map(bytes.decode, values)) if type.is_unicode else values
    else:
        starts = range(data + I128.width * span.start, data + I128.width * span.stop, I128.width)
        values = [int.from_bytes(content[at : at + I128.width], "little", signed=True) for at in starts]
    if validity:
        pairs = zip(values, _bits(content, validity[0], span), strict=True)
        values = [value if is_valid else None for value, is_valid in pairs]
    if type in _MOMENTS or type.family is Family.DECIMAL:
        return [nearest_python_value(value, type) for value in values]
    return values


def _bits(content: bytes, start: int, span: range) -> list[bool]:
    return [content[start + (row >> 3)] >> (row & 7) & 1 == 1 for row in span]
