"""ALTER, after that word."""

from pelton.planner.parser import syntax
from pelton.planner.parser.cursor import Cursor
from pelton.planner.parser.expression.type_names import type_name
from pelton.planner.parser.names import collation_name, dotted_name, name, object_name
from pelton.planner.parser.statement.columns import CONSTRAINTS, add_column, add_constraint
from pelton.planner.parser.statement.definitions import is_materialized
from pelton.planner.parser.statement.sequences import alter_sequence
from pelton.planner.parser.tokens import Kind
from pelton.planner.parser.tree import Node


def alter(cursor: Cursor) -> Node:
    if cursor.accept("SEQUENCE"):
        return alter_sequence(cursor)
    is_materialized(cursor)
    if cursor.word not in ("TABLE", "VIEW") and cursor.token.kind is Kind.WORD:
        cursor.refuse(f"ALTER {cursor.word}")
    node = syntax.Altering(cursor.last_place, kind=cursor.expect("TABLE", "VIEW"))
    node.set("if_exists", cursor.accept_phrase("IF", "EXISTS"))
    node.set("this", object_name(cursor))
    if cursor.accept_phrase("RENAME", "TO"):
        node.set("action", "RENAME TO")
        node.set("to", name(cursor))
    elif node.args["kind"] == "VIEW":
        cursor.fail()
    elif cursor.word in ("SET", "RESET"):
        cursor.refuse("An option of a table")
    elif cursor.word != "ADD" and cursor.peek().word == "CONSTRAINT":
        cursor.refuse(f"{cursor.word} CONSTRAINT")
    else:
        _ACTIONS[cursor.expect(*_ACTIONS)](cursor, node)
    return node


def _add(cursor: Cursor, node: Node) -> None:
    if cursor.word in CONSTRAINTS:
        node.set("action", "ADD CONSTRAINT")
        add_constraint(cursor, node, None)
        return
    _add_column_path(cursor, node, "ADD COLUMN", "IF", "NOT", "EXISTS")
    add_column(cursor, node, node.args["path"][-1].copy())


def _drop(cursor: Cursor, node: Node) -> None:
    _add_column_path(cursor, node, "DROP COLUMN", "IF", "EXISTS")
    node.set("cascade", cursor.accept("CASCADE", "RESTRICT") == "CASCADE")


def _rename(cursor: Cursor, node: Node) -> None:
    _add_column_path(cursor, node, "RENAME COLUMN")
    cursor.expect("TO")
    node.set("to", name(cursor))


def _add_column_path(cursor: Cursor, node: Node, action: str, *proviso: str) -> None:
    cursor.accept("COLUMN")
    node.set("action", action)
    node.set("is_optional", bool(proviso) and cursor.accept_phrase(*proviso))
    node.set("path", dotted_name(cursor))


def _alter_column(cursor: Cursor, node: Node) -> None:
    cursor.accept("COLUMN")
    node.set("path", [name(cursor)])
    if cursor.accept("TYPE") or cursor.accept_phrase("SET", "DATA", "TYPE"):
        node.set("action", "SET TYPE")
        column = syntax.Declaration(this=node.args["path"][0].copy())
        column.set("kind", None if cursor.word == "USING" else type_name(cursor))
        column.set("collation", collation_name(cursor) if cursor.accept("COLLATE") else None)
        node.append("columns", column)
        node.set("value", cursor.expression() if cursor.accept("USING") else None)
        return
    verb, part = cursor.expect("SET", "DROP"), cursor.expect("DEFAULT", "NOT")
    node.set("action", f"{verb} DEFAULT" if part == "DEFAULT" else f"{verb} NOT {cursor.expect('NULL')}")
    node.set("value", cursor.expression() if node.args["action"] == "SET DEFAULT" else None)


_ACTIONS = {"ADD": _add, "DROP": _drop, "RENAME": _rename, "ALTER": _alter_column}
