"""The operators and functions of UHUGEINT. For any other, it becomes a DOUBLE."""

from collections.abc import Callable
from functools import partial

from pelton.kernels.compiler.primitives import leading_zeros, narrow, shift_right, wide, wrapping_subtract
from pelton.kernels.declarations.scalar import SCALARS, call, macro, native
from pelton.kernels.functions.scalar.numbers.bits import bitwise_and, bitwise_or, bitwise_xor
from pelton.kernels.functions.scalar.numbers.unsigned_words import (
    added,
    divided,
    flipped,
    multiplied,
    other_sign,
)
from pelton.planner.logical.expressions import Expr
from pelton.planner.types import HUGEINT, INTEGER, TINYINT, UHUGEINT

_ONE, _TWO = ((UHUGEINT,), UHUGEINT), ((UHUGEINT, UHUGEINT), UHUGEINT)
_SEVEN = "7::UHUGEINT"


@native("+ add", _TWO, examples={f"{_SEVEN} + 2": 9}, fails="Overflow in {type} addition: {0} + {1}")
def add_unsigned(left: int, right: int) -> tuple[int, bool]:
    """The sum of two UHUGEINTs."""
    total, fits = added(flipped(left), flipped(right))
    return flipped(total), fits


@native("- subtract", _TWO, examples={f"{_SEVEN} - 2": 5}, fails="Overflow in {type} subtraction: {0} - {1}")
def subtract_unsigned(left: int, right: int) -> tuple[int, bool]:
    """The difference of two UHUGEINTs."""
    return flipped(wrapping_subtract(left, right)), left >= right


@native("- subtract", _ONE, examples={"-(0::UHUGEINT)": 0}, fails="Overflow in {type} negation of {0}")
def negate_unsigned(number: int) -> tuple[int, bool]:
    """The opposite of a UHUGEINT, which only 0 has."""
    return number, flipped(number) == 0


@native(
    "* multiply", _TWO, examples={f"{_SEVEN} * 2": 14}, fails="Overflow in {type} multiplication: {0} * {1}"
)
def multiply_unsigned(left: int, right: int) -> tuple[int, bool]:
    """The product of two UHUGEINTs."""
    product, fits = multiplied(flipped(left), flipped(right))
    return flipped(product), fits


@native("// divide", _TWO, examples={f"{_SEVEN} // 2": 3}, fails="Division by zero in {type}: {0} // {1}")
def divide_unsigned(left: int, right: int) -> tuple[int, bool]:
    """The quotient of two UHUGEINTs."""
    if flipped(right) == 0:
        return left, False
    return flipped(divided(flipped(left), flipped(right))[0]), True


@native("% mod", _TWO, examples={f"{_SEVEN} % 2": 1}, fails="Division by zero in {type}: {0} % {1}")
def modulo_unsigned(left: int, right: int) -> tuple[int, bool]:
    """What dividing two UHUGEINTs leaves."""
    if flipped(right) == 0:
        return left, False
    return flipped(divided(flipped(left), flipped(right))[1]), True


@native("<<", _TWO, examples={f"{_SEVEN} << 2": 28}, fails="{0} << {1} is out of range for {type}")
def shift_unsigned_up(number: int, count: int) -> tuple[int, bool]:
    """A UHUGEINT's bits moved up. Losing a bit is an error."""
    bits, places = flipped(number), flipped(count)
    if bits == 0 or not 0 <= places <= leading_zeros(bits):
        return number, bits == 0
    return flipped(bits << places), True


@native(">>", _TWO, examples={f"{_SEVEN} >> 1": 3})
def shift_unsigned_down(number: int, count: int) -> int:
    """A UHUGEINT's bits moved down."""
    places = flipped(count)
    return flipped(shift_right(flipped(number), narrow(places)) if 0 <= places < 128 else wide(0))


@native("~", _ONE, examples={f"~{_SEVEN} & 15": 8})
def invert_unsigned(number: int) -> int:
    """A UHUGEINT with every bit flipped."""
    return number ^ wide(-1)


@macro("abs", (UHUGEINT,), examples={f"abs({_SEVEN})": 7})
def absolute_unsigned(number: Expr) -> Expr:
    """A UHUGEINT as it is."""
    return number


@native("sign", ((UHUGEINT,), TINYINT), examples={f"sign({_SEVEN})": 1})
def sign_of_unsigned(number: int) -> int:
    """0 for a UHUGEINT that is 0, and otherwise 1."""
    return int(flipped(number) != 0)


@macro("trunc", (UHUGEINT,), (UHUGEINT, INTEGER), examples={"trunc(159::UHUGEINT, -1)": 150})
def truncate_unsigned(number: Expr, places: Expr | None = None) -> Expr:
    """A UHUGEINT cut off before that many of its digits, if the number of places is negative."""
    return call(_truncated, [number, places], UHUGEINT) if places else number


@native()
def _truncated(number: int, places: int) -> int:
    if places < -38:
        return flipped(0)
    unit = wide(1)
    for _ in range(-places):
        unit *= 10
    return wrapping_subtract(number, divided(flipped(number), unit)[1])


def _bitwise(combine: Callable[[int, int], int], left: Expr, right: Expr) -> Expr:
    return other_sign(call(combine, [other_sign(left), other_sign(right)], HUGEINT))


for _name, _combine, _example in (
    ("&", bitwise_and, {f"{_SEVEN} & 12": 4}),
    ("|", bitwise_or, {f"{_SEVEN} | 12": 15}),
    ("xor", bitwise_xor, {f"xor({_SEVEN}, 12)": 11}),
):
    SCALARS.add(_name, [(_TWO[0], partial(_bitwise, _combine))], "The same of two UHUGEINTs.", _example)
