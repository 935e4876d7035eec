"""Sorts ranges of (word, row) pairs by word, stably, and reports the ranges that are still tied."""

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I64, U8, U32, Record
from pelton.kernels.compiler.primitives import (
    copy_bytes,
    fill_bytes,
    leading_zeros,
    shift_right,
    stack_bytes,
    wrapping_subtract,
)

_INSERTION_ROWS = 24
_MAX_DIGIT_BITS = 11
_ROWS_BETWEEN_PAUSES = 1 << 22


class Ties(Record):
    """Two lists of (start, end) pairs. A tie is `open` if its word's low byte is `open_byte`."""

    closed: int
    closed_count: int
    open: int
    open_count: int
    open_byte: int


@helper
def _report(ties: Ties, word: int, start: int, end: int) -> None:
    if word & 255 == ties.open_byte:
        pair = U32(ties.open) + 2 * ties.open_count
        ties.open_count += 1
    else:
        pair = U32(ties.closed) + 2 * ties.closed_count
        ties.closed_count += 1
    pair[0], pair[1] = start, end


@helper
def _insertion_sort(words: I64, order: U32, start: int, end: int, ties: Ties) -> None:
    for position in range(start + 1, end):
        word, row, place = words[position], order[position], position
        while place > start and words[place - 1] > word:
            words[place], order[place] = words[place - 1], order[place - 1]
            place -= 1
        words[place], order[place] = word, row
    _report_runs(words, start, end, ties)


@helper
def _report_runs(words: I64, start: int, end: int, ties: Ties) -> None:
    """Report the ties in a range that is sorted."""
    first = start
    for position in range(start + 1, end + 1):
        if position == end or words[position] != words[first]:
            if position - first > 1:
                _report(ties, words[first], first, position)
            first = position


@kernel
def sort_ranges(
    words: I64,
    order: U32,
    ranges: U32,
    count: int,
    limit: int,
    spare_words: I64,
    spare_order: U32,
    ties: Ties,
) -> int:
    """Radix-sort each range, most significant digit first, leaving ranges past `limit` unsorted.

    `ranges` is used up as the stack. Returns how many are left on it when it is time to pause.
    """
    ends = U32(stack_bytes(8200))
    work = 0
    while count > 0 and work < _ROWS_BETWEEN_PAUSES:
        count -= 1
        start, end = ranges[2 * count], ranges[2 * count + 1]
        if start >= limit:
            continue
        work += end - start
        if end - start <= _INSERTION_ROWS:
            _insertion_sort(words, order, start, end, ties)
            continue
        least = greatest = words[start]
        descents = 0
        for position in range(start + 1, end):
            least, greatest = min(least, words[position]), max(greatest, words[position])
            descents += words[position] < words[position - 1]
        if least == greatest:
            _report(ties, least, start, end)
            continue
        if descents == 0:
            _report_runs(words, start, end, ties)
            continue
        span = wrapping_subtract(greatest, least)
        shift = max(64 - leading_zeros(span) - min(62 - leading_zeros(end - start), _MAX_DIGIT_BITS), 0)
        digits = shift_right(span, shift) + 1
        fill_bytes(ends, 0, 4 * digits + 4)
        for position in range(start, end):
            ends[shift_right(wrapping_subtract(words[position], least), shift) + 1] += 1
        ends[0] = start
        for digit in range(digits):
            ends[digit + 1] += ends[digit]
            if ends[digit + 1] - ends[digit] > 1:
                ranges[2 * count], ranges[2 * count + 1] = ends[digit], ends[digit + 1]
                count += 1
        for position in range(start, end):
            digit = shift_right(wrapping_subtract(words[position], least), shift)
            place = ends[digit]
            spare_words[place], spare_order[place], ends[digit] = words[position], order[position], place + 1
        copy_bytes(words + start, spare_words + start, 8 * (end - start))
        copy_bytes(order + start, spare_order + start, 4 * (end - start))
    return count


@kernel
def keep_within(ranges: U32, count: int, offset: int, limit: int, keep: U8) -> None:
    """Flag the positions from `offset` up to `limit` within each range."""
    for index in range(count):
        start = ranges[2 * index]
        for position in range(start, ranges[2 * index + 1]):
            keep[position] = int(offset <= position - start < limit)


@kernel
def flag_between(words: I64, rows: int, least: int, greatest: int, flags: U8) -> None:
    for row in range(rows):
        flags[row] = int((least <= words[row]) & (words[row] <= greatest))
