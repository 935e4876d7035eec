"""The rows of an executed statement that have not been fetched yet."""

from __future__ import annotations

import struct
from collections import deque
from collections.abc import Generator, Iterator, Sequence

from pelton.api import python_rows
from pelton.api.fetching import Row
from pelton.api.result import Result
from pelton.api.streaming import BatchStream
from pelton.api.types import Description, described
from pelton.kernels.arrow.layout import ArrowColumn
from pelton.kernels.libraries import pa
from pelton.operators.few_rows import Delivered, FewRows, StoredRows, as_batch
from pelton.planner.types import BIGINT, SqlType
from pelton.session.query import deferred_schema

_ROWS_CONVERTED_AT_ONCE = 2048
_COUNT = "Count"


class PendingRows:
    """Steps through rows in bounded memory. Closing or dropping it cancels their query."""

    def __init__(self, result: Result | None = None, written: int | None = None) -> None:
        """Run `result` as far as its first rows. Without one, the row is the count of those `written`."""
        self.rowcount = -1 if written is None else written
        self.has_result = result is not None
        self.types: Sequence[SqlType] = [BIGINT] if result is None else result._types
        self._converted: deque[Row] = deque()
        self._query = _count_row(written) if result is None else result._batches(for_tuples=True)
        self._names, self._schema = [_COUNT], _count_schema
        if result is not None:
            self._names, self._schema = result.columns, deferred_schema(result._shape(), result._zone)
        self._batches: BatchStream[Delivered] = BatchStream(self._query, None)
        self._batch: Delivered | None = None if result is None else next(self._batches, None)

    @property
    def description(self) -> Description | None:
        return described(self._names, self.types) if self.has_result or self.rowcount >= 0 else None

    @property
    def schema(self) -> pa.Schema:
        return self._schema()

    def tuples(self, wanted: int) -> list[Row]:
        rows: list[Row] = []
        while len(rows) < wanted and (batch := self._coming()):
            if not self._converted:
                next_rows = batch.slice(0, max(wanted - len(rows), _ROWS_CONVERTED_AT_ONCE))
                self._converted.extend(python_rows.tuples_of([next_rows], self.types))
            count = min(wanted - len(rows), len(self._converted))
            rows += [self._converted.popleft() for _ in range(count)]
            self._batch = batch.slice(count)
        return rows

    def table(self, wanted: int | None = None) -> pa.Table:
        return pa.Table.from_batches(list(self.batches(wanted)), self.schema)

    def batches(self, wanted: int | None = None) -> Iterator[pa.RecordBatch]:
        return map(as_batch, self.parts(wanted))

    def parts(self, wanted: int | None = None) -> Iterator[Delivered]:
        while wanted != 0 and (batch := self._coming()):
            self._converted.clear()
            taken = batch.slice(0, wanted)
            self._batch, wanted = batch.slice(len(taken)), wanted and wanted - len(taken)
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
        self._batch = None

    def _coming(self) -> Delivered | None:
        """Return the next rows without taking them, or None if none is left."""
        while not self._batch:
            if (batch := next(self._batches, None)) is None:
                return None
            self._batch = batch
        return self._batch


def _count_schema() -> pa.Schema:
    return pa.schema([(_COUNT, pa.int64())])


def _count_row(count: int | None) -> Generator[Delivered, None, None]:
    if count is not None:
        column = ArrowColumn((None, (0, BIGINT.width)), is_valid_text=True)
        yield FewRows(StoredRows(struct.pack("q", count), [column], [BIGINT], 1, _count_schema), range(1))
