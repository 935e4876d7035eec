"""Which way a key sorts and where its NULLs go, when the query leaves that to the settings."""

from pelton.planner.binder.scope.scopes import Scope
from pelton.planner.binder.syntax.parts import take
from pelton.planner.errors import NoPartialError
from pelton.planner.logical.catalog import Conventions
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.logical.plan import Direction
from pelton.planner.parser.errors import error_at
from pelton.planner.parser.tree import Node
from pelton.planner.types import VARCHAR

# The functions that sort a list, by their first names, and whether they reverse the default direction.
_SORTING = {"list_sort": False, "list_grade_up": False, "list_reverse_sort": True}


def direction_of(item: Node, scope: Scope) -> Direction:
    _, descending, nulls_first = take(item, "this", "desc", "nulls_first")
    conventions = scope.context.catalog.conventions
    descending = conventions.descending if descending is None else descending
    return Direction(descending, conventions.nulls_first[descending] if nulls_first is None else nulls_first)


def check_default_order(node: Node, scope: Scope) -> None:
    """Raise if a partial result sorts under changed defaults, since it keeps the call as text for others."""
    if scope.context.provenance and scope.context.catalog.conventions[:2] != Conventions()[:2]:
        raise error_at(
            node,
            "A partial result can't sort within a call unless the default orders are unset",
            NoPartialError,
        )


def in_default_order(node: Node, name: str, values: list[Expr], scope: Scope) -> tuple[str, list[Expr]]:
    """A call of a function, with the order spelt out if it sorts a list under changed defaults."""
    overloads = scope.context.catalog.functions.scalars.get(name)
    if not overloads or overloads[0].name not in _SORTING or not values:
        return name, values
    conventions, is_reversed = scope.context.catalog.conventions, _SORTING[overloads[0].name]
    if conventions[:2] == Conventions()[:2]:
        return name, values
    check_default_order(node, scope)
    elements, *options = values
    if is_reversed or not options:
        options.insert(0, Literal("DESC" if conventions.descending != is_reversed else "ASC", VARCHAR))
    if len(options) == 1 and not options[0].references:
        way = scope.context.catalog.functions.evaluate(options[0]).value
        is_first = conventions.nulls_first[str(way).upper().startswith("DESC")]
        options.append(Literal("NULLS FIRST" if is_first else "NULLS LAST", VARCHAR))
    return "list_sort" if is_reversed else name, [elements, *options]
