"""Drop a Sort whose order an Aggregate ignores.

The traps are a Limit in between, whose rows depend on that order, aggregates such as `first`, and calls
that have state.
"""

from pelton.planner.logical.plan import Aggregate, Filter, Plan, Project, Sort


def drop_sorts(plan: Plan) -> Plan:
    """Return `plan` without the Sort beneath it, if it is such an Aggregate.

    >>> from pelton.planner.logical.building import ONE_ROW
    >>> drop_sorts(Aggregate(Sort(ONE_ROW, ()), (), ())) == Aggregate(ONE_ROW, (), ())
    True
    """
    if (
        isinstance(plan, Aggregate)
        and all(call.properties.ignores_order for _, call in plan.aggregates)
        and not plan.is_serial
    ):
        return plan.map_inputs(_unsorted)
    return plan


def _unsorted(plan: Plan) -> Plan:
    if isinstance(plan, Sort):
        return _unsorted(plan.source)
    return plan.map_inputs(_unsorted) if isinstance(plan, Project | Filter) and not plan.is_serial else plan
