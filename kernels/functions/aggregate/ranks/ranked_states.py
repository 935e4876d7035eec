"""The states of exact quantiles and deviations, which keep every value and select among them.

Floats are kept as doubles, and all else as 128-bit integers, so that states merge when a type has widened.
"""

import math
from collections.abc import Callable
from typing import Any, Self

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import F64, I128, AnyPointer
from pelton.kernels.compiler.primitives import single, wide, wrapping_subtract
from pelton.kernels.declarations.naming import named
from pelton.kernels.functions.aggregate.collected import append_all, extend, value_bytes, values_of
from pelton.kernels.functions.aggregate.declare import aggregate
from pelton.kernels.functions.aggregate.growing import Growing, Room
from pelton.kernels.functions.aggregate.ranks.interpolation import (
    between_decimals,
    between_doubles,
    between_floats,
    between_intervals,
    between_ticks,
    between_wide_decimals,
    neighbours,
)
from pelton.kernels.functions.scalar.ordering import ASCENDING, Order
from pelton.kernels.values.selection import Precedes, ranked_pair
from pelton.planner.types import Family, SqlType


def _ignoring_centre(order: Order) -> Precedes:
    @helper
    def precedes(left: Any, right: Any, centre: Any) -> bool:
        return order(left, right)

    return precedes


_ORDERS = {kind: _ignoring_centre(order) for kind, order in ASCENDING.items()}


def _quantile(name: str, pointer: AnyPointer, precedes: Precedes, between: Callable[..., Any]) -> type:
    width, held = pointer.width, float if pointer is F64 else wide

    class Quantile(Growing):
        growth, interpolation = f"{width} for each value", between
        rearranges = appends = True

        def update(self, room: Room, value: Any) -> bool:
            place = extend(self, room, width)
            if place:
                pointer(place)[0] = held(value)
            return place != 0

        def merge(self, room: Room, other: Self) -> bool:
            return append_all(self, room, other)

        def finalize(self, fraction: float, is_continuous: bool, interpolates: bool) -> tuple[Any, bool]:
            count, low, high, share = value_bytes(self) // width, held(0), held(0), 0.0
            if count:
                one, other, share = neighbours(count, fraction, is_continuous)
                if not interpolates:
                    other, share = one, 0.0
                low, high = ranked_pair(pointer(values_of(self)), count, one, other, precedes, low)
            return between(low, high, share), count > 0

    return aggregate(only_selects=True)(named(f"{name}Quantile", Quantile))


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

    return aggregate(only_selects=True)(named(f"{name}Deviation", Deviation))


@helper
def _double_distance(value: float, centre: float) -> float:
    return math.fabs(value - centre)


@helper
def _float_distance(value: float, centre: float) -> float:
    return float(single(math.fabs(value - centre)))


@helper
def _integer_distance(value: int, centre: int) -> int:
    return abs(wrapping_subtract(value, centre))


QUANTILES: dict[str, Any] = {}
DEVIATIONS: dict[str, type] = {}
for _name, _pointer, _precedes, _between, _distance in (
    ("Double", F64, _ORDERS["float"], between_doubles, _double_distance),
    ("Float", F64, _ORDERS["float"], between_floats, _float_distance),
    ("Decimal", I128, _ORDERS["integer"], between_decimals, _integer_distance),
    ("WideDecimal", I128, _ORDERS["integer"], between_wide_decimals, _integer_distance),
    ("Ticks", I128, _ORDERS["integer"], between_ticks, _integer_distance),
):
    QUANTILES[_name] = _quantile(_name, _pointer, _precedes, _between)
    DEVIATIONS[_name] = _deviation(_name, QUANTILES[_name], _pointer, _distance, _precedes)
QUANTILES["Interval"] = _quantile("Interval", I128, _ORDERS["interval"], between_intervals)


def state_name(type: SqlType) -> str:
    if type.family in (Family.FLOAT, Family.INTERVAL):
        return type.name.title()
    return "Ticks" if type.ticks_per_second else "WideDecimal" if type.width > 8 else "Decimal"
