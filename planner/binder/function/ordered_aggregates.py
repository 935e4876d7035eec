"""Aggregates with an ORDER BY of their own, or WITHIN GROUP, as others that need no order."""

from collections.abc import Sequence
from functools import partial

from pelton.planner.binder.scope.overloads import bind_overload, called
from pelton.planner.binder.scope.scopes import Scope
from pelton.planner.binder.syntax.vocabulary import ORDERED_SETS
from pelton.planner.logical import coercion, nested
from pelton.planner.logical.building import folded
from pelton.planner.logical.expressions import AggregateCall, Case, Expr, IsNull, Literal
from pelton.planner.logical.plan import Direction, SortKey
from pelton.planner.logical.values import python_value
from pelton.planner.parser.errors import error_at, not_supported
from pelton.planner.parser.shapes import are_alike
from pelton.planner.parser.tree import Node
from pelton.planner.types import DOUBLE, VARCHAR, Family
from pelton.planner.types.nested_types import list_of


def aggregate_of(node: Node, name: str, values: Sequence[Expr], scope: Scope) -> Expr:
    catalog = scope.context.catalog
    functions, own = catalog.functions, catalog.user_function(name)
    return bind_overload(node, name, own.overloads if own else functions.aggregates[name], values, functions)


def ordered_set(
    node: Node, name: str, values: Sequence[Expr], keys: Sequence[SortKey], scope: Scope
) -> tuple[str, list[Expr]]:
    """The aggregate that a call WITHIN GROUP stands for, and its arguments."""
    if name not in (*ORDERED_SETS, *ORDERED_SETS.values(), "mode"):
        raise error_at(
            node, f"WITHIN GROUP applies only to percentile_cont, percentile_disc and mode, not {name}"
        )
    if len(keys) != 1 or len(values) != (name != "mode"):
        raise error_at(
            node, f"{name} takes WITHIN GROUP with one key, and {'no' if name == 'mode' else 'one'} argument"
        )
    ((key, direction),), functions = keys, scope.context.catalog.functions
    if name == "mode":
        return name, [key]
    fraction = values[0]
    listed = folded(coercion.cast(fraction, list_of(DOUBLE) if fraction.type.is_list else DOUBLE), functions)
    known = python_value(listed.value, listed.type) if isinstance(listed, Literal) else None
    if not all(
        isinstance(each, float) and 0 <= each <= 1 for each in (known if isinstance(known, list) else [known])
    ):
        raise error_at(node, f"The fractions of {name} must be constants from 0 to 1")
    if direction.descending:
        negated = partial(_negated, node, scope)
        fraction = (
            nested.transformed(functions, fraction, negated) if fraction.type.is_list else negated(fraction)
        )
    return ORDERED_SETS.get(name, name), [key, fraction]


def _negated(node: Node, scope: Scope, value: Expr) -> Expr:
    return called(node, "-", [value], scope)


def _rounds_in_order(node: Node, values: Sequence[Expr], built: Expr, scope: Scope) -> bool:
    """Tell whether a call does arithmetic on floats, whose rounding must follow the order asked for."""
    window = node.args.get("over")
    is_in_order_already = window is not None and are_alike(window.args.get("order"), node.args.get("order"))
    if is_in_order_already or scope.context.is_partial:
        return False
    return len(values) == 1 and values[0].type.family is built.type.family is Family.FLOAT


def in_order(
    node: Node, name: str, built: Expr, values: Sequence[Expr], keys: Sequence[SortKey], scope: Scope
) -> Expr:
    """Rewrite `built`, which is `name` of `values`, as if its rows came in the order of `keys`."""
    catalog = scope.context.catalog
    functions, calls = catalog.functions, [part for part in built.walk() if isinstance(part, AggregateCall)]
    if not any(call.is_order_dependent for call in calls) and (
        all(call.properties.only_selects for call in calls)
        or not _rounds_in_order(node, values, built, scope)
    ):
        return built
    if catalog.user_function(name):
        raise not_supported(node, "ORDER BY within a user's aggregate")
    first, *rest = values
    if isinstance(built, AggregateCall) and built.properties.ordered_form:  # It needs no list of all rows.
        direction = Direction(descending=built.properties.prefers_greatest)
        key = nested.sort_key(functions, [*((value, direction) for value in rest), *keys])
        ranked = Case(((IsNull(rest[0]), Literal(None, key.type)),), key) if rest else key
        return aggregate_of(node, built.properties.ordered_form, [first, ranked], scope)
    if any(value.references for value in rest):
        raise not_supported(node, f"ORDER BY within {name} of several columns")
    pairs = aggregate_of(
        node, "list", [nested.packed(functions, [nested.sort_key(functions, keys), first])], scope
    )
    ordered = nested.values_by_key(functions, pairs)
    if name in ("list", "array_agg"):
        return ordered
    return called(node, "list_aggregate", [ordered, Literal(name, VARCHAR), *rest], scope)
