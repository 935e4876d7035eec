"""Turns a recursion into a Loop, and finds which of its stages need not run again each round."""

from pelton.planner.logical.plan import Recursion
from pelton.planner.physical import pipelines as p
from pelton.planner.physical.joins import Cut
from pelton.planner.physical.stages import Stages, computing


def cut_recursion(plan: Recursion, lets: dict[int, int], stages: Stages, cut: Cut) -> p.Pipeline:
    """Cut a recursion into stages. `lets` gives the stage that each name's Refs read."""
    base = cut(plan.base, frozenset(plan.base.columns), ())
    last = lets[plan.name] = stages.add((), p.Round(plan.columns))
    history = lets[plan.history] = stages.add((), p.Round(plan.columns))
    step = stages.add(cut(plan.step, frozenset(plan.step.columns), ()), p.Collect(plan.step.columns))

    repeated = {last, history, step}
    own = [(number, stages.finished[number]) for number in range(history + 1, step + 1)]
    for number, stage in own:
        # Probes mark such a build's rows, so a round must not find the marks of the one before.
        is_marked = isinstance(stage.sink, p.Build) and stage.sink.tracks_matches
        if (
            is_marked
            or isinstance(stage.sink, p.Round | p.Loop)
            or not repeated.isdisjoint(stage.stages_read())
        ):
            repeated.add(number)
    constant = {
        read for number, stage in own if number in repeated for read in stage.stages_read()
    } - repeated
    sink = p.Loop(
        plan.columns,
        step=step,
        last=last,
        history=history,
        reads_history=any(history in stages.finished[number].stages_read() for number in repeated),
        repeated=frozenset(repeated),
        constant=frozenset(constant),
    )
    looped = stages.add(computing(base, tuple(zip(plan.columns, plan.base.columns, strict=True))), sink)
    return p.Pipeline(p.read_all(looped, plan.columns))
