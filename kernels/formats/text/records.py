"""Finds the values in a chunk of JSON.

A *span* is two 32-bit offsets, a start and an end.
"""

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I32, U8, Text, Texts
from pelton.kernels.compiler.primitives import (
    make_text,
    match_mask,
    trailing_zeros,
)
from pelton.kernels.formats.text.rows import CR, END_OF_FILE, LF
from pelton.kernels.functions.scalar.casts.scanning import byte_at
from pelton.kernels.functions.scalar.json.scanning import (
    ARRAY_END,
    COMMA,
    after_blanks,
    value_end,
)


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


@kernel
def view_spans(data: U8, spans: I32, count: int, texts: Texts) -> None:
    for at in range(count):
        texts[at] = make_text(data + spans[2 * at], spans[2 * at + 1] - spans[2 * at])
