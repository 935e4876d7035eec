"""LIMIT, OFFSET and FETCH. A percentage or a subquery becomes a filter on the rows' numbers."""

from pelton.planner import types
from pelton.planner.binder.expression.expressions import bind_constant, bind_expression
from pelton.planner.binder.scope.overloads import called
from pelton.planner.binder.scope.scopes import Names, Scope
from pelton.planner.binder.scope.subqueries import filtered_by
from pelton.planner.binder.syntax.parts import take
from pelton.planner.errors import OutOfRangeException
from pelton.planner.logical import coercion
from pelton.planner.logical.building import counted, keeping, numbered
from pelton.planner.logical.expressions import (
    Case,
    Coalesce,
    Column,
    Compare,
    Comparison,
    Expr,
    IsNull,
    Literal,
    Or,
    conjunction,
)
from pelton.planner.logical.frames import WindowCall
from pelton.planner.logical.plan import Filter, Limit, Plan, Sort, Window
from pelton.planner.parser import syntax
from pelton.planner.parser.errors import error_at
from pelton.planner.parser.tree import Node


def bind_limit(plan: Plan, limit: Node | None, start: Node | None, scope: Scope) -> Plan:
    count, is_percentage, has_ties = take(limit, "this", "is_percentage", "has_ties") if limit else [None] * 3
    if has_ties and count:
        return _with_ties(plan, count, start, scope)
    if is_percentage or any(node and node.find(syntax.Subquery) for node in (count, start)):
        return keeping(_by_number(plan, count, start, bool(is_percentage), scope), plan.columns)
    rows, skipped = _row_count(count, scope, "LIMIT"), _row_count(start, scope, "OFFSET")
    return plan if rows is None and not skipped else Limit(plan, rows, skipped or 0)


def _with_ties(plan: Plan, count: Node, start: Node | None, scope: Scope) -> Plan:
    """Keep the rows that rank no lower than the last one asked for."""
    if not isinstance(plan, Sort):
        raise error_at(count, "FETCH ... WITH TIES needs ORDER BY")
    rows, skipped = _row_count(count, scope, "FETCH"), _row_count(start, scope, "OFFSET") or 0
    if rows:
        rank = Column.new("rank", types.BIGINT)
        ranked = Window(plan.source, ((rank, WindowCall("rank", (), types.BIGINT)),), (), plan.keys)
        last = Literal(min(rows + skipped, types.BIGINT_MAX), types.BIGINT)
        plan = Sort(
            keeping(Filter(ranked, Compare(Comparison.LESS_OR_EQUAL, rank, last)), plan.columns), plan.keys
        )
    return Limit(plan, 0 if rows == 0 else None, skipped) if skipped or rows == 0 else plan


def _row_count(node: Node | None, scope: Scope, clause: str) -> int | None:
    count = bind_constant(node, scope, clause, types.BIGINT).value if node else None
    if node is None or not isinstance(count, int):
        return None
    if count < 0:
        raise error_at(node, f"{clause} cannot be negative")
    return count


def _by_number(plan: Plan, count: Node | None, start: Node | None, is_percentage: bool, scope: Scope) -> Plan:
    plan, number = numbered(plan)
    place: Expr = number
    terms: list[Expr] = []
    if start:
        skipped = Coalesce((_amount(start, types.BIGINT, "OFFSET", scope), Literal(0, types.BIGINT)))
        place = called(start, "-", [number, skipped], scope)
        terms.append(Compare(Comparison.GREATER, number, skipped))
    if count:
        most = _amount(count, types.DOUBLE if is_percentage else types.BIGINT, "LIMIT", scope)
        if is_percentage:
            plan, total = counted(plan, scope.context.catalog.functions)
            share = called(count, "/", [most, Literal(100.0, types.DOUBLE)], scope)
            most = called(count, "*", [share, total], scope)
        is_within = Compare(Comparison.LESS_OR_EQUAL, coercion.cast(place, most.type), most)
        terms.append(Or((IsNull(most), is_within)))
    return filtered_by(plan, conjunction(terms))


def _amount(node: Node, type: types.SqlType, clause: str, scope: Scope) -> Expr:
    """A number of rows, or a percentage if it is a DOUBLE, which raises if it is out of range."""
    is_percentage = type is types.DOUBLE
    fault = f"{clause} must be between 0% and 100%" if is_percentage else f"{clause} cannot be negative"
    if not node.find(syntax.Subquery):
        constant = bind_constant(node, scope, clause, type)
        greatest = 100 if is_percentage else 2**63
        if isinstance(constant.value, int | float) and not 0 <= constant.value <= greatest:
            raise error_at(node, fault, OutOfRangeException)
        return constant
    value = coercion.cast(bind_expression(node, scope.nested(Names(), clause)), type)
    least, most = (Literal(0.0, type), Literal(100.0, type)) if is_percentage else (Literal(0, type), value)
    is_outside = Or((Compare(Comparison.LESS, value, least), Compare(Comparison.GREATER, value, most)))
    failure = coercion.cast(called(node, "error", [Literal(fault, types.VARCHAR)], scope), type)
    return Case(((is_outside, failure),), value)
