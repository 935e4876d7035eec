"""The share of rows that a predicate keeps."""

import math
from collections.abc import Callable, Sequence

from pelton.planner.logical import expressions as ex
from pelton.planner.logical.expressions import Column, Comparison, Expr
from pelton.planner.logical.tables import ColumnStatistics

UNKNOWN_EQUALITY = 0.05
UNKNOWN = 0.25

_LOWER_BOUNDS = (Comparison.GREATER, Comparison.GREATER_OR_EQUAL)
_UPPER_BOUNDS = (Comparison.LESS, Comparison.LESS_OR_EQUAL)

Statistics = Callable[[Column], ColumnStatistics]


def selectivity(
    terms: Sequence[Expr], statistics: Statistics, sample: Callable[[Expr], float | None] = lambda term: None
) -> float:
    """Estimate the share that passes: numbers by range, since sorted data misleads a sample, else sampled."""
    ranges: dict[Column, tuple[float, float]] = {}
    share = 1.0
    for term in terms:
        match term:
            case ex.Compare(comparison, Column() as column, ex.Literal(int() | float() as value)) if (
                comparison in _LOWER_BOUNDS + _UPPER_BOUNDS
                and math.isfinite(value)
                and statistics(column).bounds
            ):
                low, high = ranges.get(column, (-math.inf, math.inf))
                ranges[column] = (
                    (max(low, value), high) if comparison in _LOWER_BOUNDS else (low, min(high, value))
                )
            case ex.Compare(Comparison.EQUAL, Column() as column, ex.Literal()) | ex.InList(
                Column() as column
            ) if statistics(column).bounds:
                share *= _guess(term, statistics)
            case _:
                sampled = sample(term)
                share *= _guess(term, statistics) if sampled is None else sampled
    for column, (low, high) in ranges.items():
        least, greatest = statistics(column).bounds or (0, 0)
        share *= max(min(high, greatest) - max(low, least) + 1, 0) / (greatest - least + 1)
    return share


def _guess(term: Expr, statistics: Statistics) -> float:
    match term:
        case ex.And(terms):
            return selectivity(terms, statistics)
        case ex.Or(terms):
            return 1 - math.prod(1 - selectivity([part], statistics) for part in terms)
        case ex.Not(operand):
            return max(1 - _guess(operand, statistics), UNKNOWN_EQUALITY)
        case ex.Compare(Comparison.EQUAL | Comparison.NOT_DISTINCT, operand):
            return _one_value(operand, statistics)
        case ex.Compare(Comparison.NOT_EQUAL | Comparison.DISTINCT, operand):
            return max(1 - _one_value(operand, statistics), 0.5)
        case ex.InList(operand, values):
            return min(len(values) * _one_value(operand, statistics), 1)
        case ex.IsNull():
            return UNKNOWN_EQUALITY
        case _:
            return UNKNOWN


def _one_value(operand: Expr, statistics: Statistics) -> float:
    distinct = statistics(operand).distinct if isinstance(operand, Column) else None
    return 1 / max(distinct, 1) if distinct else UNKNOWN_EQUALITY
