"""Python's arithmetic. An integer that leaves 64 bits gives up, as does all that raises."""

import operator
from typing import Any

from pelton.kernels.compiler import routine as r
from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.primitives import (
    c_math,
    checked_add,
    checked_multiply,
    checked_subtract,
    choose,
    count_ones,
    is_below,
    leading_zeros,
    quotient,
    remainder,
    trailing_zeros,
    wrapping_add,
)
from pelton.kernels.compiler.routine import Operand
from pelton.kernels.functions.scalar.numbers.maths import checked_magnitude
from pelton.kernels.udf.translator.builder import Builder
from pelton.kernels.udf.translator.bytecode import COMPARISONS
from pelton.kernels.udf.translator.semantics import prelude
from pelton.kernels.udf.translator.semantics.rules import (
    INTEGERS,
    LIFTERS,
    NUMBERS,
    Outcome,
    applied,
    delegated,
    operand,
    rule,
    tested,
)
from pelton.kernels.udf.translator.values import Abstract, Items, Known, UnsupportedError, Value
from pelton.kernels.udf.wording import with_article
from pelton.planner.types import BIGINT_MAX

_LEAST = -BIGINT_MAX - 1
_EXACT_IN_A_FLOAT = 1 << 53
_MOST_EXACT_DIGITS = 22


def _word(builder: Builder, number: int) -> list[Operand]:
    if not _LEAST <= number <= BIGINT_MAX:
        raise UnsupportedError("an integer of more than 64 bits")
    return [number]


LIFTERS.update({int: _word, float: lambda _, number: [number], bool: lambda _, truth: [truth]})


def integer(builder: Builder, number: Abstract) -> Operand:
    held = operand(builder, number)
    if number.type not in INTEGERS:
        raise UnsupportedError(f"{with_article(number.type)} in place of an int")
    if r.kind_of(held) == r.INTEGER:
        return held
    return builder.apply(int, r.INTEGER, held) if isinstance(held, str) else int(held)


def real(builder: Builder, number: Abstract) -> Operand:
    if isinstance(number, Known) and number.type is int and number.value.bit_length() < 1000:
        return float(number.value)
    if number.type is float:
        return operand(builder, number)
    return builder.apply(float, r.FLOAT, integer(builder, number))


def pair(first: Abstract, second: Abstract) -> Items:
    return Items(tuple, [first, second])


@helper
def is_within(number: int, least: int, greatest: int) -> bool:
    return (least <= number) & (number <= greatest)


@helper
def is_exact_as_float(number: int) -> bool:
    return is_below(wrapping_add(number, _EXACT_IN_A_FLOAT), 2 * _EXACT_IN_A_FLOAT)


@helper
def _divide_integers(left: int, right: int) -> tuple[int, int, bool]:
    if (right == 0) | ((right == -1) & (left == _LEAST)):
        return 0, 0, False
    if (right > 0) & (right & right - 1 == 0):  # Free for a constant, and else it saves a division.
        return left >> trailing_zeros(right), left & right - 1, True
    rest = remainder(left, right)
    is_below_zero = (rest != 0) & (rest ^ right < 0)
    return quotient(left, right) - is_below_zero, rest + choose(is_below_zero, right, 0), True


@helper
def _ratio(left: int, right: int) -> tuple[float, bool]:
    return float(left) / float(right), (right != 0) & is_exact_as_float(left) & is_exact_as_float(right)


@helper
def integer_power(base: int, exponent: int) -> tuple[int, bool]:
    result, fits = 1, exponent >= 0
    while exponent > 0:
        if exponent & 1:
            result, has_room = checked_multiply(result, base)
            fits &= has_room
        exponent >>= 1
        if exponent > 0:
            base, has_room = checked_multiply(base, base)
            fits &= has_room
    return result, fits


@helper
def _shift_left(number: int, count: int) -> tuple[int, bool]:
    shifted = number << (count & 63)
    return shifted, is_below(count, 64) & (shifted >> (count & 63) == number)


@helper
def _shift_right(number: int, count: int) -> tuple[int, bool]:
    return number >> (min(count, 63) & 63), count >= 0


_ON_INTEGERS = {
    operator.add: checked_add,
    operator.sub: checked_subtract,
    operator.mul: checked_multiply,
    operator.lshift: _shift_left,
    operator.rshift: _shift_right,
}
_PARTS_OF_DIVISION = [operator.floordiv, operator.mod, divmod]


@rule(_ON_INTEGERS, INTEGERS, INTEGERS)
def _on_integers(builder: Builder, function: Any, *numbers: Abstract) -> Outcome:
    return Value(int, builder.checked(_ON_INTEGERS[function], *(integer(builder, n) for n in numbers)))


@rule([operator.and_, operator.or_, operator.xor], INTEGERS, INTEGERS)
def _bitwise(builder: Builder, function: Any, left: Abstract, right: Abstract) -> Outcome:
    if left.type is right.type is bool:
        return tested(builder, function, operand(builder, left), operand(builder, right))
    return Value(int, builder.apply(function, r.INTEGER, integer(builder, left), integer(builder, right)))


@rule(_PARTS_OF_DIVISION, NUMBERS, NUMBERS)
def _divide(builder: Builder, function: Any, *numbers: Abstract) -> Outcome:
    kind = float if any(number.type is float for number in numbers) else int
    divide, held = (_divide_floats, real) if kind is float else (_divide_integers, integer)
    _require_divisor(builder, numbers[1])
    whole, rest = (Value(kind, x) for x in builder.checked_all(divide, *(held(builder, n) for n in numbers)))
    return (whole, rest, pair(whole, rest))[_PARTS_OF_DIVISION.index(function)]


@rule(operator.truediv, NUMBERS, NUMBERS)
def _true_divide(builder: Builder, left: Abstract, right: Abstract) -> Outcome:
    _require_divisor(builder, right)
    if float not in (left.type, right.type):
        return Value(float, builder.checked(_ratio, integer(builder, left), integer(builder, right)))
    return Value(float, builder.apply(operator.truediv, r.FLOAT, real(builder, left), real(builder, right)))


def _require_divisor(builder: Builder, number: Abstract) -> None:
    if not (isinstance(number, Known) and number.value):
        builder.require(operand(builder, applied(builder, bool, number)), ZeroDivisionError)


@rule([operator.pow, pow], NUMBERS, NUMBERS)
def _power(builder: Builder, function: Any, base: Abstract, exponent: Abstract) -> Outcome:
    if float in (base.type, exponent.type):
        return c_function(builder, "pow", base, exponent)
    return delegated(prelude.power, base, exponent)


@rule(prelude.whole_power, INTEGERS, INTEGERS)
def _whole_power(builder: Builder, *numbers: Abstract) -> Outcome:
    return Value(int, builder.checked(integer_power, *(integer(builder, number) for number in numbers)))


@helper
def _divide_floats(left: float, right: float) -> tuple[float, float, bool]:
    """Compute `divmod`. The remainder is exact, with the divisor's sign, so the quotient is all but whole."""
    rest = c_math("fmod", left, right)
    times = (left - rest) / right
    if rest != 0 and (rest < 0) != (right < 0):
        rest, times = rest + right, times - 1
    whole = c_math("llvm.floor.f64", times)
    whole += times - whole > 0.5
    return (
        whole if times != 0 else c_math("llvm.copysign.f64", 0.0, left / right),
        c_math("llvm.copysign.f64", rest, right),
        right != 0,
    )


@rule([operator.add, operator.sub, operator.mul], NUMBERS, NUMBERS)
def _on_floats(builder: Builder, function: Any, left: Abstract, right: Abstract) -> Outcome:
    return Value(float, builder.apply(function, r.FLOAT, real(builder, left), real(builder, right)))


@helper
def _is_ordinary(result: float, first: float, last: float) -> bool:
    return (result - result == 0) | (((first != first) | (last != last)) & (result != result))


def c_function(builder: Builder, name: str, *numbers: Abstract) -> Value:
    """Call a C math function. Python raises for most infinite results and new NaNs, so all are left to it."""
    operands = [real(builder, number) for number in numbers]
    result = builder.c_math(name, *operands)
    builder.guard(builder.call(_is_ordinary, result, operands[0], operands[-1]))
    return Value(float, result)


@helper
def _compares_exactly(number: int, other: float) -> bool:
    """Whether an int and a float compare rightly as floats: rounding keeps order, but for making ties."""
    return (float(number) != other) | is_exact_as_float(number)


@rule(list(COMPARISONS.values()), NUMBERS, NUMBERS)
def _compare(builder: Builder, function: Any, left: Abstract, right: Abstract) -> Outcome:
    for one, other in ((left, right), (right, left)):
        if one.type is int and other.type is float:
            builder.guard(builder.call(_compares_exactly, integer(builder, one), real(builder, other)))
    held = real if float in (left.type, right.type) else integer
    return tested(builder, function, held(builder, left), held(builder, right))


@rule([operator.neg, operator.pos, abs], float)
def _sign_of_float(builder: Builder, function: Any, number: Abstract) -> Outcome:
    return Value(float, builder.apply(function, r.FLOAT, real(builder, number)))


@rule([operator.neg, operator.invert], INTEGERS)
def _negate(builder: Builder, function: Any, number: Abstract) -> Outcome:
    return applied(builder, operator.sub, Known(-(function is operator.invert)), number)


@rule(abs, INTEGERS)
def _absolute(builder: Builder, number: Abstract) -> Outcome:
    return Value(int, builder.checked(checked_magnitude, integer(builder, number)))


@rule([int, round, operator.pos, operator.index], INTEGERS)
def _as_integer(builder: Builder, function: Any, number: Abstract) -> Outcome:
    return Value(int, integer(builder, number))


@helper
def truncated(number: float) -> tuple[int, bool]:
    fits = abs(number) < 2.0**63
    return int(choose(fits, number, 0.0)), fits


@rule([int, round], float)
def _to_integer(builder: Builder, function: Any, number: Abstract) -> Outcome:
    held = real(builder, number)
    return Value(int, builder.checked(truncated, builder.c_math("rint", held) if function is round else held))


@helper
def _rounded(number: float, digits: int) -> tuple[float, bool]:
    """Round to digits as Python does. A product that was rounded onto a half is sent back the way it came."""
    scale = 1.0
    for _ in range(min(digits, _MOST_EXACT_DIGITS)):
        scale *= 10.0
    scaled = number * scale
    whole, error = c_math("llvm.rint.f64", scaled), c_math("llvm.fma.f64", number, scale, -scaled)
    if abs(scaled - whole) == 0.5 and error != 0:
        whole = scaled + c_math("llvm.copysign.f64", 0.5, error)
    is_right = is_below(digits, _MOST_EXACT_DIGITS) and not abs(scaled) >= 2.0**52
    return c_math("llvm.copysign.f64", whole / scale, number), is_right


@rule(round, NUMBERS, INTEGERS)
def _round_to_digits(builder: Builder, number: Abstract, digits: Abstract) -> Outcome:
    if isinstance(digits, Known) and digits.value < 0:
        raise UnsupportedError("round to negative digits")
    if number.type is float:
        return Value(float, builder.checked(_rounded, real(builder, number), integer(builder, digits)))
    builder.guard(builder.apply(operator.ge, r.BOOLEAN, integer(builder, digits), 0))
    return Value(int, integer(builder, number))


@rule(round, NUMBERS, ...)
def _round_by_keyword(builder: Builder, *arguments: Abstract, ndigits: Abstract | None = None) -> Outcome:
    return ndigits and applied(builder, round, *arguments, ndigits)


@rule(float, NUMBERS)
def _as_float(builder: Builder, number: Abstract) -> Outcome:
    return Value(float, real(builder, number))


@rule(bool, NUMBERS)
def _truth(builder: Builder, number: Abstract) -> Outcome:
    return number if number.type is bool else applied(builder, operator.ne, number, Known(number.type()))


@rule(float.is_integer, float)
def _is_integer(builder: Builder, number: Abstract) -> Outcome:
    held = real(builder, number)
    fraction = builder.apply(operator.sub, r.FLOAT, held, builder.c_math("floor", held))
    return tested(builder, operator.eq, fraction, 0.0)


@helper
def _bit_length(number: int) -> int:
    return 64 - leading_zeros(number)


@rule([int.bit_length, int.bit_count], INTEGERS)
def _count_bits(builder: Builder, function: Any, number: Abstract) -> Outcome:
    count = _bit_length if function is int.bit_length else count_ones
    return Value(int, builder.call(count, builder.checked(checked_magnitude, integer(builder, number))))
