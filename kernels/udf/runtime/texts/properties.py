"""Looking characters up in the code pages, and the tests of a whole text that need them."""

from pelton.kernels.compiler.declare import helper, outlined
from pelton.kernels.compiler.memory import I64, U8
from pelton.kernels.compiler.primitives import unlikely
from pelton.kernels.udf.runtime.code_pages import (
    LAST_POINT,
    LOWER,
    PAGE_BITS,
    STARTS_NAME,
    TITLE,
    UPPER,
    Character,
)
from pelton.kernels.udf.runtime.scratch import Scratch
from pelton.kernels.udf.runtime.texts.reading import FIRST_BEYOND_ASCII, point_at


@helper
def character_of(scratch: int, point: int) -> tuple[Character, bool]:
    """A code point's record, and whether its page is loaded. If not, the record is some other."""
    pages, number = I64(Scratch(scratch).pages), min(point, LAST_POINT) >> PAGE_BITS
    if unlikely(pages[number] == 0):
        Scratch(scratch).wanted_page = number
        return Character(pages[0]), False
    return Character(pages[number]) + (point & (1 << PAGE_BITS) - 1), True


@helper
def character_flags(scratch: int, point: int) -> tuple[int, bool]:
    """A code point's flags from `code_pages`, and whether its page is loaded."""
    character, is_loaded = character_of(scratch, point)
    return character.flags, is_loaded


@helper
def classes_of(scratch: int, point: int) -> tuple[int, int, bool]:
    character, is_loaded = character_of(scratch, point)
    return character.combining, character.category, is_loaded


@outlined
def _flags_beyond_ascii(scratch: int, start: int, size: int, position: int) -> tuple[int, int, bool]:
    point, after = point_at(start, size, position)
    flags, is_loaded = character_flags(scratch, point)
    return flags, after, is_loaded


@helper
def flags_at(scratch: int, start: int, size: int, position: int, is_str: bool) -> tuple[int, int, bool]:
    """The flags of the character at a position, and where it ends. A byte beyond ASCII has none."""
    byte = U8(start)[position]
    if unlikely(byte >= FIRST_BEYOND_ASCII):
        return _flags_beyond_ascii(scratch, start, size, position) if is_str else (0, position + 1, True)
    return (Character(I64(Scratch(scratch).pages)[0]) + byte).flags, position + 1, True


@helper
def are_all(scratch: int, start: int, size: int, flag: int, is_str: bool) -> tuple[bool, bool]:
    """Whether a text has characters, and each has a flag."""
    position = 0
    while position < size:
        flags, position, is_loaded = flags_at(scratch, start, size, position, is_str)
        if not (flags & flag and is_loaded):
            return False, is_loaded
    return size > 0, True


@helper
def has_one_case(scratch: int, start: int, size: int, flag: int, is_str: bool) -> tuple[bool, bool]:
    position, seen, is_loaded = 0, 0, True
    while position < size and is_loaded:
        flags, position, is_loaded = flags_at(scratch, start, size, position, is_str)
        seen |= flags
    return seen & (LOWER | UPPER | TITLE) == flag, is_loaded


@helper
def is_title(scratch: int, start: int, size: int, flag: int, is_str: bool) -> tuple[bool, bool]:
    """Whether there are words, and each has `flag` in its first letter and is in lower case after that."""
    position, has_words, is_in_word = 0, False, False
    while position < size:
        flags, position, is_loaded = flags_at(scratch, start, size, position, is_str)
        if not is_loaded or flags & (flag if is_in_word else LOWER):
            return False, is_loaded
        is_in_word = flags & (flag | LOWER) != 0
        has_words |= is_in_word
    return has_words, True


@helper
def is_name(scratch: int, start: int, size: int, flag: int, is_str: bool) -> tuple[bool, bool]:
    if size == 0:
        return False, True
    flags, _, is_loaded = flags_at(scratch, start, size, 0, is_str)
    if not (flags & STARTS_NAME and is_loaded):
        return False, is_loaded
    return are_all(scratch, start, size, flag, is_str)
