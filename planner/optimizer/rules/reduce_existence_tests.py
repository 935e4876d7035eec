"""Where a join only asks whether a partner exists, and has one inequality, keep each key's best candidate.

    Before: FROM a SEMI JOIN b ON a.k = b.k AND a.t >= b.t
    After:  FROM a SEMI JOIN (SELECT k, min(t) AS t FROM b GROUP BY k) b ON a.k = b.k AND a.t >= b.t

Otherwise the join would list every pair. The trap is a second condition on the right side: the row with
the least `t` may fail it, where another passes both.
"""

from dataclasses import replace

from pelton.planner.logical.building import built_in_aggregate
from pelton.planner.logical.catalog import Functions
from pelton.planner.logical.equalities import split_equalities, split_inequalities
from pelton.planner.logical.expressions import TRUE, Column, Compare, Comparison, Expr, conjunction, conjuncts
from pelton.planner.logical.plan import Aggregate, Join, Plan


def reduce_existence_tests(plan: Plan, functions: Functions) -> Plan:
    if not isinstance(plan, Join) or plan.kind.yields_right or plan.test != TRUE:
        return plan
    ours, theirs = set(plan.left.columns), set(plan.right.columns)
    keys, rest = split_equalities(conjuncts(plan.condition), ours, theirs)
    across = [term for term in rest if not term.references.isdisjoint(theirs)]
    bounds = split_inequalities(across, ours, theirs)
    if len(across) != 1 or not bounds or bounds[0].is_open or plan.condition.definitions:
        return plan
    (bound,), grouped = bounds, [(Column.new("key", key.right.type), key.right) for key in keys]
    if bound.right.can_fail:  # It must see only the rows that have a partner by their keys.
        return plan
    best = Column.new("best", bound.right.type)
    total = built_in_aggregate(functions, "max" if bound.is_right_greater else "min", bound.right)
    terms: list[Expr] = [
        Compare(Comparison.NOT_DISTINCT if key.nulls_match else Comparison.EQUAL, key.left, column)
        for key, (column, _) in zip(keys, grouped, strict=True)
    ]
    terms += [Compare(bound.comparison, bound.left, best) if term in across else term for term in rest]
    right = Aggregate(plan.right, tuple(grouped), ((best, total),))
    return replace(plan, right=right, condition=conjunction(terms))
