"""The keys of GROUP BY, and the sets that ROLLUP, CUBE and GROUPING SETS make of them."""

from collections.abc import Callable
from itertools import chain, compress, product

from pelton.planner.binder.expression.expressions import bind_expression
from pelton.planner.binder.function.grouping import Grouping
from pelton.planner.binder.query.ordering import output_at
from pelton.planner.binder.query.select_list import SelectList
from pelton.planner.binder.scope.columns import bare_name, usable
from pelton.planner.binder.scope.scopes import Scope
from pelton.planner.binder.syntax.parts import take
from pelton.planner.logical.expressions import Expr
from pelton.planner.parser import syntax
from pelton.planner.parser.errors import error_at
from pelton.planner.parser.shapes import is_star
from pelton.planner.parser.tree import Node

_MOST_SETS = 65_535


def bind_grouping(node: Node, selected: SelectList, scope: Scope) -> Grouping:
    outputs, by_alias, _ = selected
    items, is_all = take(node, "expressions", "all")
    later = frozenset([*(scope.aggregates or {}).values(), *(scope.windows or {}).values()])
    if is_all or (len(items) == 1 and is_star(items[0])):
        later |= frozenset((scope.unnests or {}).values())
        varying = [o for o in outputs if not o.value.references.isdisjoint(scope.names.columns)]
        return Grouping(
            [usable(node, *output) for output in varying if later.isdisjoint(output.value.references)]
        )
    key_scope = scope.changed(clause="GROUP BY", aliases={}, aggregates=None, windows=None)

    def bind_key(part: Node) -> Expr:
        name = bare_name(part)
        output = by_alias.get(name) if name and not scope.names.find(part, name) else None
        is_aliased = type(part) is syntax.Column and part.text("table").lower() == "alias"
        if is_aliased and not scope.names.tables_named("alias"):
            output = by_alias.get(part.name.lower())
        output = output or output_at(part, outputs, "GROUP BY") or selected.repeated_by(part)
        if output and not later.isdisjoint(output.value.references):
            raise error_at(part, "GROUP BY cannot contain aggregates or window functions")
        return usable(part, *output) if output else bind_expression(part, key_scope)

    # GROUPING() without arguments takes the keys in the order in which they are written.
    keys: list[Expr] = []

    def written_key(part: Node) -> Expr:
        keys.append(bind_key(part))
        return keys[-1]

    sets: list[list[Expr]] = [[]]
    for item in items:
        own = _sets(item, written_key)
        _check_count(node, len(sets) * len(own))
        sets = [before + added for before in sets for added in own]
    return Grouping(list(dict.fromkeys(keys)), sets)


def _sets(node: Node, bind_key: Callable[[Node], Expr]) -> list[list[Expr]]:
    if type(node) is not syntax.Sets:
        return [_row(node, bind_key)]
    kind, items = take(node, "this", "expressions")
    if kind == "SETS":
        return [keys for item in items for keys in _sets(item, bind_key)]
    rows = [_row(item, bind_key) for item in items]
    if kind == "ROLLUP":
        return [list(chain(*rows[:count])) for count in range(len(rows) + 1)]
    _check_count(node, 2 ** len(rows))
    return [list(chain(*compress(rows, kept))) for kept in product((False, True), repeat=len(rows))]


def _row(node: Node, bind_key: Callable[[Node], Expr]) -> list[Expr]:
    if type(node) is syntax.Sets:
        raise error_at(node, f"Syntax error: {node.this} can't stand within ROLLUP or CUBE")
    if type(node) is not syntax.Tuple:
        return [bind_key(node)]
    return [key for part in take(node, "expressions")[0] or () for key in _row(part, bind_key)]


def _check_count(node: Node, sets: int) -> None:
    if sets > _MOST_SETS:
        raise error_at(node, f"GROUP BY can have at most {_MOST_SETS:,} grouping sets")
