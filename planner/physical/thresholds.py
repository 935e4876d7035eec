"""Finds where a top-N's bound can be held against a pipeline's rows as soon as they are read."""

from collections.abc import Mapping, Sequence

from pelton.planner.logical.expressions import Column
from pelton.planner.physical import pipelines as p


def ranked_source_column(
    operators: Sequence[p.Operator], builds: Mapping[int, p.Build]
) -> tuple[int, Column] | None:
    """The position of a TopN, and its first key as the source has it, if that spares the steps between.

    Not past a step that would notice the rows' absence: a volatile one, or a probe that marks build rows.
    """
    position = next((at for at, step in enumerate(operators) if isinstance(step, p.TopN)), 0)
    best = operators[position] if position else None
    if not isinstance(best, p.TopN) or not best.keys or best.keys[0][0].type.is_text:
        return None
    column, spares_work = best.keys[0][0], False
    for step in reversed(operators[:position]):
        if any(value.is_volatile or value.definitions for value in p.expressions_of(step)):
            return None
        match step:
            case p.Project(outputs) if isinstance(value := dict(outputs).get(column), Column):
                column = value
                spares_work |= not all(isinstance(each, Column) for _, each in outputs)
            case p.Filter():
                spares_work = True
            case p.Probe() if column in step.kept and not builds[step.stage].tracks_matches:
                spares_work = True
            case _:
                return None
    return (position, column) if spares_work else None
