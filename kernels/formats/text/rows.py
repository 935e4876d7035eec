"""Finds the rows and fields of CSV, 64 bytes at a time.

A quote opens a quoted span only at the start of a field, spaces aside, so `5" disk` is plain text. LF, CR
and CRLF each end a row. The tables that `find_fields` fills are:

    ends       -1, and then where each delimiter and line break lies: field i spans ends[i] + 1 to ends[i + 1]
    row_ends   0, and then how many fields there are up to each line break

So a CRLF leaves an empty row between its two bytes, which `choose_rows` drops. The mark that starts a comment
ends a row too, and the comment is a row of one field, which is dropped likewise.
"""

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I32, U8, Record
from pelton.kernels.compiler.primitives import (
    count_ones,
    leading_zeros,
    match_mask,
    shift_right,
    trailing_zeros,
    wrapping_subtract,
)
from pelton.kernels.functions.scalar.casts.scanning import SPACE

LF, CR, TAB, END_OF_FILE, HASH, BACKSLASH = b"\n\r\t\x1a#\\"
NONE = -1


class Syntax(Record):
    """A CSV dialect. `quote` and `comment` may be NONE. `escape` is the quote where quotes are doubled."""

    delimiter: int
    quote: int
    escape: int
    comment: int


class Scan(Record):
    """The state between blocks, and what has been seen. A *stray* is a closing quote with text after it.

    A stray is *harmful* if it ends a span of several lines, which are most likely rows that two stray
    quotes have swallowed, or if it follows a backslash, which was most likely meant to escape it. A comment
    counts as quoted, and `comment_marks` has a bit for each that starts in the latest block.
    """

    is_quoted: int
    is_comment: int
    comment_marks: int
    opened_at: int
    resumes_at: int
    quoted_fields: int
    strays: int
    harmful_strays: int
    harmed_until: int


@helper
def _bits(data: U8, byte: int) -> int:
    return match_mask(data, byte) | match_mask(data + 32, byte) << 32


@helper
def _before(count: int) -> int:
    return shift_right(-1, 64 - count) if count < 64 else -1


@helper
def _is_stop(byte: int, syntax: Syntax) -> bool:
    return (byte == syntax.delimiter) | (byte == LF) | (byte == CR)


@helper
def _starts_field(data: U8, position: int, syntax: Syntax) -> bool:
    while position > 0 and data[position - 1] == SPACE and syntax.delimiter != SPACE:
        position -= 1
    return position == 0 or _is_stop(data[position - 1], syntax)


@helper
def _is_escaped(data: U8, position: int, escape: int) -> bool:
    first = position
    while first > 0 and data[first - 1] == escape:
        first -= 1
    return (position - first) & 1 == 1


@helper
def _check_closing(data: U8, size: int, position: int, syntax: Syntax, scan: Scan, strays: I32) -> None:
    after = position + 1
    while after < size and data[after] == SPACE and syntax.delimiter != SPACE:
        after += 1
    if after < size and not _is_stop(data[after], syntax):
        scan.strays += 1
        is_harmful = data[position - 1] == BACKSLASH and syntax.escape != BACKSLASH
        for place in range(scan.opened_at, position):
            is_harmful |= (data[place] == LF) | (data[place] == CR)
        if is_harmful and position >= scan.harmed_until:
            strays[scan.harmful_strays] = position
            scan.harmful_strays += 1
            while after < size and data[after] != LF and data[after] != CR:
                after += 1
            scan.harmed_until = after


@helper
def _quoted_bits(
    data: U8, size: int, block: int, syntax: Syntax, scan: Scan, strays: I32, checks: bool
) -> int:
    """A mask of the bytes of a block that lie within quotes or a comment.

    Mostly each quote starts or ends a field. Then they open and close alternately, and need no loop.
    """
    quotes = _bits(data + block, syntax.quote) & _before(size - block) if syntax.quote != NONE else 0
    if syntax.comment != NONE:
        return _quoted_one_by_one(data, size, block, quotes, syntax, scan, strays, checks)
    if not quotes:
        return -scan.is_quoted
    inside = quotes
    for step in range(6):
        inside ^= inside << (1 << step)
    inside ^= -scan.is_quoted
    stops = _bits(data + block, syntax.delimiter) | _bits(data + block, LF) | _bits(data + block, CR)
    starts = stops << 1 | int(block == 0 or _is_stop(data[block - 1], syntax))
    ends = shift_right(stops, 1) | int(block + 64 < size and _is_stop(data[block + 64], syntax)) << 63
    opening = quotes & inside
    if (
        opening & ~starts
        or quotes & ~inside & ~ends
        or block < scan.resumes_at
        or syntax.escape != syntax.quote
    ):
        return _quoted_one_by_one(data, size, block, quotes, syntax, scan, strays, checks)
    scan.is_quoted = int(inside < 0)
    scan.quoted_fields += count_ones(opening)
    scan.opened_at = block + 63 - leading_zeros(opening) if opening else scan.opened_at
    return inside


@helper
def _quoted_one_by_one(
    data: U8, size: int, block: int, marks: int, syntax: Syntax, scan: Scan, strays: I32, checks: bool
) -> int:
    """A mask of a block's quoted bytes, found by a look at each of its quotes, which are the `marks`."""
    has_comments = syntax.comment != NONE
    if has_comments:
        marks |= _bits(data + block, syntax.comment) | _bits(data + block, LF) | _bits(data + block, CR)
        scan.comment_marks = 0
    marks &= _before(size - block)
    inside = -scan.is_quoted
    while marks:
        bit = trailing_zeros(marks)
        marks &= wrapping_subtract(marks, 1)
        position = block + bit
        if has_comments and (scan.is_comment or data[position] != syntax.quote):
            opens = not scan.is_quoted and data[position] == syntax.comment
            if not opens and not (scan.is_comment and data[position] in (LF, CR)):
                continue
            scan.is_comment ^= 1
            scan.comment_marks |= scan.is_comment << bit
        elif not scan.is_quoted:
            if not _starts_field(data, position, syntax):
                continue
            scan.opened_at = position
            scan.quoted_fields += 1
        elif position < scan.resumes_at or (
            syntax.escape != syntax.quote and _is_escaped(data, position, syntax.escape)
        ):
            continue
        elif position + 1 < size and data[position + 1] == syntax.quote:
            scan.resumes_at = position + 2
            continue
        elif checks:
            _check_closing(data, size, position, syntax, scan, strays)
        scan.is_quoted ^= 1
        inside ^= -1 << bit
    return inside


@kernel
def last_row_end(data: U8, size: int, syntax: Syntax, scan: Scan) -> int:
    """Where the last whole row ends, or 0. A final CR may be half of a line break, so it doesn't count."""
    end, last = 0, size - (size > 0 and data[size - 1] == CR)
    for block in range(0, last, 64):
        breaks = (_bits(data + block, LF) | _bits(data + block, CR)) & _before(last - block)
        breaks &= ~_quoted_bits(data, size, block, syntax, scan, I32(data), False)
        if breaks:
            end = block + 64 - leading_zeros(breaks)
    return end


@kernel
def count_stops(data: U8, size: int, syntax: Syntax) -> int:
    """Count the delimiters in the high half, and all that may end a row in the low one, quoted or not."""
    delimiters = breaks = 0
    delimiter, comment = syntax.delimiter, syntax.comment
    for block in range(0, size, 64):
        inside = _before(size - block)
        delimiters += count_ones(_bits(data + block, delimiter) & inside)
        breaks += count_ones((_bits(data + block, LF) | _bits(data + block, CR)) & inside)
        if comment != NONE:
            breaks += count_ones(_bits(data + block, comment) & inside)
    return delimiters << 32 | breaks


@kernel
def find_fields(
    data: U8, size: int, syntax: Syntax, scan: Scan, ends: I32, row_ends: I32, strays: I32
) -> int:
    """Find each field's end, and return how many rows end. `strays` gets each line's first harmful stray."""
    fields = rows = 0
    ends[0], row_ends[0] = -1, 0
    for block in range(0, size, 64):
        plain = ~_quoted_bits(data, size, block, syntax, scan, strays, True) & _before(size - block)
        breaks = (_bits(data + block, LF) | _bits(data + block, CR)) & plain | scan.comment_marks
        stops = breaks | _bits(data + block, syntax.delimiter) & plain
        while breaks:
            rows += 1
            row_ends[rows] = fields + count_ones(stops & (breaks ^ wrapping_subtract(breaks, 1)))
            breaks &= wrapping_subtract(breaks, 1)
        # Eight at a time, into spare room, since a loop of uneven length would be mispredicted.
        target, count = ends + (fields + 1), count_ones(stops)
        for first in range(0, count, 8):
            for step in range(8):
                target[first + step] = block + trailing_zeros(stops)
                stops &= wrapping_subtract(stops, 1)
        fields += count
    return rows


@helper
def _is_blank(data: U8, start: int, end: int, syntax: Syntax) -> bool:
    position = start
    while position < end:
        if data[position] in (SPACE, TAB, END_OF_FILE, syntax.delimiter):
            position += 1
        elif data[position] == data[position + 1] == syntax.quote and _is_stop(data[position + 2], syntax):
            position += 2
        else:
            return False
    return True


class RowRules(Record):
    """Which rows are wanted, and a count of those that don't fit.

    A row has from `least` to `width` fields. More may follow if they are blank, or with `cuts`. With
    `skips_notes`, a line of another width that starts with `#` is left out, if it is plainly no damaged row.
    With `refuses_notes`, a row that starts with `# ` doesn't fit, whatever its width.
    """

    width: int
    least: int
    cuts: int
    skips_empty: int
    skips_notes: int
    refuses_notes: int
    misfits: int


@kernel
def choose_rows(
    data: U8, syntax: Syntax, rules: RowRules, ends: I32, row_ends: I32, rows: int, chosen: I32, misfits: I32
) -> int:
    """List the rows that fit `rules`, and apart those that don't. Blank lines are in neither list."""
    count, width, comment, refuses_notes = 0, rules.width, syntax.comment, rules.refuses_notes
    is_simple = width > 1 and comment == NONE and not rules.skips_empty
    for row in range(rows):
        first, last = row_ends[row], row_ends[row + 1]
        start, end, fields = ends[first] + 1, ends[last], last - first
        if is_simple and fields == width and not (refuses_notes and data[start] == HASH):
            chosen[count] = row
            count += 1
            continue
        if start == end and start > 0 and data[start] == LF and data[start - 1] == CR:
            continue
        if comment != NONE and (
            (start > 0 and data[start - 1] == comment)
            or (data[end] == comment and fields == 1 and _is_blank(data, start, end, syntax))
        ):
            continue
        may_be_empty = (fields != width and fields == 1) or (rules.skips_empty and width > 1)
        if may_be_empty and _is_blank(data, start, end, syntax):
            continue
        if fields > width:
            fits = rules.cuts != 0 or _is_blank(data, ends[first + width], end, syntax)
        else:
            fits = fields >= rules.least
        if fits and not (refuses_notes and data[start] == HASH and data[start + 1] == SPACE):
            chosen[count] = row
            count += 1
            continue
        is_note = data[start] == HASH and (fields == 1 or data[start + 1] in (SPACE, HASH))
        if fits or not ((rules.skips_notes and is_note) or _is_blank(data, start, end, syntax)):
            misfits[rules.misfits] = row
            rules.misfits += 1
    return count


@kernel
def is_ascii(data: U8, size: int) -> int:
    high = False
    for index in range(size):
        high |= data[index] >= 0x80
    return int(not high)
