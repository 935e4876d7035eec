"""From a bound query to stages."""

from collections.abc import Callable
from dataclasses import replace

from pelton.planner.catalog import Functions
from pelton.planner.cost.estimates import Estimator
from pelton.planner.cost.join_order import order_joins
from pelton.planner.nesting import allowing_deep_nesting
from pelton.planner.physical.cut import PhysicalPlan, cut
from pelton.planner.physical.early_stop import mark_early_stops
from pelton.planner.physical.pipelines import Collect
from pelton.planner.plan import Join, Plan
from pelton.planner.rules import rewrite


@allowing_deep_nesting
def optimize(
    plan: Plan,
    functions: Functions,
    sink: type[Collect],
    trace: Callable[[str, Plan], None] | None = None,
    *,
    early_stop: bool = True,
) -> PhysicalPlan:
    """Stages whose last one puts `plan`'s columns in a `sink`. `trace` sees the plan after each change."""
    rewritten = rewrite(plan, functions, trace)
    if any(isinstance(node, Join) for node in rewritten.walk()):
        rewritten = order_joins(rewritten, Estimator())
        if trace:
            trace("order_joins", rewritten)
    physical = cut(rewritten, plan.columns, functions, sink)
    return replace(physical, stages=mark_early_stops(physical.stages, enabled=early_stop))
