"""Turns the rows of a change's query into the next version of its table."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from pelton.kernels.libraries import np
from pelton.kernels.vectors.raw import vector_of
from pelton.kernels.vectors.vector import AnyVector, repeated
from pelton.planner.errors import ConstraintException
from pelton.planner.logical.building import scan
from pelton.planner.logical.statements import Change, Query, Rowwise
from pelton.planner.logical.tables import Field
from pelton.planner.types import VARCHAR
from pelton.session.changes.constraints import check_constraints, check_key, check_rows
from pelton.session.changes.draft import Draft
from pelton.session.changes.references import check_references
from pelton.session.changes.results import ChangedRows
from pelton.session.changes.upserts import upsert
from pelton.session.changes.work import Work
from pelton.session.query import PlannedQuery
from pelton.session.transactions.entries import constraints_of, key_of
from pelton.tables.created import CreatedTable
from pelton.tables.ids import joined
from pelton.tables.picked import PickedRows, Picks
from pelton.tables.rows import TableRows


def apply_change(work: Work, change: Change, run: PlannedQuery) -> tuple[int, Query | None]:
    """Carry out a change, whose query is `run`. Returns the count of its rows, and a query for RETURNING."""
    before, names, rows = change.query.changing, work.session.names, run.table_rows()
    assert isinstance(before, CreatedTable)
    work.store = run.table_store
    entries = names.around(key_of(before.name))
    constraints = constraints_of(before, entries)
    # Only a rival can tell whether an update has left a value as it was.
    may_have_rival = names.is_in_transaction or not names.manager.is_alone(names.transaction)
    draft = Draft(before, constraints, work.store, compares=may_have_rival)
    is_behind = names.manager.is_behind(names.transaction, before)

    def checked() -> tuple[int, bool]:
        before.make_room(change.positions, rows.count, work.store)
        count = drafted(work, change, rows, draft)
        (check_rows if is_behind else check_constraints)(work, draft.table, draft.written, constraints)
        # In a snapshot that is behind, a key may repeat that of a row which others have deleted since.
        repeats = is_behind and any(
            draft.table.repeated(key, work.store) is not None for key in constraints.all_keys
        )
        check_references(work, draft, entries)
        return count, repeats

    count, repeats = work.run(checked)
    returned = returned_rows(work, change.returning, draft) if change.returning else None
    names.change(before, draft.table, draft.chosen, draft.altered)
    if is_behind and constraints.all_keys:
        work.run(lambda: _check_latest_keys(work, draft, repeats=repeats))
    return count, returned


def drafted(work: Work, change: Change, rows: TableRows, draft: Draft) -> int:
    """Make the changes, and count them as DuckDB does: but for a DELETE, a row chosen twice counts twice."""
    if change.on_conflict:
        return upsert(work, draft, rows, change.on_conflict, is_bulk=change.is_bulk)
    parts = [
        (action, ChangedRows(rows, change.positions, number if change.is_merge else None))
        for number, action in enumerate(change.actions)
    ]
    for action, own in parts:
        if own.count and action.kind == "ERROR":
            raise ConstraintException(own.first_message())
        if own.count and action.kind == "INSERT":
            draft.insert(own.new_rows(work.store))
        elif own.count and action.kind == "UPDATE":
            draft.update(action.positions, own.updates(action.positions))
    # Deletions come last, since another action may have chosen the same row.
    if deleted := [own.ids() for action, own in parts if own.count and action.kind == "DELETE"]:
        draft.delete(deleted[0] if len(deleted) == 1 else np.sort(joined(deleted)))
    is_deletion = deleted and not change.is_merge
    return draft.before.rows.count - draft.table.rows.count if is_deletion else rows.count


def returned_rows(work: Work, returning: Rowwise, draft: Draft) -> Query:
    fields = draft.before.with_row_ids().fields

    def column(kind: str, rows: int, of_table: Callable[[int], AnyVector], at: int) -> AnyVector:
        return of_table(at) if at < len(fields) else repeated(vector_of([kind], VARCHAR), rows)

    parts = [
        Picks(picks.rows, partial(column, kind, *picks))
        for kind, table, ids in draft.steps
        for picks in table.rows.picks(ids)
    ]
    changed = PickedRows(draft.before.name, [*fields, Field("merge_action", VARCHAR)], parts)
    query = returning.over(changed)
    return Query(scan(CreatedTable("returning", query.fields, work.rows_of(query))), query.names)


def _check_latest_keys(work: Work, draft: Draft, *, repeats: bool) -> None:
    """Keys must be free in the latest commit, although the transaction can't see it.

    The rows that it has added earlier are looked at only if a key `repeats` in its own version.
    """
    names, table, keys = work.session.names, draft.table, draft.constraints.all_keys
    if not len(keyed := draft.written_in(draft.keyed_positions)):
        return
    kept = names.manager.rebased(names.transaction, table, work.store).table
    changes = names.transaction.changes[key_of(table.name)]
    new_ids = keyed[keyed >= changes.base.rows.id_count]
    for key in keys:
        check_key(work, kept, key)
    # Adding the rows would fill the shared index with ids that no commit has, so they are only looked up.
    batches = ((key, ids) for key in keys for ids in table.rows.batched(new_ids))
    if repeats or any(len(kept.found(key, table.rows.taken(ids, key), len(ids))[0]) for key, ids in batches):
        merged = kept.followed_by(changes.added(table, work.store), work.store)
        for key in keys:
            check_key(work, merged, key)
