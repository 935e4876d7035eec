"""Comparisons and choices among bound values, with the casts that make their types meet."""

from collections.abc import Sequence

from pelton.planner import types
from pelton.planner.binder.scope.collations import collated, key_of, shared_collation
from pelton.planner.binder.scope.scopes import Scope
from pelton.planner.logical import coercion
from pelton.planner.logical.building import folded
from pelton.planner.logical.catalog import Functions
from pelton.planner.logical.coercion import Meet
from pelton.planner.logical.expressions import (
    FALSE,
    TRUE,
    And,
    Case,
    Compare,
    Comparison,
    Expr,
    InList,
    IsNull,
    Literal,
    Not,
    Or,
    conjunction,
    only_where,
)
from pelton.planner.logical.nested import built, field, transformed
from pelton.planner.parser.errors import error_at, not_supported
from pelton.planner.parser.tree import Node
from pelton.planner.types.items import parts_of

COMPARISONS = {comparison.value: comparison for comparison in Comparison} | {"!=": Comparison.NOT_EQUAL}

_EQUALITIES = (Comparison.EQUAL, Comparison.NOT_EQUAL, Comparison.DISTINCT, Comparison.NOT_DISTINCT)


def unified(node: Node, values: Sequence[Expr], place: str, meet: Meet = coercion.combined) -> list[Expr]:
    """Return `values`, each with the type and the collation in which they all meet."""
    common, collation = _common(node, values, place, meet), shared_collation(node, values)
    return [collated(coercion.cast(value, common), collation) for value in values]


def _comparable(
    node: Node, values: Sequence[Expr], place: str, meet: Meet, functions: Functions
) -> list[Expr]:
    """Cast the values as `unified` does, where the first is only compared with the rest.

    So the year 9999 can stand at the end of the nanoseconds' range. Two that both stood there would be equal.
    """
    common, (first, *rest) = _common(node, values, place, meet), values
    convert = coercion.clamped if all(value.type is common for value in rest) else coercion.cast
    alike = [convert(first, common), *(coercion.clamped(value, common) for value in rest)]
    collation = shared_collation(node, values)
    return [key_of(value, functions, collation) for value in alike] if collation else alike


def _common(node: Node, values: Sequence[Expr], place: str, meet: Meet) -> types.SqlType:
    common = coercion.common_type(map(coercion.typing, values), meet)
    if common is None:
        listed = " and ".join(dict.fromkeys(v.type.name for v in values if v.type is not types.NULL))
        raise error_at(node, f"Cannot mix values of type {listed} in {place}: add an explicit cast")
    return common


def compare(
    node: Node,
    comparison: Comparison,
    values: Sequence[Expr],
    functions: Functions,
    *,
    parse_text: bool = True,
) -> Expr:
    meet = coercion.equated if parse_text and comparison in _EQUALITIES else coercion.ordered
    left, right = _comparable(node, values, "a comparison", meet, functions)
    return _compared(comparison, left, right, functions)


def _compared(comparison: Comparison, left: Expr, right: Expr, functions: Functions) -> Expr:
    """Compare values of one type. Two unions with the same tag compare as their members do, NULL or not."""
    if not (left.type.is_union and comparison.is_strict):
        return Compare(comparison, left, right)
    tags = [field(functions, union, 0) for union in (left, right)]
    members = Compare(comparison, *(_unless_empty(union, functions) for union in (left, right)))
    same = And((Compare(Comparison.EQUAL, *tags), members))
    if comparison is Comparison.EQUAL:
        return same
    return Or((Compare(Comparison(comparison.value.removesuffix("=")), *tags), same))


def _unless_empty(union: Expr, functions: Functions) -> Expr:
    members = [field(functions, union, at) for at in range(1, len(union.type.children))]
    return only_where(Not(conjunction(map(IsNull, members))), union)


def between(node: Node, values: Sequence[Expr], functions: Functions) -> Expr:
    value, low, high = _comparable(node, values, "BETWEEN", coercion.ordered, functions)
    bounds = (Comparison.GREATER_OR_EQUAL, low), (Comparison.LESS_OR_EQUAL, high)
    return And(tuple(_compared(comparison, value, bound, functions) for comparison, bound in bounds))


def any_element(node: Node, comparison: Comparison, value: Expr, members: Expr, *, scope: Scope) -> Expr:
    """Return `value <comparison> ANY (list)`, which is NULL if only NULLs keep it from being true."""
    functions = scope.context.catalog.functions
    members = folded(members, functions)
    if members.type is types.NULL:
        return FALSE
    if not members.type.is_list:
        raise error_at(node, f"ANY and ALL take a list or a subquery, not {members.type}")
    if value.is_volatile:
        raise not_supported(node, "A volatile value compared with a list's elements")
    known = members.value if isinstance(members, Literal) else None
    if comparison is Comparison.EQUAL and known and isinstance(known, bytes):
        constants = [coercion.settled(Literal(*part)) for part in parts_of(known, members.type)]
        return in_list(node, [value, *constants], functions)
    truths = transformed(
        functions, members, lambda member: compare(node, comparison, (value, member), functions)
    )
    unknown = Literal(None, types.BOOLEAN)
    finds = [Not(IsNull(built(functions, "list_position", truths, truth))) for truth in (TRUE, unknown)]
    return Case(tuple(zip(finds, (TRUE, unknown), strict=True)), FALSE)


def in_list(node: Node, values: Sequence[Expr], functions: Functions) -> Expr:
    """Whether the first value is among the rest. A NULL member turns every miss into NULL."""
    operand, *members = _comparable(node, values, "IN", coercion.equated, functions)
    if operand.type.is_union:
        tests = [_compared(Comparison.EQUAL, operand, member, functions) for member in members]
        return Or(tuple(tests)) if len(tests) > 1 else tests[0]
    members = [folded(member, functions) for member in members]
    constants = frozenset(member.value for member in members if type(member) is Literal)
    terms: list[Expr] = [InList(operand, constants - {None})] if constants - {None} else []
    terms += [Compare(Comparison.EQUAL, operand, member) for member in members if type(member) is not Literal]
    if None in constants:
        terms.append(Literal(None, types.BOOLEAN))
    return Or(tuple(terms)) if len(terms) > 1 else terms[0]
