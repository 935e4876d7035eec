"""Give each costly call of a user's function a Project of its own, so that it runs once for a row.

    Before: SELECT slow(x) FROM t WHERE slow(x) > 0
    After:  SELECT y FROM (SELECT slow(x) AS y FROM t) WHERE y > 0

Equal calls further up then read its column, however the query or the rules came to repeat it.

The trap is a call that only some rows reach, as in a CASE or after an OR. It is computed under a *guard* that
says which, and a later use makes the call only for the rows that the guard left out.

Calls that have state take turns within a row. Those that follow one another, with no guard and no need of
each other's results, share a Project, which makes them in that order.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from pelton.planner.logical import expressions as ex
from pelton.planner.logical import plan as logical
from pelton.planner.logical.building import column_for, extended, filtered, keeping, passed
from pelton.planner.logical.equalities import split_equalities
from pelton.planner.logical.expressions import (
    FALSE,
    TRUE,
    Column,
    Comparison,
    Expr,
    conjunction,
    conjuncts,
    only_where,
    references,
)
from pelton.planner.logical.plan import JoinKind, Plan


class _Made(NamedTuple):
    """A call's `result` for the rows where `guard` is true. A guard is never NULL, and can't fail."""

    guard: Expr
    result: Column


def share_costly_calls(plan: Plan) -> Plan:
    """Share the costly calls of `plan`, which keeps exactly the columns that it had."""
    return keeping(_shared(plan).plan, plan.columns)


class _Rows:
    """A plan, and the calls that its columns hold. It grows by a Project for each further one."""

    def __init__(self, plan: Plan, made: dict[Expr, _Made] | None = None) -> None:
        self.plan, self.made = plan, made or {}
        self._turns: logical.Project | None = None

    def filtered(self, terms: Sequence[Expr]) -> "_Rows":
        waiting: list[Expr] = []
        for term in terms:
            if term.is_costly:
                self.plan, waiting = filtered(self.plan, waiting), []
            waiting.append(self.read(term))
        return _Rows(filtered(self.plan, waiting), self.made)

    def read(self, value: Expr, guard: Expr = TRUE) -> Expr:
        """Return `value` with no costly call left in it, for the rows where `guard` is true."""
        if not value.is_costly:
            return value
        match value:
            case ex.Case(branches, otherwise):
                rebuilt = []
                for condition, result in branches:
                    condition = self._settled(condition, guard)
                    result = self.read(result, _narrowed(guard, condition, TRUE, equal=True))
                    rebuilt.append((condition, result))
                    guard = _narrowed(guard, condition, TRUE, equal=False)
                return ex.Case(tuple(rebuilt), self.read(otherwise, guard))
            case ex.And(parts) | ex.Or(parts) | ex.Coalesce(parts):
                return type(value)(self._in_turn(value, parts, guard))
            case ex.AggregateCall(arguments=arguments, filter=Expr() as wanted):
                wanted = self._settled(wanted, guard)
                guard = _narrowed(guard, wanted, TRUE, equal=True)
                arguments = tuple(self.read(each, guard) for each in arguments)
                return replace(value, arguments=arguments, filter=wanted)
        call = value.map_operands(lambda operand: self.read(operand, guard))
        is_itself_costly = isinstance(call, ex.Call) and call.is_costly
        return self._call(call, guard) if is_itself_costly else call

    def _in_turn(self, value: Expr, parts: Sequence[Expr], guard: Expr) -> tuple[Expr, ...]:
        done: list[Expr] = []
        for at, part in enumerate(parts):
            if not any(later.is_costly for later in parts[at + 1 :]):
                return (*done, self.read(part, guard), *parts[at + 1 :])
            done.append(self._settled(part, guard))
            if isinstance(value, ex.Coalesce):
                guard = conjunction([guard, ex.IsNull(done[-1])])
            else:
                guard = _narrowed(guard, done[-1], FALSE if isinstance(value, ex.And) else TRUE, equal=False)
        return tuple(done)

    def _settled(self, value: Expr, guard: Expr) -> Expr:
        """A value that guards can read freely."""
        value = self.read(value, guard)
        return self._column(_only_where(guard, value)) if value.can_fail or value.is_volatile else value

    def _call(self, call: Expr, guard: Expr) -> Column:
        is_drawn_anew = call.is_volatile and not (isinstance(call, ex.Call) and call.occurrence)
        value, before = _only_where(guard, call), None if is_drawn_anew else self.made.get(call)
        if before and before.guard in (TRUE, guard):
            return before.result
        if before:
            value = ex.Case(((before.guard, before.result),), value)
            guard = TRUE if guard == TRUE else ex.Or((before.guard, guard))
        self.made[call] = _Made(guard, self._column(value, call))
        return self.made[call].result

    def _column(self, value: Expr, call: Expr | None = None) -> Column:
        column = Column.new(call.function.name, call.type) if isinstance(call, ex.Call) else column_for(value)
        takes_turn = isinstance(value, ex.Call) and value.function.definition and value.is_serial
        turns = self._turns
        if takes_turn and turns is self.plan and value.references.issubset(turns.source.columns):
            self.plan = logical.Project(turns.source, (*turns.outputs, (column, value)))
        else:
            self.plan = extended(self.plan, [(column, value)])
        self._turns = self.plan if takes_turn and isinstance(self.plan, logical.Project) else None
        return column


def _only_where(guard: Expr, value: Expr) -> Expr:
    return value if guard == TRUE else only_where(guard, value)


def _narrowed(guard: Expr, condition: Expr, truth: ex.Literal, *, equal: bool) -> Expr:
    comparison = Comparison.NOT_DISTINCT if equal else Comparison.DISTINCT
    return conjunction([guard, ex.Compare(comparison, condition, truth)])


def _shared(plan: Plan) -> _Rows:
    match plan:
        case logical.Filter(source, predicate):
            return _shared(source).filtered(conjuncts(predicate))
        case logical.Project(source, outputs):
            rows = _shared(source)
            values = {column: rows.read(value) for column, value in outputs}
            held = references(part for made in rows.made.values() for part in made)
            values |= passed(column for column in rows.plan.columns if column in held)
            return _Rows(logical.Project(rows.plan, tuple(values.items())), rows.made)
        case logical.Passing(source) | logical.Extending(source) | logical.Aggregate(source):
            rows = _shared(source)
            node = plan.map_expressions(rows.read).map_inputs(lambda _: rows.plan)
            return _Rows(node, {} if isinstance(plan, logical.Aggregate) else rows.made)
        case logical.Join():
            return _joined(plan)
        case logical.Let(name, definition, body):
            rows = _shared(body)
            return _Rows(logical.Let(name, share_costly_calls(definition), rows.plan), rows.made)
    return _Rows(plan.map_inputs(share_costly_calls))


def _joined(join: logical.Join) -> _Rows:
    """Share a join's calls. One on one side is made for each of its rows if remote, a key, or with no key.

    A padded side's calls are then forgotten, since a function may give something else for NULL.
    """
    left, right = sides = _shared(join.left), _shared(join.right)
    columns = set(join.left.columns), set(join.right.columns)
    terms = conjuncts(join.condition)
    keys, rest = split_equalities(terms, *columns)

    def by_row(value: Expr) -> Expr:
        for side, own in zip(sides, columns, strict=True):
            if value.is_costly and value.references and value.references <= own and not value.is_volatile:
                return side.read(value)
        is_conditional = isinstance(value, ex.Case | ex.And | ex.Or | ex.Coalesce)
        return value if not value.is_costly or is_conditional else value.map_operands(by_row)

    terms = [by_row(term) if term.is_remote or not keys or term not in rest else term for term in terms]
    test = by_row(join.test)
    is_inner = join.kind is JoinKind.INNER
    # What is left of an inner join's calls goes above it, with the terms that they may guard.
    first = next((at for at, term in enumerate(terms) if is_inner and term.is_costly), len(terms))
    rest = split_equalities(terms[first:], set(left.plan.columns), set(right.plan.columns))[1]
    late = [term for term in rest if term.can_fail]
    condition = conjunction(term for term in terms if term not in late)
    made = ({} if join.kind is JoinKind.FULL else left.made) | (right.made if is_inner else {})
    return _Rows(
        replace(join, left=left.plan, right=right.plan, condition=condition, test=test), made
    ).filtered(late)
