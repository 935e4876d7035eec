"""What DESCRIBE and `pragma_table_info` say about a query's columns."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from pelton.planner import types
from pelton.planner.binder.scope.scopes import Scope
from pelton.planner.binder.syntax.output_names import render
from pelton.planner.logical.catalog import Catalog, Constraints
from pelton.planner.logical.expressions import Column, Expr, Literal
from pelton.planner.logical.external import ExternalTable
from pelton.planner.logical.plan import Scan, Values
from pelton.planner.logical.statements import Query
from pelton.planner.logical.tables import Field, Table
from pelton.planner.parser.tree import Node
from pelton.planner.types import VARCHAR


class _Facts(NamedTuple):
    name: str
    type: str
    is_required: bool
    key: str | None
    default: str | None


def described(query: Query, scope: Scope) -> Query:
    titles = dict.fromkeys(["column_name", "column_type", "null", "key", "default", "extra"], VARCHAR)
    rows = [
        (name, type, "NO" if is_required else "YES", key, default, None)
        for name, type, is_required, key, default in _facts(query, scope.context.catalog)
    ]
    return _typed_rows(titles, rows)


def table_info(query: Query, scope: Scope) -> Query:
    titles = {"cid": types.INTEGER, "name": VARCHAR, "type": VARCHAR, "notnull": types.BOOLEAN}
    tables = [step.table for step in query.plan.walk() if isinstance(step, Scan)]
    is_whole = len(tables) == 1 and query.names == tuple(field.name for field in tables[0].fields)
    formulas = dict(enumerate(map(formula_text, tables[0].fields))) if is_whole else {}
    rows = [
        (at, name, type, is_required, default or formulas.get(at), key == "PRI")
        for at, (name, type, is_required, key, default) in enumerate(_facts(query, scope.context.catalog))
    ]
    return _typed_rows(titles | {"dflt_value": VARCHAR, "pk": types.BOOLEAN}, rows)


def formula_text(field: Field) -> str | None:
    """A generated column's expression, as DuckDB shows it in the place of a default."""
    if not (field.formula and isinstance(field.formula.expression, Node)):
        return None
    return f"CAST({render(field.formula.expression)} AS {field.formula.type})"


def type_name_of(column: Column) -> str:
    return '"NULL"' if column.type is types.NULL else column.type.name


def constant_rows(columns: Mapping[str, types.SqlType], rows: Sequence[Sequence[Expr]]) -> Query:
    return Query(
        Values(tuple(map(Column.new, columns, columns.values())), tuple(map(tuple, rows))), tuple(columns)
    )


def _typed_rows(columns: Mapping[str, types.SqlType], rows: Sequence[Sequence[str | int | None]]) -> Query:
    return constant_rows(columns, [list(map(Literal, row, columns.values())) for row in rows])


def _constraints(table: Table, catalog: Catalog) -> Constraints | None:
    return table.constraints if isinstance(table, ExternalTable) else catalog.constraints(table.name)


def _facts(query: Query, catalog: Catalog) -> Iterator[_Facts]:
    origins = {
        column: (constraints, position)
        for scan in query.plan.walk()
        if isinstance(scan, Scan) and (constraints := _constraints(scan.table, catalog))
        for column, position in zip(scan.columns, scan.positions, strict=True)
    }
    for name, column in zip(query.names, query.plan.columns, strict=True):
        constraints, at = origins.get(column, (Constraints(), 0))
        is_unique, written = any(at in key for key in constraints.keys), dict(constraints.defaults).get(at)
        key = "PRI" if at in constraints.primary_key else "UNI" if is_unique else None
        default = render(written) if isinstance(written, Node) else None
        yield _Facts(name, type_name_of(column), at in constraints.required, key, default)
