"""The queries that find rows which break a table's constraints."""

from collections.abc import Sequence

from pelton.planner import types
from pelton.planner.binder.expression.expressions import bind_condition, bind_expression
from pelton.planner.binder.query.queries import bind_query
from pelton.planner.binder.scope.schemas import beside
from pelton.planner.binder.scope.scopes import Context, Names, Scope
from pelton.planner.binder.syntax.output_names import render
from pelton.planner.binder.table.generated_columns import table_values
from pelton.planner.logical import nested
from pelton.planner.logical.building import built_in_aggregate, column_for, filtered, projected, scan
from pelton.planner.logical.catalog import Catalog, Constraints, ForeignKey
from pelton.planner.logical.expressions import (
    Cast,
    Column,
    Compare,
    Comparison,
    Expr,
    IsNull,
    Literal,
    Not,
    conjunction,
)
from pelton.planner.logical.plan import (
    Aggregate,
    Direction,
    Filter,
    Join,
    JoinKind,
    Limit,
    LimitPerGroup,
    Plan,
    Sort,
)
from pelton.planner.logical.tables import Table
from pelton.planner.parser.tree import Node


def broken_checks(written: Table, constraints: Constraints, catalog: Catalog) -> list[Plan]:
    """Queries that each give a message if one of the `written` rows breaks a CHECK."""
    context, plans = Context(catalog, {}, bind_query, bind_expression), []
    for check in constraints.checks:
        assert isinstance(check, Node)
        rows = scan(written)
        names = Names.of_table(written.name, [field.name for field in written.fields], rows.columns)
        with beside(written.name, catalog):
            broken = Filter(rows, Not(bind_condition(check, Scope(context, names=names, clause="CHECK"))))
        message = _text(f'A row of "{written.name}" would break CHECK {render(check)}')
        plans.append(projected(Limit(broken, 1), [message]))
    return plans


def spelt_keys(table: Table, key: Sequence[int], catalog: Catalog) -> Plan:
    """A query for each row's key, as text for a message."""
    rows = scan(table)
    return projected(rows, [_spelt([rows.columns[at] for at in key], catalog)])


def referred_rows(parent: Table, child: Table, reference: ForeignKey, catalog: Catalog) -> Plan:
    """A query for the key, as text, of some row of `parent` that a row of `child` refers to."""
    rows = _matching(parent, reference.key, child, reference.columns)
    return projected(Limit(rows, 1), [_spelt([rows.columns[at] for at in reference.key], catalog)])


def matching_ids(table: Table, key: Sequence[int], other: Table, its_key: Sequence[int]) -> Plan:
    """A query for the ids of the rows whose key some row of `other` has. Ids are the last column."""
    rows = _matching(table, key, other, its_key)
    return projected(rows, rows.columns[-1:])


def _matching(table: Table, key: Sequence[int], other: Table, its_key: Sequence[int]) -> Plan:
    rows, theirs = scan(table), scan(other)
    pairs = ((rows.columns[at], theirs.columns[its]) for at, its in zip(key, its_key, strict=True))
    return Join(rows, theirs, JoinKind.SEMI, conjunction(Compare(Comparison.EQUAL, *pair) for pair in pairs))


def computed_formulas(written: Table, catalog: Catalog) -> Plan | None:
    """A query that computes each generated column that could fail, for all the `written` rows."""
    rows = scan(written)
    values = table_values(written, rows.columns, Context(catalog, {}, bind_query, bind_expression))
    counts = [built_in_aggregate(catalog.functions, "count", value) for value in values if value.can_fail]
    return Aggregate(rows, (), tuple((column_for(count), count) for count in counts)) if counts else None


def _spelt(columns: Sequence[Column], catalog: Catalog) -> Expr:
    return Cast(nested.packed(catalog.functions, columns, [column.name for column in columns]), types.VARCHAR)


def later_repeats(table: Table, key: Sequence[int]) -> Plan:
    """A query for the ascending ids of the rows whose key an earlier row has. Ids are the last column."""
    rows = scan(table)
    columns, by_id = [rows.columns[at] for at in key], ((rows.columns[-1], Direction()),)
    present = filtered(rows, [Not(IsNull(column)) for column in columns])
    return projected(Sort(LimitPerGroup(present, tuple(columns), by_id, None, 1), by_id), rows.columns[-1:])


def _text(text: str) -> Expr:
    return Literal(text, types.VARCHAR)
