"""Arrow streams and datasets, buffered in the caller's thread."""

import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from pelton.common.stats import Tally
from pelton.execution.reader import Reader, ScanRequest
from pelton.io.arrow.sizes import size_of
from pelton.io.arrow.table import ArrowReader, ArrowTable, fields_of
from pelton.io.table import UNKNOWN_ROWS, BaseTable
from pelton.kernels.vectors.vector import BATCH_ROWS
from pelton.memory.table_store import StoredBatch, TableStore, table_of
from pelton.planner.errors import Error, InvalidDataError, InvalidInputException
from pelton.planner.logical.plan import Plan
from pelton.planner.types import SqlType

_MOST_BUFFERED_ROWS = 8 * BATCH_ROWS

Opener = Callable[[Sequence[int]], Iterable[pa.RecordBatch]]


class StreamTable(BaseTable):
    """A table whose `open` gives batches of the chosen columns. A query's result has a `definition`."""

    def __init__(
        self,
        name: str,
        schema: pa.Schema,
        open: Opener,
        types: Sequence[SqlType] | None = None,
        *,
        once: bool = False,
        definition: Callable[[], Plan] | None = None,
    ) -> None:
        self.name, self.fields, self._schema = name, fields_of(schema, types), schema
        self._open, self.is_read_once, self._definition = open, once, definition
        # If set, all the columns are read, and pass through it.
        self.watch: Callable[[Iterable[pa.RecordBatch]], Iterable[pa.RecordBatch]] | None = None

    def estimated_rows(self) -> float:
        return UNKNOWN_ROWS

    def definition(self) -> Plan | None:
        return self._definition() if self._definition else None

    def shared_by(self, scans: int, table_store: TableStore) -> BaseTable:
        if scans == 1 or not self.is_read_once:
            return self
        rows = table_store.keep(self._batches(range(len(self.fields))))
        return _BufferedStream(self, rows, self._schema)

    def readers(self, request: ScanRequest, stats: Tally) -> Iterator[Reader]:
        # The first buffer is small, in case a LIMIT needs no more.
        held: list[pa.RecordBatch] = []
        wanted, rows, size = 1, 0, 0
        failure = None
        try:
            for batch in self._batches(request.positions):
                held.append(batch)
                rows, size = rows + len(batch), size + size_of(batch)
                if rows >= wanted or size >= request.ahead_bytes:
                    yield _reader(request, held, rows, stats)
                    held, wanted, rows, size = [], min(4 * rows, _MOST_BUFFERED_ROWS), 0, 0
        except Error as error:  # The rows before it may be all that is wanted.
            failure = error
        if rows:
            yield _reader(request, held, rows, stats)
        if failure:
            raise failure

    def _batches(self, positions: Sequence[int]) -> Iterable[pa.RecordBatch]:
        if self.watch:
            return (batch.select(positions) for batch in self.watch(self._checked(range(len(self.fields)))))
        return self._checked(positions)

    def _checked(self, positions: Sequence[int]) -> Iterator[pa.RecordBatch]:
        try:
            schema = pa.schema([self._schema.field(position) for position in positions])
            for batch in self._open(positions):
                if batch.schema.types != schema.types:
                    raise InvalidDataError(
                        f'A batch of "{self.name}" does not match its schema: {batch.schema.types}'
                    )
                # Batches may differ in names or nullability, and then wouldn't make a table.
                is_same = batch.schema == schema
                yield batch if is_same else pa.RecordBatch.from_arrays(batch.columns, schema=schema)
        except Error:
            raise
        except Exception as error:
            raise InvalidDataError(f'Reading "{self.name}" failed: {error}') from error


class _BufferedStream(ArrowTable):
    """All the rows of a stream, kept for a query that scans it more than once."""

    def __init__(self, stream: StreamTable, rows: Sequence[StoredBatch], schema: pa.Schema) -> None:
        super().__init__(stream.name, table_of(rows, schema), [field.type for field in stream.fields])
        self._rows = rows  # They hold the memory's reservations.


def _reader(request: ScanRequest, batches: list[pa.RecordBatch], rows: int, stats: Tally) -> Reader:
    reader = ArrowReader(request.columns, pa.Table.from_batches(batches), rows)
    stats.record(splits_total=reader.splits)
    return reader


class _History:
    """What has been read of a stream's object, which may or may not start again when it is reopened."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.opened: pa.RecordBatchReader | None = None
        self.schema: pa.Schema | None = None
        self.was_started = False
        self.rows_in_all: int | None = None


_histories: dict[int, _History] = {}
_kept_alive: list[object] = []


def foreign_stream(name: str, source: Any) -> StreamTable:
    """Wrap an Arrow stream. A reader is read once, and other objects again only if no rows go missing."""
    if id(source) not in _histories:
        _histories[id(source)] = _History()
        try:
            weakref.finalize(source, _histories.pop, id(source), None)
        except TypeError:  # Its id must not pass to another object.
            _kept_alive.append(source)
    history = _histories[id(source)]
    is_reader = isinstance(source, pa.RecordBatchReader)
    if history.schema is None:
        history.opened = None if is_reader else pa.RecordBatchReader.from_stream(source)
        history.schema = (history.opened or source).schema
    spent = InvalidInputException(
        f'The stream "{name}" has been read already. Register a table, or a new stream'
    )

    def open(positions: Sequence[int]) -> Iterator[pa.RecordBatch]:
        with history.lock:
            if history.was_started and (is_reader or history.rows_in_all is None):
                raise spent
            expected, opened = history.rows_in_all or 0, history.opened
            history.was_started, history.rows_in_all, history.opened = True, None, None
        try:
            stream = source if is_reader else opened or pa.RecordBatchReader.from_stream(source)
        except Exception:
            raise spent from None
        rows = 0
        for batch in stream:
            rows += len(batch)
            yield batch.select(positions)
        if rows < expected:
            raise spent
        history.rows_in_all = rows

    return StreamTable(name, history.schema, open, once=True)
