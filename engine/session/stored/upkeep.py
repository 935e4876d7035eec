"""CHECKPOINT, which joins a table's small files, and VACUUM, which deletes those that it no longer needs."""

from collections.abc import Iterator
from typing import cast

from pelton.io.lakes.delta_commits import check_writable
from pelton.io.lakes.delta_log import opened, translated_errors
from pelton.kernels.compiler.store import CompileTally
from pelton.planner.errors import NotSupportedError, TransactionStateError
from pelton.planner.logical import statements
from pelton.session.changes.work import Work
from pelton.session.session import Session
from pelton.session.stored.changes import stage_for, stored_columns, without
from pelton.session.stored.files import FILE_BYTES
from pelton.session.stored.transactions import writing_stored
from pelton.session.stored.warehouse import Warehouse
from pelton.session.transactions.entries import Entry, key_of
from pelton.tables.stored import StagedFile, StoredTable


def tidy(session: Session, statement: statements.Upkeep) -> None:
    """Run CHECKPOINT or VACUUM. Each table is done in a transaction of its own."""
    for warehouse in cast("list[Warehouse]", list(session.database.warehouses.values())):
        entries = session.database.transactions.committed
        for key, entry in entries.items():
            is_meant = not statement.name or f"{key[0]}.".startswith(f"{statement.name.lower()}.")
            if (
                warehouse.holds(key)
                and is_meant
                and isinstance(entry.source, StoredTable)
                and not warehouse.is_read_only
            ):
                _tidy(session, warehouse, entry.name, statement.kind)


def _tidy(session: Session, warehouse: Warehouse, name: str, kind: str) -> None:
    if session.names.is_in_transaction:
        raise TransactionStateError(f"{kind} of a stored database can't be a part of a transaction")
    work = Work(session, CompileTally())
    with writing_stored(session, warehouse, name):
        table = work.run(lambda: work.catalog.relation(name))
        if isinstance(table, StoredTable) and kind == "CHECKPOINT":
            _compact(warehouse, work, table)
        elif isinstance(table, StoredTable):
            _vacuum(table, session.settings.vacuum_retention_hours)


def _compact(warehouse: Warehouse, work: Work, table: StoredTable) -> None:
    assert table.log
    try:
        check_writable(table.log, removes=False)
    except NotSupportedError:
        return  # Its own writer will see to it.
    if not (runs := [run for run in _small_runs(table) if len(run) > 1]):
        return
    stage, files, added = stage_for(warehouse, work, table), table.snapshot.files, list[StagedFile]()
    for run in runs:
        added += stage.written(
            stored_columns(table.only(run), table), table.order_of(files[run[0]]), is_split=False
        )
    version = work.run(lambda: table.with_files(without(files, [at for run in runs for at in run]), added))
    version.is_compacted = True
    work.session.names.put(key_of(table.name), Entry(table.name, version))


def _small_runs(table: StoredTable) -> Iterator[list[int]]:
    """Group small files that follow each other in one partition, so that their rows keep their order."""
    runs: dict[object, tuple[list[int], int]] = {}
    for number, file in enumerate(table.snapshot.files):
        partition = tuple(file.partition.values())
        run, size = runs.pop(partition, ([], 0))
        is_small = file.size < FILE_BYTES // 2 and not file.deleted
        if not is_small or size + file.size > FILE_BYTES:
            yield run
            run, size = [], 0
        if is_small:
            run.append(number)
            runs[partition] = run, size + file.size
    yield from (run for run, _ in runs.values())


def _vacuum(table: StoredTable, hours: int | None) -> None:
    """Delete the files that no version of the last `hours` has, which by default are the table's own."""
    assert table.log
    location = table.log.location
    with translated_errors(location.path):
        own, options = (
            opened(location),
            {"retention_hours": hours, "enforce_retention_duration": False, "full": True},
        )
        if own.vacuum(dry_run=True, **options):  # Otherwise it would commit twice for nothing.
            own.vacuum(dry_run=False, **options)
