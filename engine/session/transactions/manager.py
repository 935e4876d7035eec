"""The committed catalog of a connection, and the transactions that are open on it.

Of two transactions that write the same name, or the same column of the same row, the later one fails at
once. Nothing waits for another transaction. Rows that they add are all kept, unless keys then repeat.
"""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, NamedTuple

from pelton.common.recent import Recent
from pelton.memory.table_store import TableStore
from pelton.planner.errors import TransactionException
from pelton.planner.logical.catalog import Place
from pelton.session.transactions.entries import Entries, Entry, Key, Writes, dependents, key_of, with_writes
from pelton.tables.created import CreatedTable
from pelton.tables.ids import Ids, no_ids

if TYPE_CHECKING:
    from pelton.session.transactions.row_changes import Cells, Rebased, RowChanges


class Footprint(NamedTuple):
    """The names that a transaction has created or dropped, and the cells that it has changed, by lineage."""

    names: frozenset[Key]
    cells: Mapping[object, Cells]


class Transaction:
    """An open transaction. `entries` are its snapshot with its own writes, or None before it looks."""

    def __init__(self) -> None:
        self.entries: Entries | None = None
        self.snapshot: Entries = {}
        # The stored databases that it has written to.
        self.warehouses: set[object] = set()
        self.written: frozenset[Key] = frozenset()
        self.changes: dict[Key, RowChanges] = {}
        # What others have committed since its snapshot.
        self.missed: list[Footprint] = []

    @property
    def footprint(self) -> Footprint:
        return Footprint(self.written, {each.base.lineage: each.claimed for each in self.changes.values()})


class TransactionManager:
    def __init__(self) -> None:
        self.committed: Entries = {}
        # Where sessions look for names until they choose otherwise.
        self.home: tuple[Place, ...] = ()
        self.queries = Recent[Any]()
        self.committing = threading.RLock()
        self._name_locks = weakref.WeakValueDictionary[str, Any]()
        self._lock = threading.RLock()
        # The references are weak, so that a cursor which is dropped leaves no claim behind.
        self._open: list[weakref.ref[Transaction]] = []

    def forget_queries(self) -> None:
        """Drop the bound queries, which would keep alive tables that have been dropped or changed."""
        self.queries = Recent[Any]()

    def lock_of(self, name: str) -> AbstractContextManager[object]:
        """Return the lock by which statements outside BEGIN take turns to write one name."""
        with self._lock:
            lock: AbstractContextManager[object] = self._name_locks.setdefault(
                name.lower(), threading.RLock()
            )
            return lock

    def entries_of(self, transaction: Transaction) -> Entries:
        with self._lock:
            if transaction.entries is None:
                self._open = list(map(weakref.ref, [*self._others(transaction), transaction]))
                transaction.entries = transaction.snapshot = self.committed
            return transaction.entries

    def publish(self, key: Key, entry: Entry | None) -> None:
        """Write an entry outside any transaction, so that the open ones see it too."""
        with self.committing, self._lock:
            self.committed = with_writes(self.committed, {key: entry})
            for other in self._others(None):
                if other.entries is not None and key not in other.written:
                    other.entries = with_writes(other.entries, {key: entry})
            self.forget_queries()

    def adopt(self, writes: Writes) -> None:
        """Take in what was committed elsewhere. Open transactions go on without seeing it."""
        if not writes:
            return
        with self.committing, self._lock:
            self.committed = with_writes(self.committed, writes)
            for other in self._others(None):
                other.missed.append(Footprint(frozenset(writes), {}))
            self.forget_queries()

    def write(self, transaction: Transaction, writes: Writes) -> None:
        with self._lock:
            entries = self.entries_of(transaction)
            for rival in self._rivals(transaction):
                for name, _ in rival.names & writes.keys():
                    raise TransactionException(
                        f'Conflict: another transaction has created or dropped "{name}", or has changed it'
                    )
            transaction.entries = with_writes(entries, writes)
            transaction.written |= writes.keys()
            transaction.changes = {
                key: each for key, each in transaction.changes.items() if key not in writes
            }
            self.forget_queries()

    def alter(self, transaction: Transaction, before: Entry, writes: Writes) -> None:
        """Replace an entry by one made from it, which would lose what others have committed to it."""
        with self._lock:
            if isinstance(before.source, CreatedTable) and self.is_behind(transaction, before.source):
                raise TransactionException(
                    f'Conflict: another transaction has changed "{before.name}" meanwhile'
                )
            self.write(transaction, writes)

    def change(
        self,
        transaction: Transaction,
        before: CreatedTable,
        after: CreatedTable,
        chosen: Cells,
        altered: Cells,
    ) -> None:
        """Swap in a new version of a table. No rival may have changed a cell that is `chosen`."""
        key = key_of(before.name)
        from pelton.session.transactions.row_changes import RowChanges, overlap

        with self._lock:
            entries = self.entries_of(transaction)
            if key not in transaction.written:
                self._latest(before)
                changes = transaction.changes.get(key) or RowChanges(before)
                for rival in self._rivals(transaction):
                    if overlap(changes.shared(chosen), rival.cells.get(before.lineage, {})):
                        raise TransactionException(
                            f'Conflict: another transaction has changed the same rows of "{before.name}"'
                        )
                transaction.changes[key] = changes.claiming(changes.shared(altered))
            transaction.entries = with_writes(entries, {key: Entry(before.name, after)})
            self.forget_queries()

    def is_behind(self, transaction: Transaction, table: CreatedTable) -> bool:
        """Whether others have committed changes to the table since the transaction's snapshot."""
        is_shared = key_of(table.name) not in transaction.written
        return is_shared and any(table.lineage in rival.cells for rival in transaction.missed)

    def is_alone(self, transaction: Transaction) -> bool:
        return not any(self._others(transaction))

    def rebased(self, transaction: Transaction, table: CreatedTable, table_store: TableStore) -> Rebased:
        """Apply a transaction's updates and deletions to the latest commit."""
        return transaction.changes[key_of(table.name)].rebased(table, self._latest(table), table_store)

    def commit(
        self,
        transaction: Transaction,
        merge: Callable[[CreatedTable], tuple[CreatedTable, Ids]],
        check: Callable[[Mapping[CreatedTable, Ids], Entries], None],
        persist: Callable[[Entries, Entries], None] | None = None,
    ) -> None:
        """Commit. `merge` is given each table that others have changed too, and returns it with both changes.

        If others have committed at all, `check` is given the tables whose constraints may be broken, each
        with the ids of the rows at stake, and the entries that would be committed. Once nothing else can
        fail, `persist` is given the entries as they are and as they will be.
        """
        if not transaction.written and not transaction.changes:
            return
        with self.committing:
            own = self.entries_of(transaction)
            tables = {key: self._merged(transaction, own[key].source, merge) for key in transaction.changes}
            writes = {key: own.get(key) for key in transaction.written}
            writes |= {key: Entry(table.name, table) for key, (table, _) in tables.items()}
            entries = with_writes(self.committed, writes)
            if transaction.missed:
                indexed = self._check_dependencies(transaction, entries)
                check(dict.fromkeys(indexed, no_ids()) | dict(tables.values()), entries)
            with self._lock:
                others = list(self._others(transaction))
                for name, _ in (key for other in others for key in other.written & tables.keys()):
                    raise TransactionException(
                        f'Conflict: another transaction has dropped or replaced "{name}"'
                    )
                if persist:
                    persist(self.committed, entries)
                for other in others:
                    other.missed.append(transaction.footprint)
                self.committed, self._open = entries, list(map(weakref.ref, others))
                self.forget_queries()

    def end(self, transaction: Transaction) -> None:
        with self._lock:
            self._open = list(map(weakref.ref, self._others(transaction)))

    def _merged(
        self,
        transaction: Transaction,
        table: object,
        merge: Callable[[CreatedTable], tuple[CreatedTable, Ids]],
    ) -> tuple[CreatedTable, Ids]:
        assert isinstance(table, CreatedTable)
        self._latest(table)
        return merge(table) if self.is_behind(transaction, table) else (table, no_ids())

    def _check_dependencies(self, transaction: Transaction, entries: Entries) -> list[CreatedTable]:
        """Raise if anything would lose its schema or table, and return the tables with new indexes."""
        own, indexed = self.entries_of(transaction), []
        theirs = frozenset[Key]().union(*(rival.names for rival in transaction.missed))
        for dropped, made, known in (
            (transaction.written, theirs, self.committed),
            (theirs, transaction.written, own),
        ):
            for owner in filter(None, map(known.get, dropped)):
                for name, _ in made.intersection(dependents(entries, owner)):
                    raise TransactionException(
                        f'Conflict: "{owner.name}" was dropped while "{name}" was created'
                    )
        for entry in filter(None, map(own.get, transaction.written)):
            if entry.as_index and isinstance(
                table := entries[key_of(entry.as_index.table)].source, CreatedTable
            ):
                indexed.append(table)
        return indexed

    def _latest(self, table: CreatedTable) -> CreatedTable:
        entry = self.committed.get(key_of(table.name))
        if not (entry and isinstance(entry.source, CreatedTable) and entry.source.lineage is table.lineage):
            raise TransactionException(
                f'Conflict: another transaction has dropped or replaced "{table.name}"'
            )
        return entry.source

    def _others(self, transaction: Transaction | None) -> Iterator[Transaction]:
        return (other for reference in self._open if (other := reference()) and other is not transaction)

    def _rivals(self, transaction: Transaction) -> list[Footprint]:
        return [*transaction.missed, *(other.footprint for other in self._others(transaction))]
