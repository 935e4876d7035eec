"""All that one session knows by name: what is temporary, and its transaction's view of what is shared."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from pelton.planner.binder import needed_sequences
from pelton.planner.errors import (
    CatalogException,
    DependencyException,
    OperationalError,
    ProgrammingError,
    TransactionException,
    TransactionStateError,
    suggestion,
)
from pelton.planner.logical.catalog import TEMPORARY, Place
from pelton.session.transactions.entries import (
    OUTLASTING,
    Entries,
    Entry,
    Key,
    Writes,
    comment_key,
    dependents,
    followers,
    is_local,
    key_of,
    referrers,
    with_writes,
)
from pelton.session.transactions.manager import Transaction, TransactionManager
from pelton.session.transactions.row_changes import Cells
from pelton.tables.created import CreatedTable
from pelton.tables.defined import DefinedTable

# Sessions without temporary entries all have this one mapping, so they can share bound queries.
NO_ENTRIES: Entries = {}

Commit = Callable[[Transaction], None]


class Names:
    def __init__(self, manager: TransactionManager) -> None:
        self.manager, self.local = manager, NO_ENTRIES
        self._search_path: tuple[Place, ...] = ()
        # The Arrow table that `reject_errors` names.
        self.rejects: Any = None
        # Threads may share a session, and then their changes take turns.
        self._lock = threading.RLock()
        self._begun: Transaction | None = None
        # That of a statement outside BEGIN, by its thread. Other threads go on reading what is committed.
        self._implicit: dict[int, Transaction] = {}
        self._local_at_begin, self.has_failed = NO_ENTRIES, False

    @property
    def search_path(self) -> tuple[Place, ...]:
        return self._search_path or self.manager.home

    @search_path.setter
    def search_path(self, places: tuple[Place, ...]) -> None:
        self._search_path = places

    @property
    def has_snapshot(self) -> bool:
        transaction = self._current()
        return transaction is not None and transaction.entries is not None

    def in_turn(self) -> AbstractContextManager[object]:
        """Keep out the changes of this session's other threads."""
        return self._lock

    def shared(self) -> Entries:
        """Return the transaction's snapshot. As in DuckDB, it is taken when it is first asked for."""
        transaction = self._current()
        return self.manager.entries_of(transaction) if transaction else self.manager.committed

    def around(self, key: Key) -> Entries:
        """Return the entries among which `key` belongs."""
        return self.local if is_local(key) else self.shared()

    @property
    def is_in_transaction(self) -> bool:
        return self._begun is not None

    def begin(self) -> None:
        with self._lock:
            if self._begun:
                raise TransactionStateError("Cannot BEGIN: another transaction is open")
            self._begun, self._local_at_begin, self.has_failed = Transaction(), self.local, False

    def end(self, commit: Commit | None, *, must_be_open: bool) -> None:
        """End the transaction. It is rolled back without `commit`, or if that or any statement failed."""
        with self._lock:
            transaction, before = self._begun, self._local_at_begin
            if transaction is None:
                if must_be_open:
                    raise TransactionStateError(
                        f"Cannot {'COMMIT' if commit else 'ROLLBACK'}: no transaction is open"
                    )
                return
            try:
                if commit and not self.has_failed:
                    commit(transaction)
                    before = self.local
            finally:
                self._begun, self._local_at_begin, self.has_failed = None, NO_ENTRIES, False
                self.manager.end(transaction)
                self.manager.forget_queries()
                if before is not self.local:
                    restored = {key: entry for key, entry in before.items() if key[1] not in OUTLASTING}
                    self._set_local(restored | {k: e for k, e in self.local.items() if k[1] in OUTLASTING})

    def fail_transaction(self) -> None:
        """Note an error, after which the open transaction can only be rolled back."""
        self.has_failed = self.is_in_transaction

    def check_usable(self) -> None:
        if self.has_failed:
            raise TransactionException(
                "The current transaction is aborted by an earlier error: please ROLLBACK"
            )

    @contextmanager
    def writing(self, name: str, commit: Commit) -> Iterator[None]:
        """Surrounds a statement that writes `name`. Outside BEGIN, it is a transaction of its own."""
        with self._lock:
            if self._begun:
                yield
                return
            with self.manager.lock_of(name):
                outer, transaction = self._implicit, Transaction()
                try:
                    self._implicit = {threading.get_ident(): transaction}
                    yield
                    commit(transaction)
                finally:
                    self._implicit = outer
                    self.manager.end(transaction)

    def may_create(self, name: str, kind: str, *, replace: bool, if_not_exists: bool) -> bool:
        key = key_of(name, kind)
        return _may_replace(self.around(key).get(key), kind, replace=replace, if_not_exists=if_not_exists)

    def create(self, entry: Entry, *, replace: bool, if_not_exists: bool = False) -> None:
        if self.may_create(entry.name, entry.kind, replace=replace, if_not_exists=if_not_exists):
            key = key_of(entry.name, entry.kind)
            entries = self.around(key)
            if entry.kind == "schema" and dependents(entries, entry):
                raise DependencyException(f'The schema "{entry.name}" is not empty')
            _check_unreferred(entries, key)
            # Comments outlast a view that a registered source has replaced.
            lost = (
                dependents(entries, entries[key]) if key in entries else {comment_key(key)} & entries.keys()
            )
            for user in self._users([key, *lost]) if key in entries else ():
                raise _needed(entry, user)
            self._write(key, {**dict.fromkeys(lost), key: entry})

    def drop(self, name: str, kind: str, *, if_exists: bool, cascade: bool = False) -> None:
        entries = self.around(key_of(name, kind))
        if kind == "macro" and key_of(name, kind) not in entries and key_of(name, "macro table") in entries:
            kind = "macro table"
        key = key_of(name, kind)
        if (existing := entries.get(key)) is None:
            if if_exists:
                return
            known = [entry.name for entry in entries.values()]
            raise CatalogException(f'The {kind} "{name}" was not found.{suggestion(name, known)}')
        _check_kind(existing, kind)
        _check_unreferred(entries, key)
        lost = dependents(entries, existing)
        if kind == "schema" and lost and not cascade:
            raise DependencyException(f'The schema "{existing.name}" is not empty: drop it with CASCADE')
        for user in self._users([key, *lost]):
            if not cascade or kind != "sequence":
                raise _needed(existing, user)
            self.drop(user.name, "table", if_exists=True, cascade=True)
        self._write(key, dict.fromkeys([*lost, key]))

    def put(self, key: Key, entry: Entry | None) -> None:
        """Write one entry, and leave what depends on the one that it replaces."""
        self._write(key, {key: entry})

    def alter(self, name: str, entry: Entry) -> None:
        """Put an entry in the place of the table or view that it was made from. It may have another name."""
        old, new = key_of(name), key_of(entry.name)
        entries = self.around(old)
        if new != old:
            _may_replace(entries.get(new), entry.kind, replace=False, if_not_exists=False)
        writes = {old: None, new: entry, **followers(entries, entries[old], entry)}
        if is_local(old):
            self._write(old, writes)
        else:
            self.manager.alter(self.transaction, entries[old], writes)

    def change(self, before: CreatedTable, after: CreatedTable, chosen: Cells, altered: Cells) -> None:
        key = key_of(before.name)
        if (existing := self.around(key).get(key)) is None or existing.source is not before:
            raise OperationalError(f'The table "{before.name}" was dropped or replaced during a change')
        if is_local(key):
            self._write(key, {key: Entry(before.name, after)})
        else:
            self.manager.change(self.transaction, before, after, chosen, altered)

    def register(self, name: str, entry: Entry | None) -> None:
        """Set or remove a registered source. It is no part of a transaction, and every cursor sees it now."""
        key, hiding = key_of(name), key_of(f"{TEMPORARY}.{name}")
        with self._lock, self.manager.committing:
            is_own = self._begun is not None and key in self._begun.written
            for existing in (
                self.local.get(hiding),
                (self.shared() if is_own else self.manager.committed).get(key),
            ):
                if entry:
                    _may_replace(existing, "view", replace=True, if_not_exists=False)
                elif existing:
                    _check_kind(existing, "view")
            if hiding in self.local:
                self._write(hiding, {hiding: None})
            if is_own:
                self._write(key, {key: entry})
            else:
                self.manager.publish(key, entry)

    def register_privately(self, name: str, source: object) -> None:
        """Set, or with None remove, a source that only this session sees."""
        key = key_of(name := f"{TEMPORARY}.{name}")
        with self._lock:
            if existing := self.local.get(key):
                _check_kind(existing, "view")
            self._write(key, {key: None if source is None else Entry(name, source)})

    def clear(self) -> None:
        """Roll back, and let go of all that is temporary."""
        if transaction := self._begun:
            self.manager.end(transaction)
        self._begun, self.rejects, self.has_failed = None, None, False
        self.local = self._local_at_begin = NO_ENTRIES
        self.search_path = ()

    @property
    def transaction(self) -> Transaction:
        """The transaction of the statement that is writing."""
        transaction = self._current()
        assert transaction, "Only a statement within `writing` may write."
        return transaction

    def _users(self, lost: list[Key]) -> list[Entry]:
        """List the tables that would stay, but whose defaults need a sequence among these entries."""
        sequences = {name for name, kind in lost if kind == "sequence"}
        return [
            entry
            for entries in ((self.shared(), self.local) if sequences else ())
            for key, entry in entries.items()
            if isinstance(entry.source, DefinedTable)
            and key not in lost
            and sequences & needed_sequences(entry.source.constraints)
        ]

    def _current(self) -> Transaction | None:
        return self._begun or self._implicit.get(threading.get_ident())

    def _write(self, key: Key, writes: Writes) -> None:
        if is_local(key):
            self._set_local(with_writes(self.local, writes))
        else:
            self.manager.write(self.transaction, writes)

    def _set_local(self, entries: Entries) -> None:
        self.local = entries or NO_ENTRIES
        self.manager.forget_queries()


def _may_replace(existing: Entry | None, kind: str, *, replace: bool, if_not_exists: bool) -> bool:
    if existing is None or (replace and existing.kind == kind):
        return True
    if if_not_exists:
        return False
    raise CatalogException(f'A {existing.kind} named "{existing.name}" already exists')


def _check_unreferred(entries: Entries, key: Key) -> None:
    for child, _ in referrers(entries, key[0]) if key[1] == "table" else ():
        if key_of(child.name) != key:
            raise CatalogException(
                f'"{entries[key].name}" must stay, since a foreign key of "{child.name}" refers to it'
            )


def _needed(entry: Entry, user: Entry) -> ProgrammingError:
    return DependencyException(f'"{entry.name}" must stay, since a default of "{user.name}" depends on it')


def _check_kind(existing: Entry, kind: str) -> None:
    if existing.kind != kind:
        raise CatalogException(f'"{existing.name}" is a {existing.kind}, not a {kind}')
