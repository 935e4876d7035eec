"""The arithmetic operators on integers and floats. `decimals` builds on the same bodies."""

from pelton.kernels.compiler.primitives import (
    c_math,
    checked_add,
    checked_multiply,
    checked_subtract,
    quotient,
    remainder,
    wrapping_add,
    wrapping_multiply,
    wrapping_subtract,
)
from pelton.kernels.declarations.scalar import native
from pelton.planner.types import FLOATS, INTEGERS

ONE_INTEGER = [((type,), type) for type in INTEGERS]
TWO_INTEGERS = [((type, type), type) for type in INTEGERS]
ONE_FLOAT = [((type,), type) for type in FLOATS]
TWO_FLOATS = [((type, type), type) for type in FLOATS]


@native("+ add", *TWO_INTEGERS, examples={"40 + 2": 42}, fails="Overflow in {type} addition: {0} + {1}")
def add(left: int, right: int) -> tuple[int, bool]:
    """The sum of two integers. Overflow is an error."""
    return checked_add(left, right)


@native(
    "- subtract", *TWO_INTEGERS, examples={"2 - 5": -3}, fails="Overflow in {type} subtraction: {0} - {1}"
)
def subtract(left: int, right: int) -> tuple[int, bool]:
    """The difference of two integers. Overflow is an error."""
    return checked_subtract(left, right)


@native(
    "* multiply", *TWO_INTEGERS, examples={"6 * 7": 42}, fails="Overflow in {type} multiplication: {0} * {1}"
)
def multiply(left: int, right: int) -> tuple[int, bool]:
    """The product of two integers. Overflow is an error."""
    return checked_multiply(left, right)


@native("- subtract", *ONE_INTEGER, examples={"-(2 + 3)": -5}, fails="Overflow in {type} negation of {0}")
def negate(number: int) -> tuple[int, bool]:
    """The integer with the opposite sign."""
    return checked_subtract(0, number)


@native(
    "// divide",
    *TWO_INTEGERS,
    examples={"-7 // 2": -3},
    fails="Division by zero or overflow in {type} division: {0} // {1}",
)
def divide(left: int, right: int) -> tuple[int, bool]:
    """The quotient of two integers, rounded toward zero. Dividing by zero is an error."""
    if right == -1:
        return checked_subtract(0, left)
    return (quotient(left, right), True) if right != 0 else (left, False)


@native("% mod", *TWO_INTEGERS, examples={"-7 % 2": -1}, fails="Division by zero in {type}: {0} % {1}")
def modulo(left: int, right: int) -> tuple[int, bool]:
    """What integer division leaves, with the sign of the dividend."""
    return remainder(left, 1 if right == 0 or right == -1 else right), right != 0


@native("+ add", *TWO_FLOATS, examples={"1e0 + 0.5": 1.5})
def add_floats(left: float, right: float) -> float:
    """The sum of two floats."""
    return left + right


@native("- subtract", *TWO_FLOATS, examples={"1e0 - 0.25": 0.75})
def subtract_floats(left: float, right: float) -> float:
    """The difference of two floats."""
    return left - right


@native("* multiply", *TWO_FLOATS, examples={"3e0 * 0.5": 1.5})
def multiply_floats(left: float, right: float) -> float:
    """The product of two floats."""
    return left * right


@native("- subtract", *ONE_FLOAT, examples={"-(1e0 + 1)": -2.0})
def opposite(number: float) -> float:
    """The float with the opposite sign."""
    return -number


@native("/", *TWO_FLOATS, examples={"7 / 2": 3.5, "1 / 0": float("inf")})
def divide_floats(left: float, right: float) -> float:
    """The quotient as a float, even of integers and decimals."""
    return left / right


@native("// divide", *TWO_FLOATS, examples={"7.5 // 2": 3.75}, fails="Division by zero in {type}: {0} // {1}")
def divide_floats_strictly(left: float, right: float) -> tuple[float, bool]:
    """On floats and decimals, the same as `/`, except that dividing by zero is an error."""
    return left / right, right != 0


@native("% mod", *TWO_FLOATS, examples={"-7.5e0 % 2": -1.5})
def modulo_floats(left: float, right: float) -> float:
    """What is left of a float after taking out a whole multiple of another."""
    return c_math("fmod", left, right)


# For macros whose types rule out overflow.


@native()
def plus(left: int, right: int) -> int:
    return wrapping_add(left, right)


@native()
def minus(left: int, right: int) -> int:
    return wrapping_subtract(left, right)


@native()
def times(left: int, right: int) -> int:
    return wrapping_multiply(left, right)
