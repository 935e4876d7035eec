"""Arrow columns as the Python values, and the frames, that DuckDB's client gives."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

from pelton.common.extras import imported
from pelton.kernels.arrow.python_values import python_values
from pelton.kernels.libraries import np, pa
from pelton.operators.few_rows import Delivered, FewRows
from pelton.planner import types
from pelton.planner.common.collector import collector_paused
from pelton.planner.common.naming import unique_names
from pelton.planner.errors import (
    ConversionException,
    InvalidDataError,
    NotImplementedException,
)
from pelton.planner.types import Family, SqlType

_VALUES_AT_A_TIME = 1 << 17
_NULLABLE_DTYPES = {
    types.BOOLEAN: "boolean",
    **{type: f"{'UInt' if type.storage[0] == 'U' else 'Int'}{8 * type.width}" for type in types.INTEGERS},
}


def rows_of(table: pa.Table | pa.RecordBatch, column_types: Sequence[SqlType]) -> list[tuple[Any, ...]]:
    """Convert a table to tuples, a slice at a time so that Ctrl-C is heard in between."""
    rows: list[tuple[Any, ...]] = []
    step = max(_VALUES_AT_A_TIME // len(column_types), 1)
    with collector_paused():
        for start in range(0, table.num_rows, step):
            rows += zip(*map(python_values, table.slice(start, step).columns, column_types), strict=True)
    return rows


def tuples_of(parts: Iterable[Delivered], column_types: Sequence[SqlType]) -> list[tuple[Any, ...]]:
    rows: list[tuple[Any, ...]] = []
    with collector_paused():
        for part in parts:
            rows += part.tuples() if isinstance(part, FewRows) else rows_of(part, column_types)
    return rows


def are_exported(column_types: Sequence[SqlType]) -> bool:
    """Whether users get any of these columns in another Arrow type than the engine holds it in."""
    return any(type.has_export_form for type in column_types)


def arrow_schema(held: pa.Schema, column_types: Sequence[SqlType]) -> pa.Schema:
    is_as_held = not are_exported(column_types)
    return held if is_as_held else to_arrow(pa.Table.from_batches([], held), column_types).schema


def to_arrow(table: pa.Table, column_types: Sequence[SqlType]) -> pa.Table:
    """A table of the engine's, as users get it."""
    if not are_exported(column_types):
        return table
    from pelton.kernels.arrow.exports import exported_table

    return exported_table(table, column_types)


def to_numpy(table: pa.Table, column_types: Sequence[SqlType]) -> dict[str, Any]:
    return dict(zip(unique_names(table.column_names), map(_array, table.columns, column_types), strict=True))


def _array(column: pa.ChunkedArray, type: SqlType) -> Any:
    if type in _NULLABLE_DTYPES and type is not types.HUGEINT:
        values = column.fill_null(pa.scalar(0).cast(column.type)).to_numpy()
    elif type.is_unicode or type.family in (Family.FLOAT, Family.TIMESTAMP, Family.TIMESTAMPTZ):
        values = column.to_numpy()
    else:
        values = _series(imported("pandas", "pandas"), column, type).to_numpy()
    values = values if values.flags.writeable else values.copy()
    return np.ma.array(values, mask=column.is_null().to_numpy()) if column.null_count else values


def unmasked(name: str, array: Any) -> Any:
    """Return an array for a tensor, which would otherwise show the bytes under each NULL as a value."""
    if not hasattr(array, "mask"):
        return array
    if array.dtype.kind != "f":
        raise InvalidDataError(f'The column "{name}" has a NULL, which a tensor of its type can\'t hold')
    return array.filled(float("nan"))


def to_pandas(table: pa.Table, column_types: Sequence[SqlType], *, date_as_object: bool = False) -> Any:
    pandas = imported("pandas", "pandas")
    columns = [
        pandas.Series(python_values(column, type), dtype=object).fillna(pandas.NaT)
        if date_as_object and type is types.DATE
        else _series(pandas, column, type)
        for column, type in zip(table.columns, column_types, strict=True)
    ]
    return pandas.DataFrame(dict(zip(unique_names(table.column_names), columns, strict=True)), copy=False)


def _series(pandas: Any, column: pa.ChunkedArray, type: SqlType) -> Any:
    if type.is_nested:
        values = _objects(
            list(chain.from_iterable(_nested_objects(pandas, each, type) for each in column.chunks))
        )
        values[column.is_null().to_numpy()] = pandas.NA
        return pandas.Series(values)
    if type is types.UHUGEINT:
        return pandas.Series(python_values(column, type), dtype="float64")
    if type is types.BIT:
        return to_arrow(pa.table([column], [""]), [type]).column(0).to_pandas()
    if type.family is Family.DECIMAL or type is types.HUGEINT:
        # Through text, because pyarrow's direct cast doesn't always give the nearest double.
        column = column.cast(pa.string()).cast(pa.float64())
    elif type is types.DATE:
        column = _as_timestamps(column)
    elif type is types.INTERVAL:
        column = pa.chunked_array([_as_durations(column)])
    elif type.family is Family.ENUM:
        categories = pandas.CategoricalDtype(type.members, ordered=True)
        return column.cast(pa.string()).to_pandas().astype(categories)
    elif type in (types.UUID, types.TIME_NS, types.TIMETZ):
        return pandas.Series(python_values(column, type), dtype=object)
    elif column.null_count and type in _NULLABLE_DTYPES:
        return column.to_pandas(types_mapper=lambda _: pandas.api.types.pandas_dtype(_NULLABLE_DTYPES[type]))
    series = column.to_pandas()
    # Without a copy it would be read-only, and users assign to their frames.
    return series.copy() if column.num_chunks == 1 and not type.is_text else series


def _nested_objects(pandas: Any, array: pa.Array, type: SqlType) -> list[Any]:
    """Convert nested values for pandas. A list becomes a NumPy array, masked if it holds a NULL."""
    if not type.is_list:
        return python_values(array, type)
    flat, (element,) = array.flatten(), type.children
    missing = flat.is_null().to_numpy(zero_copy_only=False)
    if element.is_text or element.family is Family.ENUM:
        parts = _nested_objects(pandas, flat, element)
        values = _objects(parts)
    else:
        filled = flat.fill_null(pa.scalar(0).cast(flat.type)) if element in _NULLABLE_DTYPES else flat
        values = _series(pandas, pa.chunked_array([filled]), element).to_numpy().copy()
    ends = np.cumsum(array.value_lengths().fill_null(0).to_numpy())
    spans = list(map(slice, chain([0], ends.tolist()), ends.tolist()))
    lists = _objects(list(map(values.__getitem__, spans)))
    for row in np.unique(np.searchsorted(ends, np.flatnonzero(missing), "right")).tolist():
        lists[row] = np.ma.array(lists[row], mask=missing[spans[row]])
    lists[array.is_null().to_numpy(zero_copy_only=False)] = None
    return list(lists)


def _objects(values: list[Any]) -> Any:
    return np.fromiter(values, object, len(values))


def _as_timestamps(dates: pa.ChunkedArray) -> pa.ChunkedArray:
    try:
        return dates.cast(pa.timestamp("us"))
    except pa.ArrowInvalid:
        raise ConversionException(
            "A DATE is outside the range of pandas' timestamps. Cast it to VARCHAR"
        ) from None


def _as_durations(intervals: pa.ChunkedArray) -> pa.Array:
    try:
        return pa.array(python_values(intervals, types.INTERVAL), pa.duration("us"))
    except pa.ArrowInvalid:
        raise ConversionException(
            "An INTERVAL is too long for a frame's durations. Cast it to VARCHAR"
        ) from None


def to_polars(table: pa.Table, column_types: Sequence[SqlType]) -> Any:
    table = to_arrow(table, column_types)
    for position, type in enumerate(column_types):
        if type is types.INTERVAL:  # Polars has no months.
            durations = _as_durations(table.column(position))
            table = table.set_column(position, table.column_names[position], durations)
        elif type.holds(Family.INTERVAL) or _holds_union(type):
            raise NotImplementedException(f"A {type} in a Polars frame is not supported")
    return imported("polars", "polars").from_arrow(table.rename_columns(unique_names(table.column_names)))


def _holds_union(type: SqlType) -> bool:
    return type.is_union or any(map(_holds_union, type.children))
