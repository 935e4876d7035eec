"""PEP 249: the cursor, and the module's own types and constructors."""

import datetime as dt
import struct
import sys
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from types import FrameType
from typing import TYPE_CHECKING, Any, Self

import pyarrow as pa

from pelton.api import python_rows
from pelton.api.bulk import run_many
from pelton.api.scripts import last_of, run_script
from pelton.api.streaming import BatchStream
from pelton.api.variables import variables_of
from pelton.planner.errors import ProgrammingError
from pelton.planner.types import BIGINT, Family, SqlType
from pelton.session.commands import end_transaction
from pelton.session.session import Parameters, Session

if TYPE_CHECKING:
    import pandas
    import polars

Row = tuple[Any, ...]

_ROWS_CONVERTED_AT_ONCE = 2048


class TypeCode(str):
    """The name of a column's SQL type, which also equals the group that it is in, such as NUMBER."""

    family: Family

    @classmethod
    def of(cls, type: SqlType) -> Self:
        code = cls(type)
        code.family = type.family
        return code


class _TypeGroup:
    def __init__(self, *families: Family) -> None:
        self._families = families

    def __eq__(self, other: object) -> bool:
        return other is self or (isinstance(other, TypeCode) and other.family in self._families)

    def __hash__(self) -> int:
        return hash(self._families)


STRING = _TypeGroup(Family.TEXT, Family.JSON, Family.ENUM, Family.BIT)
BINARY = _TypeGroup(Family.BLOB)
NUMBER = _TypeGroup(Family.INTEGER, Family.UHUGEINT, Family.DECIMAL, Family.FLOAT)
DATETIME = _TypeGroup(Family.DATE, Family.TIME, Family.TIMETZ, Family.TIMESTAMP, Family.TIMESTAMPTZ)
ROWID = _TypeGroup()

Date, Time, Timestamp, Binary = dt.date, dt.time, dt.datetime, bytes
DateFromTicks, TimestampFromTicks = dt.date.fromtimestamp, dt.datetime.fromtimestamp


def TimeFromTicks(ticks: float) -> dt.time:
    return dt.datetime.fromtimestamp(ticks).time()


def _described(names: Iterable[str], types: Iterable[SqlType]) -> list[Row]:
    return [
        (name, TypeCode.of(type), None, None, None, None, None)
        for name, type in zip(names, types, strict=True)
    ]


_NO_COUNT = pa.RecordBatch.from_arrays([pa.nulls(0, pa.int64())], ["Count"])
_COUNT_DESCRIPTION = _described(["Count"], [BIGINT])


def _count_row(count: int) -> Iterator[pa.RecordBatch]:
    """Make a change's one row only if it is fetched. `pa.array` would import pandas."""
    column = pa.Array.from_buffers(pa.int64(), 1, [None, pa.py_buffer(struct.pack("q", count))])
    yield pa.RecordBatch.from_arrays([column], schema=_NO_COUNT.schema)


class Cursor:
    """Steps through a query's rows in bounded memory. Closing it, or executing again, cancels the query."""

    rowcount: int
    description: list[Row] | None
    _batch: pa.RecordBatch
    _types: list[SqlType]

    def __init__(self, connection: Any, session: Session) -> None:
        self.connection, self._session, self.arraysize = connection, session, 1
        self._is_closed = False
        self._query: Generator[pa.RecordBatch, None, None] | None = None
        self._reset()

    def execute(self, text: str, params: Parameters = None) -> Self:
        return self._execute(text, params, sys._getframe(1))

    def executemany(self, text: str, params: Iterable[Parameters]) -> Self:
        return self._execute_many(text, params, sys._getframe(1))

    def fetchone(self) -> Row | None:
        return next(iter(self.fetchmany(1)), None)

    def fetchmany(self, size: int | None = None) -> list[Row]:
        self._check_rows()
        wanted, rows = self.arraysize if size is None else size, list[Row]()
        while len(rows) < wanted and self._has_rows():
            if not self._converted:
                next_rows = pa.table(self._batch.slice(0, max(wanted - len(rows), _ROWS_CONVERTED_AT_ONCE)))
                self._converted.extend(python_rows.rows_of(next_rows, self._types))
            count = min(wanted - len(rows), len(self._converted))
            rows += [self._converted.popleft() for _ in range(count)]
            self._batch = self._batch.slice(count)
        return rows

    def fetchall(self) -> list[Row]:
        return python_rows.rows_of(self._rest(), self._types)

    def to_arrow_table(self) -> pa.Table:
        """Return the rows that haven't been fetched. `df` and `pl` give the same rows."""
        return python_rows.to_arrow(self._rest(), self._types)

    def _rest(self) -> pa.Table:
        self._check_rows()
        table = pa.Table.from_batches([self._batch, *self._batches])
        self._batch = self._batch.slice(len(self._batch))
        self._converted.clear()
        return table

    def df(self) -> "pandas.DataFrame":
        return python_rows.to_pandas(self._rest(), self._types)

    def pl(self) -> "polars.DataFrame":
        return python_rows.to_polars(self._rest(), self._types)

    def setinputsizes(self, sizes: object) -> None:
        """Does nothing, as PEP 249 allows."""

    def setoutputsize(self, size: object, column: object = None) -> None:
        """Does nothing, as PEP 249 allows."""

    def commit(self) -> None:
        """End the transaction that BEGIN has opened on this cursor, if any."""
        self._check_open()
        end_transaction(self._session, commits=True)

    def rollback(self) -> None:
        """Undo the transaction that BEGIN has opened on this cursor, if any."""
        self._check_open()
        end_transaction(self._session, commits=False)

    def close(self) -> None:
        """Cancel the query. A cursor with its own session also rolls back, and drops temporary tables."""
        self._reset()
        if not self._session.is_primary:
            self._session.names.clear()
        self._is_closed = True

    def __iter__(self) -> Iterator[Row]:
        return self

    def __next__(self) -> Row:
        if (row := self.fetchone()) is None:
            raise StopIteration
        return row

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _execute(self, text: str, params: Parameters, caller: FrameType) -> Self:
        """Run a script as far as its first rows, so that most errors are raised here."""
        self._check_open()
        self._reset()
        result, written, _ = last_of(run_script(self._session, text, params, variables_of(caller)))
        if result:
            self._query = result._batches()
            self._batches = BatchStream(self._query, None)
            self._show(
                next(self._batches, None) or pa.RecordBatch.from_pylist([], result._held_schema),
                result._types,
            )
        if written is not None:
            self._count(written, is_shown=not result)
        return self

    def _execute_many(self, text: str, params: Iterable[Parameters], caller: FrameType) -> Self:
        self._check_open()
        self._reset()

        def execute_one(own: Parameters) -> int:
            deque(self._batches, maxlen=0)
            return self._execute(text, own, caller).rowcount

        if counts := [count for count in run_many(self._session, text, params, execute_one) if count >= 0]:
            self._count(sum(counts), is_shown=not self._query)
        return self

    def _count(self, written: int, *, is_shown: bool) -> None:
        self.rowcount = written
        if is_shown:
            self._batches, self._batch = BatchStream(_count_row(written), None), _NO_COUNT
            self._types, self.description = [BIGINT], list(_COUNT_DESCRIPTION)

    def _show(self, first: pa.RecordBatch, types: list[SqlType]) -> None:
        self._batch, self._types = first, types
        self.description = _described(first.schema.names, types)

    def _reset(self) -> None:
        if self._query:
            self._query.close()
        self.description, self._batch, self._types, self.rowcount = None, None, [], -1
        self._query, self._batches = None, BatchStream(iter(()), None)
        self._converted: deque[Row] = deque()

    def _has_rows(self) -> bool:
        """Tell whether any row is left, and leave the next ones in `_batch`."""
        while not len(self._batch):
            if (batch := next(self._batches, None)) is None:
                return False
            self._batch = batch
        return True

    def _check_open(self) -> None:
        if self._is_closed:
            raise ProgrammingError("The cursor is closed")
        self._session.check_open()

    def _check_rows(self) -> None:
        self._check_open()
        if self.description is None:
            raise ProgrammingError("There are no rows to fetch, since no query has been executed")
