"""The arguments of built-in functions that are more than values: lambdas, and the labels of fields."""

from collections.abc import Sequence

from pelton.planner import types
from pelton.planner.binder.scope.scopes import Entry, Names, Scope
from pelton.planner.binder.scope.subqueries import subqueries
from pelton.planner.binder.syntax.parts import take
from pelton.planner.logical import coercion
from pelton.planner.logical.expressions import Column, Expr, Labelled, Lambda
from pelton.planner.parser import syntax
from pelton.planner.parser.errors import error_at
from pelton.planner.parser.tree import Node
from pelton.planner.types import SqlType
from pelton.planner.types.nested_types import element_of

# By each function's first name: where its labelled arguments start, and which take a lambda second.
_LABELLED_FROM = {"struct_pack": 0, "struct_insert": 1, "struct_update": 1, "union_value": 0}
_REDUCING = "list_reduce"
_TAKING_LAMBDAS = ("list_transform", "list_filter", _REDUCING)


def takes_labels(name: str) -> bool:
    """Whether the names of a function's arguments are data, and not those of its parameters."""
    return name in _LABELLED_FROM


def bind_arguments(name: str, nodes: Sequence[Node], scope: Scope) -> list[Expr]:
    bind, overloads = scope.context.bind_expression, scope.context.catalog.functions.scalars.get(name)
    name = overloads[0].name if overloads else name
    if name in _TAKING_LAMBDAS and len(nodes) > 1:
        elements, *rest = [bind(node, scope) for node in (nodes[0], *nodes[2:])]
        if not elements.type.is_list and elements.type is not types.NULL:
            raise error_at(nodes[0], f"{name} takes a list, not {elements.type}")
        element = element_of(elements.type)
        if name == _REDUCING:
            return [elements, _reducing(nodes[1], rest[0].type if rest else element, element, scope), *rest]
        return [elements, _lambda(nodes[1], [element], scope), *rest]
    if name == "invoke" and nodes:
        values = [bind(node, scope) for node in nodes[1:]]
        return [_lambda(nodes[0], [value.type for value in values], scope), *values]
    start = _LABELLED_FROM.get(name, len(nodes))
    return [bind(node, scope) for node in nodes[:start]] + [_labelled(node, scope) for node in nodes[start:]]


def _labelled(node: Node, scope: Scope) -> Expr:
    if type(node) not in (syntax.NamedArgument, syntax.Column, syntax.Known):
        raise error_at(node, "A struct's field needs a name, as in a := 1")
    label, value = take(node, "this", "expression") if type(node) is syntax.NamedArgument else (node, node)
    return Labelled(label.name, scope.context.bind_expression(value, scope))


def _lambda(node: Node, needed: Sequence[SqlType], scope: Scope) -> Lambda:
    """Bind a lambda whose parameters have the `needed` types. One more may take the element's position."""
    if type(node) is not syntax.Lambda:
        is_arrow = type(node) is syntax.Operation and node.this == "->"
        raise error_at(node, "A lambda is written `lambda x: x + 1`" + ", and no longer with ->" * is_arrow)
    body, labels = take(node, "this", "expressions")
    names = [label.name for label in labels]
    if len(names) - len(needed) not in (0, 1) or len({name.lower() for name in names}) < len(names):
        raise error_at(node, f"This lambda takes {len(needed)} or {len(needed) + 1} distinct parameters")
    parameters = tuple(map(Column.new, names, [*needed, types.BIGINT]))
    own = Names(tuple(map(Entry, names, parameters)))
    inner = scope.changed(parent=scope, names=own, aliases={}, overriding=frozenset())
    value = scope.context.bind_expression(body, inner)
    if subqueries(value):
        raise error_at(node, "A lambda cannot contain subqueries")
    if any(not call.references.isdisjoint(parameters) for call in scope.aggregates or ()):
        raise error_at(node, "An aggregate cannot read a lambda's parameters")
    return Lambda(parameters, value)


def _reducing(node: Node, start: SqlType, element: SqlType, scope: Scope) -> Lambda:
    """Bind the lambda of a reduction, carrying a type that holds both its start and the lambda's result."""
    function = _lambda(node, [start, element], scope)
    carried = coercion.combined(coercion.Typing(start), coercion.Typing(function.type))
    if carried is None:
        raise error_at(
            node, f"The lambda gives {function.type}, which doesn't meet its start, of type {start}"
        )
    if carried is not start:
        function = _lambda(node, [carried, element], scope)
    return Lambda(function.parameters, coercion.cast(function.body, carried))
