"""COPY ... TO and COPY ... FROM."""

from pelton.planner.parser import syntax
from pelton.planner.parser.cursor import Cursor
from pelton.planner.parser.expression.literals import literal
from pelton.planner.parser.names import name, object_name
from pelton.planner.parser.shapes import everything_of, string_node
from pelton.planner.parser.tokens import Kind
from pelton.planner.parser.tree import Node


def copy(cursor: Cursor) -> Node:
    """Read COPY, after its first word."""
    if cursor.word == "FROM":
        cursor.refuse("COPY FROM DATABASE")
    node = _subject(cursor)
    node.set("path", _path(cursor))
    cursor.accept("WITH")
    if cursor.accept("("):
        node.set("options", cursor.listed_until(")", named_option))
    while not cursor.is_at_end:  # As PostgreSQL once had them.
        node.append("options", _bare_option(cursor))
    return node


def _subject(cursor: Cursor) -> Node:
    """Read what is copied, and in which direction."""
    place = cursor.last_place
    if cursor.word == "(":
        query = cursor.enclosed(Cursor.query)
    else:
        table, columns = object_name(cursor), cursor.bracketed(name) if cursor.word == "(" else []
        if cursor.accept("FROM"):
            return syntax.Loading(place, this=table, columns=columns, kind="COPY")
        query = everything_of(table)
        if columns:
            query.set("expressions", [syntax.Column(this=column) for column in columns])
    cursor.expect("TO")
    return syntax.Copying(place, this=query)


def _path(cursor: Cursor) -> Node:
    if cursor.accept("STDOUT"):
        return string_node("/dev/stdout")
    if cursor.token.kind is Kind.STRING:
        return literal(cursor)
    return cursor.enclosed(Cursor.expression) if cursor.word == "(" else cursor.expression()


def named_option(cursor: Cursor) -> Node:
    option = syntax.NamedArgument(this=name(cursor))
    if cursor.accept("*"):
        option.set("expression", string_node("*"))
    elif cursor.word == "(":
        option.set("expression", syntax.Tuple(expressions=cursor.bracketed(_option_value)))
    elif cursor.word not in (",", ")"):
        option.set("expression", _option_value(cursor))
    return option


def _option_value(cursor: Cursor) -> Node:
    """Read an option's value. A bare word stands for itself, even if it is a keyword."""
    is_word = cursor.token.kind is Kind.WORD and cursor.word not in ("TRUE", "FALSE", "NULL")
    is_alone = is_word and cursor.peek().word in (",", ")")
    return syntax.Column(this=name(cursor)) if is_alone else cursor.expression()


def _bare_option(cursor: Cursor) -> Node:
    word = cursor.expect("CSV", "HEADER", "DELIMITER", "QUOTE", "ESCAPE", "NULL")
    if word == "CSV":
        return syntax.NamedArgument(this=syntax.Identifier(this="format"), expression=string_node(word))
    cursor.accept("AS")
    if word != "HEADER" and cursor.token.kind not in (Kind.STRING, Kind.PARAMETER):
        cursor.fail()
    value = None if word == "HEADER" else literal(cursor)
    return syntax.NamedArgument(this=syntax.Identifier(this=word), expression=value)
