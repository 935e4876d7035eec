"""Carries out INSERT, UPDATE and DELETE, checks constraints, and commits."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pelton.kernels.compiler.store import CompileTally
from pelton.memory.table_store import StoredBatch
from pelton.planner.binder import violations
from pelton.planner.errors import IntegrityError
from pelton.planner.logical.catalog import Constraints
from pelton.planner.logical.statements import Change
from pelton.session.catalog import StatementCatalog
from pelton.session.query import PlannedQuery, texts_of
from pelton.session.session import Session
from pelton.session.transactions.entries import Entries, indexes_of, key_of
from pelton.session.transactions.manager import Transaction
from pelton.session.transactions.row_changes import EXISTENCE, Cells, differing
from pelton.tables.created import CreatedTable, Mask


class _Changed(NamedTuple):
    """A table's new version. Of the cells that the statement has `chosen`, the `altered` have new values."""

    table: CreatedTable
    chosen: Cells
    altered: Cells


def apply_change(session: Session, change: Change, run: PlannedQuery) -> None:
    """Carry out a change with the rows of `run`, which is its query."""
    before, names = change.query.changing, session.names
    assert isinstance(before, CreatedTable)
    constraints = _all_constraints(before, names.around(key_of(before.name)))
    if change.kind == "DELETE":
        names.change(before, *_deleted(before, run))
        return
    if change.kind == "INSERT":
        added, keys = run.stored(), constraints.keys
        changed = _Changed(before.followed_by(added, run.table_store), {}, {})
    else:
        added, keys = None, tuple(key for key in constraints.keys if change.updated.intersection(key))
        changed = _updated(before, change.updated, constraints, run)
    written = changed.table if added is None else before.holding(added)
    is_behind = names.manager.is_behind(names.transaction, before)
    check_constraints(session, changed.table, written, replace(constraints, keys=() if is_behind else keys))
    names.change(before, *changed)
    if is_behind and keys:
        # Keys must be free in the latest commit, although the transaction can't see it.
        kept, own = names.manager.rebased(names.transaction, changed.table, run.table_store)
        for table in (kept.followed_by(own if added is None else added, run.table_store), kept.holding(own)):
            check_constraints(session, table, written, Constraints(keys=keys))


def _deleted(before: CreatedTable, run: PlannedQuery) -> _Changed:
    after = before.without(_marked_rows(run)[1], run.table_store)
    after.has_row_ids = False  # DuckDB leaves a gap in its `rowid`.
    cells = {EXISTENCE: np.setdiff1d(after.deleted_ids, before.deleted_ids, assume_unique=True)}
    return _Changed(after, cells, cells)


def _updated(
    before: CreatedTable, columns: frozenset[int], constraints: Constraints, run: PlannedQuery
) -> _Changed:
    rows, is_chosen = _marked_rows(run)
    after, ids = before.holding(rows), before.ids_of(np.flatnonzero(is_chosen))
    # DuckDB deletes a row whose key or nested value it updates, and adds it again.
    moving = {at for key in constraints.keys for at in key}
    moving |= {at for at, field in enumerate(before.fields) if field.type.is_nested}
    moved = {EXISTENCE: ids} if moving & columns else {}
    after.has_row_ids &= not moving
    altered = {at: ids[differing(before.column(at), after.column(at), is_chosen)] for at in columns}
    return _Changed(after, dict.fromkeys(columns, ids) | moved, altered | moved)


def commit(session: Session, transaction: Transaction) -> None:
    def check(table: CreatedTable, entries: Entries) -> None:
        check_constraints(session, table, table, _all_constraints(table, entries))

    session.database.transactions.commit(transaction, session.table_store, check)


def check_constraints(
    session: Session, table: CreatedTable, written: CreatedTable, constraints: Constraints
) -> None:
    """Raise if the table breaks a constraint. `written` has those of its rows that are new."""
    catalog = StatementCatalog(session, {})
    plans = session.planning(CompileTally(), lambda: violations(table, written, constraints, catalog))
    for plan in plans if written.row_count else ():
        for message in texts_of(session, plan):
            raise IntegrityError(message)


def _all_constraints(table: CreatedTable, entries: Entries) -> Constraints:
    """Return a table's constraints, with the keys of its unique indexes."""
    keys = [index.unique_key for index in indexes_of(entries, table.name).values() if index.unique_key]
    return replace(table.constraints, keys=(*table.constraints.keys, *keys))


def _marked_rows(run: PlannedQuery) -> tuple[list[StoredBatch], Mask]:
    """Run a query whose last column marks the chosen rows, and return the rows and the marks apart."""

    def consume(batches: Iterator[pa.RecordBatch]) -> tuple[list[StoredBatch], Mask]:
        marks = [np.zeros(0, bool)]

        def unmarked(batch: pa.RecordBatch) -> pa.RecordBatch:
            marks.append(batch.columns[-1].to_numpy(zero_copy_only=False))
            return batch.select(range(batch.num_columns - 1))

        return run.table_store.keep(map(unmarked, batches)), np.concatenate(marks)

    return run.consumed_by(consume)
