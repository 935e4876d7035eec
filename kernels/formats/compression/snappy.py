"""Snappy decompression, where most of a Parquet scan's time goes.

A stream is its length, then elements. Each starts with a tag whose low two bits are its kind: 0 is a
literal, and 1, 2 and 3 copy earlier output, with an offset of 1, 2 and 4 bytes.
"""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import U8, U32
from pelton.kernels.compiler.primitives import choose, is_below, stack_bytes
from pelton.kernels.formats.compression.copies import copy_literal, copy_match
from pelton.kernels.formats.compression.snappy_elements import ELEMENTS_BYTES, expand_elements
from pelton.kernels.formats.compression.snappy_words import SURVEY_BYTES, Survey, expand_words

_LONGEST_SHORT_LITERAL = 60
# Among numbers, so many odd elements are taken one by one in the hope of more pairs.
_PATIENCE = 12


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
    words, elements = Survey(stack_bytes(SURVEY_BYTES)), Survey(stack_bytes(ELEMENTS_BYTES))
    words.end = elements.end = patience = 0
    while (source < end) & (target < goal):
        tag = U8(source)[0]
        if tag & 3 == 0:
            content, length = literal_extent(source)
            if length > min(end - content, limit - target):
                return end + 1, target
            copy_literal(target, content, length)
            source, target = content + length, target + length
            # Where nothing repeats, a long literal follows another. A short one may start a pair.
            if (length > _LONGEST_SHORT_LITERAL) | (length <= 4):
                continue
        else:
            is_near, following = tag & 3 == 1, U32(source + 1)[0]
            length = choose(is_near, (tag >> 2 & 7) + 4, (tag >> 2) + 1)
            offset = choose(is_near, tag >> 5 << 8 | following & 0xFF, following & 0xFFFF)
            offset = choose(tag & 3 == 3, following, offset)
            if not is_below(offset - 1, target - start) or length > limit - target:
                return end + 1, target
            copy_match(target, offset, length)
            source, target = source + 1 + (tag & 3) + int(tag & 3 == 3), target + length
            # A copy that ends a word, before a short literal, suggests 64-bit numbers.
            if (offset | target - start) & 7 | (length - 4) >> 2 | U8(source)[0] & ~12 == 0:
                before = target
                source, target = expand_words(source, end, start, target, goal, words)
                patience = choose(target - before > 16, _PATIENCE, patience)
        patience -= 1
        if (patience < 0) & (source < end):
            source, target = expand_elements(source, end, start, target, limit, elements)
    return source, target
