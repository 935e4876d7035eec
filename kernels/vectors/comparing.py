"""Equality and order, defined once for comparisons, keys and sorts.

Floats and intervals are compared through an integer *key*, which is equal where SQL says the values are.
"""

import math
import struct
from collections.abc import Sequence

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import INLINE_BYTES, Pointer, Text, Texts
from pelton.kernels.compiler.primitives import (
    bits_float,
    choose,
    compare_bytes,
    float_bits,
    is_below,
    narrow,
    shift_right,
    swap_bytes,
    wide,
    wrapping_subtract,
)
from pelton.planner.types import BIGINT_MAX, DAYS_PER_MONTH, unpack_interval

NAN_BITS = 0x7FF8000000000000
_LEAST_KEYS_IN_BITMAP, _MOST_BITS_PER_KEY = 9, 1024
_BITS_IN_A_CACHE = 1 << 20
_DAY_MICROSECONDS = 86_400_000_000


@helper
def float_key(number: float) -> int:
    """A float's comparison key, in which -0.0 equals 0.0, and every NaN is the same, above infinity."""
    bits = choose(number != number, NAN_BITS, float_bits(number + 0.0))
    return bits ^ (bits >> 63 & BIGINT_MAX)


@helper
def float_of_key(key: int) -> float:
    return bits_float(key ^ (key >> 63 & BIGINT_MAX))


@helper
def interval_key(interval: int) -> int:
    """An interval's comparison key: its length in microseconds, at 30 days to a month."""
    calendar = narrow(interval)
    days = (calendar << 32 >> 32) * DAYS_PER_MONTH + (calendar >> 32)
    return wide(days) * _DAY_MICROSECONDS + (interval >> 64)


def float_key_of(number: float) -> int:
    """Compute a float's comparison key in Python, as `float_key` does in kernels."""
    bits: int = NAN_BITS if math.isnan(number) else struct.unpack("q", struct.pack("d", number + 0.0))[0]
    return bits ^ (bits >> 63 & BIGINT_MAX)


def interval_key_of(interval: int) -> int:
    """Compute an interval's comparison key in Python, as `interval_key` does in kernels."""
    months, days, microseconds = unpack_interval(interval)
    return (months * DAYS_PER_MONTH + days) * _DAY_MICROSECONDS + microseconds


@helper
def texts_equal(left: Text, right: Text) -> bool:
    if (left.head == right.head) & (left.tail != right.tail) & (len(left) > INLINE_BYTES):
        return compare_bytes(left.data, right.data, len(left)) == 0
    return (left.head == right.head) & (left.tail == right.tail)


@helper
def inline_rank(text: Text) -> int:
    """For a text that lies in its view, 128 bits that order as it does when they are taken as unsigned."""
    rest = swap_bytes(text.tail)
    high = swap_bytes(shift_right(text.head, 32)) | shift_right(rest, 32)
    return wide(high) << 64 | wide(rest << 32 | len(text)) & (wide(1) << 64) - 1


@helper
def text_order(left: Text, right: Text) -> int:
    """Compare two texts by their bytes, and return a negative number, zero or a positive one."""
    left_prefix = swap_bytes(shift_right(left.head, 32))
    right_prefix = swap_bytes(shift_right(right.head, 32))
    if left_prefix != right_prefix:
        return choose(is_below(left_prefix, right_prefix), -1, 1)
    if (len(left) <= INLINE_BYTES) & (len(right) <= INLINE_BYTES):
        ours, theirs = inline_rank(left), inline_rank(right)
        return is_below(theirs, ours) - is_below(ours, theirs)
    order = compare_bytes(left.data, right.data, min(len(left), len(right)))
    return choose(order != 0, order, len(left) - len(right))


@helper
def last_not_above(sorted_keys: Pointer[int], count: int, key: int) -> int:
    """The position of the last of the ascending keys that is at most `key`, or 0 if none is."""
    low = 0
    while count > 1:
        half = count >> 1
        low = choose(sorted_keys[low + half] <= key, low + half, low)
        count -= half
    return low


@helper
def is_among(key: int, sorted_keys: Pointer[int], count: int) -> bool:
    return sorted_keys[last_not_above(sorted_keys, count, key)] == key


def bitmap_of(keys: Sequence[int]) -> bytes | None:
    """A bit for each integer from the least key on, if the keys are many and lie close enough together."""
    least, span = min(keys), max(keys) - min(keys)
    if len(keys) < _LEAST_KEYS_IN_BITMAP or span > max(_MOST_BITS_PER_KEY * len(keys), _BITS_IN_A_CACHE):
        return None
    bits = bytearray(span // 8 + 1)
    for key in keys:
        bits[key - least >> 3] |= 1 << (key - least & 7)
    return bytes(bits)


@helper
def is_in_bitmap(key: int, least: int, bits: Text) -> bool:
    offset = wrapping_subtract(key, least)
    is_within = is_below(offset, 8 * len(bits))
    return is_within & (bits.data[choose(is_within, offset >> 3, 0)] >> (offset & 7) & 1 != 0)


@helper
def is_among_texts(text: Text, sorted_texts: Texts, count: int) -> bool:
    low = 0
    while count > 8:
        half = count >> 1
        if text_order(sorted_texts[low + half], text) <= 0:
            low += half
        count -= half
    found = False
    for index in range(low, low + count):
        found |= texts_equal(sorted_texts[index], text)
    return found
