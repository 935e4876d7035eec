"""Whether any row of a split could pass a condition, judged by the least and greatest of its values."""

from collections.abc import Callable
from typing import Any, NamedTuple

from pelton.planner.expressions import (
    And,
    Column,
    Compare,
    Comparison,
    Expr,
    InList,
    IsNull,
    Literal,
    Not,
    Or,
)
from pelton.planner.types import Family

_MOST_VALUES_TESTED = 256


class Extent(NamedTuple):
    """Bounds on the values that aren't NULL, as raw values or for text as bytes; None where unknown."""

    least: Any = None
    greatest: Any = None
    may_have_null: bool = True
    may_have_value: bool = True


def may_pass(condition: Expr, extent_of: Callable[[Column], Extent]) -> bool:
    match condition:
        case And(terms):
            return all(may_pass(term, extent_of) for term in terms)
        case Or(terms):
            return any(may_pass(term, extent_of) for term in terms)
        case IsNull(Column() as column):
            return extent_of(column).may_have_null
        case Not(IsNull(Column() as column)):
            return extent_of(column).may_have_value
        case Compare(comparison, Column() as column, Literal(value)) if (
            comparison.is_strict and value is not None
        ):
            return _may_hold(comparison, column, extent_of(column), value)
        case InList(Column() as column, values) if len(values) <= _MOST_VALUES_TESTED:
            return any(_may_hold(Comparison.EQUAL, column, extent_of(column), value) for value in values)
        case _:
            return True


def _may_hold(comparison: Comparison, column: Column, extent: Extent, value: Any) -> bool:
    least, greatest = extent.least, extent.greatest
    if not extent.may_have_value or least is None or value != value:
        return extent.may_have_value
    if isinstance(value, str):
        value = value.encode()
    # Bounds leave out NaN, which is above every number.
    may_be_nan = column.type.family is Family.FLOAT
    match comparison:
        case Comparison.EQUAL:
            return bool(least <= value <= greatest)
        case Comparison.LESS:
            return bool(least < value)
        case Comparison.LESS_OR_EQUAL:
            return bool(least <= value)
        case Comparison.GREATER:
            return may_be_nan or greatest > value
        case Comparison.GREATER_OR_EQUAL:
            return may_be_nan or greatest >= value
        case _:
            return may_be_nan or not least == greatest == value
