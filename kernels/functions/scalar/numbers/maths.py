"""Signs, powers, logarithms and trigonometry. Outside a function's domain the result is NaN or infinite."""

import math
from decimal import Decimal

from pelton.kernels.compiler.memory import F32, I32
from pelton.kernels.compiler.primitives import c_math, checked_subtract, single, stack_bytes
from pelton.kernels.declarations.naming import named
from pelton.kernels.declarations.scalar import call, macro, native
from pelton.kernels.functions.scalar.numbers.arithmetic import TWO_FLOATS
from pelton.planner.logical.catalog import Wildcard
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.types import BOOLEAN, DOUBLE, FLOAT, FLOATS, INTEGERS, TINYINT, Family

_ONE, _TWO = ((DOUBLE,), DOUBLE), ((DOUBLE, DOUBLE), DOUBLE)
_TESTS = [((type,), BOOLEAN) for type in FLOATS]


@macro(
    "abs",
    *[(type,) for type in (*INTEGERS, Wildcard.DECIMAL, *FLOATS)],
    examples={"abs(-40)": 40, "abs(-1.5)": Decimal("1.5")},
)
def absolute(number: Expr) -> Expr:
    """The number without its sign."""
    type = number.type
    lopsided = type.family is Family.INTEGER and type.bounds and type.bounds[0] < 0
    return call(checked_magnitude if lopsided else _magnitude, [number], type)


@native()
def _magnitude(number: float) -> float:
    return abs(number)


@native(fails="Overflow in {type}: abs({0})")
def checked_magnitude(number: int) -> tuple[int, bool]:
    return checked_subtract(0, number) if number < 0 else (number, True)


@native("sign", *[((type,), TINYINT) for type in (*INTEGERS, *FLOATS)], examples={"sign(-40)": -1})
def sign(number: float) -> int:
    """-1 for a negative number, 1 for a positive one, otherwise 0."""
    return int(number > 0) - int(number < 0)


@native("isnan", *_TESTS, examples={"isnan(sqrt(-1))": True})
def is_nan(number: float) -> bool:
    """Whether a float is NaN."""
    return math.isnan(number)


@native("isinf", *_TESTS, examples={"isinf(1 / 0)": True})
def is_infinite(number: float) -> bool:
    """Whether a float is infinite."""
    return math.isinf(number)


@native("isfinite", *_TESTS, examples={"isfinite(1 / 2)": True})
def is_finite(number: float) -> bool:
    """Whether a float is neither infinite nor NaN."""
    return math.isfinite(number)


@macro("pi", (), examples={"pi()": math.pi})
def pi() -> Expr:
    """The ratio of a circle's circumference to its diameter."""
    return Literal(math.pi, DOUBLE)


@native("degrees", _ONE, examples={"degrees(pi())": 180.0})
def degrees(angle: float) -> float:
    """An angle in radians, as degrees."""
    return angle * (180 / math.pi)


@native("radians", _ONE, examples={"radians(180)": math.pi})
def radians(angle: float) -> float:
    """An angle in degrees, as radians."""
    return angle * (math.pi / 180)


@native("pow power", _TWO, examples={"pow(2, 10)": 1024.0})
def power(base: float, exponent: float) -> float:
    """A number raised to a power, also written `**` or `^`."""
    return c_math("pow", base, exponent)


@native("sqrt", _ONE, examples={"sqrt(2.25)": 1.5})
def square_root(number: float) -> float:
    """The square root."""
    return c_math("llvm.sqrt.f64", number)


@native("log", _TWO, examples={"log(2, 1024)": 10.0})
def logarithm(base: float, number: float) -> float:
    """The logarithm, to the base that is given first."""
    return c_math("log10", number) / c_math("log10", base)


@native("cot", _ONE, examples={"cot(0)": math.inf})
def cotangent(angle: float) -> float:
    """The cotangent."""
    return 1 / c_math("tan", angle)


@native("atan2", _TWO, examples={"atan2(0, -1)": math.pi})
def angle_of(y: float, x: float) -> float:
    """The angle of the point (x, y), with y given first."""
    return c_math("atan2", y, x)


@native("even", _ONE, examples={"even(-2.1)": -4.0})
def even(number: float) -> float:
    """The next even number away from zero."""
    return math.copysign(2 * c_math("llvm.ceil.f64", c_math("llvm.ceil.f64", abs(number)) / 2), number)


@native("signbit", *_TESTS, examples={"signbit(-1 / 2)": True})
def sign_bit(number: float) -> bool:
    """Whether the sign is minus, as that of -0.0 is."""
    return math.copysign(1.0, number) < 0


@native("fdiv", *TWO_FLOATS, examples={"fdiv(-7, 2)": -4.0})
def floored_quotient(left: float, right: float) -> float:
    """The quotient, rounded down."""
    return c_math("llvm.floor.f64", float(left / right))


@native("fmod", *TWO_FLOATS, examples={"fmod(-7, 2)": 1.0})
def floored_remainder(left: float, right: float) -> float:
    """The remainder, with the sign of the divisor."""
    rest = c_math("fmod", left, right)
    return rest + right if rest != 0 and (rest < 0) != (right < 0) else rest + 0.0


@native("nextafter", _TWO, examples={"nextafter(0, 1)": 5e-324})
def next_after(number: float, towards: float) -> float:
    """The nearest other DOUBLE in the direction of the second argument."""
    return c_math("nextafter", number, towards)


@native("nextafter", ((FLOAT, FLOAT), FLOAT), examples={"nextafter(0::FLOAT, 1::FLOAT)": 2.0**-149})
def next_single_after(number: float, towards: float) -> float:
    """The nearest other FLOAT in the direction of the second argument."""
    if not (number < towards or number > towards):
        return float(towards if number == number else number)
    bits = I32(stack_bytes(4))
    F32(bits)[0] = single(math.copysign(number, towards if number == 0 else number))
    bits[0] += 1 if number == 0 or (number < towards) == (number > 0) else -1
    return float(F32(bits)[0])


def _declare_from_c(names: str, c_name: str, description: str, argument: int) -> None:
    def body(number: float) -> float:
        return c_math(c_name, number)

    body.__doc__ = description
    examples = {f"{names.split()[0]}({argument})": getattr(math, c_name.replace("tgamma", "gamma"))(argument)}
    native(names, _ONE, examples=examples)(named(f"c_{c_name}", body))


for _declaration in (
    ("cbrt", "cbrt", "The cube root.", 8),
    ("exp", "exp", "e raised to a power.", 0),
    ("ln", "log", "The natural logarithm.", 1),
    ("log10 log", "log10", "The logarithm to base 10.", 1000),
    ("log2", "log2", "The logarithm to base 2.", 8),
    ("gamma", "tgamma", "The gamma function: the factorial of one less.", 5),
    ("lgamma", "lgamma", "The natural logarithm of the size of the gamma function.", 1),
    ("sin", "sin", "The sine.", 0),
    ("cos", "cos", "The cosine.", 0),
    ("tan", "tan", "The tangent.", 0),
    ("asin", "asin", "The inverse sine.", 1),
    ("acos", "acos", "The inverse cosine.", 1),
    ("atan", "atan", "The inverse tangent.", 0),
    ("sinh", "sinh", "The hyperbolic sine.", 0),
    ("cosh", "cosh", "The hyperbolic cosine.", 0),
    ("tanh", "tanh", "The hyperbolic tangent.", 0),
    ("asinh", "asinh", "The inverse hyperbolic sine.", 0),
    ("acosh", "acosh", "The inverse hyperbolic cosine.", 1),
    ("atanh", "atanh", "The inverse hyperbolic tangent.", 0),
):
    _declare_from_c(*_declaration)
