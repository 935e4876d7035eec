"""ALTER TABLE. The new table shares with the old all the columns that stay as they were."""

from dataclasses import replace

from pelton.planner.errors import DependencyException
from pelton.planner.logical.statements import AlterTable
from pelton.session.changes.constraints import check_constraints
from pelton.session.changes.work import Work
from pelton.session.transactions.entries import Entries, Entry, constraints_of, indexes_of, key_of, referrers
from pelton.tables.created import CreatedTable


def alter_table(work: Work, change: AlterTable) -> None:
    before, names = change.table, work.session.names
    assert isinstance(before, CreatedTable)
    entries = names.around(key_of(before.name))
    check_dependents(change, entries)
    computed = work.rows_of(change.query) if change.query else None

    def altered() -> CreatedTable:
        rows = before.rows.rearranged(change.sources, computed, work.store)
        table = before.altered(change.name, change.fields, rows, change.constraints, change.sources)
        # No value that a CHECK names has changed.
        check_constraints(work, table, None, replace(constraints_of(table, entries), checks=()))
        return table

    names.alter(before.name, Entry(change.name, work.run(altered)))


def check_dependents(change: AlterTable, entries: Entries) -> None:
    own = change.table.name
    if not change.suits_dependents:
        others = [child.name for child, _ in referrers(entries, own) if child.name != own]
        for name in [*(entries[key].name for key in indexes_of(entries, own)), *others]:
            raise DependencyException(f'The table "{own}" can\'t be altered so, since "{name}" depends on it')
