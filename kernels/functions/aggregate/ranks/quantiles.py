"""Exact quantiles, and the median absolute deviation."""

import datetime as dt
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from pelton.kernels.declarations.scalar import call
from pelton.kernels.functions.aggregate.declare import aggregate_call, aggregate_macro, state_of
from pelton.kernels.functions.aggregate.ranks.fractions import FRACTIONS, for_each_fraction
from pelton.kernels.functions.aggregate.ranks.ranked_states import DEVIATIONS, QUANTILES, state_name
from pelton.kernels.functions.aggregate.ranks.text_quantiles import text_quantile
from pelton.kernels.functions.scalar.times.intervals import of_microseconds
from pelton.planner import types
from pelton.planner.errors import (
    BinderException,
    NotImplementedException,
)
from pelton.planner.logical.catalog import Wildcard
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import AggregateCall, Expr, Literal
from pelton.planner.types import BOOLEAN, DOUBLE, INTERVAL, Family

_VALUES = "FROM (VALUES (1), (2), (5), (9), (NULL)) t(x)"
_HALF = Literal(0.5, DOUBLE)
_MOMENTS = (types.DATE, types.TIMESTAMP, types.TIMESTAMPTZ, types.TIME)
_SPREAD = (types.DATE, INTERVAL, types.NULL)
_CONTINUOUS = (Wildcard.DECIMAL, *types.FLOATS, *_MOMENTS)
_NUMBERS = (*types.INTEGERS[:5], Wildcard.DECIMAL, *types.FLOATS)
# Whether each is continuous, and whether it interpolates.
_NAMES = {"quantile_cont": (True, True), "quantile_disc": (False, False), "reservoir_quantile": (True, False)}


class Rule(NamedTuple):
    """Which quantile is wanted. A negative `fraction` counts from the greatest value.

    One that `is_continuous` may lie between two values, and is the first of them unless it `interpolates`.
    """

    fraction: float
    is_continuous: bool
    interpolates: bool


def quantile_of(total: AggregateCall) -> Rule | None:
    """What a quantile of the first argument asks for. None for other aggregates, and for one of texts."""
    return Rule(*total.options) if total.is_built_in(*_NAMES) else None


def interpolated(total: AggregateCall, low: Expr, high: Expr, share: Expr) -> Expr:
    """A quantile's result, from the values of the ranks that `neighbours` gives."""
    return call(state_of(total).interpolation, [low, high, share], total.type)


def _ranked(name: str, value: Expr, fraction: Literal) -> Expr:
    total = aggregate_call(name, QUANTILES[state_name(value.type)], [value], value.type)
    return replace(total, options=(fraction.value, *_NAMES[name]))


def _continuous(value: Expr) -> Expr:
    """Cast a value to a type that has values between any two."""
    if value.type.family in (Family.INTEGER, Family.UHUGEINT, Family.NULL):
        return cast(value, DOUBLE)
    return cast(value, types.TIMESTAMP) if value.type is types.DATE else value


@aggregate_macro(
    "quantile_cont",
    *[
        (type, fraction)
        for type in (types.BIGINT, *_CONTINUOUS, types.TIMESTAMPTZ_NS, types.TIME_NS)
        for fraction in FRACTIONS
    ],
    examples={f"quantile_cont(x, 0.75) {_VALUES}": 6.0},
    constants=(1,),
)
def continuous_quantile(value: Expr, fraction: Literal) -> Expr:
    """The value this far from the least to the greatest by rank, between the two that are nearest. A negative
    fraction counts from the greatest, and a list of fractions gives a list."""
    return for_each_fraction(fraction, partial(_ranked, "quantile_cont", _continuous(value)))


@aggregate_macro(
    "quantile_disc quantile",
    *[(Wildcard.ANY, fraction) for fraction in FRACTIONS],
    examples={f"quantile_disc(x, 0.75) {_VALUES}": 5},
    constants=(1,),
    sliding="quantile_disc",
)
def discrete_quantile(value: Expr, fraction: Literal) -> Expr:
    """The first value, in order, at which this fraction of the values has been reached."""
    return for_each_fraction(fraction, partial(_discrete, value))


def _discrete(value: Expr, fraction: Literal) -> Expr:
    if value.type.is_text:
        return text_quantile(value, fraction)
    if value.type in (BOOLEAN, types.NULL):
        return cast(_ranked("quantile_disc", cast(value, types.TINYINT), fraction), value.type)
    return _ranked("quantile_disc", value, fraction)


@aggregate_macro("median", (Wildcard.ANY,), examples={f"median(x) {_VALUES}": 3.5}, sliding="quantile_disc")
def median(value: Expr) -> Expr:
    """The middle value. Of two, it is their mean, or the lesser if they have none."""
    if value.type is types.TIMETZ:
        raise NotImplementedException(f"The median of a {value.type} is not supported")
    is_discrete = not (value.type.is_numeric or value.type.ticks_per_second or value.type in _SPREAD)
    return (discrete_quantile if is_discrete else continuous_quantile)(value, _HALF)


@aggregate_macro(
    "mad",
    *[(type,) for type in _CONTINUOUS],
    examples={
        f"mad(x) {_VALUES}": 2.0,
        f"mad(DATE '2024-01-01' + x) {_VALUES}": dt.timedelta(days=2),
    },
)
def median_deviation(value: Expr) -> Expr:
    """The median of the distances from the median."""
    value = _continuous(value)
    arguments, state = [value], DEVIATIONS[state_name(value.type)]
    if value.type.is_numeric:
        return aggregate_call("mad", state, arguments, value.type)
    return call(of_microseconds, [aggregate_call("mad", state, arguments, types.BIGINT)], INTERVAL)


@aggregate_macro(
    "reservoir_quantile",
    *[
        (type, fraction, *size)
        for type in _NUMBERS
        for fraction in FRACTIONS
        for size in ((), (types.INTEGER,))
    ],
    examples={"reservoir_quantile(x, 0.99) FROM range(10) t(x)": 8},
    constants=(1, 2),
)
def reservoir_quantile(value: Expr, fraction: Literal, size: Literal | None = None) -> Expr:
    """The last value, in order, that is at most this far from the least to the greatest by rank. The sample
    is all the values, whatever size is given for it."""
    if size and not (isinstance(size.value, int) and size.value > 0):
        raise BinderException("The size of a sample must be above 0")
    return for_each_fraction(fraction, partial(_ranked, "reservoir_quantile", value), least=0)
