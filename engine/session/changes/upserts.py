"""INSERT ... ON CONFLICT, which looks each new row's keys up in the table's indexes."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from pelton.kernels.libraries import np
from pelton.kernels.vectors.vector import AnyVector
from pelton.planner.binder.statement.constraints import later_repeats
from pelton.planner.errors import ConstraintException
from pelton.planner.logical.statements import OnConflict, Query
from pelton.planner.logical.tables import ROW_ID
from pelton.session.changes.draft import Draft
from pelton.session.changes.results import ChangedRows
from pelton.session.changes.work import Work
from pelton.tables.created import CreatedTable
from pelton.tables.ids import Ids, firsts_of_runs, joined, no_ids, union
from pelton.tables.keys import Key
from pelton.tables.picked import PickedRows, Picks
from pelton.tables.rows import TableRows


def upsert(work: Work, draft: Draft, rows: TableRows, conflict: OnConflict, *, is_bulk: bool) -> int:
    """Add the rows whose keys are free, and return how many rows were added or updated."""
    table = draft.table
    new = CreatedTable(table.name, table.fields, rows)
    for key in conflict.keys if rows.count > 1 else ():
        if new.repeated(key, work.store) is not None:
            if is_bulk and conflict.update:
                raise ConstraintException("Rows with one key must update it in turn")
            repeats = work.rows_of(Query(later_repeats(new.with_row_ids(), key), (ROW_ID.name,)))
            new = new.without(ChangedRows(repeats, ()).ids(), work.store)
    taken, count = no_ids(), 0
    for key in conflict.keys:
        ours, theirs = _conflicts(work, new, table, key)
        taken = union(taken, ours)
        if conflict.update and len(ours):
            # The query of a change keeps its rows' order, whatever the settings say.
            query = replace(conflict.update.over(_pairs(table, theirs, new, ours)), changing=table)
            updates = ChangedRows(work.rows_of(query), conflict.positions)
            draft.update(conflict.positions, updates.updates(conflict.positions))
            count = updates.count
    if added := new.rows.count - len(taken):
        draft.insert(new.rows.without(taken, work.store))
    return count + added


def _conflicts(work: Work, new: CreatedTable, table: CreatedTable, key: Key) -> tuple[Ids, Ids]:
    """Return the ascending ids of the new rows whose key is taken, and those of the rows that have it."""
    table.repeated(key, work.store, is_tolerated=True)
    ours, theirs = [], []
    for ids in new.rows.id_batches():
        positions, found = table.found(key, new.rows.taken(ids, key), len(ids))
        is_first = firsts_of_runs(positions)
        ours.append(ids[positions[is_first]])
        theirs.append(found[is_first])
    return joined(ours), joined(theirs)


def _pairs(table: CreatedTable, old_ids: Ids, new: CreatedTable, new_ids: Ids) -> PickedRows:
    """Put each old row and its id beside the new row that conflicts with it, in the order of the old ones."""
    fields = table.with_row_ids().fields

    def column(order: Ids, at: int) -> AnyVector:
        if at < len(fields):
            return table.rows.column_of(old_ids[order], at)
        return new.rows.column_of(new_ids[order], at - len(fields))

    parts = [Picks(len(order), partial(column, order)) for order in new.rows.batched(np.argsort(old_ids))]
    return PickedRows(table.name, [*fields, *new.fields], parts)
