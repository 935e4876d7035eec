"""Decodes repetition and definition levels to a byte each, which finds a range of rows among a page's values.

An entry's repetition level is 0 where a row starts, and else the depth of the list that it adds an item to.
Its definition level counts the optional and repeated ancestors that exist. Only the greatest has a value.
"""

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I64, U8, U32, Record
from pelton.kernels.compiler.primitives import (
    address,
    below_mask,
    copy_bytes,
    count_ones,
    fill_bytes,
    leading_zeros,
    match_mask,
    stack_bytes,
    trailing_zeros,
)
from pelton.kernels.formats.parquet.pages import DAMAGED, LEVELS, Page, Piece, inflating
from pelton.kernels.formats.parquet.runs import (
    BITMAP_BYTES,
    BLOCK,
    BLOCK_BYTES,
    Runs,
    read_flags,
    read_runs,
    skip_repeats,
    spread_flags,
    start_runs,
)

# Levels are compared as signed bytes, 32 at a time.
MAX_LEVEL = 126
LANES = 32


class Cursor(Record):
    """Where a stream of one page stands, from zeros on. The state of its decoder follows it."""

    offset: int  # The page's, in the file.
    done: int  # How many entries or values have been read.
    marked: int  # How many of those entries start a row, or have a value.


_RUNS_BYTES, _PIECE_BYTES = Runs.size, Piece.size
# There is room for the largest state, which is that of a stream of deltas.
CURSOR_BYTES = 256


@helper
def must_restart(cursor: Cursor, page: Page, first: int) -> bool:
    """Whether the cursor has been put at the page's start, because it couldn't go on to `first`."""
    if cursor.offset == page.offset and cursor.done <= first:
        return False
    cursor.offset, cursor.done, cursor.marked = page.offset, 0, 0
    return True


@helper
def next_step(cursor: Cursor, piece: Piece) -> int:
    """How many to read next: a block at most, which lies either before the piece or within it."""
    return min((piece.first if cursor.done < piece.first else piece.end) - cursor.done, BLOCK)


@helper
def lanes_of(count: int) -> int:
    """The mask of the first `count` lanes, or of all."""
    return (1 << min(count, LANES)) - 1


@helper
def _start_levels(runs: Runs, position: int, size: int, greatest: int) -> None:
    start_runs(runs, position, position + size, 64 - leading_zeros(greatest))


@helper
def _read_block(runs: Runs, count: int, greatest: int, counted: int, levels: U8) -> int:
    """Decode a block of levels, and return how many are `counted`, which is 0 or `greatest`."""
    if greatest == 1:
        bitmap = stack_bytes(BITMAP_BYTES)
        ones = read_flags(runs, count, bitmap)
        spread_flags(bitmap, 0, count, levels)
        return ones if counted or ones < 0 else count - ones
    dense = U32(stack_bytes(BLOCK_BYTES))
    if not read_runs(runs, count, dense):
        return DAMAGED
    for index in range(count):
        levels[index] = dense[index]
    total = beyond = 0
    for start in range(0, count, LANES):
        own = lanes_of(count - start)
        total += count_ones(match_mask(levels + start, counted) & own)
        beyond |= (~below_mask(levels + start, greatest + 1) | below_mask(levels + start, 0)) & own
    return DAMAGED if beyond else total


@helper
def _nth_zero(levels: U8, number: int) -> int:
    """Where the zero is that has `number` others before it. There must be one."""
    start = 0
    while count_ones(match_mask(levels + start, 0)) <= number:
        number -= count_ones(match_mask(levels + start, 0))
        start += LANES
    zeros = match_mask(levels + start, 0)
    for _ in range(number):
        zeros &= zeros - 1
    return start + trailing_zeros(zeros)


@helper
def _entry_of(cursor: Cursor, page: Page, greatest: int, row: int) -> int:
    """The entry at which the page's `row` starts, or the page's end. The cursor stays before it."""
    runs = Runs(address(cursor + 1))
    if must_restart(cursor, page, page.entries if cursor.marked <= row else -1):
        _start_levels(runs, page.repetitions, page.repetition_bytes, greatest)
    ahead, levels = Runs(address(runs + 1)), stack_bytes(BLOCK_BYTES)
    while cursor.done < page.entries:
        step = min(page.entries - cursor.done, BLOCK)
        copy_bytes(ahead, runs, _RUNS_BYTES)
        rows = _read_block(ahead, step, greatest, 0, levels)
        if rows < 0:
            return DAMAGED
        if cursor.marked + rows > row:
            return cursor.done + _nth_zero(levels, row - cursor.marked)
        copy_bytes(runs, ahead, _RUNS_BYTES)
        cursor.done, cursor.marked = cursor.done + step, cursor.marked + rows
    return page.entries


@kernel
def count_rows(page: Page, greatest: int) -> int:
    """How many rows start in a page of a repeated column."""
    piece = Piece(stack_bytes(_PIECE_BYTES))
    piece.page, piece.end = address(page), 0
    if inflating(piece, 1, greatest, greatest, LEVELS):
        return DAMAGED
    runs, levels = Runs(stack_bytes(_RUNS_BYTES)), stack_bytes(BLOCK_BYTES)
    _start_levels(runs, page.repetitions, page.repetition_bytes, greatest)
    total = 0
    for start in range(0, page.entries, BLOCK):
        step = min(page.entries - start, BLOCK)
        if greatest == 1:
            continued = read_flags(runs, step, levels)
            rows = step - continued if continued >= 0 else DAMAGED
        else:
            rows = _read_block(runs, step, greatest, 0, levels)
        if rows < 0:
            return DAMAGED
        total += rows
    return total


@kernel
def find_entries(cursor: Cursor, pieces: Piece, count: int, greatest: int) -> int:
    """Turn pieces of rows into pieces of entries, and return how many those are in all.

    A piece that starts at -1 has the end of the last page's row too. One that ends at -1 goes to the end.
    """
    total = 0
    for index in range(count):
        piece = pieces + index
        page, bounds = Page(piece.page), I64(address(piece)) + 1
        for side in range(2):
            row = bounds[side]
            bounds[side] = side * page.entries if row < 0 else _entry_of(cursor, page, greatest, row)
            if bounds[side] < 0:
                return DAMAGED
        total += piece.end - piece.first
    return total


@kernel
def read_repetitions(cursor: Cursor, pieces: Piece, count: int, greatest: int, levels: U8) -> int:
    runs, skipped = Runs(address(cursor + 1)), stack_bytes(BLOCK_BYTES)
    for index in range(count):
        piece = pieces + index
        page = Page(piece.page)
        if must_restart(cursor, page, piece.first):
            _start_levels(runs, page.repetitions, page.repetition_bytes, greatest)
        while cursor.done < piece.end:
            step, is_wanted = next_step(cursor, piece), cursor.done >= piece.first
            if _read_block(runs, step, greatest, 0, levels if is_wanted else skipped) < 0:
                return DAMAGED
            cursor.done += step
            levels += step * is_wanted
    return 0


@helper
def defining(cursor: Cursor, pieces: Piece, count: int, greatest: int, levels: U8) -> int:
    """Decode definition levels, turn pieces of entries into pieces of values, and count those values.

    If every entry has one, `levels` needn't have been written.
    """
    runs, skipped = Runs(address(cursor + 1)), stack_bytes(BLOCK_BYTES)
    entries = total = unwritten = 0
    for index in range(count):
        piece = pieces + index
        page = Page(piece.page)
        if must_restart(cursor, page, piece.first):
            _start_levels(runs, page.definitions, page.definition_bytes, greatest)
        before = total
        while cursor.done < piece.end:
            step, is_wanted = next_step(cursor, piece), cursor.done >= piece.first
            values = step
            if skip_repeats(runs, step, greatest):
                unwritten += step * is_wanted
            else:
                fill_bytes(levels + (entries - unwritten), greatest, unwritten)
                values = _read_block(
                    runs, step, greatest, greatest, levels + entries if is_wanted else skipped
                )
                unwritten = 0
                if values < 0:
                    return DAMAGED
            cursor.done, cursor.marked = cursor.done + step, cursor.marked + values
            entries, total = entries + step * is_wanted, total + values * is_wanted
        piece.first, piece.end = cursor.marked - (total - before), cursor.marked
    if total < entries:
        fill_bytes(levels + (entries - unwritten), greatest, unwritten)
    return total


read_definitions = kernel(defining)
