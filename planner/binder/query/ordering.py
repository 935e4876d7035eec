"""ORDER BY, LIMIT and OFFSET, as every kind of query has them."""

from collections.abc import Callable, Sequence

from pelton.planner import types
from pelton.planner.binder.expression.literals import bind_literal
from pelton.planner.binder.expression.stars import expanded
from pelton.planner.binder.function.directions import direction_of
from pelton.planner.binder.scope.collations import sorted_by_keys, with_collate
from pelton.planner.binder.scope.columns import usable
from pelton.planner.binder.scope.scopes import Entry, Scope
from pelton.planner.binder.syntax.parts import take
from pelton.planner.logical.expressions import Expr
from pelton.planner.logical.plan import SortKey
from pelton.planner.parser import syntax
from pelton.planner.parser.errors import error_at
from pelton.planner.parser.tree import Node


def bind_order(
    node: Node | None, outputs: Sequence[Entry], bind_key: Callable[[Node], Expr], scope: Scope
) -> list[SortKey]:
    """The keys of ORDER BY. `bind_key` takes those that are neither a position nor ALL."""
    keys: list[SortKey] = []
    for item in take(node, "expressions")[0] if node else ():
        written, direction = item.this, direction_of(item, scope)
        if _is_all(written):
            keys += [(usable(written, *output), direction) for output in outputs]
            continue
        for key in expanded(written, scope):
            if output := output_at(key, outputs, "ORDER BY"):
                keys.append((usable(key, *output), direction))
            elif type(key) in (syntax.Literal, syntax.Null):
                raise error_at(key, "ORDER BY a constant that is not an integer has no effect")
            else:
                keys.append((usable(key, key.name, bind_key(key)), direction))
    return list(sorted_by_keys(keys, scope.context.catalog.functions))


def _is_all(key: Node) -> bool:
    if type(key) is syntax.Call and key.name.lower() == "columns" and len(key.expressions) == 1:
        key = key.expressions[0]
    is_bare_star = type(key) is syntax.Star and not any(key.args.values())
    return is_bare_star or type(key) is syntax.All


def output_at(node: Node, outputs: Sequence[Entry], clause: str) -> Entry | None:
    """The output that `node` stands for, if it is a position."""
    if type(node) is syntax.Parameter:
        raise error_at(node, f"{clause} cannot take a bare parameter")
    if type(node) is syntax.Collate and clause == "ORDER BY" and type(node.this) is not syntax.Parameter:
        output = output_at(node.this, outputs, clause)
        return output and Entry(output.name, with_collate(node, output.value))
    node = node.this if type(node) is syntax.PositionalColumn else node
    if type(node) is not syntax.Literal:
        return None
    position = bind_literal(node)
    if position.type.family is not types.Family.INTEGER or not isinstance(position.value, int):
        return None
    if not 1 <= position.value <= len(outputs):
        raise error_at(node, f"{clause} position out of range: it should be between 1 and {len(outputs)}")
    return outputs[position.value - 1]
