"""Drop a scalar subquery's check for a second row where there can't be one.

The trap is the key: grouping by `(a, b)` makes rows unique only for a join that equates both.
"""

from dataclasses import replace

from pelton.planner.logical.expressions import TRUE
from pelton.planner.logical.plan import Aggregate, Join, JoinKind, Plan, Project, Sort, Values
from pelton.planner.logical.uniqueness import matches_once


def relax_single_joins(plan: Plan) -> Plan:
    """Return a SINGLE join as an INNER or a LEFT one, if no row can have a second match.

    >>> one_row = Values((), ((),))
    >>> relax_single_joins(Join(one_row, one_row, JoinKind.SINGLE)).kind.name
    'INNER'
    """
    if not isinstance(plan, Join) or plan.kind is not JoinKind.SINGLE:
        return plan
    if plan.condition == TRUE and _is_one_row(plan.right):
        return replace(plan, kind=JoinKind.INNER)
    return replace(plan, kind=JoinKind.LEFT) if matches_once(plan) else plan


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
