"""Parsing a part of a query on its own, so that it can go into a larger text and can't break out of it."""

from collections.abc import Mapping
from typing import NamedTuple

from pelton.planner.common.nesting import allowing_deep_nesting
from pelton.planner.errors import InvalidInputException, ParserException
from pelton.planner.parser.cursor import Cursor, Rule
from pelton.planner.parser.expression.expressions import expression
from pelton.planner.parser.expression.ordering import sort_key
from pelton.planner.parser.expression.type_names import type_name
from pelton.planner.parser.expression.windows import window
from pelton.planner.parser.names import aliased, object_name
from pelton.planner.parser.query.queries import query
from pelton.planner.parser.query.selects import group_key
from pelton.planner.parser.tokens import tokenize
from pelton.planner.parser.tree import Node


class Fragment(NamedTuple):
    """An item's tree, and its text from its first token to its last, so that no comment trails."""

    node: Node
    text: str


def _or_all(rule: Rule[Node]) -> Rule[Node]:
    def item(cursor: Cursor) -> Node:
        if not cursor.accept("ALL"):
            return rule(cursor)
        cursor.accept("ASC", "DESC")
        if cursor.accept("NULLS"):
            cursor.expect("FIRST", "LAST")
        return Node()

    return item


def _over(cursor: Cursor) -> Node:
    cursor.expect("OVER")
    return window(cursor)


_RULES: Mapping[str, Rule[Node]] = {
    "expression": Cursor.expression,
    "select list": aliased,
    "sort key": _or_all(sort_key),
    "group key": _or_all(group_key),
    "name": object_name,
    "type": type_name,
    "window": _over,
}


@allowing_deep_nesting
def fragments(text: str, kind: str) -> list[Fragment]:
    """The items of one kind that `text` lists.

    >>> [item.text for item in fragments("f(a, b) AS c, 1 -- one", "select list")]
    ['f(a, b) AS c', '1']
    """
    if not isinstance(text, str):
        raise InvalidInputException(f"Expected a {kind} as SQL text, not {text!r}")
    if not (tokens := tokenize(text)):
        raise ParserException(f"Expected a {kind}, but the text is empty")

    def item(cursor: Cursor) -> Fragment:
        start, node = cursor.token.start, _RULES[kind](cursor)
        return Fragment(node, text[start : cursor.peek(-1).end])

    cursor = Cursor(tokens, text, expression, query)
    items = cursor.listed(item)
    cursor.expect_end()
    return items


def fragment(text: str, kind: str) -> Fragment:
    first, *rest = fragments(text, kind)
    if rest:
        raise ParserException(f"Expected a single {kind}, but {text!r} has {1 + len(rest)}")
    return first
