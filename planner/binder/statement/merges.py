"""MERGE, as a join of its source with its table, in which each row is given the first clause that fits it."""

from collections.abc import Mapping, Sequence

from pelton.planner.binder.expression.expressions import bind_condition, bind_expression
from pelton.planner.binder.scope.overloads import called
from pelton.planner.binder.scope.scopes import Names, Scope, Source
from pelton.planner.binder.scope.subqueries import evaluable
from pelton.planner.binder.statement.targets import Assignments, Target
from pelton.planner.binder.syntax.output_names import render
from pelton.planner.binder.table.joins import bind_from, joined_on
from pelton.planner.logical.building import extended, projected
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import (
    TRUE,
    Case,
    Column,
    Compare,
    Comparison,
    Expr,
    IsNull,
    Literal,
    Not,
)
from pelton.planner.logical.plan import Direction, Filter, JoinKind, Sort
from pelton.planner.logical.statements import Action, Change, Query
from pelton.planner.parser.syntax import MATCHED, NOT_IN_SOURCE, NOT_IN_TARGET
from pelton.planner.parser.tree import Node
from pelton.planner.types import BIGINT, BOOLEAN, VARCHAR, SqlType

_NO_ACTION = Literal(None, BIGINT)


def bind_merge(node: Node, target: Target, outer: Scope) -> Change:
    join, written = node.args["using"], node.args["clauses"]
    source, table, is_in_source = (
        bind_from(join.this, None, outer),
        target.read(),
        Column.new("found", BOOLEAN),
    )
    cases = {clause.this for clause in written}
    sides = [Source(extended(source.plan, [(is_in_source, TRUE)]), source.names), Source(*table)]
    kind = JoinKind.FULL if cases >= {NOT_IN_SOURCE, NOT_IN_TARGET} else JoinKind.LEFT
    if cases == {MATCHED}:
        kind = JoinKind.INNER
    left, right = sides if NOT_IN_TARGET in cases or kind is JoinKind.INNER else reversed(sides)
    plan, both = joined_on(join, left, right, kind, outer)
    names = {MATCHED: both, NOT_IN_TARGET: source.names, NOT_IN_SOURCE: table.names}
    scopes = {case: outer.nested(own, "MERGE") for case, own in names.items()}

    clauses = [clause for clause in written if clause.args["kind"] != "DO"]
    numbers = {clause: Literal(number, BIGINT) for number, clause in enumerate(clauses)}
    own = {
        case: _first_fitting([c for c in written if c.this == case], numbers, scopes[case]) for case in names
    }
    unmatched = (IsNull(table.row_id), own[NOT_IN_TARGET]), (IsNull(is_in_source), own[NOT_IN_SOURCE])
    plan, (chosen,) = evaluable(plan, [Case(unmatched, own[MATCHED])])
    choice = Column.new("action", BIGINT)
    plan = Filter(extended(plan, [(choice, chosen)]), Not(IsNull(choice)))

    assigned = [_assignments(clause, target, source.names, scopes[clause.this]) for clause in clauses]
    positions = tuple(sorted({at for each in assigned for at in each}))
    values = [
        _by_choice(choice, [each.get(at) for each in assigned], target.table.fields[at].type)
        for at in positions
    ]
    messages = _by_choice(choice, [_message(clause, scopes[clause.this]) for clause in clauses], VARCHAR)
    plan = projected(*evaluable(plan, [*values, table.row_id, choice, messages]))
    actions = tuple(Action(c.args["kind"], tuple(each)) for c, each in zip(clauses, assigned, strict=True))
    if any(action.kind in ("UPDATE", "DELETE") for action in actions):
        plan = Sort(plan, ((plan.columns[len(values)], Direction()),))
    labels = (*(target.names[at] for at in positions), "rowid", "action", "message")
    return Change(Query(plan, labels, target.table), actions, positions, is_merge=True)


def _first_fitting(clauses: Sequence[Node], numbers: Mapping[Node, Expr], scope: Scope) -> Expr:
    """Choose among clauses, of which only the last may have no condition."""
    branches = tuple(
        (bind_condition(clause.args["where"], scope), numbers.get(clause, _NO_ACTION))
        for clause in clauses
        if clause.args["where"]
    )
    otherwise = numbers.get(clauses[-1], _NO_ACTION) if len(branches) < len(clauses) else _NO_ACTION
    return Case(branches, otherwise) if branches else otherwise


def _assignments(clause: Node, target: Target, source: Names, scope: Scope) -> Assignments:
    if (kind := clause.args["kind"]) not in ("INSERT", "UPDATE"):
        return {}
    if clause.expressions:
        given = target.written(clause, clause.expressions, scope)
    else:
        given = {} if clause.args.get("is_default") else target.copied(clause, source.entries)
    return given if kind == "UPDATE" else dict(enumerate(target.new_row(given)))


def _message(clause: Node, scope: Scope) -> Expr | None:
    if clause.args["kind"] != "ERROR":
        return None
    condition = f" AND {render(clause.args['where'])}" if clause.args["where"] else ""
    lead = f"MERGE met the error condition WHEN {clause.this}{condition}"
    if not clause.expressions:
        return Literal(lead, VARCHAR)
    own = cast(bind_expression(clause.expressions[0], scope), VARCHAR)
    return called(clause, "concat", [Literal(f"{lead}: ", VARCHAR), own], scope)


def _by_choice(choice: Column, values: Sequence[Expr | None], type: SqlType) -> Expr:
    """Give each row the value that its action has, if it has one."""
    if len(values) == 1 and values[0]:
        return values[0]
    branches = tuple(
        (Compare(Comparison.EQUAL, choice, Literal(number, BIGINT)), value)
        for number, value in enumerate(values)
        if value
    )
    return Case(branches, Literal(None, type)) if branches else Literal(None, type)
