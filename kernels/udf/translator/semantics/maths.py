"""The `math` module."""

import math
import operator
from typing import Any

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.primitives import c_math, narrow, remainder, wide
from pelton.kernels.udf.translator.builder import Builder
from pelton.kernels.udf.translator.semantics.numbers import c_function, integer, real, truncated
from pelton.kernels.udf.translator.semantics.rules import (
    INTEGERS,
    NUMBERS,
    Outcome,
    applied,
    rule,
    stand_in,
    tested,
)
from pelton.kernels.udf.translator.values import Abstract, Known, Value

# Python takes these from the C library as they are.
OF_ONE_FLOAT = (
    "sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh "
    "atanh erf erfc"
)
_FACTORS = {math.radians: math.pi / 180, math.degrees: 180 / math.pi}


@rule([getattr(math, name) for name in OF_ONE_FLOAT.split()], NUMBERS)
@rule([math.atan2, math.fmod, math.pow], NUMBERS, NUMBERS)
def _from_c(builder: Builder, function: Any, *numbers: Abstract) -> Outcome:
    return c_function(builder, function.__name__, *numbers)


@rule([math.fabs], NUMBERS)
@rule([math.copysign], NUMBERS, NUMBERS)
def _sign(builder: Builder, function: Any, *numbers: Abstract) -> Outcome:
    return Value(float, builder.c_math(function.__name__, *(real(builder, number) for number in numbers)))


@rule(math.log, NUMBERS, NUMBERS)
def _logarithm(builder: Builder, *numbers: Abstract) -> Outcome:
    return applied(builder, operator.truediv, *(applied(builder, math.log, number) for number in numbers))


@rule(_FACTORS, NUMBERS)
def _angle(builder: Builder, function: Any, number: Abstract) -> Outcome:
    return applied(builder, operator.mul, number, Known(_FACTORS[function]))


@rule([math.floor, math.ceil, math.trunc], NUMBERS)
def _whole(builder: Builder, function: Any, number: Abstract) -> Outcome:
    if number.type is not float:
        return Value(int, integer(builder, number))
    return Value(int, builder.checked(truncated, builder.c_math(function.__name__, real(builder, number))))


@rule([math.isnan, math.isinf, math.isfinite], NUMBERS)
def _classify(builder: Builder, function: Any, number: Abstract) -> Outcome:
    return tested(builder, function, real(builder, number))


@helper
def _hypotenuse(x: float, y: float) -> tuple[float, bool]:
    """Compute `hypot`. Python's is within a hair of the true length, so give up where that could decide."""
    x, y = (abs(x), abs(y)) if abs(x) > abs(y) else (abs(y), abs(x))
    xx, yy = x * x, y * y
    length = c_math("llvm.sqrt.f64", xx + yy)
    square = length * length
    errors = c_math("llvm.fma.f64", x, x, -xx) + c_math("llvm.fma.f64", y, y, -yy)
    step = (xx - square + yy + (errors - c_math("llvm.fma.f64", length, length, -square))) / (2 * length)
    if y == 0:
        return x, True
    return length + step, y > 1e-100 and x < 1e100 and length + step * 0.9999 == length + step * 1.0001


@rule(math.hypot, NUMBERS, NUMBERS)
def _hypot(builder: Builder, *sides: Abstract) -> Outcome:
    return Value(float, builder.checked(_hypotenuse, *(real(builder, side) for side in sides)))


@helper
def _integer_root(number: int) -> tuple[int, bool]:
    root = int(c_math("llvm.sqrt.f64", float(max(number, 0))))
    return root - (root * root > number), 0 <= number < 1 << 62


@rule(math.isqrt, INTEGERS)
def _isqrt(builder: Builder, number: Abstract) -> Outcome:
    return Value(int, builder.checked(_integer_root, integer(builder, number)))


@helper
def _modular_power(base: int, exponent: int, modulus: int) -> tuple[int, bool]:
    if exponent < 0 or modulus <= 0:
        return 0, False
    result, base = 1 % modulus, base % modulus
    while exponent:
        if exponent & 1:
            result = narrow(remainder(wide(result) * base, modulus))
        base, exponent = narrow(remainder(wide(base) * base, modulus)), exponent >> 1
    return result, True


@rule(pow, INTEGERS, INTEGERS, INTEGERS)
def _pow(builder: Builder, *numbers: Abstract) -> Outcome:
    return Value(int, builder.checked(_modular_power, *(integer(builder, number) for number in numbers)))


@stand_in(math.gcd, INTEGERS, INTEGERS)
def _gcd(left: int, right: int) -> int:
    while right:
        left, right = right, left % right
    return abs(left)


@stand_in(math.lcm, INTEGERS, INTEGERS)
def _lcm(left: int, right: int) -> int:
    return abs(left // _gcd(left, right) * right) if left else 0


@stand_in(math.factorial, INTEGERS)
def _factorial(number: int) -> Any:
    if number < 0:
        raise ValueError
    return math.prod(range(2, number + 1))


@stand_in(math.isclose, NUMBERS, NUMBERS, ...)
def _is_close(a: float, b: float, *, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> bool:
    a, b = float(a), float(b)
    if rel_tol < 0 or abs_tol < 0:
        raise ValueError
    if a == b or math.isinf(a) or math.isinf(b):
        return a == b
    gap = abs(a - b)
    return gap <= abs(rel_tol * a) or gap <= abs(rel_tol * b) or gap <= float(abs_tol)
