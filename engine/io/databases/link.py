"""One ADBC connection.

A driver's calls block, so a thread of the link's own makes them. The caller waits in Python, where an
interrupt reaches it, and can work on one batch while the next is fetched.
"""

import re
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing, suppress
from functools import partial
from queue import SimpleQueue
from typing import Any, Self, TypeVar

import pyarrow as pa

from pelton.planner.common.interrupts import awaited
from pelton.planner.errors import (
    CatalogException,
    ConstraintException,
    ConversionException,
    Error,
    IOException,
)

Outcome = TypeVar("Outcome")
_Call = tuple[Callable[[], Any], Future[Any]]

# PostgreSQL tells the kind of a failure by its SQLSTATE, unless rows have come already. SQLite's driver has
# only words.
_KINDS: dict[str, type[Error]] = {
    r"SQLSTATE: 23|constraint failed|cannot store \w+ value": ConstraintException,
    r"SQLSTATE: 22|datatype mismatch|would overflow": ConversionException,
    r"SQLSTATE: (42P0[17]|42703|42809|3F000|2BP01)|no such (table|column)|use DROP": CatalogException,
}
_PREAMBLE = r"(?s)^.*?\b(ERROR|FATAL):  |^([A-Z_]+: )?(\[\w+\] )?(Failed to [\w ]+: )?"
_APPENDIX = r"(?s)\s*(\nLINE \d+:|\n[Qq]uery( was)?:|\. SQLSTATE:).*"


class Link:
    """A connection that commits each statement, unless it is sent BEGIN. Closing it rolls that back."""

    def __init__(self, label: str, open_database: Callable[[], Any]) -> None:
        """Connect to the ADBC database that `open_database` gives as a context. Errors call it `label`."""
        import adbc_driver_manager

        self._label, self._adbc = label, adbc_driver_manager
        self._calls: SimpleQueue[_Call | None] = SimpleQueue()
        self._handles, self._statement_handles = ExitStack(), ExitStack()
        self._connection: Any = None
        self._statement: Any = None
        self._latest: Future[Any] = Future()
        self._thread = threading.Thread(
            target=_serve,
            args=(self._calls, self._statement_handles, self._handles),
            name="pelton-database",
            daemon=True,
        )
        self._end = weakref.finalize(self, self._calls.put, None)
        self._thread.start()
        try:
            awaited(self._submit(partial(self._connect, open_database)))
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Disconnect. A call that is under way is cancelled if the driver can, and else left to end."""
        is_idle = self._latest.done()
        if not is_idle and (statement := self._statement):
            with suppress(self._adbc.Error):
                statement.cancel()
        self._end()
        if is_idle:
            self._thread.join()

    def run(self, sql: str, values: pa.RecordBatch | None = None) -> int:
        """Run a statement, once for each row of `values`, and return how many rows it has changed."""
        return awaited(self._submit(partial(self._update, sql, values, {})))

    def finish(self, sql: str) -> None:
        """Run a statement whatever interrupts come, as COMMIT must be if its outcome is to be known."""
        self._submit(partial(self._update, sql, None, {})).result()

    def append_to_temporary(self, table: str, rows: pa.RecordBatch) -> None:
        """Add rows to a temporary table by the driver's bulk ingestion."""
        keys = self._adbc.StatementOptions
        options = {
            keys.INGEST_TARGET_TABLE.value: table,
            keys.INGEST_MODE.value: self._adbc.INGEST_OPTION_MODE_APPEND,
            keys.INGEST_TEMPORARY.value: "true",
        }
        awaited(self._submit(partial(self._update, None, rows, options)))

    def rows(self, sql: str, *values: str) -> list[tuple[Any, ...]]:
        """Return the few rows of a query about the database itself."""
        bound = one_row([pa.array([value]) for value in values])
        columns = (batch.columns for batch in self.batches(sql, bound, {}))
        return [row for each in columns for row in zip(*(part.to_pylist() for part in each), strict=True)]

    def batches(
        self, sql: str, values: pa.RecordBatch | None, options: dict[str, str]
    ) -> Iterator[pa.RecordBatch]:
        stream = awaited(self._submit(partial(self._query, sql, values, options)))
        coming = self._submit(partial(next, stream, None))
        while (batch := awaited(coming)) is not None:
            coming = self._submit(partial(next, stream, None))
            yield batch

    def _submit(self, call: Callable[[], Outcome]) -> Future[Outcome]:
        self._latest = future = Future[Outcome]()
        self._calls.put((partial(self._translated, call), future))
        return future

    def _translated(self, call: Callable[[], Outcome]) -> Outcome:
        try:
            return call()
        except (self._adbc.Error, pa.ArrowException, OSError) as error:
            told = str(error)
        kind = next((kind for signs, kind in _KINDS.items() if re.search(signs, told)), IOException)
        raise kind(f"{self._label}: {re.sub(_APPENDIX, '', re.sub(_PREAMBLE, '', told, count=1)).strip()}")

    def _connect(self, open_database: Callable[[], Any]) -> None:
        database = self._handles.enter_context(open_database())
        self._connection = self._handles.enter_context(self._adbc.AdbcConnection(database))

    def _prepared(self, sql: str | None, values: pa.RecordBatch | None, options: dict[str, str]) -> Any:
        self._statement_handles.close()
        statement = self._statement_handles.enter_context(self._adbc.AdbcStatement(self._connection))
        self._statement = statement
        if sql:
            statement.set_sql_query(sql)
        if options:
            statement.set_options(**options)
        if values is not None:
            statement.bind(values)
        return statement

    def _update(self, sql: str | None, values: pa.RecordBatch | None, options: dict[str, str]) -> int:
        return int(self._prepared(sql, values, options).execute_update())

    def _query(
        self, sql: str, values: pa.RecordBatch | None, options: dict[str, str]
    ) -> Iterator[pa.RecordBatch]:
        handle, _ = self._prepared(sql, values, options).execute_query()
        reader = pa.RecordBatchReader.from_stream(handle)
        self._statement_handles.enter_context(closing(reader))
        return (batch for batch in reader)


def one_row(values: Sequence[pa.Array]) -> pa.RecordBatch | None:
    """Make the parameters of one execution from arrays of one value each."""
    return pa.record_batch(list(values), list(map(str, range(len(values))))) if values else None


def _serve(calls: SimpleQueue[_Call | None], statement: ExitStack, connection: ExitStack) -> None:
    with connection, statement:
        while call := calls.get():
            try:
                call[1].set_result(call[0]())
            except BaseException as error:
                call[1].set_exception(error)
            del call  # It holds the link, which must be free to be collected.
