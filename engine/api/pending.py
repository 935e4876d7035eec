"""The rows of an executed statement that have not been fetched yet."""

import struct
from collections import deque
from collections.abc import Generator, Iterator, Sequence

import pyarrow as pa

from pelton.api import python_rows
from pelton.api.fetching import Row
from pelton.api.result import Result
from pelton.api.streaming import BatchStream
from pelton.api.types import Description, described
from pelton.planner.types import BIGINT, SqlType

_ROWS_CONVERTED_AT_ONCE = 2048
_NO_COUNT = pa.RecordBatch.from_arrays([pa.nulls(0, pa.int64())], ["Count"])


class PendingRows:
    """Steps through rows in bounded memory. Closing or dropping it cancels their query."""

    def __init__(self, result: Result | None = None, written: int | None = None) -> None:
        """Run `result` as far as its first rows. Without one, the row is the count of those `written`."""
        self.rowcount = -1 if written is None else written
        self.has_result = result is not None
        self.types: Sequence[SqlType] = [BIGINT] if result is None else result._types
        self._converted: deque[Row] = deque()
        self._query = _count_row(written) if result is None else result._batches()
        self._batches, self._batch = BatchStream(self._query, None), _NO_COUNT
        if result is not None:
            self._batch = next(self._batches, None) or pa.RecordBatch.from_pylist([], result._held_schema)

    @property
    def description(self) -> Description | None:
        return described(self.schema.names, self.types) if self.has_result or self.rowcount >= 0 else None

    @property
    def schema(self) -> pa.Schema:
        return self._batch.schema

    def tuples(self, wanted: int) -> list[Row]:
        rows: list[Row] = []
        while len(rows) < wanted and self._has_rows():
            if not self._converted:
                next_rows = pa.table(self._batch.slice(0, max(wanted - len(rows), _ROWS_CONVERTED_AT_ONCE)))
                self._converted.extend(python_rows.rows_of(next_rows, self.types))
            count = min(wanted - len(rows), len(self._converted))
            rows += [self._converted.popleft() for _ in range(count)]
            self._batch = self._batch.slice(count)
        return rows

    def table(self, wanted: int | None = None) -> pa.Table:
        return pa.Table.from_batches(list(self.batches(wanted)), self.schema)

    def batches(self, wanted: int | None = None) -> Iterator[pa.RecordBatch]:
        while wanted != 0 and self._has_rows():
            self._converted.clear()
            taken = self._batch.slice(0, wanted)
            self._batch, wanted = self._batch.slice(len(taken)), wanted and wanted - len(taken)
            yield taken

    def handed_over(self) -> Iterator[pa.RecordBatch]:
        """Give the rest of the rows to a reader, which keeps them whatever is executed next."""
        rest = object.__new__(PendingRows)
        vars(rest).update(vars(self))
        self._query = _count_row(None)
        self.close()
        return rest.batches()

    def close(self) -> None:
        self._query.close()
        self._batches, self._converted = BatchStream(iter(()), None), deque()
        self._batch = self._batch.slice(len(self._batch))

    def _has_rows(self) -> bool:
        """Tell whether any row is left, and leave the next ones in `_batch`."""
        while not len(self._batch):
            if (batch := next(self._batches, None)) is None:
                return False
            self._batch = batch
        return True


def _count_row(count: int | None) -> Generator[pa.RecordBatch, None, None]:
    """Make a change's one row only if it is fetched. `pa.array` would import pandas."""
    if count is not None:
        column = pa.Array.from_buffers(pa.int64(), 1, [None, pa.py_buffer(struct.pack("q", count))])
        yield pa.RecordBatch.from_arrays([column], schema=_NO_COUNT.schema)
