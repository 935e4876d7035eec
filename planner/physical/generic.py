"""Gives values to the placeholders of a plan that was made without them."""

from collections.abc import Mapping
from dataclasses import replace

from pelton.planner.common.tree import map_children
from pelton.planner.logical.catalog import Functions
from pelton.planner.logical.expressions import Expr, conjuncts, with_values
from pelton.planner.optimizer.rules.simplify import simplified, simplified_condition
from pelton.planner.physical import pipelines as p


def can_be_given_values(stages: tuple[p.Stage, ...]) -> bool:
    """Tell whether placeholders stand only in filters and projections."""
    others = (
        node
        for stage in stages
        for node in (stage.sink, *(each for pipeline in stage.pipelines for each in pipeline.operators))
        if not isinstance(node, p.Filter | p.Project)
    )
    return not any(value.has_placeholder for node in others for value in node.expressions())


def given_values(
    stages: tuple[p.Stage, ...], values: Mapping[str, Expr], functions: Functions
) -> tuple[p.Stage, ...]:
    """Put the values in, and simplify as the rules would have, so that a scan sees plain comparisons."""

    def output(value: Expr) -> Expr:
        return simplified(with_values(value, values), functions) if value.has_placeholder else value

    def filled(pipeline: p.Pipeline) -> p.Pipeline:
        source, operators = pipeline.source, list(pipeline.operators)
        for at, operator in enumerate(operators):
            if isinstance(operator, p.Project):
                operators[at] = map_children(operator, Expr, output)
            elif isinstance(operator, p.Filter) and operator.predicate.has_placeholder:
                predicate = simplified_condition(with_values(operator.predicate, values), functions)
                operators[at] = p.Filter(predicate, operator.runtime_filters)
                if not at and isinstance(source, p.ReadTable):
                    conditions = tuple(conjuncts(predicate))
                    source = p.ReadTable(source.table, source.columns, source.positions, conditions)
        return p.Pipeline(source, tuple(operators))

    return tuple([replace(stage, pipelines=tuple(map(filled, stage.pipelines))) for stage in stages])
