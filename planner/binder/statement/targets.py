"""The table that a statement changes, and the values that are written for its columns."""

from collections.abc import Mapping, Sequence, Set
from typing import NamedTuple, TypeVar

from pelton.planner.binder.expression.expressions import bind_expression
from pelton.planner.binder.query.select_list import bind_select_list, items_of
from pelton.planner.binder.scope.columns import is_default, usable
from pelton.planner.binder.scope.schemas import beside, changed_name, split_name
from pelton.planner.binder.scope.scopes import Entry, Names, Scope, position_of
from pelton.planner.binder.scope.subqueries import subqueries
from pelton.planner.binder.statement.external import check_external_change
from pelton.planner.binder.table.generated_columns import table_values
from pelton.planner.errors import CatalogException, suggestion
from pelton.planner.logical.building import scan
from pelton.planner.logical.catalog import Constraints, View
from pelton.planner.logical.coercion import asked_cast, cast
from pelton.planner.logical.expressions import Column, Expr, Literal
from pelton.planner.logical.external import ExternalTable
from pelton.planner.logical.plan import Scan
from pelton.planner.logical.statements import Rowwise
from pelton.planner.logical.tables import Table
from pelton.planner.parser import syntax
from pelton.planner.parser.errors import error_at, not_supported
from pelton.planner.parser.tree import Node
from pelton.planner.types import VARCHAR, Family, SqlType

Part = TypeVar("Part")
# Values by the positions of their columns.
Assignments = dict[int, Expr]


def created_table(node: Node, scope: Scope, action: str) -> tuple[Constraints, Table]:
    """The table that `node` names, which SQL must have created."""
    catalog = scope.context.catalog
    name = changed_name(node, catalog)
    constraints, table = catalog.constraints(name), catalog.relation(name)
    if table is None:
        raise error_at(
            node, f'Table "{name}" not found.{suggestion(name, catalog.own_names())}', CatalogException
        )
    if isinstance(table, ExternalTable):
        constraints = Constraints()
    if constraints is None or isinstance(table, View):
        raise error_at(
            node,
            f'"{name}" can\'t be {action}, since it is not a table that CREATE TABLE made',
            CatalogException,
        )
    return constraints, table


class Reading(NamedTuple):
    """A scan of a table's columns and then its row ids, and the names that it offers."""

    plan: Scan
    names: Names

    @property
    def row_id(self) -> Column:
        return self.plan.columns[-1]


class Target:
    """The table that the statement `node` changes."""

    def __init__(self, node: Node, scope: Scope) -> None:
        self.constraints, self.table = created_table(node.this, scope, "changed")
        self.names = tuple(field.name for field in self.table.fields)
        self.everything = tuple(range(len(self.names)))
        self.writable = tuple(at for at, field in enumerate(self.table.fields) if not field.formula)
        self._node, self._context = node, scope.context
        # The columns that take a value of any type.
        self.untyped: Set[int] = frozenset()
        if isinstance(table := self.table, ExternalTable):
            check_external_change(node, table)
            self.writable = tuple(at for at in self.everything if at not in table.generated)
            self.untyped = table.untyped

    def read(self, *hidden: Entry) -> Reading:
        catalog, named = self._context.catalog, self._node.this
        rows = scan(catalog.with_row_ids(self.table.name))
        *columns, row_id = rows.columns
        if catalog.has_row_ids(self.table.name) and row_id.name not in map(str.lower, self.names):
            hidden += (Entry(row_id.name, row_id),)
        schema = "" if named.alias else split_name(self.table.name, catalog)[0]
        return Reading(
            rows, Names.of_table(named.alias or named.name, self.names, self.values(columns), hidden, schema)
        )

    def values(self, stored: Sequence[Column]) -> list[Expr]:
        return table_values(self.table, stored, self._context)

    def positions(self, node: Node, columns: Sequence[Node]) -> list[int]:
        positions = [position_of(column, self.names) for column in columns]
        if len(set(positions)) < len(positions):
            raise error_at(node, f"{self._node.args['kind']} names a column twice")
        for field in (self.table.fields[at] for at in positions):
            if field.formula:
                raise error_at(node, f'The column "{field.name}" is generated, so it can\'t be given a value')
        return positions

    def written(self, node: Node, values: Sequence[Node], scope: Scope) -> Assignments:
        """Bind values for the `columns` of `node`, or for all if it names none."""
        positions = self.positions(node, node.args.get("columns") or ()) or self.writable
        return {at: self.value(value, at, scope) for at, value in self.paired(node, positions, values)}

    def copied(self, node: Node, entries: Sequence[Entry]) -> Assignments:
        """Match a query's outputs with columns: `by_name`, or with the `columns` of `node`, or with all."""
        named = [syntax.Identifier(this=name) for name, _ in entries] if node.args.get("by_name") else None
        positions = self.positions(node, named or node.args.get("columns") or ()) or self.writable
        given = {at: usable(node, *entry) for at, entry in self.paired(node, positions, entries)}
        types = {at: self._type_for(value, at) for at, value in given.items()}
        return {at: c if c.type is types[at] else asked_cast(c, types[at]) for at, c in given.items()}

    def paired(self, node: Node, positions: Sequence[int], values: Sequence[Part]) -> list[tuple[int, Part]]:
        if len(values) != len(positions):
            raise error_at(
                node, f"{self._node.args['kind']} has {len(values)} values for {len(positions)} columns"
            )
        return list(zip(positions, values, strict=True))

    def new_row(self, given: Mapping[int, Expr]) -> list[Expr]:
        return [given.get(at) or self._default(at) for at in self.everything]

    def value(self, node: Node, position: int, scope: Scope) -> Expr:
        if is_default(node):
            return self._default(position)
        value = bind_expression(node, scope)
        return cast(value, self._type_for(value, position))

    def _type_for(self, value: Expr, position: int) -> SqlType:
        field = self.table.fields[position]
        if field.type.family is Family.UNSUPPORTED:
            raise not_supported(self._node, f'The type {field.type} of column "{field.name}"')
        return value.type if position in self.untyped else field.type

    def returning(self) -> Rowwise | None:
        if not (nodes := self._node.args.get("returning")):
            return None
        action = Column.new("merge_action", VARCHAR)
        rows, names = self.read(*[Entry(action.name, action)] * (self._node.args["kind"] == "MERGE"))
        scope = Scope(self._context, names=names, clause="RETURNING")
        labels, values = zip(*bind_select_list(items_of(nodes, scope), scope).outputs, strict=True)
        refuse_subqueries(self._node, values, "RETURNING")
        return Rowwise((*rows.columns, action), values, labels)

    def _default(self, position: int) -> Expr:
        written, type = dict(self.constraints.defaults).get(position), self.table.fields[position].type
        if not isinstance(written, Node):
            return Literal(None, type)
        with beside(self.table.name, self._context.catalog):
            return cast(bind_expression(written, Scope(self._context, clause="DEFAULT")), type)


def refuse_subqueries(node: Node, values: Sequence[Expr], clause: str) -> None:
    if any(map(subqueries, values)):
        raise error_at(node, f"{clause} cannot contain subqueries")
