"""USING SAMPLE and TABLESAMPLE: each row draws a number, and a filter or a top-N goes by that."""

from pelton.planner import types
from pelton.planner.binder.expression.expressions import bind_constant
from pelton.planner.binder.scope.overloads import called
from pelton.planner.binder.scope.scopes import Scope
from pelton.planner.binder.syntax.parts import take
from pelton.planner.logical import coercion
from pelton.planner.logical.building import column_for, counted, extended, keeping, numbered
from pelton.planner.logical.expressions import Compare, Comparison, Expr, Literal
from pelton.planner.logical.plan import Direction, Filter, Limit, Plan, Sort
from pelton.planner.parser.errors import error_at
from pelton.planner.parser.tree import Node

_METHODS = ("system", "bernoulli", "reservoir")


def sampled(source: Plan, node: Node, scope: Scope) -> Plan:
    amount, is_percentage, method, seed = take(node, "this", "is_percentage", "method", "seed")
    if method not in (None, *_METHODS):
        raise error_at(node, f'There is no sampling method "{method}": use {", ".join(_METHODS)}')
    size = bind_constant(amount, scope, "SAMPLE", types.DOUBLE if is_percentage else types.BIGINT).value
    if not isinstance(size, int | float) or size < 0 or (is_percentage and size > 100):
        raise error_at(node, "A sample is a number of rows, or a percentage from 0 to 100")
    if not is_percentage and method == "bernoulli":
        raise error_at(node, "A bernoulli sample takes a percentage, not a number of rows")
    plan, draw = _drawn(source, seed, node, scope)
    order = ((draw, Direction()),)
    if not is_percentage:
        plan = Limit(Sort(plan, order), int(size))
    elif method == "reservoir":
        plan, total = counted(plan, scope.context.catalog.functions)
        plan, number = numbered(plan, (), order)
        most = coercion.cast(
            called(node, "*", [Literal(size / 100, types.DOUBLE), total], scope), types.BIGINT
        )
        plan = Filter(plan, Compare(Comparison.LESS_OR_EQUAL, number, most))
    elif size < 100:
        plan = Filter(plan, Compare(Comparison.LESS, draw, Literal(size / 100, types.DOUBLE)))
    return keeping(plan, source.columns)


def _drawn(plan: Plan, seed: Node | None, node: Node, scope: Scope) -> tuple[Plan, Expr]:
    """Give each row a number from 0 to 1. With a seed, it follows from the row's position."""
    if seed:
        plan, number = numbered(plan)
        mixed = called(node, "hash", [number, bind_constant(seed, scope, "SAMPLE", types.BIGINT)], scope)
        value = called(
            node, "/", [called(node, "hash", [mixed], scope), Literal(2.0**64, types.DOUBLE)], scope
        )
    else:
        value = called(node, "random", [], scope)
    draw = column_for(value)
    return extended(plan, [(draw, value)]), draw
