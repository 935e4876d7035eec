"""What stands in round brackets, which may be a query, a row or one expression."""

from pelton.planner.parser import syntax
from pelton.planner.parser.cursor import Cursor
from pelton.planner.parser.tree import Node

DESCRIPTIONS = ("DESCRIBE", "DESC", "SHOW", "SUMMARIZE")
PIVOTS, UNPIVOTS = ("PIVOT", "PIVOT_WIDER"), ("UNPIVOT", "PIVOT_LONGER")
_AFTER_QUERIES = ("UNION", "INTERSECT", "EXCEPT", "ORDER BY", "LIMIT", "OFFSET", "FETCH")


def is_at_query(cursor: Cursor, distance: int = 0) -> bool:
    """Whether a query starts at this distance, other than one in brackets."""
    word = cursor.peek(distance).word
    if word == "VALUES":  # It can be a column's name.
        return cursor.peek(distance + 1).word == "("
    return word in ("SELECT", "FROM", "WITH", "TABLE", *DESCRIPTIONS, *PIVOTS, *UNPIVOTS)


def may_be_at_query(cursor: Cursor, distance: int = 0) -> bool:
    return cursor.peek(distance).word == "(" or is_at_query(cursor, distance)


def subquery(cursor: Cursor) -> Node:
    return syntax.Subquery(this=cursor.enclosed(Cursor.query))


def continued(cursor: Cursor, first: Node) -> Node:
    """Read on if `first` turns out to begin a query, as in `((SELECT 1) UNION SELECT 2)`."""
    if type(first) is syntax.Subquery and cursor.word in _AFTER_QUERIES and len(first.args) == 1:
        return syntax.Subquery(this=cursor.query(first))
    return first


def bracketed_values(cursor: Cursor) -> tuple[list[Node], bool]:
    """Read the expressions in brackets, or the one Subquery, and whether they are written as a row."""
    if is_at_query(cursor, 1):
        return [subquery(cursor)], False
    cursor.expect("(")
    if cursor.accept(")"):
        return [], True
    first = continued(cursor, cursor.expression())
    if cursor.expect(")", ",") == ")":
        return [first], False
    return [first, *cursor.listed_until(")", Cursor.expression)], True


def bracketed_value(cursor: Cursor) -> Node:
    """Read a value in brackets. Those around one expression leave no node."""
    values, is_row = bracketed_values(cursor)
    return syntax.Tuple(expressions=values) if is_row else values[0]
