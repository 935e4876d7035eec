"""Subscripts, slices and `.name`, whose meaning depends on the type that they follow."""

from pelton.planner import types
from pelton.planner.binder.scope.overloads import called
from pelton.planner.binder.scope.scopes import Scope
from pelton.planner.binder.syntax.parts import take
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Case, Compare, Comparison, Expr, Literal
from pelton.planner.parser import syntax
from pelton.planner.parser.errors import error_at, not_supported
from pelton.planner.parser.tree import Node
from pelton.planner.types import BIGINT, Family, SqlType

_EXTRACTORS = {Family.STRUCT: "struct_extract", Family.MAP: "map_extract_value", Family.JSON: "json_extract"}
_FIRST, _LAST = Literal(1, BIGINT), Literal(-1, BIGINT)


def has_members(type: SqlType) -> bool:
    return type.family in _EXTRACTORS


def member(node: Node, owner: Expr, name: str, scope: Scope) -> Expr:
    if owner.type is types.NULL:
        return owner
    if not has_members(owner.type):
        raise error_at(
            node, f'Cannot extract the field "{name}" from {owner.type}, which is not a struct or a map'
        )
    key = f'$."{name}"' if owner.type is types.JSON else name
    extractor = "union_extract" if owner.type.is_union else _EXTRACTORS[owner.type.family]
    return called(node, extractor, [owner, Literal(key, types.VARCHAR)], scope)


def bind_member(node: Node, scope: Scope) -> Expr:
    owner, name = take(node, "this", "expression")
    if type(name) is not syntax.Identifier:
        raise not_supported(name)
    return member(node, scope.context.bind_expression(owner, scope), name.name, scope)


def bind_subscript(node: Node, scope: Scope) -> Expr:
    bind = scope.context.bind_expression
    owner, index = take(node, "this", "expression")
    value = bind(owner, scope)
    if type(index) is not syntax.Slice:
        return called(
            node, _EXTRACTORS.get(value.type.family, "array_extract"), [value, bind(index, scope)], scope
        )
    first, last, step = (part and bind(part, scope) for part in take(index, "this", "expression", "step"))
    if step is None:
        return called(node, "array_slice", [value, first or _FIRST, last or _LAST], scope)
    descends = Compare(Comparison.LESS, cast(step, BIGINT), Literal(0, BIGINT))
    start, end = Case(((descends, _LAST),), _FIRST), Case(((descends, _FIRST),), _LAST)
    return called(node, "array_slice", [value, first or start, last or end, step], scope)
