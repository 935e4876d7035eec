"""PEP 249 as SQLAlchemy expects it, where a connection's cursors share one transaction that opens itself.

Pelton's own cursors have a transaction each, and commit every statement that is outside BEGIN.
"""

from collections.abc import Iterable
from typing import Any

from pelton.api.connection import Connection, Cursor
from pelton.api.types import Description
from pelton.session.session import Parameters

AUTOCOMMIT = "AUTOCOMMIT"


class DriverConnection:
    """One session of a database. What it lacks, such as `sql`, it takes from its `native` cursor."""

    def __init__(self, database: Connection) -> None:
        self.native = database.cursor()
        self.isolation_level: str | None = None
        # The pool may hand out another connection next time, so a frame is registered for them all.
        self.register, self.unregister = self.native.connection.register, self.native.connection.unregister

    def __getattr__(self, name: str) -> Any:
        # JupySQL would take these for the rows of its last statement, which only a cursor has.
        if name in ("df", "pl"):
            raise AttributeError(f"{name}() is a method of the cursor that execute() returns")
        return getattr(self.native, name)

    def cursor(self) -> "DriverCursor":
        return DriverCursor(self)

    def execute(self, text: str, params: Parameters = None) -> Cursor:
        """Run `text` in this connection's transaction. Each result has a cursor, so several may be open."""
        return self.cursor().execute(text, params)

    def executemany(self, text: str, params: Iterable[Parameters]) -> Cursor:
        return self.cursor().executemany(text, params)

    @property
    def autocommit(self) -> bool:
        return self.isolation_level == AUTOCOMMIT

    @property
    def in_transaction(self) -> bool:
        return self.native._session.names.is_in_transaction


class DriverCursor(Cursor):
    """Streams the rows of its last statement. Closing it cancels that, and leaves the transaction open."""

    def __init__(self, owner: DriverConnection) -> None:
        super().__init__(owner.native, owner.native._session)
        self.owner, self.hides_count = owner, False

    @property
    def description(self) -> Description | None:
        return None if self.hides_count else super().description

    def close(self) -> None:
        self.abort()
        self._is_closed = True

    def _next_cursor(self) -> Cursor:
        super()._next_cursor()
        if not self.owner.autocommit and not self.owner.in_transaction:
            self.owner.begin()
        return self

    def _check_open(self) -> None:
        self.owner.native._check_open()
        super()._check_open()
