"""INSERT, UPDATE and DELETE, as queries for a table's added rows or for what becomes of each row."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from pelton.planner.binder.expression.expressions import bind_condition, bind_expression
from pelton.planner.binder.query.queries import bind_query, rows_of
from pelton.planner.binder.scope.columns import bare_name, usable
from pelton.planner.binder.scope.schemas import changed_name
from pelton.planner.binder.scope.scopes import Names, Scope, position_of
from pelton.planner.binder.scope.subqueries import evaluable, filtered_by
from pelton.planner.binder.table.common_tables import declare_common_tables, define_common_tables
from pelton.planner.binder.table.joins import bind_from
from pelton.planner.errors import suggestion
from pelton.planner.logical.building import ONE_ROW, Shared, column_for, extended, numbered, projected, scan
from pelton.planner.logical.catalog import Constraints, View
from pelton.planner.logical.coercion import asked_cast, cast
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
from pelton.planner.logical.plan import Direction, Join, JoinKind, LimitPerGroup, Plan, Sort
from pelton.planner.logical.statements import Change, Query
from pelton.planner.logical.tables import Table
from pelton.planner.parser import syntax
from pelton.planner.parser.errors import error_at
from pelton.planner.parser.tree import Node

Part = TypeVar("Part")

_IS_CHOSEN = "is_chosen"


def created_table(node: Node, scope: Scope, action: str) -> tuple[Constraints, Table]:
    """The table that `node` names, which SQL must have created."""
    catalog = scope.context.catalog
    name = changed_name(node, catalog)
    constraints, table = catalog.constraints(name), catalog.relation(name)
    if table is None:
        raise error_at(node, f'Table "{name}" not found.{suggestion(name, catalog.own_names())}')
    if constraints is None or isinstance(table, View):
        raise error_at(node, f'"{name}" can\'t be {action}, since it is not a table that CREATE TABLE made')
    return constraints, table


def bind_change(node: Node, scope: Scope) -> Change:
    constraints, table = created_table(node.this, scope, "changed")
    if common := node.args.get("with_"):
        scope = declare_common_tables(common, scope)
    kind, target = node.args["kind"], _Target(node, table, dict(constraints.defaults), scope)
    plan = define_common_tables(target.inserted() if kind == "INSERT" else target.altered(), scope.context)
    names = {"INSERT": target.names, "UPDATE": (*target.names, _IS_CHOSEN), "DELETE": (_IS_CHOSEN,)}[kind]
    updated = target.positions(node.args["columns"]) if kind == "UPDATE" else ()
    return Change(Query(plan, names, table), kind, frozenset(updated))


class _Target:
    def __init__(self, node: Node, table: Table, defaults: Mapping[int, object], scope: Scope) -> None:
        self._node, self._table, self._defaults, self._scope = node, table, defaults, scope
        self.names = tuple(field.name for field in table.fields)

    def inserted(self) -> Plan:
        node, written = self._node, self._node.args.get("query")
        positions = self.positions(node.args.get("columns") or ()) or list(range(len(self.names)))
        plan: Plan = ONE_ROW
        if written is None:
            positions = []
        elif type(written) is syntax.Values and not node.args.get("by_name") and _is_bare(written):
            scope = self._scope.nested(Names(), "VALUES")
            rows = [self._check_width(row.expressions, positions) for row in written.expressions]
            plan = rows_of(
                [[self._value(*pair, scope) for pair in zip(row, positions, strict=True)] for row in rows]
            )
        else:
            query = bind_query(written, self._scope)
            plan = query.plan
            if node.args.get("by_name"):
                positions = self.positions([syntax.Identifier(this=name) for name in query.names])
            self._check_width(plan.columns, positions)
        given = {at: usable(node, c.name, c) for at, c in zip(positions, plan.columns, strict=True)}
        fields = self._table.fields
        values = {
            at: c if c.type is fields[at].type else asked_cast(c, fields[at].type) for at, c in given.items()
        }
        return projected(plan, [values.get(at) or self._default(at) for at in range(len(fields))])

    def altered(self) -> Plan:
        """Return the plan of an UPDATE or a DELETE, in which the table's rows keep their order."""
        node, rows = self._node, scan(self._table)
        if node.args.get("from_") or node.find(syntax.Subquery):
            return self._by_number(rows)
        condition, values = self._changes(Names(), rows.columns)
        is_chosen = column_for(condition)
        plan = extended(rows, [(is_chosen, condition)])
        return self._applied(plan, rows.columns, is_chosen, values)

    def _by_number(self, rows: Plan) -> Plan:
        """Find the chosen rows apart, and join them back by number. One chosen twice changes once."""
        plan, number = numbered(rows)
        shared = Shared(plan)
        (whole, ours), (chosen, theirs) = shared.read(), shared.read()
        others = Names()
        if tables := self._node.args.get("from_"):
            joined, others = bind_from(tables, None, self._scope)
            chosen = Join(chosen, joined)
        condition, values = self._changes(others, [theirs[column] for column in rows.columns])
        chosen = projected(*evaluable(filtered_by(chosen, condition), [theirs[number], *values.values()]))
        found, *results = chosen.columns
        chosen = LimitPerGroup(chosen, (found,), (), 1) if tables else chosen
        both = Join(whole, chosen, JoinKind.LEFT, Compare(Comparison.EQUAL, ours[number], found))
        columns, plan = [ours[column] for column in rows.columns], Sort(both, ((ours[number], Direction()),))
        return shared.around(
            self._applied(plan, columns, Not(IsNull(found)), dict(zip(values, results, strict=True)))
        )

    def _changes(self, others: Names, columns: Sequence[Column]) -> tuple[Expr, dict[int, Expr]]:
        """The condition, and each new value by its column's position."""
        node = self._node
        names = Names.of_table(node.this.alias or node.this.name, self.names, columns) + others
        where, scope = node.args.get("where"), self._scope.nested(names, node.args["kind"])
        pairs = zip(node.expressions, self.positions(node.args.get("columns") or ()), strict=True)
        condition = bind_condition(where, scope) if where else TRUE
        return condition, {at: self._value(value, at, scope) for value, at in pairs}

    def _applied(
        self, plan: Plan, columns: Sequence[Column], is_chosen: Expr, values: Mapping[int, Expr]
    ) -> Plan:
        mark = Compare(Comparison.NOT_DISTINCT, is_chosen, TRUE)
        if self._node.args["kind"] == "DELETE":
            return projected(plan, [mark])
        row = [Case(((is_chosen, values[at]),), c) if at in values else c for at, c in enumerate(columns)]
        return projected(plan, [*row, mark])

    def positions(self, columns: Sequence[Node]) -> list[int]:
        positions = [position_of(column, self.names) for column in columns]
        if len(set(positions)) < len(positions):
            raise error_at(self._node, f"{self._node.args['kind']} names a column twice")
        return positions

    def _check_width(self, values: Sequence[Part], positions: Sequence[int]) -> Sequence[Part]:
        if len(values) != len(positions):
            raise error_at(self._node, f"INSERT has {len(values)} values for {len(positions)} columns")
        return values

    def _value(self, node: Node, position: int, scope: Scope) -> Expr:
        if bare_name(node) == "default" and not node.this.args["quoted"]:
            return self._default(position)
        return cast(bind_expression(node, scope), self._table.fields[position].type)

    def _default(self, position: int) -> Expr:
        written, type = self._defaults.get(position), self._table.fields[position].type
        if not isinstance(written, Node):
            return Literal(None, type)
        return cast(bind_expression(written, Scope(self._scope.context, clause="DEFAULT")), type)


def _is_bare(values: Node) -> bool:
    return not any(value for name, value in values.args.items() if name != "expressions")
