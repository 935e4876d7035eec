"""Binding whole statements."""

from sqlglot import exp

from pelton.planner.binder.columns import SCHEMAS, bare_name, usable
from pelton.planner.binder.common_tables import define_common_tables
from pelton.planner.binder.constants import python_constant
from pelton.planner.binder.expressions import bind_expression
from pelton.planner.binder.literals import Parameters, name_parameters
from pelton.planner.binder.parsing import Parsed
from pelton.planner.binder.queries import bind_query
from pelton.planner.binder.scopes import Context, Scope, renamed, unique_names
from pelton.planner.binder.syntax import Explaining, Node, Setting, error_at, not_supported, take
from pelton.planner.binder.tables import bind_view
from pelton.planner.catalog import Catalog, View
from pelton.planner.nesting import allowing_deep_nesting
from pelton.planner.statements import CreateTable, CreateView, Drop, Explain, Query, Reset, Set, Statement


@allowing_deep_nesting
def bind(parsed: Parsed, catalog: Catalog, parameters: Parameters = None) -> Statement:
    """Resolve every name of a statement, and type every expression."""
    scope = Scope(
        Context(catalog, name_parameters(parsed.parameter_names, parameters), bind_query, bind_expression)
    )
    match node := parsed.node:
        case Explaining():
            query, analyze = take(node, "this", "analyze")
            return Explain(bind_whole_query(query, scope), analyze)
        case Setting():
            name, value = take(node, "this", "value")
            if value is None:
                return Reset(name)
            return Set(name, value.name if bare_name(value) else python_constant(value, scope, "SET"))
        case exp.Create():
            return _create(node, scope)
        case exp.Drop():
            return _drop(node)
        case _:
            return bind_whole_query(node, scope)


def bind_whole_query(node: Node, scope: Scope) -> Query:
    query = bind_query(node, scope)
    for name, column in zip(query.names, query.plan.columns, strict=True):
        usable(node, name, column)
    return Query(define_common_tables(query.plan, scope.context), query.names)


def _create(node: Node, scope: Scope) -> Statement:
    arguments = take(node, "this", "expression", "replace", "exists", "properties", "kind")
    target, definition, replace, if_not_exists, properties, kind = arguments
    for option in properties.expressions if properties else ():
        if type(option) is not exp.TemporaryProperty:
            raise not_supported(option)
    if replace and if_not_exists:
        raise error_at(node, "Syntax error: OR REPLACE and IF NOT EXISTS exclude each other")
    target, columns = take(target, "this", "expressions") if type(target) is exp.Schema else (target, [])
    if definition is None or any(type(column) is not exp.Identifier for column in columns):
        raise not_supported(node, "CREATE with column definitions, or without AS,")
    name, column_names = _object_name(target), tuple(column.name for column in columns)
    if kind.upper() == "VIEW":
        view = View(name, definition, column_names)
        bind_view(view, scope)  # Its faults show now, a cycle among them.
        return CreateView(view, bool(replace), bool(if_not_exists))
    query = bind_whole_query(definition, scope)
    names = tuple(unique_names(renamed(node, query.names, column_names)))
    return CreateTable(name, Query(query.plan, names), bool(replace), bool(if_not_exists))


def _drop(node: Node) -> Statement:
    # Nothing depends on a table or view, so CASCADE and RESTRICT change nothing.
    targets, if_exists, kind, *_ = take(node, "tables", "exists", "kind", "cascade", "restrict")
    if len(targets or ()) != 1:
        raise not_supported(node, "Dropping other than one object at a time")
    return Drop(_object_name(targets[0]), kind.upper() == "VIEW", bool(if_exists))


def _object_name(node: Node) -> str:
    name, *schemas = take(node, "this", "db", "catalog")
    if type(name) is not exp.Identifier:
        raise error_at(node, "Syntax error: a name was expected")
    for schema in schemas:
        if schema and schema.name.lower() not in SCHEMAS:
            raise error_at(schema, f'Schema "{schema.name}" not found')
    return name.name
