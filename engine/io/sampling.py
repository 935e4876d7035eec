"""Estimates from a sample, for the planner."""

import contextvars
import math

from pelton.kernels.evaluator import fusion
from pelton.kernels.evaluator.predicate import Predicate
from pelton.kernels.vectors.vector import Batch
from pelton.planner.errors import DataError
from pelton.planner.logical.expressions import Expr

SAMPLE_ROWS, MOST_SAMPLED_PREDICATES = 20_000, 256


def passing_share(predicate: Expr, sample: Batch) -> float | None:
    """Return the share of a sample that passes: never 0, which it can't show; None if the test fails."""

    def count() -> int:
        fusion.mode.set("never")
        passing = Predicate(predicate).select(sample)
        return passing.rows if passing else sample.rows

    if sample.rows == 0 or predicate.is_volatile or predicate.definitions:
        return None
    try:
        return max(contextvars.copy_context().run(count), 0.5) / sample.rows
    except DataError:
        return None


def population(distinct: int, draws: int) -> float:
    """How many equally likely values there are, if this many draws found this many of them.

    >>> round(population(632, 1000), -1)
    1000.0
    """
    if distinct >= draws:
        return math.inf
    low, high = float(max(distinct, 1)), float(draws) ** 2
    while high > low * 1.001:
        middle = math.sqrt(low * high)
        low, high = (middle, high) if -middle * math.expm1(-draws / middle) < distinct else (low, middle)
    return low
