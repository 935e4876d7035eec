"""What a run decided, in words: for EXPLAIN ANALYZE, and for the log."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from pelton.execution.profile import PipelineProfile, QueryProfile
from pelton.kernels.operators.aggregate.strategy import Change, History, Mode
from pelton.planner.explain import physical
from pelton.planner.explain.figures import counted
from pelton.planner.explain.outline import Place
from pelton.planner.physical import pipelines as p
from pelton.planner.physical.cut import PhysicalPlan

_MOST_LISTED = 8
# What the steps after a graph are called, where that isn't their operator's name.
_STEP_NAMES = {"project": "map", "sort": "top-N"}


def decisions_made(plan: PhysicalPlan, query: QueryProfile) -> list[str]:
    lines = [". ".join(physical.verdict_lines(verdict)) for verdict in plan.verdicts.values()]
    lines += [line for verdict in plan.colocations.values() for line in physical.colocation_lines(verdict)]
    lines += [line.strip() for own in decisions_at(plan, query).values() for line in own]
    stopped = [profile for profile in query.pipelines.values() if profile.was_stopped]
    return lines + [f"A scan {stop_of(profile)}" for profile in stopped]


def stop_of(profile: PipelineProfile) -> str:
    return f"stopped early, {counted(profile.splits_cancelled, 'split')} cancelled"


def decisions_at(
    plan: PhysicalPlan, query: QueryProfile, *, only_changes: bool = False
) -> dict[Place, list[str]]:
    """With `only_changes`, leave out the stages whose tasks all aggregated in one table from start to end."""
    histories: defaultdict[tuple[int, int], list[History]] = defaultdict(list)
    for (number, _), profile in query.pipelines.items():
        for part, history in (pair for task in profile.histories for pair in task.items() if pair[1].rows):
            histories[number, part].append(history)
    changed = {number for (number, _), tasks in histories.items() if any(map(_has_adapted, tasks))}
    decisions: defaultdict[Place, list[str]] = defaultdict(list)
    for (number, part), tasks in sorted(histories.items()):
        if number in changed or not only_changes:
            has_parts = isinstance(plan.stages[number].sink, p.GroupEach)
            title = "Partial aggregation" + f" of part {part + 1}" * has_parts
            decisions[(number,)] += _aggregation(title, tasks)
    for number, size in query.moved.items():
        decisions[(number,)].append(f"Bytes moved between machines: {size:,}")
    for number, note in query.notes.items():
        decisions[(number,)].append(note)
    for (number, branch), profile in query.pipelines.items():
        decisions[number, branch] += _hand_overs(plan.stages[number].pipelines[branch], profile)
    return decisions


def _has_adapted(task: History) -> bool:
    modes = {task.start, *(change.mode for change in task.changes)}
    return bool(task.flushes or Mode.SKIPPING in modes or (task.changes and Mode.GROWING in modes))


def _hand_overs(pipeline: p.Pipeline, profile: PipelineProfile) -> list[str]:
    """For a graph's consumer, describe each edge from the graph to the sink."""
    if not pipeline.source.shuffles_locally:
        return []
    steps = [
        "graph",
        *(_STEP_NAMES.get(o.home, o.home) for o in pipeline.operators if not o.is_exchange),
        "sink",
    ]
    edges = [f"{a} to {b} {profile.handed_over[at]:,}" for at, (a, b) in enumerate(pairwise(steps))]
    is_dropped = pipeline.source.is_colocated and not profile.was_colocated and profile.tasks > 0
    kind = "function with state" if is_dropped and p.is_serial(pipeline.operators) else "remote function"
    fallback = f"The group was not honoured, since a {kind} runs in the calling process"
    return [*[fallback] * is_dropped, f"Bytes exchanged: {'; '.join(edges)}"]


def _aggregation(title: str, tasks: Sequence[History]) -> list[str]:
    rows, emitted = sum(task.rows for task in tasks), sum(task.emitted for task in tasks)
    flushes = sum(task.flushes for task in tasks)
    lines = [
        f"{title}: {counted(rows, 'row')} in, {emitted:,} out, ratio {emitted / rows:.3g}, "
        f"{counted(flushes, 'flush', 'flushes')}"
    ]
    for number, task in enumerate(tasks[:_MOST_LISTED]):
        steps = [task.start.value, *map(_change, task.changes[:_MOST_LISTED])]
        if unlisted := len(task.changes[_MOST_LISTED:]):
            steps.append(counted(unlisted, "more change"))
        lines.append(f"  Task {number + 1}: {'; '.join(steps)}")
    return lines + [f"  And {counted(len(tasks) - _MOST_LISTED, 'more task')}"] * (len(tasks) > _MOST_LISTED)


def _change(change: Change) -> str:
    rows, mode, figure = change
    reason = f"about {figure:,.0f} keys keep returning" if mode is Mode.GROWING else f"ratio {figure:.3g}"
    return f"{mode.value} after {counted(rows, 'row')} ({reason})"
