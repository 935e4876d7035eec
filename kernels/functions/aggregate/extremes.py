"""Aggregates that keep one of their values: the least, the greatest or the first."""

from functools import partial
from typing import Any, Self

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.primitives import unlikely
from pelton.kernels.declarations.naming import named
from pelton.kernels.functions.aggregate.declare import (
    FirstArgument,
    aggregate,
    aggregate_call,
    aggregate_macro,
)
from pelton.kernels.functions.scalar.ordering import ASCENDING, DESCENDING, Order, kind_of
from pelton.kernels.values.nested.encoding import orderable
from pelton.planner.logical.catalog import Wildcard
from pelton.planner.logical.expressions import Expr
from pelton.planner.types import BOOLEAN


def _keeper(name: str, beats: Order, **properties: Any) -> type:
    """A state that keeps its value until one `beats` it."""

    class Keeper:
        value: FirstArgument  # type: ignore[valid-type]
        seen: bool

        def update(self, value: Any) -> None:
            # A branch that is seldom taken costs less than having each row wait for the one before.
            if unlikely(not self.seen or beats(value, self.value)):
                self.value, self.seen = value, True

        def merge(self, other: Self) -> None:
            if other.seen and (not self.seen or beats(other.value, self.value)):
                self.value, self.seen = other.value, True

        def finalize(self) -> tuple[Any, bool]:
            return self.value, self.seen

    return aggregate(ignores_duplicates=True, has_value_after_one_row=True, **properties)(named(name, Keeper))


@helper
def _never(candidate: object, kept: object) -> bool:
    return False


_FIRST = _keeper("First", _never, depends_on_order=True, accepts_any_order=True, ordered_form="arg_min")
_extreme = partial(_keeper, ignores_order=True, is_exact=True, only_selects=True)
_LEAST = {kind: _extreme(f"Least{kind.title()}", order, rollup="min") for kind, order in ASCENDING.items()}
_GREATEST = {
    kind: _extreme(f"Greatest{kind.title()}", order, rollup="max") for kind, order in DESCENDING.items()
}


@aggregate_macro("min", (Wildcard.ANY,), examples={"min(x) FROM (VALUES ('b'), ('a')) t(x)": "a"})
def least(value: Expr) -> Expr:
    """The least value."""
    return aggregate_call("min", _LEAST[kind_of(value.type)], [orderable(value)], value.type)


@aggregate_macro("max", (Wildcard.ANY,), examples={"max(x) FROM (VALUES (1), (2)) t(x)": 2})
def greatest(value: Expr) -> Expr:
    """The greatest value. NaN is greater than any number."""
    return aggregate_call("max", _GREATEST[kind_of(value.type)], [orderable(value)], value.type)


@aggregate_macro("any_value", (Wildcard.ANY,), examples={"any_value(x) FROM (VALUES (NULL), (7)) t(x)": 7})
def any_value(value: Expr) -> Expr:
    """The first value found that isn't NULL."""
    return aggregate_call("any_value", _FIRST, [value], value.type)


@aggregate_macro("bool_and", (BOOLEAN,), examples={"bool_and(x) FROM (VALUES (true), (false)) t(x)": False})
def bool_and(value: Expr) -> Expr:
    """Whether every value is true."""
    return least(value)


@aggregate_macro("bool_or", (BOOLEAN,), examples={"bool_or(x) FROM (VALUES (true), (false)) t(x)": True})
def bool_or(value: Expr) -> Expr:
    """Whether any value is true."""
    return greatest(value)
