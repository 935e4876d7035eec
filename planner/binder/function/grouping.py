"""Moving expressions from a query's rows to its groups."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, cast

from pelton.planner.binder.function.grouping_sets import by_sets, is_marker
from pelton.planner.binder.scope.collations import is_folded, key_of
from pelton.planner.binder.scope.scopes import Context
from pelton.planner.binder.scope.subqueries import Subquery, evaluable
from pelton.planner.errors import Error
from pelton.planner.logical.building import built_in_aggregate, column_for, extended, map_all_expressions
from pelton.planner.logical.expressions import AggregateCall, Column, Expr, IsNull, Literal, Not, only_where
from pelton.planner.logical.plan import Aggregate, Plan
from pelton.planner.parser import syntax
from pelton.planner.parser.errors import error_at, not_supported
from pelton.planner.parser.tree import Node


class Grouping(NamedTuple):
    """The keys of GROUP BY. Each of `sets` has some of them, and with none there is one set of them all."""

    keys: Sequence[Expr]
    sets: Sequence[Sequence[Expr]] = ()


def group(
    node: Node, source: Plan, grouping: Grouping, aggregates: Mapping[AggregateCall, Column], context: Context
) -> tuple[Plan, Callable[[Expr], Expr]]:
    """The grouping of `source`, and a function that restates an expression over its output.

    That function raises for a column that is neither grouped nor aggregated.
    """
    keys, provenance, functions = grouping.keys, context.provenance, context.catalog.functions
    grouped = {key: column_for(key) for key in keys}
    hidden = frozenset(source.columns)
    markers = {column: _marker(node, call, grouped) for call, column in aggregates.items() if is_marker(call)}
    totals = {column: call for call, column in aggregates.items() if column not in markers}
    # A group of collated texts shows the first of them.
    firsts = {key: column_for(key) for key in keys if is_folded(key)}
    if firsts and (provenance or any(key.is_volatile for key in firsts)):
        raise not_supported(node, "Grouping by a collated text that is volatile, or for a partial result,")
    totals |= {column: built_in_aggregate(functions, "first", key) for key, column in firsts.items()}
    source, values = evaluable(source, [*(key_of(key, functions) for key in grouped), *totals.values()])
    calls = tuple(zip(totals, cast(list[AggregateCall], values[len(grouped) :]), strict=True))
    whole = Aggregate(source, tuple(zip(grouped.values(), values, strict=False)), (*calls, *markers.items()))
    sets = [frozenset(grouped[key] for key in own) for own in grouping.sets or [keys]]
    plan = by_sets(whole, sets, functions) if markers or len(sets) > 1 else whole
    columns = grouped | {key: column_for(key) for key in firsts}
    shown = [(columns[key], only_where(Not(IsNull(grouped[key])), first)) for key, first in firsts.items()]
    plan = extended(plan, shown)

    def lift(value: Expr) -> Expr:
        lifted = restated(value)
        if provenance:
            provenance.note_lift(value, lifted)
        return lifted

    def restated(value: Expr) -> Expr:
        if isinstance(value, Literal):
            return value
        if value in columns:
            return columns[value]
        if isinstance(value, Column) and value in hidden:
            raise _ungrouped(node, value)
        if isinstance(value, Subquery):
            plan = map_all_expressions(value.plan, lift_correlated)
            return replace(value, plan=plan, test=lift(value.test))
        return value.map_operands(lift)

    def lift_correlated(value: Expr) -> Expr:
        return value if value.references.isdisjoint(hidden) else lift(value)

    for key in keys if provenance else ():
        lift(key)
    return plan, lift


def _marker(node: Node, call: AggregateCall, columns: Mapping[Expr, Column]) -> AggregateCall:
    keys = call.arguments or tuple(columns)
    if not 0 < len(keys) < 64 or not all(key in columns for key in keys):
        raise error_at(node, "The arguments of GROUPING must be keys of GROUP BY, and fewer than 64")
    return replace(call, arguments=tuple(columns[key] for key in keys))


def _ungrouped(node: Node, column: Column) -> Error:
    uses = (use for use in node.find_all(syntax.Column) if use.name.lower() == column.name.lower())
    message = f'Column "{column.name}" must appear in the GROUP BY clause or be part of an aggregate'
    return error_at(next(uses, node), message)
