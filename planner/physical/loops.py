"""Turns a recursion into a Loop, and finds which of its stages need not run again each round."""

from pelton.planner.logical.building import same_values
from pelton.planner.logical.expressions import conjuncts
from pelton.planner.logical.plan import Aggregate, Join, JoinKind, Recursion, Ref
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
        feedback=_feedback(plan, {number: stages.finished[number] for number in repeated}, last, step),
        repeated=frozenset(repeated),
        constant=frozenset(constant),
    )
    looped = stages.add(computing(base, tuple(zip(plan.columns, plan.base.columns, strict=True))), sink)
    return p.Pipeline(p.read_all(looped, plan.columns))


def _feedback(plan: Recursion, repeated: dict[int, p.Stage], last: int, step: int) -> p.Feedback | None:
    if _streams(repeated[step], last, repeated):
        return p.Feedback(step, plan.step.columns, drops_repeats=False)
    groupings = [
        (number, stage.sink) for number, stage in repeated.items() if isinstance(stage.sink, p.Aggregation)
    ]
    match groupings:
        case [(number, p.Group(keys, _, ()))] if _only_drops_repeats(plan) and len(keys) == len(plan.columns):
            is_streamed = _streams(repeated[number], last, repeated)
            return p.Feedback(number, keys, drops_repeats=True) if is_streamed else None
    return None


def _streams(stage: p.Stage, last: int, repeated: dict[int, p.Stage]) -> bool:
    """Tell whether a stage streams the last round's rows, holds no state, and can safely run them twice."""
    if len(stage.pipelines) != 1:
        return False
    source, operators = stage.pipelines[0].source, stage.pipelines[0].operators
    values = [value for operator in operators for value in operator.expressions()]
    return (
        isinstance(source, p.ReadStage)
        and source.stage == last
        and all(each.is_row_by_row and repeated.keys().isdisjoint(each.stages_read()) for each in operators)
        and not any(value.is_volatile or value.definitions for value in values)
    )


def _only_drops_repeats(plan: Recursion) -> bool:
    """Tell whether the step ends as that of a recursive UNION does."""
    match plan.step:
        case Join(Aggregate() as distinct, Ref(plan.history) as history, JoinKind.ANTI, condition):
            is_whole = (
                history.positions == tuple(range(len(plan.columns))) == tuple(range(len(distinct.columns)))
            )
            return is_whole and set(conjuncts(condition)) == set(
                same_values(distinct.columns, history.columns)
            )
    return False
