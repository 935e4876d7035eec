"""Python's case methods: eight bytes at a time for ASCII, and else a character at a time."""

from pelton.kernels.compiler.declare import helper, outlined
from pelton.kernels.compiler.memory import HIGH_BITS, I64, LOW_BITS
from pelton.kernels.compiler.primitives import shift_right, trailing_zeros, unlikely, wrapping_add
from pelton.kernels.udf.runtime.code_pages import CASE_IGNORABLE, CASED, LOWER, SIZE_SHIFT, UPPER
from pelton.kernels.udf.runtime.scratch import Scratch, claimed, has_room
from pelton.kernels.udf.runtime.texts.properties import character_of, flags_at
from pelton.kernels.udf.runtime.texts.reading import before_character, point_at, word_at

METHODS = ("lower", "casefold", "upper", "title", "capitalize", "swapcase")
_LOWER, _CASEFOLD, _UPPER, _TITLE, _CAPITALIZE, _SWAPCASE = range(len(METHODS))
_CAPITAL_SIGMA = ord("Σ")
_FINAL_SIGMA = int.from_bytes("ς".encode(), "little") | 2 << SIZE_SHIFT
_LOWER_A = ord("a")
# A character of two bytes may become what fits in a word.
_MOST_GROWTH = 4


@helper
def _letters(word: int) -> int:
    """The high bit of each byte that is an ASCII letter."""
    lowered = word & ~HIGH_BITS | LOW_BITS << 5
    from_a = wrapping_add(lowered, (0x80 - _LOWER_A) * LOW_BITS)
    after_z = wrapping_add(lowered, (0x80 - _LOWER_A - 26) * LOW_BITS)
    return from_a & ~after_z & ~word & HIGH_BITS


@helper
def _word_in_case(word: int, previous: int, is_first: bool, method: int) -> int:
    letters, capitals = _letters(word), 0
    if method == _UPPER:
        capitals = letters
    elif method == _TITLE:
        capitals = letters & ~_letters(word << 8 | shift_right(previous, 56))
    elif method == _CAPITALIZE:
        capitals = letters & 0x80 * is_first
    elif method == _SWAPCASE:
        capitals = letters & word << 2
    return (word | shift_right(letters, 2)) ^ shift_right(capitals, 2)


@helper
def in_case(scratch: int, start: int, size: int, method: int, is_str: bool) -> tuple[int, int, bool]:
    if size == 0 or not has_room(scratch, size):
        return 0, 0, size == 0
    top, last, seen, previous = Scratch(scratch).top, size - 1 >> 3, 0, 0
    for at in range(last):
        word = I64(start)[at]
        I64(top)[at], seen, previous = _word_in_case(word, previous, at == 0, method), seen | word, word
    word = word_at(start + 8 * last, size - 8 * last)
    I64(top)[last], seen = _word_in_case(word, previous, last == 0, method), seen | word
    if unlikely(is_str and seen & HIGH_BITS != 0):
        return _in_case_beyond_ascii(scratch, start, size, method)
    Scratch(scratch).top = top + size
    return top, size, True


@outlined
def _in_case_beyond_ascii(scratch: int, start: int, size: int, method: int) -> tuple[int, int, bool]:
    at, position, is_after_cased = Scratch(scratch).top, 0, False
    is_right = has_room(scratch, _MOST_GROWTH * size)
    while position < size and is_right:
        word = word_at(start + position, size - position)
        count = min(trailing_zeros(word & HIGH_BITS) >> 3, size - position)
        if count > 0:
            I64(at)[0] = _word_in_case(word, _LOWER_A * is_after_cased << 56, position == 0, method)
            at, position = at + count, position + count
            is_after_cased = _letters(word) >> 8 * count - 1 & 1 == 1
            continue
        point, after = point_at(start, size, position)
        character, is_right = character_of(scratch, point)
        if method == _CASEFOLD:
            changed = character.folded
        elif method == _UPPER or (method == _SWAPCASE and not character.flags & UPPER):
            changed = character.upper if method == _UPPER or character.flags & LOWER else 0
        elif (method == _TITLE and not is_after_cased) or (method == _CAPITALIZE and position == 0):
            changed = character.title
        else:
            changed = character.lower
            if unlikely(point == _CAPITAL_SIGMA) and is_right:
                is_final, is_right = _ends_word(scratch, start, size, position, after)
                changed = _FINAL_SIGMA if is_final else changed
        I64(at)[0] = changed if changed else word
        at += changed >> SIZE_SHIFT if changed else after - position
        position, is_after_cased = after, character.flags & CASED != 0
    top, written = claimed(scratch, at)
    return top, written, is_right


@outlined
def _ends_word(scratch: int, start: int, size: int, position: int, after: int) -> tuple[bool, bool]:
    """Whether a cased letter precedes a character and none follows it, but for those that case ignores."""
    earlier = later = CASE_IGNORABLE
    is_loaded = True
    while position > 0 and earlier & CASE_IGNORABLE and is_loaded:
        position = before_character(start, position)
        earlier, _, is_loaded = flags_at(scratch, start, size, position, True)
    while after < size and later & CASE_IGNORABLE and is_loaded:
        later, after, is_loaded = flags_at(scratch, start, size, after, True)
    both = CASED | CASE_IGNORABLE
    return earlier & both == CASED and later & both != CASED, is_loaded
