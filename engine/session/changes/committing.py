"""Commits, which join a transaction's changes to a table with those that others have committed meanwhile."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial

from pelton.kernels.compiler.store import CompileTally
from pelton.kernels.libraries import np
from pelton.session.changes.constraints import check_constraints
from pelton.session.changes.references import check_merged_references
from pelton.session.changes.work import Work
from pelton.session.session import Session
from pelton.session.transactions.entries import Entries, constraints_of, key_of
from pelton.session.transactions.manager import Transaction
from pelton.tables.created import CreatedTable
from pelton.tables.ids import Ids


def commit(
    session: Session, transaction: Transaction, persist: Callable[[Entries, Entries], None] | None = None
) -> None:
    work, manager = Work(session, CompileTally()), session.database.transactions

    def merge(own: CreatedTable) -> tuple[CreatedTable, Ids]:
        kept, updated = manager.rebased(transaction, own, work.store)
        added = transaction.changes[key_of(own.name)].added(own, work.store)
        merged = kept.followed_by(added, work.store)
        merged.has_row_ids &= own.has_row_ids
        return merged, np.concatenate([updated, np.arange(kept.rows.id_count, merged.rows.id_count)])

    def check(tables: Mapping[CreatedTable, Ids], entries: Entries) -> None:
        for table, written in tables.items():
            check_constraints(work, table, written, constraints_of(table, entries))
        touched = {*transaction.written, *transaction.changes}
        check_merged_references(work, entries, manager.entries_of(transaction), touched)

    manager.commit(
        transaction,
        lambda own: work.run(partial(merge, own)),
        lambda tables, entries: work.run(partial(check, tables, entries)),
        persist,
    )
