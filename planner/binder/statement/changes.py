"""The statements that change a table's rows, as queries for the rows that they change."""

from dataclasses import replace

from pelton.planner.binder.expression.expressions import bind_condition
from pelton.planner.binder.scope.scopes import Scope
from pelton.planner.binder.scope.subqueries import evaluable, filtered_by
from pelton.planner.binder.statement.insertions import bind_insertion
from pelton.planner.binder.statement.merges import bind_merge
from pelton.planner.binder.statement.targets import Target
from pelton.planner.binder.table.common_tables import declare_common_tables, define_common_tables
from pelton.planner.binder.table.joins import bind_from
from pelton.planner.logical.building import projected
from pelton.planner.logical.plan import Direction, Join, Joining, Plan, Sort
from pelton.planner.logical.statements import Action, Change, Query
from pelton.planner.parser.tree import Node


def bind_change(node: Node, scope: Scope) -> Change:
    target = Target(node, scope)
    if common := node.args.get("with_"):
        scope = declare_common_tables(common, scope)
    bind = {"INSERT": bind_insertion, "MERGE": bind_merge}.get(node.args["kind"], _bind_alteration)
    change = bind(node, target, scope)
    query = replace(change.query, plan=define_common_tables(change.query.plan, scope.context))
    return replace(change, query=query, returning=target.returning())


def _bind_alteration(node: Node, target: Target, outer: Scope) -> Change:
    """Bind an UPDATE or a DELETE."""
    kind, where, rows = node.args["kind"], node.args.get("where"), target.read()
    plan: Plan = rows.plan
    names = rows.names
    if tables := node.args.get("from_"):
        others = bind_from(tables, None, outer)
        plan, names = Join(plan, others.plan), names + others.names
    scope = outer.nested(names, kind)
    plan = filtered_by(plan, bind_condition(where, scope)) if where else plan
    values = target.written(node, node.expressions, scope) if kind == "UPDATE" else {}
    plan = projected(*evaluable(plan, [*values.values(), rows.row_id]))
    if any(isinstance(step, Joining) for step in plan.walk()):
        plan = Sort(plan, ((plan.columns[-1], Direction()),))
    labels = (*(target.names[at] for at in values), rows.row_id.name)
    return Change(Query(plan, labels, target.table), (Action(kind, tuple(values)),), tuple(values))
