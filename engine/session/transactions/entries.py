"""The catalog's entries. Mappings of them are replaced and never changed, so holding one is a snapshot."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from pelton.io.table import BaseTable
from pelton.planner.logical.catalog import TEMPORARY, Constraints, ForeignKey, Index, Macro, Stored
from pelton.planner.types import SqlType
from pelton.tables.created import CreatedTable

Key = tuple[str, str]

# These belong to a session and not to its transaction, so ROLLBACK leaves them.
OUTLASTING = ("variable", "prepared statement")


class Entry(NamedTuple):
    """A named object: a View, a Macro, a type, a Stored, a created table, or what was registered."""

    name: str
    source: object

    @property
    def kind(self) -> str:
        if isinstance(self.source, Stored):
            return self.source.kind
        if isinstance(self.source, Macro):
            return "macro table" if self.source.is_table else "macro"
        if isinstance(self.source, SqlType):
            return "type"
        return "table" if isinstance(self.source, BaseTable) else "view"

    @property
    def as_index(self) -> Index | None:
        value = self.source.value if isinstance(self.source, Stored) else None
        return value if isinstance(value, Index) else None


Entries = Mapping[Key, Entry]
# What is to be put under each key, where None removes what is there.
Writes = Mapping[Key, Entry | None]


def key_of(name: str, kind: str = "table") -> Key:
    """Make a name's key in the catalog. Tables and views share their names, and other kinds don't."""
    return name.lower(), "table" if kind == "view" else kind


def is_local(key: Key) -> bool:
    """Tell whether only the session that made this entry sees it."""
    return key[1] in OUTLASTING or key[0].startswith(f"{TEMPORARY}.")


class _Shaped(dict[Key, Entry]):
    shape: object


def shape_of(entries: Entries) -> object:
    """Return what two versions of the entries share if they differ only in the rows of tables."""
    return entries.shape if isinstance(entries, _Shaped) else None


def with_writes(entries: Entries, writes: Writes) -> Entries:
    written = _Shaped({key: entry for key, entry in {**entries, **writes}.items() if entry})
    is_alike = all(_differs_in_rows(entries.get(key), entry) for key, entry in writes.items())
    written.shape = shape_of(entries) if is_alike else object()
    return written


def _differs_in_rows(before: Entry | None, after: Entry | None) -> bool:
    old, new = before and before.source, after and after.source
    return (
        isinstance(old, CreatedTable)
        and isinstance(new, CreatedTable)
        and (old.lineage, old.has_row_ids) == (new.lineage, new.has_row_ids)
    )


def indexes_of(entries: Entries, table: str) -> dict[Key, Index]:
    indexes = {key: entry.as_index for key, entry in entries.items() if key[1] == "index"}
    return {key: index for key, index in indexes.items() if index and index.table.lower() == table.lower()}


def constraints_of(table: CreatedTable, entries: Entries) -> Constraints:
    """Return a table's constraints, with the keys of its unique indexes."""
    keys = [index.unique_key for index in indexes_of(entries, table.name).values() if index.unique_key]
    return replace(table.constraints, indexed=tuple(keys)) if keys else table.constraints


def created(entry: Entry) -> CreatedTable:
    assert isinstance(entry.source, CreatedTable)
    return entry.source


def referrers(entries: Entries, table: str) -> list[tuple[CreatedTable, ForeignKey]]:
    """List the foreign keys that refer to a table, each with the table that has it."""
    return [
        (entry.source, reference)
        for entry in entries.values()
        if isinstance(entry.source, CreatedTable)
        for reference in entry.source.constraints.foreign_keys
        if reference.table.lower() == table.lower()
    ]


def dependents(entries: Entries, entry: Entry) -> list[Key]:
    """List what can't outlast `entry`: a schema's contents, or a table's indexes."""
    if entry.kind == "schema":
        return [key for key in entries if key[0].startswith(f"{entry.name.lower()}.")]
    return list(indexes_of(entries, entry.name)) if entry.kind == "table" else []
