"""The parts of CREATE SEQUENCE and ALTER SEQUENCE that follow the name."""

from pelton.planner.errors import ParserException
from pelton.planner.parser import syntax
from pelton.planner.parser.cursor import Cursor
from pelton.planner.parser.errors import error_at
from pelton.planner.parser.names import object_name
from pelton.planner.parser.tokens import Kind
from pelton.planner.parser.tree import Node

_FILLERS = {"START": "WITH", "INCREMENT": "BY"}


def sequence_options(cursor: Cursor, node: Node) -> dict[str, int | None]:
    """Read the options. One that follows NO is None, and CYCLE is 1."""
    options: dict[str, int | None] = {}
    while not cursor.is_at_end:
        is_negated = cursor.accept("NO")
        word = cursor.expect("MINVALUE", "MAXVALUE", "CYCLE", *(() if is_negated else _FILLERS))
        if word in options:
            raise error_at(node, f"{word} is given twice", ParserException)
        if word in _FILLERS:
            cursor.accept(_FILLERS[word])
        options[word] = None if is_negated else 1 if word == "CYCLE" else _whole_number(cursor)
    return options


def alter_sequence(cursor: Cursor) -> Node:
    node = syntax.Sequencing(cursor.last_place, if_exists=cursor.accept_phrase("IF", "EXISTS"))
    node.set("this", object_name(cursor))
    if not cursor.accept_phrase("OWNED", "BY"):
        cursor.refuse("ALTER SEQUENCE other than OWNED BY")
    node.set("owner", object_name(cursor))
    return node


def _whole_number(cursor: Cursor) -> int:
    sign, token = -1 if cursor.accept("-", "+") == "-" else 1, cursor.token
    if token.kind is not Kind.NUMBER or not token.text.isdecimal() or len(token.text) > 40:
        cursor.fail()
    return sign * int(cursor.advance().text)
