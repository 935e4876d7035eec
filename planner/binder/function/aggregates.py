"""Calls of aggregates, which the query that owns them collects."""

from collections.abc import Sequence
from dataclasses import replace

from pelton.planner.binder.function.counted_tables import counted, counts_table
from pelton.planner.binder.function.directions import check_default_order, direction_of
from pelton.planner.binder.function.ordered_aggregates import aggregate_of, in_order, ordered_set
from pelton.planner.binder.scope.collations import collated, is_folded, key_of, sorted_by_keys
from pelton.planner.binder.scope.scopes import Scope
from pelton.planner.binder.syntax.parts import take
from pelton.planner.binder.syntax.vocabulary import CONDITIONALS, ORDERED_SETS
from pelton.planner.logical.catalog import FunctionKind
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import AggregateCall, Column, Expr, map_aggregates
from pelton.planner.logical.plan import SortKey
from pelton.planner.parser import syntax
from pelton.planner.parser.errors import error_at, not_supported
from pelton.planner.parser.tree import Node
from pelton.planner.types import BIGINT, BOOLEAN

# It is collected as an aggregate is, and the grouping then gives it its value.
GROUPING = ("grouping", "grouping_id")
# Their results have no collation.
_JOINING = ("string_agg", "group_concat", "listagg")


def is_aggregate(name: str, scope: Scope) -> bool:
    catalog, name = scope.context.catalog, name.lower()
    if own := catalog.user_function(name):
        return own.kind is FunctionKind.AGGREGATE
    # The library comes last, since it imports every function before it says that it lacks one.
    known = GROUPING, ORDERED_SETS, catalog.functions.aggregates
    return name not in CONDITIONALS and any(name in names for names in known)


def bind_aggregate(node: Node, scope: Scope) -> Expr:
    inner = replace(
        scope, clause="An aggregate", aggregates=None, windows=None, unnests=None, overriding=frozenset()
    )
    name = (node.this if type(node) is syntax.Modified else node).name.lower()
    built = aggregate_value(node, inner)

    # An aggregate that reads only an outer query's columns belongs to that query.
    read = built.references
    owner = next((outer for outer in scope.outwards() if not read.isdisjoint(outer.names.columns)), scope)
    collected = owner.aggregates
    if collected is None:
        raise error_at(node, f"{owner.clause} cannot contain aggregates")
    if not read.isdisjoint(collected.values()):
        raise error_at(node, "An aggregate cannot contain aggregates")
    return map_aggregates(built, lambda call: collected.setdefault(call, Column.new(name, call.type)))


def aggregate_value(node: Node, scope: Scope) -> Expr:
    """An expression of one or more AggregateCalls. `scope` is that of the arguments."""
    modifiers = node.args if type(node) is syntax.Modified else {}
    call = node.this if type(node) is syntax.Modified else node
    name, arguments = call.name.lower(), take(call, "this", "expressions")[1] or []
    if modifiers.get("nulls"):
        raise error_at(node, f"{name} cannot take IGNORE NULLS or RESPECT NULLS")
    if name == "count" and len(arguments) <= 1 and all(type(star) is syntax.Star for star in arguments):
        for star in arguments:
            take(star)
        name, arguments = "count_star", []
    bind, condition = scope.context.bind_expression, modifiers.get("filter")
    read = counted if counts_table(call) and not modifiers.get("distinct") else bind
    values = [read(argument, scope) for argument in arguments]
    keep = cast(bind(condition, scope), BOOLEAN) if condition else None
    order = modifiers.get("order") or modifiers.get("within")
    keys, distinct = sort_keys(order, scope), bool(modifiers.get("distinct"))
    is_ordered_set = bool(modifiers.get("within")) or name in ORDERED_SETS or _lacks_value(name, values, keys)
    if provenance := scope.context.provenance:
        ordering = [key.this for key in order.expressions] if order else []
        operands = ordering + arguments if is_ordered_set else arguments + ordering
        provenance.aggregates[id(call)] = operands, condition
    if name in GROUPING:
        if modifiers:
            raise error_at(node, f"Syntax error: {name} takes keys, and nothing else")
        return AggregateCall(GROUPING[0], "", tuple(values), BIGINT)
    if name in ORDERED_SETS.values() and len(keys) == 1 and len(values) == 2 and not modifiers.get("over"):
        # As in DuckDB, a quantile takes only the direction from its own ORDER BY.
        name, values, keys = *ordered_set(node, name, values[1:], [(values[0], keys[0][1])], scope), ()
    elif is_ordered_set:  # The order still breaks a mode's ties.
        name, values, keys = *ordered_set(node, name, values, keys, scope), keys if name == "mode" else ()
    if distinct and any(key not in values for key, _ in keys):
        raise error_at(node, "With DISTINCT, an aggregate can be ordered only by its arguments")
    collation = values[0].collation if values and name not in _JOINING else ""
    if any(map(is_folded, values)):
        name, values = _over_keys(node, name, values, distinct, scope)
    built = aggregate_of(node, name, values, scope)
    if keys:
        keys = sorted_by_keys(keys, scope.context.catalog.functions)
        if provenance and not is_ordered_set:  # A state holds what it sorts by.
            for written, (key, _) in zip(ordering, keys, strict=True):
                provenance.note(written, key)
        built = in_order(node, name, built, values, keys, scope)
    if distinct or keep:
        built = map_aggregates(built, lambda call: replace(call, distinct=distinct, filter=keep))
    return collated(built, collation)


def _over_keys(
    node: Node, name: str, values: list[Expr], distinct: bool, scope: Scope
) -> tuple[str, list[Expr]]:
    """Restate an aggregate of collated texts. As in DuckDB, most of them see only the bytes."""
    if scope.context.provenance:
        raise not_supported(node, "A partial result of an aggregate of collated texts")
    catalog = scope.context.catalog
    keys = [key_of(value, catalog.functions) for value in values]
    built_in = "" if catalog.user_function(name) else name
    if built_in in ("min", "max") and not values[0].is_volatile:
        return f"arg_{name}", [values[0], *keys]
    if built_in == "count":
        return name, keys
    if distinct or built_in in ("min", "max"):
        raise not_supported(node, f"{name} of {'DISTINCT' if distinct else 'volatile'} collated texts")
    is_ranking = built_in.startswith(("arg_m", "argm")) or built_in in ("min_by", "max_by")
    return name, [values[0], *keys[1:]] if is_ranking else values


def _lacks_value(name: str, values: Sequence[Expr], keys: Sequence[SortKey]) -> bool:
    """Tell whether a call is as `quantile_cont(0.5 ORDER BY x)`, DuckDB's way to write WITHIN GROUP."""
    return bool(keys) and len(values) == (1 if name in ORDERED_SETS.values() else 0 if name == "mode" else -1)


def sort_keys(order: Node | None, scope: Scope) -> tuple[SortKey, ...]:
    """Bind the keys of an ORDER BY within a call, where a number is no position."""
    keys = []
    for item in take(order, "expressions")[0] if order else ():
        key = item.this
        check_default_order(item, scope)
        if type(key) is syntax.All:
            raise error_at(item, "Syntax error: ORDER BY ALL can't stand within a call")
        keys.append((scope.context.bind_expression(key, scope), direction_of(item, scope)))
    return tuple(keys)
