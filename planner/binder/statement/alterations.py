"""ALTER TABLE and ALTER VIEW. They refuse what DuckDB refuses, such as dropping a key's column."""

from collections.abc import Callable, Collection
from dataclasses import replace
from itertools import compress

from pelton.planner.binder.expression.expressions import bind_expression
from pelton.planner.binder.scope.schemas import beside, changed_name, qualified, split_name, unmistakable
from pelton.planner.binder.scope.scopes import Names, Scope, position_of
from pelton.planner.binder.statement.declarations import (
    bind_constraints,
    checked_positions,
    declared_field,
    with_default,
    with_written_type,
)
from pelton.planner.binder.statement.struct_fields import altered_struct
from pelton.planner.binder.statement.targets import Target, refuse_subqueries
from pelton.planner.errors import CatalogException
from pelton.planner.logical.building import projected
from pelton.planner.logical.catalog import Constraints, View
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.logical.statements import AlterTable, Nothing, Query, RenameView, Statement
from pelton.planner.logical.tables import Field
from pelton.planner.parser import syntax
from pelton.planner.parser.errors import error_at, not_supported
from pelton.planner.parser.tree import Node


def bind_alteration(node: Node, scope: Scope) -> Statement:
    catalog = scope.context.catalog
    name = changed_name(node.this, catalog)
    is_own = catalog.holds(name, "table")
    if node.args["if_exists"] and not is_own:
        return Nothing()
    view = catalog.relation(name) if is_own else None
    if isinstance(view, View) and node.args["action"] == "RENAME TO":
        return RenameView(name, _renamed(name, node, scope))
    if node.args["kind"] == "VIEW":
        raise error_at(node.this, f'"{name}" is not a view that CREATE VIEW made', CatalogException)
    with beside(name, catalog):
        return _Alteration(node, scope).bound()


def _renamed(name: str, node: Node, scope: Scope) -> str:
    catalog, new = scope.context.catalog, node.args["to"]
    return unmistakable(qualified(split_name(name, catalog)[0], new.name), new, catalog)


class _Alteration:
    def __init__(self, node: Node, scope: Scope) -> None:
        self._node, self._scope, self._target = node, scope, Target(node, scope)
        table = self._target.table
        self._name, self._fields, self._rows = table.name, list(table.fields), self._target.read()
        self._constraints = replace(self._target.constraints, indexed=())
        self._sources: list[int | None] = list(range(len(self._fields)))
        self._computed: Expr | None = None

    def bound(self) -> Statement:
        node, table = self._node, self._target.table
        action, path = node.args["action"], node.args.get("path") or []
        if len(path) > 1:
            self._alter_struct()
        elif node.args.get("is_optional") and self._has_column(path[0].name) == (action == "ADD COLUMN"):
            return Nothing()
        else:
            _ACTIONS[action](self)
        query = self._computed and Query(projected(self._rows.plan, [self._computed]), ("value",), table)
        is_light = action in ("ADD COLUMN", "SET DEFAULT", "DROP DEFAULT")
        fields, sources = tuple(self._fields), tuple(self._sources)
        return AlterTable(table, self._name, fields, sources, self._constraints, query or None, is_light)

    @property
    def _position(self) -> int:
        return position_of(self._node.args["path"][0], self._target.names)

    def rename_table(self) -> None:
        old, self._name = self._name.lower(), _renamed(self._name, self._node, self._scope)
        references = self._constraints.foreign_keys
        own = tuple(
            each._replace(table=self._name) if each.table.lower() == old else each for each in references
        )
        self._constraints = replace(self._constraints, foreign_keys=own)

    def rename_column(self) -> None:
        position, new = self._position, self._node.args["to"]
        self._check_unreferring(position, "renamed")
        if new.name.lower() != self._fields[position].name.lower():
            self._check_new(new)
        before = list(self._fields)
        self._fields[position] = replace(before[position], name=new.name)

        def renamed(written: object) -> Node:
            assert isinstance(written, Node)
            result = written.copy()
            for column in result.find_all(syntax.Column):
                if column.parts[0].name.lower() == before[position].name.lower():
                    column.parts[0].replace(new.copy())
            if checked_positions(result, self._fields, self._scope) != checked_positions(
                written, before, self._scope
            ):
                raise not_supported(new, "Giving a column the name of a lambda's parameter in a CHECK")
            return result

        self._constraints = replace(self._constraints, checks=tuple(map(renamed, self._constraints.checks)))
        self._fields = [
            replace(f, formula=f.formula._replace(expression=renamed(f.formula.expression)))
            if f.formula
            else f
            for f in self._fields
        ]

    def add_column(self) -> None:
        (column,) = self._node.args["columns"]
        if column.args.get("formula"):
            raise not_supported(column, "Adding a generated column")
        if not column.args.get("kind"):
            raise error_at(column.this, "Syntax error: a new column needs a type")
        self._check_new(column.this)
        self._fields.append(field := declared_field(column, self._scope))
        self._sources.append(None)
        self._constraints = with_written_type(self._constraints, len(self._fields) - 1, column.args["kind"])
        self.add_constraints()
        default = dict(self._constraints.defaults).get(len(self._fields) - 1)
        scope = self._scope.nested(Names(), "DEFAULT")
        value = bind_expression(default, scope) if isinstance(default, Node) else Literal(None, field.type)
        self._computed = cast(value, field.type)

    def add_constraints(self) -> None:
        nodes = self._node.args.get("constraints") or ()
        for each in nodes:
            if each.args["kind"] in ("CHECK", "FOREIGN KEY"):
                raise not_supported(each, f"Adding a {each.args['kind']} to a table")
        self._constraints = bind_constraints(nodes, self._name, self._fields, self._scope, self._constraints)

    def drop_column(self) -> None:
        position, constraints = self._position, self._constraints
        self._check_unkeyed(position, "dropped")
        dropped = {position}
        while dependent := self._generated_from(dropped):
            if not self._node.args["cascade"]:
                raise self._refusal("dropped", f'"{self._fields[dependent[0]].name}" is generated from it')
            dropped.update(dependent)
        checked = [self._named_by(check) for check in constraints.checks]
        if any(position in named and len(named) > 1 for named in checked):
            raise self._refusal("dropped", "a CHECK names it with another column")
        kept = [at for at in range(len(self._fields)) if at not in dropped]
        if all(self._fields[at].formula for at in kept):
            raise self._refusal("dropped", "it is the only one that is stored")
        self._fields, self._sources = [self._fields[at] for at in kept], list(kept)
        stays = [position not in named for named in checked]
        remaining = replace(
            constraints,
            checks=tuple(compress(constraints.checks, stays)),
            check_names=tuple(compress(constraints.check_names, stays)),
        )
        self._constraints = _renumbered(remaining, kept, self._name)

    def set_type(self) -> None:
        position, (column,), written = self._position, self._node.args["columns"], self._node.args["value"]
        self._check_convertible(position)
        value = self._rows.names.entries[position].value
        if written:
            value = bind_expression(written, self._scope.nested(self._rows.names, "USING"))
            refuse_subqueries(written, [value], "USING")
        elif not column.args["kind"]:
            raise error_at(self._node, "Syntax error: a column's new type needs a name, or USING")
        field = declared_field(column, self._scope) if column.args["kind"] else Field("", value.type)
        self._recompute(position, field, cast(value, field.type), column.args["kind"])

    def set_default(self) -> None:
        self._check_stored(self._position)
        self._constraints = with_default(
            self._constraints, self._position, self._node.args["value"], self._scope
        )

    def set_required(self) -> None:
        self._check_stored(self._position)
        self._constraints = replace(self._constraints, required=self._constraints.required | {self._position})

    def drop_required(self) -> None:
        self._check_stored(self._position)
        if self._position in self._constraints.primary_key:
            raise self._refusal("NULL", "it is in the primary key")
        self._constraints = replace(self._constraints, required=self._constraints.required - {self._position})

    def _alter_struct(self) -> None:
        position = self._position
        self._check_convertible(position)
        value = altered_struct(self._node, self._rows.plan.columns[position], self._scope)
        self._recompute(position, Field("", value.type), value, None)

    def _recompute(self, position: int, field: Field, value: Expr, written_type: Node | None) -> None:
        self._constraints = with_written_type(self._constraints, position, written_type)
        self._fields[position] = replace(field, name=self._fields[position].name)
        self._sources[position], self._computed = None, value

    def _has_column(self, name: str) -> bool:
        return any(field.name.lower() == name.lower() for field in self._fields)

    def _named_by(self, written: object) -> list[int]:
        assert isinstance(written, Node)
        return checked_positions(written, self._target.table.fields, self._scope)

    def _generated_from(self, positions: Collection[int]) -> list[int]:
        return [
            at
            for at, field in enumerate(self._fields)
            if field.formula
            and at not in positions
            and set(positions) & set(self._named_by(field.formula.expression))
        ]

    def _check_new(self, name: Node) -> None:
        if self._has_column(name.name):
            raise error_at(name, f'The table has a column "{name.name}" already', CatalogException)

    def _check_stored(self, position: int) -> None:
        if self._fields[position].formula:
            raise self._refusal("altered so", "it is generated")

    def _check_unreferring(self, position: int, change: str) -> None:
        if any(position in each.columns for each in self._constraints.foreign_keys):
            raise self._refusal(change, "it is in a foreign key")

    def _check_unkeyed(self, position: int, change: str) -> None:
        self._check_unreferring(position, change)
        if any(position in key for key in self._constraints.keys):
            raise self._refusal(change, "it is in a PRIMARY KEY or UNIQUE key")

    def _check_convertible(self, position: int) -> None:
        change = "given another type"
        self._check_stored(position)
        self._check_unkeyed(position, change)
        if self._generated_from([position]) or any(
            position in self._named_by(c) for c in self._constraints.checks
        ):
            raise self._refusal(change, "a CHECK or a generated column names it")

    def _refusal(self, change: str, reason: str) -> Exception:
        column = self._node.args["path"][0]
        return error_at(
            column, f'The column "{column.name}" can\'t be {change}, since {reason}', CatalogException
        )


_ACTIONS: dict[str, Callable[[_Alteration], None]] = {
    "RENAME TO": _Alteration.rename_table,
    "RENAME COLUMN": _Alteration.rename_column,
    "ADD COLUMN": _Alteration.add_column,
    "ADD CONSTRAINT": _Alteration.add_constraints,
    "DROP COLUMN": _Alteration.drop_column,
    "SET TYPE": _Alteration.set_type,
    "SET DEFAULT": _Alteration.set_default,
    "DROP DEFAULT": _Alteration.set_default,
    "SET NOT NULL": _Alteration.set_required,
    "DROP NOT NULL": _Alteration.drop_required,
}


def _renumbered(constraints: Constraints, kept: list[int], name: str) -> Constraints:
    """Restate the constraints of the table `name`, which keeps only the columns at these positions."""

    def moved(positions: Collection[int]) -> tuple[int, ...]:
        return tuple(kept.index(at) for at in positions if at in kept)

    return replace(
        constraints,
        defaults=tuple((kept.index(at), value) for at, value in constraints.defaults if at in kept),
        written_types=tuple((kept.index(at), type) for at, type in constraints.written_types if at in kept),
        required=frozenset(moved(constraints.required)),
        keys=tuple(map(moved, constraints.keys)),
        primary_key=moved(constraints.primary_key),
        foreign_keys=tuple(
            each._replace(
                columns=moved(each.columns),
                key=moved(each.key) if each.table.lower() == name.lower() else each.key,
            )
            for each in constraints.foreign_keys
        ),
    )
