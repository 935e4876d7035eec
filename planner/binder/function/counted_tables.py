"""`count(t.*)`, which leaves out the rows in which an outer join has padded `t` with NULLs."""

from dataclasses import replace

from pelton.planner.binder.scope.scopes import Scope, Source
from pelton.planner.binder.syntax.parts import take
from pelton.planner.logical.building import extended
from pelton.planner.logical.expressions import TRUE, Column, Expr
from pelton.planner.parser import syntax
from pelton.planner.parser.errors import error_at, not_supported
from pelton.planner.parser.shapes import is_star
from pelton.planner.parser.tree import Node
from pelton.planner.types import BOOLEAN


def paddable(join: Node, side: Source, scope: Scope) -> Source:
    """Prepare a side that `join` may pad. Marks cost, so its tables get one only if the query counts one."""
    select = join.find_ancestor(syntax.Select)
    is_counted = select is not None and scope.context.finding(_counts_a_table, select)
    mark = Column.new("present", BOOLEAN) if is_counted else None
    tables = tuple(
        (alias, replace(table, presence=mark) if table.presence == TRUE else table)
        for alias, table in side.names.tables
    )
    return Source(
        extended(side.plan, [(mark, TRUE)]) if mark else side.plan, replace(side.names, tables=tables)
    )


def _counts_a_table(select: Node) -> bool:
    return any(map(counts_table, select.find_all(syntax.Call)))


def counts_table(call: Node) -> bool:
    arguments = call.expressions
    is_qualified = len(arguments) == 1 and type(arguments[0]) is syntax.Column
    return is_qualified and is_star(arguments[0]) and call.name.lower() == "count"


def counted(star: Node, scope: Scope) -> Expr:
    """A value that is NULL in the rows that `count(star)` leaves out."""
    take(star.this)
    owner = star.text("table")
    tables = scope.names.tables_named(owner)
    if len(tables) > 1 or not (tables or scope.names.find(star, owner)):
        raise error_at(star, f'Table "{owner}" {"is ambiguous" if tables else "not found"} in FROM')
    mark = tables[0].presence if tables else TRUE
    if mark is None:
        raise not_supported(star, "In a macro, a count of the rows of an outer join's table")
    if provenance := scope.context.provenance:
        provenance.note(star, mark)
    return mark
