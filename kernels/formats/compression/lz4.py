"""LZ4 decompression, of a raw block or of the blocks that Hadoop frames.

A block is sequences of a token, literal bytes, and the offset of earlier output to copy. The token's halves
are the two lengths, and a half of 15 goes on in further bytes. The last sequence has only literals.
"""

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import U8, U16, U32
from pelton.kernels.compiler.primitives import (
    is_below,
    shift_right,
    swap_bytes,
    unlikely,
)
from pelton.kernels.formats.compression.copies import copy_literal, copy_match

_SHORTEST_COPY = 4


@helper
def _long_length(source: int, end: int) -> tuple[int, int]:
    length, byte = 15, 255
    while (byte == 255) & (source < end):
        byte = U8(source)[0]
        length, source = length + byte, source + 1
    return length, source


@helper
def _expand(source: int, end: int, start: int, limit: int) -> int:
    """Expand a block to `start`. Returns where its output ends, or 0 if it is damaged or passes `limit`."""
    target = start
    while source < end:
        token = U8(source)[0]
        length, source = token >> 4, source + 1
        if unlikely(length == 15):
            length, source = _long_length(source, end)
        if unlikely(length > min(end - source, limit - target)):
            return 0
        copy_literal(target, source, length)
        source, target = source + length, target + length
        if unlikely(source + 2 > end):
            break
        offset, length, source = U16(source)[0], token & 15, source + 2
        if unlikely(length == 15):
            length, source = _long_length(source, end)
        length += _SHORTEST_COPY
        if unlikely((length > limit - target) | (not is_below(offset - 1, target - start))):
            return 0
        copy_match(target, offset, length)
        target += length
    return target if source == end else 0


@helper
def _big_endian(source: int) -> int:
    return shift_right(swap_bytes(U32(source)[0]), 32)


@kernel
def decompress(source: int, end: int, target: int, limit: int) -> int:
    """Whether a raw block fills the output exactly."""
    return int(_expand(source, end, target, limit) == limit)


@kernel
def decompress_framed(source: int, end: int, target: int, limit: int) -> int:
    """Whether Hadoop's frames fill the output exactly. Each is its size, and blocks after their lengths."""
    frame_end = target
    while source + 4 <= end:
        if target == frame_end:
            frame_end, source = target + _big_endian(source), source + 4
        length, source = _big_endian(source), source + 4
        if frame_end > limit or length > end - source:
            return 0
        target, source = _expand(source, source + length, target, frame_end), source + length
        if not target:
            return 0
    return int(source == end and target == limit)
