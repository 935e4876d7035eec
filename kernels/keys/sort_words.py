"""Sort keys as sequences of signed 64-bit words, which order as the values do.

Word 0 alone never contradicts that order, so it also serves to split rows into ranges and to bound a top-N.

| Values | Word 0 | Later words |
|---|---|---|
| Integers | the value, clamped to 64 bits; NULL at one extreme | is it NULL; the high half; the low half |
| Text | 7 bytes, then 1 + the bytes left, up to 8; NULL at one extreme | the same for the next 7 bytes |

An integer's later words matter only when some word 0 is an extreme.
"""

from typing import TypeVar

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I64, INLINE_BYTES, U32, Bools, Pointer, Texts
from pelton.kernels.compiler.primitives import (
    choose,
    make_text,
    narrow,
    prefetch,
    shift_right,
    swap_bytes,
    wide,
)
from pelton.kernels.declarations.scalar import call, native
from pelton.kernels.keys.packing import comparable
from pelton.kernels.vectors.buffers import ones
from pelton.kernels.vectors.comparing import float_key
from pelton.kernels.vectors.vector import Vector, storage
from pelton.planner.logical.expressions import Expr
from pelton.planner.logical.plan import Direction
from pelton.planner.types import BIGINT, BIGINT_MAX, Family

Values = TypeVar("Values", bound=Pointer[int])

LEAST, GREATEST = -BIGINT_MAX - 1, BIGINT_MAX
INTEGER_WORDS = 4
TEXT_CONTINUES = 9
_TEXT_BYTES_PER_WORD, _LOOKAHEAD, _RANGES_AHEAD = 7, 16, 4


def sortable(key: Expr) -> Expr:
    """`key` as an integer or a text that sorts the same way."""
    return call(_float_order, [key], BIGINT) if key.type.family is Family.FLOAT else comparable(key)


@native()
def _float_order(number: float) -> int:
    return float_key(number)


def write_words(
    key: Vector, direction: Direction, word: int, order: int, ranges: int, count: int, words: int
) -> bool:
    """Fill `words` beside `order`, within `count` ranges. Returns whether an integer's word is an extreme."""
    null_word = LEAST if direction.nulls_first else GREATEST
    fill = _text_words if key.type.is_text else _integer_words.of(storage(key.type))
    flip = -direction.descending
    # `validity()` would keep a byte for each row of the largest sort for as long as the process lives.
    valid = (key.valid, -1) if key.valid else (ones(1), 0)
    return bool(fill(key.data, *valid, key.base, flip, null_word, word, order, ranges, count, words))


def shared_words(key: Vector, word: int, order: int, ranges: int, count: int) -> int:
    """How many words from `word` on are alike within each range, whose texts all go on after them.

    Those texts have tied on word 0, so none is NULL, and one with a further whole word is not inline.
    """
    return (
        _shared_bytes(key.data, key.base, word * _TEXT_BYTES_PER_WORD, order, ranges, count)
        // _TEXT_BYTES_PER_WORD
    )


@helper
def _fetch_rows(texts: Texts, offset: int, order: U32, position: int, end: int) -> None:
    """Start loading the view of a later row of the range, and the bytes of one whose view has come."""
    if position + 2 * _LOOKAHEAD < end:
        prefetch(texts + order[position + 2 * _LOOKAHEAD])
    if position + _LOOKAHEAD < end:
        prefetch(texts[order[position + _LOOKAHEAD]].tail + offset)


@helper
def _fetch_ranges(texts: Texts, offset: int, order: U32, ranges: U32, count: int) -> None:
    """Do the same for the first rows of later ranges, which in the last rounds are all that they have."""
    if count > 2 * _RANGES_AHEAD:
        far, near = ranges + 4 * _RANGES_AHEAD, ranges + 2 * _RANGES_AHEAD
        for position in range(far[0], min(far[1], far[0] + 2 * _LOOKAHEAD)):
            prefetch(texts + order[position])
        for position in range(near[0], min(near[1], near[0] + _LOOKAHEAD)):
            prefetch(texts[order[position]].tail + offset)


@kernel
def _shared_bytes(texts: Texts, base: int, skipped: int, order: U32, ranges: U32, count: int) -> int:
    shared = GREATEST
    for index in range(count):
        _fetch_ranges(texts, base + skipped, order, ranges + 2 * index, count - index)
        first = texts[order[ranges[2 * index]]]
        for position in range(ranges[2 * index], ranges[2 * index + 1]):
            _fetch_rows(texts, base + skipped, order, position, ranges[2 * index + 1])
            text = texts[order[position]]
            shared = min(shared, len(text) - skipped - 1)
            if shared < _TEXT_BYTES_PER_WORD:
                return 0
            ours, theirs, same = text.data + (base + skipped), first.data + (base + skipped), 0
            while same + 8 <= shared and I64(ours + same)[0] == I64(theirs + same)[0]:
                same += 8
            while same < shared and ours[same] == theirs[same]:
                same += 1
            shared = same
    return shared


@kernel
def _integer_words(
    values: Values,
    valid: Bools,
    valid_mask: int,
    base: int,
    flip: int,
    null_word: int,
    word: int,
    order: U32,
    ranges: U32,
    count: int,
    words: I64,
) -> int:
    extreme = False
    for index in range(count):
        for position in range(ranges[2 * index], ranges[2 * index + 1]):
            row = order[position]
            value = wide(values[row])
            result = 0
            if word == 0:
                result = (
                    narrow(choose(value < LEAST, LEAST, choose(value > GREATEST, GREATEST, value))) ^ flip
                )
            elif word > 1:
                result = (narrow(value >> 64) if word == 2 else narrow(value) ^ LEAST) ^ flip
            result = choose(valid[row & valid_mask], result, null_word)
            extreme |= (result == LEAST) | (result == GREATEST)
            words[position] = result
    return int(extreme)


@kernel
def _text_words(
    texts: Texts,
    valid: Bools,
    valid_mask: int,
    base: int,
    flip: int,
    null_word: int,
    word: int,
    order: U32,
    ranges: U32,
    count: int,
    words: I64,
) -> None:
    skipped = word * _TEXT_BYTES_PER_WORD
    for index in range(count):
        _fetch_ranges(texts, base + skipped, order, ranges + 2 * index, count - index)
        for position in range(ranges[2 * index], ranges[2 * index + 1]):
            _fetch_rows(texts, base + skipped, order, position, ranges[2 * index + 1])
            row = order[position]
            text = texts[row]
            left = max(len(text) - skipped, 0)
            start = text.data + (choose(len(text) > INLINE_BYTES, base, 0) + skipped)
            piece = make_text(start, min(left, _TEXT_BYTES_PER_WORD))
            content = swap_bytes(shift_right(piece.head, 32) | piece.tail << 32)
            result = (content | min(left + 1, TEXT_CONTINUES)) ^ LEAST ^ flip
            words[position] = choose(valid[row & valid_mask], result, null_word)
