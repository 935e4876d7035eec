"""Finds the values in a chunk of JSON, and the members of those that are objects.

A *span* is two 32-bit offsets, a start and an end.
"""

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I32, I64, U8, Bools, Record, Text, Texts
from pelton.kernels.compiler.primitives import (
    compare_bytes,
    fill_bytes,
    make_text,
    match_mask,
    trailing_zeros,
    wrapping_subtract,
)
from pelton.kernels.formats.text.rows import CR, END_OF_FILE, LF
from pelton.kernels.functions.scalar.casts.scanning import BACKSLASH, byte_at, word
from pelton.kernels.functions.scalar.json.scanning import (
    ARRAY,
    ARRAY_END,
    COLON,
    COMMA,
    OBJECT,
    OBJECT_END,
    QUOTE,
    after_blanks,
    next_bytes,
    value_end,
)
from pelton.kernels.functions.scalar.json.validating import MALFORMED, after_string, after_word, is_valid

SOUND, BROKEN, NO_OBJECT, UNKNOWN_KEY, REPEATED_KEY = range(5)
_NULL, _ONES = word("null"), 0x0101010101010101


@helper
def _next_value(text: Text, position: int) -> int:
    position = after_blanks(text, position)
    return after_blanks(text, position + (byte_at(text, position) == COMMA))


@helper
def _closes(text: Text, position: int) -> bool:
    return text.data[position] == ARRAY_END and after_blanks(text, position + 1) == len(text)


@kernel
def last_value_end(data: U8, size: int) -> int:
    """Where the last whole value ends. One at the very end may go on, and a final `]` may close the file."""
    text, last = make_text(data, size), 0
    while True:
        start = _next_value(text, last)
        if start >= size or _closes(text, start) or value_end(text, start) >= size:
            return last
        last = value_end(text, start)


@kernel
def find_values(data: U8, size: int, spans: I32) -> int:
    text, count = make_text(data, size), 0
    start = _next_value(text, 0)
    while start < size:
        spans[2 * count], spans[2 * count + 1] = start, value_end(text, start)
        start, count = _next_value(text, spans[2 * count + 1]), count + 1
    return count


@kernel
def find_lines(data: U8, size: int, spans: I32) -> int:
    """List the spans of the lines that aren't blank, without the blanks around them. Returns their number."""
    count = position = 0
    while position < size:
        start, breaks = position, 0
        while position < size and not breaks:
            breaks = match_mask(data + position, LF) | match_mask(data + position, CR)
            position += trailing_zeros(breaks) if breaks else 32
        end = min(position, size)
        while start < end and data[start] <= 0x20:
            start += 1
        while start < end and (data[end - 1] <= 0x20 or data[end - 1] == END_OF_FILE):
            end -= 1
        spans[2 * count], spans[2 * count + 1] = start, end
        count, position = count + (start < end), position + 1
    return count


class Members(Record):
    """The members to find: `keys` are `count` texts, and `slots` give their places among `width`, or -1.

    Without `are_records`, a whole value is the one member. `space` has room for the longest value.
    """

    keys: int
    count: int
    slots: int
    width: int
    are_records: int
    refuses_others: int
    space: int


@helper
def _after_plain_string(value: Text, start: int) -> int:
    """Where a string with no escape ends, or MALFORMED. It reads eight bytes at a time, into the padding."""
    position, special = start + 1, 0
    while position < len(value) and not special:
        chunk = I64(value.data + position)[0]
        special = (
            _below(chunk, 0x20) | _below(chunk ^ _ONES * QUOTE, 1) | _below(chunk ^ _ONES * BACKSLASH, 1)
        )
        position += trailing_zeros(special) >> 3
    return position + 1 if byte_at(value, position) == QUOTE else MALFORMED


@helper
def _below(chunk: int, limit: int) -> int:
    """A mask whose lowest set bit is within the first of eight bytes that is less than `limit`."""
    return wrapping_subtract(chunk, _ONES * limit) & ~chunk & ~0x7F7F7F7F7F7F7F7F


@helper
def _after_value(value: Text, start: int, space: U8) -> int:
    first = byte_at(value, start)
    if first == QUOTE:
        end = _after_plain_string(value, start)
        return after_string(value, start) if end == MALFORMED else end
    if first not in (ARRAY, OBJECT):
        return after_word(value, start)
    end = value_end(value, start)
    return end if is_valid(space, make_text(value.data + start, end - start)) else MALFORMED


@helper
def _key_at(value: Text, start: int, end: int, space: U8) -> Text:
    """The unescaped content of the key whose quotes are at `start` and `end`."""
    if _after_plain_string(value, start) != MALFORMED:
        return make_text(value.data + (start + 1), end - start - 1)
    position, length = start + 1, 0
    while position < end:
        spelled, count, position = next_bytes(value, position)
        I32(space + length)[0] = spelled
        length += count
    return make_text(space, length)


@helper
def _number_of(key: Text, members: Members, likeliest: int) -> int:
    for step in range(members.count):
        number = likeliest + step - members.count * (likeliest + step >= members.count)
        known = Texts(members.keys)[number]
        if known.head == key.head and (
            known.tail == key.tail or not compare_bytes(known.data, key.data, len(key))
        ):
            return number
    return -1


@helper
def _split(value: Text, offset: int, members: Members, found: I32) -> int:
    """Find one value's members. Returns its state, and in the high half where the key at fault lies."""
    space = U8(members.space)
    if not members.are_records or value.data[0] != OBJECT:
        if _after_value(value, 0, space) != len(value):
            return BROKEN
        if members.are_records:
            return SOUND if value.head >> 32 == _NULL else NO_OBJECT
        found[0], found[1] = offset, offset + len(value)
        return SOUND
    child, likeliest, state = after_blanks(value, 1), 0, SOUND
    while byte_at(value, child) == QUOTE:
        key_end = _after_value(value, child, space)
        if key_end == MALFORMED or byte_at(value, after_blanks(value, key_end)) != COLON:
            return BROKEN
        number = _number_of(_key_at(value, child, key_end - 1, space), members, likeliest)
        start = after_blanks(value, after_blanks(value, key_end) + 1)
        end, slot = _after_value(value, start, space), I32(members.slots)[number] if number >= 0 else -1
        if end == MALFORMED:
            return BROKEN
        if number < 0 and members.refuses_others:
            state = UNKNOWN_KEY | child << 32
        elif slot >= 0 and found[2 * slot + 1]:
            state = REPEATED_KEY | child << 32
        elif slot >= 0:
            found[2 * slot], found[2 * slot + 1] = offset + start, offset + end
        child, likeliest = after_blanks(value, end), number + 1
        if byte_at(value, child) != COMMA:
            break
        child = after_blanks(value, child + 1)
    return state if child == len(value) - 1 and value.data[child] == OBJECT_END else BROKEN


@kernel
def find_members(
    data: U8, spans: I32, values: int, members: Members, table: I32, kept: I32, faults: I32
) -> int:
    """Give each sound value a row of spans in `table`, and its own span in `kept`. Returns their number.

    Each other value leaves its span, its state and its key's offset in `faults`.
    """
    rows, stride = 0, 2 * max(members.width, 1)
    for at in range(values):
        start, end, found = spans[2 * at], spans[2 * at + 1], table + rows * stride
        fill_bytes(found, 0, 4 * stride)
        state = _split(make_text(data + start, end - start), start, members, found)
        if state == SOUND:
            kept[2 * rows], kept[2 * rows + 1] = start, end
            rows += 1
        else:
            fault = faults + 4 * (at - rows)
            fault[0], fault[1], fault[2], fault[3] = start, end, state, start + (state >> 32)
    return rows


@kernel
def member_texts(data: U8, spans: I32, stride: int, rows: int, texts: Texts, valid: Bools) -> int:
    """Make a text of one member in each row, or NULL if it is absent or `null`. Returns how many are NULL."""
    nulls = 0
    for row in range(rows):
        start, end = spans[row * stride], spans[row * stride + 1]
        text = make_text(data + start, end - start)
        texts[row], valid[row] = text, start < end and text.head >> 32 != _NULL
        nulls += not valid[row]
    return nulls
