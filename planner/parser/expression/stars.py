"""`*`, with its EXCLUDE, REPLACE and RENAME."""

from pelton.planner.parser import syntax
from pelton.planner.parser.cursor import Cursor
from pelton.planner.parser.expression.brackets import may_be_at_query
from pelton.planner.parser.expression.calls import call
from pelton.planner.parser.names import dotted_name, name
from pelton.planner.parser.shapes import call_node
from pelton.planner.parser.tree import Node


def star(cursor: Cursor) -> Node:
    """Read what follows a `*`, which has been read itself."""
    node = syntax.Star(cursor.last_place)
    if cursor.is_at("COLUMNS", "("):
        return call_node("unpack", call(cursor))
    if cursor.word == "EXCLUDE" or (cursor.is_at("EXCEPT", "(") and not may_be_at_query(cursor, 2)):
        cursor.advance()
        node.set("exclude", cursor.one_or_bracketed(_column))
    if cursor.accept("REPLACE"):
        node.set("replace", cursor.one_or_bracketed(lambda _: _named(cursor, cursor.expression())))
    if cursor.accept("RENAME"):
        node.set("rename", cursor.one_or_bracketed(lambda _: _named(cursor, _column(cursor))))
    return node


def _column(cursor: Cursor) -> Node:
    parts = dotted_name(cursor)
    return syntax.Column(this=parts[-1], table=parts[-2] if len(parts) > 1 else None)


def _named(cursor: Cursor, node: Node) -> Node:
    cursor.expect("AS")
    return syntax.Alias(this=node, alias=name(cursor))
