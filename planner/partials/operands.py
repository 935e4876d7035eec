"""Restates a bound aggregation as one whose states can be kept, without going by its text."""

from collections.abc import Mapping
from dataclasses import replace

from pelton.planner.common.naming import unique_names
from pelton.planner.explain.expressions import Printer
from pelton.planner.logical.catalog import Functions
from pelton.planner.logical.expressions import AggregateCall, Column, Expr
from pelton.planner.logical.plan import Aggregate
from pelton.planner.partials.recipe import Input, Recipe
from pelton.planner.partials.recipe_binding import FieldsOf
from pelton.planner.partials.states import Aggregation


def aggregation_of(
    aggregate: Aggregate, functions: Functions, fields_of: FieldsOf
) -> tuple[Aggregation, Mapping[Column, Expr]]:
    """Return an aggregation with the same columns, and its keys and operands over the node's source."""
    operands: dict[Expr, Column] = {}

    def operand(value: Expr) -> Column:
        if value not in operands:
            name = value.name if isinstance(value, Column) else "value"
            name = unique_names([*(column.name for column in operands.values()), name])[-1]
            operands[value] = Column.new(name, value.type)
        return operands[value]

    def restated(call: AggregateCall) -> AggregateCall:
        # A later constant may set the aggregate up, as a separator does.
        arguments = [
            operand(value) if value.references or not at else value for at, value in enumerate(call.arguments)
        ]
        return replace(call, arguments=tuple(arguments), filter=call.filter and operand(call.filter))

    totals = tuple((column, restated(call)) for column, call in aggregate.aggregates)
    keys = tuple(column for column, _ in aggregate.keys)
    inputs = dict(aggregate.keys) | {column: value for value, column in operands.items()}
    return Aggregation(keys, tuple(operands.values()), totals, functions, fields_of), inputs


def recipe_of(aggregation: Aggregation) -> Recipe:
    """Describe states for people. With no names for a result, the recipe is one that nothing finalizes."""
    keys, operands = (
        tuple(Input(column.name, column.name, column.type.name) for column in columns)
        for columns in (aggregation.keys, aggregation.operands)
    )
    return Recipe(keys, operands, tuple(Printer()(call) for _, call in aggregation.totals), (), (), ())
