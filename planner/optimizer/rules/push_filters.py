"""Move each conjunct of a filter or join condition down to the first place that can evaluate it.

    Before: FROM t, u WHERE t.k = u.k AND t.v > 5
    After:  FROM (FROM t WHERE v > 5) t JOIN u ON t.k = u.k

The traps:

- An outer join's padded side takes nothing from above, and its kept side nothing from the condition.
- A shared subplan takes only what all its readers would drop, and each still tests for itself.
- A costly term stays above an aggregate, which leaves it fewer rows.
- A volatile term stays where it was written, since elsewhere it would be drawn for other rows.
- Nothing passes a call that has state, which would miss the rows that were dropped.
- A term that can fail may be guarded, as the cast is in `kind = 'number' AND text::INT > 0`. As in DuckDB,
  it follows every term that can't fail and the earlier ones that can. It moves into a join's side, but
  not into a subquery, whose joins might be the guard.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace

from pelton.planner.logical import plan as logical
from pelton.planner.logical.building import filtered
from pelton.planner.logical.catalog import Functions
from pelton.planner.logical.expressions import Column, Expr, Literal, Or, conjunction, conjuncts
from pelton.planner.logical.plan import JoinKind, Plan
from pelton.planner.optimizer.rules.disjunctions import implied
from pelton.planner.optimizer.rules.simplify import simplified_condition
from pelton.planner.optimizer.rules.transitive_predicates import transitive_predicates
from pelton.planner.types import Family


def push_filters(plan: Plan, functions: Functions) -> Plan:
    return _Pusher(functions).push(plan, [])


class _Pusher:
    def __init__(self, functions: Functions) -> None:
        self.functions = functions
        self._readers: dict[int, list[tuple[dict[int, Column], list[Expr]]]] = {}

    def push(self, plan: Plan, terms: list[Expr]) -> Plan:
        """The rows of `plan` for which all `terms` are true. None of them is volatile."""
        if any(type(term) is Literal for term in terms):  # TRUE is never a conjunct.
            return logical.Values(plan.columns, ())
        if terms and plan.is_serial:
            return _guarded(self.push(plan, []), terms)
        match plan:
            case logical.Filter(source, predicate):
                stable: list[Expr] = []
                late: list[Expr] = []
                for term in conjuncts(predicate) + terms:
                    (late if term.is_volatile or (late and term.can_fail) else stable).append(term)
                return filtered(self.push(source, stable), late)
            case logical.Joining():
                return self._join(plan, terms)
            case logical.Project(source, outputs):
                held, terms = _split(terms, lambda term: term.can_fail)
                return self._through(plan, source, dict(outputs) if terms else {}, terms, held)
            case logical.Aggregate(source, keys, aggregates) if keys:
                totals = [column for column, _ in aggregates]
                held, terms = _split(
                    terms, lambda term: term.is_costly or not term.references.isdisjoint(totals)
                )
                return self._through(plan, source, dict(keys), terms, held)
            case logical.UnionAll(branches, columns):
                # A correlated term is easier to unnest from above.
                terms, held = _split(terms, lambda term: term.references.issubset(columns))
                renamings = [dict(zip(columns, branch.columns, strict=True)) for branch in branches]
                pushed = [
                    self.push(branch, [term.substitute(renaming) for term in terms])
                    for branch, renaming in zip(branches, renamings, strict=True)
                ]
                return _guarded(logical.UnionAll(tuple(pushed), columns), held)
            case logical.Sort(source, keys):
                return logical.Sort(self.push(source, terms), keys)
            case logical.Window(source, groups=groups) | logical.LimitPerGroup(source, groups):
                # Equal floats and intervals can be told apart, so a term could divide their group.
                whole = {g for g in groups if g.type.family not in (Family.FLOAT, Family.INTERVAL)}
                terms, held = _split(terms, lambda term: term.references <= whole and not term.can_fail)
                return _guarded(plan.map_inputs(lambda _: self.push(source, terms)), held)
            case logical.Unnest(source):
                own = frozenset(source.columns)
                terms, held = _split(terms, lambda term: term.references <= own and not term.can_fail)
                return _guarded(plan.map_inputs(lambda _: self.push(source, terms)), held)
            case logical.Let(name, definition, body):
                body = self.push(body, terms)
                return logical.Let(name, self.push(definition, self._wanted_of(name, definition)), body)
            case logical.Ref(name, columns, positions):
                self._readers.setdefault(name, []).append((dict(zip(positions, columns, strict=True)), terms))
                return _guarded(plan, terms)
            case _:
                return _guarded(plan.map_inputs(lambda source: self.push(source, [])), terms)

    def _wanted_of(self, name: int, definition: Plan) -> list[Expr]:
        """Derive, for each column that all of a Let's readers test, that some reader's tests of it pass."""
        readers, wanted = self._readers.pop(name, []), []
        for position, column in enumerate(definition.columns if readers else ()):
            options = []
            for columns, terms in readers:
                own = columns.get(position)
                tests = [t for t in terms if t.references == {own} and not t.can_fail and not t.definitions]
                options.append(conjunction(test.substitute({own: column}) for test in tests if own))
            wanted += conjuncts(simplified_condition(Or(tuple(dict.fromkeys(options))), self.functions))
        return wanted

    def _through(
        self, plan: Plan, source: Plan, values: Mapping[Column, Expr], terms: list[Expr], held: list[Expr]
    ) -> Plan:
        """Restate `terms` over the source of a node that computes `values`."""
        beneath = []
        for term in terms:
            inputs = {
                column: values[column] for column in term.references if values.get(column, column) != column
            }
            restated = term.substitute(inputs)
            if restated.is_volatile:
                held.append(term)
            elif all(type(value) is Column for value in inputs.values()):
                beneath.append(restated)
            else:
                beneath += conjuncts(simplified_condition(restated, self.functions))
        pushed = self.push(source, beneath)
        return _guarded(plan.map_inputs(lambda _: pushed), held)

    def _join(self, join: logical.Joining, terms: list[Expr]) -> Plan:
        ours, theirs = frozenset(join.left.columns), frozenset(join.right.columns)
        volatile, condition = _split(conjuncts(join.condition), lambda term: term.is_volatile)
        left: list[Expr] = []
        right: list[Expr] = []
        above: list[Expr] = []
        if join.kind is JoinKind.FULL:
            above = terms
        elif join.kind in (JoinKind.INNER, JoinKind.SEMI):
            condition += terms
            condition += transitive_predicates(condition)
            left, condition = _split(condition, lambda term: term.references.isdisjoint(theirs))
            right, condition = _split(condition, lambda term: term.references.isdisjoint(ours))
            left += _implied(condition, ours)
            right += _implied(condition, theirs)
        else:
            added = {join.mark} if join.mark else theirs
            left, above = _split(terms, lambda term: term.references.isdisjoint(added))
            derived = [term for term in transitive_predicates(left + condition) if term.references <= theirs]
            right, condition = _split(condition + derived, lambda term: term.references.isdisjoint(ours))
            right += _implied(condition, theirs)
        pushed = replace(
            join,
            left=self.push(join.left, left),
            right=self.push(join.right, right),
            condition=conjunction(_in_safe_order(condition) + volatile),
        )
        return _guarded(pushed, above)


def _implied(terms: list[Expr], columns: frozenset[Column]) -> list[Expr]:
    found = [implied(term, columns) for term in terms if isinstance(term, Or)]
    return [part for predicate in found if predicate for part in conjuncts(predicate)]


def _split(terms: list[Expr], test: Callable[[Expr], bool]) -> tuple[list[Expr], list[Expr]]:
    """The terms that pass `test`, and the others."""
    passing: list[Expr] = []
    others: list[Expr] = []
    for term in terms:
        (passing if test(term) else others).append(term)
    return passing, others


def _in_safe_order(terms: list[Expr]) -> list[Expr]:
    return sorted(dict.fromkeys(terms), key=lambda term: term.can_fail) if len(terms) > 1 else terms


def _guarded(plan: Plan, terms: list[Expr]) -> Plan:
    return filtered(plan, _in_safe_order(terms))
