"""Turn a mark that only filters into a SEMI or ANTI join.

    Before: FROM t WHERE k IN (SELECT k FROM u)
    After:  FROM t SEMI JOIN u ON t.k = u.k

The trap is NOT IN: one NULL on either side makes the mark NULL, and the row must go, whereas an ANTI join
would keep it. So that needs a test that is never NULL.

This runs on the plan as it was bound, where a mark directly beneath a Filter is read by that Filter alone.
"""

from pelton.planner.logical.building import filtered
from pelton.planner.logical.expressions import Column, Expr, Not, conjunction, conjuncts
from pelton.planner.logical.nullability import is_non_null, non_null_in_pairs
from pelton.planner.logical.plan import DependentJoin, Filter, JoinKind, Plan


def marks_to_semi_joins(plan: Plan) -> Plan:
    if not isinstance(plan, Filter) or not isinstance(plan.source, DependentJoin):
        return plan
    terms = conjuncts(plan.predicate)
    source = _converted(plan.source, terms, frozenset())
    return filtered(source, terms)


def _converted(plan: Plan, terms: list[Expr], read_above: frozenset[Column]) -> Plan:
    """A chain of subquery joins, which take from `terms` those that they now enforce."""
    if not isinstance(plan, DependentJoin):
        return plan
    left = _converted(plan.left, terms, read_above | plan.test.references)
    readers = [term for term in terms if plan.mark in term.references]
    kind = _kind(plan, readers[0]) if len(readers) == 1 and plan.mark not in read_above else None
    if kind is None:
        return DependentJoin(left, plan.right, plan.kind, plan.condition, plan.mark, plan.test)
    terms.remove(readers[0])
    return DependentJoin(left, plan.right, kind, conjunction([plan.condition, plan.test]))


def _kind(join: DependentJoin, term: Expr) -> JoinKind | None:
    if term == join.mark:
        return JoinKind.SEMI
    if isinstance(term, Not) and term.operand == join.mark:
        known = non_null_in_pairs(join) if join.test.references else frozenset()
        return JoinKind.ANTI if is_non_null(join.test, known) else None
    return None
