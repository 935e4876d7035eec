"""Decodes the rows of uncompressed pages into dictionary codes, fixed-width values or text views."""

from typing import TypeVar

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I64, I128, U8, U32, Bools, Pointer, Record, Texts
from pelton.kernels.compiler.primitives import (
    address,
    beyond_mask,
    checked_multiply,
    choose,
    copy_bytes,
    count_ones,
    make_text,
    shift_right,
    spread_group,
    stack_bytes,
    swap_bytes,
    wrapping_add,
    wrapping_multiply,
)
from pelton.kernels.formats.parquet.pages import DAMAGED, DATA_PAGE, Page, Summary
from pelton.kernels.formats.parquet.runs import Runs, read_flags, read_runs, start_runs
from pelton.kernels.vectors.buffers import PADDING

Values = TypeVar("Values", bound=Pointer[int])

# How values are stored, where that isn't as plain values of some width in bytes.
CODES, TEXT = -1, 0
# Rows are decoded a block at a time, so that each pass finds the last one's output in the nearest cache.
_BLOCK_ROWS = 2048
_BITMAP_BYTES, _DENSE_BYTES = _BLOCK_ROWS // 8 + PADDING, U32.width * _BLOCK_ROWS + PADDING
# A one in every byte, and bit i of byte i.
_EVERY_BYTE, _DIAGONAL = 0x0101010101010101, 0x8040201008040201 - (1 << 64)


class Cursor(Record):
    """Where decoding stands, from zeros on. Two `Runs` follow it: the levels', and the codes'."""

    next_page: int  # Of the data pages. It is opened when the one before has no rows left.
    rows_left: int
    position: int
    end: int


# A chunk's summary, and then its cursor.
STATE_BYTES = Summary.size + Cursor.size + 2 * Runs.size


@helper
def _open(cursor: Cursor, page: Page, levels: Runs, codes: Runs, form: int, has_levels: int) -> bool:
    position, end = page.content, page.content + page.content_size
    if has_levels and page.kind == DATA_PAGE:
        start = position + 4
        position = start + U32(position)[0]
        start_runs(levels, start, position, 1)
    else:
        start_runs(levels, page.source - page.level_bytes, page.source, 1)
    cursor.rows_left, cursor.position, cursor.end = page.rows, position, end
    if form == CODES:
        # A page of nothing but NULLs may have no codes at all, not even their width.
        start_runs(codes, position + 1, end, U8(position)[0] if position < end else 0)
        return position <= end and codes.bits <= 32
    return position <= end


@helper
def _read_codes(codes: Runs, count: int, limit: int, target: U32) -> bool:
    if not read_runs(codes, count, target):
        return False
    whole = count & -8
    outside = beyond_mask(target + whole, limit) & (1 << (count & 7)) - 1
    for start in range(0, whole, 8):
        outside |= beyond_mask(target + start, limit)
    return outside == 0


@helper
def _spread_flags(bitmap: U8, rows: int, valid: I64) -> None:
    for group in range((rows + 7) >> 3):
        own_bits = wrapping_multiply(bitmap[group], _EVERY_BYTE) & _DIAGONAL
        valid[group] = shift_right(wrapping_add(own_bits, 127 * _EVERY_BYTE), 7) & _EVERY_BYTE


@helper
def _read_texts(position: int, end: int, count: int, texts: Texts) -> int:
    """Read `count` plain texts. Returns the position after them, which is beyond `end` if they don't fit."""
    for index in range(count):
        length = U32(position)[0]
        position += 4 + length
        if position > end:
            break
        texts[index] = make_text(U8(position - length), length)
    return position


@kernel
def decode_texts(position: int, end: int, count: int, texts: Texts) -> int:
    return DAMAGED if _read_texts(position, end, count, texts) > end else 0


@helper
def decoding(
    summary: Summary, pages: Page, has_levels: int, form: int, rows: int, target: U8, valid: Bools
) -> int:
    """Decode `rows` rows whose pages all have one form, and count those that have a value.

    A NULL's code is the one past the dictionary. Other values are left side by side, and `valid` is set.
    """
    cursor = Cursor(address(summary + 1))
    levels = Runs(address(cursor + 1))
    codes, limit = levels + 1, summary.dictionary_rows
    bitmap, dense = stack_bytes(_BITMAP_BYTES), U32(stack_bytes(_DENSE_BYTES))
    total = done = 0
    while done < rows:
        if cursor.rows_left == 0:
            page, cursor.next_page = pages + summary.first_data + cursor.next_page, cursor.next_page + 1
            if not _open(cursor, page, levels, codes, form, has_levels):
                return DAMAGED
        step = min(rows - done, cursor.rows_left, _BLOCK_ROWS)
        count = read_flags(levels, step, bitmap) if has_levels else step
        if count < 0:
            return DAMAGED
        if form == CODES:
            placed = U32(target) + done
            if not _read_codes(codes, count, limit, placed if count == step else dense):
                return DAMAGED
            unspread = dense
            for start in range(0, step if count < step else 0, 8):
                spread_group(unspread, bitmap[start >> 3], limit, placed + start)
                unspread += count_ones(bitmap[start >> 3])
        else:
            if has_levels:
                _spread_flags(bitmap, step, I64(valid + done))
            if form == TEXT:
                cursor.position = _read_texts(cursor.position, cursor.end, count, Texts(target) + total)
            else:
                cursor.position += count * form
                if cursor.position <= cursor.end:
                    copy_bytes(target + total * form, cursor.position - count * form, count * form)
            if cursor.position > cursor.end:
                return DAMAGED
        cursor.rows_left -= step
        done += step
        total += count
    return total


decode_rows = kernel(decoding)


@kernel
def spread(values: Values, present: int, valid: Bools, rows: int) -> None:
    """Move the first `present` values out to their rows, and put zero under each NULL."""
    for row in range(rows - 1, -1, -1):
        present -= int(valid[row])
        values[row] = choose(valid[row], values[present], 0)


@kernel
def from_big_endian(source: U8, width: int, rows: int, target: Values) -> None:
    """Convert big-endian decimals of 1 to 16 bytes to integers."""
    for row in range(rows):
        target[row] = swap_bytes(I128(source + row * width)[0]) >> 8 * (16 - width)


@kernel
def to_microseconds(milliseconds: I64, rows: int, target: I64) -> int:
    """Convert milliseconds to microseconds. Returns whether all of them fit."""
    fits = True
    for row in range(rows):
        target[row], ok = checked_multiply(milliseconds[row], 1000)
        fits &= ok
    return int(fits)
