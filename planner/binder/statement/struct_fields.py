"""ALTER TABLE's ADD, DROP and RENAME of a field within a column of structs."""

from collections.abc import Sequence

from pelton.planner.binder.expression.expressions import bind_expression
from pelton.planner.binder.scope.scopes import Names, Scope, position_of
from pelton.planner.binder.statement.declarations import declared_field
from pelton.planner.logical import nested
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Expr, IsNull, Literal, Not, only_where
from pelton.planner.parser.errors import error_at, not_supported
from pelton.planner.parser.tree import Node
from pelton.planner.types import Family


def altered_struct(node: Node, column: Expr, scope: Scope) -> Expr:
    """The new value of the column that starts the statement's `path`."""
    return _altered(node, column, node.args["path"][1:], scope)


def _altered(node: Node, value: Expr, path: Sequence[Node], scope: Scope) -> Expr:
    functions, (step, *rest) = scope.context.catalog.functions, path
    if value.type.family is Family.LIST and rest and step.name.lower() == "element":
        return nested.transformed(functions, value, lambda element: _altered(node, element, rest, scope))
    if value.type.family is Family.MAP:
        raise not_supported(step, "Altering a field within a MAP")
    if value.type.labels is None or value.type.is_union:
        raise error_at(step, f'"{step.name}" is no field, since it would be one of a {value.type}')
    labels, action = list(value.type.labels), node.args["action"]
    fields = [nested.field(functions, value, at) for at in range(len(labels))]
    is_there = step.name.lower() in map(str.lower, labels)
    if not rest and node.args["is_optional"] and is_there == (action == "ADD COLUMN"):
        return value
    if not rest and action == "ADD COLUMN":
        labels.append(step.name)
        fields.append(_new_field(node, scope))
    elif rest:
        at = position_of(step, labels)
        fields[at] = _altered(node, fields[at], rest, scope)
    elif action == "RENAME COLUMN":
        labels[position_of(step, labels)] = node.args["to"].name
    else:
        at = position_of(step, labels)
        del labels[at], fields[at]
    if not labels:
        raise error_at(step, "A struct's only field can't be dropped")
    return only_where(Not(IsNull(value)), nested.packed(functions, fields, labels))


def _new_field(node: Node, scope: Scope) -> Expr:
    (column,), constraints = node.args["columns"], node.args.get("constraints") or ()
    if not column.args.get("kind") or any(each.args["kind"] != "DEFAULT" for each in constraints):
        raise error_at(column.this, "A struct's new field takes a type, and no constraint but a default")
    type = declared_field(column, scope).type
    if not constraints:
        return Literal(None, type)
    return cast(bind_expression(constraints[-1].this, scope.nested(Names(), "DEFAULT")), type)
