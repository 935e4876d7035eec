"""Chooses the body for a cast."""

from pelton.kernels.declare import call, native
from pelton.planner.errors import NotSupportedError
from pelton.planner.expressions import Expr
from pelton.planner.types import Family, SqlType


def cast_expression(operand: Expr, target: SqlType, *, lenient: bool) -> Expr:
    """`operand`, which is neither NULL nor of the type `target`, converted by calls and other casts."""
    if operand.type.family is target.family is Family.INTEGER:
        return call(_same_number, [operand], target, lenient=lenient)
    raise NotSupportedError(f"A cast from {operand.type} to {target} is not supported")


@native(fails="{0} is out of range for {type}")
def _same_number(number: int) -> tuple[int, bool]:
    return number, True
