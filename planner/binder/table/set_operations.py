"""UNION, INTERSECT and EXCEPT, of queries that are already bound."""

from collections.abc import Sequence

from pelton.planner.binder.function.grouping import Grouping, group
from pelton.planner.binder.scope.collations import is_folded, key_of
from pelton.planner.binder.scope.columns import usable
from pelton.planner.binder.scope.predicates import unified
from pelton.planner.binder.scope.scopes import Context
from pelton.planner.binder.syntax.parts import take
from pelton.planner.logical import coercion
from pelton.planner.logical.building import distinct, keeping, numbered, projected, same_values
from pelton.planner.logical.expressions import Column, Expr, Literal, conjunction
from pelton.planner.logical.plan import Join, JoinKind, Plan, UnionAll
from pelton.planner.logical.statements import Query
from pelton.planner.parser import syntax
from pelton.planner.parser.errors import error_at
from pelton.planner.parser.syntax import MODIFIERS
from pelton.planner.parser.tree import Node
from pelton.planner.types import NULL


def operands_of(node: syntax.SetOperation) -> list[Node]:
    """The queries that a set operation combines. A chain of unions, however long, is one operation."""
    left, right, is_distinct, by_name, *_ = take(
        node, "this", "expression", "distinct", "by_name", *MODIFIERS
    )
    if by_name and type(node) is not syntax.Union:
        raise error_at(node, f"Syntax error: {node.keyword} can't be BY NAME")
    if by_name or type(node) is not syntax.Union:
        return [left, right]
    operands, pending = [], [right, left]
    while pending:
        operand = pending.pop()
        present = {name for name, value in operand.args.items() if value}
        if type(operand) is syntax.Subquery and present == {"this"}:
            pending.append(operand.this)
        elif type(operand) is syntax.Union and present <= {"this", "expression", is_distinct and "distinct"}:
            pending += [operand.expression, operand.this]
        else:
            operands.append(operand)
    return operands


def combine(node: syntax.SetOperation, branches: Sequence[Query], context: Context) -> Query:
    keyword = node.keyword
    names, rows = _by_name(node, branches) if node.args.get("by_name") else _by_position(node, branches)
    vectors = [unified(node, values, keyword, coercion.united) for values in zip(*rows, strict=True)]
    plans = [
        branch.plan if values == branch.plan.columns else projected(branch.plan, values)
        for branch, values in zip(branches, zip(*vectors, strict=True), strict=True)
    ]
    is_distinct = node.args.get("distinct")
    if is_distinct or type(node) is not syntax.Union:
        for name, column in zip(names, plans[0].columns, strict=True):
            usable(node, name, column)
    plan: Plan
    if type(node) is syntax.Union:
        pairs = zip(names, plans[0].columns, strict=True)
        plan = UnionAll(tuple(plans), tuple(Column.new(name, own.type, own.collation) for name, own in pairs))
    else:
        # With ALL, the nth copy of a row meets only the other side's nth.
        left, right = (side if is_distinct else numbered(side, _keys(side, context))[0] for side in plans)
        kind = JoinKind.SEMI if type(node) is syntax.Intersect else JoinKind.ANTI
        plan = Join(left, right, kind, conjunction(same_values(_keys(left, context), _keys(right, context))))
        plan = keeping(plan, plans[0].columns)
    return Query(_distinct(node, plan, context) if is_distinct else plan, names)


def _keys(plan: Plan, context: Context) -> list[Expr]:
    return [key_of(column, context.catalog.functions) for column in plan.columns]


def _distinct(node: Node, plan: Plan, context: Context) -> Plan:
    if not any(map(is_folded, plan.columns)):
        return distinct(plan)
    groups, lift = group(node, plan, Grouping(plan.columns), {}, context)
    return projected(groups, list(map(lift, plan.columns)))


def _by_position(
    node: syntax.SetOperation, branches: Sequence[Query]
) -> tuple[tuple[str, ...], list[Sequence[Expr]]]:
    """The result's names, and each branch's value for each."""
    if any(len(branch.names) != len(branches[0].names) for branch in branches):
        raise error_at(node, f"The queries of {node.keyword} must have the same number of columns")
    return branches[0].names, [branch.plan.columns for branch in branches]


def _by_name(node: Node, branches: Sequence[Query]) -> tuple[tuple[str, ...], list[Sequence[Expr]]]:
    names: dict[str, str] = {}
    columns = [dict(zip(map(str.lower, each.names), each.plan.columns, strict=True)) for each in branches]
    for branch, own in zip(branches, columns, strict=True):
        if len(own) < len(branch.names):
            raise error_at(node, "A query of UNION BY NAME can't have two columns of the same name")
        names |= {name.lower(): name for name in branch.names if name.lower() not in names}
    return tuple(names.values()), [[own.get(key) or Literal(None, NULL) for key in names] for own in columns]
