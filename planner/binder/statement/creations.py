"""CREATE TABLE, VIEW, MACRO, TYPE, SEQUENCE, SCHEMA and INDEX."""

from collections.abc import Sequence

from pelton.planner.binder.expression.expressions import bind_expression
from pelton.planner.binder.function.macros import Overload, Parameter
from pelton.planner.binder.query.queries import bind_whole_query
from pelton.planner.binder.scope.schemas import (
    changed_name,
    created_name,
    qualified,
    split_name,
)
from pelton.planner.binder.scope.scopes import Names, Scope, renamed
from pelton.planner.binder.scope.subqueries import subqueries
from pelton.planner.binder.statement.databases import bind_schema
from pelton.planner.binder.statement.declarations import bind_constraints, declared_fields
from pelton.planner.binder.statement.sequences import bind_progression
from pelton.planner.binder.syntax.output_names import render
from pelton.planner.binder.syntax.parts import take
from pelton.planner.binder.syntax.type_names import bind_type, is_built_in_type
from pelton.planner.binder.table.tables import bind_stored, bind_view
from pelton.planner.common.naming import unique_names
from pelton.planner.errors import CatalogException
from pelton.planner.logical.catalog import Constraints, Index, Macro, Stored, View
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Column
from pelton.planner.logical.plan import Project
from pelton.planner.logical.statements import (
    CreateMacro,
    CreateMaterializedView,
    CreateSequence,
    CreateTable,
    CreateType,
    CreateView,
    Query,
    Statement,
    Store,
)
from pelton.planner.parser import syntax
from pelton.planner.parser.errors import error_at, not_supported
from pelton.planner.parser.tree import Node
from pelton.planner.types import VARCHAR, SqlType
from pelton.planner.types.enums import enum_of

_PARTS = ("this", "kind", "columns", "constraints", "query", "overloads", "options")
_SWITCHES = ("replace", "if_not_exists", "is_temporary", "is_materialized", "has_no_data")


def bind_creation(node: Node, scope: Scope) -> Statement:
    target, kind, columns, constraints, definition, overloads, options, *switches = take(
        node, *_PARTS, *_SWITCHES
    )
    replace, if_not_exists, is_temporary, is_materialized, has_no_data = switches
    if replace and if_not_exists:
        raise error_at(node, "Syntax error: OR REPLACE and IF NOT EXISTS exclude each other")
    if is_temporary and kind == "SCHEMA":
        raise error_at(node, "A schema can't be temporary")
    if kind == "SCHEMA":
        return bind_schema(target, scope.context.catalog, replace=replace, if_not_exists=if_not_exists)
    name = created_name(target, scope.context.catalog, is_temporary=bool(is_temporary))
    names = [column.name for column in columns or ()]
    if kind == "SEQUENCE":
        return CreateSequence(name, bind_progression(node, options or {}), replace, if_not_exists)
    if kind == "TYPE":
        return CreateType(name, _type(target, columns[0].args["kind"], scope), replace, if_not_exists)
    if kind == "MACRO":
        for parameter in (each for overload in overloads for each in overload.expressions):
            if written_type := parameter.args.get("kind"):
                bind_type(written_type, scope.context.catalog)
        return CreateMacro(macro_of(node, name, overloads), replace, if_not_exists)
    are_typed = [bool(column.args.get("kind") or column.args.get("formula")) for column in columns or ()]
    if any(are_typed) if definition else not are_typed or not all(are_typed):
        raise error_at(node, "Syntax error: CREATE takes either a query, or columns that each have a type")
    if kind == "VIEW":
        if parameter := definition.find(syntax.Parameter):
            raise error_at(parameter, "A view can't have parameters")
        view = View(name, definition, tuple(names), scope.context.catalog.captured())
        bind_view(view, scope)  # Its faults show now, a cycle among them.
        if is_materialized:
            return CreateMaterializedView(view, replace, if_not_exists, is_filled=not has_no_data)
        return CreateView(view, replace, if_not_exists)
    query = None
    if definition:
        query = bind_whole_query(definition, scope)
        query = Query(query.plan, tuple(unique_names(renamed(node, query.names, names))))
    else:
        _check_different(node, names, "column")
    fields = query.fields if query else declared_fields(node, columns, scope)
    if query and any(each.args["kind"] == "FOREIGN KEY" for each in constraints or ()):
        raise not_supported(node, "A foreign key in CREATE TABLE ... AS")
    written = () if query else tuple((at, each.args.get("kind")) for at, each in enumerate(columns))
    found = bind_constraints(constraints or (), name, fields, scope, Constraints(written_types=written))
    return CreateTable(name, fields, query, replace, if_not_exists, found)


def bind_index(node: Node, outer: Scope) -> Store:
    label, target, keys, is_unique, if_not_exists = take(
        node, "this", "table", "expressions", "is_unique", "if_not_exists"
    )
    catalog = outer.context.catalog
    name = changed_name(target, catalog)
    if catalog.constraints(name) is None:
        raise error_at(target, f'Only a table that CREATE TABLE made can have an index, and "{name}" is none')
    table, alias = bind_stored(target, name, outer)
    scope = outer.nested(
        Names.of_table(split_name(alias, catalog)[1], table.names, table.plan.columns), "An index"
    )
    values = [bind_expression(key, scope) for key in keys]
    if any(map(subqueries, values)):
        raise error_at(node, "An index cannot contain subqueries")
    stored = table.plan.source.columns if isinstance(table.plan, Project) else table.plan.columns
    if is_unique and not set(values) <= set(stored):
        raise not_supported(node, "A UNIQUE index of expressions")
    unique_key = tuple(map(table.plan.columns.index, values)) if is_unique else ()
    own_name = qualified(split_name(name, catalog)[0], label.name)
    return Store(
        own_name, Stored("index", Index(name, unique_key, tuple(map(render, keys)))), False, if_not_exists
    )


def _type(target: Node, written: Node, scope: Scope) -> SqlType:
    if is_built_in_type(target.name):
        raise error_at(target, f'A type named "{target.name}" already exists', CatalogException)
    source = next(iter(written.args["modifiers"]), None)
    if not isinstance(source, syntax.Subquery):
        return bind_type(written, scope.context.catalog)
    plan = bind_whole_query(source, scope).plan
    if len(plan.columns) != 1:
        raise error_at(target, "An ENUM's query must return one column")
    spelt = Project(plan, ((Column.new("member", VARCHAR), cast(plan.columns[0], VARCHAR)),))
    return enum_of(dict.fromkeys(text for text in scope.context.catalog.texts_of(spelt) if text is not None))


def macro_of(node: Node, name: str, written: Sequence[Node]) -> Macro:
    overloads = []
    for overload in written:
        own = overload.expressions
        _check_different(node, [parameter.name for parameter in own], "parameter")
        parameters = tuple(Parameter(p.name.lower(), p.args.get("kind"), p.args.get("default")) for p in own)
        overloads.append(Overload(parameters, overload.this))
    kinds = {bool(overload.args["is_table"]) for overload in written}
    if len(kinds) > 1:
        raise error_at(node, "A macro's overloads must all be expressions, or all be tables")
    return Macro(name, tuple(overloads), kinds.pop())


def _check_different(node: Node, names: Sequence[str], noun: str) -> None:
    pairs = zip(names, unique_names(names), strict=True)
    if repeated := next((name for name, own in pairs if name != own), None):
        raise error_at(node, f'The {noun} "{repeated}" is named twice')
