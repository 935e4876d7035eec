"""One statement's look at another database's names. Nothing that it learns outlasts the statement."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TypeVar

from pelton.io.databases.columns import Relation
from pelton.io.databases.connector import Connector
from pelton.io.databases.link import Link
from pelton.io.databases.table import DatabaseTable
from pelton.planner.errors import CatalogException

Named = TypeVar("Named")


class Inspection:
    """Finds schemas and tables by their full names, which start with that of the `database`."""

    def __init__(self, database: str, connector: Connector) -> None:
        self.database, self.connector = database, connector
        self._link: Link | None = None
        self._tables: dict[Relation, DatabaseTable] = {}

    @property
    def link(self) -> Link:
        self._link = self._link or self.connector.link()
        return self._link

    def close(self) -> None:
        if link := self._link:
            self._link = None
            link.close()

    @cached_property
    def contents(self) -> Mapping[str, list[Relation]]:
        return self.connector.contents(self.link)

    @property
    def relations(self) -> list[Relation]:
        return [relation for own in self.contents.values() for relation in own]

    def name_of(self, relation: Relation) -> str:
        return f"{self.database}.{relation.schema}.{relation.name}"

    def schema(self, name: str) -> str | None:
        return meant(self._within(name), ((schema, schema) for schema in self.contents))

    def relation(self, name: str) -> Relation | None:
        return meant(self._within(name), ((f"{each.schema}.{each.name}", each) for each in self.relations))

    def table(self, relation: Relation) -> DatabaseTable:
        if relation not in self._tables:
            description = self.connector.describe(self.link, relation)
            self._tables[relation] = DatabaseTable(
                self.name_of(relation), self.connector, relation, description
            )
        return self._tables[relation]

    @staticmethod
    def _within(name: str) -> str:
        return name.partition(".")[2]


def meant(written: str, candidates: Iterable[tuple[str, Named]]) -> Named | None:
    """Find a name whatever its case. Where names differ only in that, it must be spelt exactly.

    >>> meant("users", [("Users", 1)]), meant("users", [("Users", 1), ("users", 2)])
    (1, 2)
    """
    wanted = written.lower()
    alike = [(name, each) for name, each in candidates if name.lower() == wanted]
    last = written.rpartition(".")[2]
    found = [pair for pair in alike if pair[0] == written]
    found = found or [pair for pair in alike if pair[0].rpartition(".")[2] == last] or alike
    if len(found) > 1:
        names = " or ".join(f'"{name}"' for name, _ in found)
        raise CatalogException(f'The name "{written}" is ambiguous: it could be {names}')
    return found[0][1] if found else None
