"""INSERT, UPDATE, DELETE and MERGE of a stored table.

The rows at stake are loaded, and changed as a table in memory is. Then only their files are written again.
"""

from collections.abc import Collection, Sequence
from functools import reduce

import numpy as np

from pelton.io.lakes.delta_commits import check_writable
from pelton.io.lakes.delta_log import Order
from pelton.io.lakes.snapshot import DataFile
from pelton.planner.binder.statement.constraints import spelt_keys
from pelton.planner.errors import ConstraintException
from pelton.planner.logical.building import projected, scan
from pelton.planner.logical.catalog import Constraints
from pelton.planner.logical.statements import Change, Query
from pelton.planner.logical.tables import Table
from pelton.platform import files as system
from pelton.session.changes.applying import drafted, returned_rows
from pelton.session.changes.constraints import check_constraints
from pelton.session.changes.draft import Draft
from pelton.session.changes.references import check_referring, check_unreferred
from pelton.session.changes.results import ChangedRows
from pelton.session.changes.work import Work
from pelton.session.query import PlannedQuery
from pelton.session.stored.files import Stage
from pelton.session.stored.rows import files_with, loaded, matching
from pelton.session.stored.warehouse import Warehouse
from pelton.session.transactions.entries import Entries, Entry, constraints_of, key_of, referrers
from pelton.session.transactions.row_changes import EXISTENCE
from pelton.tables.created import CreatedTable
from pelton.tables.edited import EditedRows, Edits
from pelton.tables.ids import Ids, joined, no_ids, union
from pelton.tables.rows import TableRows
from pelton.tables.stored import StagedFile, StoredTable


def apply_stored_change(
    warehouse: Warehouse, work: Work, change: Change, run: PlannedQuery
) -> tuple[int, Query | None]:
    table, names, rows = change.query.changing, work.session.names, run.table_rows()
    assert isinstance(table, StoredTable)
    entries = names.shared()
    constraints = constraints_of(table, entries)
    ids = _at_stake(work, table, change, rows)
    if table.log:
        check_writable(table.log, removes=bool(len(ids)))
    before = loaded(work, table, ids, _needed(table, change, constraints, entries))
    draft = Draft(before, constraints, work.store, compares=False)

    def checked() -> int:
        count = drafted(work, change, rows, draft)
        check_constraints(work, draft.table, draft.written, constraints)
        _check_keys(work, table, ids, draft, change)
        _check_references(work, table, draft, entries)
        return count

    count = work.run(checked)
    returned = returned_rows(work, change.returning, draft) if change.returning else None
    if count:
        names.put(key_of(table.name), Entry(table.name, _next_version(warehouse, work, table, draft)))
    return count, returned


def _at_stake(work: Work, table: StoredTable, change: Change, rows: TableRows) -> Ids:
    """Return the ids of the stored rows that the change may update or delete."""
    if change.on_conflict and rows.count:
        new = CreatedTable(table.name, table.fields, rows)
        return reduce(
            union, (matching(work, table, key, new, key) for key in change.on_conflict.keys), no_ids()
        )

    def chosen() -> Ids:
        numbers = [at for at, action in enumerate(change.actions) if action.kind in ("UPDATE", "DELETE")]
        parts = [ChangedRows(rows, change.positions, at if change.is_merge else None).ids() for at in numbers]
        return np.unique(joined(parts))

    return work.run(chosen)


def _needed(
    table: StoredTable, change: Change, constraints: Constraints, entries: Entries
) -> Collection[int]:
    """Choose the columns whose old values anything will look at."""
    is_deletion = all(action.kind == "DELETE" for action in change.actions)
    has_rules = constraints.checks or any(field.formula for field in table.fields)
    if change.returning or change.on_conflict or (has_rules and not is_deletion):
        return range(len(table.fields))
    if is_deletion and not referrers(entries, table.name):
        return ()
    keys = (*constraints.all_keys, *(reference.columns for reference in constraints.foreign_keys))
    return {*constraints.required, *(at for key in keys for at in key)}


def _check_keys(work: Work, table: StoredTable, ids: Ids, draft: Draft, change: Change) -> None:
    """Raise if a new key is that of a row which wasn't loaded."""
    conflict = change.on_conflict
    for key in draft.constraints.all_keys:
        is_known_free = conflict and key in conflict.keys and set(key).isdisjoint(conflict.positions)
        if is_known_free or not len(written := draft.written_in(key)):
            continue
        others = np.setdiff1d(matching(work, table, key, draft.table.picked(written), key), ids)[:1]
        if len(others):
            (text,) = work.texts_of(spelt_keys(loaded(work, table, others, key), key, work.catalog))
            raise ConstraintException(f'"{table.name}" would have a duplicate key {text}')


def _check_references(work: Work, table: StoredTable, draft: Draft, entries: Entries) -> None:
    for reference in table.constraints.foreign_keys:
        if not len(written := draft.written_in(reference.columns)):
            continue
        parent = stored_parent(work, reference.table, entries)
        ids = matching(work, parent, reference.key, draft.table.picked(written), reference.columns)
        if parent.lineage is table.lineage:
            ids = np.setdiff1d(ids, draft.removed)
        found = loaded(work, parent, ids, reference.key)
        check_referring(work, draft.table, draft.table.rows.batched(written), reference, found)
    check_unreferred(work, draft, entries)


def stored_parent(work: Work, name: str, entries: Entries) -> StoredTable:
    if not isinstance(
        parent := work.catalog.relation(name) if key_of(name) in entries else None, StoredTable
    ):
        raise ConstraintException(f'A foreign key refers to "{name}", which has been removed')
    return parent


def _next_version(warehouse: Warehouse, work: Work, table: StoredTable, draft: Draft) -> StoredTable:
    rows, files, firsts = draft.table.rows, table.snapshot.files, table.first_ids
    deleted = reduce(union, [ids for kind, _, ids in draft.steps if kind == "DELETE"], no_ids())
    updated = work.run(
        lambda: {at: ids[rows.holds(ids)] for at, ids in draft.chosen.items() if at != EXISTENCE}
    )
    touched = sorted({number for ids in (deleted, *updated.values()) for number in files_with(table, ids)})
    stage, added = stage_for(warehouse, work, table), list[StagedFile]()
    gone = np.diff(np.searchsorted(deleted, firsts))
    for number in touched:
        if gone[number] < firsts[number + 1] - firsts[number]:
            edited = EditedRows(table.only([number]), Edits(None, deleted, updated, rows))
            added += stage.written(
                stored_columns(edited, table), table.order_of(files[number]), is_split=False
            )
    if len(new := work.run(lambda: joined(list(rows.id_batches(firsts[-1]))))):
        added += stage.written(stored_columns(draft.table.picked(new), table), next_order(table))
    return work.run(lambda: table.with_files(without(files, touched), added))


def without(files: Sequence[DataFile], numbers: Collection[int]) -> list[DataFile]:
    gone = set(numbers)
    return [file for number, file in enumerate(files) if number not in gone]


def stage_for(warehouse: Warehouse, work: Work, table: StoredTable) -> Stage:
    return Stage(work, warehouse.own_folder, table.snapshot.fields, table.snapshot.partition_keys)


def stored_columns(source: Table, table: StoredTable) -> Query:
    """Make a query for the columns that the table's files have, of a source that has the table's fields."""
    rows, places = scan(source), {field.name.lower(): at for at, field in enumerate(table.fields)}
    names = tuple(field.name for field in table.snapshot.fields)
    return Query(projected(rows, [rows.columns[places[name.lower()]] for name in names]), names, table)


def next_order(table: StoredTable) -> Order:
    """Place new rows after all others, even if the clock has been set back."""
    last = table.order_of(table.snapshot.files[-1])[0] if table.snapshot.files else 0
    return max(system.now_ns() // 1000, last + 1), 0
