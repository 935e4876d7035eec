"""Converts stored values to those of their column's type."""

from typing import TypeVar

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import F32, I8, I32, I64, I128, U8, U16, U32, Bools, Pointer, Texts
from pelton.kernels.compiler.primitives import (
    bits_float,
    checked_multiply,
    choose,
    make_text,
    narrow,
    single,
    swap_bytes,
    wide,
    wrapping_add,
    wrapping_multiply,
)

Values = TypeVar("Values", bound=Pointer[int])

# What an INT96 value has that one of the two types of timestamps lacks.
NANOSECONDS, FAR_YEAR = 1, 2
INT96_BYTES = INTERVAL_BYTES = 12
_JULIAN_DAY_OF_1970 = 2_440_588
_DAY_MICROSECONDS = 86_400 * 10**6
_LAST_NANOSECOND = 2**63 - 2  # The next one stands for infinity.
_SIGN = -(1 << 63)


@kernel
def from_big_endian(source: U8, width: int, rows: int, target: Values) -> None:
    """Convert big-endian decimals of 1 to 16 bytes to integers."""
    for row in range(rows):
        target[row] = swap_bytes(I128(source + row * width)[0]) >> 8 * (16 - width)


@kernel
def from_big_endian_texts(texts: Texts, width: int, rows: int, target: U8) -> int:
    """Convert big-endian decimals of any length to integers of `width` bytes. Returns whether all fit."""
    for row in range(rows):
        text, own = texts[row], target + row * width
        length = len(text)
        sign = I8(text.data)[0] >> 7 & 255 if length else 0
        for byte in range(width):
            own[byte] = text.data[length - 1 - byte] if byte < length else sign
        for byte in range(length - width):
            if text.data[byte] != sign:
                return 0
        if (own[width - 1] ^ sign) & 128:
            return 0
    return 1


@kernel
def to_texts(source: U8, width: int, rows: int, texts: Texts) -> None:
    for row in range(rows):
        texts[row] = make_text(source + row * width, width)


@kernel
def to_microseconds(milliseconds: Values, rows: int, target: I64) -> int:
    """Convert milliseconds to microseconds. Returns whether all of them fit."""
    fits = True
    for row in range(rows):
        target[row], ok = checked_multiply(milliseconds[row], 1000)
        fits &= ok
    return int(fits)


@kernel
def to_uuids(source: I64, rows: int, target: I64) -> None:
    for row in range(rows):
        target[2 * row], target[2 * row + 1] = (
            swap_bytes(source[2 * row + 1]),
            swap_bytes(source[2 * row]) ^ _SIGN,
        )


@kernel
def to_intervals(source: U8, rows: int, target: I64) -> None:
    """Convert months, days and milliseconds."""
    for row in range(rows):
        own = source + row * INTERVAL_BYTES
        target[2 * row], target[2 * row + 1] = I64(own)[0], U32(own)[2] * 1000


@kernel
def from_half_floats(source: U16, rows: int, target: F32) -> None:
    for row in range(rows):
        bits = source[row]
        exponent, fraction = bits >> 10 & 31, bits & 1023
        normal = bits_float(choose(exponent == 31, 2047, exponent + 1008) << 52 | fraction << 42)
        size = choose(exponent == 0, fraction / (1 << 24), normal)
        target[row] = single(choose(bits >> 15 == 1, -size, size))


@helper
def _int96(source: U8) -> tuple[int, int, int]:
    """The microseconds, the nanoseconds, and which of them can't stand for it.

    Old pyarrows write a negative time of day before 1970, and Spark lets the farthest years wrap around. The
    last digits of a far time, which is a marker such as 9999-12-31, don't count.
    """
    time, days = I64(source)[0], I32(source)[2] - _JULIAN_DAY_OF_1970
    microseconds = wrapping_add(wrapping_multiply(days, _DAY_MICROSECONDS), time // 1000)
    nanoseconds = wide(days) * (1000 * _DAY_MICROSECONDS) + time
    lack = choose(abs(nanoseconds) > _LAST_NANOSECOND, FAR_YEAR, choose(time % 1000 != 0, NANOSECONDS, 0))
    return microseconds, narrow(nanoseconds), lack


@kernel
def from_int96(source: U8, rows: int, in_nanoseconds: int, target: I64) -> int:
    """Convert times of day and Julian days to timestamps. Returns what any of them has of the two flags."""
    found = 0
    for row in range(rows):
        microseconds, nanoseconds, lack = _int96(source + row * INT96_BYTES)
        target[row], found = choose(in_nanoseconds != 0, nanoseconds, microseconds), found | lack
    return found


@kernel
def flag_nanoseconds(source: U8, rows: int, flags: Bools) -> None:
    """Mark the INT96 values that microseconds can't stand for."""
    for row in range(rows):
        flags[row] = _int96(source + row * INT96_BYTES)[2] == NANOSECONDS
