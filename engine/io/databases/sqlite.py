"""A SQLite file."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from urllib.parse import quote

import pyarrow as pa

from pelton.common.extras import imported
from pelton.io.databases import sqlite_types
from pelton.io.databases.columns import SAMPLE_ROWS, Relation, RemoteColumn, Transfer, identifier
from pelton.io.databases.connector import Connector, Description, Selection, Target
from pelton.io.databases.link import Link, one_row
from pelton.io.databases.queries import query_for
from pelton.kernels.arrow.types import arrow_type
from pelton.planner.errors import ConversionException, IOException, NotImplementedException
from pelton.planner.logical.catalog import MAIN
from pelton.planner.logical.expressions import Column, Comparison
from pelton.planner.logical.tables import Field
from pelton.planner.types import BIGINT, Family, Raw, SqlType

_BATCH_ROWS = 16_384
_LOCK_WAIT_MILLISECONDS = 5000
# The values of `hidden` in `table_xinfo`, for a virtual table's own columns and for the first generated kind.
_HIDDEN, _GENERATED = 1, 2


class Sqlite(Connector):
    type = "sqlite"

    def __init__(self, path: str, *, is_read_only: bool, as_text: bool) -> None:
        self._driver = imported("adbc_driver_sqlite", "sqlite")
        if path in ("", ":memory:") or "://" in path:
            raise NotImplementedException("A SQLite database must be a local file")
        self.path = os.path.abspath(os.path.expanduser(path))
        self.is_read_only, self._as_text = is_read_only, as_text

    def link(self) -> Link:
        return self._opened("ro")

    @contextmanager
    def transaction(self) -> Iterator[Link]:
        """Write, with a reader open for longer if the file has a write-ahead log.

        The last connection to close deletes the log, unless it only reads. The driver's copy of SQLite
        can't see the locks of another in this process, such as Python's, which would go on writing to it.
        """
        with ExitStack() as links:
            if has_log := os.path.exists(f"{self.path}-wal"):
                links.enter_context(self.link()).rows("PRAGMA schema_version")
            link = links.enter_context(self._opened("rw"))
            link.run("BEGIN IMMEDIATE")
            yield link
            if has_log:
                with suppress(IOException):  # The rows are committed, whether or not they leave the log.
                    link.finish("PRAGMA wal_checkpoint(PASSIVE)")

    def _opened(self, mode: str) -> Link:
        if mode != "rwc" and not os.path.isfile(self.path):
            raise IOException(f'The SQLite file "{self.path}" was not found')
        uri = f"file:{quote(os.fsencode(self.path))}?mode={mode}"
        link = Link(f'SQLite "{self.path}"', partial(self._driver.connect, uri))
        link.run(f"PRAGMA busy_timeout = {_LOCK_WAIT_MILLISECONDS}")
        return link

    def attach(self) -> str:
        is_new = not self.is_read_only and not os.path.exists(self.path)
        if is_new and not os.access(os.path.dirname(self.path), os.W_OK):
            raise IOException(f'"{self.path}" can\'t be created, since its folder is missing or read-only')
        with self._opened("rwc" if is_new else "ro") as link:
            self.contents(link)
        return MAIN

    def contents(self, link: Link) -> dict[str, list[Relation]]:
        found = link.rows(
            "SELECT name, type = 'view' FROM sqlite_master "
            r"WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\'"
        )
        return {MAIN: [Relation(MAIN, name, bool(is_view)) for name, is_view in found]}

    def describe(self, link: Link, relation: Relation) -> Description:
        is_utf8 = link.rows("PRAGMA encoding") == [("UTF-8",)]
        listed = link.rows(
            'SELECT name, type, "notnull", pk, hidden FROM pragma_table_xinfo(?)', relation.name
        )
        columns = []
        for name, declared, is_required, place_in_key, hidden in listed:
            if hidden == _HIDDEN:
                continue
            facts = bool(is_required), bool(place_in_key), hidden >= _GENERATED
            column = RemoteColumn(name, declared, sqlite_types.TEXT, *facts, is_untyped=True)
            if not self._as_text:
                # SQLite says BLOB of a view's column that has no one affinity, whatever it holds.
                told = "" if relation.is_view and declared == "BLOB" else declared
                candidates = sqlite_types.candidates(told, is_utf8=is_utf8)
                transfer = _fitting(link, relation, column, candidates) if candidates[1:] else candidates[0]
                is_untyped = len(candidates) > 1 and transfer.type.family is not Family.DECIMAL
                column = column._replace(transfer=transfer, is_untyped=is_untyped)
            columns.append(column)
        return Description(columns, None)

    def fetch(self, link: Link, selection: Selection) -> Iterator[pa.RecordBatch]:
        parameters, columns = _Parameters(), selection.columns
        query = query_for(selection, parameters, "substr(quote({0}), 1, 60)")
        # The driver takes its types from the first values, so a row that has the right ones goes ahead.
        first = [sqlite_types.first_value(column.transfer) for column in columns] or ["0"]
        first += ["''"] * any(column.transfer.misfit for column in columns)
        batches = link.batches(
            f"SELECT {', '.join(first)} UNION ALL SELECT * FROM ({query})",
            one_row(parameters),
            {self._driver.StatementOptions.BATCH_ROWS.value: str(_BATCH_ROWS)},
        )
        for number, batch in enumerate(batches):
            yield batch if number else batch.slice(1)

    def check_name(self, name: str) -> None:
        """SQLite keeps a name of any length."""

    def declaration(self, field: Field) -> str:
        return sqlite_types.declaration(field)

    def sent_type(self, type: SqlType, declared: str) -> SqlType:
        return sqlite_types.sent_type(type)

    def insert(
        self, link: Link, relation: Relation, targets: Sequence[Target], batches: Iterable[pa.RecordBatch]
    ) -> int:
        names = ", ".join(identifier(target.name) for target in targets)
        sql = f"INSERT INTO {relation.sql} ({names}) VALUES ({', '.join(map(_placeholder, targets))})"
        return sum(
            link.run(sql, pa.record_batch(list(map(_storable, targets, batch.columns)), batch.schema.names))
            for batch in batches
        )


def _placeholder(target: Target) -> str:
    """A decimal is sent as text, which a column without a declared type would keep as it is."""
    return "CAST(? AS NUMERIC)" if target.type.family is Family.DECIMAL and not target.declared else "?"


def _storable(target: Target, values: pa.Array) -> pa.Array:
    try:
        return sqlite_types.storable(values, target.type)
    except pa.ArrowInvalid as error:
        raise ConversionException(f'SQLite can\'t store a value of column "{target.name}": {error}') from None


def _fitting(
    link: Link, relation: Relation, column: RemoteColumn, candidates: Sequence[Transfer]
) -> Transfer:
    """Choose the first way of reading a column that loses none of its first values."""
    counts = ", ".join(f"total({each.misfit.format('value') or 0})" for each in candidates)
    values = f"SELECT {column.sql} AS value FROM {relation.sql} AS t WHERE {column.sql} IS NOT NULL"
    ((sampled, *misfits),) = link.rows(f"SELECT count(*), {counts} FROM ({values} LIMIT {SAMPLE_ROWS})")
    if not sampled and sqlite_types.WITHOUT_VALUES in candidates:
        return sqlite_types.WITHOUT_VALUES
    return next((each for each, count in zip(candidates, misfits, strict=True) if not count), candidates[0])


class _Parameters(list[pa.Array]):
    def compared(self, operand: str, comparison: Comparison, column: Column, value: Raw) -> str | None:
        if not self._added(column, [value]):
            return None
        # The planner makes `n <= 2` of `n < 2.7`, which must not hide a 2.5 that is among the integers.
        if column.type is BIGINT and comparison is Comparison.LESS_OR_EQUAL:
            return f"{operand} < ? + 1"
        return f"{operand} {comparison.value} ?"

    def among(self, operand: str, column: Column, values: Sequence[Raw]) -> str | None:
        return f"{operand} IN ({', '.join('?' * len(values))})" if self._added(column, values) else None

    def keep(self, count: int) -> None:
        del self[count:]

    def _added(self, column: Column, values: Sequence[Raw]) -> bool:
        if any(value != value for value in values):  # SQLite would bind NULL for NaN.
            return False
        self.extend(pa.array([value], arrow_type(column.type)) for value in values)
        return True
