"""Reads the catalog's listings for one schema."""

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from sqlalchemy.engine import Connection
from sqlalchemy.engine.reflection import ObjectKind, ObjectScope

from pelton.planner.logical.catalog import MAIN, TEMPORARY
from pelton.sqlalchemy.names import schema_parts

Row = dict[str, Any]

# Pelton's own listings of these have what was declared, such as a constraint's name.
_FULLER = ("columns", "constraints")


class Relation(NamedTuple):
    """A table or a view. Its `name` is spelled as it was asked for, since case doesn't matter to Pelton."""

    name: str
    oid: int
    row: Row


class Listings:
    """What is in one schema. Without one, that is the current schema and what is temporary."""

    def __init__(self, connection: Connection, schema: str | None) -> None:
        self._connection, self._schema = connection, schema

    def everywhere(self, subject: str) -> list[Row]:
        """Return a whole listing. It is made whole in any case, and picking rows here compiles nothing."""
        return self._query(f"FROM {'pelton' if subject in _FULLER else 'duckdb'}_{subject}()")

    def rows(self, subject: str) -> list[Row]:
        """Return the schema's rows of a listing, with the temporary ones first."""
        listed = self.everywhere(subject)
        return [row for place in self._places for row in listed if _place_of(row) == place]

    def named(self, subject: str, column: str, name: str) -> list[Row]:
        """Return the rows of the object that `name` means, where what is temporary hides the rest."""
        found = [row for row in self.rows(subject) if row[column].lower() == name.lower()]
        return [row for row in found if _place_of(row) == _place_of(found[0])]

    def relations(
        self, kind: ObjectKind, scope: ObjectScope, names: Collection[str] | None
    ) -> list[Relation]:
        found: dict[str, Relation] = {}
        for relation in sorted(self._relations(kind, scope), key=lambda each: not each.row["temporary"]):
            found.setdefault(relation.name.lower(), relation)
        if not names:
            return list(found.values())
        return [found[name.lower()]._replace(name=name) for name in names if name.lower() in found]

    def _relations(self, kind: ObjectKind, scope: ObjectScope) -> Iterator[Relation]:
        for noun, own in (("table", ObjectKind.TABLE), ("view", ObjectKind.VIEW)):
            for row in self.rows(f"{noun}s") if own in kind else ():
                is_temporary = row["temporary"] and self._schema is None
                if (ObjectScope.TEMPORARY if is_temporary else ObjectScope.DEFAULT) in scope:
                    yield Relation(row[f"{noun}_name"], row[f"{noun}_oid"], row)

    @cached_property
    def current(self) -> tuple[str, str]:
        """The current database and schema."""
        (row,) = self._query("SELECT current_database() AS database_name, current_schema() AS schema_name")
        return row["database_name"], row["schema_name"]

    @cached_property
    def _places(self) -> list[tuple[str, str]]:
        database, schema = (name.lower() for name in self.current)
        if self._schema is None:
            return list(dict.fromkeys([(TEMPORARY, MAIN), (database, schema)]))
        *qualifier, name = (part.lower() for part in schema_parts(self._schema))
        # As in SQL, one name is a schema of the current database, or else a database.
        return [(qualifier[0], name)] if qualifier else list(dict.fromkeys([(database, name), (name, MAIN)]))

    def _query(self, text: str) -> list[Row]:
        return [dict(row) for row in self._connection.exec_driver_sql(text).mappings()]


def _place_of(row: Row) -> tuple[str, str]:
    return row["database_name"].lower(), row["schema_name"].lower()
