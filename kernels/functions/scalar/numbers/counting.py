"""Divisors, factorials and other functions of whole numbers."""

from pelton.kernels.compiler.primitives import (
    checked_multiply,
    checked_subtract,
    count_ones,
    narrow,
    quotient,
    remainder,
    shift_right,
    wide,
)
from pelton.kernels.declarations.scalar import call, macro, native
from pelton.kernels.functions.scalar.constants import integer
from pelton.planner.logical.expressions import Expr
from pelton.planner.types import BIGINT, HUGEINT, INTEGER, SMALLINT, TINYINT

_PAIRS = [((type, type), type) for type in (BIGINT, HUGEINT)]


@native(
    "gcd greatest_common_divisor",
    *_PAIRS,
    examples={"gcd(12, -18)": 6},
    fails="The greatest common divisor of {0} and {1} is out of range for {type}",
)
def greatest_divisor(left: int, right: int) -> tuple[int, bool]:
    """The greatest common divisor."""
    while right != 0:
        left, right = right, right ^ right if right == -1 else remainder(left, right)
    return checked_subtract(0, left) if left < 0 else (left, True)


@native(
    "lcm least_common_multiple",
    *_PAIRS,
    examples={"lcm(4, 6)": 12},
    fails="The least common multiple of {0} and {1} is out of range for {type}",
)
def least_multiple(left: int, right: int) -> tuple[int, bool]:
    """The least common multiple."""
    divisor, has_divisor = greatest_divisor(left, right)
    if left == 0 or right == 0 or not has_divisor:
        return left ^ left, left == 0 or right == 0
    product, fits = checked_multiply(left, quotient(right, divisor))
    return checked_subtract(0, product) if fits and product < 0 else (product, fits)


@native(
    "factorial",
    ((INTEGER,), HUGEINT),
    examples={"factorial(5)": 120},
    fails="{0}! is out of range for {type}",
)
def factorial(number: int) -> tuple[int, bool]:
    """The product of the numbers from 1 to this one, also written `!` after it."""
    product, fits = wide(1), number >= 0
    while fits and number > 1:
        product, fits = checked_multiply(product, number)
        number -= 1
    return product, fits


@native(
    "binom",
    ((INTEGER, INTEGER), HUGEINT),
    examples={"binom(5, 2)": 10},
    fails="The ways to choose {1} of {0} are out of range for {type}",
)
def binomial(total: int, chosen: int) -> tuple[int, bool]:
    """The number of ways to choose some of a number of things."""
    ways, fits, step = wide(chosen <= total), min(total, chosen) >= 0, 1
    while fits and step <= min(chosen, total - chosen):
        shared = greatest_divisor(total - step + 1, step)[0]
        ways, fits = checked_multiply(quotient(ways, step // shared), (total - step + 1) // shared)
        step += 1
    return ways, fits


@macro(
    "bit_count",
    *[(type,) for type in (TINYINT, SMALLINT, INTEGER, BIGINT, HUGEINT)],
    examples={"bit_count(13)": 3},
)
def bit_count(number: Expr) -> Expr:
    """The number of bits that are set."""
    return call(
        _ones, [number, integer(8 * number.type.width)], SMALLINT if number.type is HUGEINT else TINYINT
    )


@native()
def _ones(number: int, bits: int) -> int:
    low = narrow(number) & shift_right(-1, 64 - min(bits, 64))
    return count_ones(low) + count_ones(narrow(wide(number) >> 64)) * (bits > 64)
