"""Commits, which join a transaction's changes to a table with those that others have committed meanwhile."""

import numpy as np

from pelton.kernels.compiler.store import CompileTally
from pelton.session.changes.constraints import check_constraints
from pelton.session.changes.work import Work
from pelton.session.session import Session
from pelton.session.transactions.entries import Entries, constraints_of
from pelton.session.transactions.manager import Transaction
from pelton.tables.created import CreatedTable
from pelton.tables.ids import Ids


def commit(session: Session, transaction: Transaction) -> None:
    work, manager = Work(session, CompileTally()), session.database.transactions

    def merge(own: CreatedTable) -> tuple[CreatedTable, Ids]:
        kept, updated, added = manager.rebased(transaction, own, work.store)
        merged = kept.followed_by(added, work.store)
        merged.has_row_ids &= own.has_row_ids
        return merged, np.concatenate([updated, np.arange(kept.rows.id_count, merged.rows.id_count)])

    def check(table: CreatedTable, written: Ids, entries: Entries) -> None:
        work.run(lambda: check_constraints(work, table, written, constraints_of(table, entries)))

    manager.commit(transaction, lambda own: work.run(lambda: merge(own)), check)
