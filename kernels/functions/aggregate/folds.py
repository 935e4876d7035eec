"""Aggregates that combine their values by one operation: products, bits and compensated sums."""

import math
from collections.abc import Callable
from typing import Any, Self

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.primitives import c_math
from pelton.kernels.declarations.naming import named
from pelton.kernels.declarations.scalar import call, native
from pelton.kernels.functions.aggregate.declare import FirstArgument, aggregate, aggregate_macro
from pelton.kernels.functions.aggregate.sums import mean, total
from pelton.kernels.functions.scalar.numbers.arithmetic import divide_floats, multiply_floats
from pelton.kernels.functions.scalar.numbers.bits import bitwise_and, bitwise_or, bitwise_xor
from pelton.planner.logical.expressions import Case, Expr, IsNull, Literal
from pelton.planner.types import BOOLEAN, DOUBLE, INTEGERS, SqlType

_VALUES = "FROM (VALUES (12), (10), (NULL)) t(x)"
_CANCELLING = "FROM (VALUES (1e16), (1), (1), (-1e16)) t(x)"


def _declare(
    name: str, combine: Callable[[Any, Any], Any], doc: str, example: float, *types: SqlType
) -> None:
    class Fold:
        value: FirstArgument  # type: ignore[valid-type]
        seen: bool

        def update(self, value: Any) -> None:
            self.value, self.seen = combine(self.value, value) if self.seen else value, True

        def merge(self, other: Self) -> None:
            if other.seen:
                self.value, self.seen = combine(self.value, other.value) if self.seen else other.value, True

        def finalize(self) -> tuple[Any, bool]:
            return self.value, self.seen

    Fold.__doc__ = doc
    overloads = [((type,), type) for type in types]
    aggregate(name, *overloads, examples={f"{name}(x) {_VALUES}": example})(named(name, Fold))


_declare("product", multiply_floats, "The product.", 120.0, DOUBLE)
_declare("bit_and", bitwise_and, "The bits that are set in every value.", 8, *INTEGERS)
_declare("bit_or", bitwise_or, "The bits that are set in any value.", 14, *INTEGERS)
_declare("bit_xor", bitwise_xor, "The bits that are set in an odd number of values.", 6, *INTEGERS)


@aggregate("fsum kahan_sum sumkahan", ((DOUBLE,), DOUBLE), examples={f"fsum(x) {_CANCELLING}": 2.0})
class CompensatedSum:
    """The sum, which makes up for what each addition rounds away."""

    total: float
    lost: float
    count: int

    def update(self, value: float) -> None:
        _add(self, value)
        self.count += 1

    def merge(self, other: Self) -> None:
        _add(self, other.total)
        self.lost += other.lost
        self.count += other.count

    def finalize(self) -> tuple[float, bool]:
        return _compensated(self), self.count > 0


@aggregate("favg", ((DOUBLE,), DOUBLE), examples={f"favg(x) {_CANCELLING}": 0.5})
class CompensatedMean(CompensatedSum):
    """The mean, from the sum that `fsum` gives."""

    def finalize(self) -> tuple[float, bool]:
        return _compensated(self) / self.count, self.count > 0


@helper
def _add(state: CompensatedSum, value: float) -> None:
    """Add a value by Knuth's two-sum, which keeps what rounding loses."""
    rounded = state.total + value
    taken = rounded - state.total
    state.lost += (state.total - (rounded - taken)) + (value - taken)
    state.total = rounded


@helper
def _compensated(state: CompensatedSum) -> float:
    return state.total + state.lost if math.isfinite(state.total) else state.total


@aggregate_macro("count_if countif", (BOOLEAN,), examples={f"count_if(x > 10) {_VALUES}": 1})
def count_if(condition: Expr) -> Expr:
    """The number of values that are true, or NULL if all are NULL."""
    return total(condition)


@aggregate_macro(
    "geomean geometric_mean", (DOUBLE,), examples={"round(geomean(x), 9) FROM (VALUES (2), (8)) t(x)": 4.0}
)
def geometric_mean(value: Expr) -> Expr:
    """The geometric mean."""
    return call(_exponential, [mean(call(_logarithm, [value], DOUBLE))], DOUBLE)


@native()
def _logarithm(number: float) -> float:
    return c_math("log", number)


@native()
def _exponential(number: float) -> float:
    return c_math("exp", number)


@aggregate_macro(
    "weighted_avg wavg",
    (DOUBLE, DOUBLE),
    examples={"weighted_avg(x, w) FROM (VALUES (1, 3), (5, 1), (NULL, 9)) t(x, w)": 2.0},
)
def weighted_mean(value: Expr, weight: Expr) -> Expr:
    """The mean of the first argument, weighted by the second."""
    counted = Case(((IsNull(value), Literal(0.0, DOUBLE)),), weight)
    return call(
        divide_floats, [total(call(multiply_floats, [value, weight], DOUBLE)), total(counted)], DOUBLE
    )
