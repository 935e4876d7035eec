"""How alike two texts are, by their characters."""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import I64, INLINE_BYTES, U8, U32, Text
from pelton.kernels.compiler.primitives import (
    count_ones,
    fill_bytes,
    narrow,
    shift_right,
    stack_bytes,
    wide,
    wrapping_add,
)
from pelton.kernels.declarations.scalar import call, macro, native
from pelton.kernels.functions.scalar.texts.scanning import after_characters, find, marks_of
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.types import BIGINT, DOUBLE, VARCHAR

_TEXTS = (VARCHAR, VARCHAR)
_DISTANCE = (_TEXTS, BIGINT)
_WORD_BITS, _PLACES_BYTES, _ROUNDING = 64, 8 * 128, 1e-9
_NO_CUTOFF = Literal(0.0, DOUBLE)
_WINKLER_WEIGHT, _WINKLER_THRESHOLD, _WINKLER_PREFIX = 0.1, 0.7, 4


@helper
def _unpack(text: Text, characters: U32) -> int:
    """Put each character's bytes in a word, and return how many there are."""
    count = 0
    for at in range(len(text)):
        byte = text.data[at]
        is_first = byte & 0xC0 != 0x80 or count == 0
        count += is_first
        characters[count - 1] = byte if is_first else characters[count - 1] << 8 | byte
    return count


@helper
def _unpacked(space: U8, left: Text, right: Text) -> tuple[U32, int, U32, int, U32]:
    """The characters of each and their number, and the space that is left."""
    one, other = U32(space), U32(space) + len(left)
    return one, _unpack(left, one), other, _unpack(right, other), other + len(right)


@helper
def _linear_size(left: Text, right: Text) -> int:
    return 8 * (len(left) + len(right) + 1)


@native("levenshtein editdist3", _DISTANCE, examples={"levenshtein('duck', 'dock!')": 2}, size=_linear_size)
def levenshtein(space: U8, left: Text, right: Text) -> int:
    """The fewest characters to insert, delete or replace to turn one text into the other."""
    shorter, longer = (left, right) if len(left) < len(right) else (right, left)
    if 0 < len(shorter) <= _WORD_BITS and _is_ascii(left) and _is_ascii(right):
        return _distance_by_bits(shorter, longer)
    one, rows, other, columns, costs = _unpacked(space, left, right)
    for column in range(columns + 1):
        costs[column] = column
    for row in range(rows):
        diagonal, costs[0] = row, row + 1
        for column in range(columns):
            above = costs[column + 1]
            costs[column + 1] = min(above + 1, costs[column] + 1, diagonal + (one[row] != other[column]))
            diagonal = above
    return costs[columns]


@helper
def _is_ascii(text: Text) -> bool:
    if len(text) <= INLINE_BYTES:
        return not (shift_right(text.head, 32) | text.tail) & ~0x7F7F7F7F7F7F7F7F
    seen = I64(text.data + (len(text) - 8))[0]
    for at in range(len(text) >> 3):
        seen |= I64(text.data)[at]
    return not seen & ~0x7F7F7F7F7F7F7F7F


@helper
def _distance_by_bits(shorter: Text, longer: Text) -> int:
    """Myers's method, which keeps a column of costs as the bits where it rises and those where it falls."""
    places = I64(stack_bytes(_PLACES_BYTES))
    for text in (longer, shorter):
        for at in range(len(text)):
            places[text.data[at]] = 0
    for at in range(len(shorter)):
        places[shorter.data[at]] |= 1 << at
    rises, falls = -1, 0
    for at in range(len(longer)):
        matches = places[longer.data[at]] | falls
        level = (wrapping_add(matches & rises, rises) ^ rises) | matches
        rises_across, falls_across = (falls | ~(level | rises)) << 1 | 1, (level & rises) << 1
        rises, falls = falls_across | ~(level | rises_across), level & rises_across
    used = shift_right(-1, _WORD_BITS - len(shorter))
    return len(longer) + count_ones(rises & used) - count_ones(falls & used)


@helper
def _ascii_members(text: Text) -> int:
    members = wide(0)
    for at in range(len(text)):
        members |= wide(1) << text.data[at]
    return members


@helper
def _rows_size(left: Text, right: Text) -> int:
    return 4 * len(left) + 20 * (len(right) + 2)


@native(
    "damerau_levenshtein", _DISTANCE, examples={"damerau_levenshtein('duck', 'udck')": 1}, size=_rows_size
)
def damerau_levenshtein(space: U8, left: Text, right: Text) -> int:
    """As `levenshtein`, where swapping two neighbours is also one edit."""
    one, rows, other, columns, costs = _unpacked(space, left, right)
    # Zhao and Sahni: only swaps with nothing between them in one of the two texts can be best.
    width, far = columns + 1, rows + columns + 1
    older, old, new, swaps = costs, costs + width, costs + 2 * width, costs + 3 * width
    for column in range(width):
        older[column], old[column], swaps[column] = far, column, far + rows
    for row in range(1, rows + 1):
        new[0], along = row, far
        for column in range(1, width):
            is_same = one[row - 1] == other[column - 1]
            cost = min(old[column] + 1, new[column - 1] + 1, old[column - 1] + (not is_same))
            if column > 1 and one[row - 1] == other[column - 2]:
                cost = min(cost, swaps[column] - rows + row)
            if row > 1 and one[row - 2] == other[column - 1]:
                cost = min(cost, along + column)
            if is_same:
                along = older[column - 1] - column
                swaps[column] = old[column - 2] + rows - row if column > 1 else far + rows
            new[column] = cost
        older, old, new = old, new, older
    return old[columns]


@native(
    "hamming mismatches",
    _DISTANCE,
    examples={"hamming('duck', 'luck')": 1},
    size=_linear_size,
    fails="{0} and {1} must be of the same length, and not empty",
)
def hamming(space: U8, left: Text, right: Text) -> tuple[int, bool]:
    """The number of places at which two texts of one length differ."""
    one, count, other, other_count, _ = _unpacked(space, left, right)
    differences = 0
    for at in range(min(count, other_count)):
        differences += one[at] != other[at]
    return differences, count == other_count and count > 0


@native("jaccard", (_TEXTS, DOUBLE), examples={"jaccard('duck', 'luck')": 0.6}, fails="{0} or {1} is empty")
def jaccard(left: Text, right: Text) -> tuple[float, bool]:
    """The share of the distinct characters of two texts that are in both."""
    if len(left) > 0 and _is_ascii(left) and _is_ascii(right):
        ours, theirs = _ascii_members(left), _ascii_members(right)
        return narrow(count_ones(ours & theirs)) / narrow(count_ones(ours | theirs)), len(right) > 0
    distinct = shared = 0
    for text, other in ((left, right), (right, left)):
        at = 0
        while at < len(text):
            size = after_characters(text, at, 1) - at
            if find(text.data, 0, at, text.data + at, size) < 0:
                distinct += 2
                shared += find(other.data, 0, len(other), text.data + at, size) >= 0
            at += size
    return shared / (distinct - shared), len(left) > 0 and len(right) > 0


@macro("jaro_similarity", _TEXTS, (*_TEXTS, DOUBLE), examples={"jaro_similarity('duck', 'duck')": 1.0})
def jaro(left: Expr, right: Expr, cutoff: Expr = _NO_CUTOFF) -> Expr:
    """Jaro's similarity, from 0 to 1. Under a cutoff it is 0."""
    return call(_jaro, [left, right, Literal(0.0, DOUBLE), cutoff], DOUBLE)


@macro(
    "jaro_winkler_similarity",
    _TEXTS,
    (*_TEXTS, DOUBLE),
    examples={"round(jaro_winkler_similarity('martha', 'marhta'), 3)": 0.961},
)
def jaro_winkler(left: Expr, right: Expr, cutoff: Expr = _NO_CUTOFF) -> Expr:
    """Jaro's similarity, raised for texts that start alike. Under a cutoff it is 0."""
    return call(_jaro, [left, right, Literal(_WINKLER_WEIGHT, DOUBLE), cutoff], DOUBLE)


@helper
def _jaro_size(left: Text, right: Text, weight: float, cutoff: float) -> int:
    return _linear_size(left, right)


@helper
def _match_in_turn(
    one: U32, count: int, other: U32, other_count: int, reach: int, matched: U32, taken: U8
) -> int:
    """Pair each character with the first equal one within reach that isn't `taken`, and list those paired."""
    matches = 0
    for at in range(count):
        for place in range(max(at - reach, 0), min(at + reach + 1, other_count)):
            if not taken[place] and one[at] == other[place]:
                taken[place], matched[matches], matches = 1, one[at], matches + 1
                break
    return matches


@helper
def _match_by_bits(left: Text, right: Text, reach: int, matched: U32, taken: U8) -> int:
    """Do the same for ASCII, where the places in `right` fit in a word and can all be tried at once."""
    matches, free = 0, -1
    for at in range(min(len(left), len(right) + reach)):
        equal = marks_of(right, 0, left.data[at])
        if len(right) > 32:
            equal |= marks_of(right, 32, left.data[at]) << 32
        within = shift_right(-1, max(_WORD_BITS - 1 - at - reach, 0)) & -1 << max(at - reach, 0)
        found = equal & within & free
        matched[matches], matches = left.data[at], matches + (found != 0)
        free ^= found & wrapping_add(~found, 1)
    for place in range(len(right)):
        taken[place] = ~free >> place & 1
    return matches


@native(size=_jaro_size)
def _jaro(space: U8, left: Text, right: Text, weight: float, cutoff: float) -> float:
    one, count, other, other_count, rest = _unpacked(space, left, right)
    # At best, all of the shorter text matches in order.
    best = (min(count, other_count) / max(count, other_count, 1) + 2) / 3
    if best + _WINKLER_PREFIX * weight * (1 - best) < cutoff - _ROUNDING:
        return 0.0
    matched, taken = rest, U8(rest + count)
    fill_bytes(taken, 0, other_count)
    reach, swapped, prefix = max(max(count, other_count) // 2 - 1, 0), 0, 0
    if 0 < len(right) <= _WORD_BITS and _is_ascii(left) and _is_ascii(right):
        matches = _match_by_bits(left, right, reach, matched, taken)
    else:
        matches = _match_in_turn(one, count, other, other_count, reach, matched, taken)
    if matches == 0:
        return 0.0
    for place in range(other_count):
        if taken[place]:
            swapped, matched = swapped + (matched[0] != other[place]), matched + 1
    while prefix < min(count, other_count, _WINKLER_PREFIX) and one[prefix] == other[prefix]:
        prefix += 1
    score = (matches / count + matches / other_count + (matches - swapped // 2) / matches) / 3
    score += prefix * weight * (1 - score) if score > _WINKLER_THRESHOLD else 0.0
    return score if score >= cutoff else 0.0
