"""Where the shape of a plan proves that rows are unique."""

from collections.abc import Set

from pelton.planner.logical import plan as logical
from pelton.planner.logical.expressions import Compare, Comparison, Expr, conjuncts
from pelton.planner.logical.plan import JoinKind, Plan


def matches_once(join: logical.Joining) -> bool:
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
        case logical.Aggregate():
            return all(column in keys for column, _ in plan.keys)
        case logical.Graph():
            return plan.columns[0] in keys
        case logical.Values(rows=rows):
            return len(rows) <= 1
        case logical.Limit(count=1):
            return True
        case logical.LimitPerGroup(count=1) if keys >= set(plan.groups):
            return True
        case logical.Passing(source) | logical.Let(body=source):
            return _is_unique(source, keys)
        case logical.Project(source, outputs):
            values = dict(outputs)
            return _is_unique(source, {key.substitute(values) for key in keys})
        case logical.Joining(kind=JoinKind.INNER | JoinKind.LEFT):
            return matches_once(plan) and _is_unique(plan.left, keys)
        case logical.Joining():
            return plan.kind is not JoinKind.FULL and _is_unique(plan.left, keys)
        case _:
            return False
