"""A created table's defaults and constraints, and the queries that find rows which break those."""

from collections.abc import Sequence
from dataclasses import replace

from pelton.planner import types
from pelton.planner.binder.expression.expressions import bind_condition, bind_expression
from pelton.planner.binder.query.queries import bind_query
from pelton.planner.binder.scope.overloads import resolved_call
from pelton.planner.binder.scope.scopes import Context, Names, Scope, position_of
from pelton.planner.binder.scope.subqueries import subqueries
from pelton.planner.binder.syntax.output_names import render
from pelton.planner.binder.syntax.parts import take
from pelton.planner.logical import nested
from pelton.planner.logical.building import built_in_aggregate, filtered, projected, scan
from pelton.planner.logical.catalog import Catalog, Constraints
from pelton.planner.logical.expressions import Cast, Column, Compare, Comparison, Expr, IsNull, Literal, Not
from pelton.planner.logical.plan import Aggregate, Filter, Limit, Plan
from pelton.planner.logical.statements import Query
from pelton.planner.logical.tables import Table
from pelton.planner.parser.errors import error_at
from pelton.planner.parser.tree import Node


def bind_constraints(nodes: Sequence[Node], table: Query, outer: Scope) -> Constraints:
    scope = outer.nested(Names.of_table("", table.names, table.plan.columns), "CHECK")
    found = Constraints()
    for node in nodes:
        kind, value, names = take(node, "kind", "this", "expressions")
        positions = tuple(position_of(name, table.names) for name in names or ())
        if value and subqueries(
            bind_expression(value, scope if kind == "CHECK" else outer.nested(Names(), kind))
        ):
            raise error_at(node, f"{kind} cannot contain subqueries")
        if kind == "DEFAULT":
            found = replace(found, defaults=(*found.defaults, (positions[0], value)))
        if kind == "CHECK":
            found = replace(found, checks=(*found.checks, value))
        if kind == "PRIMARY KEY":
            if found.primary_key:
                raise error_at(node, "A table can have only one primary key")
            found = replace(found, primary_key=positions)
        if kind in ("PRIMARY KEY", "UNIQUE"):
            found = replace(found, keys=(*found.keys, positions))
        if kind in ("PRIMARY KEY", "NOT NULL"):
            found = replace(found, required=found.required.union(positions))
    return found


def violations(table: Table, written: Table, constraints: Constraints, catalog: Catalog) -> list[Plan]:
    """Queries that each give a message if `table` breaks a constraint. Only the `written` rows are new."""
    context, plans = Context(catalog, {}, bind_query, bind_expression), []
    for check in constraints.checks:
        assert isinstance(check, Node)
        rows = scan(written)
        names = Names.of_table(table.name, [field.name for field in table.fields], rows.columns)
        broken = Filter(rows, Not(bind_condition(check, Scope(context, names=names, clause="CHECK"))))
        plans.append(_reporting(broken, _text(f'A row of "{table.name}" would break CHECK {render(check)}')))
    for position in sorted(constraints.required):
        rows = scan(written)
        message = f'Column "{table.fields[position].name}" of "{table.name}" can\'t be NULL'
        plans.append(_reporting(Filter(rows, IsNull(rows.columns[position])), _text(message)))
    return plans + [_repeats(table, key, catalog) for key in constraints.keys]


def _repeats(table: Table, positions: Sequence[int], catalog: Catalog) -> Plan:
    rows, functions = scan(table), catalog.functions
    keys = {rows.columns[at].copy(): rows.columns[at] for at in positions}
    total = Column.new("rows", types.BIGINT)
    present = filtered(rows, [Not(IsNull(key)) for key in keys.values()])
    groups = Aggregate(present, tuple(keys.items()), ((total, built_in_aggregate(functions, "count_star")),))
    repeated = Filter(groups, Compare(Comparison.GREATER, total, Literal(1, types.BIGINT)))
    key = Cast(nested.packed(functions, list(keys), [column.name for column in keys]), types.VARCHAR)
    lead = _text(f'"{table.name}" would have a duplicate key ')
    return _reporting(repeated, resolved_call("||", functions.scalars["||"], [lead, key], functions))


def _text(text: str) -> Expr:
    return Literal(text, types.VARCHAR)


def _reporting(rows: Plan, message: Expr) -> Plan:
    return projected(Limit(rows, 1), [message])
