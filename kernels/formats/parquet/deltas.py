"""The delta encodings: of integers, of the lengths of texts, and of texts by the prefixes that they share.

A stream of integers is a header with the first of them, and then blocks. A block has its least delta, the
width of each of its miniblocks, and then those: each the same number of deltas above the least, bit-packed.
"""

from typing import TypeVar

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I32, I64, I128, U8, U32, Pointer, Record, Texts
from pelton.kernels.compiler.primitives import (
    address,
    copy_bytes,
    is_below,
    narrow,
    quotient,
    shift_right,
    stack_bytes,
    unlikely,
    wrapping_add,
)
from pelton.kernels.formats.compression.copies import copy_literal
from pelton.kernels.formats.parquet.levels import Cursor, must_restart, next_step
from pelton.kernels.formats.parquet.pages import DAMAGED, Page, Piece, values_of
from pelton.kernels.formats.parquet.runs import BLOCK, BLOCK_BYTES
from pelton.kernels.formats.parquet.values import write_view
from pelton.kernels.formats.parquet.varint import read_varint

Integers = TypeVar("Integers", bound=Pointer[int])

# With up to seven bits before them in their first byte, these still lie within a word.
_BITS_IN_A_LOAD = 57
_WIDE_BLOCK_BYTES = 2 * BLOCK_BYTES


class Deltas(Record):
    """A place in a stream of integers. `last` is the first one, until `has_started`."""

    position: int
    end: int
    miniblocks: int
    miniblock_size: int
    left: int  # Of all the integers.
    last: int
    has_started: int
    least: int
    widths: int
    widths_end: int
    packed: int
    bits: int
    taken: int  # Of the miniblock's deltas.
    content: int  # Where the integers are lengths: the next text's bytes.


_DELTAS_BYTES = Deltas.size


@helper
def _signed(position: int, end: int) -> tuple[int, int]:
    value, position = read_varint(position, end)
    return shift_right(value, 1) ^ -(value & 1), position


@helper
def _start(deltas: Deltas, position: int, end: int) -> bool:
    block_size, position = read_varint(position, end)
    deltas.miniblocks, position = read_varint(position, end)
    deltas.left, position = read_varint(position, end)
    deltas.last, deltas.position = _signed(position, end)
    if deltas.position > end or not is_below(block_size | deltas.miniblocks | deltas.left, 1 << 31):
        return False
    deltas.taken = deltas.miniblock_size = quotient(block_size, max(deltas.miniblocks, 1))
    deltas.end, deltas.has_started, deltas.widths, deltas.widths_end = end, 0, 0, 0
    is_even = deltas.miniblock_size * deltas.miniblocks == block_size and deltas.miniblock_size & 7 == 0
    return block_size > 0 and is_even


@helper
def _next_miniblock(deltas: Deltas) -> bool:
    if deltas.widths == deltas.widths_end:
        deltas.least, deltas.widths = _signed(deltas.position, deltas.end)
        deltas.position = deltas.widths_end = deltas.widths + deltas.miniblocks
        if deltas.position > deltas.end:
            return False
    deltas.bits, deltas.packed, deltas.taken = U8(deltas.widths)[0], deltas.position, 0
    deltas.widths += 1
    deltas.position += deltas.bits * (deltas.miniblock_size >> 3)
    # Some writers leave off the last miniblock's padding.
    used_bits = deltas.bits * min(deltas.left, deltas.miniblock_size)
    return deltas.bits <= 64 and used_bits <= 8 * (deltas.end - deltas.packed)


@helper
def _read(deltas: Deltas, count: int, target: Pointer[int]) -> bool:
    """Decode the next `count` integers; False if the stream doesn't have them."""
    if count > deltas.left:
        return False
    last, done = deltas.last, 0
    if count and not deltas.has_started:
        target[0], done, deltas.has_started, deltas.left = last, 1, 1, deltas.left - 1
    while done < count:
        if deltas.taken == deltas.miniblock_size and not _next_miniblock(deltas):
            return False
        step, bits, least = min(count - done, deltas.miniblock_size - deltas.taken), deltas.bits, deltas.least
        packed, at = deltas.packed, deltas.taken * bits
        if bits <= _BITS_IN_A_LOAD:
            mask = (1 << bits) - 1
            for index in range(done, done + step):
                last = wrapping_add(last, wrapping_add(I64(packed + (at >> 3))[0] >> (at & 7) & mask, least))
                target[index], at = last, at + bits
        else:
            mask = shift_right(-1, 64 - bits)
            for index in range(done, done + step):
                delta = narrow(I128(packed + (at >> 3))[0] >> (at & 7)) & mask
                last = wrapping_add(last, wrapping_add(delta, least))
                target[index], at = last, at + bits
        done, deltas.taken, deltas.left = done + step, deltas.taken + step, deltas.left - step
    deltas.last = last
    return True


@helper
def _start_lengths(deltas: Deltas, position: int, end: int) -> bool:
    """Start a stream, and set its `content` to what follows it."""
    if not _start(deltas, position, end):
        return False
    ahead = Deltas(stack_bytes(_DELTAS_BYTES))
    copy_bytes(ahead, deltas, _DELTAS_BYTES)
    ahead.left -= 1
    while ahead.left > 0:
        if not _next_miniblock(ahead):
            return False
        ahead.left -= ahead.miniblock_size
    deltas.content = min(ahead.position, end)
    return True


@kernel
def read_deltas(cursor: Cursor, pieces: Piece, count: int, _: int, target: Integers) -> int:
    """Decode DELTA_BINARY_PACKED."""
    deltas, skipped = Deltas(address(cursor + 1)), I64(stack_bytes(_WIDE_BLOCK_BYTES))
    for index in range(count):
        piece = pieces + index
        page = Page(piece.page)
        start, end = values_of(page)
        if piece.end and must_restart(cursor, page, piece.first) and not _start(deltas, start, end):
            return DAMAGED
        while piece.end and cursor.done < piece.end:
            step, is_wanted = next_step(cursor, piece), cursor.done >= piece.first
            if not (_read(deltas, step, target) if is_wanted else _read(deltas, step, skipped)):
                return DAMAGED
            cursor.done += step
            target += step * is_wanted
    return 0


@kernel
def read_delta_lengths(cursor: Cursor, pieces: Piece, count: int, _: int, texts: Texts) -> int:
    """Decode DELTA_LENGTH_BYTE_ARRAY: the lengths of all the texts, and then their bytes."""
    deltas, lengths = Deltas(address(cursor + 1)), U32(stack_bytes(BLOCK_BYTES))
    for index in range(count):
        piece = pieces + index
        page = Page(piece.page)
        start, end = values_of(page)
        if piece.end and must_restart(cursor, page, piece.first) and not _start_lengths(deltas, start, end):
            return DAMAGED
        while piece.end and cursor.done < piece.end:
            step, is_wanted, content = next_step(cursor, piece), cursor.done >= piece.first, deltas.content
            if not _read(deltas, step, lengths):
                return DAMAGED
            for at in range(step):
                length = lengths[at]
                if unlikely(length > end - content):
                    return DAMAGED
                if is_wanted:
                    write_view(texts + at, U8(content), length)
                content += length
            deltas.content, cursor.done = content, cursor.done + step
            texts += step * is_wanted
    return 0


@kernel
def expand_prefixes(page: Page, width: int, target: int) -> int:
    """Write a DELTA_BYTE_ARRAY page's values as plain ones, unless `target` is 0, and return their size.

    The page has the length of the prefix that each shares with the one before, and then the suffixes as
    DELTA_LENGTH_BYTE_ARRAY. Unless `width` is 0, all must be that long, and are written without lengths.
    """
    prefixes, suffixes = Deltas(stack_bytes(_DELTAS_BYTES)), Deltas(stack_bytes(_DELTAS_BYTES))
    shared, own = U32(stack_bytes(BLOCK_BYTES)), U32(stack_bytes(BLOCK_BYTES))
    start, end = values_of(page)
    if start == end:
        return 0
    if not _start_lengths(prefixes, start, end) or not _start_lengths(suffixes, prefixes.content, end):
        return DAMAGED
    if prefixes.left > page.entries:
        return DAMAGED
    content, size, last, length, gap = suffixes.content, 0, target, 0, 0 if width else 4
    while prefixes.left:
        step = min(prefixes.left, BLOCK)
        if not _read(prefixes, step, shared) or not _read(suffixes, step, own):
            return DAMAGED
        for at in range(step):
            prefix, suffix = shared[at], own[at]
            if unlikely(
                (prefix > length) | (suffix > end - content) | (width != 0) & (prefix + suffix != width)
            ):
                return DAMAGED
            length = prefix + suffix
            if target:
                I32(target + size)[0] = length
                copy_literal(target + size + gap, last, prefix)
                last = target + size + gap
                copy_literal(last + prefix, content, suffix)
            content, size = content + suffix, size + gap + length
    return size
