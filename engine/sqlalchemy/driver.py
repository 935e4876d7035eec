"""PEP 249 as SQLAlchemy expects it, where a connection's cursors share one transaction that opens itself.

Pelton's own cursors have a transaction each, and commit every statement that is outside BEGIN.
"""

import sys
from collections.abc import Iterable, Sequence
from types import FrameType
from typing import Any

from pelton.api.connection import Connection
from pelton.api.dbapi import Cursor, Row
from pelton.session.session import Parameters

AUTOCOMMIT = "AUTOCOMMIT"
# These pass on the SQL of others, so their variables are never the tables that it means.
_INTERMEDIARIES = ("IPython", "pandas", "pelton", "polars", "sql", "sqlalchemy")


class DriverConnection:
    """One session of a database. What it lacks, such as `register`, it takes from the `native` connection."""

    def __init__(self, native: Connection) -> None:
        self.native = native
        self.isolation_level: str | None = None
        self._own = native.cursor()

    def __getattr__(self, name: str) -> Any:
        # JupySQL would take these for the rows of its last statement, which only a cursor has.
        if name in ("df", "pl"):
            raise AttributeError(f"{name}() is a method of the cursor that execute() returns")
        return getattr(self.native, name)

    def cursor(self) -> "DriverCursor":
        return DriverCursor(self)

    def execute(self, text: str, params: Parameters = None) -> Cursor:
        """Run `text` in this connection's transaction. Each result has a cursor, so several may be open."""
        return self._begun_cursor()._execute(text, params, _caller())

    def executemany(self, text: str, params: Iterable[Parameters]) -> Cursor:
        return self._begun_cursor()._execute_many(text, params, _caller())

    @property
    def autocommit(self) -> bool:
        return self.isolation_level == AUTOCOMMIT

    @property
    def in_transaction(self) -> bool:
        return self._own._session.names.is_in_transaction

    def begin(self) -> None:
        self._own.execute("BEGIN")

    def commit(self) -> None:
        self._own.commit()

    def rollback(self) -> None:
        self._own.rollback()

    def close(self) -> None:
        self._own.close()

    def _begun_cursor(self) -> Cursor:
        self._own._check_open()
        if not self.autocommit and not self.in_transaction:
            self.begin()
        return Cursor(self.native, self._own._session)


class DriverCursor:
    """Streams the rows of its last statement. Closing it cancels that, and leaves the transaction open."""

    def __init__(self, connection: DriverConnection) -> None:
        self.connection, self.arraysize = connection, 1
        self._rows = Cursor(connection.native, connection._own._session)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._rows, name)

    def execute(self, text: str, params: Parameters = None) -> "DriverCursor":
        self.close()
        self._rows = self.connection.execute(text, params)
        return self

    def executemany(self, text: str, params: Iterable[Parameters]) -> "DriverCursor":
        self.close()
        self._rows = self.connection.executemany(text, params)
        return self

    def fetchmany(self, size: int | None = None) -> Sequence[Row]:
        return self._rows.fetchmany(self.arraysize if size is None else size)

    def hide_rows(self) -> None:
        self._rows.description = None

    def close(self) -> None:
        self._rows._reset()

    def __enter__(self) -> "DriverCursor":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _caller() -> FrameType:
    """Find the frame whose variables the SQL may name as tables."""
    frame = sys._getframe()
    while frame.f_back and str(frame.f_globals.get("__name__")).partition(".")[0] in _INTERMEDIARIES:
        frame = frame.f_back
    return frame
