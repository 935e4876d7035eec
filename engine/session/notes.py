"""What a run measured and decided, in words: for EXPLAIN ANALYZE, and for the log."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from pelton.execution.profile import Measure, Measured
from pelton.kernels.operators.aggregate.strategy import Change, History, Mode
from pelton.planner.explain import physical
from pelton.planner.physical import pipelines as p
from pelton.planner.physical.cut import PhysicalPlan

_MOST_LISTED = 8
_STEPS = {p.Filter: "filter", p.Project: "map", p.Probe: "join", p.Unnest: "unnest"}
_STEPS |= dict.fromkeys([p.TopN, p.TopNPerGroup], "top-N")


def decisions_made(plan: PhysicalPlan, execution: Measured) -> list[str]:
    lines = [". ".join(physical.verdict_lines(verdict)) for verdict in plan.verdicts.values()]
    lines += [line for verdict in plan.colocations.values() for line in physical.colocation_lines(verdict)]
    lines += [line.strip() for own in decisions_at(plan, execution).values() for line in own]
    stopped = [measure for measure in execution.measures.values() if measure.was_stopped]
    return lines + [f"A scan {_stop(measure)}" for measure in stopped]


def _stop(measure: Measure) -> str:
    return f"stopped early, {_count(measure.splits_cancelled, 'split')} cancelled"


def notes_on(plan: PhysicalPlan, execution: Measured) -> dict[physical.Place, str]:
    notes: dict[physical.Place, str] = {}
    for number, stage in enumerate(plan.stages):
        seconds = execution.finishing_seconds[number]
        for branch in range(len(stage.pipelines)):
            measure = execution.measures.get((number, branch))
            notes[number, branch] = _pipeline_note(measure) if measure else "not run"
            if measure:
                seconds += measure.seconds
                notes.update({(number, branch, at): _rows_at(measure, at) for at in measure.step_rows})
                notes[(number,)] = f"stage took {milliseconds(seconds)}"
    return notes


def _rows_at(measure: Measure, step: int) -> str:
    rows, shares = measure.step_rows[step], [own[step] for _, own in sorted(measure.by_worker.items())]
    busiest = (
        f", {max(shares) / rows:.0%} on the busiest of {len(shares)} workers" if rows and shares[1:] else ""
    )
    return _count(rows, "row") + busiest


def _pipeline_note(measure: Measure) -> str:
    stop = f", {_stop(measure)}" * measure.was_stopped
    return f"{milliseconds(measure.seconds)}, {_count(measure.tasks, 'task')}{stop}"


def decisions_at(plan: PhysicalPlan, execution: Measured) -> dict[physical.Place, list[str]]:
    histories: defaultdict[tuple[int, int], list[History]] = defaultdict(list)
    for (number, _), measure in execution.measures.items():
        for part, history in (pair for task in measure.histories for pair in task.items() if pair[1].rows):
            histories[number, part].append(history)
    decisions: defaultdict[physical.Place, list[str]] = defaultdict(list)
    for (number, part), tasks in sorted(histories.items()):
        has_parts = isinstance(plan.stages[number].sink, p.GroupEach)
        decisions[(number,)] += _aggregation(
            "Partial aggregation" + f" of part {part + 1}" * has_parts, tasks
        )
    for number, size in execution.moved.items():
        decisions[(number,)].append(f"Bytes moved between machines: {size:,}")
    for number, graph in execution.graphs.items():
        vertices = f"{graph.vertices:,} vert{'ex' if graph.vertices == 1 else 'ices'}"
        decisions[(number,)].append(
            f"{vertices}, {_count(graph.edges, 'edge')}, {_count(graph.supersteps, 'superstep')}"
        )
    for (number, branch), measure in execution.measures.items():
        decisions[number, branch] += _hand_overs(plan.stages[number].pipelines[branch], measure)
    return decisions


def _hand_overs(pipeline: p.Pipeline, measure: Measure) -> list[str]:
    """For a graph's consumer, each edge from the graph to the sink."""
    if not isinstance(pipeline.source, p.ReadGraph):
        return []
    steps = ["graph", *(_STEPS[type(o)] for o in pipeline.operators if not isinstance(o, p.Exchange)), "sink"]
    edges = [f"{a} to {b} {measure.handed_over[at]:,}" for at, (a, b) in enumerate(pairwise(steps))]
    is_dropped = pipeline.source.is_colocated and not measure.was_colocated and measure.tasks > 0
    kind = "function with state" if is_dropped and p.is_serial(pipeline.operators) else "remote function"
    fallback = f"The group was not honoured, since a {kind} runs in the calling process"
    return [*[fallback] * is_dropped, f"Bytes exchanged: {'; '.join(edges)}"]


def _aggregation(title: str, tasks: Sequence[History]) -> list[str]:
    rows, emitted = sum(task.rows for task in tasks), sum(task.emitted for task in tasks)
    flushes = sum(task.flushes for task in tasks)
    lines = [
        f"{title}: {_count(rows, 'row')} in, {emitted:,} out, ratio {emitted / rows:.3g}, "
        f"{flushes:,} flush{'es' * (flushes != 1)}"
    ]
    for number, task in enumerate(tasks[:_MOST_LISTED]):
        steps = [task.start.value, *map(_change, task.changes[:_MOST_LISTED])]
        if unlisted := len(task.changes[_MOST_LISTED:]):
            steps.append(_count(unlisted, "more change"))
        lines.append(f"  Task {number + 1}: {'; '.join(steps)}")
    return lines + [f"  And {_count(len(tasks) - _MOST_LISTED, 'more task')}"] * (len(tasks) > _MOST_LISTED)


def _change(change: Change) -> str:
    rows, mode, figure = change
    reason = f"about {figure:,.0f} keys keep returning" if mode is Mode.GROWING else f"ratio {figure:.3g}"
    return f"{mode.value} after {_count(rows, 'row')} ({reason})"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:,.1f} ms"
