"""Tell a Window that a filter keeps only the first few rows of each partition.

    Before: SELECT * FROM t QUALIFY rank() OVER (PARTITION BY k ORDER BY v) <= 3
    After:  the same, but the Window has best=3, and may drop the rows of any later rank

The trap is another call in the same Window, such as `count(*)` or `lead`, which needs the rows that follow.
"""

from dataclasses import replace

from pelton.planner.logical.expressions import Column, Compare, Comparison, Expr, InList, Literal, conjuncts
from pelton.planner.logical.frames import WindowCall
from pelton.planner.logical.plan import Filter, Plan, Window

_RANKINGS = ("row_number", "rank", "dense_rank")
_SLACK = {Comparison.EQUAL: 0, Comparison.LESS_OR_EQUAL: 0, Comparison.LESS: 1}


def bound_rankings(plan: Plan) -> Plan:
    if not isinstance(plan, Filter) or not isinstance(window := plan.source, Window):
        return plan
    if not all(isinstance(c, WindowCall) and c.name in _RANKINGS and not c.order for _, c in window.added):
        return plan
    ranks = {column for column, _ in window.added}
    bounds = [bound for term in conjuncts(plan.predicate) for bound in _greatest(term, ranks)]
    return replace(plan, source=replace(window, best=max(min(bounds), 1))) if bounds else plan


def _greatest(term: Expr, ranks: set[Column]) -> list[int]:
    match term:
        case Compare(comparison, column, Literal(int() as bound)) if column in ranks and comparison in _SLACK:
            return [bound - _SLACK[comparison]]
        case InList(column, values) if column in ranks:
            return [max(value for value in values if isinstance(value, int))]
    return []
