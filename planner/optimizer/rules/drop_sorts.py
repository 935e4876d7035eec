"""Drop a Sort whose order an Aggregate ignores.

The traps are a Limit in between, whose rows depend on that order, aggregates such as `first`, and calls
that have state.
"""

from pelton.planner.logical.plan import Aggregate, Filter, Plan, Project, Sort

_INDIFFERENT_TO_ORDER = frozenset(["count", "count_star", "sum", "avg", "min", "max"])


def drop_sorts(plan: Plan) -> Plan:
    if (
        isinstance(plan, Aggregate)
        and all(call.is_built_in(*_INDIFFERENT_TO_ORDER) for _, call in plan.aggregates)
        and not plan.is_serial
    ):
        return plan.map_inputs(_unsorted)
    return plan


def _unsorted(plan: Plan) -> Plan:
    if isinstance(plan, Sort):
        return _unsorted(plan.source)
    return plan.map_inputs(_unsorted) if isinstance(plan, Project | Filter) and not plan.is_serial else plan
