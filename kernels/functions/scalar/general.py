"""Functions that take values of any type."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pelton.kernels.compiler.primitives import choose
from pelton.kernels.declarations.naming import named
from pelton.kernels.declarations.scalar import call, macro, native
from pelton.kernels.functions.scalar.ordering import ASCENDING, DESCENDING, Order, kind_of
from pelton.kernels.values.nested.encoding import orderable
from pelton.planner.logical.catalog import Wildcard
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.types import NULL, VARCHAR


def _picker(name: str, precedes: Order) -> Callable[..., Any]:
    def pick(kept: object, candidate: object, has_kept: bool, has_candidate: bool) -> tuple[object, bool]:
        is_better = has_candidate & ((not has_kept) | precedes(candidate, kept))
        return choose(is_better, candidate, kept), has_kept | has_candidate

    return native(partial=True)(named(name, pick))


_LESSER = {kind: _picker(f"lesser_{kind}", order) for kind, order in ASCENDING.items()}
_GREATER = {kind: _picker(f"greater_{kind}", order) for kind, order in DESCENDING.items()}


@macro("least", (Wildcard.COMMON,), examples={"least(3, NULL, 2)": 2}, variadic=True)
def least(*values: Expr) -> Expr:
    """The least of the values that aren't NULL."""
    return _picked(_LESSER[kind_of(values[0].type)], values)


@macro("greatest", (Wildcard.COMMON,), examples={"greatest('a', 'c', 'b')": "c"}, variadic=True)
def greatest(*values: Expr) -> Expr:
    """The greatest of the values that aren't NULL."""
    return _picked(_GREATER[kind_of(values[0].type)], values)


def _picked(pick: Callable[..., Any], values: tuple[Expr, ...]) -> Expr:
    """Fold the values by `pick`, which is told of NULLs. Halving keeps the expression shallow."""
    if len(values) == 1:
        return orderable(values[0])
    halves = values[: len(values) // 2], values[len(values) // 2 :]
    made = call(pick, [_picked(pick, half) for half in halves], values[0].type)
    return replace(made, function=replace(made.function, strict=False))


@macro("typeof", (Wildcard.ANY,), examples={"typeof(1.5)": "DECIMAL(2,1)"})
def type_of(value: Expr) -> Literal:
    """The name of the value's type."""
    return Literal('"NULL"' if value.type is NULL else value.type.name, VARCHAR)


@macro("pg_typeof", (Wildcard.ANY,), examples={"pg_typeof(1)": "integer"})
def lower_case_type_of(value: Expr) -> Expr:
    """`typeof`, in lower case."""
    return Literal(str(type_of(value).value).lower(), VARCHAR)
