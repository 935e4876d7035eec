"""The items of FROM that have a name: CTEs, views, tables, files and table functions."""

from pathlib import PurePath

from sqlglot import exp

from pelton.planner import types, values
from pelton.planner.binder.columns import SCHEMAS, bare_name
from pelton.planner.binder.common_tables import read_common_table
from pelton.planner.binder.expressions import bind_constant, parameter_value
from pelton.planner.binder.scopes import Scope, renamed
from pelton.planner.binder.syntax import Node, Operation, error_at, not_supported, take
from pelton.planner.building import scan
from pelton.planner.catalog import Table, View
from pelton.planner.errors import suggestion
from pelton.planner.statements import Query


def bind_named(node: Node, qualifiers: list[Node | None], scope: Scope) -> tuple[Query, str]:
    """The rows that `node` names, and the alias that they have unless given another."""
    if type(node) is exp.Anonymous:
        return _scan(_call(node, scope)), node.name
    if type(node) is exp.Placeholder:
        name = parameter_value(node, scope)
        if not isinstance(name, str | PurePath):
            raise error_at(node, "A parameter in FROM must be a path or a table's name")
    elif type(node) is exp.Identifier:
        name = qualified_name(node, qualifiers)
    else:
        raise not_supported(node)
    name = str(name)
    if not any(qualifiers) and name.lower() in scope.common_tables:
        return read_common_table(node, scope.common_tables[name.lower()]), name
    if name.lower() in scope.views:
        raise error_at(node, f'The view "{name}" would refer to itself')
    catalog = scope.context.catalog
    relation = catalog.relation(name)
    if relation is None:
        known = [*scope.common_tables, *catalog.relation_names()]
        raise error_at(node, f'Table "{name}" not found.{suggestion(name, known)}')
    if isinstance(relation, View):
        return bind_view(relation, scope), name
    is_path = "." in name and name.lower() not in map(str.lower, catalog.relation_names())
    return _scan(relation), PurePath(name).name.partition(".")[0] if is_path else name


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


def _call(node: Node, scope: Scope) -> Table:
    arguments, options = [], {}
    for argument in take(node, "this", "expressions")[1] or ():
        if type(argument) in (exp.PropertyEQ, exp.Kwarg):
            name, value = take(argument, "this", "expression")
            options[name.name.lower()] = python_constant(value, scope)
        elif type(argument) is Operation and argument.this == "=" and bare_name(argument.expressions[0]):
            name, value = argument.expressions
            options[name.name.lower()] = python_constant(value, scope)
        else:
            arguments.append(python_constant(argument, scope))
    return scope.context.catalog.table_function(node.name.lower(), arguments, options)


def python_constant(node: Node, scope: Scope, clause: str = "a table function's arguments") -> object:
    """A constant, or a list of them, as a Python value."""
    if type(node) is exp.Placeholder:
        return parameter_value(node, scope)
    if type(node) is exp.Array:
        return [python_constant(item, scope, clause) for item in take(node, "expressions")[0] or ()]
    constant = bind_constant(node, scope, clause)
    raw = constant.value
    if constant.type is types.INTERVAL and isinstance(raw, int) and types.unpack_interval(raw)[0]:
        raise not_supported(node, f"An interval of months in {clause}")
    try:
        return values.python_value(raw, constant.type)
    except OverflowError:
        raise not_supported(node, f"A date outside the years 1 to 9999 in {clause}") from None
