"""One SELECT, up to the clauses that any query can have."""

from pelton.planner.parser import syntax
from pelton.planner.parser.cursor import Cursor, Rule
from pelton.planner.parser.expression.windows import named_window
from pelton.planner.parser.names import aliased
from pelton.planner.parser.query.samples import sample
from pelton.planner.parser.query.tables import add_joins, item
from pelton.planner.parser.tree import Node


def select(cursor: Cursor) -> Node:
    """Read a SELECT. It may start with FROM, and then needs no select list."""
    node = syntax.Select(distinct=None, expressions=[syntax.Star()])
    is_from_first = _add_from(cursor, node)
    if cursor.accept("SELECT"):
        if cursor.accept("DISTINCT", "ALL") == "DISTINCT":
            keys = cursor.bracketed(Cursor.expression) if cursor.accept("ON") else None
            node.set("distinct", syntax.Distinct(expressions=keys))
        node.set("expressions", cursor.listed(aliased))
        if cursor.word == "INTO":
            cursor.refuse("INTO")
    if not is_from_first:
        _add_from(cursor, node)
    add_clauses(cursor, node)
    return node


def add_clauses(cursor: Cursor, node: Node) -> None:
    """Give a Select its clauses from WHERE to QUALIFY. A sample can stand anywhere among them."""
    reached = 0
    while True:
        if "sample" not in node.args and (
            cursor.accept_phrase("USING", "SAMPLE") or cursor.accept("TABLESAMPLE")
        ):
            node.set("sample", sample(cursor))
        if cursor.word not in _CLAUSES:
            return
        rank, key, rule = _CLAUSES[cursor.word]
        if rank < reached or key in node.args:
            cursor.fail()
        cursor.advance()
        node.set(key, rule(cursor))
        reached = rank


def _add_from(cursor: Cursor, node: Node) -> bool:
    if not cursor.accept("FROM"):
        return False
    node.set("from_", item(cursor))
    add_joins(cursor, node)
    return True


def _group(cursor: Cursor) -> Node:
    if cursor.accept("ALL", "*"):
        return syntax.Group(all=True)
    return syntax.Group(expressions=cursor.listed(group_key))


def group_key(cursor: Cursor) -> Node:
    if cursor.word not in ("ROLLUP", "CUBE", "GROUPING SETS") or cursor.peek().word != "(":
        return cursor.expression()
    token = cursor.advance()
    kind = token.word.removeprefix("GROUPING ")
    return syntax.Sets(token.start, this=kind, expressions=cursor.bracketed(group_key))


# Each clause's rank, part and rule. None may follow one of a higher rank.
_CLAUSES: dict[str, tuple[int, str, Rule[object]]] = {
    "WHERE": (1, "where", Cursor.expression),
    "GROUP BY": (2, "group", _group),
    "HAVING": (3, "having", Cursor.expression),
    "WINDOW": (3, "windows", lambda cursor: cursor.listed(named_window)),
    "QUALIFY": (3, "qualify", Cursor.expression),
}
