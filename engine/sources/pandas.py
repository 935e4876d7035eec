"""pandas frames. A column is converted when a query reads it, without a copy where its layout allows."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from pelton.planner.errors import DataError
from pelton.sources.arrow import ArrowTable

_ROWS_THAT_DECIDE_A_TYPE = 1000


class PandasTable(ArrowTable):
    def __init__(self, name: str, frame: Any) -> None:
        # A shallow copy, so that the columns stay as they were bound.
        self._frame = frame.copy(deep=False)
        self._converted: dict[int, Any] = {}
        types = [self._type(position) for position in range(frame.shape[1])]
        super().__init__(name, pa.schema(zip(map(str, frame.columns), types, strict=True)).empty_table())

    def estimated_rows(self) -> float:
        return len(self._frame)

    def is_stale(self) -> bool:
        return True  # There is no telling whether a frame has been changed in place.

    def selected(self, positions: Sequence[int]) -> pa.Table:
        return pa.table({str(index): self._column(position) for index, position in enumerate(positions)})

    def _type(self, position: int) -> pa.DataType:
        series = self._frame.iloc[:, position]
        if series.dtype != object:
            return self._to_arrow(series.iloc[:0]).type
        head = series.iloc[:_ROWS_THAT_DECIDE_A_TYPE].dropna()
        if len(head) and all(isinstance(value, str) for value in head):
            return pa.large_string()
        return self._column(position).type

    def _column(self, position: int) -> Any:
        if position not in self._converted:
            self._converted[position] = self._to_arrow(self._frame.iloc[:, position])
        return self._converted[position]

    def _to_arrow(self, series: Any) -> Any:
        try:
            array = pa.array(series, from_pandas=True)
        except (pa.ArrowException, OverflowError):
            array = None
        is_text = array is not None and not pa.types.is_binary(array.type)
        if array is None or (not is_text and not all(isinstance(value, bytes) for value in series.dropna())):
            # As in DuckDB, a column of mixed Python objects is read as their text.
            try:
                return pa.array(series.map(str, na_action="ignore"), pa.large_string(), from_pandas=True)
            except (pa.ArrowException, UnicodeError) as error:
                raise DataError(f'Could not read the frame\'s column "{series.name}": {error}') from None
        return array
