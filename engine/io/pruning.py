"""Which splits could have a row that passes a condition, judged by the least and greatest of their values."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

from pelton.planner.logical import expressions as ex
from pelton.planner.logical.expressions import Column, Comparison, Expr
from pelton.planner.logical.tables import Extent
from pelton.planner.types import Family

_MOST_VALUES_TESTED = 256

# Whether some value from the least to the greatest could compare so with a constant.
_MAY_HOLD: dict[Comparison, Callable[[Any, Any, Any], bool]] = {
    Comparison.EQUAL: lambda least, greatest, value: least <= value <= greatest,
    Comparison.LESS: lambda least, greatest, value: least < value,
    Comparison.LESS_OR_EQUAL: lambda least, greatest, value: least <= value,
    Comparison.GREATER: lambda least, greatest, value: greatest > value,
    Comparison.GREATER_OR_EQUAL: lambda least, greatest, value: greatest >= value,
    Comparison.NOT_EQUAL: lambda least, greatest, value: not least == greatest == value,
}

# Bounds leave out NaN, which is above every number, and so passes these.
_PASSED_BY_NAN = (Comparison.GREATER, Comparison.GREATER_OR_EQUAL, Comparison.NOT_EQUAL)


def can_prune(condition: Expr) -> bool:
    """Whether this condition is worth testing on the parts of a split. If so, it calls no function."""
    match condition:
        case ex.And(terms) | ex.Or(terms):
            return all(map(can_prune, terms))
        case ex.IsNull(Column()) | ex.Not(ex.IsNull(Column())) | ex.Compare(_, Column(), ex.Literal()):
            return True
        case ex.InList(Column(), values):
            return len(values) <= _MOST_VALUES_TESTED
    return False


def may_pass(
    condition: Expr, splits: list[int], extents_of: Callable[[Column], Sequence[Extent]]
) -> list[int]:
    """Return the splits that can't be ruled out. `extents_of` gives a column's extent in every split."""
    match condition:
        case ex.And(terms):
            for term in terms:
                splits = may_pass(term, splits, extents_of)
        case ex.Or(terms):
            return sorted({split for term in terms for split in may_pass(term, splits, extents_of)})
        case ex.IsNull(Column() as column):
            extents = extents_of(column)
            return [split for split in splits if extents[split].may_have_null]
        case ex.Not(ex.IsNull(Column() as column)):
            extents = extents_of(column)
            return [split for split in splits if extents[split].may_have_value]
        case ex.Compare(comparison, Column() as column, ex.Literal(value)) if (
            comparison.is_strict and value is not None
        ):
            return _may_hold(comparison, column, value, splits, extents_of(column))
        case ex.InList(Column() as column, values) if wanted := _ascending(values):
            return _may_have(wanted, splits, extents_of(column))
    return splits


@lru_cache(16)
def _ascending(values: frozenset[Any]) -> list[Any]:
    """Sort a list's values once for all files. With a NaN, which bounds leave out, it returns none."""
    if any(value != value for value in values):
        return []
    return sorted(value.encode() if isinstance(value, str) else value for value in values)


def _may_have(wanted: Sequence[Any], splits: list[int], extents: Sequence[Extent]) -> list[int]:
    return [
        split
        for split in splits
        for least, greatest, _, may_have_value in [extents[split]]
        if may_have_value and (least is None or bisect_left(wanted, least) < bisect_right(wanted, greatest))
    ]


def _may_hold(
    comparison: Comparison, column: Column, value: Any, splits: list[int], extents: Sequence[Extent]
) -> list[int]:
    if column.type.family is Family.FLOAT and (value != value or comparison in _PASSED_BY_NAN):
        return splits
    holds, constant = _MAY_HOLD[comparison], value.encode() if isinstance(value, str) else value
    return [
        split
        for split in splits
        for least, greatest, _, may_have_value in [extents[split]]
        if may_have_value and (least is None or holds(least, greatest, constant))
    ]
