"""Decodes pieces of pages to their values, side by side: dictionary codes, fixed widths or text views."""

from typing import TypeVar

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I64, INLINE_BYTES, U8, U32, Bools, Pointer, Texts
from pelton.kernels.compiler.primitives import (
    address,
    beyond_mask,
    choose,
    copy_bytes,
    count_ones,
    match_mask,
    quotient,
    spread_group,
    stack_bytes,
    unlikely,
)
from pelton.kernels.formats.parquet.levels import LANES, Cursor, must_restart, next_step
from pelton.kernels.formats.parquet.pages import DAMAGED, Page, Piece, inflate, values_of
from pelton.kernels.formats.parquet.runs import (
    BITMAP_BYTES,
    BLOCK_BYTES,
    Runs,
    read_flags,
    read_runs,
    spread_flags,
    start_runs,
)

Values = TypeVar("Values", bound=Pointer[int])

# How many more codes than rows a buffer has room for, if they are spread out within it.
SPREAD_GAP = 8
# Texts are decompressed this far ahead, so that they are still in the nearest cache when they are measured.
_TEXT_BYTES_AHEAD = 16 << 10


@helper
def _are_below(codes: U32, count: int, limit: int) -> bool:
    whole = count & -8
    outside = beyond_mask(codes + whole, limit) & (1 << (count & 7)) - 1
    for start in range(0, whole, 8):
        outside |= beyond_mask(codes + start, limit)
    return outside == 0


@helper
def reading_codes(cursor: Cursor, pieces: Piece, count: int, limit: int, codes: U32) -> int:
    """Decode the codes of a dictionary that has `limit` values."""
    runs, skipped = Runs(address(cursor + 1)), U32(stack_bytes(BLOCK_BYTES))
    for index in range(count):
        piece = pieces + index
        page = Page(piece.page)
        if must_restart(cursor, page, piece.first):
            # A page of nothing but NULLs may have no codes at all, not even their width.
            position, end = values_of(page)
            start_runs(runs, position + 1, end, U8(position)[0] if position < end else 0)
        while cursor.done < piece.end:
            step, is_wanted = next_step(cursor, piece), cursor.done >= piece.first
            target = codes if is_wanted else skipped
            if runs.bits > 32 or not read_runs(runs, step, target) or not _are_below(target, step, limit):
                return DAMAGED
            cursor.done += step
            codes += step * is_wanted
    return 0


@helper
def spreading_codes(codes: U32, present: int, valid: U8, rows: int, null: int) -> None:
    """Move codes out to their rows, with `null` between. They end `SPREAD_GAP` after the last row."""
    source = codes + (rows - present + SPREAD_GAP)
    for start in range(0, rows, LANES):
        flags = match_mask(valid + start, 1)
        for group in range(start, min(start + LANES, rows), 8):
            spread_group(source, flags & 255, null, codes + group)
            source, flags = source + count_ones(flags & 255), flags >> 8


read_codes, spread_codes = kernel(reading_codes), kernel(spreading_codes)


@kernel
def read_plain(cursor: Cursor, pieces: Piece, count: int, width: int, target: U8) -> None:
    for index in range(count):
        piece = pieces + index
        page, size = Page(piece.page), (piece.end - piece.first) * width
        copy_bytes(target, page.content + page.values + piece.first * width, size)
        target += size


@helper
def write_view(view: Texts, data: U8, length: int) -> None:
    """Store what `make_text` would make, with no branch. It reads 12 bytes, however few the text has."""
    half = 4 * min(max(length - 4, 0), 8)
    inline = I64(data + 4)[0] & ~(-1 << half << half)
    I64(view)[0] = length | (U32(data)[0] & ~(-1 << 8 * min(length, 4))) << 32
    I64(view)[1] = choose(length > INLINE_BYTES, address(data), inline)


@kernel
def read_texts(cursor: Cursor, pieces: Piece, count: int, _: int, texts: Texts) -> int:
    """Decode plain texts, each a length and its bytes, and decompress no further than they go."""
    resumed = I64(address(cursor + 1))
    for index in range(count):
        piece = pieces + index
        page = Page(piece.page)
        if must_restart(cursor, page, piece.first):
            resumed[0] = page.values
        at, done, first, last = resumed[0], cursor.done, piece.first, piece.end
        while done < last:
            content, ready, wanted = U8(page.content), page.ready, 0
            while done < last:
                length = U32(content + at)[0]
                if unlikely(at + 4 + length > ready):
                    wanted = at + 4 + (length if at + 4 <= ready else 0)
                    break
                if done >= first:
                    write_view(texts + (done - first), content + at + 4, length)
                at, done = at + 4 + length, done + 1
            if wanted and (wanted > page.content_size or not inflate(page, wanted + _TEXT_BYTES_AHEAD)):
                return DAMAGED
        resumed[0], cursor.done = at, done
        texts += last - first
    return 0


@kernel
def read_dictionary_texts(page: Page, texts: Texts) -> int:
    """Decode a dictionary's texts, which are all ready."""
    position, end = page.content, page.content + page.content_size
    for index in range(page.entries):
        length = U32(position)[0]
        position += 4 + length
        if unlikely(position > end):
            return DAMAGED
        write_view(texts + index, U8(position - length), length)
    return 0


@kernel
def read_bits(cursor: Cursor, pieces: Piece, count: int, _: int, flags: U8) -> int:
    """Decode plain booleans."""
    for index in range(count):
        piece = pieces + index
        page = Page(piece.page)
        if piece.end > 8 * (page.content_size - page.values):
            return DAMAGED
        spread_flags(U8(page.content + page.values), piece.first, piece.end - piece.first, flags)
        flags += piece.end - piece.first
    return 0


@kernel
def read_bit_runs(cursor: Cursor, pieces: Piece, count: int, _: int, flags: U8) -> int:
    """Decode booleans from runs, which follow their length."""
    runs, bitmap = Runs(address(cursor + 1)), stack_bytes(BITMAP_BYTES)
    for index in range(count):
        piece = pieces + index
        page = Page(piece.page)
        if must_restart(cursor, page, piece.first):
            start_runs(runs, page.content + page.values + 4, page.content + page.content_size, 1)
        while cursor.done < piece.end:
            step = next_step(cursor, piece)
            if read_flags(runs, step, bitmap) < 0:
                return DAMAGED
            if cursor.done >= piece.first:
                spread_flags(bitmap, 0, step, flags)
                flags += step
            cursor.done += step
    return 0


@helper
def _four_bytes(streams: U8, stride: int) -> int:
    return streams[0] | streams[stride] << 8 | streams[2 * stride] << 16 | streams[3 * stride] << 24


@kernel
def read_byte_streams(cursor: Cursor, pieces: Piece, count: int, width: int, target: U8) -> int:
    """Decode BYTE_STREAM_SPLIT: all the values' first bytes, then their second bytes, and so on."""
    for index in range(count):
        piece = pieces + index
        page, wanted = Page(piece.page), piece.end - piece.first
        stride = quotient(page.content_size - page.values, width)
        if piece.end > stride or stride * width != page.content_size - page.values:
            return DAMAGED
        streams = U8(page.content + page.values + piece.first)
        if width == 4:
            for at in range(wanted):
                U32(target)[at] = _four_bytes(streams + at, stride)
        elif width == 8:
            for at in range(wanted):
                high = _four_bytes(streams + (4 * stride + at), stride)
                I64(target)[at] = _four_bytes(streams + at, stride) | high << 32
        else:
            for byte in range(width):
                for at in range(wanted):
                    target[at * width + byte] = streams[byte * stride + at]
        target += wanted * width
    return 0


@kernel
def spread(values: Values, valid: Bools, rows: int, target: Values) -> None:
    """Copy values out to the rows that have one, and put zero under each NULL."""
    for row in range(rows):
        target[row] = choose(valid[row], values[0], 0)
        values += int(valid[row])
