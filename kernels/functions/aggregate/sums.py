"""Sums, and the means that are built from them."""

from decimal import Decimal
from typing import Self

from pelton.kernels.compiler.memory import Wide
from pelton.kernels.compiler.primitives import checked_add, checked_multiply
from pelton.kernels.declarations.scalar import call, native
from pelton.kernels.functions.aggregate.counts import CountValues
from pelton.kernels.functions.aggregate.declare import aggregate, aggregate_call, aggregate_macro
from pelton.kernels.functions.scalar.casts.numbers import nearest_ratio, to_double
from pelton.kernels.functions.scalar.constants import power_of_ten
from pelton.planner.logical.catalog import Wildcard
from pelton.planner.logical.expressions import Expr
from pelton.planner.types import (
    BIGINT,
    BOOLEAN,
    DOUBLE,
    HUGEINT,
    INTEGERS,
    MAX_DECIMAL_PRECISION,
    Family,
    decimal,
)

_NUMBERS = [(type,) for type in (*INTEGERS, Wildcard.DECIMAL, DOUBLE)]
_sum = aggregate(ignores_order=True, has_value_after_one_row=True, is_exact=True, rollup="sum")


@_sum
class NarrowSum:
    """Sums values of up to 64 bits, which can't overflow 128 in fewer than 2**63 rows."""

    total: Wide
    seen: bool

    def update(self, value: int) -> None:
        self.total += value
        self.seen = True

    def merge(self, other: Self) -> None:
        self.total += other.total
        self.seen |= other.seen

    def finalize(self) -> tuple[int, bool]:
        return self.total, self.seen


@_sum
class WideSum(NarrowSum):
    overflowed: bool

    def update(self, value: int) -> None:
        self.total, fits = checked_add(self.total, value)
        self.overflowed |= not fits
        self.seen = True

    def merge(self, other: Self) -> None:
        self.total, fits = checked_add(self.total, other.total)
        self.overflowed |= other.overflowed or not fits
        self.seen |= other.seen


@_sum
class FloatSum(NarrowSum):
    total: float  # type: ignore[assignment]


@aggregate_macro(
    "sum",
    *_NUMBERS,
    (BOOLEAN,),
    examples={
        "sum(x) FROM (VALUES (1), (2), (NULL)) t(x)": 3,
        "sum(x) FROM (VALUES (1.5), (2.25)) t(x)": Decimal("3.75"),
    },
)
def total(value: Expr) -> Expr:
    """The sum: a HUGEINT of integers or booleans, a 38-digit decimal of decimals, and a DOUBLE of floats."""
    type = value.type
    if type is DOUBLE:
        return aggregate_call("sum", FloatSum, [value], DOUBLE)
    result = decimal(MAX_DECIMAL_PRECISION, type.scale) if type.family is Family.DECIMAL else HUGEINT
    return aggregate_call("sum", WideSum if type.width > 8 else NarrowSum, [value], result)


@aggregate_macro("avg mean", *_NUMBERS, examples={"avg(x) FROM (VALUES (1), (2), (NULL)) t(x)": 1.5})
def mean(value: Expr) -> Expr:
    """The mean, as a DOUBLE. Integers and decimals are summed exactly."""
    parts = [total(value), aggregate_call("count", CountValues, [value], BIGINT)]
    if value.type is DOUBLE:
        return call(_float_mean, parts, DOUBLE)
    return call(_exact_mean, [*parts, power_of_ten(value.type.scale, HUGEINT)], DOUBLE)


@native()
def _float_mean(total: float, count: int) -> float:
    return total / count


@native()
def _exact_mean(total: int, count: int, unit: int) -> float:
    divisor, fits = checked_multiply(unit, max(count, 1))
    return nearest_ratio(total, divisor) if fits else to_double(total) / to_double(unit) / count
