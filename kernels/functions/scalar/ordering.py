"""Which of two values comes first, for the functions and aggregates that pick one."""

from collections.abc import Callable
from typing import Any

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import Text
from pelton.kernels.vectors.comparing import interval_key, text_order
from pelton.planner.types import Family, SqlType

Order = Callable[[Any, Any], bool]


@helper
def _integer_precedes(left: int, right: int) -> bool:
    return left < right


@helper
def _float_precedes(left: float, right: float) -> bool:
    return (left == left) & (not left >= right)  # NaN follows every number.


@helper
def _interval_precedes(left: int, right: int) -> bool:
    return interval_key(left) < interval_key(right)


@helper
def _text_precedes(left: Text, right: Text) -> bool:
    return text_order(left, right) < 0


def _reversed(precedes: Order) -> Order:
    @helper
    def follows(left: Any, right: Any) -> bool:
        return precedes(right, left)

    return follows


ASCENDING: dict[str, Order] = {
    "integer": _integer_precedes,
    "float": _float_precedes,
    "interval": _interval_precedes,
    "text": _text_precedes,
}
DESCENDING = {kind: _reversed(order) for kind, order in ASCENDING.items()}

_KINDS = {Family.FLOAT: "float", Family.INTERVAL: "interval"}


def kind_of(type: SqlType) -> str:
    return "text" if type.is_text else _KINDS.get(type.family, "integer")
