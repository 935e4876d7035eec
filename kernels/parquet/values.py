"""Decodes the rows of uncompressed pages into dictionary codes, fixed-width values or text views."""

from typing import TypeVar

from pelton.kernels.native.declare import helper, kernel
from pelton.kernels.native.memory import I64, I128, U8, U32, Bools, Pointer, Record, Texts
from pelton.kernels.native.primitives import (
    address,
    checked_multiply,
    choose,
    copy_bytes,
    fill_bytes,
    make_text,
    swap_bytes,
)
from pelton.kernels.parquet.pages import DAMAGED, DATA_PAGE, Page
from pelton.kernels.parquet.runs import Runs, next_run, read_runs, start_runs

Values = TypeVar("Values", bound=Pointer[int])

# How values are stored, where that isn't as plain values of some width in bytes.
CODES, TEXT = -1, 0


class Cursor(Record):
    """Where decoding stands. Two `Runs` follow it in memory: the levels', and the codes'."""

    page: int  # The page that is open; the next one is opened when it has no rows left.
    rows_left: int
    position: int
    end: int
    has_levels: int
    dictionary_rows: int


CURSOR_BYTES = Cursor.size + 2 * Runs.size


@helper
def _open(cursor: Cursor, page: Page, levels: Runs, codes: Runs, form: int) -> bool:
    position, end = page.content, page.content + page.content_size
    if cursor.has_levels and page.kind == DATA_PAGE:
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
def _read_levels(levels: Runs, rows: int, valid: Bools, scratch: U32) -> int:
    """Returns how many rows have a value."""
    if levels.left == 0 and not next_run(levels):
        return DAMAGED
    if levels.packed == 0 and levels.value == 1 and levels.left >= rows:
        levels.left -= rows
        fill_bytes(valid, 1, rows)
        return rows
    if not read_runs(levels, rows, scratch):
        return DAMAGED
    present = 0
    for row in range(rows):
        valid[row] = scratch[row] != 0
        present += int(scratch[row] != 0)
    return present


@helper
def _read_texts(position: int, end: int, count: int, texts: Texts) -> int:
    """Returns the position after them, which is beyond `end` if they don't fit."""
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


@kernel
def decode_rows(
    cursor: Cursor, pages: Page, form: int, rows: int, target: U8, valid: Bools, scratch: U32
) -> int:
    """Decode `rows` rows whose pages all have one form. The values are left side by side, and counted."""
    levels = Runs(address(cursor + 1))
    codes = levels + 1
    total = 0
    while rows > 0:
        if cursor.rows_left == 0:
            cursor.page += 1
            if not _open(cursor, pages + cursor.page, levels, codes, form):
                return DAMAGED
        step = min(rows, cursor.rows_left)
        count = _read_levels(levels, step, valid, scratch) if cursor.has_levels else step
        if count < 0:
            return DAMAGED
        if form == CODES:
            found = U32(target) + total
            if not read_runs(codes, count, found):
                return DAMAGED
            outside, limit = False, cursor.dictionary_rows & 0xFFFFFFFF
            for index in range(count):
                outside |= found[index] >= limit
            if outside:
                return DAMAGED
        elif form == TEXT:
            cursor.position = _read_texts(cursor.position, cursor.end, count, Texts(target) + total)
        else:
            cursor.position += count * form
            if cursor.position <= cursor.end:
                copy_bytes(target + total * form, cursor.position - count * form, count * form)
        if cursor.position > cursor.end:
            return DAMAGED
        cursor.rows_left -= step
        valid += step
        rows -= step
        total += count
    return total


@kernel
def spread(values: Values, present: int, valid: Bools, rows: int, filler: int) -> int:
    """Move the first `present` values out to their rows, and put `filler` under each NULL."""
    for row in range(rows - 1, -1, -1):
        present -= int(valid[row])
        values[row] = choose(valid[row], values[present], filler)
    return 0


@kernel
def from_big_endian(source: U8, width: int, rows: int, target: Values) -> int:
    """Decimals of 1 to 16 bytes."""
    for row in range(rows):
        target[row] = swap_bytes(I128(source + row * width)[0]) >> 8 * (16 - width)
    return 0


@kernel
def to_microseconds(milliseconds: I64, rows: int, target: I64) -> int:
    """Returns whether all of them fit."""
    fits = True
    for row in range(rows):
        target[row], ok = checked_multiply(milliseconds[row], 1000)
        fits &= ok
    return int(fits)
