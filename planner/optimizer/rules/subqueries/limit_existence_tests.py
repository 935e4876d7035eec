"""Read one row of a subquery that is only asked whether it has any."""

from dataclasses import replace

from pelton.planner.logical.expressions import TRUE
from pelton.planner.logical.plan import Join, Limit, Plan


def limit_existence_tests(plan: Plan) -> Plan:
    """Limit a join's right side to one row, unless a later row might pass a condition or a test.

    >>> from pelton.planner.logical.plan import JoinKind, Values
    >>> limit_existence_tests(Join(Values((), ()), Values((), ()), JoinKind.SEMI)).right.count
    1
    """
    if isinstance(plan, Join) and not plan.kind.yields_right and plan.condition == plan.test == TRUE:
        return replace(plan, right=Limit(plan.right, 1))
    return plan
