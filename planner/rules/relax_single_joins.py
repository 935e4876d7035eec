"""Drop a scalar subquery's check for a second row where there can't be one.

The trap is the key: grouping by `(a, b)` makes rows unique only for a join that equates both.
"""

from collections.abc import Set
from dataclasses import replace

from pelton.planner.expressions import TRUE, Compare, Comparison, Expr, conjuncts
from pelton.planner.plan import (
    Aggregate,
    Join,
    Joining,
    JoinKind,
    Let,
    Limit,
    LimitPerGroup,
    Passing,
    Plan,
    Project,
    Sort,
    Values,
)


def relax_single_joins(plan: Plan) -> Plan:
    if not isinstance(plan, Join) or plan.kind is not JoinKind.SINGLE:
        return plan
    if plan.condition == TRUE and _is_one_row(plan.right):
        return replace(plan, kind=JoinKind.INNER)
    return replace(plan, kind=JoinKind.LEFT) if _matches_once(plan) else plan


def _is_one_row(plan: Plan) -> bool:
    match plan:
        case Aggregate(keys=()) | Values(rows=[_]):
            return True
        case Project(source) | Sort(source):
            return _is_one_row(source)
        case Join(left, right, JoinKind.INNER, condition):
            return condition == TRUE and _is_one_row(left) and _is_one_row(right)
        case _:
            return False


def _matches_once(join: Joining) -> bool:
    """Whether each left row meets at most one right row."""
    keys = set()
    for term in conjuncts(join.condition):
        if isinstance(term, Compare) and term.comparison in (Comparison.EQUAL, Comparison.NOT_DISTINCT):
            sides = [side for side in term.operands if not side.references.isdisjoint(join.right.columns)]
            if len(sides) == 1 and not term.is_volatile:
                keys.add(sides[0])
    return _is_unique(join.right, keys)


def _is_unique(plan: Plan, keys: Set[Expr]) -> bool:
    """Whether no two rows agree on `keys`."""
    match plan:
        case Aggregate():
            return all(column in keys for column, _ in plan.keys)
        case Values(rows=rows):
            return len(rows) <= 1
        case Limit(count=1):
            return True
        case LimitPerGroup(count=1) if keys >= set(plan.groups):
            return True
        case Passing(source) | Let(body=source):
            return _is_unique(source, keys)
        case Project(source, outputs):
            values = dict(outputs)
            return _is_unique(source, {key.substitute(values) for key in keys})
        case Joining(kind=JoinKind.INNER | JoinKind.LEFT):
            return _matches_once(plan) and _is_unique(plan.left, keys)
        case Joining():
            return plan.kind is not JoinKind.FULL and _is_unique(plan.left, keys)
        case _:
            return False
