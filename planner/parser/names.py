"""Names and aliases, and which keywords can serve as them."""

from pelton.planner.common.keywords import RESERVED_WORDS, words
from pelton.planner.parser import syntax
from pelton.planner.parser.cursor import Cursor
from pelton.planner.parser.tokens import Kind, Token
from pelton.planner.parser.tree import Node

# These continue an expression or a join.
_CONNECTIVES = words("BETWEEN CROSS GLOB ILIKE INNER JOIN LIKE NOTNULL OUTER POSITIONAL TABLESAMPLE")
# DuckDB reserves more, but the others are never in doubt where a column or a table is expected.
_NEVER_NAMES = _CONNECTIVES | words(
    """
    ALL AND AS CASE CREATE DISTINCT ELSE EXCEPT FALSE FETCH FOR FROM HAVING INTERSECT INTO LATERAL NOT NULL ON
    ONLY OR QUALIFY RETURNING SELECT SUMMARIZE THEN TRUE UNION USING WHEN WHERE WITH
    """
)
_NEVER_FUNCTIONS = _NEVER_NAMES - words("GLOB ILIKE LIKE") | words("IN LIMIT VALUES")
# Without AS, these are no aliases.
_NEVER_ALIASES = _CONNECTIVES | {word.upper() for word in RESERVED_WORDS} | {"VALUES"}
_NEVER_TABLE_ALIASES = _NEVER_ALIASES | words("ANTI ASOF FULL LEFT NATURAL RIGHT SEMI")


def is_name(token: Token, excluded: frozenset[str] = _NEVER_NAMES) -> bool:
    """Whether the token can name a column or a table, or else whatever the `excluded` words can't."""
    return token.word not in excluded if token.kind is Kind.WORD else token.kind is Kind.QUOTED_NAME


def is_at_call(cursor: Cursor) -> bool:
    return cursor.peek().word == "(" and is_name(cursor.token, _NEVER_FUNCTIONS)


def name(cursor: Cursor) -> Node:
    """Read a name where nothing else could stand, so that any keyword or string will do."""
    token = cursor.token
    if token.kind not in (Kind.WORD, Kind.QUOTED_NAME, Kind.STRING):
        cursor.fail()
    cursor.advance()
    return syntax.Identifier(token.start, this=token.text, quoted=token.kind is not Kind.WORD)


def dotted_name(cursor: Cursor, most: int | None = None) -> list[Node]:
    parts = [name(cursor)]
    while len(parts) != most and cursor.accept("."):
        parts.append(name(cursor))
    return parts


def object_name(cursor: Cursor) -> syntax.Table:
    """Read the name of a table or the like, perhaps after its schema and database."""
    return table_of(dotted_name(cursor, len(syntax.TABLE_PARTS)))


def table_of(parts: list[Node]) -> syntax.Table:
    return syntax.Table(**dict(zip(syntax.TABLE_PARTS, reversed(parts), strict=False)))


def leading_alias(cursor: Cursor) -> Node | None:
    """Read the name in `name: value`."""
    if cursor.peek().word != ":" or not (is_name(cursor.token) or cursor.token.kind is Kind.STRING):
        return None
    alias = name(cursor)
    cursor.advance()
    return alias


def aliased(cursor: Cursor) -> Node:
    """Read an expression, with the alias that is before or after it, if any."""
    alias, node = leading_alias(cursor), cursor.expression()
    if not alias and (cursor.accept("AS") or is_name(cursor.token, _NEVER_ALIASES)):
        alias = name(cursor)
    return syntax.Alias(this=node, alias=alias) if alias else node


def table_alias(cursor: Cursor) -> Node | None:
    if cursor.accept("AS") or is_name(cursor.token, _NEVER_TABLE_ALIASES) or cursor.token.kind is Kind.STRING:
        return name_with_columns(cursor)
    return None


def name_with_columns(cursor: Cursor) -> Node:
    table = name(cursor)
    return syntax.TableAlias(this=table, columns=cursor.bracketed(name) if cursor.word == "(" else None)


def collation_name(cursor: Cursor) -> Node:
    parts = dotted_name(cursor)
    return syntax.Identifier(cursor.last_place, this=".".join(part.name for part in parts))
