"""Which splits could have a row that passes a condition, judged by the least and greatest of their values."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from pelton.planner.logical import expressions as ex
from pelton.planner.logical.expressions import Column, Comparison, Expr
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


class Extent(NamedTuple):
    """Bounds on the values that aren't NULL, as raw values or for text as bytes; None where unknown."""

    least: Any = None
    greatest: Any = None
    may_have_null: bool = True
    may_have_value: bool = True


def can_prune(condition: Expr) -> bool:
    """Whether `may_pass` could rule a split out by this condition. If so, it calls no function."""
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
        case ex.InList(Column() as column, values) if len(values) <= _MOST_VALUES_TESTED:
            ruled_out = set(splits)
            for value in values:
                passing = _may_hold(Comparison.EQUAL, column, value, list(ruled_out), extents_of(column))
                ruled_out -= set(passing)
            return [split for split in splits if split not in ruled_out]
    return splits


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
