"""Finding one text in another. Positions are in bytes, and a text whose size is negative holds nothing."""

from pelton.kernels.compiler.declare import helper, outlined
from pelton.kernels.compiler.memory import U8
from pelton.kernels.compiler.primitives import compare_bytes, match_mask, trailing_zeros, unlikely
from pelton.kernels.functions.scalar.texts.scanning import NOT_FOUND, find
from pelton.kernels.udf.runtime.texts.reading import (
    after_character,
    before_character,
    from_start,
    length_of,
    may_load,
)

# What a byte at the edge of a text says of its character: it stays, it goes, or it must be looked up.
KEPT, STRIPPED, UNSURE = range(3)
_BLOCK_BYTES = 32


@outlined
def _found_anywhere(start: int, size: int, needle: int, needle_size: int) -> int:
    if needle_size == 0:
        return 0 if size >= 0 else NOT_FOUND
    return find(U8(start), 0, size, U8(needle), needle_size)


@helper
def found(start: int, size: int, needle: int, needle_size: int) -> int:
    if needle_size != 1:
        return _found_anywhere(start, size, needle, needle_size)
    position = 0
    while position < size:
        if unlikely(not may_load(start + position, _BLOCK_BYTES)):
            if U8(start)[position] == U8(needle)[0]:
                return position
            position += 1
            continue
        marks = match_mask(start + position, U8(needle)[0])
        if marks:
            position += trailing_zeros(marks)
            return position if position < size else NOT_FOUND
        position += _BLOCK_BYTES
    return NOT_FOUND


@helper
def found_last(start: int, size: int, needle: int, needle_size: int) -> int:
    position = size - needle_size
    while position >= 0 and needle_size > 0:
        here = start + position
        if U8(here)[0] == U8(needle)[0] and compare_bytes(here + 1, needle + 1, needle_size - 1) == 0:
            break
        position -= 1
    return max(position, NOT_FOUND)


@helper
def window(length: int, first: int, end: int, size: int) -> tuple[int, int]:
    """Where a search between two bounds starts, and `size`, or -1 if not even an empty text lies there."""
    first = from_start(first, length)
    return first, size if first <= min(from_start(end, length), length) else -1


@helper
def index_of(start: int, position: int, first: int, is_str: bool) -> int:
    """Python's index for what a search found, in a part of a text that `first` characters precede."""
    if position < 0:
        return position
    return first + (length_of(start, position) if is_str else position)


@helper
def occurrences(start: int, size: int, needle: int, needle_size: int, is_str: bool) -> int:
    if needle_size == 0:
        return 1 + (length_of(start, size) if is_str and size > 0 else size)
    count = 0
    while True:
        position = found(start, size, needle, needle_size)
        if position < 0:
            return count
        count, start, size = count + 1, start + position + needle_size, size - position - needle_size


@helper
def has_affix(start: int, size: int, affix: int, affix_size: int, is_suffix: bool) -> bool:
    return (
        affix_size <= size and compare_bytes(start + (size - affix_size) * is_suffix, affix, affix_size) == 0
    )


@helper
def without_affix(start: int, size: int, affix: int, affix_size: int, is_suffix: bool) -> tuple[int, int]:
    removed = affix_size * has_affix(start, size, affix, affix_size, is_suffix)
    return start + removed * (not is_suffix), size - removed


@helper
def partitioned(size: int, position: int, separator_size: int, is_last: bool) -> tuple[int, int, int]:
    """The sizes of what precedes a separator that was looked for, of itself, and of what follows."""
    if position < 0:
        return size * (not is_last), 0, size * is_last
    return position, separator_size, size - position - separator_size


@outlined
def _edge_size(start: int, size: int, among: int, among_size: int, is_str: bool, is_last: bool) -> int:
    """The size of the first or the last character, if it is among those of another text, and else 0."""
    count = 1
    if is_str:
        count = size - before_character(start, size) if is_last else after_character(start, size, 0)
    return count * (_found_anywhere(among, among_size, start + (size - count) * is_last, count) >= 0)


@helper
def stripped(
    start: int, size: int, verdicts: int, among: int, among_size: int, is_str: bool, is_last: bool
) -> tuple[int, int]:
    """Strip one end of a text. `verdicts` has a byte for each value of a byte."""
    while size > 0:
        count = U8(verdicts)[U8(start)[(size - 1) * is_last]]
        if unlikely(count == UNSURE):
            count = _edge_size(start, size, among, among_size, is_str, is_last)
        if count == 0:
            break
        start, size = start + count * (not is_last), size - count
    return start, size
