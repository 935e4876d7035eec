"""Encoding and decoding. A helper returns the text, whether it met no error, and whether it had room."""

from pelton.kernels.compiler.declare import helper, outlined
from pelton.kernels.compiler.memory import U8, U32
from pelton.kernels.udf.runtime.scratch import Scratch, claimed, has_room
from pelton.kernels.udf.runtime.texts.building import put
from pelton.kernels.udf.runtime.texts.reading import FIRST_BEYOND_ASCII, is_ascii, point_at

# An encoding is named by how many code points it has.
ASCII, LATIN_1, UTF_8 = 0x80, 0x100, 0x110000
_QUESTION_MARK = ord("?")
_REPLACEMENT = int.from_bytes("\N{REPLACEMENT CHARACTER}".encode(), "little")


@outlined
def encoded(
    scratch: int, start: int, size: int, encoding: int, replaces: bool
) -> tuple[int, int, bool, bool]:
    """Encode in a byte for each character."""
    if is_ascii(start, size):
        return start, size, True, True
    at, position, is_clean, fits = Scratch(scratch).top, 0, True, has_room(scratch, size)
    while position < size and fits:
        point, position = point_at(start, size, position)
        U8(at)[0] = point if point < encoding else _QUESTION_MARK
        at, is_clean = at + (point < encoding or replaces), is_clean and point < encoding
    top, written = claimed(scratch, at)
    return top, written, is_clean, fits


@helper
def _sequence_at(start: int, size: int) -> tuple[int, bool]:
    """How many bytes could be the start of one character beyond ASCII, and whether they are all of one."""
    lead, count = U8(start)[0], 1
    wanted = 2 + (lead >= 0xE0) + (lead >= 0xF0) if 0xC2 <= lead <= 0xF4 else 0
    # The second byte rules out overlong forms, surrogates, and what lies past the last code point.
    least = 0xA0 if lead == 0xE0 else 0x90 if lead == 0xF0 else 0x80
    greatest = 0x9F if lead == 0xED else 0x8F if lead == 0xF4 else 0xBF
    while count < min(wanted, size) and least <= U8(start)[count] <= greatest:
        count, least, greatest = count + 1, 0x80, 0xBF
    return count, count == wanted


@outlined
def decoded(
    scratch: int, start: int, size: int, encoding: int, replaces: bool
) -> tuple[int, int, bool, bool]:
    if is_ascii(start, size):
        return start, size, True, True
    at, position, is_clean, fits = Scratch(scratch).top, 0, True, has_room(scratch, 3 * size)
    while position < size and fits:
        byte, count, is_whole = U8(start)[position], 1, False
        if byte >= FIRST_BEYOND_ASCII and encoding == UTF_8:
            count, is_whole = _sequence_at(start + position, size - position)
        if is_whole or byte < FIRST_BEYOND_ASCII:
            at = put(at, start + position, count)
        elif encoding == LATIN_1:
            U8(at)[0], U8(at)[1], at = 0xC0 | byte >> 6, byte & 0xBF, at + 2
        else:
            U32(at)[0], at, is_clean = _REPLACEMENT, at + 3 * replaces, False
        position += count
    top, written = claimed(scratch, at)
    return top, written, is_clean, fits
