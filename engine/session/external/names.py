"""The names in external databases, as one statement finds them."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, cast

from pelton.io.table import BaseTable
from pelton.planner.logical.catalog import Stored
from pelton.planner.logical.external import CONNECTOR, part_name
from pelton.session.transactions.entries import Entries, key_of

if TYPE_CHECKING:
    from pelton.io.databases.connector import Connector
    from pelton.io.databases.inspection import Inspection


def databases_in(entries: Entries) -> list[str]:
    return [entry.name.partition(".")[0] for key, entry in entries.items() if key[1] == CONNECTOR]


def connector_of(entries: Entries, name: str) -> "Connector | None":
    """Return the connector of the external database in which a full name lies, if it lies in one."""
    entry = entries.get(key_of(part_name(name.partition(".")[0]), CONNECTOR)) if "." in name else None
    return cast("Connector", entry.source.value) if entry and isinstance(entry.source, Stored) else None


class ExternalNames:
    """Asks a database only once a name leads into it. Each method takes the catalog's `entries`."""

    def __init__(self) -> None:
        self._inspections: dict[str, Inspection] = {}

    @property
    def were_used(self) -> bool:
        """Whether the statement depends on another database, which may change at any time."""
        return bool(self._inspections)

    def inspection(self, entries: Entries, name: str) -> "Inspection | None":
        if (connector := connector_of(entries, name)) is None:
            return None
        database = entries[key_of(name.partition(".")[0], "database")].name
        if database not in self._inspections:
            from pelton.io.databases.inspection import Inspection

            self._inspections[database] = Inspection(database, connector)
        return self._inspections[database]

    def holds(self, entries: Entries, name: str) -> bool:
        inspection = self.inspection(entries, name)
        return bool(inspection and inspection.relation(name))

    def table(self, entries: Entries, name: str) -> BaseTable | None:
        inspection = self.inspection(entries, name)
        return inspection.table(found) if inspection and (found := inspection.relation(name)) else None

    def schema(self, entries: Entries, name: str) -> Stored | None:
        inspection = self.inspection(entries, name)
        if inspection and (schema := inspection.schema(name)):
            return Stored("schema", f"{inspection.database}.{schema}")
        return None

    def listed(self, entries: Entries, schemas: Iterable[str] | None) -> list[str]:
        """List the tables and views of the databases that have these schemas, or with None of all."""
        wanted = map(part_name, databases_in(entries)) if schemas is None else schemas
        inspections = dict.fromkeys(filter(None, (self.inspection(entries, name) for name in wanted)))
        return [
            inspection.name_of(relation)
            for inspection in inspections
            for relation in inspection.relations
            if schemas is not None or inspection.connector.is_listed(relation.schema)
        ]

    def seen(self) -> list[str]:
        """List the tables and views of the databases that have been asked already."""
        return [each.name_of(relation) for each in self._inspections.values() for relation in each.relations]

    def close(self) -> None:
        for inspection in self._inspections.values():
            inspection.close()
