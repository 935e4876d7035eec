"""What operators apply to: a constant, name, call or the like, and any `[...]`, `.` and `::` after it."""

from pelton.planner.parser import syntax
from pelton.planner.parser.cursor import Cursor, Rule
from pelton.planner.parser.expression import constructors, literals
from pelton.planner.parser.expression.brackets import bracketed_value, subquery
from pelton.planner.parser.expression.calls import call
from pelton.planner.parser.expression.keyword_calls import KEYWORD_CALLS
from pelton.planner.parser.expression.stars import star
from pelton.planner.parser.expression.type_names import size, type_name
from pelton.planner.parser.names import is_at_call, is_name, name
from pelton.planner.parser.shapes import number_node
from pelton.planner.parser.tokens import Kind
from pelton.planner.parser.tree import Node

_FUNCTION_SCHEMAS = ("main", "pg_catalog", "system")
_AFTER_SYMBOLS: dict[str, Rule[Node]] = {
    "*": star,
    "[": constructors.list_value,
    "{": constructors.struct_value,
    "#": lambda cursor: syntax.PositionalColumn(this=number_node(size(cursor))),
}


def operand(cursor: Cursor) -> Node:
    token = cursor.token
    if token.word == "(":
        node = bracketed_value(cursor)
    elif token.kind not in (Kind.WORD, Kind.QUOTED_NAME, Kind.SYMBOL) or token.word == ".":
        node = literals.literal(cursor)
    elif constructed := _constructed(cursor):
        node, constructed.place = constructed, token.start
    else:
        node = _named(cursor)
    return with_suffixes(cursor, node)


def with_suffixes(cursor: Cursor, node: Node) -> Node:
    while cursor.word in ("[", ".", "::"):
        is_bracketed, token = cursor.peek(-1).word == ")", cursor.advance()
        if token.word == "[":
            node = syntax.Subscript(token.start, this=node, expression=_index(cursor))
            cursor.expect("]")
        elif token.word == ".":
            node = _after_dot(cursor, node, may_be_table=not is_bracketed)
        else:
            node = syntax.Cast(this=node, to=type_name(cursor))
    return node


def _constructed(cursor: Cursor) -> Node | None:
    """Read a value that a symbol, a keyword or the name of a type introduces, if one starts here."""
    match cursor.word:
        case "*" | "[" | "{" | "#":
            return _AFTER_SYMBOLS[cursor.advance().word](cursor)
        case "MAP" if cursor.accept_phrase("MAP", "{"):
            return constructors.map_value(cursor)
        case "ARRAY" if cursor.accept_phrase("ARRAY", "["):
            return syntax.Array(expressions=cursor.listed_until("]", Cursor.expression))
        case "ARRAY" | "EXISTS" if cursor.peek().word == "(":
            kind = syntax.Array if cursor.advance().word == "ARRAY" else syntax.Exists
            return kind(this=subquery(cursor))
        case "INTERVAL" if literals.is_at_interval(cursor):
            return literals.interval(cursor)
    is_typed = literals.is_at_typed_literal(cursor) and is_name(cursor.token)
    return literals.typed_literal(cursor) if is_typed else None


def _named(cursor: Cursor) -> Node:
    """Read a column, a call, or a value that is a keyword."""
    if is_at_call(cursor):
        if cursor.word in KEYWORD_CALLS:
            return cursor.enclosed(KEYWORD_CALLS[cursor.advance().word])
        return call(cursor)
    if is_name(cursor.token):
        return syntax.Column(this=name(cursor))
    match cursor.expect("NULL", "TRUE", "FALSE", "CASE"):
        case "NULL":
            return syntax.Null()
        case "CASE":
            return _case(cursor)
        case word:
            return syntax.Boolean(this=word == "TRUE")


def _case(cursor: Cursor) -> Node:
    subject = None if cursor.word == "WHEN" else cursor.expression()
    branches = []
    while cursor.accept("WHEN"):
        condition = cursor.expression()
        cursor.expect("THEN")
        branches.append(syntax.When(this=condition, expression=cursor.expression()))
    if not branches:
        cursor.fail()
    default = cursor.expression() if cursor.accept("ELSE") else syntax.Null()
    cursor.expect("END")
    return syntax.Case(this=subject, branches=branches, default=default)


def _index(cursor: Cursor) -> Node:
    first = None if cursor.word == ":" else cursor.expression()
    if not cursor.accept(":"):
        return first or cursor.fail()
    if cursor.is_at("-", ":"):
        cursor.advance()
    last = None if cursor.word in (":", "]") else cursor.expression()
    step = cursor.expression() if cursor.accept(":") and cursor.word != "]" else None
    return syntax.Slice(this=first, expression=last, step=step)


def _after_dot(cursor: Cursor, owner: Node, *, may_be_table: bool) -> Node:
    parts = owner.parts if may_be_table and type(owner) is syntax.Column else []
    if cursor.peek().word == "(" and cursor.word != "*":
        node = call(cursor)
        plain = node if type(node) is syntax.Call else node.this
        if parts and parts[-1].name.lower() in _FUNCTION_SCHEMAS:
            if type(plain) is syntax.Call:
                plain.qualifiers = tuple([part.name for part in parts])
        else:
            plain.set("expressions", [owner, *plain.expressions])
            plain.is_chained = bool(parts)
        return node
    last = star(cursor) if cursor.accept("*") else name(cursor)
    if type(last) is syntax.Call:
        cursor.fail()
    if 0 < len(parts) < len(syntax.COLUMN_PARTS):
        return syntax.Column(**dict(zip(syntax.COLUMN_PARTS, [last, *reversed(parts)], strict=False)))
    field = syntax.Field(this=owner, expression=last)
    field.is_path = may_be_table and bool(parts or (type(owner) is syntax.Field and owner.is_path))
    return field
