"""Literals by which macros tell a body what only the types know."""

from pelton.kernels.compiler.memory import POINTERS
from pelton.planner.logical.expressions import Literal
from pelton.planner.types import BIGINT, BIGINT_MAX, HUGEINT, SqlType

# More repeats than this are too long for any text or list, and fewer can't overflow a size.
TOO_MANY = 1 << 31


def is_wide(type: SqlType) -> bool:
    return POINTERS[type.storage].register == "wide"


def integer(value: int, beside: SqlType = BIGINT) -> Literal:
    """An integer that arrives as a Wide when it must, or when values of the type `beside` do."""
    return Literal(value, HUGEINT if is_wide(beside) or abs(value) > BIGINT_MAX else BIGINT)


def power_of_ten(exponent: int, beside: SqlType = BIGINT) -> Literal:
    return integer(10**exponent, beside)
