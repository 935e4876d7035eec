"""INSERT, UPDATE, DELETE, TRUNCATE and MERGE."""

from pelton.planner.errors import ParserException
from pelton.planner.parser import syntax
from pelton.planner.parser.cursor import Cursor
from pelton.planner.parser.errors import error_at
from pelton.planner.parser.expression.brackets import may_be_at_query
from pelton.planner.parser.names import aliased, name, object_name, table_alias
from pelton.planner.parser.query.tables import joined_items
from pelton.planner.parser.shapes import is_row
from pelton.planner.parser.tree import Node

CHANGES = ("INSERT", "UPDATE", "DELETE", "TRUNCATE", "MERGE")


def change(cursor: Cursor) -> Node:
    kind = cursor.expect(*CHANGES)
    node = syntax.Changing(cursor.last_place, kind="DELETE" if kind == "TRUNCATE" else kind)
    if kind == "TRUNCATE":
        cursor.accept("TABLE")
        node.set("this", object_name(cursor))
        return node
    if kind == "INSERT":
        _add_insertion(cursor, node)
    elif kind == "MERGE":
        _add_merge(cursor, node)
    else:
        _add_alteration(cursor, node, kind)
    node.set("returning", cursor.listed(aliased) if cursor.accept("RETURNING") else None)
    return node


def _add_insertion(cursor: Cursor, node: Node) -> None:
    shorthand = cursor.accept("OR") and cursor.expect("REPLACE", "IGNORE")
    cursor.expect("INTO")
    node.set("this", object_name(cursor))
    if cursor.accept("AS"):
        node.this.set("alias", syntax.TableAlias(this=name(cursor)))
    _add_ordering(cursor, node)
    if cursor.word == "(" and (cursor.peek(2).word in (",", ")") or not may_be_at_query(cursor, 1)):
        node.set("columns", cursor.bracketed(name))
    if not cursor.accept_phrase("DEFAULT", "VALUES"):
        node.set("query", cursor.query())
    if shorthand:
        node.set("conflict", syntax.Conflict(node.place, replaces=shorthand == "REPLACE"))
    elif cursor.accept_phrase("ON", "CONFLICT"):
        node.set("conflict", _conflict(cursor))


def _add_ordering(cursor: Cursor, node: Node) -> None:
    if cursor.accept("BY"):
        node.set("by_name", cursor.expect("NAME", "POSITION") == "NAME")


def _conflict(cursor: Cursor) -> Node:
    node = syntax.Conflict(cursor.last_place)
    if cursor.word == "ON":
        cursor.refuse("ON CONFLICT ON CONSTRAINT")
    node.set("key", cursor.bracketed(name) if cursor.word == "(" else None)
    if cursor.word == "WHERE":
        cursor.refuse("A WHERE before a conflict's DO")
    cursor.expect("DO")
    if cursor.expect("NOTHING", "UPDATE") == "UPDATE":
        _add_assignments(cursor, node)
        node.set("where", cursor.expression() if cursor.accept("WHERE") else None)
    return node


def _add_alteration(cursor: Cursor, node: Node, kind: str) -> None:
    if kind == "DELETE":
        cursor.expect("FROM")
    node.set("this", object_name(cursor))
    node.this.set("alias", None if cursor.word == "SET" else table_alias(cursor))
    if kind == "UPDATE":
        _add_assignments(cursor, node)
    if cursor.accept("FROM" if kind == "UPDATE" else "USING"):
        node.set("from_", joined_items(cursor))
    node.set("where", cursor.expression() if cursor.accept("WHERE") else None)


def _add_assignments(cursor: Cursor, node: Node) -> None:
    cursor.expect("SET")
    cursor.listed(lambda _: _add_assignment(cursor, node))


def _add_assignment(cursor: Cursor, node: Node) -> None:
    columns = cursor.one_or_bracketed(name)
    cursor.expect("=")
    value = cursor.expression()
    if len(columns) > 1 and not (is_row(value) and len(value.expressions) == len(columns)):
        cursor.refuse("Setting several columns from other than a row of as many values")
    for column, part in zip(columns, value.expressions if len(columns) > 1 else [value], strict=True):
        node.append("columns", column)
        node.append("expressions", part)


def _add_merge(cursor: Cursor, node: Node) -> None:
    cursor.expect("INTO")
    node.set("this", object_name(cursor))
    node.this.set("alias", table_alias(cursor))
    cursor.expect("USING")
    join = syntax.Join(cursor.last_place, this=joined_items(cursor, takes_commas=False))
    if cursor.expect("ON", "USING") == "ON":
        join.set("on", cursor.expression())
    else:
        join.set("using", cursor.bracketed(name))
    node.set("using", join)
    unconditional = set[str]()
    while cursor.word == "WHEN" or not node.args.get("clauses"):
        node.append("clauses", clause := _clause(cursor))
        if clause.this in unconditional:
            raise error_at(
                clause,
                f"Syntax error: an earlier WHEN {clause.this} takes all the rows of this one",
                ParserException,
            )
        unconditional |= set() if clause.args["where"] else {clause.this}


def _clause(cursor: Cursor) -> Node:
    cursor.expect("WHEN")
    node, is_matched = syntax.Clause(cursor.last_place, this=syntax.MATCHED), not cursor.accept("NOT")
    cursor.expect("MATCHED")
    if not is_matched:
        is_by_source = cursor.accept("BY") and cursor.expect("SOURCE", "TARGET") == "SOURCE"
        node.set("this", syntax.NOT_IN_SOURCE if is_by_source else syntax.NOT_IN_TARGET)
    node.set("where", cursor.expression() if cursor.accept("AND") else None)
    cursor.expect("THEN")
    kinds = ("UPDATE", "DELETE") * (node.this != syntax.NOT_IN_TARGET)
    node.set("kind", kind := cursor.expect("INSERT", "ERROR", "DO", *kinds))
    if kind == "DO":
        cursor.expect("NOTHING")
    elif kind == "ERROR" and cursor.word not in ("WHEN", "RETURNING") and not cursor.is_at_end:
        node.append("expressions", cursor.expression())
    elif kind == "UPDATE" and cursor.word == "SET" and not cursor.accept_phrase("SET", "*"):
        _add_assignments(cursor, node)
    elif kind in ("INSERT", "UPDATE"):
        _add_ordering(cursor, node)
        if kind == "INSERT" and not cursor.accept("*"):
            _add_new_row(cursor, node)
    return node


def _add_new_row(cursor: Cursor, node: Node) -> None:
    node.set("is_default", cursor.accept_phrase("DEFAULT", "VALUES"))
    if cursor.word in ("(", "VALUES"):
        node.set("columns", cursor.bracketed(name) if cursor.word == "(" else None)
        cursor.expect("VALUES")
        node.set("expressions", cursor.bracketed(Cursor.expression))
