"""DESCRIBE, SUMMARIZE and SHOW TABLES, each of which is a query."""

from collections.abc import Mapping, Sequence

from sqlglot import exp

from pelton.planner import nested, types
from pelton.planner.binder.expressions import bind_expression
from pelton.planner.binder.grouping import Grouping, group
from pelton.planner.binder.output_names import render
from pelton.planner.binder.parsing import parse
from pelton.planner.binder.scopes import Names, Scope
from pelton.planner.binder.syntax import Node, take
from pelton.planner.binder.tables import bind_named
from pelton.planner.building import projected
from pelton.planner.catalog import Catalog, Constraints
from pelton.planner.expressions import FALSE, AggregateCall, Column, Expr, Literal
from pelton.planner.nested_types import element_of, list_of
from pelton.planner.plan import Plan, Scan, Unnest, Values
from pelton.planner.statements import Query
from pelton.planner.types import VARCHAR, Family

# What SUMMARIZE gives for a column `c`, and the families of types that it applies to, if not all.
_NUMBERS = (Family.INTEGER, Family.DECIMAL, Family.FLOAT)
_QUANTITIES = (*_NUMBERS, Family.DATE, Family.TIME, Family.TIMESTAMP, Family.TIMESTAMPTZ)
_SUMMARIES = {
    "min": ("min(c)::VARCHAR", None),
    "max": ("max(c)::VARCHAR", None),
    "approx_unique": ("approx_count_distinct(c)", None),
    "avg": ("avg(c)::VARCHAR", _QUANTITIES),
    "std": ("stddev(c)::VARCHAR", _NUMBERS),
    **{f"q{share}": (f"approx_quantile(c, 0.{share})::VARCHAR", _QUANTITIES) for share in (25, 50, 75)},
    "count": ("count(*)", None),
    "null_percentage": (
        "CASE WHEN count(*) > 0 THEN (1 - count(c) / count(*)) * 100 END::DECIMAL(9, 2)",
        None,
    ),
}


def bind_describing(node: Node, scope: Scope) -> Query:
    kind, subject = take(node, "kind", "this")
    if subject is None:
        return _tables(scope, is_detailed=kind == "ALL TABLES")
    query = scope.context.bind_query(subject, scope)
    if kind == "SUMMARIZE":
        return _summary(node, query, scope)
    rows, origins = [], _origins(query.plan, scope.context.catalog)
    for name, column in zip(query.names, query.plan.columns, strict=True):
        constraints, at = origins.get(column, (Constraints(), 0))
        is_unique, written = any(at in key for key in constraints.keys), dict(constraints.defaults).get(at)
        key = "PRI" if at in constraints.primary_key else "UNI" if is_unique else None
        default = render(written) if isinstance(written, Node) else None
        rows.append(
            [name, _type_name(column), "NO" if at in constraints.required else "YES", key, default, None]
        )
    titles = dict.fromkeys(["column_name", "column_type", "null", "key", "default", "extra"], VARCHAR)
    return _constant(titles, [[Literal(text, VARCHAR) for text in row] for row in rows])


def _type_name(column: Column) -> str:
    return '"NULL"' if column.type is types.NULL else column.type.name


def _origins(plan: Plan, catalog: Catalog) -> dict[Column, tuple[Constraints, int]]:
    """For each column that is a created table's, that table's constraints and its position there."""
    return {
        column: (constraints, position)
        for scan in plan.walk()
        if isinstance(scan, Scan) and (constraints := catalog.constraints(scan.table.name))
        for column, position in zip(scan.columns, scan.positions, strict=True)
    }


def _constant(columns: Mapping[str, types.SqlType], rows: Sequence[Sequence[Expr]]) -> Query:
    return Query(
        Values(tuple(map(Column.new, columns, columns.values())), tuple(map(tuple, rows))), tuple(columns)
    )


def _tables(scope: Scope, *, is_detailed: bool) -> Query:
    catalog = scope.context.catalog
    names = sorted(catalog.own_names())
    if not is_detailed:
        return _constant({"name": VARCHAR}, [[Literal(name, VARCHAR)] for name in names])
    rows = []
    for name in names:
        query, _ = bind_named(exp.Identifier(this=name), [], Scope(scope.context))
        listed = [
            nested.built(catalog.functions, "list_value", *(Literal(text, VARCHAR) for text in texts))
            for texts in (query.names, map(_type_name, query.plan.columns))
        ]
        rows.append([*(Literal(text, VARCHAR) for text in ("memory", "main", name)), *listed, FALSE])
    columns = dict.fromkeys(["database", "schema", "name"], VARCHAR)
    columns |= dict.fromkeys(["column_names", "column_types"], list_of(VARCHAR)) | {
        "temporary": types.BOOLEAN
    }
    return _constant(columns, rows)


def _summary(node: Node, query: Query, outer: Scope) -> Query:
    """One aggregation, whose one row then becomes a row for each column."""
    (formulas,) = parse("SELECT " + ", ".join(text for text, _ in _SUMMARIES.values()))
    functions, rows = outer.context.catalog.functions, []
    calls: dict[AggregateCall, Column] = {}
    for name, column in zip(query.names, query.plan.columns, strict=True):
        scope = Scope(outer.context, names=Names.of_table("", ["c"], [column]), aggregates=calls)
        values: list[Expr] = [Literal(name, VARCHAR), Literal(_type_name(column), VARCHAR)]
        for formula, (_, families) in zip(formulas.node.expressions, _SUMMARIES.values(), strict=True):
            applies = families is None or column.type.family in families
            values.append(bind_expression(formula, scope) if applies else Literal(None, VARCHAR))
        rows.append(nested.packed(functions, values))
    plan, _ = group(node, query.plan, Grouping([]), calls, outer.context)
    listed = nested.built(functions, "list_value", *rows)
    row, titles = Column.new("summary", element_of(listed.type)), ("column_name", "column_type", *_SUMMARIES)
    fields = [nested.field(functions, row, at) for at in range(len(titles))]
    return Query(projected(Unnest(plan, ((row, listed),)), fields), titles)
