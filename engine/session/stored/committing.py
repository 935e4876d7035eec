"""Makes a transaction's changes to a stored database last."""

import contextlib
import os
from collections.abc import Collection, Iterator
from typing import NamedTuple

from pelton.io.filesystem.locations import Location
from pelton.io.filesystem.staging import Staging, staged
from pelton.io.filesystem.stores import failing_as
from pelton.io.filesystem.trees import LocalTree
from pelton.io.lakes.delta_commits import Commit
from pelton.io.lakes.delta_definitions import encoded
from pelton.io.lakes.delta_publishing import check_vacant, publish
from pelton.io.lakes.delta_types import spelling_of
from pelton.planner.errors import NotImplementedException, TransactionException
from pelton.platform import files
from pelton.session.stored.definitions import definition
from pelton.session.stored.view_states import discard_states
from pelton.session.stored.warehouse import Warehouse
from pelton.session.transactions.entries import Entries, Key, comment_key, key_of, referrers
from pelton.session.transactions.manager import Transaction
from pelton.tables.defined import DefinedTable
from pelton.tables.stored import StoredTable, UnreadableTable


class TableChange(NamedTuple):
    """The one table that a transaction changes, as it was and as it is to be."""

    old: DefinedTable | None = None
    new: StoredTable | None = None


def table_change(written: Collection[Key], before: Entries, after: Entries) -> TableChange:
    """Find the table among these keys of a database. Raise if there are two, since no commit covers both."""
    dropped = tuple(f"{key[0]}." for key in written if key[1] == "schema" and key not in after)
    keys = {
        key_of(name) for name in _table_names(written, before, after) if not name.lower().startswith(dropped)
    }
    olds, news = (
        [table for key in keys if isinstance(table := getattr(side.get(key), "source", None), DefinedTable)]
        for side in (before, after)
    )
    names = sorted({table.name.lower() for table in (*olds, *news)})
    is_renamed = len(olds) == len(news) == 1 and olds[0].lineage is news[0].lineage
    if len(names) + len(dropped) > 1 and not (is_renamed and not dropped):
        first, second, *_ = [*names, *(name[:-1] for name in dropped)]
        raise NotImplementedException(
            f'A transaction can change only one stored table, but this one would change "{first}" and '
            f'"{second}". Commit each by itself'
        )
    old, new = next(iter(olds), None), next(iter(news), None)
    if isinstance(new, UnreadableTable):
        new.rebound()
    assert new is None or isinstance(new, StoredTable)
    if is_renamed and len(names) > 1 and new and new.log and new.snapshot is not new.log.snapshot:
        raise NotImplementedException("A transaction can't both rename a stored table and change it")
    return TableChange(old, new)


def _table_names(written: Collection[Key], before: Entries, after: Entries) -> Iterator[str]:
    for key in written:
        if key in (key_of(key[0]), comment_key(key_of(key[0]))):
            yield key[0]
        for entry in filter(None, (before.get(key), after.get(key))):
            if entry.as_index:
                yield entry.as_index.table


def check_undisturbed(
    transaction: Transaction, written: Collection[Key], change: TableChange, after: Entries
) -> None:
    """Raise if another commit has changed what the transaction has written, or has checked it against."""
    relied_on = set(written)
    for table in filter(None, change):
        parents = [reference.table for reference in table.constraints.foreign_keys]
        children = [child.name for child, _ in referrers(after, table.name)]
        relied_on.update(map(key_of, [table.name, *parents, *children]))
    for name, _ in (key for rival in transaction.missed for key in rival.names & relied_on):
        raise TransactionException(f'Conflict: another transaction has changed "{name}" meanwhile')


def persist(warehouse: Warehouse, transaction: Transaction, before: Entries, after: Entries) -> None:
    written = list(filter(warehouse.holds, transaction.written))
    change = table_change(written, before, after)
    check_undisturbed(transaction, written, change, after)
    old_records, new_records = warehouse.records(), warehouse.records(after)
    warehouse.forget()
    with failing_as("write", warehouse.path), contextlib.ExitStack() as undo:
        # What a table needs, such as a sequence, must be there before the table is and until it has gone.
        is_removal = not change.new
        if new_records != old_records and not is_removal:
            _write_catalog(warehouse, new_records)
            undo.callback(_write_catalog, warehouse, old_records)
        for key in written:
            if key[1] == "schema" and key in before and key not in after:
                _discard_schema(warehouse, before[key].name, before)
        if change.new:
            _commit_table(warehouse, change.old, change.new, before, after)
        elif change.old:
            _discard(warehouse, _folder_of(change.old))
        undo.pop_all()
        if new_records != old_records and is_removal:
            _write_catalog(warehouse, new_records)
    if new_records != old_records:
        discard_states(warehouse.own_folder, {record.get("states") for record in new_records})


def _write_catalog(warehouse: Warehouse, records: object) -> None:
    with staged(warehouse.catalog_path) as file:
        file.write(encoded({"objects": records}))


def _commit_table(
    warehouse: Warehouse, old: DefinedTable | None, new: StoredTable, before: Entries, after: Entries
) -> None:
    if old and not isinstance(old, StoredTable):
        old.rebound()
    schema = warehouse.schema_of(new.name, after)
    described, folder = definition(new, schema, after), warehouse.folder_of(schema, new.name)
    if (log := old.log if isinstance(old, StoredTable) else None) is None:
        check_vacant(LocalTree(), folder)
    is_descended = bool(log and new.log and not new.is_rewritten)
    is_redefined = not (old and is_descended and described == definition(old, schema, before))
    paths = {file.path for file in new.snapshot.files}
    removed = [file for file in log.snapshot.files if file.path not in paths] if log and is_descended else []
    if old and old.lineage is new.lineage and old.name != new.name:
        if is_redefined:
            raise NotImplementedException("A transaction can't both rename a stored table and change it")
        files.rename(_folder_of(old), folder)
        files.sync(os.path.dirname(folder))
    elif is_redefined or removed or new.staged:
        known = list(log.columns) if log and is_descended else []
        columns = known + [
            spelling_of(each.name, each.type, nullable=each.nullable)
            for each in new.snapshot.fields[len(known) :]
        ]
        added = [each.new for each in new.staged.values()]
        change = Commit(
            columns,
            new.snapshot.partition_keys,
            added,
            removed,
            not is_descended,
            changes_data=not new.is_compacted,
        )
        publish(log.location if log else Location(folder), log, change, described if is_redefined else None)


def _folder_of(table: DefinedTable) -> str:
    assert isinstance(table, StoredTable | UnreadableTable)
    return table.snapshot.location if isinstance(table, StoredTable) else table.location


def _discard_schema(warehouse: Warehouse, schema: str, entries: Entries) -> None:
    """Remove a schema's folder in one step, unless it holds more than its tables."""
    own = (entry.source for key, entry in entries.items() if key[0].startswith(f"{schema.lower()}."))
    tables = {_folder_of(table) for table in own if isinstance(table, DefinedTable)}
    folder = warehouse.folder_of(schema)
    is_all = os.path.isdir(folder) and tables == {f"{folder}/{name}" for name in os.listdir(folder)}
    for path in [folder] if is_all else tables:
        _discard(warehouse, path)


def _discard(warehouse: Warehouse, folder: str) -> None:
    """One rename removes it. If this process is killed then, the next writer deletes what is left."""
    with Staging(warehouse.own_folder) as staging:
        files.rename(folder, staging.output)
        files.sync(os.path.dirname(folder))
