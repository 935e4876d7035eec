"""The second argument of a quantile: a fraction, or a list of them."""

from collections.abc import Callable
from typing import Any

from pelton.kernels.values.nested.building import packed, unless_null
from pelton.planner.errors import (
    BinderException,
    NotImplementedException,
)
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.logical.values import python_value
from pelton.planner.types import DOUBLE
from pelton.planner.types.nested_types import list_of

FRACTIONS = (DOUBLE, list_of(DOUBLE))


def for_each_fraction(given: Literal, quantile: Callable[[Literal], Expr], least: int = -1) -> Expr:
    value = python_value(given.value, given.type)
    fractions: list[Any] = value if isinstance(value, list) else [value]
    if not fractions:
        raise NotImplementedException("An empty list of quantiles is not supported")
    if not all(isinstance(each, float) and least <= each <= 1 for each in fractions):
        raise BinderException(f"A quantile must be from {least} to 1")
    if min(fractions) < 0 < max(fractions):
        raise BinderException("The quantiles in a list must have one sign")
    results = [quantile(Literal(fraction, DOUBLE)) for fraction in fractions]
    if given.type is DOUBLE:
        return results[0]
    return unless_null(results[0], packed(results, list_of(results[0].type)))
