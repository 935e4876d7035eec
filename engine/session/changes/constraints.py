"""Checks a new version of a table against its constraints."""

import numpy as np

from pelton.planner.binder import broken_checks, spelt_keys
from pelton.planner.errors import IntegrityError
from pelton.planner.logical.catalog import Constraints
from pelton.session.changes.work import Work
from pelton.tables.created import CreatedTable
from pelton.tables.ids import Ids
from pelton.tables.keys import Key


def check_constraints(work: Work, table: CreatedTable, written: Ids | None, constraints: Constraints) -> None:
    """Raise if the table breaks a constraint. Only the `written` rows are new, or all if that is None."""
    check_rows(work, table, written, constraints)
    table.keep_indexes(constraints.keys)
    for key in constraints.keys:
        check_key(work, table, key)


def check_rows(work: Work, table: CreatedTable, written: Ids | None, constraints: Constraints) -> None:
    """Check the constraints that concern one row at a time."""
    if not (table.rows.count if written is None else len(written)):
        return
    for position in sorted(constraints.required):
        if table.has_null(
            position, table.rows.id_batches() if written is None else table.rows.batched(written)
        ):
            raise IntegrityError(f'Column "{table.fields[position].name}" of "{table.name}" can\'t be NULL')
    if constraints.checks:
        for plan in broken_checks(
            table if written is None else table.picked(written), constraints, work.catalog
        ):
            for message in work.texts_of(plan):
                raise IntegrityError(message)


def check_key(work: Work, table: CreatedTable, key: Key) -> None:
    if (repeated := table.repeated(key, work.store)) is not None:
        (text,) = work.texts_of(spelt_keys(table.picked(np.array([repeated])), key, work.catalog))
        raise IntegrityError(f'"{table.name}" would have a duplicate key {text}')
