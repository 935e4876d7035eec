"""CREATE, DROP and REFRESH. Each rule starts after that word."""

from pelton.planner.parser import syntax
from pelton.planner.parser.cursor import Cursor
from pelton.planner.parser.expression.ordering import sort_key
from pelton.planner.parser.expression.type_names import type_name
from pelton.planner.parser.names import name, object_name
from pelton.planner.parser.shapes import everything_of, number_node
from pelton.planner.parser.statement.columns import add_element
from pelton.planner.parser.statement.sequences import sequence_options
from pelton.planner.parser.tokens import Kind
from pelton.planner.parser.tree import Node


def create(cursor: Cursor) -> Node:
    replaces = cursor.accept_phrase("OR", "REPLACE")
    node = syntax.Creating(cursor.last_place, replace=replaces)
    cursor.accept("LOCAL")
    node.set("is_temporary", bool(cursor.accept("TEMP", "TEMPORARY")))
    if cursor.word in ("UNIQUE", "INDEX"):
        return _index(cursor)
    is_recursive = cursor.accept("RECURSIVE")
    node.set("is_materialized", is_materialized(cursor))
    kind = object_kind(cursor, "CREATE")
    node.set("kind", kind)
    node.set("if_not_exists", cursor.accept_phrase("IF", "NOT", "EXISTS"))
    node.set("this", object_name(cursor))
    if kind == "TYPE":
        cursor.expect("AS")
        node.append("columns", syntax.Declaration(this=node.this.this.copy(), kind=type_name(cursor)))
    elif kind == "MACRO":
        node.set("overloads", cursor.listed(_overload))
    elif kind == "SEQUENCE":
        node.set("options", sequence_options(cursor, node))
    elif kind != "SCHEMA":
        _add_contents(cursor, node)
    if is_recursive:
        node.set("query", _reading_itself(node) if kind == "VIEW" else cursor.fail())
    return node


def drop(cursor: Cursor) -> Node:
    materialized, kind = is_materialized(cursor), object_kind(cursor, "DROP")
    kind += " TABLE" if kind == "MACRO" and cursor.accept("TABLE") else ""
    node = syntax.Dropping(
        kind=kind, if_exists=cursor.accept_phrase("IF", "EXISTS"), this=object_name(cursor)
    )
    node.set("is_materialized", materialized)
    if cursor.word == ",":
        cursor.refuse("Dropping more than one object at a time")
    node.set("cascade", cursor.accept("CASCADE", "RESTRICT") == "CASCADE")
    return node


def refresh(cursor: Cursor) -> Node:
    cursor.expect("MATERIALIZED")
    cursor.expect("VIEW")
    return syntax.Refreshing(this=object_name(cursor))


def is_materialized(cursor: Cursor) -> bool:
    """Take the word MATERIALIZED, if VIEW follows it."""
    return cursor.peek().word == "VIEW" and bool(cursor.accept("MATERIALIZED"))


def object_kind(cursor: Cursor, verb: str) -> str:
    kind = cursor.accept("TABLE", "VIEW", "MACRO", "FUNCTION", "TYPE", "SCHEMA", "INDEX", "SEQUENCE")
    if not kind and cursor.token.kind is Kind.WORD:
        cursor.refuse(f"{verb} {cursor.word}")
    return kind.replace("FUNCTION", "MACRO") or cursor.fail()


def _add_contents(cursor: Cursor, node: Node) -> None:
    """Give a table or a view its columns and its query."""
    if cursor.word == "(":
        cursor.bracketed(lambda _: add_element(cursor, node))
    if node.args["kind"] == "VIEW" or cursor.word == "AS":
        cursor.expect("AS")
        start, query = cursor.token.start, cursor.query()
        if node.args["kind"] == "VIEW" and isinstance(query, syntax.Query):
            query.written = cursor.text[start : cursor.peek(-1).end]
        has_no_data = cursor.accept_phrase("WITH", "NO", "DATA")
        if has_no_data and node.args.get("is_materialized"):
            node.set("has_no_data", True)
        elif has_no_data:
            query = everything_of(syntax.Subquery(this=query))
            query.set("limit", syntax.Limit(this=number_node(0)))
        cursor.accept_phrase("WITH", "DATA")
        node.set("query", query)


def _reading_itself(view: Node) -> Node:
    title, columns = view.this.this, [column.this.copy() for column in view.args.get("columns") or ()]
    alias = syntax.TableAlias(this=title.copy(), columns=columns)
    query = everything_of(syntax.Table(this=title.copy()))
    table = syntax.CommonTable(this=view.args["query"], alias=alias)
    query.set("with_", syntax.With(expressions=[table], recursive=True))
    return query


def _index(cursor: Cursor) -> Node:
    is_unique = bool(cursor.accept("UNIQUE"))
    node = syntax.Indexing(cursor.last_place, is_unique=is_unique)
    cursor.expect("INDEX")
    node.set("if_not_exists", cursor.accept_phrase("IF", "NOT", "EXISTS"))
    node.set("this", name(cursor))
    cursor.expect("ON")
    node.set("table", object_name(cursor))
    if cursor.accept("USING") and not cursor.accept("ART"):
        cursor.refuse(f"An index of type {cursor.word}")
    node.set("expressions", [key.this for key in cursor.bracketed(sort_key)])
    return node


def _overload(cursor: Cursor) -> Node:
    start = cursor.token.start
    cursor.expect("(")
    parameters = cursor.listed_until(")", _parameter)
    cursor.expect("AS")
    is_table = bool(cursor.accept("TABLE"))
    body = cursor.query() if is_table else cursor.expression()
    overload = syntax.Overload(this=body, expressions=parameters, is_table=is_table)
    overload.written = cursor.text[start : cursor.peek(-1).end]
    return overload


def _parameter(cursor: Cursor) -> Node:
    parameter = syntax.Declaration(this=name(cursor))
    if cursor.word not in (",", ")", ":=", "=>"):
        parameter.set("kind", type_name(cursor))
    parameter.set("default", cursor.expression() if cursor.accept(":=", "=>") else None)
    return parameter
