"""Snappy decompression, where most of a Parquet scan's time goes.

A stream is its length, then elements. Each starts with a tag whose low two bits are its kind: 0 is a
literal, and 1, 2 and 3 copy earlier output, with an offset of 1, 2 and 4 bytes.
"""

import struct

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import U8, U16, U32, Record
from pelton.kernels.compiler.primitives import copy_bytes, is_below, move_bytes, stack_bytes, unlikely
from pelton.kernels.formats.parquet.snappy_words import SURVEY_BYTES, Survey, expand_words
from pelton.kernels.formats.parquet.varint import read_varint
from pelton.kernels.vectors.buffers import HeapBuffer

_LONGEST_SHORT_LITERAL = 60


class CopyTag(Record):
    length: int
    offset_base: int
    offset_mask: int


def _tag_table() -> HeapBuffer:
    entries = []
    for tag in range(256):
        kind = tag & 3
        length = 4 + (tag >> 2 & 7) if kind == 1 else (tag >> 2) + 1
        mask = (0, 0xFF, 0xFFFF, 0xFFFFFFFF)[kind]
        entries.append(struct.pack("3q", length, tag >> 5 << 8 if kind == 1 else 0, mask))
    return HeapBuffer.of(256 * CopyTag.size, b"".join(entries))


COPY_TAGS = _tag_table()


@helper
def literal_extent(source: int) -> tuple[int, int]:
    """Where the bytes of the literal at `source` start, and how many they are."""
    length = (U8(source)[0] >> 2) + 1
    extra = max(length - _LONGEST_SHORT_LITERAL, 0)
    if extra:
        length = (U32(source + 1)[0] & (1 << 8 * extra) - 1) + 1
    return source + 1 + extra, length


@helper
def decompress(source: int, end: int, start: int, size: int, tags: CopyTag) -> int:
    """The address of the `size` bytes that the stream holds, or 0 if it is damaged.

    That is `start`, where they are written, unless they lie uncompressed in the stream already.
    """
    claimed, source = read_varint(source, end)
    if claimed != size or source > end:
        return 0
    content, length = literal_extent(source)
    if U8(source)[0] & 3 == 0 and length == size and content + size == end:
        return content
    target, limit = start, start + size
    survey = Survey(stack_bytes(SURVEY_BYTES))
    survey.end = 0
    while (source < end) & (target < limit):
        tag = U8(source)[0]
        if tag & 3 == 0:
            length = (tag >> 2) + 1
            if unlikely(length > 16):
                content, length = literal_extent(source)
                if length > min(end - content, limit - target):
                    return 0
                copy_bytes(target, content, length)
                source, target = content + length, target + length
                continue
            copy_bytes(target, source + 1, 16)
            source, target = source + 1 + length, target + length
            tag = U8(source)[0]
            if unlikely((tag & 3 == 0) | (source >= end)):
                continue
        copy = tags + tag
        length, offset = copy.length, copy.offset_base + (U32(source + 1)[0] & copy.offset_mask)
        source += 1 + (tag & 3)
        if unlikely((offset < length) | (offset > target - start) | (tag & 3 == 3)):
            if not is_below(offset - 1, target - start) or length > limit - target:
                return 0
            source += int(tag & 3 == 3)
            _copy_overlapping(target, offset, length)
        else:
            move_bytes(target, target - offset, 16)
            if length > 16:
                if length > limit - target:
                    return 0
                move_bytes(target + 16, target + 16 - offset, 48)
        target += length
        # A copy that ends a word, before a short literal, suggests 64-bit numbers.
        if unlikely((offset | target - start) & 7 | (length - 4) >> 2 | U8(source)[0] & ~12 == 0):
            source, target = expand_words(source, end, start, target, limit, survey)
    return start if (source == end) & (target == limit) else 0


@helper
def _copy_overlapping(target: int, offset: int, length: int) -> None:
    if offset >= 16:
        for done in range(0, length, 16):
            copy_bytes(target + done, target + done - offset, 16)
    elif offset >= 2:
        for done in range(0, length, 2):
            U16(target + done)[0] = U16(target + done - offset)[0]
    else:
        for done in range(length):
            U8(target)[done] = U8(target)[-1]
