"""Chooses the bodies for a cast."""

from collections.abc import Callable

from pelton.kernels.functions.casts.numbers import convert_number
from pelton.kernels.functions.casts.parse_numbers import parse_number
from pelton.kernels.functions.casts.parse_times import parse_time
from pelton.planner.errors import NotSupportedError
from pelton.planner.expressions import Expr
from pelton.planner.types import Family, SqlType

Conversion = Callable[[Expr, SqlType, bool], Expr]

_NUMBERS = (Family.BOOLEAN, Family.INTEGER, Family.DECIMAL, Family.FLOAT)
_TIMES = (Family.DATE, Family.TIMESTAMP)
_CONVERSIONS: dict[tuple[Family, Family], Conversion] = {
    (source, target): conversion
    for sources, targets, conversion in (
        (_NUMBERS, _NUMBERS, convert_number),
        ((Family.TEXT,), _NUMBERS, parse_number),
        ((Family.TEXT,), _TIMES, parse_time),
    )
    for source in sources
    for target in targets
}


def cast_expression(operand: Expr, target: SqlType, *, lenient: bool) -> Expr:
    """`operand`, which is neither NULL nor of the type `target`, converted by calls and other casts."""
    if conversion := _CONVERSIONS.get((operand.type.family, target.family)):
        return conversion(operand, target, lenient)
    raise NotSupportedError(f"A cast from {operand.type} to {target} is not supported")
