"""CREATE and DROP. Each rule starts after that word."""

from pelton.planner.parser import syntax
from pelton.planner.parser.cursor import Cursor, Level
from pelton.planner.parser.expression.ordering import sort_key
from pelton.planner.parser.expression.type_names import type_name
from pelton.planner.parser.names import collation_name, name, object_name
from pelton.planner.parser.shapes import everything_of, number_node
from pelton.planner.parser.tokens import Kind
from pelton.planner.parser.tree import Node

_CONSTRAINTS = ("CONSTRAINT", "PRIMARY KEY", "UNIQUE", "CHECK", "FOREIGN KEY")


def create(cursor: Cursor) -> Node:
    replaces = cursor.accept_phrase("OR", "REPLACE")
    node = syntax.Creating(cursor.last_place, replace=replaces)
    cursor.accept("LOCAL")
    node.set("is_temporary", bool(cursor.accept("TEMP", "TEMPORARY")))
    if cursor.word in ("UNIQUE", "INDEX"):
        return _index(cursor)
    is_recursive = cursor.accept("RECURSIVE")
    kind = _kind(cursor, "CREATE")
    node.set("kind", kind)
    node.set("if_not_exists", cursor.accept_phrase("IF", "NOT", "EXISTS"))
    node.set("this", object_name(cursor))
    if kind == "TYPE":
        cursor.expect("AS")
        node.append("columns", syntax.Declaration(this=node.this.this.copy(), kind=type_name(cursor)))
    elif kind == "MACRO":
        node.set("overloads", cursor.listed(_overload))
    elif kind != "SCHEMA":
        _add_contents(cursor, node)
    if is_recursive:
        node.set("query", _reading_itself(node) if kind == "VIEW" else cursor.fail())
    return node


def drop(cursor: Cursor) -> Node:
    kind = _kind(cursor, "DROP")
    kind += " TABLE" if kind == "MACRO" and cursor.accept("TABLE") else ""
    node = syntax.Dropping(
        kind=kind, if_exists=cursor.accept_phrase("IF", "EXISTS"), this=object_name(cursor)
    )
    if cursor.word == ",":
        cursor.refuse("Dropping more than one object at a time")
    node.set("cascade", cursor.accept("CASCADE", "RESTRICT") == "CASCADE")
    return node


def _kind(cursor: Cursor, verb: str) -> str:
    kind = cursor.accept("TABLE", "VIEW", "MACRO", "FUNCTION", "TYPE", "SCHEMA", "INDEX")
    if not kind and cursor.token.kind is Kind.WORD:
        cursor.refuse(f"{verb} {cursor.word}")
    return kind.replace("FUNCTION", "MACRO") or cursor.fail()


def _add_contents(cursor: Cursor, node: Node) -> None:
    """Give a table or a view its columns and its query."""
    if cursor.word == "(":
        cursor.bracketed(lambda _: _add_element(cursor, node))
    if node.args["kind"] == "VIEW" or cursor.word == "AS":
        cursor.expect("AS")
        query = cursor.query()
        if cursor.accept_phrase("WITH", "NO", "DATA"):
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
    cursor.expect("(")
    parameters = cursor.listed_until(")", _parameter)
    cursor.expect("AS")
    is_table = bool(cursor.accept("TABLE"))
    body = cursor.query() if is_table else cursor.expression()
    return syntax.Overload(this=body, expressions=parameters, is_table=is_table)


def _parameter(cursor: Cursor) -> Node:
    parameter = syntax.Declaration(this=name(cursor))
    if cursor.word not in (",", ")", ":=", "=>"):
        parameter.set("kind", type_name(cursor))
    parameter.set("default", cursor.expression() if cursor.accept(":=", "=>") else None)
    return parameter


def _add_element(cursor: Cursor, table: Node) -> None:
    """Give `table` a column with its constraints, or a constraint of its own."""
    if cursor.word in _CONSTRAINTS:
        _add_constraint(cursor, table, None)
        return
    column = syntax.Declaration(this=name(cursor))
    table.append("columns", column)
    if cursor.word in ("AS", "GENERATED"):
        cursor.refuse("A generated column")
    if cursor.word not in (",", ")"):
        column.set("kind", type_name(cursor))
    while cursor.word not in (",", ")"):
        if cursor.accept("COLLATE"):
            column.set("collation", collation_name(cursor))
        else:
            _add_constraint(cursor, table, column.this)


def _add_constraint(cursor: Cursor, table: Node, column: Node | None) -> None:
    """Give `table` a constraint on `column`, or else on the whole of it."""
    if cursor.accept("CONSTRAINT"):
        name(cursor)
    if column and cursor.accept_phrase("USING", "COMPRESSION"):  # It changes no value.
        name(cursor)
        return
    if cursor.word in ("AS", "GENERATED", "REFERENCES", "FOREIGN KEY"):
        cursor.refuse("A generated column" if cursor.word in ("AS", "GENERATED") else cursor.word)
    kind = cursor.expect("PRIMARY KEY", "UNIQUE", "CHECK", *("NOT", "NULL", "DEFAULT") * bool(column))
    constraint = syntax.Constraint(kind=kind, expressions=[column.copy()] if column else None)
    if kind == "NOT":
        constraint.set("kind", f"NOT {cursor.expect('NULL')}")
    elif kind == "DEFAULT":
        constraint.set("this", cursor.expression(Level.OTHER))
    elif kind == "CHECK":
        constraint.set("this", cursor.enclosed(Cursor.expression))
    elif not column:
        constraint.set("expressions", cursor.bracketed(name))
    constraint.place = cursor.last_place
    table.append("constraints", constraint)
