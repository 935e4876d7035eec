"""A created table's defaults and constraints, and the queries that find rows which break those."""

from collections.abc import Sequence
from dataclasses import replace

from pelton.planner import types
from pelton.planner.binder.expression.expressions import bind_condition, bind_expression
from pelton.planner.binder.query.queries import bind_query
from pelton.planner.binder.scope.scopes import Context, Names, Scope, position_of
from pelton.planner.binder.scope.subqueries import subqueries
from pelton.planner.binder.syntax.output_names import render
from pelton.planner.binder.syntax.parts import take
from pelton.planner.logical import nested
from pelton.planner.logical.building import filtered, projected, scan
from pelton.planner.logical.catalog import Catalog, Constraints
from pelton.planner.logical.expressions import Cast, Expr, IsNull, Literal, Not
from pelton.planner.logical.plan import Direction, Filter, Limit, LimitPerGroup, Plan, Sort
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


def broken_checks(written: Table, constraints: Constraints, catalog: Catalog) -> list[Plan]:
    """Queries that each give a message if one of the `written` rows breaks a CHECK."""
    context, plans = Context(catalog, {}, bind_query, bind_expression), []
    for check in constraints.checks:
        assert isinstance(check, Node)
        rows = scan(written)
        names = Names.of_table(written.name, [field.name for field in written.fields], rows.columns)
        broken = Filter(rows, Not(bind_condition(check, Scope(context, names=names, clause="CHECK"))))
        message = _text(f'A row of "{written.name}" would break CHECK {render(check)}')
        plans.append(projected(Limit(broken, 1), [message]))
    return plans


def spelt_keys(table: Table, key: Sequence[int], catalog: Catalog) -> Plan:
    """A query for each row's key, as text for a message."""
    rows = scan(table)
    columns = [rows.columns[at] for at in key]
    packed = nested.packed(catalog.functions, columns, [column.name for column in columns])
    return projected(rows, [Cast(packed, types.VARCHAR)])


def later_repeats(table: Table, key: Sequence[int]) -> Plan:
    """A query for the ascending ids of the rows whose key an earlier row has. Ids are the last column."""
    rows = scan(table)
    columns, by_id = [rows.columns[at] for at in key], ((rows.columns[-1], Direction()),)
    present = filtered(rows, [Not(IsNull(column)) for column in columns])
    return projected(Sort(LimitPerGroup(present, tuple(columns), by_id, None, 1), by_id), rows.columns[-1:])


def _text(text: str) -> Expr:
    return Literal(text, types.VARCHAR)
