"""From a bound query to stages."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from pelton.planner.common.nesting import allowing_deep_nesting
from pelton.planner.logical.catalog import Functions
from pelton.planner.logical.expressions import Definition, definitions
from pelton.planner.logical.plan import Join, Plan
from pelton.planner.optimizer.cost.estimates import Estimator
from pelton.planner.optimizer.rules import rewrite
from pelton.planner.optimizer.rules.number_serial_calls import number_serial_calls
from pelton.planner.physical.colocation import ColocationPolicy, colocate
from pelton.planner.physical.cut import PhysicalPlan, cut
from pelton.planner.physical.early_stop import mark_early_stops
from pelton.planner.physical.exchanges import ExchangePolicy, add_exchanges
from pelton.planner.physical.pipelines import Collect

if TYPE_CHECKING:
    from pelton.planner.cluster.placed import ClusterPolicy


@allowing_deep_nesting
def optimize(
    plan: Plan,
    functions: Functions,
    sink: type[Collect],
    exchanges: ExchangePolicy,
    colocation: ColocationPolicy,
    trace: Callable[[str, Plan], None] | None = None,
    *,
    early_stop: bool = True,
    explaining: bool = False,
    may_call_functions: bool = True,
    cluster: "ClusterPolicy | None" = None,
) -> PhysicalPlan:
    """Stages whose last one puts `plan`'s columns in a `sink`. `trace` sees the plan after each change."""
    called = _called_in(plan.walk()) if may_call_functions else ()
    rewritten = rewrite(number_serial_calls(plan, called), functions, trace)
    nodes = list(rewritten.walk())
    called = called and _called_in(nodes)
    steps: dict[str, Callable[[Plan], Plan]] = {}
    if any(isinstance(node, Join) for node in nodes):
        from pelton.planner.optimizer.cost.join_order import order_joins

        steps["order_joins"] = lambda before: order_joins(before, Estimator())
    if any(definition.is_unbounded for definition in called):
        from pelton.planner.optimizer.rules.delay_costly_calls import delay_costly_calls

        steps["delay_costly_calls"] = lambda before: delay_costly_calls(before, Estimator())
        from pelton.planner.optimizer.rules.share_costly_calls import share_costly_calls

        steps["share_costly_calls"] = share_costly_calls
    for name, step in steps.items():
        rewritten = step(rewritten)
        if trace:
            trace(name, rewritten)
    cutting = partial(cut, columns=plan.columns, functions=functions, sink=sink)
    if cluster:
        from pelton.planner.cluster.distribute import distribute

        switches = {"early_stop": early_stop, "colocates": colocation.enabled, "explaining": explaining}
        physical = distribute(rewritten, cutting, functions, cluster, exchanges, **switches)
    else:
        physical = cutting(rewritten)
    stages, verdicts = physical.stages, physical.verdicts
    if not physical.is_distributed:
        stages, verdicts = add_exchanges(stages, physical.tables, exchanges, explaining=explaining)
    stages, colocations = colocate(stages, colocation)
    stages = mark_early_stops(stages, enabled=early_stop, has_state=any(each.is_serial for each in called))
    return replace(physical, stages=stages, verdicts=verdicts, definitions=called, colocations=colocations)


def _called_in(nodes: Iterable[Plan]) -> tuple[Definition, ...]:
    return definitions(value for node in nodes for value in node.expressions)
