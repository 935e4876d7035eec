"""Puts text in Unicode's normal form C, after Annex 15.

A character is *stable* if it is in that form, has the combining class 0, and joins none that precedes it. So
a text is composed in *segments*, each from one stable character up to the next, and most need no work.

    traits   for each block of code points, where its traits start, and then a 32-bit trait for each point
    pieces   the code points of every full decomposition, in 32 bits each
    pairs    ascending words of three code points: two, and the one that they compose to

A trait has, from its lowest bits up: the class, whether the character is unstable, and the number and the
place of its pieces. Hangul syllables follow from arithmetic, and have no pieces or pairs.
"""

import unicodedata
from array import array
from collections import Counter
from functools import cache

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import I64, U8, U32, Text
from pelton.kernels.compiler.primitives import copy_bytes, is_below, make_text
from pelton.kernels.declarations.scalar import call, native
from pelton.kernels.functions.scalar.texts.characters import character, code_point_at
from pelton.kernels.values.selection import is_less, sort_in_place
from pelton.kernels.vectors.comparing import last_not_above
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.types import BLOB, VARCHAR

# No later code point has a class or a decomposition.
_END, _BLOCK_BITS = 0x30000, 7
_CLASS, _UNSTABLE, _COUNT_SHIFT, _PLACE_SHIFT = 0xFF, 0x100, 9, 12
_MOST_GROWTH, _MOST_PIECES_PER_BYTE = 3, 2
_POINT_BITS = 21
_POINT = (1 << _POINT_BITS) - 1
# While a segment is composed, each piece is a word: its class, above its position, above its code point.
_CLASS_SHIFT = 55
_FIRST_LEAD, _FIRST_VOWEL, _NO_TRAIL, _FIRST_SYLLABLE = 0x1100, 0x1161, 0x11A7, 0xAC00
_LEADS, _VOWELS, _TRAILS = 19, 21, 28
_SYLLABLES = _LEADS * _VOWELS * _TRAILS


def in_form_c(text: Expr) -> Expr:
    return call(_composed, [text, *_tables()], VARCHAR)


@cache
def _tables() -> list[Literal]:
    characters = [*map(chr, range(_FIRST_SYLLABLE)), *map(chr, range(_FIRST_SYLLABLE + _SYLLABLES, _END))]
    traits = Counter(
        {ord(each): unicodedata.combining(each) for each in filter(unicodedata.combining, characters)}
    )
    unstable = {
        *traits,
        *range(_FIRST_VOWEL, _FIRST_VOWEL + _VOWELS),
        *range(_NO_TRAIL + 1, _NO_TRAIL + _TRAILS),
    }
    pieces, pairs = array("I"), []
    for each in filter(unicodedata.decomposition, characters):
        if (whole := unicodedata.normalize("NFD", each)) == each:
            continue
        traits[ord(each)] |= len(whole) << _COUNT_SHIFT | len(pieces) << _PLACE_SHIFT
        pieces.extend(map(ord, whole))
        if unicodedata.is_normalized("NFC", each):
            first, second = (int(digits, 16) for digits in unicodedata.decomposition(each).split())
            pairs.append((first << _POINT_BITS | second) << _POINT_BITS | ord(each))
            unstable.add(second)
        else:
            unstable.add(ord(each))
    # A character whose first piece may join the one before is no safe start for a segment either.
    unstable |= {point for point in traits if ord(unicodedata.normalize("NFD", chr(point))[0]) in unstable}
    traits.update(dict.fromkeys(unstable, _UNSTABLE))
    return [
        Literal(table.tobytes(), BLOB) for table in (_in_blocks(traits), pieces, array("q", sorted(pairs)))
    ]


def _in_blocks(traits: Counter[int]) -> "array[int]":
    """The table of traits. All blocks that have none share one of zeros."""
    blocks, size = _END >> _BLOCK_BITS, 1 << _BLOCK_BITS
    table = array("I", [blocks] * blocks + [0] * size)
    for block in sorted({point >> _BLOCK_BITS for point in traits}):
        table[block] = len(table)
        table.extend(traits[point] for point in range(block * size, (block + 1) * size))
    return table


@helper
def _trait(point: int, traits: Text) -> int:
    table = U32(traits.data)
    return table[table[point >> _BLOCK_BITS] + (point & (1 << _BLOCK_BITS) - 1)] if point < _END else 0


@helper
def _next_segment(text: Text, position: int, traits: Text) -> tuple[int, int]:
    """The start and the end of the next segment that has an unstable character, or twice the text's end."""
    start, is_found = position, False
    while position < len(text):
        point, after = code_point_at(text, position)
        if _trait(point, traits) & _UNSTABLE:
            is_found = True
        elif is_found:
            break
        else:
            start = position
        position = after
    return start if is_found else position, position


@helper
def _sizes(text: Text, traits: Text) -> tuple[int, int]:
    """Bounds on the bytes of the result, or 0 if it is the text itself, and on those of a segment's words."""
    changing = longest = end = 0
    while end < len(text):
        start, end = _next_segment(text, end, traits)
        changing, longest = changing + end - start, max(longest, end - start)
    return len(text) + _MOST_GROWTH * changing if changing else 0, 8 * _MOST_PIECES_PER_BYTE * longest


@helper
def _composed_size(text: Text, traits: Text, pieces: Text, pairs: Text) -> int:
    result, words = _sizes(text, traits)
    return result + words


@native(size=_composed_size)
def _composed(space: U8, text: Text, traits: Text, pieces: Text, pairs: Text) -> Text:
    size = _sizes(text, traits)[0]
    if size == 0:
        return text
    words, position, written = I64(space + size), 0, 0
    while position < len(text):
        start, end = _next_segment(text, position, traits)
        copy_bytes(space + written, text.data + position, start - position)
        written, position = written + start - position, end
        count = _decompose(words, text, start, end, traits, pieces)
        _order_marks(words, count)
        for at in range(_compose(words, count, pairs)):
            written += len(character(space + written, words[at] & _POINT)[0])
    return make_text(space, written)


@helper
def _decompose(words: I64, text: Text, start: int, end: int, traits: Text, pieces: Text) -> int:
    count = 0
    while start < end:
        point, start = code_point_at(text, start)
        trait = _trait(point, traits)
        own = trait >> _COUNT_SHIFT & 7
        for at in range(max(own, 1)):
            piece = U32(pieces.data)[(trait >> _PLACE_SHIFT) + at] if own else point & _POINT
            words[count] = (_trait(piece, traits) & _CLASS) << _CLASS_SHIFT | count << _POINT_BITS | piece
            count += 1
    return count


@helper
def _order_marks(words: I64, count: int) -> None:
    """Sort each run of characters whose class isn't 0 by that class."""
    start = 0
    for at in range(count + 1):
        if at == count or words[at] >> _CLASS_SHIFT == 0:
            if at - start > 1:
                sort_in_place(words + start, at - start, is_less, 0)
            start = at + 1


@helper
def _compose(words: I64, count: int, pairs: Text) -> int:
    """Join each character to the last of class 0, unless one between has as high a class. Count the rest."""
    kept, starter = 0, -1
    for at in range(count):
        word, joined = words[at], 0
        if starter >= 0 and (starter == kept - 1 or words[kept - 1] >> _CLASS_SHIFT < word >> _CLASS_SHIFT):
            joined = _joined(words[starter] & _POINT, word & _POINT, pairs)
        if joined:
            words[starter] = joined
        else:
            starter = starter if word >> _CLASS_SHIFT else kept
            words[kept], kept = word, kept + 1
    return kept


@helper
def _joined(first: int, second: int, pairs: Text) -> int:
    """The character that two compose to, or 0."""
    lead, vowel, syllable = first - _FIRST_LEAD, second - _FIRST_VOWEL, first - _FIRST_SYLLABLE
    if is_below(lead, _LEADS) and is_below(vowel, _VOWELS):
        return _FIRST_SYLLABLE + (lead * _VOWELS + vowel) * _TRAILS
    if is_below(syllable, _SYLLABLES) and syllable % _TRAILS == 0 and 0 < second - _NO_TRAIL < _TRAILS:
        return first + second - _NO_TRAIL
    both, known = first << _POINT_BITS | second, I64(pairs.data)
    found = known[last_not_above(known, len(pairs) >> 3, both << _POINT_BITS | _POINT)]
    return found & _POINT if found >> _POINT_BITS == both else 0
