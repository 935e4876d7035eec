"""`json_each` and `json_tree`, which unnest a list of a document's values, and so may be lateral."""

from pelton.planner.binder.expression.expressions import bind_expression
from pelton.planner.binder.scope.overloads import called
from pelton.planner.binder.scope.scopes import Names, Scope
from pelton.planner.binder.scope.subqueries import evaluable
from pelton.planner.logical import nested
from pelton.planner.logical.building import ONE_ROW, folded
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Case, Coalesce, Column, Expr, InList, Literal, Not, only_where
from pelton.planner.logical.plan import Project, Unnest
from pelton.planner.logical.statements import Query
from pelton.planner.parser import syntax
from pelton.planner.parser.errors import error_at
from pelton.planner.parser.tree import Node
from pelton.planner.types import BOOLEAN, JSON, NULL, VARCHAR
from pelton.planner.types.nested_types import element_of

JSON_TABLES = ("json_each", "json_tree")
_ROOT = Literal("$", VARCHAR)


def bind_json_table(node: Node, name: str, outer: Scope) -> Query:
    scope, functions = outer.nested(Names(), "A table function"), outer.context.catalog.functions
    if not 1 <= len(node.expressions) <= 2 or syntax.NamedArgument in map(type, node.expressions):
        raise error_at(node, f"{name}() takes JSON, and perhaps a path")
    json, *paths = [bind_expression(argument, scope) for argument in node.expressions]
    if any(path.type not in (VARCHAR, NULL) for path in paths):
        raise error_at(node, f"The path of {name}() must be text")
    path = folded(_from_root(node, cast(paths[0], VARCHAR), scope), functions) if paths else _ROOT
    nodes = nested.built(
        functions, nested.JSON_NODES, cast(json, JSON), path, Literal(name == "json_tree", BOOLEAN)
    )
    plan, (nodes,) = evaluable(ONE_ROW, [nodes])
    each = Column.new(name, element_of(nodes.type))
    fields = {label: nested.field(functions, each, at) for at, label in enumerate(each.type.labels or ())}
    key, kind = (
        called(node, "->>", [fields["quoted_key"], _ROOT], scope),
        called(node, "json_type", [fields["value"]], scope),
    )
    values = {
        "key": Coalesce((key, cast(fields["place"], VARCHAR))),
        "value": fields["value"],
        "type": kind,
        "atom": only_where(Not(InList(kind, frozenset({"OBJECT", "ARRAY", "NULL"}))), fields["value"]),
        **{label: fields[label] for label in ("id", "parent", "fullkey", "path")},
    }
    outputs = tuple((Column.new(label, value.type), value) for label, value in values.items())
    return Query(Project(Unnest(plan, ((each, nodes),)), outputs), tuple(values))


def _from_root(node: Node, path: Expr, scope: Scope) -> Expr:
    """Spell a bare key as a path. A pointer is an error, since no further step could be added to it."""

    def starts_with(mark: str) -> Expr:
        return called(node, "starts_with", [path, Literal(mark, VARCHAR)], scope)

    opened = called(node, "||", [Literal('$."', VARCHAR), path], scope)
    fault = called(node, "error", [Literal(f"The path of {node.name}() must start with $", VARCHAR)], scope)
    branches = (starts_with("$"), path), (starts_with("/"), cast(fault, VARCHAR))
    return Case(branches, called(node, "||", [opened, Literal('"', VARCHAR)], scope))
