"""Parsing a whole text: a script of statements, or the name of a type."""

from dataclasses import dataclass
from itertools import groupby

from pelton.planner.common.nesting import allowing_deep_nesting
from pelton.planner.errors import ParserException, ProgrammingError
from pelton.planner.parser import syntax
from pelton.planner.parser.cursor import Cursor
from pelton.planner.parser.expression.expressions import expression
from pelton.planner.parser.expression.type_names import type_name
from pelton.planner.parser.query.named_windows import spell_out_windows
from pelton.planner.parser.query.queries import query
from pelton.planner.parser.tokens import Token, name_parameters, tokenize
from pelton.planner.parser.tree import Node


@dataclass(frozen=True, eq=False)
class Parsed:
    """One statement, which can be bound any number of times. `?` is named by its position, from 1."""

    node: Node
    parameter_names: frozenset[str]
    text: str = ""

    @property
    def is_query(self) -> bool:
        is_run = type(self.node) is syntax.Explaining and self.node.args["analyze"]
        return not isinstance(self.node.this if is_run else self.node, syntax.Command)


@allowing_deep_nesting
def parse(text: str) -> list[Parsed]:
    """The statements of `text`.

    >>> [statement.is_query for statement in parse("SET workers = 2; SELECT 1;")]
    [False, True]
    """
    runs = groupby(tokenize(text), lambda token: token.word == ";")
    return [_parsed(list(tokens), text) for is_separator, tokens in runs if not is_separator]


def is_complete(text: str) -> bool:
    """Whether the text ends with a semicolon, outside quotes and comments.

    >>> is_complete("SELECT 1; -- done"), is_complete("SELECT ';")
    (True, False)
    """
    try:
        return [token.word for token in tokenize(text)[-1:]] == [";"]
    except ProgrammingError:
        return False


def parse_type(text: str) -> Node:
    """The type that `text` names, as a cast would."""
    try:
        cursor = Cursor(tokenize(text), text, expression, query)
        node = type_name(cursor)
        cursor.accept(";")
        cursor.expect_end()
    except ProgrammingError:
        raise ParserException(f"{text!r} is not the name of a type") from None
    return node


def _statement(cursor: Cursor) -> Node:
    from pelton.planner.parser.statement.statements import statement

    return statement(cursor)


def _parsed(tokens: list[Token], text: str) -> Parsed:
    names = name_parameters(tokens)
    cursor = Cursor(tokens, text, expression, query)
    node = query(cursor) if cursor.word in ("SELECT", "FROM") else _statement(cursor)
    cursor.expect_end()
    node.source = text
    if any(token.word == "OVER" for token in tokens):
        spell_out_windows(node)
    if type(node) is syntax.Preparing:  # Their values come with EXECUTE.
        node.set("parameters", names)
        names = frozenset()
    return Parsed(node, names, text[tokens[0].start : tokens[-1].end])
