"""Checks a new version of a table against its constraints."""

from __future__ import annotations

from pelton.kernels.libraries import np
from pelton.planner.binder.statement.constraints import broken_checks, computed_formulas, spelt_keys
from pelton.planner.errors import ConstraintException, DataError
from pelton.planner.logical.catalog import Constraints
from pelton.planner.logical.statements import Query
from pelton.session.changes.work import Work
from pelton.tables.created import CreatedTable
from pelton.tables.ids import Ids
from pelton.tables.keys import Key


def check_constraints(work: Work, table: CreatedTable, written: Ids | None, constraints: Constraints) -> None:
    """Raise if the table breaks a constraint. Only the `written` rows are new, or all if that is None."""
    check_rows(work, table, written, constraints)
    table.keep_indexes(constraints.all_keys)
    for key in constraints.all_keys:
        check_key(work, table, key)


def check_rows(work: Work, table: CreatedTable, written: Ids | None, constraints: Constraints) -> None:
    """Check the constraints that concern one row at a time."""
    if not (table.rows.count if written is None else len(written)):
        return
    for position in sorted(constraints.required):
        if table.has_null(
            position, table.rows.id_batches() if written is None else table.rows.batched(written)
        ):
            raise ConstraintException(
                f'Column "{table.fields[position].name}" of "{table.name}" can\'t be NULL'
            )
    has_formulas = written is not None and any(field.formula for field in table.fields)
    if not constraints.checks and not has_formulas:
        return
    rows = table if written is None else table.picked(written)
    for plan in broken_checks(rows, constraints, work.catalog):
        for message in work.texts_of(plan):
            raise ConstraintException(message)
    if has_formulas and (formulas := computed_formulas(rows, work.catalog)):
        try:
            work.rows_of(Query(formulas, tuple(column.name for column in formulas.columns)))
        except DataError as error:
            raise ConstraintException(f'A generated column of "{table.name}" would fail: {error}') from None


def check_key(work: Work, table: CreatedTable, key: Key) -> None:
    if (repeated := table.repeated(key, work.store)) is not None:
        (text,) = work.texts_of(spelt_keys(table.picked(np.array([repeated])), key, work.catalog))
        raise ConstraintException(f'"{table.name}" would have a duplicate key {text}')
