"""Unnest a subquery the cheap way: lift its correlated predicates until they are the join's condition.

    Before: SELECT (SELECT max(v) FROM u WHERE u.k = t.k) FROM t
    After:  SELECT m FROM t LEFT JOIN (SELECT k, max(v) AS m FROM u GROUP BY k) USING (k)

The trap is whatever counts rows. A predicate can pass an Aggregate or a Limit only if it equates an inner
value with an outer one, and that inner value then divides the rows into groups. An Aggregate without keys
must also answer for outer rows that match nothing. What can't be lifted is left to `join_with_domain`.
"""

from dataclasses import replace
from typing import NamedTuple

from pelton.planner.logical import plan as logical
from pelton.planner.logical.building import column_for, extended, filtered
from pelton.planner.logical.catalog import Functions
from pelton.planner.logical.expressions import (
    TRUE,
    Column,
    Compare,
    Comparison,
    Expr,
    conjunction,
    conjuncts,
    references,
)
from pelton.planner.logical.plan import JoinKind, Plan
from pelton.planner.optimizer.rules.subqueries.per_group import exposing, limit_per_group, padded_totals

Outer = frozenset[Column]


class Lifted(NamedTuple):
    """A plan that no longer reads the outer row, and the terms that select that row's share of it."""

    plan: Plan
    terms: list[Expr]


def pull_up_correlation(plan: Plan, functions: Functions) -> Plan:
    if not isinstance(plan, logical.DependentJoin):
        return plan
    outer = plan.right.free_columns.intersection(plan.left.columns)
    if lifted := _lift(plan.right, outer):
        condition = conjunction([*lifted.terms, plan.condition])
        return logical.Join(plan.left, lifted.plan, plan.kind, condition, plan.mark, plan.test)
    if plan.kind is JoinKind.INNER and (unnested := _over_each_row(plan.left, plan.right)):
        return filtered(unnested, conjuncts(plan.condition))
    keeps_every_pair = plan.kind in (JoinKind.LEFT, JoinKind.SINGLE, JoinKind.MARK) and plan.condition == TRUE
    if not keeps_every_pair and plan.kind not in (JoinKind.INNER, JoinKind.SEMI):
        return plan
    paired = _beside_one_row(plan.left, plan.right, outer, functions)
    if paired is None:
        return plan
    return (
        extended(paired, [(plan.mark, plan.test)])
        if plan.mark
        else filtered(paired, conjuncts(plan.condition))
    )


def _over_each_row(left: Plan, right: Plan, *, has_unnest: bool = False) -> Plan | None:
    """Return `right` with `left` in place of its missing FROM, if it only unnests, filters and computes."""
    match right:
        case logical.Values((), [_]) if has_unnest:
            return left
        case logical.Unnest(source) | logical.Filter(source) | logical.Project(source):
            below = _over_each_row(left, source, has_unnest=has_unnest or isinstance(right, logical.Unnest))
            if below and isinstance(right, logical.Project):
                return extended(
                    below, [(column, value) for column, value in right.outputs if column != value]
                )
            return below and replace(right, source=below)
    return None


def _beside_one_row(left: Plan, right: Plan, outer: Outer, functions: Functions) -> Plan | None:
    """Each row of `left` with the one row that `right` yields for it, if it yields exactly one."""
    match right:
        case logical.Values(rows=[_]):
            return logical.Join(left, right) if right.columns else left
        case logical.Project(source, outputs):
            paired = _beside_one_row(left, source, outer, functions)
            return paired and extended(
                paired, [(column, value) for column, value in outputs if column != value]
            )
        case logical.Aggregate(keys=()) if right.free_columns.isdisjoint(outer):
            return logical.Join(left, right)
        case logical.Aggregate(source, (), aggregates):
            totals, restored = padded_totals(aggregates, functions)
            lifted = _lift_past_aggregate(logical.Aggregate(source, (), totals), outer)
            return lifted and extended(
                logical.Join(left, lifted.plan, JoinKind.LEFT, conjunction(lifted.terms)), restored
            )
        case _:
            return None


def _lift(plan: Plan, outer: Outer) -> Lifted | None:
    if plan.free_columns.isdisjoint(outer):
        return Lifted(plan, [])
    match plan:
        case logical.Filter(source, predicate):
            lifted = _lift(source, outer)
            inner, correlated = _separated(predicate, outer)
            return lifted and Lifted(filtered(lifted.plan, inner), lifted.terms + correlated)
        case logical.Joining(kind=JoinKind.INNER):
            left, right = _lift(plan.left, outer), _lift(plan.right, outer)
            if left is None or right is None:
                return None
            inner, correlated = _separated(plan.condition, outer)
            join = replace(plan, left=left.plan, right=right.plan, condition=conjunction(inner))
            return Lifted(join, left.terms + right.terms + correlated)
        case logical.Aggregate(keys=keys) if keys:
            return _lift_past_aggregate(plan, outer)
        case _ if not references(plan.expressions).isdisjoint(outer):
            return None
        case logical.Joining(kind=JoinKind.SINGLE) if plan.condition != TRUE or isinstance(
            plan, logical.DependentJoin
        ):
            return None  # It would complain of second matches for rows that no outer row selects.
        case logical.Joining() if plan.kind is not JoinKind.FULL and plan.right.free_columns.isdisjoint(
            outer
        ):
            lifted = _lift(plan.left, outer)
            return lifted and Lifted(replace(plan, left=lifted.plan), lifted.terms)
        case logical.Project(source):
            lifted = _lift(source, outer)
            return lifted and Lifted(exposing(plan, lifted.plan, references(lifted.terms)), lifted.terms)
        case logical.Sort(source) | logical.Unnest(source):
            lifted = _lift(source, outer)
            return lifted and Lifted(replace(plan, source=lifted.plan), lifted.terms)
        case logical.Limit(source):
            lifted = _lift(source, outer)
            groups = lifted and _groups(lifted)
            if lifted is None or groups is None:
                return None
            limited = (
                limit_per_group(plan, lifted.plan, groups) if groups else replace(plan, source=lifted.plan)
            )
            return Lifted(limited, lifted.terms)
        case _:
            return None


def _lift_past_aggregate(plan: logical.Aggregate, outer: Outer) -> Lifted | None:
    lifted = _lift(plan.source, outer) if references(plan.expressions).isdisjoint(outer) else None
    groups = lifted and _groups(lifted)
    if lifted is None or groups is None:
        return None
    keys = {value: column for column, value in plan.keys}
    added = tuple((keys.setdefault(value, column_for(value)), value) for value in groups if value not in keys)
    terms = [term.map_operands(lambda side: keys[side] if side in groups else side) for term in lifted.terms]
    return Lifted(logical.Aggregate(lifted.plan, plan.keys + added, plan.aggregates), terms)


def _separated(predicate: Expr, outer: Outer) -> tuple[list[Expr], list[Expr]]:
    """The conjuncts that don't read the outer row, and those that do."""
    terms = conjuncts(predicate)
    return [t for t in terms if t.references.isdisjoint(outer)], [t for t in terms if t.references & outer]


def _groups(lifted: Lifted) -> list[Expr] | None:
    """The inner values that the terms equate with outer ones, unless a term reads inner columns otherwise."""
    inner = frozenset(lifted.plan.columns)
    groups = []
    for term in lifted.terms:
        if term.is_volatile:
            return None
        if term.references.isdisjoint(inner):
            continue
        if not isinstance(term, Compare) or term.comparison not in (
            Comparison.EQUAL,
            Comparison.NOT_DISTINCT,
        ):
            return None
        sides = [side for side in term.operands if side.references & inner]
        if len(sides) > 1 or not sides[0].references <= inner:
            return None
        groups.append(sides[0])
    return list(dict.fromkeys(groups))
