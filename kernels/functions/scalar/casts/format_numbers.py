"""Casts from booleans and numbers to text."""

import math

from pelton.kernels.compiler.memory import U8, U64, Text
from pelton.kernels.compiler.primitives import float_bits, make_text
from pelton.kernels.declarations.scalar import Space, call, native
from pelton.kernels.functions.scalar.casts.scanning import INF, MINUS, NAN, PLUS, word
from pelton.kernels.functions.scalar.casts.shortest import powers_of_ten, shortest_digits
from pelton.kernels.functions.scalar.casts.writing import insert_point, write_digits, write_word
from pelton.kernels.functions.scalar.constants import integer
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.types import BOOLEAN, DOUBLE, FLOAT, VARCHAR, SqlType

_EXACT_BYTES, _FLOAT_BYTES = 41, 24
_E = word("e")
# Significant bits, and the exponent of the least subnormal.
DOUBLE_FORMAT = 53, -1074
_FORMATS = {FLOAT: (24, -149), DOUBLE: DOUBLE_FORMAT}


def format_number(number: Expr, target: SqlType, lenient: bool) -> Expr:
    type = number.type
    if type is BOOLEAN:
        return call(_either, [number, Literal("true", VARCHAR), Literal("false", VARCHAR)], target)
    if type in _FORMATS:
        return call(format_float, [number, *map(integer, _FORMATS[type]), powers_of_ten()], target)
    least_digits = type.scale + (type.precision > type.scale)
    return call(_format_exact, [number, integer(type.scale), integer(least_digits)], target)


@native()
def _either(truth: bool, if_true: Text, if_false: Text) -> Text:
    return if_true if truth else if_false


@native(size=Space(_EXACT_BYTES))
def _format_exact(space: U8, number: int, scale: int, least_digits: int) -> Text:
    space[0] = MINUS
    end = write_digits(space, int(number < 0), number, least_digits)
    return make_text(space, insert_point(space, end, scale) if scale else end)


@native(size=Space(_FLOAT_BYTES))
def format_float(space: U8, number: float, precision: int, least_exponent: int, powers: Text) -> Text:
    """The fewest digits that read back as the same float, laid out as Python's `repr` does."""
    space[0] = MINUS
    start = int(float_bits(number) < 0)
    if not math.isfinite(number):
        return make_text(space, write_word(space, start, NAN if math.isnan(number) else INF))
    digits = exponent = 0
    while number != 0:
        digits, exponent, tied = shortest_digits(abs(number), precision, least_exponent, U64(powers.data))
        if not tied or precision == DOUBLE_FORMAT[0]:
            break
        precision, least_exponent = DOUBLE_FORMAT  # Where a FLOAT's digits are in doubt, DuckDB gives these.
    count = write_digits(space, start, digits, 1) - start
    magnitude = exponent + count - 1
    decimals, end = count - 1, start + count
    if -4 <= magnitude < 16:
        decimals = max(-exponent, 1)
        if exponent >= 0 or magnitude < 0:
            for _ in range(exponent + 1):
                digits *= 10
            end = write_digits(space, start, digits, decimals + 1)
    if decimals > 0:
        end = insert_point(space, end, decimals)
    if not -4 <= magnitude < 16:
        space[end], space[end + 1] = _E, MINUS if magnitude < 0 else PLUS
        end = write_digits(space, end + 2, magnitude, 2)
    return make_text(space, end)
