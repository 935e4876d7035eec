"""Defaults from sequences, for rows of VALUES. Their number is known, so all can be drawn beforehand.

That spares a small INSERT the serial call, and lets `executemany` insert in bulk.
"""

from pelton.planner.binder.function.sequences import drawn_sequence, needed_sequences
from pelton.planner.binder.statement.targets import Assignments, Target
from pelton.planner.logical.catalog import Constraints
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Column, Literal, Placeholder, definitions
from pelton.planner.logical.plan import Plan, Project, Values
from pelton.planner.types import BIGINT


def with_draws(target: Target, rows: Plan, given: Assignments) -> tuple[Plan, Assignments, tuple[str, ...]]:
    """Return the rows with a column for each such default, those defaults, and each column's sequence."""
    defaults = [(at, default) for at, default in target.constraints.defaults if at not in given]
    names = {at: name for at, default in defaults if (name := drawn_sequence(default))}
    if not names or not all(isinstance(step, Project | Values) for step in rows.walk()):
        return rows, {}, ()
    # The order of the calls would matter if anything else might read the same sequence.
    others = Constraints(defaults=tuple(pair for pair in defaults if pair[0] not in names))
    values = [*given.values(), *(value for step in rows.walk() for value in step.expressions)]
    if (
        len(set(map(str.lower, names.values()))) < len(names)
        or needed_sequences(others)
        or definitions(values)
    ):
        return rows, {}, ()
    columns = {at: Column.new("nextval", BIGINT) for at in names}
    drawn = {at: cast(column, target.table.fields[at].type) for at, column in columns.items()}
    return _widened(rows, tuple(columns.values())), drawn, tuple(names.values())


def _widened(rows: Plan, columns: tuple[Column, ...]) -> Plan:
    if isinstance(rows, Project):
        return Project(_widened(rows.source, columns), (*rows.outputs, *((each, each) for each in columns)))
    assert isinstance(rows, Values)
    blanks = (Literal(None, BIGINT),) * len(columns)
    return Values(rows.columns + columns, tuple([row + blanks for row in rows.rows]))


def drawn_placeholder(sequence: str) -> Placeholder:
    """Stand for a sequence's next value in a template. No parameter's name has a space."""
    return Placeholder(f"next {sequence}", BIGINT)
