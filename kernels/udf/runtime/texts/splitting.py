"""Finding where a text's fields, words and lines end."""

from pelton.kernels.compiler.declare import helper, outlined
from pelton.kernels.compiler.memory import U8
from pelton.kernels.compiler.primitives import below_mask, is_below, match_mask, trailing_zeros
from pelton.kernels.udf.runtime.code_pages import SPACE, SPACE_IN_BYTES
from pelton.kernels.udf.runtime.texts.properties import flags_at
from pelton.kernels.udf.runtime.texts.reading import before_character, may_load, point_at
from pelton.kernels.udf.runtime.texts.searching import found, found_last

_BLOCK_BYTES = 32
_BLANK, _FIRST_VISIBLE = b" !"
_LINE_FEED, _RETURN = b"\n\r"
_OTHER_LINE_ENDS = tuple(map(ord, "\v\f\x1c\x1d\x1e\x85\u2028\u2029"))


@helper
def next_field(
    start: int, size: int, separator: int, separator_size: int, position: int, splits: int
) -> tuple[int, int, int, int]:
    """Where a field starts and ends, where the next starts or else -1, and how many splits are then left."""
    count = found(start + position, size - position, separator, separator_size) if splits else -1
    if count < 0:
        return position, size, -1, 0
    return position, position + count, position + count + separator_size, splits - (splits > 0)


@helper
def previous_field(
    start: int, size: int, separator: int, separator_size: int, position: int, splits: int
) -> tuple[int, int, int, int]:
    """As `next_field` does, but for the field that ends at a position."""
    before = found_last(start, position, separator, separator_size) if splits else -1
    return before + separator_size if before >= 0 else 0, position, before, splits - (splits > 0)


@helper
def next_word(scratch: int, start: int, size: int, position: int, is_str: bool) -> tuple[int, int, bool]:
    """Where the next word starts and ends. It is empty if there is none."""
    if position >= size:
        return size, size, True
    if may_load(start + position, _BLOCK_BYTES):  # Most words are short, ASCII, and between single blanks.
        beyond = -1 << min(size - position, _BLOCK_BYTES)
        blanks = match_mask(start + position, _BLANK) & ~beyond
        first = blanks & 1
        end = trailing_zeros((below_mask(start + position, _FIRST_VISIBLE) | beyond) ^ first)
        if end > first and (blanks >> end & 1 or position + end == size):
            return position + first, position + end, True
    return _any_next_word(scratch, start, size, position, is_str)


@outlined
def _any_next_word(scratch: int, start: int, size: int, position: int, is_str: bool) -> tuple[int, int, bool]:
    first, space = position, SPACE if is_str else SPACE_IN_BYTES
    while position < size:
        flags, after, is_loaded = flags_at(scratch, start, size, position, is_str)
        if not is_loaded or (flags & space and position > first):
            return first, position, is_loaded
        position = after
        if flags & space:
            first = after
        elif position < size and may_load(start + position, _BLOCK_BYTES):
            position += trailing_zeros(below_mask(start + position, _FIRST_VISIBLE) | 1 << _BLOCK_BYTES)
    return first, size, True


@helper
def previous_word(scratch: int, start: int, size: int, position: int, is_str: bool) -> tuple[int, int, bool]:
    """Where the last word before a position starts and ends. It is empty if there is none."""
    end, space = position, SPACE if is_str else SPACE_IN_BYTES
    while position > 0:
        before = before_character(start, position) if is_str else position - 1
        flags, _, is_loaded = flags_at(scratch, start, size, before, is_str)
        if not is_loaded or (flags & space and position < end):
            return position, end, is_loaded
        position = before
        if flags & space:
            end = before
    return 0, end, True


@helper
def line_end(start: int, size: int, position: int, is_str: bool) -> tuple[int, int]:
    """Where a line ends, and where the next one starts."""
    while position < size:
        point, after = U8(start)[position], position + 1
        if not is_below(point - _FIRST_VISIBLE, 0x80 - _FIRST_VISIBLE):
            if is_str:
                point, after = point_at(start, size, position)
            if point in (_LINE_FEED, _RETURN) or (is_str and point in _OTHER_LINE_ENDS):
                return position, after + (
                    point == _RETURN and after < size and U8(start)[after] == _LINE_FEED
                )
        position = after
    return size, size
