"""Stepping through a text by words and by characters, and cutting parts from it."""

from pelton.kernels.compiler.declare import helper, outlined
from pelton.kernels.compiler.memory import HIGH_BITS, I64, LEAST_PAGE_BYTES, U8
from pelton.kernels.compiler.primitives import make_text, shift_right, unlikely
from pelton.kernels.functions.scalar.texts.characters import code_point_at
from pelton.kernels.functions.scalar.texts.scanning import (
    after_characters,
    continues_character,
    count_characters,
)

FIRST_BEYOND_ASCII = 0x80


@helper
def may_load(start: int, count: int) -> bool:
    """Whether `count` bytes lie in one page, and so can be read if the first of them can."""
    return start & LEAST_PAGE_BYTES - 1 <= LEAST_PAGE_BYTES - count


@helper
def word_at(start: int, size: int) -> int:
    """The first eight bytes of a text that isn't empty, with zeros after its end."""
    spare_bits = 8 * (8 - min(size, 8))
    if unlikely(not may_load(start, 8)) and size < 8:
        return shift_right(I64(start + size - 8)[0], spare_bits)
    return I64(start)[0] & shift_right(-1, spare_bits)


@helper
def byte_at(start: int, position: int) -> int:
    return U8(start)[position]


@helper
def is_ascii(start: int, size: int) -> bool:
    seen = word_at(start + max(size - 8, 0), size) if size else 0
    for position in range(0, size - 8, 8):
        seen |= I64(start + position)[0]
    return seen & HIGH_BITS == 0


@helper
def length_of(start: int, size: int) -> int:
    return count_characters(U8(start), size)


@helper
def point_at(start: int, size: int, position: int) -> tuple[int, int]:
    """The code point that starts at a position within a text, and where it ends."""
    return code_point_at(make_text(U8(start), size), position)


@helper
def after_character(start: int, size: int, position: int) -> int:
    position += 1
    while position < size and continues_character(U8(start)[position]):
        position += 1
    return position


@helper
def before_character(start: int, position: int) -> int:
    """Where the character that ends at a position other than 0 starts."""
    position -= 1
    while position > 0 and continues_character(U8(start)[position]):
        position -= 1
    return position


@outlined
def skipped(start: int, size: int, characters: int) -> int:
    """The bytes that the first `characters` take."""
    return after_characters(make_text(U8(start), size), 0, characters)


@helper
def from_start(index: int, length: int) -> int:
    """A slice's bound as a position that isn't negative, though it may lie past the end."""
    return max(index + length * (index < 0), 0)


@helper
def part(start: int, size: int, length: int, first: int, end: int) -> tuple[int, int, int]:
    """The address, size and length of `text[first:end]`."""
    first, end = min(from_start(first, length), length), min(from_start(end, length), length)
    count = max(end - first, 0)
    if size == length:
        return start + first, count, count
    before = skipped(start, size, first)
    return start + before, skipped(start + before, size - before, count), count


@helper
def only_point(start: int, size: int, length: int) -> tuple[int, bool]:
    """The code point of a text of one character, and whether it is one."""
    if size == 1:
        return U8(start)[0], True
    return point_at(start, size, 0)[0] if size else 0, length == 1
