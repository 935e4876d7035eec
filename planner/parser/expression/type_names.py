"""The names of types."""

from pelton.planner.parser import syntax
from pelton.planner.parser.cursor import Cursor, Rule
from pelton.planner.parser.expression.brackets import is_at_query, subquery
from pelton.planner.parser.expression.intervals import UNIT_SPELLINGS
from pelton.planner.parser.names import name
from pelton.planner.parser.tokens import Kind
from pelton.planner.parser.tree import Node

_SCHEMAS = ("main", "memory", "pg_catalog", "temp")
SECOND_WORDS = ("PRECISION", "VARYING")


def type_name(cursor: Cursor) -> Node:
    """Read a type. A nested one's modifiers are types, each after its field's name in a struct."""
    place = cursor.token.start
    node = _plain_type_name(cursor)
    node.place = place
    while (is_spelt_out := bool(cursor.accept("ARRAY"))) or cursor.word == "[":
        sizes = cursor.listed_until("]", size) if cursor.accept("[") else []
        node = syntax.TypeName(this="[]", modifiers=(node, *sizes))
        if is_spelt_out:
            break
    return node


def size(cursor: Cursor) -> int:
    token = cursor.token
    if token.kind is not Kind.NUMBER or not token.text.isdecimal() or len(token.text) > 18:
        cursor.fail()
    return int(cursor.advance().text)


def _plain_type_name(cursor: Cursor) -> Node:
    if cursor.token.kind not in (Kind.WORD, Kind.QUOTED_NAME):
        cursor.fail()
    spelling = " ".join([*cursor.advance().text.split(), *cursor.accept(*SECOND_WORDS).split()])
    word = spelling.upper()
    # Otherwise, a name and a bracket after the dot are a chained call.
    if cursor.word == "." and (spelling.lower() in _SCHEMAS or cursor.peek(2).word != "("):
        cursor.advance()
        node = _plain_type_name(cursor)
        node.set("qualifiers", (spelling, *node.args.get("qualifiers", ())))
        return node
    if word == "ENUM" and cursor.word == "(" and is_at_query(cursor, 1):
        return syntax.TypeName(this=spelling, modifiers=(subquery(cursor),))
    modifiers = cursor.listed_until(")", _MODIFIERS.get(word, size)) if cursor.accept("(") else []
    if cursor.accept_phrase("WITH", "TIME", "ZONE"):
        spelling += "TZ"
    cursor.accept_phrase("WITHOUT", "TIME", "ZONE")
    if word == "INTERVAL" and cursor.word in UNIT_SPELLINGS:
        cursor.refuse("An INTERVAL type with a unit")
    return syntax.TypeName(this=spelling, modifiers=tuple(modifiers))


def _field(cursor: Cursor) -> tuple[str, Node]:
    return name(cursor).name, type_name(cursor)


def _member(cursor: Cursor) -> str:
    return cursor.advance().text if cursor.token.kind is Kind.STRING else cursor.fail()


_MODIFIERS: dict[str, Rule[object]] = {
    "STRUCT": _field,
    "ROW": _field,
    "UNION": _field,
    "MAP": type_name,
    "TUPLE": type_name,
    "ENUM": _member,
}
