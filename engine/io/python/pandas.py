"""pandas frames. A column is converted when a query reads it, without a copy where its layout allows."""

import contextlib
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from pelton.io.arrow.table import ArrowTable
from pelton.io.python.pandas_objects import UNCONVERTIBLE, array_of
from pelton.kernels.arrow.types import sql_type
from pelton.planner.errors import InvalidDataError
from pelton.planner.types import SqlType
from pelton.planner.types.enums import enum_of

_ROWS_THAT_DECIDE_A_TYPE = 1000
_types_by_dtype: dict[Any, pa.DataType] = {}


class PandasTable(ArrowTable):
    def __init__(self, name: str, frame: Any) -> None:
        # A shallow copy, so that the columns stay as they were bound.
        self._frame = frame.copy(deep=False)
        labels = frame.columns.tolist()
        self._labels = labels if frame.columns.nlevels == 1 and frame.columns.is_unique else None
        self._converted: dict[int, Any] = {}
        dtypes = list(frame.dtypes)
        types = [self._type(position, dtype) for position, dtype in enumerate(dtypes)]
        schema = pa.schema(zip(map(str, labels), types, strict=True))
        super().__init__(name, pa.Table.from_batches([], schema), list(map(_sql_type, dtypes, types)))

    def estimated_rows(self) -> float:
        return len(self._frame)

    def is_stale(self) -> bool:
        return True  # There is no telling whether a frame has been changed in place.

    def selected(self, positions: Sequence[int]) -> pa.Table:
        return pa.table({str(index): self._column(position) for index, position in enumerate(positions)})

    def _type(self, position: int, dtype: Any) -> pa.DataType:
        # Taking a column out of a frame is slow, and most dtypes decide their type alone.
        is_plain = not hasattr(dtype, "categories")
        if is_plain and dtype in _types_by_dtype:
            return _types_by_dtype[dtype]
        series = self._series(position)
        if not _has_objects(series):
            with contextlib.suppress(*UNCONVERTIBLE):
                type = pa.array(series.iloc[:0], from_pandas=True).type
                return _types_by_dtype.setdefault(dtype, type) if is_plain else type
        elif any(isinstance(value, str) for value in series.iloc[:_ROWS_THAT_DECIDE_A_TYPE]):
            return pa.large_string()
        return self._column(position).type

    def _series(self, position: int) -> Any:
        """Take a column, by its label where that is text, which is three times as quick."""
        if self._labels and type(label := self._labels[position]) is str:
            return self._frame[label]
        return self._frame.iloc[:, position]

    def _column(self, position: int) -> Any:
        if position not in self._converted:
            self._converted[position] = _to_arrow(self._series(position))
        return self._converted[position]


def _sql_type(dtype: Any, type: pa.DataType) -> SqlType:
    """Return a column's SQL type. Categories of text keep their order, as an ENUM."""
    categories = list(getattr(dtype, "categories", ()))
    return (
        enum_of(categories) if categories and all(isinstance(c, str) for c in categories) else sql_type(type)
    )


def _has_objects(series: Any) -> bool:
    """Whether only its values can tell its type."""
    categories = getattr(series.dtype, "categories", None)
    if categories is None:
        return bool(series.dtype == object)
    return categories.dtype == object and categories.inferred_type not in ("string", "empty")


def _to_arrow(series: Any) -> Any:
    if not _has_objects(series):
        with contextlib.suppress(*UNCONVERTIBLE):
            return pa.array(series, from_pandas=True)
    try:
        return array_of(series.to_numpy(object), is_column=True)
    except UnicodeError as error:
        raise InvalidDataError(f'Could not read the frame\'s column "{series.name}": {error}') from None
