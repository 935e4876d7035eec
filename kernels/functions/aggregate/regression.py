"""Covariance, correlation and the least-squares line, of pairs of y and x that have no NULL."""

import math
from collections.abc import Callable
from typing import Self

from pelton.kernels.functions.aggregate.declare import State, aggregate
from pelton.planner.types import DOUBLE, UINTEGER

_POINTS = "(y, x) FROM (VALUES (1, 0), (5, 2), (9, NULL)) t(y, x)"
_NUMBERS = (DOUBLE, DOUBLE)


def _of_pairs(name: str, example: float) -> Callable[[State], State]:
    return aggregate(name, (_NUMBERS, DOUBLE), examples={name + _POINTS: example})


@aggregate()
class Pairs:
    """The state of a regression. Its squares and products are those of distances from the means."""

    count: int
    mean_y: float
    mean_x: float
    squares_y: float
    squares_x: float
    products: float

    def update(self, y: float, x: float) -> None:
        self.count += 1
        distance_y, distance_x = y - self.mean_y, x - self.mean_x
        self.mean_y += distance_y / self.count
        self.mean_x += distance_x / self.count
        self.squares_y += distance_y * (y - self.mean_y)
        self.squares_x += distance_x * (x - self.mean_x)
        self.products += distance_x * (y - self.mean_y)

    def merge(self, other: Self) -> None:
        if other.count == 0:
            return
        distance_y, distance_x = other.mean_y - self.mean_y, other.mean_x - self.mean_x
        share = other.count / (self.count + other.count)
        weight = self.count * share
        self.squares_y += other.squares_y + weight * distance_y * distance_y
        self.squares_x += other.squares_x + weight * distance_x * distance_x
        self.products += other.products + weight * distance_x * distance_y
        self.mean_y += distance_y * share
        self.mean_x += distance_x * share
        self.count += other.count


@_of_pairs("covar_pop", 2.0)
class PopulationCovariance(Pairs):
    """The covariance of a whole population."""

    def finalize(self) -> tuple[float, bool]:
        return self.products / self.count, self.count > 0


@_of_pairs("covar_samp", 4.0)
class SampleCovariance(Pairs):
    """The covariance of a sample, or NULL for fewer than two pairs."""

    def finalize(self) -> tuple[float, bool]:
        return self.products / (self.count - 1), self.count > 1


@_of_pairs("corr", 1.0)
class Correlation(Pairs):
    """Pearson's correlation coefficient, or NaN if either value never varies."""

    def finalize(self) -> tuple[float, bool]:
        spread = math.sqrt(self.squares_x / self.count) * math.sqrt(self.squares_y / self.count)
        return self.products / self.count / spread if spread != 0 else math.nan, self.count > 0


@aggregate("regr_count", (_NUMBERS, UINTEGER), examples={f"regr_count{_POINTS}": 2}, empty=0)
class PairCount(Pairs):
    """The number of pairs."""

    def finalize(self) -> tuple[int, bool]:
        return self.count, True


@_of_pairs("regr_sxx", 2.0)
class SquaresOfX(Pairs):
    """The sum of the squared distances of x from its mean."""

    def finalize(self) -> tuple[float, bool]:
        return self.squares_x if self.count > 1 else 0.0, self.count > 0


@_of_pairs("regr_syy", 8.0)
class SquaresOfY(Pairs):
    """The sum of the squared distances of y from its mean."""

    def finalize(self) -> tuple[float, bool]:
        return self.squares_y if self.count > 1 else 0.0, self.count > 0


@_of_pairs("regr_sxy", 4.0)
class Products(Pairs):
    """The sum of the products of each pair's distances from the means."""

    def finalize(self) -> tuple[float, bool]:
        return self.products, self.count > 0


@_of_pairs("regr_slope", 2.0)
class Slope(Pairs):
    """The slope of the least-squares line, or NaN if x never varies."""

    def finalize(self) -> tuple[float, bool]:
        return self.products / self.squares_x if self.squares_x != 0 else math.nan, self.count > 0


@_of_pairs("regr_intercept", 1.0)
class Intercept(Pairs):
    """Where the least-squares line meets x = 0, or NULL if x never varies."""

    def finalize(self) -> tuple[float, bool]:
        return (
            self.mean_y - self.products / self.squares_x * self.mean_x,
            self.count > 1 and self.squares_x != 0,
        )


@_of_pairs("regr_r2", 1.0)
class Determination(Pairs):
    """The share of the variance of y that the least-squares line explains, or NULL if x never varies."""

    def finalize(self) -> tuple[float, bool]:
        spread = math.sqrt(self.squares_x / self.count) * math.sqrt(self.squares_y / self.count)
        correlation = self.products / self.count / spread
        return (
            correlation * correlation if self.squares_y != 0 else 1.0,
            self.count > 1 and self.squares_x != 0,
        )


@_of_pairs("regr_avgy", 3.0)
class MeanOfY:
    """The mean of y."""

    total: float
    count: int

    def update(self, y: float, x: float) -> None:
        self.total += y
        self.count += 1

    def merge(self, other: Self) -> None:
        self.total += other.total
        self.count += other.count

    def finalize(self) -> tuple[float, bool]:
        return self.total / self.count, self.count > 0


@_of_pairs("regr_avgx", 1.0)
class MeanOfX(MeanOfY):
    """The mean of x."""

    def update(self, y: float, x: float) -> None:
        self.total += x
        self.count += 1
