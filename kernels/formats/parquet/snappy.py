"""Snappy decompression, where most of a Parquet scan's time goes.

A stream is its length, then elements. Each starts with a tag whose low two bits are its kind: 0 is a
literal, and 1, 2 and 3 copy earlier output, with an offset of 1, 2 and 4 bytes.
"""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import U8, U16, U32
from pelton.kernels.compiler.primitives import (
    choose,
    copy_bytes,
    is_below,
    move_bytes,
    stack_bytes,
    unlikely,
)
from pelton.kernels.formats.parquet.snappy_words import SURVEY_BYTES, Survey, expand_words

_LONGEST_SHORT_LITERAL = 60


@helper
def literal_extent(source: int) -> tuple[int, int]:
    """Where the bytes of the literal at `source` start, and how many they are."""
    length = (U8(source)[0] >> 2) + 1
    extra = max(length - _LONGEST_SHORT_LITERAL, 0)
    if extra:
        length = (U32(source + 1)[0] & (1 << 8 * extra) - 1) + 1
    return source + 1 + extra, length


@helper
def expand(source: int, end: int, start: int, target: int, goal: int, limit: int) -> tuple[int, int]:
    """Expand elements until `target` reaches `goal`, and return where both sides then stand.

    The output lies from `start` to `limit`. In a damaged stream, the source comes to stand beyond `end`.
    """
    survey = Survey(stack_bytes(SURVEY_BYTES))
    survey.end = 0
    while (source < end) & (target < goal):
        tag = U8(source)[0]
        if tag & 3 == 0:
            length = (tag >> 2) + 1
            if unlikely(length > 16):
                content, length = literal_extent(source)
                if length > min(end - content, limit - target):
                    return end + 1, target
                copy_bytes(target, content, length)
                source, target = content + length, target + length
                continue
            copy_bytes(target, source + 1, 16)
            source, target = source + 1 + length, target + length
            tag = U8(source)[0]
            if unlikely((tag & 3 == 0) | (source >= end)):
                continue
        is_near, following = tag & 3 == 1, U32(source + 1)[0]
        length = choose(is_near, (tag >> 2 & 7) + 4, (tag >> 2) + 1)
        offset = choose(is_near, tag >> 5 << 8 | following & 0xFF, following & 0xFFFF)
        source += 1 + (tag & 3)
        if unlikely((offset < length) | (offset > target - start) | (tag & 3 == 3)):
            offset = choose(tag & 3 == 3, following, offset)
            if not is_below(offset - 1, target - start) or length > limit - target:
                return end + 1, target
            source += int(tag & 3 == 3)
            copy_overlapping(target, offset, length)
        else:
            move_bytes(target, target - offset, 16)
            if length > 16:
                if length > limit - target:
                    return end + 1, target
                move_bytes(target + 16, target + 16 - offset, 48)
        target += length
        # A copy that ends a word, before a short literal, suggests 64-bit numbers.
        if unlikely((offset | target - start) & 7 | (length - 4) >> 2 | U8(source)[0] & ~12 == 0):
            source, target = expand_words(source, end, start, target, goal, survey)
    return source, target


@helper
def copy_overlapping(target: int, offset: int, length: int) -> None:
    """Copy earlier output from `offset` bytes back, which may be fewer than `length`."""
    if offset >= 16:
        for done in range(0, length, 16):
            copy_bytes(target + done, target + done - offset, 16)
    elif offset >= 2:
        for done in range(0, length, 2):
            U16(target + done)[0] = U16(target + done - offset)[0]
    else:
        for done in range(length):
            U8(target)[done] = U8(target)[-1]
