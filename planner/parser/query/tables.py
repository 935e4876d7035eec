"""The items of FROM, and the joins between them."""

from pelton.planner.parser import syntax
from pelton.planner.parser.cursor import Cursor
from pelton.planner.parser.expression.brackets import continued, is_at_query, subquery
from pelton.planner.parser.expression.calls import argument
from pelton.planner.parser.expression.literals import literal
from pelton.planner.parser.names import (
    dotted_name,
    is_at_call,
    is_name,
    leading_alias,
    name,
    table_alias,
    table_of,
)
from pelton.planner.parser.query.pivots import add_pivots
from pelton.planner.parser.query.samples import sample
from pelton.planner.parser.tokens import Kind
from pelton.planner.parser.tree import Node

_METHODS = ("NATURAL", "ASOF", "POSITIONAL")
_SIDES = ("LEFT", "RIGHT", "FULL")
_KINDS = ("INNER", "OUTER", "CROSS", "SEMI", "ANTI")
_JOIN_STARTS = frozenset(["JOIN", *_METHODS, *_SIDES, *_KINDS])


def item(cursor: Cursor) -> Node:
    """Read one item, with its alias, sample and pivots. Every item is lateral, so LATERAL changes nothing."""
    leading = leading_alias(cursor)
    cursor.accept("LATERAL")
    if cursor.word == "(":
        node = _bracketed(cursor)
    elif cursor.is_at("VALUES", "("):
        node = syntax.Subquery(this=values(cursor))
    else:
        node = table(cursor)
    _refuse_extensions(cursor)
    if alias := syntax.TableAlias(this=leading) if leading else table_alias(cursor):
        node.set("alias", alias)
        _refuse_extensions(cursor)
    if cursor.accept("TABLESAMPLE"):
        node.set("sample", sample(cursor))
    add_pivots(cursor, node)
    return node


def joined_items(cursor: Cursor, *, takes_commas: bool = True) -> Node:
    """Read the first item, which holds the joins that follow it."""
    first = item(cursor)
    add_joins(cursor, first, takes_commas=takes_commas)
    return first


def add_joins(cursor: Cursor, owner: Node, *, takes_commas: bool = True) -> None:
    while True:
        if cursor.word in _JOIN_STARTS:
            owner.append("joins", _join(cursor))
        elif takes_commas and cursor.accept(",") and not cursor.is_after_list():
            owner.append("joins", syntax.Join(cursor.last_place, this=item(cursor), comma=True))
        else:
            return


def table(cursor: Cursor) -> Node:
    """Read a table, a file or a call of a table function."""
    if cursor.word == "ONLY" or cursor.is_at("ROWS", "FROM"):
        cursor.refuse("ONLY" if cursor.word == "ONLY" else "ROWS FROM")
    if cursor.token.kind is Kind.PARAMETER:
        return syntax.Table(this=literal(cursor))
    if not (is_name(cursor.token) or is_at_call(cursor) or cursor.token.kind is Kind.STRING):
        cursor.fail()
    parts = dotted_name(cursor, len(syntax.TABLE_PARTS))
    if cursor.word == ".":
        cursor.refuse("A name of more than three parts")
    if cursor.accept("("):
        function = parts.pop()
        arguments = cursor.listed_until(")", argument)
        parts.append(syntax.Call(function.place, this=function.name, expressions=arguments))
    cursor.accept("*")  # It asks for the tables that inherit from this one, and none does.
    node = table_of(parts)
    node.set("ordinality", cursor.accept_phrase("WITH", "ORDINALITY"))
    return node


def values(cursor: Cursor) -> Node:
    cursor.expect("VALUES")
    rows = [_row(cursor)]
    while cursor.accept(",") and cursor.word == "(":
        rows.append(_row(cursor))
    return syntax.Values(expressions=rows)


def _row(cursor: Cursor) -> Node:
    cursor.expect("(")
    return syntax.Tuple(expressions=cursor.listed_until(")", Cursor.expression))


def _bracketed(cursor: Cursor) -> Node:
    # VALUES may be an item with an alias, as well as a query.
    if is_at_query(cursor, 1) and cursor.peek().word != "VALUES":
        return subquery(cursor)
    cursor.expect("(")
    inner = continued(cursor, joined_items(cursor))
    cursor.expect(")")
    return inner if type(inner) is syntax.Subquery and len(inner.args) == 1 else syntax.Subquery(this=inner)


def _refuse_extensions(cursor: Cursor) -> None:
    """Refuse the extensions that Pelton lacks and that would pass for an alias."""
    if cursor.is_at("AT", "(") and cursor.peek(3).word == "=>":
        cursor.refuse("Time travel")
    if cursor.is_at("MATCH_RECOGNIZE", "("):
        cursor.refuse("MATCH RECOGNIZE")
    is_nearest = cursor.word == "NEAREST" and (
        cursor.peek().kind is Kind.NUMBER or cursor.peek().word == "BY"
    )
    if is_nearest or cursor.is_at("APPROX", "NEAREST") or cursor.is_at("EXACT", "NEAREST"):
        cursor.refuse("A NEAREST join")


def _join(cursor: Cursor) -> Node:
    if cursor.is_at("JOIN", "BY"):
        cursor.refuse("JOIN BY")
    place = cursor.token.start
    method, side, kind = cursor.accept(*_METHODS), cursor.accept(*_SIDES), cursor.accept(*_KINDS)
    cursor.expect("JOIN")
    node = syntax.Join(place, this=item(cursor), method=method, side=side, kind=kind)
    if kind != "CROSS" and method not in ("NATURAL", "POSITIONAL"):
        # In `a JOIN b JOIN c ON x ON y`, b and c are joined first.
        add_joins(cursor, node.this, takes_commas=False)
        if cursor.expect("ON", "USING") == "ON":
            node.set("on", cursor.expression())
        else:
            node.set("using", cursor.bracketed(name))
    add_pivots(cursor, node)
    return node
