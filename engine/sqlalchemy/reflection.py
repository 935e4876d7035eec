"""The half of the dialect that answers SQLAlchemy's inspector."""

from collections import defaultdict
from collections.abc import Callable, Collection
from typing import Any

from sqlalchemy import exc
from sqlalchemy.engine import Connection
from sqlalchemy.engine.default import DefaultDialect
from sqlalchemy.engine.reflection import ObjectKind, ObjectScope, cache

from pelton.planner.logical.catalog import TEMPORARY
from pelton.session.listings.survey import SYSTEM
from pelton.sqlalchemy import descriptions
from pelton.sqlalchemy.listings import Listings, Relation, Row

# Is given a relation's rows of some listing, its own row, and the schema as it was asked for.
Describe = Callable[[list[Row], Row, str | None], Any]


def _reflectors(method: str, subject: str | None, describe: Describe) -> tuple[Any, Any]:
    """Make the `method` for one table, and that for many, which reads the listing of `subject` once."""

    def of_many(
        self: DefaultDialect,
        connection: Connection,
        *,
        schema: str | None = None,
        filter_names: Collection[str] | None = None,
        kind: ObjectKind = ObjectKind.ANY,
        scope: ObjectScope = ObjectScope.ANY,
        **kw: Any,
    ) -> list[tuple[tuple[str | None, str], Any]]:
        listings, rows = Listings(connection, schema), defaultdict(list)
        for row in listings.rows(subject) if subject else ():
            rows[row["table_oid"]].append(row)
        return [
            ((schema, name), describe(rows[oid], own, schema))
            for name, oid, own in listings.relations(kind, scope, filter_names)
        ]

    def of_one(
        self: DefaultDialect, connection: Connection, table_name: str, schema: str | None = None, **kw: Any
    ) -> Any:
        for _, described in of_many(self, connection, schema=schema, filter_names=[table_name]):
            return described
        raise _missing(table_name, schema)

    # The inspector's cache tells methods apart by their names.
    of_one.__name__ = method
    return cache(of_one), of_many


class Reflection(DefaultDialect):
    get_columns, get_multi_columns = _reflectors(
        "get_columns", "columns", lambda rows, *_: descriptions.columns(rows)
    )
    get_pk_constraint, get_multi_pk_constraint = _reflectors(
        "get_pk_constraint", "constraints", lambda rows, *_: descriptions.primary_key(rows)
    )
    get_foreign_keys, get_multi_foreign_keys = _reflectors(
        "get_foreign_keys", "constraints", lambda rows, _, schema: descriptions.foreign_keys(rows, schema)
    )
    get_unique_constraints, get_multi_unique_constraints = _reflectors(
        "get_unique_constraints", "constraints", lambda rows, *_: descriptions.unique_constraints(rows)
    )
    get_check_constraints, get_multi_check_constraints = _reflectors(
        "get_check_constraints", "constraints", lambda rows, *_: descriptions.check_constraints(rows)
    )
    get_indexes, get_multi_indexes = _reflectors(
        "get_indexes", "indexes", lambda rows, *_: descriptions.indexes(rows)
    )
    get_table_comment, get_multi_table_comment = _reflectors(
        "get_table_comment", None, lambda _, own, __: {"text": own["comment"]}
    )
    # CREATE TABLE takes no options, so every table that exists has none.
    get_table_options, get_multi_table_options = _reflectors("get_table_options", None, lambda *_: {})

    def _get_default_schema_name(self, connection: Connection) -> str:
        return Listings(connection, None).current[1]

    @cache
    def get_schema_names(self, connection: Connection, **kw: Any) -> list[str]:
        """List the current database's schemas, and those of the others as `database.schema`."""
        listings = Listings(connection, None)
        return sorted(
            row["schema_name"] if database == listings.current[0] else f"{database}.{row['schema_name']}"
            for row in listings.everywhere("schemas")
            if (database := row["database_name"]) not in (SYSTEM.database, TEMPORARY)
        )

    @cache
    def has_schema(self, connection: Connection, schema_name: str, **kw: Any) -> bool:
        return bool(Listings(connection, schema_name).rows("schemas"))

    @cache
    def get_table_names(self, connection: Connection, schema: str | None = None, **kw: Any) -> list[str]:
        return _names(connection, schema, ObjectKind.TABLE, ObjectScope.DEFAULT)

    @cache
    def get_temp_table_names(self, connection: Connection, schema: str | None = None, **kw: Any) -> list[str]:
        return _names(connection, schema, ObjectKind.TABLE, ObjectScope.TEMPORARY)

    @cache
    def get_view_names(self, connection: Connection, schema: str | None = None, **kw: Any) -> list[str]:
        return _names(connection, schema, ObjectKind.VIEW, ObjectScope.DEFAULT)

    @cache
    def get_temp_view_names(self, connection: Connection, schema: str | None = None, **kw: Any) -> list[str]:
        return _names(connection, schema, ObjectKind.VIEW, ObjectScope.TEMPORARY)

    @cache
    def has_table(
        self, connection: Connection, table_name: str, schema: str | None = None, **kw: Any
    ) -> bool:
        self._ensure_has_table_connection(connection)
        # Views come last, since listing them binds each one.
        return any(
            _find(connection, schema, kind, table_name) for kind in (ObjectKind.TABLE, ObjectKind.VIEW)
        )

    @cache
    def get_view_definition(
        self, connection: Connection, view_name: str, schema: str | None = None, **kw: Any
    ) -> str:
        """Return the CREATE VIEW statement. A registered source has none."""
        for view in _find(connection, schema, ObjectKind.VIEW, view_name):
            return view.row["sql"] or ""
        raise _missing(view_name, schema)

    @cache
    def get_sequence_names(self, connection: Connection, schema: str | None = None, **kw: Any) -> list[str]:
        return [row["sequence_name"] for row in Listings(connection, schema).rows("sequences")]

    @cache
    def has_sequence(
        self, connection: Connection, sequence_name: str, schema: str | None = None, **kw: Any
    ) -> bool:
        return bool(Listings(connection, schema).named("sequences", "sequence_name", sequence_name))

    @cache
    def has_type(self, connection: Connection, type_name: str, schema: str | None = None, **kw: Any) -> bool:
        """Tell whether a `postgresql.ENUM` has been created."""
        return bool(Listings(connection, schema).named("types", "type_name", type_name))


def _names(connection: Connection, schema: str | None, kind: ObjectKind, scope: ObjectScope) -> list[str]:
    return [relation.name for relation in Listings(connection, schema).relations(kind, scope, None)]


def _find(connection: Connection, schema: str | None, kind: ObjectKind, name: str) -> list[Relation]:
    return Listings(connection, schema).relations(kind, ObjectScope.ANY, [name])


def _missing(name: str, schema: str | None) -> exc.NoSuchTableError:
    return exc.NoSuchTableError(f"{schema}.{name}" if schema else name)
