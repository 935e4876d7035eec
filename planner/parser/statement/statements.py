"""One statement, whose first word picks its rule."""

from pelton.planner.errors import InvalidInputException
from pelton.planner.parser import syntax
from pelton.planner.parser.cursor import Cursor, Rule
from pelton.planner.parser.expression.brackets import may_be_at_query
from pelton.planner.parser.names import name
from pelton.planner.parser.query.queries import query, query_after, with_clause
from pelton.planner.parser.statement.alterations import alter
from pelton.planner.parser.statement.changes import CHANGES, change
from pelton.planner.parser.statement.comments import comment
from pelton.planner.parser.statement.copying import copy
from pelton.planner.parser.statement.databases import attach, detach, use
from pelton.planner.parser.statement.definitions import create, drop, refresh
from pelton.planner.parser.statement.session import SESSION_STATEMENTS
from pelton.planner.parser.tree import Node

_UNSUPPORTED = ("EXPORT", "IMPORT")


def statement(cursor: Cursor) -> Node:
    if cursor.word in _RULES:
        return _RULES[cursor.advance().word](cursor)
    common = with_clause(cursor) if cursor.word == "WITH" else None
    if cursor.word in _UNSUPPORTED:
        cursor.refuse(cursor.word)
    if cursor.word not in CHANGES:
        return query_after(cursor, common) if common else query(cursor)
    node = change(cursor)
    node.set("with_", common)
    return node


def _explain(cursor: Cursor) -> Node:
    options = [("ANALYZE", "")] if cursor.accept("ANALYZE", "ANALYSE") else []
    if cursor.word == "(" and not may_be_at_query(cursor, 1):
        options += cursor.bracketed(_explain_option)
    if cursor.word in _RULES:
        cursor.refuse(f"EXPLAIN {cursor.word}")
    formats = [value for option, value in options if option == "FORMAT"]
    if len(formats) > 1:
        raise InvalidInputException("EXPLAIN takes only one FORMAT")
    analyze = ("ANALYZE", "") in options
    return syntax.Explaining(
        this=statement(cursor), analyze=analyze, format=formats[0] if formats else "text"
    )


def _explain_option(cursor: Cursor) -> tuple[str, str]:
    if cursor.accept("FORMAT"):
        return "FORMAT", "" if cursor.word in (",", ")") else cursor.advance().text
    if not cursor.accept("ANALYZE", "ANALYSE"):
        cursor.refuse("An option of EXPLAIN other than ANALYZE and FORMAT")
    if cursor.word in ("FALSE", "OFF") or cursor.token.text == "0":
        # DuckDB would run the statement all the same.
        cursor.refuse("Turning ANALYZE off, other than by leaving it out,")
    cursor.accept("TRUE", "ON")
    return "ANALYZE", ""


def _prepare(cursor: Cursor) -> Node:
    prepared = name(cursor)
    cursor.expect("AS")
    return syntax.Preparing(this=prepared, statement=statement(cursor))


# Each of these starts after the statement's first word.
_RULES: dict[str, Rule[Node]] = {
    "EXPLAIN": _explain,
    "PREPARE": _prepare,
    "CREATE": create,
    "DROP": drop,
    "REFRESH": refresh,
    "ALTER": alter,
    "COPY": copy,
    "COMMENT": comment,
    "ATTACH": attach,
    "DETACH": detach,
    "USE": use,
    **SESSION_STATEMENTS,
}
