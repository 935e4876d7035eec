"""The catalog as one listing sees it."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from pelton.config.settings import Settings
from pelton.planner.binder.scope.schemas import place_of, split_name
from pelton.planner.common.keywords import quoted
from pelton.planner.logical.catalog import MAIN, TEMPORARY, Catalog, Place
from pelton.session.database import Database
from pelton.session.external.names import ExternalNames
from pelton.session.transactions.entries import Entries, Entry, comments_of, key_of

Row = Mapping[str, object]

SYSTEM = Place("system")


class Found(NamedTuple):
    """An entry, with its place, its name there, and its comments."""

    entry: Entry
    place: Place
    name: str
    comments: Mapping[str | None, str]

    @property
    def is_temporary(self) -> bool:
        return self.place.database == TEMPORARY

    @property
    def sql_name(self) -> str:
        return (
            quoted(self.name)
            if self.place.schema == MAIN
            else f"{quoted(self.place.schema)}.{quoted(self.name)}"
        )

    def facts(self, noun: str) -> dict[str, object]:
        """Return the columns that most listings share."""
        return place_facts(self.place) | {
            f"{noun}_name": self.name,
            f"{noun}_oid": oid(key_of("", self.entry.kind)[1], *self.place, self.name),
            "comment": self.comments.get(None),
            "internal": False,
            "temporary": self.is_temporary,
        }


class Survey(NamedTuple):
    entries: Entries
    catalog: Catalog
    settings: Settings
    used_bytes: Callable[[], int]
    external: ExternalNames
    database: Database

    def found(self, *kinds: str) -> Iterator[Found]:
        located = (self.locate(entry) for entry in self.entries.values() if entry.kind in kinds)
        return iter(sorted(located, key=lambda each: (each.place, each.name.lower())))

    def locate(self, entry: Entry) -> Found:
        if entry.is_registered:
            return Found(entry, Place(TEMPORARY), entry.name, {})
        schema, name = split_name(entry.name, self.catalog)
        comments = comments_of(self.entries, key_of(entry.name, entry.kind))
        return Found(entry, place_of(schema, self.catalog), name, comments)


def oid(*path: str) -> int:
    """Make the number by which listings are joined. It comes from the name, and is exact as a double."""
    return int.from_bytes(hashlib.blake2b(repr(path).lower().encode(), digest_size=6).digest())


def place_facts(place: Place) -> dict[str, object]:
    return {
        "database_name": place.database,
        "database_oid": oid(place.database),
        "schema_name": place.schema,
        "schema_oid": oid(*place),
        "tags": [],
    }
