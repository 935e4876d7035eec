"""Binding whole statements."""

from collections.abc import Mapping

from pelton.planner.binder.expression.expressions import bind_expression
from pelton.planner.binder.expression.literals import Parameters, name_parameters
from pelton.planner.binder.query.queries import bind_query, bind_whole_query
from pelton.planner.binder.scope.scopes import Context, Scope
from pelton.planner.binder.statement.settling import settled_binding
from pelton.planner.binder.table.tables import bind_view
from pelton.planner.common.nesting import allowing_deep_nesting
from pelton.planner.logical.catalog import Catalog, View
from pelton.planner.logical.plan import Plan
from pelton.planner.logical.statements import (
    Change,
    Copy,
    CreateTable,
    Explain,
    Query,
    Statement,
)
from pelton.planner.parser import Parsed, syntax
from pelton.planner.parser.tree import Node


@allowing_deep_nesting
def bind(parsed: Parsed, catalog: Catalog, parameters: Parameters = None) -> Statement:
    """Resolve every name of a statement, and type every expression."""
    named = name_parameters(parsed.parameter_names, parameters)
    return settled_binding(lambda: _bind(parsed.node, _scope(catalog, named)), _plan_of, catalog)


@allowing_deep_nesting
def bind_materialized(view: View, catalog: Catalog) -> Query:
    """Bind the query for all of a materialized view's rows."""
    return settled_binding(lambda: bind_view(view, _scope(catalog, {})), _plan_of, catalog)


def _plan_of(statement: Statement) -> Plan | None:
    if isinstance(statement, Explain | CreateTable | Change | Copy):
        return statement.query.plan if statement.query else None
    return statement.plan if isinstance(statement, Query) else None


def _scope(catalog: Catalog, parameters: Mapping[str, object]) -> Scope:
    return Scope(Context(catalog, parameters, bind_query, bind_expression))


def _bind(node: Node, scope: Scope) -> Statement:
    if isinstance(node, syntax.Query):
        return bind_whole_query(node, scope)
    from pelton.planner.binder.statement.commands import bind_command

    return bind_command(node, scope)
