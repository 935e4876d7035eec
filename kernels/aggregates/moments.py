"""Variance and standard deviation, by Welford's update and Chan's merge."""

from typing import Self

from pelton.kernels.aggregates.declare import AGGREGATES, aggregate, aggregate_call
from pelton.kernels.declare import call, macro
from pelton.kernels.functions.numbers.maths import square_root
from pelton.planner.expressions import Expr
from pelton.planner.types import DOUBLE

_VALUES = "FROM (VALUES (1), (3), (5), (NULL)) t(x)"
_PAIR = "FROM (VALUES (1), (5)) t(x)"


@aggregate("var_samp variance", ((DOUBLE,), DOUBLE), examples={f"var_samp(x) {_VALUES}": 4.0})
class SampleVariance:
    """The variance of a sample, or NULL for fewer than two values."""

    count: int
    mean: float
    squares: float  # Of the distances from the mean, so that a large mean costs no precision.

    def update(self, value: float) -> None:
        self.count += 1
        distance = value - self.mean
        self.mean += distance / self.count
        self.squares += distance * (value - self.mean)

    def merge(self, other: Self) -> None:
        if self.count == 0:
            self.count, self.mean, self.squares = other.count, other.mean, other.squares
        elif other.count > 0:
            distance, share = other.mean - self.mean, other.count / (self.count + other.count)
            self.squares += other.squares + distance * distance * self.count * share
            self.mean += distance * share
            self.count += other.count

    def finalize(self) -> tuple[float, bool]:
        return self.squares / (self.count - 1), self.count > 1


@aggregate("var_pop", ((DOUBLE,), DOUBLE), examples={f"var_pop(x) {_PAIR}": 4.0})
class PopulationVariance(SampleVariance):
    """The variance of a whole population."""

    def finalize(self) -> tuple[float, bool]:
        return self.squares / self.count if self.count > 1 else 0.0, self.count > 0


@macro("stddev_samp stddev", (DOUBLE,), examples={f"stddev_samp(x) {_VALUES}": 2.0}, registry=AGGREGATES)
def sample_deviation(value: Expr) -> Expr:
    """The standard deviation of a sample, or NULL for fewer than two values."""
    return call(square_root, [aggregate_call("var_samp", SampleVariance, [value], DOUBLE)], DOUBLE)


@macro("stddev_pop", (DOUBLE,), examples={f"stddev_pop(x) {_PAIR}": 2.0}, registry=AGGREGATES)
def population_deviation(value: Expr) -> Expr:
    """The standard deviation of a whole population."""
    return call(square_root, [aggregate_call("var_pop", PopulationVariance, [value], DOUBLE)], DOUBLE)
