"""pandas frames. A column is converted when a query reads it, without a copy where its layout allows."""

import contextlib
import datetime as dt
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa

from pelton.kernels.vectors.arrow_types import sql_type
from pelton.planner.enums import enum_of
from pelton.planner.errors import DataError
from pelton.planner.types import MAX_DECIMAL_PRECISION, SqlType
from pelton.sources.arrow import ArrowTable

_ROWS_THAT_DECIDE_A_TYPE = 1000
_UNCONVERTIBLE = (pa.ArrowException, ArithmeticError, TypeError, ValueError)

# The first that fits a class is its kind: a bool is an int too, and a datetime is a date.
_KINDS: dict[type, Any] = {
    bool: (bool, np.bool_),
    dt.timedelta: (dt.timedelta, np.timedelta64),
    int: (int, np.integer),
    float: (float, np.floating),
    bytes: (bytes, bytearray),
    dt.datetime: (dt.datetime, np.datetime64),
    dt.date: dt.date,
    str: str,
    list: (list, tuple, np.ndarray),
}


class PandasTable(ArrowTable):
    def __init__(self, name: str, frame: Any) -> None:
        # A shallow copy, so that the columns stay as they were bound.
        self._frame = frame.copy(deep=False)
        self._converted: dict[int, Any] = {}
        types = [self._type(position) for position in range(frame.shape[1])]
        schema = pa.schema(zip(map(str, frame.columns), types, strict=True))
        super().__init__(name, schema.empty_table(), list(map(_sql_type, frame.dtypes, types)))

    def estimated_rows(self) -> float:
        return len(self._frame)

    def is_stale(self) -> bool:
        return True  # There is no telling whether a frame has been changed in place.

    def selected(self, positions: Sequence[int]) -> pa.Table:
        return pa.table({str(index): self._column(position) for index, position in enumerate(positions)})

    def _type(self, position: int) -> pa.DataType:
        series = self._frame.iloc[:, position]
        if series.dtype != object:
            with contextlib.suppress(*_UNCONVERTIBLE):
                return pa.array(series.iloc[:0], from_pandas=True).type
        elif any(isinstance(value, str) for value in series.iloc[:_ROWS_THAT_DECIDE_A_TYPE]):
            return pa.large_string()
        return self._column(position).type

    def _column(self, position: int) -> Any:
        if position not in self._converted:
            self._converted[position] = _to_arrow(self._frame.iloc[:, position])
        return self._converted[position]


def _sql_type(dtype: Any, type: pa.DataType) -> SqlType:
    """Categories of text keep their order, as an ENUM."""
    categories = list(getattr(dtype, "categories", ()))
    return (
        enum_of(categories) if categories and all(isinstance(c, str) for c in categories) else sql_type(type)
    )


def _to_arrow(series: Any) -> Any:
    if series.dtype != object:
        with contextlib.suppress(*_UNCONVERTIBLE):
            return pa.array(series, from_pandas=True)
    values = np.array(series, dtype=object)
    present = series.notna().to_numpy(bool)
    values[~present] = None
    kinds = set(map(_kind, set(map(type, values[present]))))
    with contextlib.suppress(*_UNCONVERTIBLE):
        if (array := _of_kinds(values, kinds)) is not None:
            return array
    # As in DuckDB, a column of mixed Python objects is read as their text.
    try:
        return pa.array([None if value is None else str(value) for value in values], pa.large_string())
    except UnicodeError as error:
        raise DataError(f'Could not read the frame\'s column "{series.name}": {error}') from None


def _kind(cls: type) -> type:
    return next((kind for kind, classes in _KINDS.items() if issubclass(cls, classes)), cls)


def _of_kinds(values: Any, kinds: set[type]) -> Any:
    """None for a mixture. pyarrow would force one to its first value's type, and cut a datetime to a date."""
    if kinds == {dt.date, dt.datetime}:
        values = [dt.datetime(v.year, v.month, v.day) if _kind(type(v)) is dt.date else v for v in values]
        kinds = {dt.datetime}
    if kinds == {dt.datetime} and any(getattr(value, "tzinfo", None) for value in values):
        return pa.array(values, pa.timestamp("us", "UTC"))
    if kinds == {dict} and len({frozenset(value) for value in values if value is not None}) > 1:
        return _maps(values)
    if not kinds or not kinds <= {int, float, Decimal}:
        return pa.array(values, from_pandas=True) if len(kinds) <= 1 else None
    with contextlib.suppress(*_UNCONVERTIBLE):
        return pa.array(values)
    with contextlib.suppress(*_UNCONVERTIBLE):
        if kinds == {int}:
            whole = [None if value is None else int(value) for value in values]
            return pa.array(whole, pa.decimal128(MAX_DECIMAL_PRECISION))
    return pa.array([None if value is None else float(value) for value in values], pa.float64())


def _maps(values: Any) -> Any:
    """Dictionaries are structs only if they all have the same keys."""
    entries = [None if value is None else list(value.items()) for value in values]
    keys, items = zip(*[entry for row in entries for entry in row or ()], strict=True)
    return pa.array(
        entries, pa.map_(pa.array(keys).type, pa.array(items, from_pandas=True).type), from_pandas=True
    )
