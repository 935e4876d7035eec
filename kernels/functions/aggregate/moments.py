"""Variance, skewness and kurtosis, by Welford's update and the merges of Chan and Pébay."""

import math
from typing import Self

from pelton.kernels.compiler.declare import helper
from pelton.kernels.declarations.scalar import call, native
from pelton.kernels.functions.aggregate.declare import aggregate, aggregate_call, aggregate_macro
from pelton.kernels.functions.scalar.numbers.maths import square_root
from pelton.planner.logical.expressions import Expr
from pelton.planner.types import DOUBLE

_VALUES = "FROM (VALUES (1), (3), (5), (NULL)) t(x)"
_SKEWED = "FROM (VALUES (0), (0), (0), (4)) t(x)"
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


@aggregate_macro("stddev_samp stddev", (DOUBLE,), examples={f"stddev_samp(x) {_VALUES}": 2.0})
def sample_deviation(value: Expr) -> Expr:
    """The standard deviation of a sample, or NULL for fewer than two values."""
    return call(square_root, [aggregate_call("var_samp", SampleVariance, [value], DOUBLE)], DOUBLE)


@aggregate_macro("stddev_pop", (DOUBLE,), examples={f"stddev_pop(x) {_PAIR}": 2.0})
def population_deviation(value: Expr) -> Expr:
    """The standard deviation of a whole population."""
    return call(square_root, [aggregate_call("var_pop", PopulationVariance, [value], DOUBLE)], DOUBLE)


@aggregate("sem", ((DOUBLE,), DOUBLE), examples={f"sem(x) {_SKEWED}": math.sqrt(3) / 2})
class StandardError(SampleVariance):
    """The standard error of the mean, from the population's variance."""

    def finalize(self) -> tuple[float, bool]:
        return math.sqrt(self.squares / self.count) / math.sqrt(self.count), self.count > 0


@aggregate()
class CentralMoments:
    """The count, the mean, and the sums of powers of the distances from the mean."""

    count: int
    mean: float
    squares: float
    cubes: float
    fourths: float

    def update(self, value: float) -> None:
        _absorb(self, 1, value, 0.0, 0.0, 0.0)

    def merge(self, other: Self) -> None:
        if other.count > 0:
            _absorb(self, other.count, other.mean, other.squares, other.cubes, other.fourths)


@helper
def _absorb(
    state: CentralMoments, count: int, mean: float, squares: float, cubes: float, fourths: float
) -> None:
    if state.count == 0:
        state.count, state.mean = count, mean
        state.squares, state.cubes, state.fourths = squares, cubes, fourths
        return
    total, distance = state.count + count, mean - state.mean
    ours, theirs = state.count / total, count / total
    spread = distance * distance * state.count * theirs
    state.fourths += (
        fourths
        + spread * distance * distance * (ours * ours - ours * theirs + theirs * theirs)
        + 6 * distance * distance * (ours * ours * squares + theirs * theirs * state.squares)
        + 4 * distance * (ours * cubes - theirs * state.cubes)
    )
    state.cubes += cubes + distance * (
        spread * (ours - theirs) + 3 * (ours * squares - theirs * state.squares)
    )
    state.squares += squares + spread
    state.mean += distance * theirs
    state.count = total


@aggregate()
class Skewness(CentralMoments):
    def finalize(self) -> tuple[float, bool]:
        count, variance = float(self.count), self.squares / self.count
        skew = self.cubes / count / (variance * math.sqrt(variance))
        return skew * math.sqrt(count * (count - 1)) / (count - 2), count > 2 and variance != 0


@aggregate()
class SampleKurtosis(CentralMoments):
    def finalize(self) -> tuple[float, bool]:
        count = float(self.count)
        excess = (count + 1) * count * self.fourths / (self.squares * self.squares) - 3 * (count - 1)
        return (count - 1) * excess / ((count - 2) * (count - 3)), count > 3 and self.squares != 0


@aggregate()
class PopulationKurtosis(CentralMoments):
    def finalize(self) -> tuple[float, bool]:
        excess = self.count * self.fourths / (self.squares * self.squares) - 3
        return excess, self.count > 1 and self.squares != 0


@aggregate_macro("skewness", (DOUBLE,), examples={f"round(skewness(x), 9) {_SKEWED}": 2.0})
def skewness(value: Expr) -> Expr:
    """The skewness of a sample, or NULL for fewer than three values or for equal ones."""
    return call(_finite, [aggregate_call("skewness", Skewness, [value], DOUBLE)], DOUBLE)


@aggregate_macro("kurtosis", (DOUBLE,), examples={f"round(kurtosis(x), 9) {_SKEWED}": 4.0})
def sample_kurtosis(value: Expr) -> Expr:
    """The excess kurtosis of a sample, or NULL for fewer than four values or for equal ones."""
    return call(_finite, [aggregate_call("kurtosis", SampleKurtosis, [value], DOUBLE)], DOUBLE)


@aggregate_macro("kurtosis_pop", (DOUBLE,), examples={f"kurtosis_pop(x) {_PAIR}": -2.0})
def population_kurtosis(value: Expr) -> Expr:
    """The excess kurtosis of a whole population, or NULL for equal values."""
    return call(_finite, [aggregate_call("kurtosis_pop", PopulationKurtosis, [value], DOUBLE)], DOUBLE)


@native(fails="The skewness or kurtosis is out of range")
def _finite(moment: float) -> tuple[float, bool]:
    return moment, math.isfinite(moment)
