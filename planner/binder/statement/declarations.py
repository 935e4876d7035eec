"""A created table's columns, defaults and constraints."""

from collections.abc import Sequence
from dataclasses import replace

from pelton.planner.binder.expression.expressions import bind_expression
from pelton.planner.binder.function.sequences import drawn_sequence, pinned
from pelton.planner.binder.scope.collations import named_collation
from pelton.planner.binder.scope.schemas import changed_name, qualified, split_name
from pelton.planner.binder.scope.scopes import Names, Scope, position_of
from pelton.planner.binder.statement.targets import refuse_subqueries
from pelton.planner.binder.syntax.type_names import bind_type
from pelton.planner.binder.table.generated_columns import column_values
from pelton.planner.errors import ParserException
from pelton.planner.logical.building import columns_of
from pelton.planner.logical.catalog import Constraints, ForeignKey, View
from pelton.planner.logical.expressions import Expr
from pelton.planner.logical.tables import Field, Formula
from pelton.planner.parser.errors import error_at
from pelton.planner.parser.tree import Node
from pelton.planner.types import NULL, VARCHAR


def declared_field(node: Node, scope: Scope) -> Field:
    """A column as it is declared. A generated one may have no type yet."""
    written, collation = node.args.get("kind"), node.args.get("collation")
    type = written and bind_type(written, scope.context.catalog)
    if formula := node.args.get("formula"):
        if collation:
            raise error_at(collation, "A generated column can't have a collation")
        return Field(node.name, NULL, formula=Formula(formula, type))
    assert type
    if collation and type is not VARCHAR:
        raise error_at(collation, f"COLLATE applies only to VARCHAR, not {type}", ParserException)
    return Field(node.name, type, collation=named_collation(collation) if collation else "")


def declared_fields(table: Node, nodes: Sequence[Node], scope: Scope) -> tuple[Field, ...]:
    fields = [declared_field(node, scope) for node in nodes]
    if all(field.formula for field in fields):
        raise error_at(table, "A table needs a column that isn't generated")
    values = column_values(fields, columns_of(fields), scope.context)
    return tuple(
        replace(field, formula=field.formula._replace(type=value.type)) if field.formula else field
        for field, value in zip(fields, values, strict=True)
    )


def bind_constraints(
    nodes: Sequence[Node], name: str, fields: Sequence[Field], scope: Scope, found: Constraints
) -> Constraints:
    """Add constraints to those `found` so far. Foreign keys come last, since they may name its own keys."""
    for node in sorted(nodes, key=lambda node: node.args["kind"] == "FOREIGN KEY"):
        kind, value, positions = node.args["kind"], node.this, _positions(node.expressions, fields)
        label = node.args.get("label")
        if kind == "CHECK":
            positions = tuple(checked_positions(value, fields, scope))
            found = replace(found, checks=(*found.checks, value), check_names=(*found.check_names, label))
        if any(fields[at].formula for at in positions):
            raise error_at(node, f"A generated column can't have {kind}")
        if kind == "DEFAULT":
            found = with_default(found, positions[0], value, scope)
        if kind == "PRIMARY KEY":
            if found.primary_key:
                raise error_at(node, "A table can have only one primary key")
            found = replace(found, primary_key=positions)
        if kind in ("PRIMARY KEY", "UNIQUE"):
            found = replace(found, keys=(*found.keys, positions), key_names=(*found.key_names, label))
        if kind in ("PRIMARY KEY", "NOT NULL"):
            found = replace(found, required=found.required.union(positions))
        if kind == "FOREIGN KEY":
            reference = _foreign_key(node, positions, name, fields, found, scope)
            references, names = (*found.foreign_keys, reference), (*found.foreign_key_names, label)
            found = replace(found, foreign_keys=references, foreign_key_names=names)
    return found


def with_default(constraints: Constraints, position: int, value: Node | None, scope: Scope) -> Constraints:
    value = value and pinned(value, scope)
    if value and not drawn_sequence(value):
        refuse_subqueries(value, [bind_expression(value, scope.nested(Names(), "DEFAULT"))], "DEFAULT")
    others = [(at, each) for at, each in constraints.defaults if at != position]
    return replace(constraints, defaults=(*others, *[(position, value)] * bool(value)))


def with_written_type(constraints: Constraints, position: int, written: Node | None) -> Constraints:
    others = [(at, each) for at, each in constraints.written_types if at != position]
    return replace(constraints, written_types=(*others, *[(position, written)] * bool(written)))


def checked_positions(check: Node, fields: Sequence[Field], scope: Scope) -> list[int]:
    """The positions of the columns that a CHECK, or a generated column's formula, names."""
    columns = columns_of([replace(f, type=f.formula.type or NULL) if f.formula else f for f in fields])
    names = Names.of_table("", [field.name for field in fields], columns)
    value: Expr = bind_expression(check, scope.nested(names, "CHECK"))
    refuse_subqueries(check, [value], "CHECK")
    return [at for at, column in enumerate(columns) if column in value.references]


def _positions(names: Sequence[Node], fields: Sequence[Field]) -> tuple[int, ...]:
    positions = tuple(position_of(name, [field.name for field in fields]) for name in names)
    if len(set(positions)) < len(positions):
        raise error_at(names[-1], "A key names a column twice")
    return positions


def _foreign_key(
    node: Node, columns: tuple[int, ...], name: str, fields: Sequence[Field], own: Constraints, scope: Scope
) -> ForeignKey:
    catalog, written = scope.context.catalog, node.args["table"]
    schema = split_name(name, catalog)[0]
    other = changed_name(written, catalog) if written.parts[1:] else qualified(schema, written.name)
    constraints: Constraints | None = own
    theirs = fields
    if other.lower() != name.lower():
        constraints, table = catalog.constraints(other), catalog.relation(other)
        theirs = () if table is None or isinstance(table, View) else table.fields
    if constraints is None or split_name(other, catalog)[0].lower() != schema.lower():
        raise error_at(written, f'A foreign key needs a table in its own schema, and "{other}" is none')
    named = _positions(node.args.get("key") or (), theirs) or constraints.primary_key
    key = next((key for key in constraints.keys if set(key) == set(named)), None)
    if key is None:
        raise error_at(written, f'"{other}" has no PRIMARY KEY or UNIQUE key for this foreign key')
    if len(columns) != len(key):
        raise error_at(node, f"A foreign key of {len(columns)} columns can't refer to a key of {len(key)}")
    columns = tuple(columns[named.index(at)] for at in key)
    for ours, wanted in ((fields[at], theirs[place]) for at, place in zip(columns, key, strict=True)):
        if ours.type is not wanted.type:
            raise error_at(
                node, f'"{ours.name}" is {ours.type}, but "{wanted.name}" of "{other}" is {wanted.type}'
            )
    return ForeignKey(columns, other, key)
