"""Finding bytes and characters in text, safely even where it isn't valid UTF-8."""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import I64, LEAST_PAGE_BYTES, LOW_BITS, U8, Text
from pelton.kernels.compiler.primitives import (
    address,
    below_mask,
    choose,
    compare_bytes,
    count_ones,
    match_mask,
    shift_right,
    trailing_zeros,
    wrapping_multiply,
)

NOT_FOUND = -1
_BLOCK_BYTES = 64
_FIRST_LEAD = 0xC0


@helper
def continues_character(byte: int) -> bool:
    return byte & 0xC0 == 0x80


@helper
def may_overread(end: U8) -> bool:
    """Whether a block that starts before `end` stays within the page of the byte before it."""
    return address(end) - 1 & LEAST_PAGE_BYTES - 1 < LEAST_PAGE_BYTES - _BLOCK_BYTES


@helper
def _continuing(block: U8) -> int:
    return below_mask(block, _FIRST_LEAD) | below_mask(block + 32, _FIRST_LEAD) << 32


@helper
def count_characters(data: U8, size: int) -> int:
    """Count the bytes that start a character, eight at a time. The last word overlaps the one before."""
    if size <= 2 * _BLOCK_BYTES and may_overread(data + size) and size > 0:
        first, second = _continuing(data), _continuing(data + min(_BLOCK_BYTES, size - 1))
        in_second = max(size - _BLOCK_BYTES, 0)
        first &= shift_right(-1, _BLOCK_BYTES - (size - in_second))
        second &= choose(in_second > 0, shift_right(-1, _BLOCK_BYTES - in_second & 63), 0)
        return size - count_ones(first) - count_ones(second)
    count, position = size, 0
    while size >= 8 and position < size:
        start = min(position, size - 8)
        word = shift_right(I64(data + start)[0], 8 * (position - start))
        count -= wrapping_multiply(word >> 7 & ~word >> 6 & LOW_BITS, LOW_BITS) >> 56
        position += 8
    for rest in range(position, size):
        count -= data[rest] & 0xC0 == 0x80
    return count


@helper
def marks_of(text: Text, start: int, byte: int) -> int:
    """Bit i is set where the text has `byte` at `start + i`, of up to 32 bytes. `start` is within it."""
    count, marks = min(len(text) - start, 32), 0
    if count == 32 or may_overread(text.data + len(text)):
        return match_mask(text.data + start, byte) & (1 << count) - 1
    for index in range(count):
        marks |= (text.data[start + index] == byte) << index
    return marks


@helper
def after_characters(text: Text, position: int, count: int) -> int:
    """The byte that lies `count` characters on from `position`, or the end."""
    while count >= 8 and position + 9 <= len(text):  # Each byte that starts a character ends the one before.
        word = I64(text.data + (position + 1))[0]
        position, count = position + 8, count - 8 + count_ones(word >> 7 & ~word >> 6 & LOW_BITS)
    while count > 0 and position < len(text):
        position += 1
        count -= position == len(text) or text.data[position] & 0xC0 != 0x80
    return position


@helper
def find(data: U8, start: int, end: int, needle: U8, size: int) -> int:
    """Where `needle`, which isn't empty, first lies wholly within `data[start:end]`.

    Three of its bytes are tried at 64 places at once. That reads past `end`, but never into another page.
    """
    middle, last = size >> 1, size - 1
    is_padded = may_overread(data + end)
    while start + size <= end:
        places, here = end - last - start, data + start
        candidates = 0
        if is_padded or places >= _BLOCK_BYTES:
            for half in range(0, _BLOCK_BYTES, 32):
                ends = match_mask(here + half, needle[0]) & match_mask(here + half + last, needle[last])
                candidates |= (ends & match_mask(here + half + middle, needle[middle])) << half
            candidates &= shift_right(-1, max(_BLOCK_BYTES - places, 0))
        else:
            for place in range(places):
                candidates |= ((here[place] == needle[0]) & (here[place + last] == needle[last])) << place
        while candidates != 0:
            place = trailing_zeros(candidates)
            if compare_bytes(here + place, needle, size) == 0:
                return start + place
            candidates ^= 1 << place
        start += _BLOCK_BYTES
    return NOT_FOUND
