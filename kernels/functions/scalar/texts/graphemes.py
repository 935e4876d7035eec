"""What readers see as one character, such as a letter with its accents or a flag, after Unicode's Annex 29.

A table lists where the code points' kinds change: each entry is a code point, above 16 bits of kinds.
"""

import struct
import unicodedata
from functools import cache

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import I64, U8, Text
from pelton.kernels.compiler.primitives import copy_bytes, make_text
from pelton.kernels.declarations.scalar import Space, call, macro, native
from pelton.kernels.functions.scalar.constants import integer
from pelton.kernels.functions.scalar.texts.characters import code_point_at
from pelton.kernels.vectors.comparing import last_not_above
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.types import BIGINT, BLOB, VARCHAR

_CONTROL, _BREAK, _EXTENDING, _SPACELESS, _JOINER, _LINKER, _PREPENDED = (1 << bit for bit in range(7))
_FLAG, _PICTURE, _CONSONANT, _LEAD, _VOWEL, _SYLLABLE, _TRAIL = (1 << bit for bit in range(7, 14))
_OF_CATEGORIES = {
    "Cc": _CONTROL | _BREAK,
    "Zl": _BREAK,
    "Zp": _BREAK,
    "Mn": _EXTENDING | _SPACELESS,
    "Mc": _EXTENDING,
    "Me": _EXTENDING,
    "So": _PICTURE,
}
_RANGES = {
    _EXTENDING: "200C-200D E33 EB3 FF9E-FF9F 1F3FB-1F3FF E0020-E007F",
    _JOINER: "200D",
    _LINKER: "94D 9CD ACD B4D C4D D4D",
    _PREPENDED: "600-605 6DD 70F 8E2 D4E",
    _FLAG: "1F1E6-1F1FF",
    _PICTURE: "1F000-1FAFF 2194 203C 2049",
    _CONSONANT: "915-939 995-9B9 A95-AB9 B15-B39 C15-C39 D15-D3A",
    _LEAD: "1100-115F",
    _VOWEL: "1160-11A7",
    _SYLLABLE: "AC00-D7A3",
    _TRAIL: "11A8-11FF",
}
_PLANES_WITH_KINDS = range(0x20001), range(0xE0000, 0xE0201)
_RETURN, _NEWLINE = b"\r\n"
_FIRST_JOINING_BYTE = 0xCC
_ACCENTED = "'ae' || chr(769) || 'z'"
_THE_REST = integer(1 << 32)
_FARTHEST = 1 << 40


@cache
def _table() -> Literal:
    points = [point for plane in _PLANES_WITH_KINDS for point in plane]
    kinds = {point: _OF_CATEGORIES.get(unicodedata.category(chr(point)), 0) for point in points}
    for kind, ranges in _RANGES.items():
        for ends in (each.split("-") for each in ranges.split()):
            for point in range(int(ends[0], 16), int(ends[-1], 16) + 1):
                kinds[point] |= kind
    entries = [point << 16 | own for point, own in kinds.items() if own != kinds.get(point - 1)]
    return Literal(struct.pack(f"{len(entries)}q", *entries), BLOB)


@helper
def _kind_at(text: Text, start: int, table: Text) -> tuple[int, int]:
    """The kinds of the character at `start`, and where it ends. The end of the text is a control."""
    if start >= len(text):
        return _CONTROL | _BREAK, start
    point, end = code_point_at(text, start)
    entries = I64(table.data)
    return entries[last_not_above(entries, len(table) >> 3, point << 16 | 0xFFFF)] & 0xFFFF, end


@helper
def _after_run(text: Text, start: int, kinds: int, table: Text) -> int:
    while True:
        kind, end = _kind_at(text, start, table)
        if not kind & kinds:
            return start
        start = end


@helper
def _after_core(text: Text, start: int, table: Text) -> int:
    kind, end = _kind_at(text, start, table)
    following, after = _kind_at(text, end, table)
    if kind & following & _FLAG:
        return after
    if kind & (_LEAD | _VOWEL | _SYLLABLE):
        end = _after_run(text, start, _LEAD, table)
        kind, after = _kind_at(text, end, table)
        if not kind & (_VOWEL | _SYLLABLE):
            return end
        return _after_run(text, _after_run(text, after, _VOWEL, table), _TRAIL, table)
    if kind & _TRAIL:
        return _after_run(text, end, _TRAIL, table)
    # Pictures join across a joiner, and consonants across a linker that no joiner precedes.
    joined, between = kind & (_PICTURE | _CONSONANT), _EXTENDING if kind & _PICTURE else _SPACELESS | _JOINER
    position, is_joining, has_joiner = end, False, False
    while joined:
        kind, position = _kind_at(text, position, table)
        if is_joining and kind & joined:
            end, is_joining, has_joiner = position, False, False
        elif not kind & between:
            break
        elif joined & _PICTURE:
            is_joining = kind & _JOINER != 0
        else:
            is_joining |= kind & _LINKER != 0 and not has_joiner
            has_joiner |= kind & _JOINER != 0
    return end


@helper
def _after_grapheme(text: Text, start: int, table: Text) -> int:
    lead, end = code_point_at(text, start)
    if lead < 0x300 and (end == len(text) or text.data[end] < _FIRST_JOINING_BYTE):
        return end + (lead == _RETURN and end < len(text) and text.data[end] == _NEWLINE)
    if _kind_at(text, start, table)[0] & _BREAK:
        return end
    end = _after_run(text, start, _PREPENDED, table)
    if _kind_at(text, end, table)[0] & _CONTROL:
        return end
    return _after_run(text, _after_core(text, end, table), _EXTENDING, table)


@helper
def _after_graphemes(text: Text, start: int, count: int, table: Text) -> int:
    while count > 0 and start < len(text):
        start, count = _after_grapheme(text, start, table), count - 1
    return start


@native()
def _count(text: Text, table: Text) -> int:
    start = count = 0
    while start < len(text):
        start, count = _after_grapheme(text, start, table), count + 1
    return count


@native(size=Space(per_byte=1))
def _reversed(space: U8, text: Text, table: Text) -> Text:
    start, length = 0, len(text)
    while start < length:
        end = _after_grapheme(text, start, table)
        if end == start + 1:
            space[length - end] = text.data[start]
        else:
            copy_bytes(space + (length - end), text.data + start, end - start)
        start = end
    return make_text(space, length)


@helper
def _between(text: Text, first: int, end: int, table: Text) -> Text:
    start = _after_graphemes(text, 0, first, table)
    return make_text(text.data + start, _after_graphemes(text, start, end - max(first, 0), table) - start)


@helper
def _near(count: int) -> int:
    """A count that no text reaches, but which can be added to without overflow."""
    return min(max(count, -_FARTHEST), _FARTHEST)


@native()
def _first(text: Text, count: int, table: Text) -> Text:
    return _between(text, 0, count if count >= 0 else _count(text, table) + count, table)


@native()
def _last(text: Text, count: int, table: Text) -> Text:
    skipped = -_near(count) if count < 0 else _count(text, table) - count
    start = _after_graphemes(text, 0, skipped, table)
    return make_text(text.data + start, len(text) - start)


@native()
def _some(text: Text, first: int, count: int, table: Text) -> Text:
    one_end = _near(first) - 1 if first >= 0 else _count(text, table) + _near(first)
    other_end = one_end + _near(count)
    return _between(text, min(one_end, other_end), max(one_end, other_end), table)


@macro("reverse", (VARCHAR,), examples={"reverse('żółw')": "włóż"})
def reverse(text: Expr) -> Expr:
    """The graphemes in reverse order."""
    return call(_reversed, [text, _table()], VARCHAR)


@macro("length_grapheme", (VARCHAR,), examples={f"length_grapheme({_ACCENTED})": 3})
def grapheme_count(text: Expr) -> Expr:
    """The number of graphemes."""
    return call(_count, [text, _table()], BIGINT)


@macro("left_grapheme", (VARCHAR, BIGINT), examples={f"length(left_grapheme({_ACCENTED}, 2))": 3})
def first_graphemes(text: Expr, count: Expr) -> Expr:
    """As `left`, in graphemes."""
    return call(_first, [text, count, _table()], VARCHAR)


@macro("right_grapheme", (VARCHAR, BIGINT), examples={f"length(right_grapheme({_ACCENTED}, 2))": 3})
def last_graphemes(text: Expr, count: Expr) -> Expr:
    """As `right`, in graphemes."""
    return call(_last, [text, count, _table()], VARCHAR)


@macro(
    "substring_grapheme",
    (VARCHAR, BIGINT),
    (VARCHAR, BIGINT, BIGINT),
    examples={f"substring_grapheme({_ACCENTED}, 3)": "z"},
)
def some_graphemes(text: Expr, first: Expr, count: Expr = _THE_REST) -> Expr:
    """As `substring`, in graphemes."""
    return call(_some, [text, first, count, _table()], VARCHAR)
