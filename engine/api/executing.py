"""The part of a connection that runs SQL, and steps through the rows of what it last executed."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from pelton.api import python_rows
from pelton.api.arguments import also_called, whole_number
from pelton.api.fetching import Fetching, Row
from pelton.api.pending import PendingRows
from pelton.api.result import Result
from pelton.api.scripts import last_step
from pelton.api.types import Description
from pelton.api.variables import caller_variables
from pelton.kernels.libraries import pa
from pelton.operators.few_rows import Delivered
from pelton.planner.errors import ConnectionException, InvalidInputException
from pelton.planner.types import SqlType
from pelton.session.session import Parameters, Session

if TYPE_CHECKING:
    import pandas

    from pelton.api.statements import Statement

_ROWS_IN_A_VECTOR = 2048


class Executing(Fetching):
    arraysize = 1
    _is_closed = False
    _pending: PendingRows | None = None

    def __init__(self, session: Session) -> None:
        self._session = session

    @also_called(query="text")
    def sql(self, text: str | Statement, params: Parameters = None, *, alias: str = "") -> Result | None:
        """Run every statement but a final query, which is bound and returned.

        A list of `params` is the last statement's. Of a dict, each statement takes those that it names.
        """
        self._check_open()
        result, _ = self._last_outcome(text, params)
        if result and alias:
            result.alias = alias
        return result

    query = from_query = sql

    @property
    def description(self) -> Description | None:
        """The columns of what was last executed, as PEP 249 describes them."""
        return self._pending.description if self._pending else None

    @property
    def rowcount(self) -> int:
        """How many rows were written by what was last executed, or -1."""
        return self._pending.rowcount if self._pending else -1

    def fetchone(self) -> Row | None:
        """Return the next row, or None if there is no more."""
        return next(iter(self._unfetched().tuples(1)), None)

    def fetchmany(self, size: int | None = None) -> list[Row]:
        """Return the next `size` rows, or as many as are left."""
        return self._unfetched().tuples(self.arraysize if size is None else size)

    fetch_df = Fetching.df

    def fetch_df_chunk(self, vectors_per_chunk: int = 1, *, date_as_object: bool = False) -> pandas.DataFrame:
        """Return the next rows as a pandas frame, with 2,048 of them for each vector."""
        rows, vectors = self._unfetched(), whole_number("vectors_per_chunk", vectors_per_chunk, 0)
        return python_rows.to_pandas(
            rows.table(vectors * _ROWS_IN_A_VECTOR), rows.types, date_as_object=date_as_object
        )

    def complete(self) -> None:
        """Run what was last executed to its end, and drop its rows."""
        deque(self._pending.parts() if self._pending else (), maxlen=0)

    def abort(self) -> None:
        """Cancel the rest of what was last executed."""
        if self._pending:
            self._pending.close()

    def _rows(self) -> tuple[pa.Table, Sequence[SqlType]]:
        rows = self._unfetched()
        return rows.table(), rows.types

    def _delivered(self) -> tuple[Sequence[Delivered], Sequence[SqlType]]:
        rows = self._unfetched()
        return list(rows.parts()), rows.types

    def _stream(self) -> tuple[pa.Schema, Iterator[pa.RecordBatch], Sequence[SqlType]]:
        rows = self._unfetched()
        return rows.schema, rows.handed_over(), rows.types

    def _executed(self, text: str | Statement, params: Parameters) -> PendingRows:
        """Run a script as far as its first rows, so that most errors are raised here."""
        return PendingRows(*self._last_outcome(text, params))

    def _last_outcome(self, text: str | Statement, params: Parameters) -> tuple[Result | None, int | None]:
        session = self._session
        query, written, _ = last_step(session, _text_of(text), params, caller_variables(session.settings))
        return Result(session, query) if query else None, written

    def _executed_for_each(self, text: str | Statement, params: Iterable[Parameters] | None) -> PendingRows:
        if not isinstance(params, Iterable):
            raise InvalidInputException(f"executemany() needs a list of rows of parameters, not {params!r}")
        last = PendingRows()

        def execute_one(own: Parameters) -> int:
            nonlocal last
            deque(last.parts(), maxlen=0)
            last = self._executed(text, own)
            return last.rowcount

        from pelton.api.bulk import run_many

        counts = [
            count for count in run_many(self._session, _text_of(text), params, execute_one) if count >= 0
        ]
        if counts and not last.has_result:
            return PendingRows(written=sum(counts))
        last.rowcount = sum(counts) if counts else -1
        return last

    def _unfetched(self) -> PendingRows:
        self._check_open()
        if self._pending is None:
            raise InvalidInputException("No open result set: call execute() before fetching rows")
        return self._pending

    def _check_open(self) -> None:
        if self._is_closed:
            raise ConnectionException(f"The {type(self).__name__.lower()} is closed")
        self._session.check_open()


def _text_of(statement: Any) -> Any:
    return statement if isinstance(statement, str) else getattr(statement, "query", statement)
