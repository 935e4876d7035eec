"""A window's partitions, order and frame."""

from pelton.planner.parser import syntax
from pelton.planner.parser.cursor import Cursor
from pelton.planner.parser.expression.ordering import order_by
from pelton.planner.parser.names import name
from pelton.planner.parser.tree import Node

_FRAME_UNITS = ("ROWS", "RANGE", "GROUPS")


def named_window(cursor: Cursor) -> Node:
    """Read one definition of a WINDOW clause."""
    alias = name(cursor)
    cursor.expect("AS")
    return syntax.Alias(this=window(cursor), alias=alias)


def window(cursor: Cursor) -> Node:
    node = syntax.Over(cursor.token.start)
    cursor.expect("(")
    if cursor.word not in ("PARTITION BY", "ORDER BY", *_FRAME_UNITS, ")"):
        node.set("this", name(cursor))
    if cursor.accept("PARTITION BY"):
        node.set("partition", cursor.listed(Cursor.expression))
    node.set("order", order_by(cursor))
    if unit := cursor.accept(*_FRAME_UNITS):
        has_end = cursor.accept("BETWEEN")
        node.set("unit", unit)
        node.set("start", _bound(cursor))
        node.set("end", cursor.expect("AND") and _bound(cursor) if has_end else syntax.Bound(side="CURRENT"))
        if cursor.accept("EXCLUDE"):
            excluded = cursor.expect("CURRENT", "GROUP", "TIES", "NO")
            if last := {"CURRENT": "ROW", "NO": "OTHERS"}.get(excluded):
                excluded += f" {cursor.expect(last)}"
            node.set("exclude", excluded)
    cursor.expect(")")
    return node


def _bound(cursor: Cursor) -> Node:
    if cursor.accept_phrase("CURRENT", "ROW"):
        return syntax.Bound(side="CURRENT")
    distance = None if cursor.accept("UNBOUNDED") else cursor.expression()
    return syntax.Bound(this=distance, side=cursor.expect("PRECEDING", "FOLLOWING"))
