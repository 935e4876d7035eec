"""Arithmetic on 128 bits without a sign. A UHUGEINT's raw form is those bits with the highest one flipped."""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.primitives import (
    leading_zeros,
    quotient,
    shift_right,
    wide,
    wrapping_add,
    wrapping_multiply,
    wrapping_subtract,
)
from pelton.kernels.declarations.scalar import call, native
from pelton.planner.logical.expressions import Expr
from pelton.planner.types import HUGEINT, UHUGEINT


def other_sign(value: Expr) -> Expr:
    """A UHUGEINT as the HUGEINT with the same bits, or the reverse."""
    return call(flipped, [value], HUGEINT if value.type is UHUGEINT else UHUGEINT)


@native()
def flipped(bits: int) -> int:
    return wide(bits) ^ wide(1) << 127


@helper
def divided(bits: int, divisor: int) -> tuple[int, int]:
    """The quotient and the remainder. The divisor isn't 0."""
    whole = quotient(shift_right(bits, 1), divisor) << 1 if divisor > 0 else wide(0)
    rest = wrapping_subtract(bits, wrapping_multiply(whole, divisor))
    if flipped(rest) >= flipped(divisor):
        return whole | 1, wrapping_subtract(rest, divisor)
    return whole, rest


@helper
def added(left: int, right: int) -> tuple[int, bool]:
    total = wrapping_add(left, right)
    return total, flipped(total) >= flipped(left)


@helper
def multiplied(left: int, right: int) -> tuple[int, bool]:
    product = wrapping_multiply(left, right)
    return product, leading_zeros(left) + leading_zeros(right) >= 128 or divided(product, left)[0] == right
