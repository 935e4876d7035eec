"""Appenders, which gather rows and then change a table with one statement."""

import copy
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

from pelton.api.executing import Executing
from pelton.api.result import Result
from pelton.api.scripts import last_step, parsed_script
from pelton.api.spelling import listed, name_parts, name_sql, type_sql
from pelton.kernels.compiler.store import CompileTally
from pelton.kernels.library import library
from pelton.planner.binder.scope.schemas import found_name
from pelton.planner.errors import DataWarning, InvalidInputException
from pelton.planner.logical.coercion import cast, converted
from pelton.planner.logical.values import literal
from pelton.planner.parser import syntax
from pelton.planner.types import SqlType, cast_can_fail
from pelton.session.catalog import StatementCatalog
from pelton.session.composing import Held
from pelton.session.session import Session

_BUFFER, _DATA = "appender_buffer", "appender_data"
_ROWS_CONVERTED_AT_ONCE = 20_000


class Appender:
    """Rows that `flush` applies, as does the end of a `with` block that doesn't raise."""

    __module__ = "pelton"
    _unflushed = 0

    def __init__(self, session: Session, dml: str, columns: Mapping[str, object], source: str | None) -> None:
        if not columns:
            raise InvalidInputException("An appender needs at least one column")
        if [type(each.node) for each in parsed_script(session, dml)] != [syntax.Changing]:
            raise InvalidInputException("An appender runs one INSERT, UPDATE, DELETE or MERGE")
        self._session, self._dml, self._width = session, dml, len(columns)
        self._source, self._rows = source or f"FROM {_BUFFER}", list[tuple[object, ...]]()
        # Converted rows wait in a temporary table of another session, apart from the user's transaction.
        self._staging = Executing(Session(session.database, is_primary=False))
        declared = listed(f"{name_sql(name)} {type_sql(type)}" for name, type in columns.items())
        self._staging.sql(f"CREATE TEMP TABLE {_BUFFER} ({declared})")
        self._types = self._staging.sql(f"FROM {_BUFFER}")._types  # type: ignore[union-attr]

    def append_row(self, *values: object) -> None:
        if len(values) != self._width:
            raise InvalidInputException(f"A row of this appender has {self._width} values, not {len(values)}")
        self._rows.append(tuple(map(self._checked, values, self._types)))
        self._unflushed += 1
        if len(self._rows) >= _ROWS_CONVERTED_AT_ONCE:
            self._convert()

    def append_rows(self, rows: Iterable[Sequence[object]]) -> None:
        for row in rows:
            if isinstance(row, str | bytes | Mapping) or not isinstance(row, Iterable):
                raise InvalidInputException(f"A row must be a sequence of values, not {row!r}")
            self.append_row(*row)

    def flush(self) -> None:
        """Apply all the rows, or if that raises, none. Either way the appender is then empty."""
        try:
            self._convert()
            rows = self._run(self._source, {_BUFFER: Held(self._staging.sql(f"FROM {_BUFFER}"))})
            self._run(self._dml, {_DATA: Held(rows)})
        finally:
            self.clear()

    def clear(self) -> None:
        """Drop the rows that have not been flushed."""
        self._rows, self._unflushed = [], 0
        self._staging.sql(f"TRUNCATE {_BUFFER}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, raised: object, *_: object) -> None:
        self.clear() if raised else self.flush()

    def __del__(self) -> None:
        if self._unflushed:
            message = f"An appender was dropped with {self._unflushed:,} rows that were never flushed"
            warnings.warn(message, DataWarning, stacklevel=2)

    def _checked(self, value: object, type: SqlType) -> object:
        """Raise now if the column can't hold a value, so that only its row is refused."""
        given = literal(value)
        if cast_can_fail(given.type, type) and converted(given, type) is None:
            self._session.planning(CompileTally(), lambda: library().evaluate(cast(given, type)))
        return copy.deepcopy(value) if given.type.is_nested else value

    def _convert(self) -> None:
        rows, self._rows = self._rows, []
        try:
            self._staging._executed_for_each(
                f"INSERT INTO {_BUFFER} VALUES ({listed('?' * self._width)})", rows
            )
        except BaseException:
            self.clear()  # Or a later flush would apply only the rows before the bad one.
            raise

    def _run(self, text: str, held: Mapping[str, Held]) -> Any:
        query = last_step(self._session, text, None, held, holds_sources=True).query
        return Result(self._session, query) if query else None


def _generated_columns(session: Session, parts: Sequence[str]) -> list[str]:
    catalog = StatementCatalog(session, {})
    table = catalog.relation(found_name(parts[:-1], parts[-1], catalog))
    return [field.name for field in getattr(table, "fields", ()) if field.formula]


def table_appender(
    db: Any, table: str, columns: Sequence[str] | None, action: str, key: Sequence[str] | None
) -> Appender:
    target, action = name_sql(*name_parts(table)), str(action).lower()
    if action not in ("insert", "upsert", "update", "delete"):
        raise InvalidInputException(f"action must be insert, upsert, update or delete, not {action!r}")
    if bool(key) != (action in ("update", "delete")):
        raise InvalidInputException("Give key, the columns that pick the rows, for update and delete alone")
    chosen = columns or (key if action == "delete" else None)
    shape = db.sql(f"SELECT {listed(map(name_sql, chosen)) if chosen else '*'} FROM {target}")
    generated = () if chosen else _generated_columns(db._session, name_parts(table))
    types = {
        name: type for name, type in zip(shape.columns, shape.types, strict=True) if name not in generated
    }
    keys = [name.lower() for name in key or ()]
    if not set(keys) <= set(map(str.lower, types)):
        raise InvalidInputException(f"Each column of the key must be one of the appender's: {listed(types)}")
    matched = " AND ".join(f"target.{name} = {_DATA}.{name}" for name in map(name_sql, keys))
    changes = listed(f"{name_sql(n)} = {_DATA}.{name_sql(n)}" for n in types if n.lower() not in keys)
    if action == "update" and not changes:
        raise InvalidInputException("An appender that updates needs a column beside its key")
    statements = {
        "insert": f"INSERT INTO {target} BY NAME FROM {_DATA}",
        "upsert": f"INSERT OR REPLACE INTO {target} BY NAME FROM {_DATA}",
        "update": f"UPDATE {target} AS target SET {changes} FROM {_DATA} WHERE {matched}",
        "delete": f"DELETE FROM {target} AS target USING {_DATA} WHERE {matched}",
    }
    return Appender(db._session, statements[action], types, None)
