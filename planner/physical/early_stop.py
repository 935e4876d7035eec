"""Finds the limits that may stop the work below them, and how far down that reaches.

A limit's own stage stops by counting the rows that enter it. The stop reaches an earlier stage only if that
one can hand over its rows a few at a time, and if every pipeline that reads it can be cut short too.
Such a stage runs *on demand*, so a shared subplan goes on for as long as any of its readers does.

The trap is whatever needs all its input before one row is right: a sort, an aggregate, a join's hashed side.
A DISTINCT is no such thing, but its rows may be counted only once they have been merged across workers.
A join's unmatched build rows are a later pipeline of the same stage, which a stop never lets start.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from pelton.planner.physical import pipelines as p

# Each stage on demand runs inside its reader, on Python's stack.
_DEEPEST_DEMAND = 16


def mark_early_stops(stages: Sequence[p.Stage], *, enabled: bool, has_state: bool) -> tuple[p.Stage, ...]:
    if not enabled:
        switched_off = p.Reach((), ("limit_early_stop is off",))
        return tuple(replace(s, reach=switched_off) if _has_limit(s) else s for s in stages)
    serial = {n for n, stage in enumerate(stages) if has_state and p.is_serial(stage.steps)}
    refusals = _refusals(stages, serial if len(serial) > 1 else set())
    # The client stops a sent stage's tasks once they have enough between them.
    obstacles = {n: why for n, why in refusals.items() if not (stages[n].send and _stops_at_limit(stages[n]))}
    marked: list[p.Stage] = []
    reaches: list[p.Reach] = []
    for number, stage in enumerate(stages):
        reaches.append(_reach(number, stage, obstacles, reaches))
        marked.append(
            replace(
                stage,
                pipelines=tuple([_with_limit(pipeline, stage.sink) for pipeline in stage.pipelines]),
                stops_at_limit=_stops_at_limit(stage),
                on_demand=number not in refusals,
                reach=reaches[-1] if _has_limit(stage) else None,
            )
        )
    return tuple(marked)


def _with_limit(pipeline: p.Pipeline, sink: p.Sink) -> p.Pipeline:
    """Tell a scan how many rows are needed, if each one that passes its conditions reaches the limit."""
    scan = pipeline.source
    if not (isinstance(scan, p.ReadTable) and isinstance(sink, p.Collect)) or sink.count is None:
        return pipeline
    steps = [operator for operator in pipeline.operators if not operator.is_exchange]
    after_conditions = steps[1:] if scan.conditions else steps
    if scan.runtime_filters or any(condition.is_serial for condition in scan.conditions):
        return pipeline
    if not all(step.keeps_every_row for step in after_conditions):
        return pipeline
    return replace(pipeline, source=replace(scan, limit=sink.offset + sink.count))


def _has_limit(stage: p.Stage) -> bool:
    return isinstance(stage.sink, p.Collect | p.Sort) and stage.sink.count is not None


def _stops_at_limit(stage: p.Stage) -> bool:
    return stage.sink.row_limit[1] is not None and all(map(_is_row_by_row, stage.pipelines))


def _is_row_by_row(pipeline: p.Pipeline) -> bool:
    return all(operator.is_row_by_row for operator in pipeline.operators)


def _refusals(stages: Sequence[p.Stage], serial: set[int]) -> dict[int, str]:
    """Say why each stage doesn't run on demand, if it doesn't. `serial` stages must not run side by side."""
    readers: defaultdict[int, list[tuple[int, p.Pipeline]]] = defaultdict(list)
    for number, stage in enumerate(stages):
        for pipeline in stage.pipelines:
            if isinstance(pipeline.source, p.ReadStage):
                readers[pipeline.source.stage].append((number, pipeline))
    last = len(stages) - 1
    refusals = {last: "it gives the answer"}
    depths: defaultdict[int, int] = defaultdict(int)
    limited = {number for number, stage in enumerate(stages) if _stops_at_limit(stage)}
    looped = {number for stage in stages for number in stage.sink.repeated | stage.sink.constant}
    # A caller may drop its reader. Most read on, though, and a DISTINCT in increments would cost them time.
    stoppable = limited | {last}
    for number in reversed(range(last)):
        sink, own = stages[number].sink, readers[number]
        allowed = stoppable if isinstance(sink, p.Collect) or sink.always_streams else limited
        greedy = [reader for reader, line in own if reader not in allowed or not _is_row_by_row(line)]
        depth = 1 + max((depths[reader] for reader, _ in own), default=0)
        if reason := sink.blocking_reason:
            refusals[number] = reason
        elif stages[number].send:
            refusals[number] = f"all of stage {number + 1} is sent to other tasks"
        elif number in serial:
            refusals[number] = "calls that have state are made one stage after another"
        elif number in looped:
            refusals[number] = "a recursive CTE reads all of it"
        elif greedy and not sink.always_streams:
            refusals[number] = f"stage {greedy[0] + 1} reads all of stage {number + 1}"
        elif depth > _DEEPEST_DEMAND:
            refusals[number] = f"more than {_DEEPEST_DEMAND} stages lie between"
        else:
            depths[number] = depth
            stoppable |= set() if greedy else {number}
            if not greedy and all(reader in limited for reader, _ in own):
                limited.add(number)
    return refusals


def _reach(number: int, stage: p.Stage, refusals: dict[int, str], earlier: Sequence[p.Reach]) -> p.Reach:
    """Find what would stop, and what would not, if this stage did."""
    if reason := stage.sink.blocking_reason:
        return p.Reach((), (reason,))
    producers: list[tuple[int, int]] = []
    obstacles: list[str] = []
    for branch, pipeline in enumerate(stage.pipelines):
        source = pipeline.source
        if any(isinstance(step, p.Probe) and step.yields is p.Yields.NOTHING for step in pipeline.operators):
            obstacles.append("a join that gives only its hashed rows must first probe with every row")
        elif isinstance(source, p.ReadBuild):
            continue
        elif not isinstance(source, p.ReadStage):
            producers.append((number, branch))
        elif source.stage in refusals:
            obstacles.append(refusals[source.stage])
        else:
            producers += earlier[source.stage].producers
            obstacles += earlier[source.stage].obstacles
    return p.Reach(tuple(dict.fromkeys(producers)), tuple(dict.fromkeys(obstacles)))
