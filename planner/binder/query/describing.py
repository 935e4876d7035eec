"""DESCRIBE, SUMMARIZE and SHOW TABLES, each of which is a query."""

from pelton.planner import types
from pelton.planner.binder.expression.expressions import bind_expression
from pelton.planner.binder.function.grouping import Grouping, group
from pelton.planner.binder.scope.schemas import names_of, place_of, searched_schemas, split_name
from pelton.planner.binder.scope.scopes import Names, Scope
from pelton.planner.binder.syntax.parts import take
from pelton.planner.binder.table.column_facts import constant_rows, described, type_name_of
from pelton.planner.binder.table.system_views import system_query
from pelton.planner.binder.table.tables import bind_stored
from pelton.planner.errors import CatalogException
from pelton.planner.logical import nested
from pelton.planner.logical.building import projected
from pelton.planner.logical.catalog import TEMPORARY, Catalog
from pelton.planner.logical.expressions import FALSE, TRUE, AggregateCall, Column, Expr, Literal
from pelton.planner.logical.plan import Unnest
from pelton.planner.logical.statements import Query
from pelton.planner.parser import parse
from pelton.planner.parser.errors import error_at
from pelton.planner.parser.tree import Node
from pelton.planner.types import VARCHAR, Family
from pelton.planner.types.nested_types import element_of, list_of

# What SUMMARIZE gives for a column `c`, and the families of types that it applies to, if not all.
_NUMBERS = (Family.INTEGER, Family.UHUGEINT, Family.DECIMAL, Family.FLOAT)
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
    kind, subject, place = take(node, "kind", "this", "schema")
    catalog = scope.context.catalog
    if kind in ("DATABASES", "SCHEMAS"):
        return system_query(f"show {kind.lower()}", scope)
    if subject is None:
        schemas = [each.lower() for each in searched_schemas(names_of(place.parts) if place else [], catalog)]
        if place and schemas[1:] and schemas[0] == TEMPORARY:
            del schemas[0]
        if place and schemas[0] and not catalog.stored(schemas[0], "schema"):
            raise error_at(place, f'Schema "{schemas[0]}" not found', CatalogException)
        return _all_tables(node, scope) if kind == "ALL TABLES" else _tables(schemas, catalog)
    query = scope.context.bind_query(subject, scope)
    if kind == "SUMMARIZE":
        return _summary(node, query, scope)
    return described(query, scope)


def _tables(schemas: list[str], catalog: Catalog) -> Query:
    places = [split_name(name, catalog) for name in (*catalog.own_names(), *catalog.external_names(schemas))]
    names = sorted(name for schema, name in places if schema.lower() in schemas)
    return constant_rows({"name": VARCHAR}, [[Literal(name, VARCHAR)] for name in names])


def _all_tables(node: Node, scope: Scope) -> Query:
    catalog, rows = scope.context.catalog, []
    places = [
        (*split_name(name, catalog), name) for name in (*catalog.own_names(), *catalog.external_names(None))
    ]
    for path, name in sorted(((*place_of(schema, catalog), own), name) for schema, own, name in places):
        query, _ = bind_stored(node, name, Scope(scope.context))
        listed = [
            nested.built(catalog.functions, "list_value", *(Literal(text, VARCHAR) for text in texts))
            for texts in (query.names, map(type_name_of, query.plan.columns))
        ]
        is_temporary = TRUE if path[0] == TEMPORARY else FALSE
        rows.append([*(Literal(text, VARCHAR) for text in path), *listed, is_temporary])
    columns = dict.fromkeys(["database", "schema", "name"], VARCHAR)
    columns |= dict.fromkeys(["column_names", "column_types"], list_of(VARCHAR)) | {
        "temporary": types.BOOLEAN
    }
    return constant_rows(columns, rows)


def _summary(node: Node, query: Query, outer: Scope) -> Query:
    """Build SUMMARIZE as one aggregation, whose one row then becomes a row for each column."""
    (formulas,) = parse("SELECT " + ", ".join(text for text, _ in _SUMMARIES.values()))
    functions, rows = outer.context.catalog.functions, []
    calls: dict[AggregateCall, Column] = {}
    for name, column in zip(query.names, query.plan.columns, strict=True):
        scope = Scope(outer.context, names=Names.of_table("", ["c"], [column]), aggregates=calls)
        values: list[Expr] = [Literal(name, VARCHAR), Literal(type_name_of(column), VARCHAR)]
        for formula, (_, families) in zip(formulas.node.expressions, _SUMMARIES.values(), strict=True):
            applies = families is None or column.type.family in families
            is_ever_given = any(each.type.family in (families or ()) for each in query.plan.columns)
            absent = Literal(None, VARCHAR if is_ever_given else types.NULL)
            values.append(bind_expression(formula, scope) if applies else absent)
        rows.append(nested.packed(functions, values))
    plan, _ = group(node, query.plan, Grouping([]), calls, outer.context)
    listed = nested.built(functions, "list_value", *rows)
    row, titles = Column.new("summary", element_of(listed.type)), ("column_name", "column_type", *_SUMMARIES)
    fields = [nested.field(functions, row, at) for at in range(len(titles))]
    return Query(projected(Unnest(plan, ((row, listed),)), fields), titles)
