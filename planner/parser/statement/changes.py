"""INSERT, UPDATE, DELETE and TRUNCATE."""

from pelton.planner.parser import syntax
from pelton.planner.parser.cursor import Cursor
from pelton.planner.parser.expression.brackets import may_be_at_query
from pelton.planner.parser.names import name, object_name, table_alias
from pelton.planner.parser.query.tables import joined_items
from pelton.planner.parser.shapes import is_row
from pelton.planner.parser.tree import Node

CHANGES = ("INSERT", "UPDATE", "DELETE", "TRUNCATE")


def change(cursor: Cursor) -> Node:
    kind = cursor.expect(*CHANGES)
    node = syntax.Changing(cursor.last_place, kind="DELETE" if kind == "TRUNCATE" else kind)
    if kind == "INSERT":
        _add_insertion(cursor, node)
    elif kind == "TRUNCATE":
        cursor.accept("TABLE")
        node.set("this", object_name(cursor))
    else:
        _add_alteration(cursor, node, kind)
    if cursor.word in ("RETURNING", "ON"):
        cursor.refuse("RETURNING" if cursor.word == "RETURNING" else "ON CONFLICT")
    return node


def _add_insertion(cursor: Cursor, node: Node) -> None:
    if cursor.word == "OR":
        cursor.refuse(f"INSERT OR {cursor.peek().word}")
    cursor.expect("INTO")
    node.set("this", object_name(cursor))
    if cursor.accept("AS"):
        name(cursor)
    if cursor.accept("BY"):
        node.set("by_name", cursor.expect("NAME", "POSITION") == "NAME")
    if cursor.word == "(" and (cursor.peek(2).word in (",", ")") or not may_be_at_query(cursor, 1)):
        node.set("columns", cursor.bracketed(name))
    if not cursor.accept_phrase("DEFAULT", "VALUES"):
        node.set("query", cursor.query())


def _add_alteration(cursor: Cursor, node: Node, kind: str) -> None:
    if kind == "DELETE":
        cursor.expect("FROM")
    node.set("this", object_name(cursor))
    node.this.set("alias", None if cursor.word == "SET" else table_alias(cursor))
    if kind == "UPDATE":
        cursor.expect("SET")
        cursor.listed(lambda _: _add_assignment(cursor, node))
    if cursor.accept("FROM" if kind == "UPDATE" else "USING"):
        node.set("from_", joined_items(cursor))
    node.set("where", cursor.expression() if cursor.accept("WHERE") else None)


def _add_assignment(cursor: Cursor, node: Node) -> None:
    columns = cursor.one_or_bracketed(name)
    cursor.expect("=")
    value = cursor.expression()
    if len(columns) > 1 and not (is_row(value) and len(value.expressions) == len(columns)):
        cursor.refuse("Setting several columns from other than a row of as many values")
    for column, part in zip(columns, value.expressions if len(columns) > 1 else [value], strict=True):
        node.append("columns", column)
        node.append("expressions", part)
