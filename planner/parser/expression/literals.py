"""Numbers, strings, parameters, and constants that follow the name of their type."""

import re

from pelton.planner.parser import syntax
from pelton.planner.parser.cursor import Cursor
from pelton.planner.parser.expression.brackets import bracketed_value
from pelton.planner.parser.expression.intervals import UNIT_SPELLINGS, interval_node
from pelton.planner.parser.expression.type_names import SECOND_WORDS, type_name
from pelton.planner.parser.shapes import cast_node, string_node
from pelton.planner.parser.tokens import Kind
from pelton.planner.parser.tree import Node


def literal(cursor: Cursor) -> Node:
    """Read a string, a number or a parameter. A number keeps its spelling, which shows in a column's name."""
    first = cursor.token
    if first.kind is Kind.STRING:
        return syntax.Literal(first.start, this=cursor.advance().text, is_string=True)
    if first.kind is Kind.PARAMETER:
        return syntax.Parameter(first.start, this=cursor.advance().text)
    cursor.accept(".")
    if cursor.token.kind is not Kind.NUMBER:
        cursor.fail()
    return syntax.Literal(first.start, this=cursor.text[first.start : cursor.advance().end], is_string=False)


def is_at_interval(cursor: Cursor) -> bool:
    following = cursor.peek()
    return cursor.word == "INTERVAL" and (
        following.kind in (Kind.STRING, Kind.NUMBER) or following.word == "("
    )


def interval(cursor: Cursor) -> Node:
    cursor.expect("INTERVAL")
    count = bracketed_value(cursor) if cursor.word == "(" else literal(cursor)
    unit = cursor.accept(*UNIT_SPELLINGS)
    return interval_node(count, unit) if unit else cast_node(count, "INTERVAL")


def is_at_typed_literal(cursor: Cursor) -> bool:
    """Whether a string follows this word and any modifiers, as in `DECIMAL(4, 2) '1'`."""
    distance = 2 if cursor.peek().word in SECOND_WORDS else 1
    if cursor.peek(distance).word == "(":
        distance += 1
        while cursor.peek(distance).kind is Kind.NUMBER or cursor.peek(distance).word == ",":
            distance += 1
        if cursor.peek(distance).word != ")":
            return False
        distance += 1
    following = cursor.peek(distance)
    if following.word in ("WITH", "WITHOUT"):
        return cursor.word in ("TIME", "TIMESTAMP") and cursor.peek(distance + 1).word == "TIME"
    return following.kind is Kind.STRING


def typed_literal(cursor: Cursor) -> Node:
    if cursor.word in ("X", "B") and cursor.peek().start == cursor.token.end:
        return _hexadecimal(cursor) if cursor.word == "X" else _binary(cursor)
    written = type_name(cursor)
    return syntax.Cast(this=literal(cursor), to=written)


def _binary(cursor: Cursor) -> Node:
    cursor.advance()
    return cast_node(literal(cursor), "BIT")


def _hexadecimal(cursor: Cursor) -> Node:
    cursor.advance()
    if cursor.token.kind is not Kind.STRING or not re.fullmatch("([0-9a-fA-F]{2})*", cursor.token.text):
        cursor.fail()
    return cast_node(string_node(re.sub("(..)", r"\\x\1", cursor.advance().text)), "BLOB")
