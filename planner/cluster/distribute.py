"""From a rewritten plan to stages that say where they run, and where their output goes."""

from collections.abc import Callable
from dataclasses import replace

from pelton.planner.cluster.placed import ClusterPolicy
from pelton.planner.cluster.placing import Adapting, Placer, ScanKey
from pelton.planner.logical.catalog import Functions
from pelton.planner.logical.expressions import conjuncts, definitions
from pelton.planner.logical.plan import Plan
from pelton.planner.logical.sending import Route, Send, Site
from pelton.planner.physical import pipelines as p
from pelton.planner.physical.cut import PhysicalPlan
from pelton.planner.physical.exchanges import ExchangePolicy, Verdict, add_exchanges


def distribute(
    plan: Plan,
    cut: Callable[[Plan], PhysicalPlan],
    functions: Functions,
    policy: ClusterPolicy,
    exchanges: ExchangePolicy,
    *,
    early_stop: bool,
    colocates: bool,
    explaining: bool,
) -> PhysicalPlan:
    whole = cut(plan)
    calls = definitions(value for node in plan.walk() for value in node.expressions)
    if not any(table.is_portable for table in whole.tables) and not any(each.is_portable for each in calls):
        return _answering(whole, Send(Route.ANSWER, Site.CALLER, "it reads nothing that workers can reach"))
    exchanges = exchanges._replace(workers=policy.threads, is_between_machines=True)
    verdicts, starved = _judged_scans(whole, exchanges, explaining)
    placer = Placer(
        plan, functions, policy, Adapting(starved, exchanges.strategy != "disabled", early_stop, colocates)
    )
    placed = placer.place(plan)
    if policy.is_written_as_one:
        placed = placed.gathered("it writes one file")
    # Where nothing has to move, shared subplans stay on demand, as they would be without a cluster.
    is_in_one_task = placer.sites <= {None, placed.site} and not placed.is_spread
    physical = _answering(whole if is_in_one_task else cut(placed.plan), placed.send(Route.ANSWER))
    places = {place: verdicts[key] for place, key in _scans(physical).items() if key in verdicts}
    return replace(physical, verdicts=places, partitions=placer.partitions)


def _answering(plan: PhysicalPlan, send: Send) -> PhysicalPlan:
    return replace(plan, stages=(*plan.stages[:-1], replace(plan.stages[-1], send=send)))


def _judged_scans(
    plan: PhysicalPlan, policy: ExchangePolicy, explaining: bool
) -> tuple[dict[ScanKey, Verdict], dict[ScanKey, int]]:
    """Decide which scans to spread, by one machine's rules with the cluster's threads and network cost."""
    stages, judged = add_exchanges(plan.stages, plan.tables, policy, explaining=explaining)
    verdicts, starved = {}, {}
    for (number, branch), key in _scans(plan).items():
        pipeline = stages[number].pipelines[branch]
        source, first = pipeline.source, next(iter(pipeline.operators), None)
        assert isinstance(source, p.ReadTable)
        if (verdict := judged.get((number, branch))) and plan.tables[source.table].is_portable:
            verdicts[key] = verdict
            if verdict.is_inserted:
                starved[key] = len(conjuncts(first.predicate)) if isinstance(first, p.Filter) else 0
    return verdicts, starved


def _scans(plan: PhysicalPlan) -> dict[tuple[int, int], ScanKey]:
    return {
        (number, branch): (id(plan.tables[pipeline.source.table]), pipeline.source.columns)
        for number, stage in enumerate(plan.stages)
        for branch, pipeline in enumerate(stage.pipelines)
        if isinstance(pipeline.source, p.ReadTable)
    }
