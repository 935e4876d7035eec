"""Calls of window functions, which their query collects and computes after any grouping."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import cast as assume

from pelton.planner import types
from pelton.planner.binder.function.aggregates import aggregate_value, is_aggregate, sort_keys
from pelton.planner.binder.function.filling import filled
from pelton.planner.binder.scope import predicates
from pelton.planner.binder.scope.collations import collated, key_of, sorted_by_keys
from pelton.planner.binder.scope.overloads import bind_overload
from pelton.planner.binder.scope.scopes import Scope, WindowKey, Windows
from pelton.planner.binder.scope.subqueries import evaluable
from pelton.planner.binder.syntax.parts import take
from pelton.planner.errors import CatalogException, ParserException
from pelton.planner.logical import coercion
from pelton.planner.logical.catalog import FunctionKind, UserFunction
from pelton.planner.logical.expressions import (
    AggregateCall,
    Column,
    Expr,
    Literal,
    map_aggregates,
    only_where,
)
from pelton.planner.logical.frames import Exclusion, Side, Unit, WindowCall
from pelton.planner.logical.plan import Named, Plan, SortKey, Window
from pelton.planner.parser import syntax
from pelton.planner.parser.errors import error_at, not_supported
from pelton.planner.parser.tree import Node

# Each function's least and greatest number of arguments, and its type unless that is the first one's.
WINDOW_FUNCTIONS: dict[str, tuple[int, int, types.SqlType | None]] = {
    **dict.fromkeys(["row_number", "rank", "dense_rank"], (0, 0, types.BIGINT)),
    **dict.fromkeys(["percent_rank", "cume_dist"], (0, 0, types.DOUBLE)),
    **dict.fromkeys(["first_value", "last_value"], (1, 1, None)),
    **dict.fromkeys(["lag", "lead"], (1, 3, None)),
    "ntile": (1, 1, types.BIGINT),
    "nth_value": (2, 2, None),
}
_SYNONYMS = {"rank_dense": "dense_rank", "first": "first_value", "last": "last_value"}


def bind_window(node: Node, scope: Scope) -> Expr:
    collected = scope.windows
    if collected is None:
        raise error_at(node, f"{scope.clause} cannot contain window functions")
    inner = scope.changed(clause="A window function", windows=None, unnests=None)
    over, written = node.args["over"], node.this.name.lower()
    bind, functions = scope.context.bind_expression, scope.context.catalog.functions
    groups = tuple(key_of(bind(group, inner), functions) for group in over.args.get("partition") or ())
    keys = sorted_by_keys(sort_keys(over.args.get("order"), inner), functions)
    framed, name = _frame(over, keys, inner), _SYNONYMS.get(written, written)

    def collect(call: WindowCall) -> Column:
        call = replace(call, occurrence=id(node)) if call.is_volatile else call
        return collected.setdefault(WindowKey(groups, keys, call), Column.new(written, call.type))

    def collect_aggregate(call: AggregateCall) -> Expr:
        return collect(replace(framed, name=call.name, arguments=(call,), type=call.type))

    if is_users_window_function(written, scope):
        return collect(_users_function(node, written, inner))
    if name in WINDOW_FUNCTIONS and not scope.context.catalog.user_function(written):
        function = _function(node, name, framed, inner)
        return collated(collect(function), function.arguments[0].collation if function.arguments else "")
    if is_aggregate(written, scope):
        value, sliding = aggregate_value(node, inner), _sliding(node, framed, inner)
        if sliding:
            return collated(collect(replace(sliding, type=value.type)), value.collation)
        return map_aggregates(value, collect_aggregate)
    if name == "fill":
        call, order, _ = take(node, "this", "order", "over")
        keys = sort_keys(order, inner) or keys
        if len(keys) != 1 or len(call.expressions) != 1:
            raise error_at(node, "fill takes one argument, and needs exactly one ORDER BY key")
        value = coercion.settled(scope.context.bind_expression(call.expressions[0], inner))
        return filled(node, value, coercion.settled(keys[0][0]), collect, scope)
    scope.context.bind_expression(node.this, inner)
    raise error_at(
        node,
        f"OVER applies only to aggregates and window functions, and {written} is neither",
        CatalogException,
    )


def _sliding(node: Node, framed: WindowCall, scope: Scope) -> WindowCall | None:
    """Return an aggregate as a window function of its own, if its states would hold each frame whole."""
    name, bind = node.this.name.lower(), scope.context.bind_expression
    is_plain = not any(node.args.get(modifier) for modifier in ("distinct", "order", "within"))
    if not is_plain or framed.is_whole_partition or scope.context.catalog.user_function(name):
        return None
    overloads = scope.context.catalog.functions.aggregates.get(name)
    if not (sliding := overloads and overloads[0].sliding):
        return None
    value, *rest = [bind(argument, scope) for argument in node.this.expressions]
    if sliding == "quantile_disc":
        if not value.type.is_text or (rest and rest[0].type.is_list):
            return None
        fraction = coercion.cast(rest[0], types.DOUBLE) if rest else Literal(0.5, types.DOUBLE)
        rest = [scope.context.catalog.functions.evaluate(fraction)]
    if condition := node.args.get("filter"):
        value = only_where(coercion.cast(bind(condition, scope), types.BOOLEAN), value)
    return replace(framed, name=sliding, arguments=(value, *rest), ignores_nulls=True)


def _function(node: Node, name: str, framed: WindowCall, scope: Scope) -> WindowCall:
    least, most, type = WINDOW_FUNCTIONS[name]
    refused = ["distinct", "filter", "within", *["order"] * (name == "dense_rank"), *["nulls"] * bool(type)]
    for modifier in refused:
        if node.args.get(modifier):
            raise error_at(node, f"{name} cannot take {modifier.upper().replace('NULLS', 'IGNORE NULLS')}")
    arguments = [scope.context.bind_expression(each, scope) for each in node.this.expressions]
    if not least <= len(arguments) <= most:
        raise error_at(node, f"Wrong number of arguments to {name}")
    if name in ("lag", "lead"):
        arguments += [Literal(1, types.BIGINT), Literal(None, types.NULL)][len(arguments) - 1 :]
        arguments[2] = coercion.cast(arguments[2], arguments[0].type)
    if len(arguments) > (at := int(type is None)):
        if coercion.implicit_cost(coercion.typing(arguments[at]), types.BIGINT) is None:
            raise error_at(node, f"{name} takes a BIGINT as argument {at + 1}, not a {arguments[at].type}")
        arguments[at] = coercion.cast(arguments[at], types.BIGINT)
    order = sorted_by_keys(sort_keys(node.args.get("order"), scope), scope.context.catalog.functions)
    if not order and not name.endswith("_value"):  # These see their whole partition.
        framed = WindowCall(name, (), framed.type)
    ignores_nulls = node.args.get("nulls") == "IGNORE"
    result = type or arguments[0].type
    return replace(
        framed, name=name, arguments=tuple(arguments), type=result, ignores_nulls=ignores_nulls, order=order
    )


def _users_function(node: Node, name: str, scope: Scope) -> WindowCall:
    clauses = {"distinct": "DISTINCT", "filter": "FILTER", "within": "WITHIN GROUP"}
    clauses |= {"order": "an ORDER BY of its own", "nulls": "IGNORE NULLS or RESPECT NULLS"}
    refused = [clause for modifier, clause in clauses.items() if node.args.get(modifier)]
    refused += ["a frame"] * any(node.args["over"].args.get(part) for part in ("start", "exclude"))
    if refused:
        raise error_at(node, f"{name} cannot take {refused[0]}: it sees each row once, in the window's order")
    catalog = scope.context.catalog
    own = assume(UserFunction, catalog.user_function(name))
    arguments = [scope.context.bind_expression(each, scope) for each in node.this.expressions]
    return assume(WindowCall, bind_overload(node, name, own.overloads, arguments, catalog.functions))


def _frame(over: Node, keys: Sequence[SortKey], scope: Scope) -> WindowCall:
    """A call of no function yet, with the window's frame."""
    _, _, unit, start, end, excluded = take(over, "partition", "order", "unit", "start", "end", "exclude")
    unit = Unit(unit or "RANGE")
    sides = [Side[bound.args["side"]] for bound in (start, end)] if start else [Side.PRECEDING, Side.CURRENT]
    ends = [b and b.this and scope.context.bind_expression(b.this, scope) for b in (start, end)]
    is_outside = (sides[0] is Side.FOLLOWING and not ends[0]) or (sides[1] is Side.PRECEDING and not ends[1])
    if is_outside or sides[0] > sides[1]:
        raise error_at(over, "Syntax error: a window's frame can't end before it starts", ParserException)
    position = None
    if unit is not Unit.RANGE:
        ends = [value and coercion.cast(value, types.BIGINT) for value in ends]
    elif any(ends):
        position, ends = _range(over, keys, sides, ends, scope)
    if not keys and unit is not Unit.ROWS:  # All rows are peers.
        outward = Side.PRECEDING, Side.FOLLOWING
        sides = [far if side is Side.CURRENT else side for side, far in zip(sides, outward, strict=True)]
    exclusion = Exclusion(excluded or "NO OTHERS")
    return WindowCall("", (), types.NULL, unit, (sides[0], sides[1]), (ends[0], ends[1]), position, exclusion)


def _range(
    over: Node, keys: Sequence[SortKey], sides: Sequence[Side], distances: Sequence[Expr | None], scope: Scope
) -> tuple[Expr, list[Expr | None]]:
    """The one sort key, and its farthest value on each side that has a distance, all in one type."""
    if len(keys) != 1:
        raise error_at(over, "A RANGE frame with a distance needs exactly one ORDER BY key")
    if any(distance and distance.type is types.NULL for distance in distances):
        raise error_at(over, "The distance of a RANGE frame can't be NULL")
    ((key, direction),), functions = keys, scope.context.catalog.functions
    if key.is_volatile:
        raise not_supported(over, "A RANGE frame over a volatile key")
    key, bounds = coercion.settled(key), {}
    for at, (side, distance) in enumerate(zip(sides, distances, strict=True)):
        if distance:
            symbol = "+" if (side is Side.FOLLOWING) != direction.descending else "-"
            bounds[at] = bind_overload(over, symbol, functions.scalars[symbol], [key, distance], functions)
    position, *alike = predicates.unified(over, [key, *bounds.values()], "a RANGE frame", coercion.ordered)
    if position.type.is_text:
        raise error_at(over, f"A RANGE frame with a distance can't be ordered by a {key.type}")
    bounds = dict(zip(bounds, alike, strict=True))
    return position, [bounds.get(0), bounds.get(1)]


def windowed(plan: Plan, windows: Windows, lift: Callable[[Expr], Expr]) -> Plan:
    """Return `plan` with a column for each call. Calls that sort alike share a Window."""
    shared: dict[tuple[frozenset[Expr], tuple[SortKey, ...]], tuple[WindowKey, list[Named]]] = {}
    for key, column in windows.items():
        shared.setdefault((frozenset(key.groups), key.keys), (key, []))[1].append((column, key.call))
    # Those that don't sort come first, as they number the rows in source order. Rankings last, by a QUALIFY.
    for (groups, keys, _), calls in sorted(shared.values(), key=_turn):
        parts = [*groups, *(key for key, _ in keys), *(call for _, call in calls)]
        plan, parts = evaluable(plan, list(map(lift, parts)))
        values = iter(parts)
        groups = tuple(next(values) for _ in groups)
        keys = tuple((next(values), direction) for _, direction in keys)
        plan = Window(plan, tuple((column, next(values)) for column, _ in calls), groups, keys)
    return plan


def _turn(window: tuple[WindowKey, list[Named]]) -> tuple[bool, bool]:
    key, calls = window
    return bool(key.groups or key.keys), not any(assume(WindowCall, call).arguments for _, call in calls)


def is_users_window_function(name: str, scope: Scope) -> bool:
    own = scope.context.catalog.user_function(name)
    return own is not None and own.kind is FunctionKind.WINDOW


def is_window_function(node: Node) -> bool:
    return type(node) is syntax.Call and node.name.lower() in (*WINDOW_FUNCTIONS, "rank_dense", "fill")
