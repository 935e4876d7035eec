"""CREATE TABLE, ALTER TABLE and CREATE UNIQUE INDEX in a stored database."""

from collections.abc import Sequence
from dataclasses import replace

from pelton.io.lakes.delta_commits import check_writable
from pelton.io.lakes.delta_types import field_of, held_as, spelling_of
from pelton.io.lakes.snapshot import LakeField, Snapshot
from pelton.planner.logical.building import projected, scan
from pelton.planner.logical.catalog import Constraints
from pelton.planner.logical.plan import Project
from pelton.planner.logical.statements import AlterTable, CreateTable, Query
from pelton.planner.logical.tables import Field
from pelton.planner.types import NULL
from pelton.session.changes.altering import check_dependents
from pelton.session.changes.constraints import check_constraints
from pelton.session.changes.work import Work
from pelton.session.stored.changes import next_order, stage_for
from pelton.session.stored.rows import loaded
from pelton.session.stored.warehouse import Warehouse
from pelton.session.transactions.entries import Entry
from pelton.tables.stored import StoredTable


def lake_fields(fields: Sequence[Field]) -> list[LakeField]:
    return [
        field_of(spelling_of(each.name, held_as(each.type)), "none") for each in fields if not each.formula
    ]


def create_stored(warehouse: Warehouse, work: Work, creation: CreateTable) -> int:
    """Create a table, and return the count of its rows."""
    names = work.session.names
    folder = warehouse.folder_of(warehouse.schema_of(creation.name, names.shared()), creation.name)
    # As in DuckDB, a column of nothing but NULL is one of integers.
    fields = [
        replace(f, type=held_as(NULL)) if f.type is NULL and not f.formula else f for f in creation.fields
    ]
    snapshot = Snapshot(folder, lake_fields(fields), [])
    table = work.run(lambda: StoredTable(creation.name, snapshot, fields, creation.constraints))
    if creation.query:
        table = _filled(warehouse, work, table, creation.query)
        check_whole(work, table, creation.constraints)
    names.create(Entry(table.name, table), replace=creation.replace, if_not_exists=creation.if_not_exists)
    return int(table.estimated_rows())


def _filled(warehouse: Warehouse, work: Work, table: StoredTable, query: Query) -> StoredTable:
    added = stage_for(warehouse, work, table).written(query, next_order(table))
    return work.run(lambda: table.with_files((), added))


def check_whole(work: Work, table: StoredTable, constraints: Constraints) -> None:
    keyed = {*constraints.required, *(at for key in constraints.all_keys for at in key)}
    if needed := range(len(table.fields)) if constraints.checks else keyed:
        rows = loaded(work, table, None, needed)
        work.run(lambda: check_constraints(work, rows, None, constraints))


def alter_stored(warehouse: Warehouse, work: Work, change: AlterTable) -> None:
    before, names = change.table, work.session.names
    assert isinstance(before, StoredTable)
    check_dependents(change, names.shared())
    snapshot, new = _kept_snapshot(work, before, change), change.constraints
    if before.log:
        check_writable(before.log, removes=snapshot is None)
    if snapshot:
        table = work.run(lambda: before.altered(change.name, snapshot, change.fields, new))
    else:
        table = _rewritten(warehouse, work, before, change)
    old, sources = before.constraints, change.sources
    # Only what is new can be broken. No value that a CHECK names has changed.
    keys = tuple(key for key in new.keys if tuple(sources[at] for at in key) not in old.keys)
    required = frozenset(at for at in new.required if sources[at] not in old.required)
    check_whole(work, table, Constraints(required=required, keys=keys))
    names.alter(before.name, Entry(change.name, table))


def _kept_snapshot(work: Work, before: StoredTable, change: AlterTable) -> Snapshot | None:
    """Return the new version's snapshot, unless its files must be written again."""
    old, count = before.snapshot, len(before.fields)
    are_same = [(f.name, f.type) for f in change.fields[:count]] == [(f.name, f.type) for f in before.fields]
    required = {change.fields[at].name for at in change.constraints.required}
    is_loosened = any(not field.nullable and field.name not in required for field in old.fields)
    if not are_same or change.sources[:count] != tuple(range(count)) or is_loosened:
        return None
    if len(change.fields) == count:
        return old
    # Old files read as NULL in a new column. But one commit can't both add it and change files.
    if count in dict(change.constraints.defaults) or work.session.names.is_in_transaction:
        return None
    return Snapshot(
        old.location, [*old.fields, *lake_fields(change.fields[count:])], old.files, old.partition_keys
    )


def _rewritten(warehouse: Warehouse, work: Work, before: StoredTable, change: AlterTable) -> StoredTable:
    source = change.query.plan if change.query else projected(scan(before), [])
    assert isinstance(source, Project)
    stored = [
        (field, at) for field, at in zip(change.fields, change.sources, strict=True) if not field.formula
    ]
    values = [source.outputs[0][1] if at is None else source.source.columns[at] for _, at in stored]
    kept = {before.fields[at].name: field.name for field, at in stored if at is not None}
    keys = [kept[key] for key in before.snapshot.partition_keys if key in kept]
    snapshot = Snapshot(before.snapshot.location, lake_fields(change.fields), [], keys)
    table = work.run(lambda: before.altered(change.name, snapshot, change.fields, change.constraints))
    table.is_rewritten = True
    query = Query(projected(source.source, values), tuple(field.name for field, _ in stored), before)
    return _filled(warehouse, work, table, query)
