"""The arithmetic operators on decimals: their result types, and whether they can overflow."""

from collections.abc import Callable
from decimal import Decimal

from pelton.kernels.declarations.scalar import call, macro
from pelton.kernels.functions.scalar.constants import is_wide
from pelton.kernels.functions.scalar.numbers import arithmetic
from pelton.planner.errors import OutOfRangeException
from pelton.planner.logical.catalog import Wildcard
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Expr
from pelton.planner.types import DOUBLE, MAX_DECIMAL_PRECISION, MAX_NARROW_DECIMAL_PRECISION, SqlType, decimal

_TWO_DECIMALS = (Wildcard.DECIMAL, Wildcard.DECIMAL)


@macro("+ add", _TWO_DECIMALS, examples={"1.25 + 10": Decimal("11.25")})
def add_decimals(left: Expr, right: Expr) -> Expr:
    """The exact sum of two decimals, with one more digit than the longer."""
    return _sum(arithmetic.plus, arithmetic.add, left, right)


@macro("- subtract", _TWO_DECIMALS, examples={"1 - 0.05": Decimal("0.95")})
def subtract_decimals(left: Expr, right: Expr) -> Expr:
    """The exact difference of two decimals."""
    return _sum(arithmetic.minus, arithmetic.subtract, left, right)


@macro("* multiply", _TWO_DECIMALS, examples={"1.5 * 0.25": Decimal("0.375")})
def multiply_decimals(left: Expr, right: Expr) -> Expr:
    """The exact product of two decimals. Of two with up to 18 digits, it must fit in 18 too."""
    digits, scale = left.type.precision + right.type.precision, left.type.scale + right.type.scale
    if scale > MAX_DECIMAL_PRECISION:
        raise OutOfRangeException(
            f"The product of {left.type} and {right.type} needs a scale of {scale}, which is too large"
        )
    stays_narrow = not is_wide(left.type) and not is_wide(right.type) and scale < MAX_NARROW_DECIMAL_PRECISION
    type = decimal(
        min(digits, MAX_NARROW_DECIMAL_PRECISION if stays_narrow else MAX_DECIMAL_PRECISION), scale
    )
    operands = [_held_as(operand, decimal(type.precision, operand.type.scale)) for operand in (left, right)]
    return call(arithmetic.times if digits == type.precision else arithmetic.multiply, operands, type)


@macro("% mod", _TWO_DECIMALS, examples={"-7.5 % 2": Decimal("-1.5")})
def modulo_decimals(left: Expr, right: Expr) -> Expr:
    """What is left of a decimal after taking out a whole multiple of another."""
    digits, scale = _aligned(left.type, right.type)
    if digits > MAX_DECIMAL_PRECISION:
        return call(arithmetic.modulo_floats, [cast(left, DOUBLE), cast(right, DOUBLE)], DOUBLE)
    type = decimal(digits, scale)
    return call(arithmetic.modulo, [_held_as(left, type), _held_as(right, type)], type)


@macro("- subtract", (Wildcard.DECIMAL,), examples={"-(1.5 + 1)": Decimal("-2.5")})
def negate_decimal(number: Expr) -> Expr:
    """The decimal with the opposite sign."""
    return call(arithmetic.opposite, [number], number.type)


def _sum(unchecked: Callable[..., object], checked: Callable[..., object], left: Expr, right: Expr) -> Expr:
    digits, scale = _aligned(left.type, right.type)
    type = decimal(min(digits + 1, MAX_DECIMAL_PRECISION), scale)
    body = unchecked if digits < type.precision else checked
    return call(body, [_held_as(left, type), _held_as(right, type)], type)


def _aligned(left: SqlType, right: SqlType) -> tuple[int, int]:
    """The precision and scale that hold every value of both types."""
    scale = max(left.scale, right.scale)
    return max(left.precision - left.scale, right.precision - right.scale) + scale, scale


def _held_as(operand: Expr, type: SqlType) -> Expr:
    """`operand` with the raw values of `type`. A cast that only adds digits would be a step for nothing."""
    alike = operand.type.scale == type.scale and operand.type.width == type.width
    return operand if alike else cast(operand, type)
