"""Subqueries within expressions, until their clause turns each into a DependentJoin."""

from collections.abc import Iterable
from dataclasses import dataclass

from pelton.planner.common.lazy import cached_property
from pelton.planner.logical.expressions import TRUE, Column, Expr
from pelton.planner.logical.plan import DependentJoin, Filter, JoinKind, Plan
from pelton.planner.types import SqlType


@dataclass(frozen=True, eq=False)
class Subquery(Expr):
    """The `result` of joining `plan`: its one column for SINGLE, or the outcome of `test` for MARK.

    It is known by `result`, and counts as reading it, so that it is never taken for a constant.
    """

    plan: Plan
    kind: JoinKind
    result: Column
    test: Expr = TRUE

    @property
    def type(self) -> SqlType:
        return self.result.type

    @property
    def collation(self) -> str:
        return self.result.collation

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Subquery) and other.result == self.result

    def __hash__(self) -> int:
        return hash(self.result)

    @cached_property
    def references(self) -> frozenset[Column]:
        return self.plan.free_columns | self.test.references.difference(self.plan.columns) | {self.result}


def subqueries(expression: Expr) -> list[Subquery]:
    """List the subqueries within `expression`, each after any that its test reads."""
    found = [inner for operand in expression.operands for inner in subqueries(operand)]
    return [*found, expression] if isinstance(expression, Subquery) else found


def attach(plan: Plan, wanted: Iterable[Subquery]) -> Plan:
    """Return `plan` with each subquery's result as a further column."""
    for subquery in dict.fromkeys(wanted):
        mark = subquery.result if subquery.kind is JoinKind.MARK else None
        plan = DependentJoin(plan, subquery.plan, subquery.kind, TRUE, mark, resolved(subquery.test))
    return plan


def resolved(expression: Expr) -> Expr:
    """Return `expression` over the results of its subqueries."""
    return expression.result if isinstance(expression, Subquery) else expression.map_operands(resolved)


def filtered_by(plan: Plan, condition: Expr) -> Plan:
    """Return the rows of `plan` that pass a condition, which may hold subqueries."""
    plan, (condition,) = evaluable(plan, [condition])
    return Filter(plan, condition)


def evaluable(plan: Plan, expressions: list[Expr]) -> tuple[Plan, list[Expr]]:
    """Attach the subqueries of `expressions` to `plan`, and restate the expressions over their results."""
    wanted = [subquery for expression in expressions for subquery in subqueries(expression)]
    return (attach(plan, wanted), list(map(resolved, expressions))) if wanted else (plan, expressions)
