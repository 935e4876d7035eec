"""Puts each step of a physical plan into words."""

from pelton.planner.common.nesting import allowing_deep_nesting
from pelton.planner.explain.expressions import Printer, limits
from pelton.planner.explain.outline import Outline, Pipeline, Stage, Step
from pelton.planner.explain.windows import window_calls
from pelton.planner.logical.expressions import TRUE
from pelton.planner.logical.sending import Route
from pelton.planner.logical.values import printable
from pelton.planner.physical import pipelines as p
from pelton.planner.physical.colocation import Colocation, Condition
from pelton.planner.physical.cut import PhysicalPlan
from pelton.planner.physical.exchanges import Verdict
from pelton.planner.urls import redacted


@allowing_deep_nesting
def outline(plan: PhysicalPlan, *, only_changes: bool = False) -> Outline:
    """Describe a plan. With `only_changes`, leave out the exchanges and early stops that it doesn't have."""
    show, stages = Printer(), []
    for number, stage in enumerate(plan.stages):
        pipelines = []
        for branch, pipeline in enumerate(stage.pipelines):
            source = _source(pipeline.source, plan, show)
            if (verdict := plan.verdicts.get((number, branch))) and (verdict.is_inserted or not only_changes):
                source.notes += verdict_lines(verdict)
            if colocation := plan.colocations.get((number, branch)):
                source.notes += colocation_lines(colocation)
            pipelines.append(Pipeline([source, *(_operator(each, show) for each in pipeline.operators)]))
        sink = _sink(stage.sink, show)
        if stage.reach and not only_changes:
            sink.notes.append(_reach(stage.reach))
        sink.notes += _send(stage, plan, show)
        stages.append(Stage(pipelines, sink, stage.on_demand))
    for step in (step for described in stages for step in described.steps):
        step.detail, step.activity = _shown(step.detail.rstrip(": ")), _shown(step.activity)
        step.notes = list(map(_shown, step.notes))
    functions = [f"Function {each.name}: {each.description}" for each in plan.definitions]
    return Outline(stages, list(map(_shown, functions)))


def _shown(text: str) -> str:
    """Users' text is in names, literals and even types. It shows no control character, and no URL's keys."""
    return redacted(text if text.isprintable() else printable(text))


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


def _source(source: p.Source, plan: PhysicalPlan, show: Printer) -> Step:
    match source:
        case p.ReadTable():
            name = plan.tables[source.table].name
            return Step("Scan", f" {name}: {show.list(source.columns)}", f"reading {name}")
        case p.ReadValues():
            return Step("Values", f", {len(source.rows)} rows: {show.list(source.columns)}", "reading values")
        case p.ReadWindows(stage, columns, positions, calls):
            kept, computed = show.list(columns[: len(positions)]), window_calls(calls, show)
            detail = f" stage {stage + 1} with windows: {', '.join(filter(None, [kept, computed]))}"
            return Step("Read", detail, f"computing {computed}", stage)
        case p.ReadBuild():
            part = f"the {'matched' if source.matched else 'unmatched'} rows of "
        case p.ReadPart():
            part = f"part {source.part + 1} of "
        case p.ReadStage():
            part = ""
            if isinstance(sink := plan.stages[source.stage].sink, p.Group):
                read = zip(source.columns, source.positions, strict=True)
                show.define((column, sink.keys[at]) for column, at in read if at < len(sink.keys))
        case _:
            return _unnamed(source, show)
    origin = f"{part}stage {source.stage + 1}"
    # A join's rows are the input of its probe, although this reads some of them afterwards.
    reads = None if isinstance(source, p.ReadBuild) else source.stage
    return Step("Read", f" {origin}: {show.list(source.columns)}", f"reading {origin}", reads)


def _operator(operator: p.Operator, show: Printer) -> Step:
    match operator:
        case p.Filter(predicate, tests):
            keys = [f"{show(test.column)} in runtime filter of stage {test.stage + 1}" for test in tests]
            own = [show(predicate)] * (predicate != TRUE)
            activity = f"testing {own[0]}" if own else "dropping rows that a join won't match"
            return Step("Filter", f" {'; '.join(own + keys)}", activity)
        case p.Project(outputs):
            detail = f" {show.named(outputs)}"
            show.define(outputs)
            computed = show.list(value for column, value in outputs if value != column)
            return Step("Project", detail, f"computing {computed}" if computed else "choosing columns")
        case p.Exchange(columns):
            return Step("Round-robin exchange", f": {show.list(columns)}", "dealing rows to the workers")
        case p.TopN(keys, count):
            first = f"{count} by {show.order(keys)}"
            return Step("TopN", f" {first}", f"keeping the first {first}")
        case p.TopNPerGroup(groups, key, direction, count):
            first = f"{count} by {show.order([(key, direction)])} within {show.list(groups)}"
            return Step("TopN", f" {first}", f"keeping the first {first}")
        case p.Unnest(_, element, elements):
            return Step("Unnest", f" {show.named([(element, elements)])}", f"unnesting {show(elements)}")
        case p.Probe(stage, keys, residual, yields, mark=mark, test=test):
            how = f"on {show.list(keys)}" if keys else "by nested loop"
            where = f" where {show(residual)}" if residual != TRUE else ""
            marking = (f" as {show(mark)}" if mark else "") + (f" by {show(test)}" if test != TRUE else "")
            detail = f" stage {stage + 1} {how}{where}, yielding {yields.value}{marking}"
            return Step(
                "Probe", detail, f"joining on {show.plainly(keys)}" if keys else f"joining {how}", stage
            )
    return _unnamed(operator, show)


def _sink(sink: p.Sink, show: Printer) -> Step:
    match sink:
        case p.Round(columns):
            return Step("Rows from a loop", f": {show.list(columns)}", "reading a recursion's rows")
        case p.Loop(columns):
            rounds = (
                f"its last round as stage {sink.last + 1}, and all its rounds as stage {sink.history + 1}"
            )
            detail = f" over stage {sink.step + 1}, with {rounds}: {show.list(columns)}"
            return Step("Loop", detail, "going round a recursion")
        case p.StreamingWindow(columns):
            return Step("Stream to windows", f": {show.list(columns)}", "passing rows to a window")
        case p.Collect(columns, offset, count):
            activity = "making the answer's rows" if sink.is_delivered else "storing rows"
            return Step(type(sink).__name__, f"{limits(offset, count)}: {show.list(columns)}", activity)
        case p.Group(keys, _, aggregates):
            by, calls = show.list(keys), show.list(aggregates)
            activity = f"grouping by {show.plainly(keys)}" if by else f"computing {calls}"
            return Step("Aggregate", f" by {by or '()'}: {calls}", activity)
        case p.GroupEach(parts):
            details = (_sink(part, show).detail.rstrip(": ") for part in parts)
            return Step("Aggregate", " | Aggregate".join(details), f"grouping in {len(parts)} ways")
        case p.Build(columns, keys):
            on = show.list(keys)
            activity = f"indexing a join's rows by {show.plainly(keys)}" if on else "storing a join's rows"
            return Step("Build", f" on {on or '()'}: {show.list(columns)}", activity)
        case p.Graph(function, arguments, ends, weight):
            return Step("Graph", f" {show.graph(function, arguments, ends, weight)}", f"running {function}()")
        case p.Sort(_, keys, offset, count, groups):
            within = f" within {show.list(key for key, _ in keys[:groups])}" if groups else ""
            detail = f" by {show.order(keys[groups:]) or '()'}{limits(offset, count)}{within}"
            return Step(
                "Sort",
                detail,
                f"sorting by {show.plainly(key for key, _ in keys)}" if keys else "storing a window's rows",
            )
    return _unnamed(sink, show)


def _unnamed(node: p.Node, show: Printer) -> Step:
    """Show a node that has no wording of its own by its class and its expressions."""
    name = type(node).__name__
    return Step(name, f": {show.list(node.expressions())}", f"running {name}")
