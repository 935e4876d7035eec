"""Functions that take values of any type."""

from collections.abc import Callable
from functools import reduce
from typing import Any

from pelton.kernels.declarations.naming import named
from pelton.kernels.declarations.scalar import call, macro, native
from pelton.kernels.functions.scalar.ordering import ASCENDING, DESCENDING, Order, kind_of
from pelton.kernels.values.nested.encoding import orderable
from pelton.planner.logical.catalog import Wildcard
from pelton.planner.logical.expressions import Coalesce, Expr, Literal
from pelton.planner.types import NULL, VARCHAR


def _picker(name: str, precedes: Order) -> Callable[..., Any]:
    def pick(kept: object, candidate: object) -> object:
        return candidate if precedes(candidate, kept) else kept

    return native()(named(name, pick))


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
    """Fold the values by `pick`. A NULL is replaced by another of them, which can't change the outcome."""
    values = tuple(map(orderable, values))
    known = [value for value in values if isinstance(value, Literal) and value.value is not None]
    filled = [
        value if value in known else Coalesce((value, *(known[:1] or values[:place] + values[place + 1 :])))
        for place, value in enumerate(values)
    ]
    return reduce(lambda kept, candidate: call(pick, [kept, candidate], kept.type), filled)


@macro("typeof", (Wildcard.ANY,), examples={"typeof(1.5)": "DECIMAL(2,1)"})
def type_of(value: Expr) -> Literal:
    """The name of the value's type."""
    return Literal('"NULL"' if value.type is NULL else value.type.name, VARCHAR)


@macro("pg_typeof", (Wildcard.ANY,), examples={"pg_typeof(1)": "integer"})
def lower_case_type_of(value: Expr) -> Expr:
    """`typeof`, in lower case."""
    return Literal(str(type_of(value).value).lower(), VARCHAR)
