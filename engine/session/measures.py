"""Adds to a plan's outline what a run measured, and says where its time went."""

from collections import Counter, defaultdict

from pelton.common.stats import Stats
from pelton.execution.profile import PipelineProfile, QueryProfile
from pelton.planner.explain.figures import counted, megabytes, milliseconds
from pelton.planner.explain.outline import Outline, Place, Step
from pelton.planner.physical import pipelines as p
from pelton.planner.physical.cut import PhysicalPlan
from pelton.session.notes import decisions_at, stop_of

_MOST_NAMED, _LEAST_SHARE_NAMED, _MOST_ACTIVITY_LENGTH = 5, 0.05, 80


def add_measures(outline: Outline, plan: PhysicalPlan, query: QueryProfile) -> None:
    steps: dict[Place, Step] = {}
    seconds, spilled = defaultdict(float, query.meter.seconds), query.meter.spilled_bytes
    for number, stage in enumerate(outline.stages):
        steps[(number,)] = stage.sink
        for branch, pipeline in enumerate(stage.pipelines):
            places = [(number, branch, at) for at in range(len(pipeline.steps))]
            steps.update(zip(places, pipeline.steps, strict=True))
            if not (profile := query.pipelines.get((number, branch))):
                pipeline.run = "not run"
                continue
            # Tasks run side by side, so the time that they took is divided as the sum of theirs was.
            waited, worked = seconds.pop((number, branch), 0), sum(profile.step_seconds.values())
            for at, place in enumerate([*places, (number,)]):
                seconds[place] += waited * profile.step_seconds[at] / worked if worked else 0
            stop = f", {stop_of(profile)}" * profile.was_stopped
            pipeline.run = f"{milliseconds(waited)}, {counted(profile.tasks, 'task')}{stop}"
            for at, step in enumerate(pipeline.steps):
                step.rows, step.skew, step.seconds = profile.step_rows[at], _skew(profile, at), 0
            stage.sink.rows = (stage.sink.rows or 0) + profile.step_rows[len(places) - 1]
    for place, own in seconds.items():
        step = steps[_charged(place, plan)]
        step.seconds = (step.seconds or 0) + own
    for place, size in spilled.items():
        steps[_charged(place, plan)].spilled_bytes += size
    for place, lines in decisions_at(plan, query, only_changes=True).items():
        steps[place if len(place) == 1 else (*place, 0)].notes += lines


def _charged(place: Place, plan: PhysicalPlan) -> Place:
    """A sort or an aggregation does its last work as it is read, so reading a stage counts for its sink."""
    if len(place) == 1:
        return place
    pipeline = plan.stages[place[0]].pipelines[place[1]]
    if place[2:] > (0,):
        # A join that sorts its rows back into order resumes after itself, where there may be no operator.
        return (*place[:2], min(place[2], len(pipeline.operators)))
    source = pipeline.source
    is_plain = isinstance(source, p.ReadStage) and not isinstance(source, p.ReadWindows)
    return (*source.stages_read(),) if is_plain else (*place[:2], 0)


def _skew(profile: PipelineProfile, step: int) -> str:
    rows, shares = profile.step_rows[step], [own[step] for own in profile.by_worker.values()]
    return f"{max(shares) / rows:.0%} on the busiest of {len(shares)} workers" if rows and shares[1:] else ""


def add_summary(outline: Outline, stats: Stats, seconds: float, planning_seconds: float) -> None:
    """Lead with the parts that took longest, and those that spilled."""
    steps = [(number, step) for number, stage in enumerate(outline.stages, 1) for step in stage.steps]
    spent = [(step.seconds or 0, _activity(step, number)) for number, step in steps]
    spent.append((planning_seconds, "planning"))
    measured = sum(own for own, _ in spent)
    spent.append((seconds - measured, "outside the operators, as in handing over the rows"))
    spent.sort(reverse=True)
    whole = max(seconds, measured)
    summed = f", and its tasks {milliseconds(measured)} in all" * (measured > seconds * 1.01)
    lines = [f"The query took {milliseconds(seconds)}{summed}. Where the time went:"]
    width = len(milliseconds(spent[0][0]))
    lines += [
        f"{own / whole:6.0%}  {milliseconds(own):>{width}}  {activity}"
        for rank, (own, activity) in enumerate(spent[:_MOST_NAMED])
        if not rank or own / whole >= _LEAST_SHARE_NAMED
    ]
    if stats.compile_seconds >= seconds * _LEAST_SHARE_NAMED:
        lines.append(
            f"That includes {milliseconds(stats.compile_seconds)} of compiling, which the next run is spared."
        )
    spills = Counter({_activity(step, number): step.spilled_bytes for number, step in steps})
    spills["keeping rows for the statement"] = stats.spilled_bytes - spills.total()
    if spills := +spills:
        lines.append("To keep within memory_limit, it spilled to disk:")
        lines += [f"  {megabytes(size)} for {activity}" for activity, size in spills.most_common()]
    outline.seconds, outline.summary, outline.stats = seconds, lines, stats.as_dict()


def _activity(step: Step, stage: int) -> str:
    text, most = step.activity, _MOST_ACTIVITY_LENGTH
    return f"{text[:most]}{'…' * (len(text) > most)} ({step.name} in stage {stage})"
