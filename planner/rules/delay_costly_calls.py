"""Move costly calls of users' functions up, past the operators that drop rows.

    Limit 5                          Project slow(text)
      Sort id                          Limit 5
        Project id, slow(text)   ->      Sort id

An operator that reads such a result gets a copy of the call, and `share_costly_calls` then makes each run
once. A remote call in a filter is delayed too, which can leave a term that it guarded to fail. That is the
price of running every other filter first.

The trap is a join that multiplies rows, above which a call would run more often.
"""

from dataclasses import replace

from pelton.planner.building import filtered, passed
from pelton.planner.cost.estimates import Estimator
from pelton.planner.equalities import split_equalities
from pelton.planner.expressions import Column, Expr, conjunction, conjuncts, references
from pelton.planner.plan import Filter, Join, JoinKind, Limit, Plan, Project, Sort

Delayed = dict[Column, Expr]

_ROUNDING = 1.01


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
    sides, calls, terms = [join.left, join.right], Delayed(), list[Expr]()
    read = join.condition.references | join.test.references
    for at in range(1 + (join.kind is JoinKind.INNER)):
        bare, own_calls = _apart(sides[at])
        bare, own_terms = _without_remote_terms(bare)
        if (own_calls or own_terms) and read.isdisjoint(own_calls):
            tried = [*sides[:at], bare, *sides[at + 1 :]]
            if not _may_multiply(replace(join, left=tried[0], right=tried[1]), bare, estimator):
                sides, calls, terms = tried, calls | own_calls, terms + own_terms
    condition = conjuncts(join.condition)
    if join.kind is JoinKind.INNER:
        rest = split_equalities(condition, set(join.left.columns), set(join.right.columns))[1]
        terms += [term for term in rest if term.is_costly]
        condition = [term for term in condition if term not in terms]
    if not calls and not terms:
        return join
    joined = replace(join, left=sides[0], right=sides[1], condition=conjunction(condition))
    return _calling(_remote_last(joined, terms), join, calls)


def _may_multiply(join: Join, side: Plan, estimator: Estimator) -> bool:
    """Without statistics a join is guessed to be as small as its smaller side, so that isn't trusted."""
    if join.kind not in (JoinKind.INNER, JoinKind.LEFT):
        return False
    return max(map(estimator.rows, (join, join.left, join.right))) > estimator.rows(side) * _ROUNDING


def _apart(plan: Plan) -> tuple[Plan, Delayed]:
    """`plan` without its costly outputs, but with the columns that they read, and those outputs."""
    if not isinstance(plan, Project):
        return plan, {}
    calls = {column: value for column, value in plan.outputs if value.is_costly and not value.is_volatile}
    if not calls:
        return plan, {}
    kept = {column: value for column, value in plan.outputs if column not in calls}
    read = references(calls.values())
    outputs = tuple((dict(passed(c for c in plan.source.columns if c in read)) | kept).items())
    return plan.source if all(column == value for column, value in outputs) else Project(
        plan.source, outputs
    ), calls


def _without_remote_terms(plan: Plan) -> tuple[Plan, list[Expr]]:
    if not isinstance(plan, Filter) or plan.predicate.is_volatile or not plan.predicate.is_remote:
        return plan, []
    terms = conjuncts(plan.predicate)
    return filtered(plan.source, [t for t in terms if not t.is_remote]), [t for t in terms if t.is_remote]


def _remote_last(source: Plan, terms: list[Expr]) -> Plan:
    source, earlier = _without_remote_terms(source)
    return filtered(source, sorted(earlier + terms, key=lambda term: term.is_remote))


def _calling(source: Plan, original: Plan, calls: Delayed) -> Plan:
    return Project(source, tuple((c, calls.get(c, c)) for c in original.columns)) if calls else source
