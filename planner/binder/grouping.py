"""Moving expressions from a query's rows to its groups."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import cast

from pelton.planner.binder.subqueries import Subquery, evaluable
from pelton.planner.binder.trail import Trail
from pelton.planner.building import column_for, map_all_expressions
from pelton.planner.errors import Error
from pelton.planner.expressions import AggregateCall, Column, Expr, Literal
from pelton.planner.plan import Aggregate, Plan


def group(
    source: Plan,
    keys: Sequence[Expr],
    aggregates: Mapping[AggregateCall, Column],
    ungrouped: Callable[[Column], Error],
    trail: Trail | None,
) -> tuple[Plan, Callable[[Expr], Expr]]:
    """The grouping of `source`, and a function that restates an expression over its output.

    That function raises what `ungrouped` makes of a column that is neither grouped nor aggregated.
    """
    columns = {key: column_for(key) for key in keys}
    hidden = frozenset(source.columns)
    source, values = evaluable(source, [*columns, *aggregates])
    calls = cast(list[AggregateCall], values[len(columns) :])
    named_keys = tuple(zip(columns.values(), values, strict=False))
    plan = Aggregate(source, named_keys, tuple(zip(aggregates.values(), calls, strict=True)))

    def lift(value: Expr) -> Expr:
        lifted = restated(value)
        if trail:
            trail.note_lift(value, lifted)
        return lifted

    def restated(value: Expr) -> Expr:
        if isinstance(value, Literal):
            return value
        if value in columns:
            return columns[value]
        if isinstance(value, Column) and value in hidden:
            raise ungrouped(value)
        if isinstance(value, Subquery):
            return replace(
                value, plan=map_all_expressions(value.plan, lift_correlated), test=lift(value.test)
            )
        return value.map_operands(lift)

    def lift_correlated(value: Expr) -> Expr:
        return value if value.references.isdisjoint(hidden) else lift(value)

    for key in keys if trail else ():
        lift(key)
    return plan, lift
