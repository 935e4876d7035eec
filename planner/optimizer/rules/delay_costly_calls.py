"""Move costly calls of users' functions up, past the operators that drop rows.

    Limit 5                          Project slow(text)
      Sort id                          Limit 5
        Project id, slow(text)   ->      Sort id

An operator that reads such a result gets a copy of the call, and `share_costly_calls` then makes each run
once. A remote call in a filter waits for the other terms too.

The traps:

- A join may multiply rows, and above it a call would run for each copy. Then a remote call stays below, after
  a semi join that drops the rows with no partner.
- A remote term may guard one that can fail. So what runs ahead of it is a copy that lets such a row through.
"""

from dataclasses import replace

from pelton.planner.logical.building import filtered, new_let_name, passed, ref_to, substituted
from pelton.planner.logical.expressions import (
    FALSE,
    Call,
    Cast,
    Column,
    Compare,
    Comparison,
    Expr,
    IsNull,
    Not,
    conjunction,
    conjuncts,
    references,
)
from pelton.planner.logical.nullability import null_rejected
from pelton.planner.logical.plan import Filter, Join, JoinKind, Let, Limit, Plan, Project, Sort
from pelton.planner.logical.uniqueness import matches_once
from pelton.planner.optimizer.cost.estimates import Estimator

Delayed = dict[Column, Expr]

_MOST_ROWS_KEPT = 1_000_000


def delay_costly_calls(plan: Plan, estimator: Estimator) -> Plan:
    estimator.rows(plan)  # It learns each Let's definition.
    return plan.rewrite(lambda node: _delayed(node, estimator))


def _delayed(plan: Plan, estimator: Estimator) -> Plan:
    match plan:
        case Project(source, outputs):
            source, calls = _apart(source)
            return Project(source, tuple((column, value.substitute(calls)) for column, value in outputs))
        case Filter(source, predicate):
            source, calls = _apart(source)
            return _calling(_remote_last(source, conjuncts(predicate.substitute(calls))), plan, calls)
        case Limit(Sort(source, keys)):
            source, calls = _apart(source)
            ordered = Sort(source, tuple((key.substitute(calls), direction) for key, direction in keys))
            return _calling(replace(plan, source=ordered), plan, calls)
        case Limit(source):
            source, calls = _apart(source)
            return _calling(replace(plan, source=source), plan, calls)
        case Join() if plan.kind is not JoinKind.FULL:
            return _past_join(plan, estimator)
    return plan


def _past_join(join: Join, estimator: Estimator) -> Plan:
    tests = conjunction([join.condition, join.test])
    for is_left in (True, False) if join.kind is JoinKind.INNER else (True,):
        side, other = (join.left, join.right) if is_left else (join.right, join.left)
        bare, calls = _apart(side)
        bare, terms = _without_remote_terms(bare)
        if not (calls or terms) or not tests.references.isdisjoint(calls) or (terms and tests.can_fail):
            continue
        may_multiply = join.kind in (JoinKind.INNER, JoinKind.LEFT)
        if not may_multiply or matches_once(replace(join, left=bare, right=other)):
            return _calling(_remote_last(_rejoined(join, bare, other, is_left), terms), join, calls)
        is_remote = bool(terms) or any(call.is_remote for call in calls.values())
        can_repeat = join.kind is JoinKind.INNER and not (tests.can_fail or tests.is_volatile)
        if is_remote and can_repeat and estimator.rows(other) <= max(estimator.rows(bare), _MOST_ROWS_KEPT):
            name, copies = new_let_name(), {column: column.copy() for column in other.columns}
            partners = ref_to(name, copies.values())
            partnered = Join(bare, partners, JoinKind.SEMI, join.condition.substitute(copies))
            side = _calling(_remote_last(partnered, terms), side, calls)
            # A Ref now defines the other side's columns, so the definition needs new ones.
            definition = substituted(other, {column: column.copy() for column in other.columns})
            estimator.define(name, definition)
            return Let(name, definition, _rejoined(join, side, ref_to(name, other.columns), is_left))
    return join


def _rejoined(join: Join, side: Plan, other: Plan, is_left: bool) -> Join:
    return replace(join, left=side, right=other) if is_left else replace(join, left=other, right=side)


def _apart(plan: Plan) -> tuple[Plan, Delayed]:
    """Return `plan` without its costly outputs, but with the columns that they read, and those outputs."""
    if not isinstance(plan, Project):
        return plan, {}
    calls = {column: value for column, value in plan.outputs if value.is_costly and not value.is_volatile}
    if not calls:
        return plan, {}
    kept = {column: value for column, value in plan.outputs if column not in calls}
    read = references(calls.values())
    outputs = tuple((dict(passed(c for c in plan.source.columns if c in read)) | kept).items())
    is_trivial = all(column == value for column, value in outputs)
    return plan.source if is_trivial else Project(plan.source, outputs), calls


def _without_remote_terms(plan: Plan) -> tuple[Plan, list[Expr]]:
    if not isinstance(plan, Filter) or plan.predicate.is_volatile or not plan.predicate.is_remote:
        return plan, []
    terms = conjuncts(plan.predicate)
    first = next(at for at, term in enumerate(terms) if term.is_remote)
    return filtered(plan.source, terms[:first]), terms[first:]


def _remote_last(source: Plan, terms: list[Expr]) -> Plan:
    source, earlier = _without_remote_terms(source)
    first: list[Expr] = []
    last: list[Expr] = []
    for term in dict.fromkeys(earlier + terms):
        may_be_guarded = bool(last) and term.can_fail and not term.definitions and not term.is_volatile
        if may_be_guarded:
            first += _unless_it_fails(term)
        (last if term.is_remote or may_be_guarded else first).append(term)
    return filtered(source, first + last)


def _unless_it_fails(term: Expr) -> list[Expr]:
    """Terms that can't fail, and that pass every row on which `term` is true."""

    def lenient(part: Expr) -> Expr:
        if isinstance(part, Call) and part.function.can_fail:
            return replace(part, function=replace(part.function, can_fail=False, partial=True))
        return replace(part, lenient=True) if isinstance(part, Cast) and part.fails_itself else part

    present = [Not(IsNull(column)) for column in sorted(null_rejected(term), key=lambda column: column.id)]
    return [*present, Compare(Comparison.DISTINCT, term.rewrite(lenient), FALSE)]


def _calling(source: Plan, original: Plan, calls: Delayed) -> Plan:
    return Project(source, tuple((c, calls.get(c, c)) for c in original.columns)) if calls else source
