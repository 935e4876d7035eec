"""ATTACH, DETACH and USE. Each rule starts after that word."""

from pelton.planner.parser import syntax
from pelton.planner.parser.cursor import Cursor
from pelton.planner.parser.names import dotted_name, name, table_of
from pelton.planner.parser.statement.copying import named_option
from pelton.planner.parser.tokens import Kind
from pelton.planner.parser.tree import Node


def attach(cursor: Cursor) -> Node:
    node = syntax.Attaching(cursor.last_place, replace=cursor.accept_phrase("OR", "REPLACE"))
    cursor.accept("DATABASE")
    node.set("if_not_exists", cursor.accept_phrase("IF", "NOT", "EXISTS"))
    cursor.accept("DATABASE")
    node.set("path", cursor.advance().text if cursor.token.kind is Kind.STRING else cursor.fail())
    node.set("this", name(cursor) if cursor.accept("AS") else None)
    if cursor.accept("("):
        node.set("options", cursor.listed_until(")", named_option))
    return node


def detach(cursor: Cursor) -> Node:
    cursor.accept("DATABASE")
    if_exists = cursor.accept_phrase("IF", "EXISTS")
    return syntax.Dropping(this=table_of([name(cursor)]), kind="DATABASE", if_exists=if_exists)


def use(cursor: Cursor) -> Node:
    return syntax.Using(cursor.last_place, this=table_of(dotted_name(cursor, 2)))
