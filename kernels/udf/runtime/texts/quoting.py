"""A text as Python's `repr` and `ascii` spell it."""

from pelton.kernels.compiler.declare import outlined
from pelton.kernels.compiler.memory import U8
from pelton.kernels.functions.scalar.casts.scanning import BACKSLASH
from pelton.kernels.functions.scalar.casts.writing import LOWER_A, digit_of
from pelton.kernels.udf.runtime.code_pages import PRINTABLE
from pelton.kernels.udf.runtime.scratch import Scratch, claimed, has_room
from pelton.kernels.udf.runtime.texts.building import put
from pelton.kernels.udf.runtime.texts.properties import character_flags
from pelton.kernels.udf.runtime.texts.reading import FIRST_BEYOND_ASCII, point_at

_SINGLE, _DOUBLE, _TAB, _LINE_FEED, _RETURN = b"'\"\t\n\r"
_B, _T, _N, _R, _X, _SHORT_U, _LONG_U = b"btnrxuU"
_MOST_GROWTH = 4


@outlined
def quoted(scratch: int, start: int, size: int, is_str: bool, is_in_ascii: bool) -> tuple[int, int, bool]:
    if not has_room(scratch, _MOST_GROWTH * size + 3):
        return 0, 0, False
    has_single = has_double = False
    for position in range(size):
        has_single |= U8(start)[position] == _SINGLE
        has_double |= U8(start)[position] == _DOUBLE
    quote, at = _DOUBLE if has_single and not has_double else _SINGLE, Scratch(scratch).top
    U8(at)[0], at = _B, at + (not is_str)
    U8(at)[0], at, position, is_loaded = quote, at + 1, 0, True
    while position < size and is_loaded:
        point, after = point_at(start, size, position) if is_str else (U8(start)[position], position + 1)
        flags = 0
        if point < FIRST_BEYOND_ASCII or (is_str and not is_in_ascii):
            flags, is_loaded = character_flags(scratch, point)
        letter = _T if point == _TAB else _N if point == _LINE_FEED else _R if point == _RETURN else point
        if letter != point or point in (quote, BACKSLASH):
            U8(at)[0], U8(at)[1], at = BACKSLASH, letter, at + 2
        elif flags & PRINTABLE:
            at = put(at, start + position, after - position)
        else:
            letter, count = (_X, 2) if point < 0x100 else (_SHORT_U, 4) if point < 0x10000 else (_LONG_U, 8)
            U8(at)[0], U8(at)[1], at = BACKSLASH, letter, at + 2 + count
            for place in range(count):
                U8(at)[-1 - place] = digit_of(point >> 4 * place & 15, LOWER_A)
        position = after
    U8(at)[0] = quote
    top, written = claimed(scratch, at + 1)
    return top, written, is_loaded
