"""Generated columns. A table stores only NULL for one, and each query computes its value."""

from collections.abc import Sequence

from pelton.planner.binder.scope.schemas import beside
from pelton.planner.binder.scope.scopes import Context, Names, Scope
from pelton.planner.binder.scope.subqueries import subqueries
from pelton.planner.errors import InvalidInputException
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Column, Expr
from pelton.planner.logical.tables import Field, Table
from pelton.planner.parser import syntax
from pelton.planner.parser.errors import error_at
from pelton.planner.parser.tree import Node


def table_values(table: Table, stored: Sequence[Column], context: Context) -> list[Expr]:
    """Do as `column_values`, with the macros of the table's own schema."""
    if not any(field.formula for field in table.fields):
        return list(stored)
    with beside(table.name, context.catalog):
        return column_values(table.fields, stored, context)


def column_values(fields: Sequence[Field], stored: Sequence[Column], context: Context) -> list[Expr]:
    """Return the value of each field, given the columns that are stored for them."""
    values: dict[int, Expr] = {at: stored[at] for at, field in enumerate(fields) if not field.formula}
    positions = {field.name.lower(): at for at, field in enumerate(fields)}

    def compute(position: int, waiting: tuple[int, ...]) -> None:
        formula = fields[position].formula
        assert formula and isinstance(formula.expression, Node)
        node = formula.expression
        if position in waiting:
            raise error_at(
                node,
                f'The generated column "{fields[position].name}" would depend on itself',
                InvalidInputException,
            )
        for name in (column.parts[0].name.lower() for column in node.find_all(syntax.Column)):
            if name in positions and positions[name] not in values:
                compute(positions[name], (*waiting, position))
        names = Names.of_table("", [fields[at].name for at in values], values.values())
        value = context.bind_expression(node, Scope(context, names=names, clause="A generated column"))
        if subqueries(value):
            raise error_at(node, "A generated column cannot contain subqueries")
        values[position] = cast(value, formula.type) if formula.type else value

    for position in range(len(fields)):
        if position not in values:
            compute(position, ())
    return [values[position] for position in range(len(fields))]
