"""Calls of functions, with what aggregates and window functions add: DISTINCT, FILTER, OVER and the rest."""

from typing import Any

from pelton.planner.parser import syntax
from pelton.planner.parser.cursor import Cursor
from pelton.planner.parser.expression.ordering import order_by
from pelton.planner.parser.expression.windows import window
from pelton.planner.parser.names import name
from pelton.planner.parser.tree import Node


def call(cursor: Cursor) -> Node:
    """Read a Call, which is within a Modified if it has more than arguments."""
    node = syntax.Call(cursor.token.start, this=name(cursor).name, expressions=[])
    cursor.expect("(")
    modifiers: dict[str, Any] = {"distinct": cursor.accept("DISTINCT", "ALL") == "DISTINCT"}
    while cursor.word not in (")", "ORDER BY"):
        node.append("expressions", argument(cursor))
        if not cursor.accept(","):
            break
    modifiers["order"] = order_by(cursor)
    if nulls := cursor.accept("IGNORE", "RESPECT"):
        cursor.expect("NULLS")
        modifiers["nulls"] = nulls
    cursor.expect(")")
    if cursor.accept_phrase("WITHIN", "GROUP"):
        modifiers["within"] = cursor.enclosed(order_by) or cursor.fail()
    if cursor.accept_phrase("FILTER", "("):
        cursor.accept("WHERE")
        modifiers["filter"] = cursor.expression()
        cursor.expect(")")
    if cursor.word == "EXPORT_STATE":
        cursor.refuse("EXPORT_STATE")
    if cursor.accept("OVER"):
        is_spelt_out = cursor.word == "("
        modifiers["over"] = window(cursor) if is_spelt_out else syntax.Over(this=name(cursor), is_bare=True)
    return syntax.Modified(**modifiers, this=node) if any(modifiers.values()) else node


def argument(cursor: Cursor) -> Node:
    if cursor.is_at("(", "LAMBDA"):
        return cursor.enclosed(argument)
    if cursor.accept("LAMBDA"):
        parameters = cursor.listed_until(":", name)
        return syntax.Lambda(this=cursor.expression(), expressions=parameters)
    if cursor.peek().word not in (":=", "=>"):
        return cursor.expression()
    label = name(cursor)
    cursor.advance()
    is_lambda = cursor.word == "LAMBDA"
    return syntax.NamedArgument(this=label, expression=argument(cursor) if is_lambda else cursor.expression())
