"""The items of FROM that have a name: CTEs, views, tables, files and table functions."""

from functools import partial
from pathlib import PurePath

from pelton.planner.binder.expression.constants import python_constant
from pelton.planner.binder.function.macros import expansion
from pelton.planner.binder.scope.columns import bare_name
from pelton.planner.binder.scope.schemas import (
    beside,
    found_name,
    names_of,
    qualified,
    schema_of,
)
from pelton.planner.binder.scope.scopes import Context, Scope, renamed
from pelton.planner.binder.syntax.parts import take
from pelton.planner.binder.syntax.vocabulary import is_duckdb_table_function
from pelton.planner.binder.table.column_facts import table_info
from pelton.planner.binder.table.common_tables import RECURRING, define_common_tables, read_common_table
from pelton.planner.binder.table.generated_columns import table_values
from pelton.planner.binder.table.json_tables import JSON_TABLES, bind_json_table
from pelton.planner.binder.table.series import bind_series
from pelton.planner.binder.table.set_operations import combine
from pelton.planner.binder.table.system_views import system_query, system_view_name
from pelton.planner.errors import CatalogException, suggestion
from pelton.planner.logical.building import scan
from pelton.planner.logical.catalog import DATABASE, MAIN, View
from pelton.planner.logical.expressions import Column
from pelton.planner.logical.plan import Materialized, Project
from pelton.planner.logical.statements import Query
from pelton.planner.logical.tables import Table
from pelton.planner.parser import parse, syntax
from pelton.planner.parser.errors import error_at, not_supported
from pelton.planner.parser.tree import Node
from pelton.planner.urls import without_credentials

_CATALOG_VIEWS = ("information_schema.", "pg_", "sqlite_", "duckdb_", "pragma_", "system.")


def bind_named(node: Node, qualifiers: list[Node | None], scope: Scope) -> tuple[Query, str]:
    """The rows that `node` names, and the alias that they have unless given another."""
    if type(node) is syntax.Call:
        return _call(node, names_of(qualifiers), scope), node.name
    if type(node) is syntax.Parameter:
        name = python_constant(node, scope)
        if not isinstance(name, str | PurePath):
            raise error_at(node, "A parameter in FROM must be a path or a table's name")
    elif type(node) is syntax.Identifier:
        name = node.name
    else:
        raise not_supported(node)
    return _read(node, names_of(qualifiers), str(name), scope)


def bind_stored(node: Node, name: str, scope: Scope) -> tuple[Query, str]:
    """Do as `bind_named`, for a full name from the catalog, which nothing hides."""
    return _read(node, [DATABASE, MAIN], name, scope)


def _read(node: Node, qualifiers: list[str], written: str, scope: Scope) -> tuple[Query, str]:
    catalog, key = scope.context.catalog, qualified(schema_of(qualifiers), written).lower()
    if key in scope.common_tables and (not qualifiers or key.startswith(RECURRING)):
        return read_common_table(scope.common_tables[key]), key.removeprefix(RECURRING)
    if not qualifiers and (held := catalog.held_relation(written)):
        return bind_view(held, scope) if isinstance(held, View) else _scan(held), written
    # A view in a schema may read what it hides in another.
    viewed = scope.views[-1] if scope.views and not qualifiers else ""
    name = found_name(qualifiers, written, catalog, passed_over=viewed)
    if name.lower() in scope.views:
        raise error_at(node, f'The view "{name}" would refer to itself')
    relation: Table | View | None
    if qualifiers or name == written or catalog.holds(name, "table"):
        relation = catalog.relation(name)
    else:
        name, relation = written, catalog.outside_relation(written)
    if relation is None and (own := system_view_name(qualifiers, written)):
        return system_query(own, scope), written
    if relation is None and key.startswith(_CATALOG_VIEWS):
        raise not_supported(node, f"The catalog's view {name}")
    if relation is None:
        known = [*scope.common_tables, *catalog.relation_names()]
        raise error_at(node, f'Table "{name}" not found.{suggestion(name, known)}', CatalogException)
    if isinstance(relation, View):
        return bind_view(relation, scope), name
    is_path = "." in name and not catalog.holds(name, "table")
    is_path = is_path and name.lower() not in map(str.lower, catalog.own_names())
    shown = without_credentials(name)
    alias = PurePath(shown).name.partition(".")[0] if is_path else shown
    return _with_generated(_scan(relation), relation, scope), alias


def _read_by_text(scope: Scope, node: Node, text: str) -> Query:
    """Read a table named by text. `main.edges` is in that schema if it exists, and else a path."""
    catalog, parts = scope.context.catalog, text.split(".")
    for count in range(1, min(len(parts), 3)):
        qualifiers, name = parts[:count], ".".join(parts[count:])
        if found_name(qualifiers, name, catalog).lower() in map(str.lower, catalog.relation_names()):
            return _read(node, qualifiers, name, scope)[0]
    return _read(node, [], text, scope)[0]


def bind_view(view: View, scope: Scope) -> Query:
    """Bind a view, which sees nothing of the query that uses it."""
    definition = view.definition
    assert isinstance(definition, Node)
    context, parameters = scope.context, scope.context.parameters
    # A partial result has states of its own, so to it a materialized view is only its query.
    if is_apart := view.materialization and not context.is_partial:
        context = Context(context.catalog, {}, context.bind_query, context.bind_expression)
    context.parameters = view.captured.parameters if view.captured else {}
    try:
        with beside(view.name, context.catalog), context.catalog.within(view):
            query = context.bind_query(definition, Scope(context, views=(*scope.views, view.name.lower())))
    finally:
        context.parameters = parameters
    plan = query.plan
    if is_apart:
        plan = Materialized(define_common_tables(plan, context), view.name, view.materialization)
    return Query(plan, tuple(renamed(definition, query.names, view.column_names)))


def _scan(table: Table) -> Query:
    return Query(scan(table), tuple([field.name for field in table.fields]))


def _with_generated(stored: Query, table: Table, scope: Scope) -> Query:
    if not any(field.formula for field in table.fields):
        return stored
    values = table_values(table, stored.plan.columns, scope.context)
    triples = zip(table.fields, stored.plan.columns, values, strict=True)
    outputs = tuple(
        (Column.new(field.name, value.type, value.collation) if field.formula else column, value)
        for field, column, value in triples
    )
    return Query(Project(stored.plan, outputs), stored.names)


def _listed_tables(node: Node, scope: Scope) -> Query:
    """Bind `query_table`, of a table or a list of them. A bare name stands for its text."""
    tables, *options = node.expressions
    is_list = type(tables) is syntax.Call and tables.name == "list_value"
    names: list[object] = []
    for item in tables.expressions if is_list else [tables]:
        is_bare = type(item) is syntax.Column
        value = ".".join(part.name for part in item.parts) if is_bare else python_constant(item, scope)
        names += value if isinstance(value, list) else [value]
    if not names or None in names or len(options) > 1:
        raise error_at(
            node, "query_table() takes a table or a list of them, and whether to unite them by name"
        )
    branches = [_read_by_text(scope, node, str(name)) for name in names]
    union = syntax.Union(by_name=any(python_constant(option, scope) for option in options))
    union.parent = node
    return combine(union, branches, scope.context) if branches[1:] else branches[0]


def _call(node: Node, qualifiers: list[str], scope: Scope) -> Query:
    catalog, function_name = scope.context.catalog, node.name.lower()
    if macro := catalog.macro(node.name, qualifiers, is_table=True):
        return scope.context.bind_query(*expansion(node, macro, scope))
    if rows := bind_series(node, function_name, scope):
        return rows
    if function_name in JSON_TABLES:
        return bind_json_table(node, function_name, scope)
    if function_name == "query" and len(node.expressions) == 1:
        statements = parse(str(python_constant(node.expressions[0], scope)))
        if len(statements) != 1 or not statements[0].is_query or statements[0].parameter_names:
            raise error_at(node, "query() takes the text of one query, without parameters")
        return scope.context.bind_query(statements[0].node, scope)
    if function_name == "query_table" and node.expressions:
        return _listed_tables(node, scope)
    if function_name == "pragma_table_info" and len(node.expressions) == 1:
        return table_info(_listed_tables(node, scope), scope)
    if function_name == "pragma_database_list" and not node.expressions:
        return system_query(f"main.{function_name}", scope)
    if function_name == "pragma_database_size" and not node.expressions:
        return system_query(f"{function_name}()", scope)
    if not catalog.has_table_function(function_name) and is_duckdb_table_function(function_name):
        raise not_supported(node, f"The table function {function_name}()")
    arguments, options = [], {}
    for argument in take(node, "this", "expressions")[1] or ():
        if type(argument) is syntax.NamedArgument:
            name, value = take(argument, "this", "expression")
        elif (
            type(argument) is syntax.Operation and argument.this == "=" and bare_name(argument.expressions[0])
        ):
            name, value = argument.expressions
        else:
            arguments.append(argument)
            continue
        options[name.name.lower()] = value
    if function := catalog.graph_function(node.name.lower()):
        from pelton.planner.binder.table.graphs import bind_graph

        return bind_graph(node, function, arguments, options, scope, partial(_read_by_text, scope))
    constants = [python_constant(argument, scope) for argument in arguments]
    named = {name: python_constant(value, scope) for name, value in options.items()}
    return _scan(catalog.table_function(node.name.lower(), constants, named))
