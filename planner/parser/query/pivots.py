"""PIVOT and UNPIVOT: the standard form, which follows an item of FROM, and DuckDB's, which is a query."""

from pelton.planner.parser import syntax
from pelton.planner.parser.cursor import Cursor, Level
from pelton.planner.parser.expression.brackets import is_at_query, subquery
from pelton.planner.parser.expression.type_names import type_name
from pelton.planner.parser.names import aliased, name, table_alias
from pelton.planner.parser.tree import Node


def add_pivots(cursor: Cursor, item: Node) -> None:
    """Give `item` the PIVOTs and UNPIVOTs of the standard form that follow it."""
    while keyword := cursor.accept("PIVOT", "UNPIVOT"):
        pivot = _standard_pivot(cursor) if keyword == "PIVOT" else _standard_unpivot(cursor)
        pivot.set("alias", table_alias(cursor))
        item.append("pivots", pivot)


def pivot_clauses(cursor: Cursor, place: int) -> Node:
    """Read what follows `PIVOT table`."""
    pivot = syntax.Pivoting(place)
    pivot.set("on", cursor.listed(_simple_key) if cursor.accept("ON") else None)
    pivot.set("aggregates", cursor.listed(aliased) if cursor.accept("USING") else None)
    pivot.set("groups", _names(cursor) if cursor.accept("GROUP BY") else None)
    return pivot


def unpivot_clauses(cursor: Cursor, place: int) -> Node:
    """Read what follows `UNPIVOT table`."""
    cursor.expect("ON")
    pivot = syntax.Unpivoting(place, on=cursor.listed(aliased))
    if cursor.accept_phrase("INTO", "NAME"):
        pivot.set("name", name(cursor))
        cursor.expect("VALUE", "VALUES")
        pivot.set("values", _names(cursor))
    return pivot


def _standard_pivot(cursor: Cursor) -> Node:
    pivot = syntax.Pivoting(cursor.last_place)
    cursor.expect("(")
    pivot.set("aggregates", cursor.listed(aliased))
    cursor.expect("FOR")
    while cursor.word not in (")", "GROUP BY"):
        key = cursor.expression(Level.OTHER)
        pivot.append("on", _key(cursor, key.expressions if type(key) is syntax.Tuple else [key]))
    pivot.set("groups", cursor.listed(name) if cursor.accept("GROUP BY") else None)
    cursor.expect(")")
    return pivot


def _standard_unpivot(cursor: Cursor) -> Node:
    pivot = syntax.Unpivoting(cursor.last_place)
    if nulls := cursor.accept("INCLUDE", "EXCLUDE"):
        cursor.expect("NULLS")
        pivot.set("keeps_nulls", nulls == "INCLUDE")
    cursor.expect("(")
    pivot.set("values", cursor.one_or_bracketed(name))
    cursor.expect("FOR")
    pivot.set("name", cursor.enclosed(name) if cursor.word == "(" else name(cursor))
    cursor.expect("IN")
    pivot.set("on", cursor.bracketed(aliased))
    cursor.expect(")")
    return pivot


def _simple_key(cursor: Cursor) -> Node:
    """Read a PIVOT's key, which is any expression, but that IN ends it."""
    start, key = cursor.position, cursor.expression(Level.OTHER)
    if cursor.word not in ("IN", "USING", ",", ")", "GROUP BY"):
        cursor.move_to(start)
        key = cursor.expression()
    return _key(cursor, [key])


def _key(cursor: Cursor, keys: list[Node]) -> Node:
    node = syntax.PivotKey(expressions=keys)
    if cursor.accept("IN"):
        if cursor.word != "(":
            node.set("enum", type_name(cursor))
        elif is_at_query(cursor, 1):
            node.set("query", subquery(cursor))
        else:
            node.set("values", cursor.bracketed(aliased))
    return node


def _names(cursor: Cursor) -> list[Node]:
    return cursor.bracketed(name) if cursor.word == "(" else cursor.listed(name)
