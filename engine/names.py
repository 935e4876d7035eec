"""All that a connection knows by name, and the transaction that can put it back as it was."""

import threading
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from pelton.planner.catalog import Index, Macro, Stored
from pelton.planner.errors import OperationalError, ProgrammingError, suggestion
from pelton.planner.types import SqlType
from pelton.recent import Recent
from pelton.sources.reader import BaseTable

if TYPE_CHECKING:
    from pelton.functions.declarations import Declaration

Key = tuple[str, str]

# They belong to the connection and not to its tables, so ROLLBACK leaves them.
_OUTLASTING = ("variable", "prepared statement")


class Entry(NamedTuple):
    """`source` is a View, a Macro, a type, a Stored, a created table, or what was registered."""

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


def key_of(name: str, kind: str = "table") -> Key:
    """Tables and views share their names. Every other kind has its own."""
    return name.lower(), "table" if kind == "view" else kind


class Names:
    """Its mappings are replaced rather than changed, so a statement can hold on to those that it saw."""

    def __init__(self) -> None:
        self.entries = {}
        self.functions: Mapping[str, Declaration] = {}
        self._lock, self.changing = threading.Lock(), threading.RLock()
        self._before_transaction: Mapping[Key, Entry] | None = None
        self._has_failed = False
        self.rejects: Any = None

    @property
    def entries(self) -> Mapping[Key, Entry]:
        return self._entries

    @entries.setter
    def entries(self, entries: Mapping[Key, Entry]) -> None:
        """The queries that were bound to the old ones go, or they would keep dropped tables alive."""
        self._entries, self.queries = entries, Recent[Any]()

    def keep_rejects(self, table: Any) -> None:
        """The Arrow table that `reject_errors` names. Statements are then bound again."""
        with self._lock:
            self.rejects, self.entries = table, dict(self.entries)

    def indexes(self, table: str) -> dict[Key, Index]:
        stored = {
            key: entry.source.value for key, entry in self.entries.items() if isinstance(entry.source, Stored)
        }
        return {
            key: index
            for key, index in stored.items()
            if isinstance(index, Index) and index.table.lower() == table.lower()
        }

    @property
    def is_in_transaction(self) -> bool:
        return self._before_transaction is not None

    def transact(self, step: str) -> None:
        """Tables never change in place, so the entries that BEGIN saw are all that ROLLBACK needs."""
        with self._lock:
            before = self._before_transaction
            if (before is None) != (step == "BEGIN"):
                raise ProgrammingError(
                    f"Cannot {step}: {'no' if before is None else 'another'} transaction is open"
                )
            if before is not None and (step == "ROLLBACK" or self._has_failed):
                restored = {key: entry for key, entry in before.items() if entry.kind not in _OUTLASTING}
                self.entries = restored | {key: e for key, e in self.entries.items() if e.kind in _OUTLASTING}
            self._before_transaction, self._has_failed = self.entries if step == "BEGIN" else None, False

    def fail_transaction(self) -> None:
        """After a change has failed, COMMIT keeps none of the others."""
        self._has_failed = True

    def _without(self, entry: Entry | None) -> dict[Key, Entry]:
        """The entries but for one, and for what can't outlast it."""
        lost = self._dependents(entry) if entry else ()
        return {key: each for key, each in self.entries.items() if each is not entry and key not in lost}

    def _dependents(self, entry: Entry) -> list[Key]:
        if entry.kind == "schema":
            return [key for key in self.entries if key[0].startswith(f"{entry.name.lower()}.")]
        return list(self.indexes(entry.name)) if entry.kind == "table" else []

    def may_create(self, name: str, kind: str, *, replace: bool, if_not_exists: bool) -> bool:
        existing = self.entries.get(key_of(name, kind))
        if existing is None or (replace and existing.kind == kind):
            return True
        if if_not_exists:
            return False
        raise ProgrammingError(f'A {existing.kind} named "{existing.name}" already exists')

    def create(self, entry: Entry, *, replace: bool, if_not_exists: bool = False) -> None:
        with self._lock:
            if self.may_create(entry.name, entry.kind, replace=replace, if_not_exists=if_not_exists):
                key = key_of(entry.name, entry.kind)
                if entry.kind == "schema" and self._dependents(entry):
                    raise ProgrammingError(f'The schema "{entry.name}" is not empty')
                self.entries = {**self._without(self.entries.get(key)), key: entry}

    def swap(self, before: BaseTable, after: BaseTable) -> None:
        with self._lock:
            existing = self.entries.get(key_of(before.name))
            if existing is None or existing.source is not before:
                raise OperationalError(f'The table "{before.name}" was dropped or replaced during a change')
            self.entries = {**self.entries, key_of(before.name): Entry(existing.name, after)}

    def drop(self, name: str, kind: str, *, if_exists: bool, cascade: bool = False) -> None:
        with self._lock:
            existing = self.entries.get(key_of(name, kind))
            if existing is None and kind == "macro" and key_of(name, "macro table") in self.entries:
                existing, kind = self.entries[key_of(name, "macro table")], "macro table"
            if existing and existing.kind != kind:
                raise ProgrammingError(f'"{existing.name}" is a {existing.kind}, not a {kind}')
            if existing is None and not if_exists:
                known = [entry.name for entry in self.entries.values()]
                raise ProgrammingError(f'The {kind} "{name}" was not found.{suggestion(name, known)}')
            if existing and kind == "schema" and not cascade and self._dependents(existing):
                raise ProgrammingError(f'The schema "{existing.name}" is not empty: drop it with CASCADE')
            self.entries = self._without(existing)

    def declare(self, function: "Declaration") -> None:
        """It replaces any of its name, so that a notebook's cell can be run again."""
        function.check()
        with self._lock:
            self.functions = {**self.functions, function.name.lower(): function}

    def remove_function(self, name: str) -> None:
        with self._lock:
            if name.lower() not in self.functions:
                raise ProgrammingError(
                    f'No function "{name}" has been created.{suggestion(name, self.functions)}'
                )
            self.functions = {key: each for key, each in self.functions.items() if key != name.lower()}
