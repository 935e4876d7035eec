"""The items of FROM that have a name: CTEs, views, tables, files and table functions."""

from functools import partial
from pathlib import PurePath

from sqlglot import exp

from pelton.planner.binder.columns import SCHEMAS, bare_name
from pelton.planner.binder.common_tables import read_common_table
from pelton.planner.binder.constants import python_constant
from pelton.planner.binder.expressions import parameter_value
from pelton.planner.binder.graphs import bind_graph
from pelton.planner.binder.macros import expansion
from pelton.planner.binder.parsing import parse
from pelton.planner.binder.scopes import Scope, renamed
from pelton.planner.binder.series import bind_series
from pelton.planner.binder.syntax import Node, Operation, error_at, not_supported, take
from pelton.planner.building import scan
from pelton.planner.catalog import Table, View
from pelton.planner.errors import suggestion
from pelton.planner.statements import Query

_LACKING_SCHEMAS = ("information_schema", "pg_catalog", "recurring")


def bind_named(node: Node, qualifiers: list[Node | None], scope: Scope) -> tuple[Query, str]:
    """The rows that `node` names, and the alias that they have unless given another."""
    if type(node) is exp.Anonymous:
        return _call(node, scope), node.name
    if type(node) is exp.Placeholder:
        name = parameter_value(node, scope)
        if not isinstance(name, str | PurePath):
            raise error_at(node, "A parameter in FROM must be a path or a table's name")
    elif type(node) is exp.Identifier:
        name = qualified_name(node, qualifiers)
    else:
        raise not_supported(node)
    return _read(node, str(name), scope, is_qualified=any(qualifiers))


def _read(node: Node, name: str, scope: Scope, *, is_qualified: bool = False) -> tuple[Query, str]:
    if not is_qualified and name.lower() in scope.common_tables:
        return read_common_table(scope.common_tables[name.lower()]), name
    if name.lower() in scope.views:
        raise error_at(node, f'The view "{name}" would refer to itself')
    catalog = scope.context.catalog
    relation = catalog.relation(name)
    if relation is None and (schema := name.partition(".")[0].lower()) in _LACKING_SCHEMAS:
        raise not_supported(node, f"The schema {schema}")
    if relation is None:
        known = [*scope.common_tables, *catalog.relation_names()]
        raise error_at(node, f'Table "{name}" not found.{suggestion(name, known)}')
    if isinstance(relation, View):
        return bind_view(relation, scope), name
    is_path = "." in name and name.lower() not in map(str.lower, catalog.relation_names())
    return _scan(relation), PurePath(name).name.partition(".")[0] if is_path else name


def _read_by_text(scope: Scope, node: Node, text: str) -> Query:
    """`main.edges` is a table in the default schema if there is one, and else a path."""
    schema, _, name = text.partition(".")
    known = scope.context.catalog.relation_names
    if schema.lower() in SCHEMAS and name.lower() in map(str.lower, known()):
        return _read(node, name, scope, is_qualified=True)[0]
    return _read(node, text, scope)[0]


def qualified_name(node: Node, qualifiers: list[Node | None]) -> str:
    """A name without its default schema. Other dots stay, as in the unquoted path `trips.parquet`."""
    parts = [part.name for part in qualifiers if part]
    return node.name if SCHEMAS.issuperset(map(str.lower, parts)) else ".".join([*parts, node.name])


def bind_view(view: View, scope: Scope) -> Query:
    """A view sees nothing of the query that uses it."""
    definition = view.definition
    assert isinstance(definition, Node)
    query = scope.context.bind_query(
        definition, Scope(scope.context, views=(*scope.views, view.name.lower()))
    )
    return Query(query.plan, tuple(renamed(definition, query.names, view.column_names)))


def _scan(table: Table) -> Query:
    return Query(scan(table), tuple([field.name for field in table.fields]))


def _call(node: Node, scope: Scope) -> Query:
    catalog, function_name = scope.context.catalog, node.name.lower()
    if macro := catalog.macro(function_name, is_table=True):
        return scope.context.bind_query(*expansion(node, macro, scope))
    if rows := bind_series(node, function_name, scope):
        return rows
    if function_name == "query" and len(node.expressions) == 1:
        statements = parse(str(python_constant(node.expressions[0], scope)))
        if len(statements) != 1 or not statements[0].is_query or statements[0].parameter_names:
            raise error_at(node, "query() takes the text of one query, without parameters")
        return scope.context.bind_query(statements[0].node, scope)
    if function_name == "query_table" and len(node.expressions) == 1:
        (table,) = node.expressions
        return _read_by_text(
            scope, node, table.name if bare_name(table) else str(python_constant(table, scope))
        )
    arguments, options = [], {}
    for argument in take(node, "this", "expressions")[1] or ():
        if type(argument) in (exp.PropertyEQ, exp.Kwarg):
            name, value = take(argument, "this", "expression")
        elif type(argument) is Operation and argument.this == "=" and bare_name(argument.expressions[0]):
            name, value = argument.expressions
        else:
            arguments.append(argument)
            continue
        options[name.name.lower()] = value
    if function := catalog.graph_function(node.name.lower()):
        return bind_graph(node, function, arguments, options, scope, partial(_read_by_text, scope))
    constants = [python_constant(argument, scope) for argument in arguments]
    named = {name: python_constant(value, scope) for name, value in options.items()}
    return _scan(catalog.table_function(node.name.lower(), constants, named))
