"""The catalog's entries. Mappings of them are replaced and never changed, so holding one is a snapshot."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from pelton.io.table import BaseTable
from pelton.planner.logical.catalog import TEMPORARY, Constraints, ForeignKey, Index, Macro, Stored, View
from pelton.planner.types import SqlType
from pelton.session.counters import Sequence
from pelton.tables.created import CreatedTable
from pelton.tables.defined import DefinedTable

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

    @property
    def as_sequence(self) -> Sequence | None:
        value = self.source.value if isinstance(self.source, Stored) else None
        return value if isinstance(value, Sequence) else None

    @property
    def is_registered(self) -> bool:
        return self.kind == "view" and not isinstance(self.source, View)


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
    return entries.shape if isinstance(entries, _Shaped) else object() if entries else None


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


def constraints_of(table: DefinedTable, entries: Entries) -> Constraints:
    """Return a table's constraints, with the keys of its unique indexes."""
    keys = [index.unique_key for index in indexes_of(entries, table.name).values() if index.unique_key]
    return replace(table.constraints, indexed=tuple(keys)) if keys else table.constraints


def defined(entry: Entry) -> DefinedTable:
    assert isinstance(entry.source, DefinedTable)
    return entry.source


def created(entry: Entry) -> CreatedTable:
    assert isinstance(entry.source, CreatedTable)
    return entry.source


def referrers(entries: Entries, table: str) -> list[tuple[DefinedTable, ForeignKey]]:
    """List the foreign keys that refer to a table, each with the table that has it."""
    return [
        (entry.source, reference)
        for entry in entries.values()
        if isinstance(entry.source, DefinedTable)
        for reference in entry.source.constraints.foreign_keys
        if reference.table.lower() == table.lower()
    ]


def comment_key(key: Key) -> Key:
    """Make the key of an object's comments. They are an entry of their own, which changes of rows leave."""
    return key[0], f"comments on {key[1]}"


def comments_of(entries: Entries, key: Key) -> Mapping[str | None, str]:
    """Return the comments on an object's columns by their lower-case names, and its own under None."""
    source = getattr(entries.get(comment_key(key)), "source", None)
    return source.value if isinstance(source, Stored) and isinstance(source.value, dict) else {}


def owned_by(entries: Entries, table: str) -> dict[Key, Sequence]:
    sequences = {key: entry.as_sequence for key, entry in entries.items() if key[1] == "sequence"}
    return {key: each for key, each in sequences.items() if each and each.owner.lower() == table.lower()}


def dependents(entries: Entries, entry: Entry) -> list[Key]:
    """List what can't outlast `entry`: its contents, indexes and sequences, and all their comments."""
    if entry.kind in ("schema", "database"):
        return [key for key in entries if key[0].startswith(f"{entry.name.lower()}.")]
    own = key_of(entry.name, entry.kind)
    keys = [*indexes_of(entries, entry.name), *owned_by(entries, entry.name)] if own[1] == "table" else []
    return keys + [key for key in map(comment_key, [own, *keys]) if key in entries]


def followers(entries: Entries, before: Entry, after: Entry) -> Writes:
    """Return the writes by which comments and owned sequences follow an altered table or view."""
    old, new = key_of(before.name), key_of(after.name)
    writes: dict[Key, Entry | None] = {
        key: Entry(entries[key].name, Stored("sequence", sequence._replace(owner=after.name)))
        for key, sequence in owned_by(entries, before.name).items()
    }
    if comments := comments_of(entries, old):
        if isinstance(before.source, DefinedTable):
            olds, news = ([f.name.lower() for f in defined(each).fields] for each in (before, after))
            # One ALTER that adds or drops a column renames none.
            pairs = zip(olds, news, strict=True) if len(olds) == len(news) else zip(news, news, strict=True)
            comments = {to: comments[name] for name, to in [(None, None), *pairs] if name in comments}
        writes[comment_key(old)] = None
        writes[comment_key(new)] = Entry(after.name, Stored(comment_key(new)[1], comments))
    return writes
