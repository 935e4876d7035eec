"""One item of a nested value's byte form (`pelton.planner.types.items`): finding, reading and writing it.

Finding and reading stay within the bytes whatever they are, as under a NULL. Each writer returns the length.
"""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import HIGH_BITS, I64, LOW_BITS, U8, Text
from pelton.kernels.compiler.primitives import (
    bits_float,
    choose,
    copy_bytes,
    float_bits,
    leading_zeros,
    make_text,
    narrow,
    swap_bytes,
    trailing_zeros,
    wide,
    wrapping_subtract,
)
from pelton.kernels.vectors.comparing import NAN_BITS, interval_key
from pelton.planner.types import END_TAG, FLOAT_TAG, INTERVAL_TAG, NESTED_TAG, NULL_TAG, TEXT_TAG, ZERO_TAG

FLOAT_ITEM_BYTES = 9
INTERVAL_ITEM_BYTES = 25
SIGN = -(1 << 63)
ESCAPE = 1


@helper
def _first_below(text: Text, start: int, limit: int) -> int:
    """Where the next byte below `limit` is, or the text's end. It tries eight bytes at a time."""
    while start + 8 <= len(text):
        eight = I64(text.data + start)[0]
        marks = wrapping_subtract(eight, LOW_BITS * limit) & ~eight & HIGH_BITS
        if marks:
            return start + (trailing_zeros(marks) >> 3)
        start += 8
    while start < len(text) and text.data[start] >= limit:
        start += 1
    return start


@helper
def token_end(items: Text, start: int) -> int:
    """The end of a plain item, or of the tag that opens or closes a nested one."""
    tag, end = items.data[start], start + 1
    if tag > INTERVAL_TAG:
        end += 0 if tag == NULL_TAG else max(tag - ZERO_TAG, ZERO_TAG - 1 - tag)
    elif tag == TEXT_TAG:
        end = _first_below(items, end, END_TAG + 1) + 1
    elif tag >= FLOAT_TAG:
        end = start + (FLOAT_ITEM_BYTES if tag == FLOAT_TAG else INTERVAL_ITEM_BYTES)
    return min(end, len(items))


@helper
def item_end(items: Text, start: int) -> int:
    """The end of the item at `start`, which is `start` itself if there are no more."""
    end, depth = start, 0
    while end < len(items):
        depth += (items.data[end] == NESTED_TAG) - (items.data[end] == END_TAG)
        end = token_end(items, end)
        if depth <= 0:
            break
    return end


@helper
def after_items(items: Text, start: int, count: int) -> int:
    while count > 0 and start < len(items):
        start, count = item_end(items, start), count - 1
    return start


@helper
def count_items(items: Text) -> int:
    start, count = 0, 0
    while start < len(items):
        start, count = item_end(items, start), count + 1
    return count


@helper
def between(items: Text, start: int, end: int) -> Text:
    return make_text(items.data + start, max(end - start, 0))


@helper
def is_present(item: Text) -> bool:
    """Whether an item isn't NULL. No bytes at all count as a NULL too."""
    return len(item) > 0 and item.data[0] != NULL_TAG


@helper
def unsigned(word: int) -> int:
    return wide(word) & (wide(1) << 64) - 1


@helper
def read_integer_item(item: Text) -> int:
    number = wide(choose(len(item) > 0 and item.data[0] < ZERO_TAG, -1, 0))
    for position in range(1, len(item)):
        number = number << 8 | item.data[position]
    return number


@helper
def read_float_item(item: Text) -> float:
    if len(item) != FLOAT_ITEM_BYTES:
        return 0.0
    return float_after_tag(item.data)


@helper
def float_after_tag(tag: U8) -> float:
    key = swap_bytes(I64(tag + 1)[0])
    return bits_float(key ^ (~key >> 63 | SIGN))


@helper
def read_interval_item(item: Text) -> int:
    if len(item) != INTERVAL_ITEM_BYTES:
        return wide(0)
    words = I64(item.data + 1)
    length = wide(swap_bytes(words[0]) ^ SIGN) << 64 | unsigned(swap_bytes(words[1]))
    calendar = unsigned(swap_bytes(words[2]))
    return (length - interval_key(calendar)) << 64 | calendar


@helper
def unescaped_size(item: Text) -> int:
    """The bytes that a text item needs to be unescaped, or 0 if the text can be read where it is."""
    return choose(_first_below(item, 1, ESCAPE + 1) < len(item) - 1, len(item), 0)


@helper
def read_text_item(space: U8, item: Text) -> Text:
    """The text, which is in `space` if it had to be unescaped."""
    if unescaped_size(item) == 0:
        return between(item, 1, len(item) - 1)
    position, end = 1, 0
    while position < len(item) - 1:
        is_escaped = item.data[position] == ESCAPE
        space[end] = item.data[position + is_escaped] - is_escaped
        position, end = position + 1 + is_escaped, end + 1
    return make_text(space, end)


@helper
def _digits(number: int) -> int:
    magnitude = wide(number) ^ wide(number) >> 127
    high = narrow(magnitude >> 64)
    return (choose(high != 0, 135 - leading_zeros(high), 71 - leading_zeros(narrow(magnitude)))) >> 3


@helper
def integer_size(number: int, present: bool) -> int:
    return 1 + _digits(number)


@helper
def write_integer(space: U8, number: int) -> int:
    count, rest = _digits(number), wide(number)
    space[0] = choose(rest < 0, ZERO_TAG - 1 - count, ZERO_TAG + count)
    for place in range(count, 0, -1):
        space[place] = narrow(rest)
        rest >>= 8
    return 1 + count


@helper
def write_float(space: U8, number: float) -> int:
    bits = choose(number != number, NAN_BITS, float_bits(float(number)))
    space[0] = FLOAT_TAG
    I64(space + 1)[0] = swap_bytes(bits ^ (bits >> 63 | SIGN))
    return FLOAT_ITEM_BYTES


@helper
def write_interval(space: U8, interval: int) -> int:
    length, words = interval_key(interval), I64(space + 1)
    space[0] = INTERVAL_TAG
    words[0], words[1] = swap_bytes(narrow(length >> 64) ^ SIGN), swap_bytes(narrow(length))
    words[2] = swap_bytes(narrow(interval))
    return INTERVAL_ITEM_BYTES


@helper
def write_nested(space: U8, value: Text) -> int:
    space[0] = NESTED_TAG
    copy_bytes(space + 1, value.data, len(value))
    space[len(value) + 1] = END_TAG
    return len(value) + 2


@helper
def text_item_size(text: Text, present: bool) -> int:
    size = len(text) + 2
    for position in range(_first_below(text, 0, ESCAPE + 1), len(text)):
        size += text.data[position] <= ESCAPE
    return size


@helper
def write_text(space: U8, end: int, text: Text) -> int:
    """Write a text's item at `end`, and return the new end."""
    space[end] = TEXT_TAG
    plain = _first_below(text, 0, ESCAPE + 1)
    copy_bytes(space + (end + 1), text.data, plain)
    end += 1 + plain
    for position in range(plain, len(text)):
        byte = text.data[position]
        space[end] = ESCAPE
        end += byte <= ESCAPE
        space[end] = byte + (byte <= ESCAPE)
        end += 1
    space[end] = END_TAG
    return end + 1
