"""Operators on the bits of integers."""

from pelton.kernels.compiler.primitives import leading_zeros
from pelton.kernels.declarations.scalar import call, macro, native
from pelton.kernels.functions.scalar.constants import integer
from pelton.kernels.functions.scalar.numbers.arithmetic import TWO_INTEGERS
from pelton.planner.logical.expressions import Expr
from pelton.planner.types import INTEGERS


@native("&", *TWO_INTEGERS, examples={"12 & 10": 8})
def bitwise_and(left: int, right: int) -> int:
    """The bits that are set in both."""
    return left & right


@native("|", *TWO_INTEGERS, examples={"12 | 10": 14})
def bitwise_or(left: int, right: int) -> int:
    """The bits that are set in either."""
    return left | right


@native("xor", *TWO_INTEGERS, examples={"xor(12, 10)": 6})
def bitwise_xor(left: int, right: int) -> int:
    """The bits that are set in just one."""
    return left ^ right


@macro("~", *[(type,) for type in INTEGERS], examples={"~5": -6, "~(5::UTINYINT)": 250})
def bitwise_not(number: Expr) -> Expr:
    """The integer with every bit flipped."""
    every_bit = sum(number.type.bounds or ())  # -1 in a signed type.
    return call(bitwise_xor, [number, integer(every_bit, number.type)], number.type)


@native("<<", *TWO_INTEGERS, examples={"3 << 2": 12}, fails="{0} << {1} is out of range for {type}")
def shift_left(number: int, count: int) -> tuple[int, bool]:
    """The bits moved up. A negative operand, or losing a bit, is an error."""
    if number <= 0 or not 0 <= count < leading_zeros(number):
        return number, number == 0 and count >= 0
    return number << count, True


@macro(">>", *[parameters for parameters, _ in TWO_INTEGERS], examples={"-12 >> 2": -3})
def shift_down(number: Expr, count: Expr) -> Expr:
    """The bits moved down, keeping the sign; 0 if the count is negative or the type has too few bits."""
    return call(_shifted_down, [number, count, integer(8 * number.type.width)], number.type)


@native()
def _shifted_down(number: int, count: int, bits: int) -> int:
    return number >> count if 0 <= count < bits else 0
