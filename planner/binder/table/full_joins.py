"""A FULL JOIN whose condition has a subquery that reads both sides.

Such a subquery belongs to a pair of rows, and to neither side. So both sides are numbered, an inner join
finds the pairs of numbers, and ordinary outer joins on those pad the other rows.
"""

from pelton.planner.binder.scope.scopes import Names, Source
from pelton.planner.binder.scope.subqueries import filtered_by, subqueries
from pelton.planner.logical.building import Shared, keeping, numbered, substituted
from pelton.planner.logical.expressions import Compare, Comparison, Expr
from pelton.planner.logical.plan import Join, JoinKind, Plan
from pelton.planner.parser.errors import not_supported
from pelton.planner.parser.tree import Node


def has_subquery_of_both(condition: Expr, left: Plan, right: Plan) -> bool:
    return any(
        not each.references.isdisjoint(left.columns) and not each.references.isdisjoint(right.columns)
        for each in subqueries(condition)
    )


def by_pairs(node: Node, left: Plan, right: Plan, condition: Expr, names: Names) -> Source:
    if (
        left.free_columns or right.free_columns
    ):  # They would be computed twice, and might be numbered otherwise.
        raise not_supported(node, "A subquery that reads both sides of a correlated FULL JOIN")
    (left, left_number), (right, right_number) = numbered(left), numbered(right)
    shared = Shared(left), Shared(right)
    (first, firsts), (second, seconds) = (side.read() for side in shared)
    tested = firsts | seconds
    pairs = substituted(filtered_by(Join(first, second), condition), tested)
    pairs = keeping(pairs, [tested[left_number], tested[right_number]])
    (first, firsts), (second, seconds) = (side.read() for side in shared)
    kept = firsts | seconds
    on_left, on_right = (
        Compare(Comparison.EQUAL, kept[at], tested[at]) for at in (left_number, right_number)
    )
    plan = Join(Join(first, pairs, JoinKind.LEFT, on_left), second, JoinKind.FULL, on_right)
    return Source(shared[0].around(shared[1].around(plan)), names.substituted(kept))
