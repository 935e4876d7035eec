"""Arrow columns as the Python values, and the frames, that DuckDB's client gives."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from pelton.kernels.vectors.python_values import python_values
from pelton.planner import types
from pelton.planner.errors import DataError, InterfaceError
from pelton.planner.types import Family, SqlType
from pelton.sources.reader import unique_names

_VALUES_AT_A_TIME = 1 << 17
_NULLABLE_DTYPES = {
    types.BOOLEAN: "boolean",
    **{type: f"{'UInt' if type.storage[0] == 'U' else 'Int'}{8 * type.width}" for type in types.INTEGERS},
}


def rows_of(table: pa.Table, column_types: Sequence[SqlType]) -> list[tuple[Any, ...]]:
    """Converts a slice at a time, so that Ctrl-C is heard in between."""
    rows: list[tuple[Any, ...]] = []
    step = max(_VALUES_AT_A_TIME // len(column_types), 1)
    for start in range(0, table.num_rows, step):
        rows += zip(*map(python_values, table.slice(start, step).columns, column_types), strict=True)
    return rows


def to_pandas(table: pa.Table, column_types: Sequence[SqlType]) -> Any:
    pandas = optional_import("pandas")
    columns = [
        _series(pandas, column, type) for column, type in zip(table.columns, column_types, strict=True)
    ]
    return pandas.DataFrame(dict(zip(unique_names(table.column_names), columns, strict=True)), copy=False)


def _series(pandas: Any, column: pa.ChunkedArray, type: SqlType) -> Any:
    if type.family is Family.DECIMAL or type is types.HUGEINT:
        # Through text, because pyarrow's direct cast doesn't always give the nearest double.
        column = column.cast(pa.string()).cast(pa.float64())
    elif type is types.DATE:
        column = _as_timestamps(column)
    elif type is types.INTERVAL:
        column = pa.chunked_array([_as_durations(column)])
    elif type is types.UUID:
        return pandas.Series(python_values(column, type), dtype=object)
    elif column.null_count and type in _NULLABLE_DTYPES:
        return column.to_pandas(types_mapper=lambda _: pandas.api.types.pandas_dtype(_NULLABLE_DTYPES[type]))
    series = column.to_pandas()
    # Without a copy it would be read-only, and users assign to their frames.
    return series.copy() if column.num_chunks == 1 and not type.is_text else series


def _as_timestamps(dates: pa.ChunkedArray) -> pa.ChunkedArray:
    try:
        return dates.cast(pa.timestamp("us"))
    except pa.ArrowInvalid:
        raise DataError("A DATE is outside the range of pandas' timestamps. Cast it to VARCHAR") from None


def _as_durations(intervals: pa.ChunkedArray) -> pa.Array:
    try:
        return pa.array(python_values(intervals, types.INTERVAL), pa.duration("us"))
    except pa.ArrowInvalid:
        raise DataError("An INTERVAL is too long for a frame's durations. Cast it to VARCHAR") from None


def to_polars(table: pa.Table, column_types: Sequence[SqlType]) -> Any:
    for position, type in enumerate(column_types):
        if type is types.INTERVAL:  # Polars has no months.
            durations = _as_durations(table.column(position))
            table = table.set_column(position, table.column_names[position], durations)
    return optional_import("polars").from_arrow(table.rename_columns(unique_names(table.column_names)))


def optional_import(name: str) -> Any:
    try:
        return __import__(name)
    except ImportError:
        raise InterfaceError(f"This needs {name}, which is not installed: pip install {name}") from None
