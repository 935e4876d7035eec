"""COMMENT ON, after its first word."""

from pelton.planner.parser import syntax
from pelton.planner.parser.cursor import Cursor
from pelton.planner.parser.names import dotted_name, object_name, table_of
from pelton.planner.parser.statement.definitions import is_materialized, object_kind
from pelton.planner.parser.tokens import Kind
from pelton.planner.parser.tree import Node


def comment(cursor: Cursor) -> Node:
    node = syntax.Commenting(cursor.last_place)
    cursor.expect("ON")
    if cursor.word == "SCHEMA":
        cursor.refuse("COMMENT ON SCHEMA")
    if cursor.accept("COLUMN"):
        *table, column = dotted_name(cursor, len(syntax.COLUMN_PARTS))
        node.set("kind", "TABLE")
        node.set("this", table_of(table) if table else cursor.fail())
        node.set("column", column)
    else:
        is_materialized(cursor)
        kind = object_kind(cursor, "COMMENT ON")
        node.set("kind", kind + " TABLE" * bool(kind == "MACRO" and cursor.accept("TABLE")))
        node.set("this", object_name(cursor))
    cursor.expect("IS")
    if not cursor.accept("NULL"):
        node.set("text", cursor.advance().text if cursor.token.kind is Kind.STRING else cursor.fail())
    return node
