"""A table's columns and constraints, as CREATE TABLE and ALTER TABLE declare them."""

from pelton.planner.parser import syntax
from pelton.planner.parser.cursor import Cursor, Level
from pelton.planner.parser.expression.type_names import type_name
from pelton.planner.parser.names import collation_name, name, object_name
from pelton.planner.parser.tree import Node

CONSTRAINTS = ("CONSTRAINT", "PRIMARY KEY", "UNIQUE", "CHECK", "FOREIGN KEY")
_FORMULAS = ("AS", "GENERATED")


def add_element(cursor: Cursor, table: Node) -> None:
    """Give `table` a column with its constraints, or a constraint of its own."""
    if cursor.word in CONSTRAINTS:
        add_constraint(cursor, table, None)
    else:
        add_column(cursor, table, name(cursor))


def add_column(cursor: Cursor, table: Node, label: Node) -> None:
    """Read what follows a column's name."""
    column = syntax.Declaration(this=label)
    table.append("columns", column)
    if not _is_after_column(cursor) and cursor.word not in _FORMULAS:
        column.set("kind", type_name(cursor))
    if cursor.word in _FORMULAS:
        column.set("formula", _formula(cursor))
    while not _is_after_column(cursor):
        if cursor.accept("COLLATE"):
            column.set("collation", collation_name(cursor))
        else:
            add_constraint(cursor, table, label)


def _is_after_column(cursor: Cursor) -> bool:
    return cursor.word in (",", ")") or cursor.is_at_end


def _formula(cursor: Cursor) -> Node:
    if cursor.accept("GENERATED") and not cursor.accept("ALWAYS"):
        cursor.refuse("An identity column")
    cursor.expect("AS")
    if cursor.word == "IDENTITY":
        cursor.refuse("An identity column")
    formula = cursor.enclosed(Cursor.expression)
    if cursor.word == "STORED":
        cursor.refuse("A STORED generated column")
    cursor.accept("VIRTUAL")
    return formula


def add_constraint(cursor: Cursor, table: Node, column: Node | None) -> None:
    """Give `table` a constraint on `column`, or else on the whole of it."""
    label = name(cursor).name if cursor.accept("CONSTRAINT") else None
    if column and cursor.accept_phrase("USING", "COMPRESSION"):  # It changes no value.
        name(cursor)
        return
    own = ("NOT", "NULL", "DEFAULT", "REFERENCES") if column else ("FOREIGN KEY",)
    kind = cursor.expect("PRIMARY KEY", "UNIQUE", "CHECK", *own)
    constraint = syntax.Constraint(kind=kind, label=label, expressions=[column.copy()] if column else None)
    if kind == "NOT":
        constraint.set("kind", f"NOT {cursor.expect('NULL')}")
    elif kind == "DEFAULT":
        constraint.set("this", cursor.expression(Level.OTHER))
    elif kind == "CHECK":
        constraint.set("this", cursor.enclosed(Cursor.expression))
    elif not column:
        constraint.set("expressions", cursor.bracketed(name))
    if kind == "REFERENCES" or (kind == "FOREIGN KEY" and cursor.expect("REFERENCES")):
        _add_reference(cursor, constraint)
    constraint.place = cursor.last_place
    table.append("constraints", constraint)


def _add_reference(cursor: Cursor, constraint: Node) -> None:
    constraint.set("kind", "FOREIGN KEY")
    constraint.set("table", object_name(cursor))
    constraint.set("key", cursor.bracketed(name) if cursor.word == "(" else None)
    cursor.accept_phrase("MATCH", "SIMPLE")
    while cursor.accept("ON"):
        cursor.expect("DELETE", "UPDATE")
        if not cursor.accept("RESTRICT") and not cursor.accept_phrase("NO", "ACTION"):
            cursor.refuse("A foreign key that cascades, or that sets a value,")
