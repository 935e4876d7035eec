"""INSERT, as a query for the new rows, and what ON CONFLICT makes of those whose keys are taken."""

from collections.abc import Collection

from pelton.planner.binder.expression.expressions import bind_condition
from pelton.planner.binder.query.queries import bind_query, rows_of
from pelton.planner.binder.scope.collations import is_folded
from pelton.planner.binder.scope.predicates import unified
from pelton.planner.binder.scope.scopes import Entry, Names, Scope
from pelton.planner.binder.statement.draws import with_draws
from pelton.planner.binder.statement.external import external_insertion
from pelton.planner.binder.statement.targets import Assignments, Target, refuse_subqueries
from pelton.planner.logical.building import ONE_ROW, columns_of, projected
from pelton.planner.logical.expressions import TRUE
from pelton.planner.logical.external import ExternalTable
from pelton.planner.logical.plan import Plan
from pelton.planner.logical.statements import Action, Change, OnConflict, Query, Rowwise
from pelton.planner.parser import syntax
from pelton.planner.parser.errors import error_at, not_supported
from pelton.planner.parser.tree import Node


def bind_insertion(node: Node, target: Target, scope: Scope) -> Change:
    written = node.args.get("query")
    if written is None:
        target.positions(node, node.args.get("columns") or ())
        return insertion(node, target, ONE_ROW, {}, scope)
    if has_bare_values(node):
        inner = scope.nested(Names(), "VALUES")
        rows = [target.written(node, row.expressions, inner) for row in written.expressions]
        for at in target.untyped & rows[0].keys():
            for row, value in zip(rows, unified(node, [row[at] for row in rows], "VALUES"), strict=True):
                row[at] = value
        plan = rows_of([list(row.values()) for row in rows])
        return insertion(node, target, plan, dict(zip(rows[0], plan.columns, strict=True)), scope)
    query = bind_query(written, scope)
    given = target.copied(node, list(map(Entry, query.names, query.plan.columns)))
    return insertion(node, target, query.plan, given, scope)


def has_bare_values(node: Node) -> bool:
    """Tell whether an INSERT's rows are VALUES that each take the type of their column."""
    written = node.args.get("query")
    if type(written) is not syntax.Values or node.args.get("by_name"):
        return False
    return not any(value for name, value in written.args.items() if name != "expressions")


def insertion(node: Node, target: Target, rows: Plan, given: Assignments, scope: Scope) -> Change:
    """Insert a row for each of `rows`, with the `given` values and otherwise the defaults."""
    if isinstance(target.table, ExternalTable):
        return external_insertion(node, target.table, rows, given)
    rows, drawn, draws = with_draws(target, rows, given)
    query = Query(projected(rows, target.new_row(given | drawn)), target.names, target.table)
    conflict = node.args.get("conflict")
    on_conflict = conflict and _on_conflict(conflict, target, given or target.writable, scope)
    actions = (Action("INSERT", target.everything),)
    return Change(query, actions, target.everything, on_conflict=on_conflict, draws=draws)


def _on_conflict(node: Node, target: Target, given: Collection[int], outer: Scope) -> OnConflict:
    keys, new = _keys(node, target), columns_of(target.table.fields)
    # An index compares the texts themselves, so it would miss a conflict that only the collation sees.
    given_values = target.values(new)
    if any(is_folded(given_values[at]) for key in keys for at in key):
        raise not_supported(node, "ON CONFLICT with a key that has a collation, unlike MERGE INTO,")
    if not node.expressions and not node.args.get("replaces"):
        return OnConflict(keys)
    if len(keys) > 1:
        raise error_at(node, "The table has several keys, so ON CONFLICT must name the one for its DO UPDATE")
    old = target.read()
    excluded = Names.of_table("excluded", target.names, given_values)
    scope = outer.nested(old.names + Names(tables=excluded.tables), "DO UPDATE")
    values: Assignments = {at: new[at] for at in given if at not in keys[0]}
    if node.expressions:
        values = target.written(node, node.expressions, scope)
    condition = bind_condition(node.args["where"], scope) if node.args.get("where") else TRUE
    refuse_subqueries(node, [*values.values(), condition], "DO UPDATE")
    outputs = (*values.values(), old.row_id)
    update = Rowwise((*old.plan.columns, *new), outputs, ("value",) * len(outputs), condition)
    return OnConflict(keys, update, tuple(values))


def _keys(node: Node, target: Target) -> tuple[tuple[int, ...], ...]:
    keys = {frozenset(key): key for key in target.constraints.all_keys}
    if not node.args.get("key"):
        if not keys:
            raise error_at(
                node, f'"{target.table.name}" has no PRIMARY KEY or UNIQUE key for rows to conflict in'
            )
        return tuple(keys.values())
    if (key := keys.get(frozenset(target.positions(node, node.args["key"])))) is None:
        raise error_at(node, "The columns after ON CONFLICT are not those of a PRIMARY KEY or a UNIQUE key")
    return (key,)
