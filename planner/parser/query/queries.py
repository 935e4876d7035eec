"""Whole queries: WITH, set operations, ORDER BY and LIMIT, around the simple queries within them."""

from pelton.planner.parser import syntax
from pelton.planner.parser.cursor import Cursor
from pelton.planner.parser.expression.brackets import (
    DESCRIPTIONS,
    PIVOTS,
    UNPIVOTS,
    may_be_at_query,
    subquery,
)
from pelton.planner.parser.expression.ordering import order_by
from pelton.planner.parser.names import aliased, name_with_columns, object_name
from pelton.planner.parser.query.pivots import pivot_clauses, unpivot_clauses
from pelton.planner.parser.query.selects import add_clauses, select
from pelton.planner.parser.query.tables import joined_items, table, values
from pelton.planner.parser.shapes import everything_of, number_node, unbracketed
from pelton.planner.parser.tree import Node

_SET_OPERATIONS = {"UNION": syntax.Union, "INTERSECT": syntax.Intersect, "EXCEPT": syntax.Except}


def query(cursor: Cursor, first: Node | None = None) -> Node:
    """Read a query, of which the `first` operand may have been read."""
    if first is None and cursor.word == "WITH":
        return query_after(cursor, with_clause(cursor))
    if first is None and cursor.word in DESCRIPTIONS:
        return _description(cursor)
    node = _intersection(cursor, first or _simple_query(cursor))
    while cursor.word in ("UNION", "EXCEPT"):
        node = _set_operation(cursor, node)
        node.set("expression", _intersection(cursor, _simple_query(cursor)))
    _add_modifiers(cursor, node)
    return node


def with_clause(cursor: Cursor) -> Node:
    cursor.expect("WITH")
    is_recursive = bool(cursor.accept("RECURSIVE"))
    tables = [_common_table(cursor)]
    while cursor.accept(",") and cursor.word not in ("SELECT", "FROM"):
        tables.append(_common_table(cursor))
    return syntax.With(expressions=tables, recursive=is_recursive)


def query_after(cursor: Cursor, common: Node) -> Node:
    """Read the query that follows a WITH clause."""
    node = cursor.fail() if cursor.word == "WITH" else query(cursor)
    if unbracketed(node).args.get("with_"):
        node = everything_of(syntax.Subquery(this=node))
    node.set("with_", common)
    return node


def _common_table(cursor: Cursor) -> Node:
    alias = name_with_columns(cursor)
    key = cursor.bracketed(aliased) if cursor.accept_phrase("USING", "KEY") else None
    cursor.expect("AS")
    materialized = None
    if cursor.word in ("NOT", "MATERIALIZED"):
        materialized = not cursor.accept("NOT")
        cursor.expect("MATERIALIZED")
    definition = cursor.enclosed(query)
    if cursor.word in ("SEARCH", "CYCLE"):
        cursor.refuse("SEARCH or CYCLE")
    return syntax.CommonTable(this=definition, alias=alias, materialized=materialized, key=key)


def _simple_query(cursor: Cursor) -> Node:
    match cursor.word:
        case "SELECT" | "FROM":
            return select(cursor)
        case "(":
            return subquery(cursor)
        case "VALUES":
            return values(cursor)
        case "TABLE":
            cursor.advance()
            return everything_of(table(cursor))
        case word if word in (*PIVOTS, *UNPIVOTS):
            place, source = cursor.advance().start, joined_items(cursor, takes_commas=False)
            pivot = (pivot_clauses if word in PIVOTS else unpivot_clauses)(cursor, place)
            node = everything_of(syntax.Subquery(this=source, pivots=[pivot]))
            add_clauses(cursor, node)
            return node
        case "INSERT" | "UPDATE" | "DELETE" | "TRUNCATE" | "CREATE" | "DROP" | "COPY" | "MERGE":
            cursor.refuse(f"{cursor.word} within a query")
    return cursor.fail()


def _intersection(cursor: Cursor, node: Node) -> Node:
    """Read any INTERSECTs after `node`, which bind more tightly than UNION and EXCEPT."""
    while cursor.word == "INTERSECT":
        node = _set_operation(cursor, node)
        node.set("expression", _simple_query(cursor))
    return node


def _set_operation(cursor: Cursor, left: Node) -> Node:
    """Read the operator, without its right operand."""
    kind = _SET_OPERATIONS[cursor.advance().word]
    is_distinct = cursor.accept("ALL", "DISTINCT") != "ALL"
    return kind(this=left, distinct=is_distinct, by_name=cursor.accept_phrase("BY", "NAME"))


def _add_modifiers(cursor: Cursor, node: Node) -> None:
    if order := order_by(cursor):
        node.set("order", order)
    while True:
        if cursor.word in ("LIMIT", "FETCH") and "limit" not in node.args:
            node.set("limit", _limit(cursor))
        elif "offset" not in node.args and cursor.accept("OFFSET"):
            node.set("offset", cursor.expression())
            cursor.accept("ROW", "ROWS")
        elif cursor.word == "FOR" and cursor.peek().word in ("UPDATE", "SHARE", "NO", "KEY"):
            cursor.refuse("Locking rows")
        else:
            return


def _limit(cursor: Cursor) -> Node:
    if cursor.advance().word == "LIMIT":
        count = syntax.Null() if cursor.accept("ALL") else cursor.expression()
        return syntax.Limit(this=count, is_percentage=bool(cursor.accept("%", "PERCENT")))
    cursor.expect("FIRST", "NEXT")
    rows = number_node(1) if cursor.word in ("ROW", "ROWS") else cursor.expression()
    cursor.expect("ROW", "ROWS")
    if has_ties := cursor.expect("ONLY", "WITH") == "WITH":
        cursor.expect("TIES")
    return syntax.Limit(this=rows, has_ties=has_ties)


def _description(cursor: Cursor) -> Node:
    token = cursor.advance()
    node = syntax.Describing(token.start, kind="SUMMARIZE" if token.word == "SUMMARIZE" else "DESCRIBE")
    if token.word == "SHOW" and cursor.word == "VARIABLES":
        cursor.refuse("SHOW VARIABLES")
    if token.word == "SHOW" and cursor.word in ("DATABASES", "SCHEMAS"):
        node.set("kind", cursor.advance().word)
    elif token.word != "SUMMARIZE" and (cursor.is_at_end or cursor.word in ("ALL", "TABLES", ")")):
        node.set("kind", "TABLES" if cursor.word == "TABLES" else "ALL TABLES")
        cursor.accept("ALL")
        cursor.accept("TABLES")
        node.set("schema", object_name(cursor) if cursor.accept("FROM") else None)
    else:
        node.set("this", query(cursor) if may_be_at_query(cursor) else everything_of(table(cursor)))
    return everything_of(syntax.Subquery(this=node))
