"""ORDER BY, LIMIT and OFFSET, as every kind of query has them."""

from collections.abc import Callable, Sequence

from sqlglot import exp

from pelton.planner import types
from pelton.planner.binder.columns import usable
from pelton.planner.binder.expressions import bind_constant
from pelton.planner.binder.literals import bind_literal
from pelton.planner.binder.scopes import Entry, Scope
from pelton.planner.binder.syntax import Node, error_at, not_supported, take
from pelton.planner.expressions import Expr
from pelton.planner.plan import Direction, Limit, Plan, SortKey

MODIFIERS = ("with_", "order", "limit", "offset")


def bind_order(
    node: Node | None, outputs: Sequence[Entry], bind_key: Callable[[Node], Expr]
) -> list[SortKey]:
    """The keys of ORDER BY. `bind_key` takes those that are neither a position nor ALL."""
    keys: list[SortKey] = []
    for item in take(node, "expressions")[0] if node else ():
        key, descending, nulls_first = take(item, "this", "desc", "nulls_first")
        direction = Direction(bool(descending), bool(nulls_first))
        if type(key) is exp.Var and key.name.upper() == "ALL":
            keys += [(usable(key, *output), direction) for output in outputs]
        elif output := output_at(key, outputs, "ORDER BY"):
            keys.append((usable(key, *output), direction))
        elif type(key) in (exp.Literal, exp.Null):
            raise error_at(key, "ORDER BY a constant that is not an integer has no effect")
        else:
            keys.append((usable(key, key.name, bind_key(key)), direction))
    return keys


def output_at(node: Node, outputs: Sequence[Entry], clause: str) -> Entry | None:
    """The output that `node` stands for, if it is a position."""
    if type(node) is exp.Placeholder:
        raise error_at(node, f"{clause} cannot take a bare parameter")
    if type(node) is not exp.Literal:
        return None
    position = bind_literal(node)
    if position.type.family is not types.Family.INTEGER or not isinstance(position.value, int):
        return None
    if not 1 <= position.value <= len(outputs):
        raise error_at(node, f"{clause} position out of range: it should be between 1 and {len(outputs)}")
    return outputs[position.value - 1]


def bind_limit(plan: Plan, limit: Node | None, offset: Node | None, scope: Scope) -> Plan:
    count = None
    if type(limit) is exp.Fetch:
        rows, _, options = take(limit, "count", "direction", "limit_options")
        if options:
            take(options, "rows")
        if rows is not None and type(rows) not in (exp.Literal, exp.Placeholder):
            raise not_supported(rows, "An expression in FETCH")
        count = 1 if rows is None else _row_count(rows, scope, "FETCH")
    elif limit:
        count = _row_count(take(limit, "expression")[0], scope, "LIMIT")
    skipped = _row_count(take(offset, "expression")[0], scope, "OFFSET") if offset else None
    return plan if count is None and not skipped else Limit(plan, count, skipped or 0)


def _row_count(node: Node, scope: Scope, clause: str) -> int | None:
    count = bind_constant(node, scope, clause, types.BIGINT).value
    if not isinstance(count, int):
        return None
    if count < 0:
        raise error_at(node, f"{clause} cannot be negative")
    return count
