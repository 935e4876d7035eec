"""Where a join only asks whether a partner exists, and has one inequality, keep each key's best candidate.

    Before: FROM a SEMI JOIN b ON a.k = b.k AND a.t >= b.t
    After:  FROM a SEMI JOIN (SELECT k, min(t) AS t FROM b GROUP BY k) b ON a.k = b.k AND a.t >= b.t

Otherwise the join would list every pair. `x > ALL (...)` and the like are reduced in the same way.
The trap is a second condition on the right side: the row with
the least `t` may fail it, where another passes both.
"""

from dataclasses import replace

from pelton.planner.logical.building import built_in_aggregate
from pelton.planner.logical.catalog import Functions
from pelton.planner.logical.equalities import split_equalities, split_inequalities
from pelton.planner.logical.expressions import (
    TRUE,
    Column,
    Compare,
    Comparison,
    Expr,
    IsNull,
    Or,
    conjunction,
    conjuncts,
)
from pelton.planner.logical.plan import Aggregate, Join, Plan
from pelton.planner.types import BOOLEAN


def reduce_existence_tests(plan: Plan, functions: Functions) -> Plan:
    if (
        not isinstance(plan, Join)
        or plan.kind.yields_right
        or plan.condition.definitions
        or plan.test.definitions
    ):
        return plan
    ours, theirs = set(plan.left.columns), set(plan.right.columns)
    keys, rest = split_equalities(conjuncts(plan.condition), ours, theirs)
    across = [term for term in rest if not term.references.isdisjoint(theirs)] + conjuncts(plan.test)
    if len(across) != 1 or not isinstance(term := across[0], Compare):
        return plan
    is_test = term is plan.test
    # A value differs from some other if it is greater than the least, or less than the greatest.
    is_twofold = is_test and term.comparison is Comparison.NOT_EQUAL
    sides = [replace(term, comparison=each) for each in (Comparison.LESS, Comparison.GREATER)]
    bounds = split_inequalities(sides if is_twofold else [term], ours, theirs)
    if not bounds or bounds[0].right.can_fail:  # What can fail must see only the rows with a partner.
        return plan
    grouped = [(Column.new("key", key.right.type), key.right) for key in keys]
    terms: list[Expr] = [
        Compare(Comparison.NOT_DISTINCT if key.nulls_match else Comparison.EQUAL, key.left, column)
        for key, (column, _) in zip(keys, grouped, strict=True)
    ]
    if is_test:  # A NULL among the candidates turns a miss into NULL, so those are a group of their own.
        grouped.append((Column.new("is_null", BOOLEAN), IsNull(bounds[0].right)))
    totals, tests = [], []
    for bound in bounds:
        best = Column.new("best", bound.right.type)
        totals.append(
            (best, built_in_aggregate(functions, "max" if bound.is_right_greater else "min", bound.right))
        )
        tests.append(Compare(bound.comparison, bound.left, best))
    reduced = Or(tuple(tests)) if is_twofold else tests[0]
    terms += [reduced if each is term else each for each in rest]
    right = Aggregate(plan.right, tuple(grouped), tuple(totals))
    return replace(plan, right=right, condition=conjunction(terms), test=reduced if is_test else TRUE)
