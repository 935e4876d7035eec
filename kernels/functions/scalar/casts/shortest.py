"""The shortest decimal that reads back as a given float, by Giulietti's Schubfach method.

A float stands for an interval of real numbers. Scaled by the right power of ten, that interval holds at
least one integer and at most one multiple of ten. The multiple wins if it is there, else the nearest integer.
"""

from functools import cache

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import U64
from pelton.kernels.compiler.primitives import c_math, choose, float_bits, narrow, quotient, remainder
from pelton.planner.logical.expressions import Literal
from pelton.planner.types import BLOB

_LEAST_POWER, _GREATEST_POWER = -292, 324
_FRACTION_BITS = 52
_EXPONENT_BIAS = 1075
# Most doubles in data were written with no more decimal places than these.
_SMALL_PLACES = 4
_SMALL_UNITS, _MOST_IN_SMALL_UNITS = 10.0**_SMALL_PLACES, 10.0 ** (15 - _SMALL_PLACES)


@cache
def powers_of_ten() -> Literal:
    """The leading 128 bits of each power that can be needed, rounded up."""
    table = bytearray()
    for exponent in range(_LEAST_POWER, _GREATEST_POWER + 1):
        shift = 127 - _log2_of_power(exponent)
        numerator = 10 ** max(exponent, 0) << max(shift, 0)
        denominator = 10 ** max(-exponent, 0) << max(-shift, 0)
        table += (-(-numerator // denominator)).to_bytes(16, "little")
    return Literal(bytes(table), BLOB)


@helper
def _log2_of_power(exponent: int) -> int:
    """floor(log2(10**exponent))."""
    return exponent * 1741647 >> 19


@helper
def _scaled(quarters: int, power: U64) -> int:
    """A product's whole part, made odd if it isn't exact, so that comparisons with even numbers hold."""
    product = power[1] * quarters + (power[0] * quarters >> 64)
    return narrow(product >> 64) | (narrow(product) >> 1 != 0)


@helper
def _without_zeros(digits: int, exponent: int) -> tuple[int, int]:
    """Move the trailing zeros of digits that aren't 0 into their power of ten."""
    while remainder(digits, 10**4) == 0:
        digits, exponent = quotient(digits, 10**4), exponent + 4
    for factor, zeros in ((100, 2), (10, 1)):
        is_multiple = remainder(digits, factor) == 0
        digits, exponent = (
            choose(is_multiple, quotient(digits, factor), digits),
            exponent + zeros * is_multiple,
        )
    return digits, exponent


@helper
def shortest_digits(number: float, precision: int, least_exponent: int, powers: U64) -> tuple[int, int, bool]:
    """For a positive float of `precision` bits: its digits, their power of ten, and whether a tie decided."""
    if precision > _FRACTION_BITS and number < _MOST_IN_SMALL_UNITS:
        # No two decimals of up to 15 digits are the same double, so one that reads back is the shortest.
        units = c_math("llvm.rint.f64", number * _SMALL_UNITS)
        if units / _SMALL_UNITS == number:
            digits, exponent = _without_zeros(int(units), -_SMALL_PLACES)
            return digits, exponent, False
    bits = float_bits(number)
    stored_exponent = bits >> _FRACTION_BITS
    significand = bits & (1 << _FRACTION_BITS) - 1 | (stored_exponent > 0) << _FRACTION_BITS
    as_double = max(stored_exponent, 1) - _EXPONENT_BIAS
    binary = max(as_double + _FRACTION_BITS + 1 - precision, least_exponent)
    significand >>= binary - as_double
    # Just below a power of two, floats lie twice as close.
    lopsided = significand == 1 << precision - 1 and binary > least_exponent
    exponent = binary * 1262611 - 524031 * lopsided >> 22  # floor(log10) of the interval's width
    power, shift = powers + 2 * (-exponent - _LEAST_POWER), binary + _log2_of_power(-exponent) + 1
    low = _scaled(4 * significand - 2 + lopsided << shift, power)
    high = _scaled(4 * significand + 2 << shift, power)
    middle = _scaled(4 * significand << shift, power)
    digits = middle >> 2
    tens = digits - remainder(digits, 10)
    tied = low == 4 * tens or high == 4 * tens + 40
    # An odd significand loses a tie, so its interval lacks its ends.
    low, high = low + (significand & 1), high - (significand & 1)
    if digits >= 10 and (low <= 4 * tens) != (4 * tens + 40 <= high):
        digits = tens if low <= 4 * tens else tens + 10
    elif (low <= 4 * digits) != (4 * digits + 4 <= high):
        digits += low > 4 * digits
    else:
        tied |= middle == 4 * digits + 2
        digits += middle + (digits & 1) > 4 * digits + 2
    if digits != 0 and remainder(digits, 10) == 0:
        digits, exponent = _without_zeros(digits, exponent)
    return digits, exponent, tied
