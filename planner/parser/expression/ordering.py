"""ORDER BY, in a query, a call or a window."""

from pelton.planner.parser import syntax
from pelton.planner.parser.cursor import Cursor
from pelton.planner.parser.tree import Node


def order_by(cursor: Cursor) -> Node | None:
    if not cursor.accept("ORDER BY"):
        return None
    if cursor.accept("ALL"):
        return syntax.Order(expressions=[_ordered(cursor, syntax.All(cursor.last_place))])
    return syntax.Order(expressions=cursor.listed(sort_key))


def sort_key(cursor: Cursor) -> Node:
    return _ordered(cursor, cursor.expression())


def _ordered(cursor: Cursor, key: Node) -> Node:
    direction = cursor.accept("ASC", "DESC")
    nulls_first = cursor.expect("FIRST", "LAST") == "FIRST" if cursor.accept("NULLS") else None
    return syntax.Ordered(this=key, desc=direction == "DESC" if direction else None, nulls_first=nulls_first)
