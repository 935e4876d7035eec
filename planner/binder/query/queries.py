"""Whole queries: WITH, brackets, VALUES and set operations, around the SELECTs within them."""

from collections.abc import Mapping, Sequence
from itertools import takewhile

from pelton.planner.binder.expression.expressions import bind_expression
from pelton.planner.binder.query.describing import bind_describing
from pelton.planner.binder.query.limits import bind_limit
from pelton.planner.binder.query.ordering import bind_order
from pelton.planner.binder.query.select import bind_select
from pelton.planner.binder.scope.columns import usable
from pelton.planner.binder.scope.predicates import unified
from pelton.planner.binder.scope.scopes import Names, Scope
from pelton.planner.binder.scope.subqueries import evaluable, subqueries
from pelton.planner.binder.syntax.output_names import render
from pelton.planner.binder.syntax.parts import take
from pelton.planner.binder.table.common_tables import declare_common_tables, define_common_tables
from pelton.planner.binder.table.set_operations import combine, operands_of
from pelton.planner.common import limits
from pelton.planner.logical.building import ONE_ROW, keeping, projected
from pelton.planner.logical.expressions import Column, Expr, Literal
from pelton.planner.logical.plan import Plan, Sort, UnionAll, Values
from pelton.planner.logical.statements import Query
from pelton.planner.parser import syntax
from pelton.planner.parser.errors import error_at, not_supported
from pelton.planner.parser.shapes import unaliased, unbracketed
from pelton.planner.parser.syntax import ITEM_PARTS, MODIFIERS
from pelton.planner.parser.tree import Node
from pelton.planner.types import NULL


def bind_whole_query(node: Node, scope: Scope) -> Query:
    """A statement's outermost query, with its CTEs defined."""
    query = bind_query(node, scope)
    for name, column in zip(query.names, query.plan.columns, strict=True):
        if not column.collation:
            usable(node, name, column)
    return Query(define_common_tables(query.plan, scope.context), query.names)


def bind_query(node: Node, scope: Scope) -> Query:
    """Bind any kind of query. `scope` is that of the clause in which it stands."""
    scope.context.queries += 1
    limits.QUERIES.check(scope.context.queries)
    modifiers: dict[str, Node] = {}
    while True:
        own = {name: clause for name in ("order", "limit", "offset") if (clause := node.args.get(name))}
        if own and modifiers:
            inner = bind_query(node, scope)
            return _modified(inner, [inner], modifiers, scope)
        # Where the query in brackets has none of its own, it takes those outside, and can sort by anything.
        modifiers = modifiers or own
        if common := node.args.get("with_"):
            scope = declare_common_tables(common, scope)
        if type(node) is not syntax.Subquery:
            break
        node = take(node, "this", *MODIFIERS, *ITEM_PARTS)[0]

    if type(node) is syntax.Select:
        return bind_select(node, modifiers, scope)
    if type(node) is syntax.Values:
        query = _values(node, scope)
    elif type(node) is syntax.Describing:
        query = bind_describing(node, scope)
    elif isinstance(node, syntax.SetOperation):
        branches = [bind_query(operand, scope) for operand in operands_of(node)]
        query = combine(node, branches, scope.context)
        _note_branch_names(query, branches, bool(node.args.get("by_name")), scope.context.branch_names)
        if not node.args.get("by_name"):
            return _modified(query, branches, modifiers, scope, operands_of(node))
    elif type(node) is syntax.Table:
        raise error_at(node, "Syntax error: a query was expected")
    else:
        raise not_supported(node)
    return _modified(query, [query], modifiers, scope)


def _note_branch_names(
    query: Query, branches: Sequence[Query], by_name: bool, known: dict[Column, set[str]]
) -> None:
    outputs = query.plan.columns
    named = dict(zip(map(str.lower, query.names), outputs, strict=True))
    for branch in branches:
        for name, column, placed in zip(branch.names, branch.plan.columns, outputs, strict=False):
            output = named[name.lower()] if by_name else placed
            known[output] = {name.lower(), *known.get(output, ()), *known.get(column, ())}


def _values(node: Node, outer: Scope) -> Query:
    scope = outer.nested(Names(), "VALUES")
    rows: list[list[Expr]] = []
    for row in take(node, "expressions", *MODIFIERS)[0]:
        rows.append([bind_expression(item, scope) for item in take(row, "expressions")[0] or ()])
        if not rows[-1] or len(rows[-1]) != len(rows[0]):
            raise error_at(
                row, "The rows of VALUES must all have the same number of columns, and at least one"
            )
    # DuckDB starts each column from NULL, so a literal in the first row doesn't adapt to later ones.
    vectors = [
        unified(node, [Literal(None, NULL), *vector], "VALUES")[1:] for vector in zip(*rows, strict=True)
    ]
    plan = rows_of(list(zip(*vectors, strict=True)))
    return Query(plan, tuple(column.name for column in plan.columns))


def rows_of(rows: Sequence[Sequence[Expr]]) -> Plan:
    """Return a plan of rows whose values already have their columns' types."""
    columns = tuple(
        Column.new(f"col{position}", value.type, value.collation) for position, value in enumerate(rows[0])
    )
    if any(subqueries(value) for row in rows for value in row if type(value) is not Literal):
        return UnionAll(tuple(projected(*evaluable(ONE_ROW, list(row))) for row in rows), columns)
    return Values(columns, tuple(map(tuple, rows)))


def _position_of(key: Node, operands: Sequence[Node]) -> int | None:
    """Find the output that has an alias, but that some SELECT computes as `key` is written."""
    for items in (query.expressions for query in map(unbracketed, operands) if type(query) is syntax.Select):
        written = [
            render(unaliased(item)).lower()
            for item in takewhile(lambda item: not item.find(syntax.Star), items)
        ]
        if render(key).lower() in written:
            return written.index(render(key).lower())
    return None


def _modified(
    query: Query,
    branches: Sequence[Query],
    modifiers: Mapping[str, Node],
    scope: Scope,
    operands: Sequence[Node] = (),
) -> Query:
    """Sort and limit a query whose ORDER BY sees only its outputs, which any branch may name."""
    plan, columns = query.plan, query.plan.columns
    inner = scope.nested(Names.of_table("", query.names, columns), "ORDER BY")

    def bind_key(key: Node) -> Expr:
        name = (key.name if type(key) is syntax.Column else render(key)).lower()
        for branch in branches:
            found = [column for column, own in zip(columns, branch.names, strict=True) if own.lower() == name]
            if len(found) > 1:
                raise error_at(key, f'The column name "{name}" is ambiguous')
            if found:
                return found[0]
        for column in columns:
            if name in scope.context.branch_names.get(column, ()):
                return column
        if (position := _position_of(key, operands)) is not None:
            return columns[position]
        return bind_expression(key, inner)

    if order := bind_order(modifiers.get("order"), inner.names.entries, bind_key, inner):
        plan, keys = evaluable(plan, [key for key, _ in order])
        plan = Sort(plan, tuple(zip(keys, [direction for _, direction in order], strict=True)))
    plan = bind_limit(plan, modifiers.get("limit"), modifiers.get("offset"), scope)
    return Query(keeping(plan, columns), query.names)
