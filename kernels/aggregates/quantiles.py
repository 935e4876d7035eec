"""Exact quantiles, and the median absolute deviation. A state keeps every value, and selects among them.

Floats are kept as doubles, and all else as 128-bit integers, so that states merge when a type has widened.
"""

import datetime as dt
import math
from collections.abc import Callable
from typing import Any, NamedTuple, Self

from pelton.kernels.aggregates.collected import append_all, extend, value_bytes, values_of
from pelton.kernels.aggregates.declare import AGGREGATES, aggregate, aggregate_call, state_of
from pelton.kernels.aggregates.growing import Growing, Room
from pelton.kernels.aggregates.interpolation import (
    between_decimals,
    between_doubles,
    between_floats,
    between_intervals,
    between_ticks,
    between_wide_decimals,
    neighbours,
)
from pelton.kernels.aggregates.selection import Precedes, ranked_pair
from pelton.kernels.aggregates.tallies import text_quantile
from pelton.kernels.comparing import float_key, interval_key
from pelton.kernels.declare import call, macro
from pelton.kernels.functions.naming import named
from pelton.kernels.functions.times.intervals import of_microseconds
from pelton.kernels.native.declare import helper
from pelton.kernels.native.memory import F64, I128, AnyPointer
from pelton.kernels.native.primitives import single, wide, wrapping_subtract
from pelton.planner import types
from pelton.planner.catalog import Wildcard
from pelton.planner.coercion import cast
from pelton.planner.errors import ProgrammingError
from pelton.planner.expressions import AggregateCall, Expr, Literal
from pelton.planner.types import BOOLEAN, DOUBLE, INTERVAL, Family, SqlType

_VALUES = "FROM (VALUES (1), (2), (5), (9), (NULL)) t(x)"
_HALF = Literal(0.5, DOUBLE)
_MOMENTS = (types.DATE, types.TIMESTAMP, types.TIMESTAMPTZ, types.TIME)
_CONTINUOUS = (Wildcard.DECIMAL, *types.FLOATS, *_MOMENTS)


class Rule(NamedTuple):
    """A negative `fraction` counts from the greatest value."""

    fraction: float
    is_continuous: bool


@helper
def _float_precedes(left: float, right: float, centre: float) -> bool:
    return float_key(left) < float_key(right)


@helper
def _integer_precedes(left: int, right: int, centre: int) -> bool:
    return left < right


@helper
def _interval_precedes(left: int, right: int, centre: int) -> bool:
    return interval_key(left) < interval_key(right)


def _quantile(name: str, pointer: AnyPointer, precedes: Precedes, between: Callable[..., Any]) -> type:
    width, held = pointer.width, float if pointer is F64 else wide

    class Quantile(Growing):
        growth, rearranges, interpolation = f"{width} for each value", True, between
        fraction: float
        is_continuous: bool

        def update(self, room: Room, value: Any, fraction: float, is_continuous: bool) -> bool:
            place = extend(self, room, width)
            if place:
                pointer(place)[0], self.fraction, self.is_continuous = held(value), fraction, is_continuous
            return place != 0

        def merge(self, room: Room, other: Self) -> bool:
            if value_bytes(other):
                self.fraction, self.is_continuous = other.fraction, other.is_continuous
            return append_all(self, room, other)

        def finalize(self) -> tuple[Any, bool]:
            count, low, high, share = value_bytes(self) // width, held(0), held(0), 0.0
            if count:
                one, other, share = neighbours(count, self.fraction, self.is_continuous)
                low, high = ranked_pair(pointer(values_of(self)), count, one, other, precedes, low)
            return between(low, high, share), count > 0

    return aggregate()(named(f"{name}Quantile", Quantile))


def _deviation(name: str, quantile: Any, pointer: AnyPointer, distance: Any, precedes: Precedes) -> type:
    width, held, between = pointer.width, float if pointer is F64 else wide, quantile.interpolation

    @helper
    def is_nearer(left: Any, right: Any, centre: Any) -> bool:
        return precedes(distance(left, centre), distance(right, centre), centre)

    class Deviation(quantile):  # type: ignore[misc]
        def finalize(self) -> tuple[Any, bool]:
            values, count, low, high = pointer(values_of(self)), value_bytes(self) // width, held(0), held(0)
            one, other, share = neighbours(count, 0.5, True)
            if count:
                low, high = ranked_pair(values, count, one, other, precedes, low)
                centre = held(between(low, high, share))
                low, high = ranked_pair(values, count, one, other, is_nearer, centre)
                low, high = distance(low, centre), distance(high, centre)
            return between(low, high, share), count > 0

    return aggregate()(named(f"{name}Deviation", Deviation))


@helper
def _double_distance(value: float, centre: float) -> float:
    return math.fabs(value - centre)


@helper
def _float_distance(value: float, centre: float) -> float:
    return float(single(math.fabs(value - centre)))


@helper
def _integer_distance(value: int, centre: int) -> int:
    return abs(wrapping_subtract(value, centre))


_QUANTILES: dict[str, Any] = {}
_DEVIATIONS: dict[str, type] = {}
for _name, _pointer, _precedes, _between, _distance in (
    ("Double", F64, _float_precedes, between_doubles, _double_distance),
    ("Float", F64, _float_precedes, between_floats, _float_distance),
    ("Decimal", I128, _integer_precedes, between_decimals, _integer_distance),
    ("WideDecimal", I128, _integer_precedes, between_wide_decimals, _integer_distance),
    ("Ticks", I128, _integer_precedes, between_ticks, _integer_distance),
):
    _QUANTILES[_name] = _quantile(_name, _pointer, _precedes, _between)
    _DEVIATIONS[_name] = _deviation(_name, _QUANTILES[_name], _pointer, _distance, _precedes)
_QUANTILES["Interval"] = _quantile("Interval", I128, _interval_precedes, between_intervals)


def _kind(type: SqlType) -> str:
    if type.family in (Family.FLOAT, Family.INTERVAL):
        return type.name.title()
    return "Ticks" if type.ticks_per_second else "WideDecimal" if type.width > 8 else "Decimal"


def quantile_of(total: AggregateCall) -> Rule | None:
    """What a quantile of the first argument asks for. None for other aggregates, and for one of texts."""
    if not total.is_built_in("quantile_cont", "quantile_disc"):
        return None
    fraction = total.arguments[1]
    assert isinstance(fraction, Literal) and isinstance(fraction.value, float)
    return Rule(fraction.value, total.name == "quantile_cont")


def interpolated(total: AggregateCall, low: Expr, high: Expr, share: Expr) -> Expr:
    """A quantile's result, from the values of the ranks that `neighbours` gives."""
    if total.name == "quantile_disc":
        return low
    return call(state_of(total).interpolation, [low, high, share], total.type)


def checked_fraction(fraction: Expr) -> Literal:
    if (
        not isinstance(fraction, Literal)
        or not isinstance(fraction.value, float)
        or not abs(fraction.value) <= 1
    ):
        raise ProgrammingError("A quantile must be from -1 to 1")
    return fraction


def _ranked(name: str, value: Expr, fraction: Expr) -> Expr:
    arguments = [value, checked_fraction(fraction), Literal(name == "quantile_cont", BOOLEAN)]
    return aggregate_call(name, _QUANTILES[_kind(value.type)], arguments, value.type)


def _continuous(value: Expr) -> Expr:
    """As a type that has values between any two."""
    if value.type.family in (Family.INTEGER, Family.NULL):
        return cast(value, DOUBLE)
    return cast(value, types.TIMESTAMP) if value.type is types.DATE else value


@macro(
    "quantile_cont",
    *[(type, DOUBLE) for type in (types.BIGINT, *_CONTINUOUS)],
    examples={f"quantile_cont(x, 0.75) {_VALUES}": 6.0},
    constants=(1,),
    registry=AGGREGATES,
)
def continuous_quantile(value: Expr, fraction: Expr) -> Expr:
    """The value this far from the least to the greatest by rank, between the two that are nearest. A negative
    fraction counts from the greatest."""
    return _ranked("quantile_cont", _continuous(value), fraction)


@macro(
    "quantile_disc quantile",
    (Wildcard.ANY, DOUBLE),
    examples={f"quantile_disc(x, 0.75) {_VALUES}": 5},
    constants=(1,),
    registry=AGGREGATES,
)
def discrete_quantile(value: Expr, fraction: Expr) -> Expr:
    """The first value, in order, at which this fraction of the values has been reached."""
    if value.type.is_text:
        return text_quantile(value, checked_fraction(fraction))
    if value.type in (BOOLEAN, types.NULL):
        return cast(_ranked("quantile_disc", cast(value, types.TINYINT), fraction), value.type)
    return _ranked("quantile_disc", value, fraction)


@macro("median", (Wildcard.ANY,), examples={f"median(x) {_VALUES}": 3.5}, registry=AGGREGATES)
def median(value: Expr) -> Expr:
    """The middle value. Of two, it is their mean, or the lesser if they have none."""
    is_discrete = value.type.is_text or value.type in (BOOLEAN, types.UUID)
    return (discrete_quantile if is_discrete else continuous_quantile)(value, _HALF)


@macro(
    "mad",
    *[(type,) for type in _CONTINUOUS],
    examples={
        f"mad(x) {_VALUES}": 2.0,
        f"mad(DATE '2024-01-01' + x) {_VALUES}": dt.timedelta(days=2),
    },
    registry=AGGREGATES,
)
def median_deviation(value: Expr) -> Expr:
    """The median of the distances from the median."""
    value = _continuous(value)
    arguments, state = [value, _HALF, Literal(True, BOOLEAN)], _DEVIATIONS[_kind(value.type)]
    if value.type.is_numeric:
        return aggregate_call("mad", state, arguments, value.type)
    return call(of_microseconds, [aggregate_call("mad", state, arguments, types.BIGINT)], INTERVAL)
