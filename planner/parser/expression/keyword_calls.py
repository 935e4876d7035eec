"""Calls that have keywords among their arguments. Most become the plain calls that DuckDB makes of them."""

from functools import partial

from pelton.planner.common.keywords import KEYWORDS
from pelton.planner.parser import syntax
from pelton.planner.parser.cursor import Cursor, Level, Rule
from pelton.planner.parser.expression.intervals import UNIT_SPELLINGS
from pelton.planner.parser.expression.type_names import type_name
from pelton.planner.parser.names import name
from pelton.planner.parser.shapes import call_node, cast_node, number_node, string_node
from pelton.planner.parser.tree import Node


def _cast(kind: type[syntax.Cast], cursor: Cursor) -> Node:
    operand = cursor.expression()
    cursor.expect("AS")
    return kind(this=operand, to=type_name(cursor))


def _extract(cursor: Cursor) -> Node:
    word, part = cursor.word, name(cursor).name
    if word.lower() in KEYWORDS:
        part = word if word in ("MILLISECONDS", "MICROSECONDS") else UNIT_SPELLINGS.get(word, word)
    cursor.expect("FROM")
    return call_node("date_part", string_node(part), cursor.expression())


def _overlay(cursor: Cursor) -> Node:
    arguments = cursor.listed(Cursor.expression)
    for keyword in ("PLACING", "FROM", "FOR"):
        if not cursor.accept(keyword):
            break
        arguments.append(cursor.expression())
    return call_node("overlay", *arguments)


def _position(cursor: Cursor) -> Node:
    needle = cursor.expression(Level.OTHER)
    cursor.expect("IN")
    return call_node("position", cursor.expression(), needle)


def _substring(cursor: Cursor) -> Node:
    arguments = cursor.listed(Cursor.expression)
    bounds: dict[str, Node] = {}
    while len(arguments) == 1 and (keyword := cursor.accept(*{"FROM", "FOR"}.difference(bounds))):
        bounds[keyword] = cursor.expression()
    if bounds:
        arguments.append(bounds.get("FROM") or number_node(1))
    if "FOR" in bounds:
        arguments.append(bounds["FOR"])
    return call_node("substring", *arguments)


def _trim(cursor: Cursor) -> Node:
    side = cursor.accept("LEADING", "TRAILING", "BOTH")
    arguments = [] if cursor.word == "FROM" else cursor.listed(Cursor.expression)
    if cursor.accept("FROM"):
        arguments = cursor.listed(Cursor.expression) + arguments
    return call_node({"LEADING": "ltrim", "TRAILING": "rtrim"}.get(side, "trim"), *arguments)


# Each rule reads what is between the brackets.
KEYWORD_CALLS: dict[str, Rule[Node]] = {
    "CAST": partial(_cast, syntax.Cast),
    "TRY_CAST": partial(_cast, syntax.TryCast),
    "DATE": lambda cursor: cast_node(cursor.expression(), "DATE"),
    "EXTRACT": _extract,
    "OVERLAY": _overlay,
    "POSITION": _position,
    "SUBSTRING": _substring,
    "TRIM": _trim,
}
