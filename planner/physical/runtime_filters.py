"""Carries a join's runtime filters down the probe side, towards the scans."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from pelton.planner.logical.equalities import split_equalities
from pelton.planner.logical.expressions import Cast, Column, Expr, conjuncts
from pelton.planner.logical.plan import (
    Aggregate,
    Exchange,
    Filter,
    Join,
    JoinKind,
    Let,
    Plan,
    Project,
    Sort,
    UnionAll,
    Unnest,
)
from pelton.planner.physical.pipelines import RuntimeFilter
from pelton.planner.types import BIGINT, DATE, Family, SqlType, cast_can_fail

_MOST_ROUTED = 16


def fits_in_a_word(type: SqlType) -> bool:
    """Whether values are integers in the range of BIGINT."""
    if type.family is Family.INTEGER:
        return not cast_can_fail(type, BIGINT)
    return type is DATE or (type.family in (Family.DECIMAL, Family.TIMESTAMP) and type.width == 8)


def tested_column(value: Expr) -> Column | None:
    """Find the column whose raw values are those of `value`, if a runtime filter can hold them."""
    if isinstance(value, Cast) and value.type.family is value.operand.type.family is Family.INTEGER:
        return None if value.can_fail or value.lenient else tested_column(value.operand)
    return value if isinstance(value, Column) and fits_in_a_word(value.type) else None


def route(
    plan: Plan, tests: Sequence[RuntimeFilter]
) -> tuple[list[list[RuntimeFilter]], list[RuntimeFilter]]:
    """Divide runtime filters into those for each of `plan`'s inputs, and those that go no further."""
    below: list[list[RuntimeFilter]] = [[] for _ in plan.inputs]
    if tests and plan.is_serial:
        return below, list(tests)
    # The nearest builds' filters come last. Farther ones have little to add, and would each cost every level.
    stuck = [test for test in tests[:-_MOST_ROUTED] if not test.optional]
    for test in tests[-_MOST_ROUTED:]:
        moves = [
            (index, column)
            for index, value in _sources(plan, test.column)
            if (column := tested_column(value))
        ]
        for index, column in moves:
            optional = test.optional and not isinstance(plan, Aggregate)
            below[index].append(replace(test, column=column, optional=optional))
        if not moves:
            stuck.append(test)
    return below, stuck


def _sources(plan: Plan, column: Column) -> Iterable[tuple[int, Expr]]:
    """List the inputs whose rows may be dropped in place of `plan`'s, each with `column`'s value there."""
    match plan:
        case Filter() | Sort() | Exchange():
            return [(0, column)]
        case Unnest(source) if column in source.columns:
            return [(0, column)]
        case Let():
            return [(1, column)]
        case Project(_, named) | Aggregate(_, named):
            return [(0, value) for output, value in named if output == column]
        case UnionAll(branches, columns):
            return [(index, branch.columns[columns.index(column)]) for index, branch in enumerate(branches)]
        case Join(_, right, JoinKind.INNER | JoinKind.SEMI, condition):
            side, theirs = int(column in right.columns), condition.references.intersection(right.columns)
            keys, _ = split_equalities(conjuncts(condition), condition.references - theirs, theirs)
            across = [(1 - side, (key.right, key.left)[side]) for key in keys if key[side] == column]
            return [(side, column), *across[:1]]
        case Join(left, kind=kind) if kind is not JoinKind.FULL and column in left.columns:
            return [(0, column)]
        case _:
            return []
