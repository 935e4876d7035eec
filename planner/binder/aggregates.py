"""Calls of aggregates, which the query that owns them collects."""

from dataclasses import replace

from sqlglot import exp

from pelton.planner.binder.overloads import bind_overload
from pelton.planner.binder.scopes import Scope
from pelton.planner.binder.syntax import Modified, Node, error_at, take
from pelton.planner.coercion import cast
from pelton.planner.expressions import AggregateCall, Column, Expr
from pelton.planner.types import BOOLEAN


def is_aggregate(name: str, scope: Scope) -> bool:
    catalog = scope.context.catalog
    own = catalog.user_function(name.lower())
    return own.is_aggregate if own else name.lower() in catalog.functions.aggregates


def bind_aggregate(node: Node, scope: Scope) -> Expr:
    distinct, condition = False, None
    if type(node) is Modified:
        node, distinct, condition = take(node, "this", "distinct", "filter")
    name, arguments, distinct = node.name.lower(), take(node, "this", "expressions")[1] or [], bool(distinct)
    if name == "count" and len(arguments) <= 1 and all(type(argument) is exp.Star for argument in arguments):
        for star in arguments:
            take(star)
        name, arguments = "count_star", []
    inner = replace(scope, clause="An aggregate", aggregates=None, overriding=frozenset())
    values = [scope.context.bind_expression(argument, inner) for argument in arguments]
    keep = cast(scope.context.bind_expression(condition, inner), BOOLEAN) if condition else None
    functions, own = scope.context.catalog.functions, scope.context.catalog.user_function(name)
    built = bind_overload(node, name, own.overloads if own else functions.aggregates[name], values, functions)

    if trail := scope.context.trail:
        trail.aggregates[id(node)] = arguments, condition

    # An aggregate that reads only an outer query's columns belongs to that query.
    read = frozenset().union(*[value.references for value in (*values, keep) if value])
    owner = next((outer for outer in scope.outwards() if not read.isdisjoint(outer.names.columns)), scope)
    collected = owner.aggregates
    if collected is None:
        raise error_at(node, f"{owner.clause} cannot contain aggregates")
    if owner is not scope and not read.isdisjoint(collected.values()):
        raise error_at(node, "An aggregate cannot contain aggregates")

    def collect(part: Expr) -> Expr:
        if not isinstance(part, AggregateCall):
            return part.map_operands(collect)
        if distinct or keep:
            part = replace(part, distinct=distinct, filter=keep)
        return collected.setdefault(part, Column.new(name, part.type))

    return collect(built)
