"""Turn an outer join into an inner one when something above discards every row that it pads.

    Before: FROM a LEFT JOIN b USING (k) WHERE b.x > 0
    After:  FROM a JOIN b USING (k) WHERE b.x > 0

The trap is a predicate that NULL can satisfy, such as `b.x IS NULL` or `coalesce(b.x, 0) = 0`. Nor does a
predicate above a Limit say anything of the rows beneath it: padded rows there still use up the count.
"""

from dataclasses import replace

from pelton.planner.logical.building import keeping
from pelton.planner.logical.expressions import Column
from pelton.planner.logical.nullability import null_propagating, null_rejected
from pelton.planner.logical.plan import Aggregate, Filter, Join, Joining, JoinKind, Plan, Project, Sort


def tighten_outer_joins(plan: Plan) -> Plan:
    is_outer = (
        isinstance(node, Joining) and node.kind in (JoinKind.LEFT, JoinKind.FULL) for node in plan.walk()
    )
    return _tightened(plan, frozenset()) if any(is_outer) else plan


def _tightened(plan: Plan, rejected: frozenset[Column]) -> Plan:
    """Tighten the joins in `plan`, whose rows with a NULL in a `rejected` column make no difference."""
    match plan:
        case Joining():
            return _join(plan, rejected)
        case Filter(predicate=predicate):
            beneath = rejected | null_rejected(predicate)
        case Project(outputs=named) | Aggregate(keys=named):
            beneath = frozenset().union(
                *[null_propagating(value) for column, value in named if column in rejected]
            )
        case Sort():
            beneath = rejected
        case _:
            beneath = frozenset()
    return plan.map_inputs(lambda source: _tightened(source, beneath))


def _join(join: Joining, rejected: frozenset[Column]) -> Plan:
    kind = join.kind
    needs_left, needs_right = (not rejected.isdisjoint(side.columns) for side in (join.left, join.right))
    if kind is JoinKind.FULL and needs_right and not needs_left:
        swapped = Join(join.right, join.left, JoinKind.LEFT, join.condition)
        return keeping(_join(swapped, rejected), join.columns)
    if kind is JoinKind.FULL and needs_left:
        kind = JoinKind.LEFT
    if kind is JoinKind.LEFT and needs_right:
        kind = JoinKind.INNER
    unmatched = frozenset() if kind is JoinKind.FULL else null_rejected(join.condition)
    left = rejected | unmatched if kind in (JoinKind.INNER, JoinKind.SEMI) else rejected
    right = rejected | unmatched if kind is JoinKind.INNER else unmatched
    return replace(join, left=_tightened(join.left, left), right=_tightened(join.right, right), kind=kind)
