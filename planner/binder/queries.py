"""Whole queries: WITH, brackets, VALUES and set operations, around the SELECTs within them."""

from collections.abc import Mapping, Sequence

from sqlglot import exp

from pelton.planner import coercion
from pelton.planner.binder.columns import usable
from pelton.planner.binder.common_tables import declare_common_tables
from pelton.planner.binder.expressions import bind_expression
from pelton.planner.binder.ordering import MODIFIERS, bind_limit, bind_order
from pelton.planner.binder.output_names import render
from pelton.planner.binder.predicates import unified
from pelton.planner.binder.scopes import Names, Scope
from pelton.planner.binder.select import bind_select
from pelton.planner.binder.subqueries import evaluable, subqueries
from pelton.planner.binder.syntax import Node, error_at, not_supported, take
from pelton.planner.building import ONE_ROW, column_for, distinct, keeping, same_values
from pelton.planner.expressions import Column, Expr, Literal, conjunction
from pelton.planner.plan import Join, JoinKind, Plan, Project, Sort, UnionAll, Values
from pelton.planner.statements import Query
from pelton.planner.types import NULL

_FROM_ITEM_PARENTS = (exp.From, exp.Join, exp.Subquery)


def bind_query(node: Node, scope: Scope) -> Query:
    """`scope` is that of the clause in which the query stands."""
    modifiers: dict[str, Node] = {}
    while True:
        own = {name: clause for name in ("order", "limit", "offset") if (clause := node.args.get(name))}
        if own and modifiers:
            inner = bind_query(node, scope)
            return Query(_modified(inner.plan, [inner], modifiers, scope), inner.names)
        # Where the query in brackets has none of its own, it takes those outside, and can sort by anything.
        modifiers = modifiers or own
        if common := node.args.get("with_"):
            scope = declare_common_tables(common, scope)
        if type(node) is not exp.Subquery:
            break
        node = take(node, "this", *MODIFIERS, *_item_arguments(node))[0]

    if type(node) is exp.Select:
        return bind_select(node, modifiers, scope)
    if type(node) is exp.Values:
        branches = [_values(node, scope)]
        plan = branches[0].plan
    elif isinstance(node, exp.SetOperation):
        branches = [bind_query(operand, scope) for operand in _operands(node)]
        plan = _set_operation(node, branches)
    elif isinstance(node, exp.Condition | exp.Alias | exp.Table):
        raise error_at(node, "Syntax error: a query was expected")
    else:
        raise not_supported(node)
    return Query(_modified(plan, branches, modifiers, scope), branches[0].names)


def _item_arguments(node: Node) -> tuple[str, ...]:
    """The arguments that FROM consumes, when `node` is one of its items."""
    return (
        ("alias", "joins") if isinstance(node.parent, _FROM_ITEM_PARENTS) and node.arg_key == "this" else ()
    )


def _values(node: Node, outer: Scope) -> Query:
    scope = outer.nested(Names(), "VALUES")
    rows: list[list[Expr]] = []
    for row in take(node, "expressions", *MODIFIERS, *_item_arguments(node))[0]:
        rows.append([bind_expression(item, scope) for item in take(row, "expressions")[0] or ()])
        if not rows[-1] or len(rows[-1]) != len(rows[0]):
            raise error_at(
                row, "The rows of VALUES must all have the same number of columns, and at least one"
            )
    # DuckDB starts each column from NULL, so a literal in the first row doesn't adapt to later ones.
    vectors = [
        unified(node, [Literal(None, NULL), *vector], "VALUES")[1:] for vector in zip(*rows, strict=True)
    ]
    columns = tuple(Column.new(f"col{position}", vector[0].type) for position, vector in enumerate(vectors))
    typed_rows = tuple(zip(*vectors, strict=True))
    plan: Plan = Values(columns, typed_rows)
    if any(subqueries(value) for vector in vectors for value in vector if type(value) is not Literal):
        plan = UnionAll(tuple(_projected(*evaluable(ONE_ROW, list(row))) for row in typed_rows), columns)
    return Query(plan, tuple(column.name for column in columns))


def _projected(plan: Plan, values: Sequence[Expr]) -> Plan:
    return Project(plan, tuple([(column_for(value), value) for value in values]))


def _operands(node: Node) -> list[Node]:
    """The queries that a set operation combines. A chain of unions, however long, is one operation."""
    left, right, is_distinct, *_ = take(node, "this", "expression", "distinct", *MODIFIERS)
    if type(node) is not exp.Union:
        return [left, right]
    operands, pending = [], [right, left]
    while pending:
        operand = pending.pop()
        present = {name for name, value in operand.args.items() if value}
        if type(operand) is exp.Subquery and present == {"this"}:
            pending.append(operand.this)
        elif type(operand) is exp.Union and present <= {"this", "expression", is_distinct and "distinct"}:
            pending += [operand.expression, operand.this]
        else:
            operands.append(operand)
    return operands


def _set_operation(node: Node, branches: Sequence[Query]) -> Plan:
    keyword, names = node.key.upper(), branches[0].names
    if any(len(branch.names) != len(names) for branch in branches):
        raise error_at(node, f"The queries of {keyword} must have the same number of columns")
    by_position = zip(*[branch.plan.columns for branch in branches], strict=True)
    vectors = [unified(node, columns, keyword, coercion.united) for columns in by_position]
    plans = [
        branch.plan if values == branch.plan.columns else _projected(branch.plan, values)
        for branch, values in zip(branches, zip(*vectors, strict=True), strict=True)
    ]
    plan: Plan
    if type(node) is exp.Union:
        plan = UnionAll(tuple(plans), tuple(map(Column.new, names, [vector[0].type for vector in vectors])))
        if not node.args.get("distinct"):
            return plan
    elif node.args.get("distinct"):
        left, right = plans
        same = same_values(left.columns, right.columns)
        plan = Join(
            left, right, JoinKind.SEMI if type(node) is exp.Intersect else JoinKind.ANTI, conjunction(same)
        )
    else:
        raise not_supported(node, f"{keyword} ALL")
    for name, column in zip(names, plan.columns, strict=True):
        usable(node, name, column)
    return distinct(plan)


def _modified(plan: Plan, branches: Sequence[Query], modifiers: Mapping[str, Node], scope: Scope) -> Plan:
    """Sort and limit a query whose ORDER BY sees only its outputs, which any branch may name."""
    columns = plan.columns
    outputs = Names.of_table("", branches[0].names, columns)

    def bind_key(key: Node) -> Expr:
        name = (key.name if type(key) is exp.Column else render(key)).lower()
        for branch in branches:
            found = [column for column, own in zip(columns, branch.names, strict=True) if own.lower() == name]
            if len(found) > 1:
                raise error_at(key, f'The column name "{name}" is ambiguous')
            if found:
                return found[0]
        return bind_expression(key, scope.nested(outputs, "ORDER BY"))

    if order := bind_order(modifiers.get("order"), outputs.entries, bind_key):
        plan, keys = evaluable(plan, [key for key, _ in order])
        plan = Sort(plan, tuple(zip(keys, [direction for _, direction in order], strict=True)))
    return keeping(bind_limit(plan, modifiers.get("limit"), modifiers.get("offset"), scope), columns)
