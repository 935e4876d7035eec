"""What follows TABLESAMPLE or USING SAMPLE."""

from pelton.planner.parser import syntax
from pelton.planner.parser.cursor import Cursor
from pelton.planner.parser.expression.literals import literal
from pelton.planner.parser.names import is_at_call, name
from pelton.planner.parser.tree import Node


def sample(cursor: Cursor) -> Node:
    node = syntax.Sample(cursor.last_place)
    if is_at_call(cursor):
        node.set("method", name(cursor).name.lower())
    is_bracketed = cursor.accept("(")
    node.set("this", literal(cursor))
    node.set("is_percentage", cursor.accept("%", "PERCENT", "ROWS") in ("%", "PERCENT"))
    if is_bracketed:
        cursor.expect(")")
    elif cursor.accept("("):
        node.set("method", name(cursor).name.lower())
        node.set("seed", cursor.expression() if cursor.accept(",") else None)
        cursor.expect(")")
    if cursor.accept("REPEATABLE"):
        node.set("seed", cursor.enclosed(Cursor.expression))
    return node
