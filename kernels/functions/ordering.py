"""Which of two values comes first, for the functions and aggregates that pick one."""

from collections.abc import Callable
from typing import Any

from pelton.kernels.comparing import float_key, interval_key, text_order
from pelton.kernels.native.declare import helper
from pelton.kernels.native.memory import Text
from pelton.planner.types import Family, SqlType

Order = Callable[[Any, Any], bool]


@helper
def _integer_precedes(left: int, right: int) -> bool:
    return left < right


@helper
def _float_precedes(left: float, right: float) -> bool:
    return float_key(left) < float_key(right)


@helper
def _interval_precedes(left: int, right: int) -> bool:
    return interval_key(left) < interval_key(right)


@helper
def _text_precedes(left: Text, right: Text) -> bool:
    return text_order(left, right) < 0


ORDERS: dict[str, Order] = {
    "Integer": _integer_precedes,
    "Float": _float_precedes,
    "Interval": _interval_precedes,
    "Text": _text_precedes,
}


def order_of(type: SqlType) -> Order:
    if type.is_text:
        return _text_precedes
    return {Family.FLOAT: _float_precedes, Family.INTERVAL: _interval_precedes}.get(
        type.family, _integer_precedes
    )
