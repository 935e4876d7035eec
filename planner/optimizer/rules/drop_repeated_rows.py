"""Make a recursive UNION drop its own repeats: within each round, and against all the rounds before.

    Before: WITH RECURSIVE r AS (base UNION step)
    After:  WITH RECURSIVE r AS (SELECT DISTINCT * FROM base UNION ALL (step EXCEPT FROM recurring.r))

It waits until subqueries are unnested, since a correlated recursion gains columns that are part of a row.
"""

from dataclasses import replace

from pelton.planner.logical.building import distinct, ref_to, same_values
from pelton.planner.logical.expressions import Column, conjunction
from pelton.planner.logical.plan import Join, JoinKind, Plan, Recursion


def drop_repeated_rows(plan: Plan) -> Plan:
    if not isinstance(plan, Recursion) or not plan.distinct:
        return plan
    step = distinct(plan.step)
    history = ref_to(plan.history, map(Column.copy, plan.columns))
    unseen = Join(step, history, JoinKind.ANTI, conjunction(same_values(step.columns, history.columns)))
    return replace(plan, base=distinct(plan.base), step=unseen, distinct=False)
