"""Connections and their cursors."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from pelton.api.arguments import also_called
from pelton.api.fetching import Row
from pelton.api.functions import Functions
from pelton.api.pending import PendingRows
from pelton.api.readers import Readers
from pelton.api.result import Result
from pelton.api.spelling import name_sql, type_sql
from pelton.api.types import DuckDBPyType, TypeBuilders
from pelton.io.filesystem.listing import Files, anchored
from pelton.io.objects import as_patterns, table_of
from pelton.kernels.compiler.store import CompileTally
from pelton.planner.errors import InvalidInputException, NotImplementedException
from pelton.session.database import Database
from pelton.session.session import Parameters, Session
from pelton.session.transactions.entries import Entry
from pelton.udf.options import is_chosen

if TYPE_CHECKING:
    from pelton.api.appender import Appender
    from pelton.api.statements import Statement
    from pelton.partials.gathering import Partials
    from pelton.partials.partial import Partial

_NO_PROFILES = "Use explain(analyze=True), or a result's stats"
# The calls of DuckDB's connection that Pelton lacks, and what to do instead.
LACKING = {
    "enable_profiling": _NO_PROFILES,
    "disable_profiling": _NO_PROFILES,
    "get_profiling_information": _NO_PROFILES,
    "query_progress": "Connect with progress=True for a bar",
    "enum_type": "As in DuckDB, use CREATE TYPE, and then type(name)",
}


class Connection(Readers, Functions, TypeBuilders):
    """Tables, functions, settings and workers. Safe to share between threads. Make one with `connect`."""

    __module__ = "pelton"

    def __init__(self, database: Database) -> None:
        with database.lock:
            super().__init__(Session(database, is_primary=not database.connections))
            self._database = database
            database.connections += 1

    def cursor(self) -> "Cursor":
        """Open a PEP 249 cursor, with a transaction, temporary tables and variables of its own."""
        self._check_open()
        return Cursor(self, Session(self._database, is_primary=False))

    duplicate = cursor

    @also_called(query="text", parameters="params")
    def execute(self, text: "str | Statement", params: Parameters = None) -> "Cursor":
        """Execute `text` in the connection's own transaction, and return a cursor over its rows.

        Until the next `execute`, the connection's own `fetchall` and the like step through the same rows.
        """
        cursor = self._next_cursor()
        return cursor._showing(cursor._executed(text, params))

    @also_called(query="text", parameters="params")
    def executemany(self, text: "str | Statement", params: Iterable[Parameters] | None = None) -> "Cursor":
        """Execute `text` once for each row of `params`."""
        cursor = self._next_cursor()
        return cursor._showing(cursor._executed_for_each(text, params))

    def _next_cursor(self) -> "Cursor":
        self._check_open()
        self._pending = None
        return Cursor(self, self._session)

    def begin(self) -> Self:
        """Open a transaction, as BEGIN does."""
        self.sql("BEGIN")
        return self

    def commit(self) -> Self:
        """End the transaction that BEGIN has opened, if any. Without one, each statement is its own."""
        self._check_open()
        from pelton.session.writing import end_transaction

        end_transaction(self._session, commits=True)
        return self

    def rollback(self) -> Self:
        """Undo the transaction that BEGIN has opened, if any. Files that were written stay."""
        self._check_open()
        from pelton.session.writing import end_transaction

        end_transaction(self._session, commits=False)
        return self

    def checkpoint(self) -> Self:
        """Run CHECKPOINT."""
        self.sql("CHECKPOINT")
        return self

    @also_called(view_name="name", python_object="source")
    def register(self, name: str, source: object, *, filesystem: object = None) -> Self:
        """Name paths, a frame, an Arrow table, dataset or stream, a Result or a Source, as a view of it.

        Paths are those of `filesystem`, if one of pyarrow's or fsspec's is given. What a connection
        registers, all its cursors see. What a `cursor()` registers is its own.
        """
        self._check_name(name)

        def checked() -> object:
            found = source
            if patterns := as_patterns(source):
                found = Files(list(map(anchored, patterns)) if filesystem is None else patterns, filesystem)
            elif filesystem is not None:
                raise InvalidInputException(f"A filesystem goes with paths, not with {type(source).__name__}")
            table_of(name, found)
            return found

        self._register(name, self._session.planning(CompileTally(), checked))
        return self

    @also_called(view_name="name")
    def unregister(self, name: str) -> Self:
        """Forget a registered name, if there is one."""
        self._check_name(name)
        self._register(name, None)
        return self

    def _register(self, name: str, source: object) -> None:
        self._session.names.register(name, None if source is None else Entry(name, source))

    def _check_name(self, name: object) -> None:
        self._check_open()
        if not isinstance(name, str) or not name:
            raise InvalidInputException(f"A table's name must be text, not {name!r}")

    def append(self, table_name: str, df: object, *, by_name: bool = False) -> Self:
        """Insert a frame's rows into a table. Its columns go by their positions, unless `by_name`."""
        self.from_df(df)._into("INSERT INTO {}" + " BY NAME" * bool(by_name), table_name)
        return self

    def appender(
        self,
        table: str,
        *,
        columns: Sequence[str] | None = None,
        action: str = "insert",
        key: Sequence[str] | None = None,
    ) -> "Appender":
        """Gather rows to insert or upsert, or to update or delete by the columns of a `key`."""
        from pelton.api.appender import table_appender

        return table_appender(self, table, columns, action, key)

    def query_appender(
        self, dml: str, columns: Mapping[str, object], *, source: str | None = None
    ) -> "Appender":
        """Gather rows with these names and types, for a change that reads them as `appender_data`.

        With `source`, it reads that query's rows instead, in which the gathered ones are `appender_buffer`.
        """
        from pelton.api.appender import Appender

        self._check_open()
        return Appender(self._session, dml, columns, source)

    def extract_statements(self, query: str) -> "list[Statement]":
        """Split a script into its statements, and run none."""
        from pelton.api.statements import statements_of

        self._check_open()
        return statements_of(query)

    def get_table_names(self, query: str, *, qualified: bool = False) -> set[str]:
        """Return the tables that a script names, which needn't exist. A view stands for its own tables."""
        from pelton.api.statements import table_names_in

        self._check_open()
        return table_names_in(self._session, query, qualified=qualified)

    def type(self, type_str: str) -> DuckDBPyType:
        """The type of this name, which may be one that CREATE TYPE has made."""
        return self._relation(f"SELECT NULL::{type_sql(type_str)}", (), "QUERY").types[0]

    dtype = sqltype = type

    def string_type(self, collation: str = "") -> DuckDBPyType:
        """VARCHAR. A collation is no part of a type here, so give it with COLLATE."""
        if collation:
            raise NotImplementedException(
                "A type with a collation is not supported. Use COLLATE in the query"
            )
        return DuckDBPyType(str)

    def install_extension(self, extension: str, **options: object) -> None:
        """Run INSTALL, which accepts only what is built in, such as json, excel and httpfs."""
        if options.get("repository") and options.get("repository_url"):
            raise InvalidInputException("Give repository or repository_url, and not both")
        self.sql(f"INSTALL {name_sql(extension)}")

    def load_extension(self, extension: str) -> None:
        """Run LOAD, which accepts only what is built in, such as json, excel and httpfs."""
        self.sql(f"LOAD {name_sql(extension)}")

    def register_filesystem(self, filesystem: Any) -> None:
        """Have the URLs with one of its protocols read from and written to one of fsspec's file systems."""
        protocol = getattr(filesystem, "protocol", "abstract")
        if protocol == "abstract":
            raise InvalidInputException(
                f"Expected one of fsspec's file systems, with a protocol, not {filesystem!r}"
            )
        protocols = [protocol] if isinstance(protocol, str) else protocol
        self._database.set_filesystems({**self._database.filesystems, **dict.fromkeys(protocols, filesystem)})

    def unregister_filesystem(self, name: str) -> None:
        """Forget the file system that has this protocol."""
        known = self._database.filesystems
        if name not in known:
            raise InvalidInputException(f"No file system is registered for {name!r}")
        self._database.set_filesystems({key: each for key, each in known.items() if each is not known[name]})

    def list_filesystems(self) -> list[str]:
        """Return the first protocol of each registered file system."""
        firsts = {id(each): protocol for protocol, each in reversed(list(self._database.filesystems.items()))}
        return list(reversed(firsts.values()))

    def filesystem_is_registered(self, name: str) -> bool:
        return name in self._database.filesystems

    def merge(self, partials: "Partials", *, on_conflict: str = "error") -> "Partial":
        """Merge partial results, or the files that hold them, into another. Nothing is finalized.

        With on_conflict="drop", an input that is unreadable, doesn't match or repeats a label is left out.
        """
        from pelton.partials.merging import merge

        return merge(self._session, partials, drops=is_chosen("on_conflict", on_conflict, "error", "drop"))

    def finalize(self, partial: "Partials") -> Result:
        """Return the answer of the query that one partial result, or each of a list, is a part of."""
        from pelton.partials.merging import finalize

        return Result(self._session, *finalize(self._session, partial))

    def interrupt(self) -> None:
        """From another thread, cancel what is being planned or run, which raises OperationalError."""
        self._database.interrupt()

    def close(self) -> None:
        """End the workers and free the memory. Rows that were fetched stay valid."""
        with self._database.lock:
            self._database.connections -= not self._is_closed
            self._is_closed, is_last = True, not self._database.connections
        if is_last:
            self._database.close()
        self._pending = None
        self._session.names.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _lacking(name: str, remedy: str) -> Any:
    def refuse(self: Connection, *arguments: object, **keywords: object) -> None:
        raise NotImplementedException(f"{name}() is not supported. {remedy}")

    refuse.__name__, refuse.__doc__ = name, f"Not supported. {remedy}."
    return refuse


for _name, _remedy in LACKING.items():
    setattr(Connection, _name, _lacking(_name, _remedy))


class Cursor(Connection):
    """Steps through a query's rows in bounded memory. Closing it, or executing again, cancels the query.

    It has all the methods of its connection.
    """

    __module__ = "pelton"

    def __init__(self, connection: Connection, session: Session) -> None:
        self.connection: Connection = getattr(connection, "connection", connection)
        self._database, self._session = session.database, session
        self._has_own_session = session is not self.connection._session

    def _next_cursor(self) -> "Cursor":
        self._check_open()
        self.abort()
        self._pending = None
        return self

    def _showing(self, rows: PendingRows) -> Self:
        self._pending = rows
        if not self._has_own_session:
            self.connection._pending = rows
        return self

    def _register(self, name: str, source: object) -> None:
        # Threads often have a cursor each, and register their frames under one name.
        if self._has_own_session:
            self._session.names.register_privately(name, source)
        else:
            super()._register(name, source)

    def _check_open(self) -> None:
        self.connection._check_open()
        super()._check_open()

    def setinputsizes(self, sizes: object) -> None:
        """Do nothing, as PEP 249 allows."""

    def setoutputsize(self, size: object, column: object = None) -> None:
        """Do nothing, as PEP 249 allows."""

    def interrupt(self) -> None:
        """From another thread, cancel the queries that are running in this cursor's session."""
        self._database.interrupt_queries_of(self._session.names)

    def close(self) -> None:
        """Cancel the query. A cursor with its own session also rolls back, and drops temporary tables."""
        self.abort()
        self._pending, self._is_closed = None, True
        if self._has_own_session:
            self._session.names.clear()

    def __iter__(self) -> Iterator[Row]:
        return self

    def __next__(self) -> Row:
        if (row := self.fetchone()) is None:
            raise StopIteration
        return row
