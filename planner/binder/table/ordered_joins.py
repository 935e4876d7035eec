"""ASOF and POSITIONAL joins, as ordinary ones over a window."""

from pelton.planner.binder.scope.subqueries import subqueries
from pelton.planner.logical.building import column_for, filtered, numbered
from pelton.planner.logical.equalities import split_equalities, split_inequalities
from pelton.planner.logical.expressions import (
    Coalesce,
    Compare,
    Comparison,
    Expr,
    IsNull,
    Literal,
    Or,
    conjunction,
    conjuncts,
)
from pelton.planner.logical.frames import WindowCall
from pelton.planner.logical.plan import Direction, Join, JoinKind, LimitPerGroup, Plan, Sort, Window
from pelton.planner.parser import syntax
from pelton.planner.parser.errors import error_at, not_supported
from pelton.planner.types import BIGINT

_OPPOSITES = {
    Comparison.GREATER_OR_EQUAL: Comparison.LESS,
    Comparison.GREATER: Comparison.LESS_OR_EQUAL,
    Comparison.LESS_OR_EQUAL: Comparison.GREATER,
    Comparison.LESS: Comparison.GREATER_OR_EQUAL,
}


def as_of(node: syntax.Join, left: Plan, right: Plan, kind: JoinKind, condition: Expr) -> Plan:
    """Plan an ASOF JOIN. A right row is nearest if the inequality holds for its key and not for the next."""
    if subqueries(condition) or condition.is_volatile or not right.free_columns.isdisjoint(left.columns):
        raise not_supported(node, "An ASOF JOIN that is lateral, or has a subquery or a volatile condition,")
    ours, theirs = set(left.columns), set(right.columns)
    keys, rest = split_equalities(conjuncts(condition), ours, theirs)
    bounds = {t: bound for t in rest for bound in split_inequalities([t], ours, theirs) if not bound.is_open}
    if len(bounds) != 1:
        raise error_at(node, "An ASOF JOIN needs exactly one inequality between its sides")
    (bound,), others = bounds.values(), [term for term in rest if term not in bounds]
    if not kind.yields_right:
        return Join(left, right, kind, condition)
    if others and node.side in ("RIGHT", "FULL"):
        raise not_supported(node, f"An ASOF {node.side} JOIN on other than equalities and one inequality")
    if any(term.references & ours and term.references & theirs for term in others):
        left, number = numbered(left)  # Which rows are candidates differs for each left row.
        nearest_first = (bound.right, Direction(descending=not bound.is_right_greater))
        return LimitPerGroup(Join(left, right, kind, condition), (number,), (nearest_first,), 1)
    right = filtered(right, [term for term in others if term.references & theirs])
    following, type = column_for(bound.right), bound.right.type
    lead = WindowCall("lead", (bound.right, Literal(1, BIGINT), Literal(None, type)), type)
    order = (bound.right, Direction(descending=bound.is_right_greater))
    right = Window(right, ((following, lead),), tuple(key.right for key in keys), (order,))
    if node.side not in ("RIGHT", "FULL"):  # Of rows with equal keys, only the last can be nearest.
        is_last = Or((Compare(Comparison.NOT_EQUAL, bound.right, following), IsNull(following)))
        right = filtered(right, [is_last])
    is_nearest = Or((Compare(_OPPOSITES[bound.comparison], bound.left, following), IsNull(following)))
    first, second = (right, left) if node.side == "RIGHT" else (left, right)
    return Join(first, second, kind, conjunction([condition, is_nearest]))


def by_position(node: syntax.Join, left: Plan, right: Plan) -> Plan:
    if node.side or node.kind or not right.free_columns.isdisjoint(left.columns):
        raise error_at(node, "A POSITIONAL JOIN has no kind, and its right side cannot read its left")
    (left, ours), (right, theirs) = numbered(left), numbered(right)
    joined = Join(left, right, JoinKind.FULL, Compare(Comparison.EQUAL, ours, theirs))
    return Sort(joined, ((Coalesce((ours, theirs)), Direction()),))
