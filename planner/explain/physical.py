"""Stages and their pipelines, one line to a step."""

from collections.abc import Mapping, Sequence

from pelton.planner.common.nesting import allowing_deep_nesting
from pelton.planner.explain.expressions import Printer, limits
from pelton.planner.explain.windows import window_calls
from pelton.planner.logical.expressions import TRUE
from pelton.planner.logical.sending import Route
from pelton.planner.logical.values import printable
from pelton.planner.physical import pipelines as p
from pelton.planner.physical.colocation import Colocation, Condition
from pelton.planner.physical.cut import PhysicalPlan
from pelton.planner.physical.exchanges import Verdict

# A stage, a pipeline within it, and a step within that; shorter for a whole pipeline or the stage's sink.
Place = tuple[int, ...]


@allowing_deep_nesting
def render(
    plan: PhysicalPlan, notes: Mapping[Place, str], decisions: Mapping[Place, Sequence[str]]
) -> list[str]:
    """Render a plan. `notes` end the lines at their places, and `decisions` follow a source or a sink."""
    show = Printer()

    def noted(text: str, *place: int) -> str:
        return f"{text.rstrip(': ')}  [{notes[place]}]" if place in notes else text.rstrip(": ")

    lines = []
    for number, stage in enumerate(plan.stages):
        lines.append(f"Stage {number + 1}" + ", on demand" * stage.on_demand)
        for branch, pipeline in enumerate(stage.pipelines):
            lines.append(noted(f"  Pipeline {number + 1}.{branch + 1}", number, branch))
            lines.append(noted(f"    {_source(pipeline.source, plan, show)}", number, branch, 0))
            if verdict := plan.verdicts.get((number, branch)):
                lines += [f"      {line}" for line in verdict_lines(verdict)]
            if colocation := plan.colocations.get((number, branch)):
                lines += [f"      {line}" for line in colocation_lines(colocation)]
            lines += [f"      {line}" for line in decisions.get((number, branch), ())]
            for index, operator in enumerate(pipeline.operators, 1):
                lines.append(noted(f"    {_operator(operator, show)}", number, branch, index))
        lines.append(noted(f"  {_sink(stage.sink, show)}", number))
        if stage.reach:
            lines.append(f"    {_reach(stage.reach)}")
        lines += [f"    {line}" for line in (*_send(stage, plan, show), *decisions.get((number,), ()))]
    return lines + [f"Function {printable(each.name)}: {each.description}" for each in plan.definitions]


def verdict_lines(verdict: Verdict) -> list[str]:
    factor = "unknown" if verdict.factor is None else f"{verdict.factor:.2g}"
    figures = f"work above {verdict.work / 1e6:,.1f} ms, exchange cost {verdict.cost / 1e6:,.1f} ms"
    decision = "Exchange added" if verdict.is_inserted else "No exchange"
    return [f"Parallelism factor {factor}, {figures}", f"{decision}: {verdict.reason}"]


def colocation_lines(verdict: Colocation) -> list[str]:
    parallelism = f"parallelism {verdict.producers} to {verdict.consumers}"
    if verdict.group:
        return [f"Co-location group {verdict.group}: the graph operator and its consumer, {parallelism}"]
    reasons = [
        f"condition {number} fails, as {condition.value}"
        + f" ({parallelism})" * (condition is Condition.DIVISIBLE)
        for number, condition in enumerate(Condition, 1)
        if condition in verdict.unmet
    ]
    return [f"No co-location: {reason}" for reason in reasons or ["local_shuffle is off"]]


def _send(stage: p.Stage, plan: PhysicalPlan, show: Printer) -> list[str]:
    if not (send := stage.send):
        return []
    route = send.route.value + " of partial states" * isinstance(stage.sink, p.Aggregation)
    route += f" by {show.order(stage.send_keys)}" if stage.send_keys else ""
    if send.route in (Route.HASH, Route.RANGE, Route.ROUND_ROBIN):
        route += f" to {plan.partitions} task{'s' * (plan.partitions > 1)}"
    site = f"Runs {send.site.value}" + f", since {send.reason}" * bool(send.reason)
    return [site, *[route + f": {send.choice}" * bool(send.choice)] * (send.route is not Route.ANSWER)]


def _reach(reach: p.Reach) -> str:
    obstacles = "; ".join(reach.obstacles)
    if not reach.producers:
        return f"Can't stop early: {obstacles}"
    names = ", ".join(f"{stage + 1}.{branch + 1}" for stage, branch in reach.producers)
    others = f", but not the rest: {obstacles}" if obstacles else ""
    return f"Can stop early: pipeline{'s' * (len(reach.producers) > 1)} {names}{others}"


def _source(source: p.Source, plan: PhysicalPlan, show: Printer) -> str:
    match source:
        case p.ReadTable():
            origin = f"Scan {printable(plan.tables[source.table].name)}"
        case p.ReadValues():
            origin = f"Values, {len(source.rows)} rows"
        case p.ReadBuild():
            origin = (
                f"Read the {'matched' if source.matched else 'unmatched'} rows of stage {source.stage + 1}"
            )
        case p.ReadWindows(stage, columns, positions, calls):
            listed = [show.list(columns[: len(positions)]), window_calls(calls, show)]
            return f"Read stage {stage + 1} with windows: {', '.join(filter(None, listed))}"
        case p.ReadPart():
            origin = f"Read part {source.part + 1} of stage {source.stage + 1}"
        case p.ReadStage():
            origin = f"Read stage {source.stage + 1}"
        case _:
            return _unnamed(source, show)
    return f"{origin}: {show.list(source.columns)}"


def _operator(operator: p.Operator, show: Printer) -> str:
    match operator:
        case p.Filter(predicate, tests):
            keys = [f"{show(test.column)} in runtime filter of stage {test.stage + 1}" for test in tests]
            return "Filter " + "; ".join([show(predicate)] * (predicate != TRUE) + keys)
        case p.Project(outputs):
            return f"Project {show.named(outputs)}"
        case p.Exchange(columns):
            return f"Round-robin exchange: {show.list(columns)}"
        case p.TopN(keys, count):
            return f"TopN {count} by {show.order(keys)}"
        case p.TopNPerGroup(groups, key, direction, count):
            return f"TopN {count} by {show.order([(key, direction)])} within {show.list(groups)}"
        case p.Unnest(_, element, elements):
            return f"Unnest {show.named([(element, elements)])}"
        case p.Probe(stage, keys, residual, yields, mark=mark, test=test):
            how = f"on {show.list(keys)}" if keys else "by nested loop"
            where = f" where {show(residual)}" if residual != TRUE else ""
            marking = (f" as {show(mark)}" if mark else "") + (f" by {show(test)}" if test != TRUE else "")
            return f"Probe stage {stage + 1} {how}{where}, yielding {yields.value}{marking}"
    return _unnamed(operator, show)


def _sink(sink: p.Sink, show: Printer) -> str:
    match sink:
        case p.Round(columns):
            return f"Rows from a loop: {show.list(columns)}"
        case p.Loop(columns):
            rounds = (
                f"its last round as stage {sink.last + 1}, and all its rounds as stage {sink.history + 1}"
            )
            return f"Loop over stage {sink.step + 1}, with {rounds}: {show.list(columns)}"
        case p.StreamingWindow(columns):
            return f"Stream to windows: {show.list(columns)}"
        case p.Collect(columns, offset, count):
            return f"{type(sink).__name__}{limits(offset, count)}: {show.list(columns)}"
        case p.Group(keys, _, aggregates):
            return f"Aggregate by {show.list(keys) or '()'}: {show.list(aggregates)}"
        case p.GroupEach(parts):
            return " | ".join(_sink(part, show).rstrip(": ") for part in parts)
        case p.Build(columns, keys):
            return f"Build on {show.list(keys) or '()'}: {show.list(columns)}"
        case p.Graph(function, arguments, ends, weight):
            return f"Graph {show.graph(function, arguments, ends, weight)}"
        case p.Sort(_, keys, offset, count, groups):
            within = f" within {show.list(key for key, _ in keys[:groups])}" if groups else ""
            return f"Sort by {show.order(keys[groups:]) or '()'}{limits(offset, count)}{within}"
    return _unnamed(sink, show)


def _unnamed(node: p.Node, show: Printer) -> str:
    """Show a node that has no wording of its own by its class and its expressions."""
    return f"{type(node).__name__}: {show.list(node.expressions())}"
