"""Snappy's quick way, for pages of 64-bit numbers.

Those compress to *pairs*: a literal of up to four bytes, and a copy that makes it up to a word. Where a pair
starts depends on the one before, which no vector can hurry. So every byte of a range is first read as if a
pair started there, in vectors, and the loop that follows the true ones has little left to work out.
"""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import I64, U8, U16, U32, Record
from pelton.kernels.compiler.primitives import (
    choose,
    hop_twice,
    prefetch,
    survey_pairs,
    unlikely,
    wrapping_add,
)

# A literal of one byte, then a copy of 7 from 8 bytes back: numbers that count upwards.
_COUNTING, _COUNTING_MASK = 0x080D0000, 0xFFFF00FF
_SHORT_RANGE, _LONG_RANGE = 32, 1024


class Survey(Record):
    """The range of the stream that was read last. What was found for each of its bytes follows."""

    start: int
    end: int


SURVEY_BYTES = Survey.size + _LONG_RANGE * (2 * U8.width + U16.width)
_LONGEST_PAIR = 8


@helper
def _count_up(source: int, target: int, stop: int) -> tuple[int, int]:
    upper = I64(target - 8)[0] & -256
    while source < stop and U32(source)[0] & _COUNTING_MASK == _COUNTING:
        I64(target)[0] = upper | U8(source)[1]
        source, target = source + 4, target + 8
    return source, target


@helper
def _last_start(source: int, end: int, room: int) -> int:
    """The place before which pairs fit `room`, but for padding: none is under half as long as its word."""
    return min(end, source + (room + 1 >> 1))


@helper
def _expand_pair(pair: U8, origin: int, target: int) -> None:
    word = I64(pair)[0]
    copied = -256 << (wrapping_add(word, word) & 63)
    I64(target)[0] = I64(origin)[0] & copied | word >> 8 & ~copied


@helper
def expand_words(
    source: int, end: int, start: int, target: int, limit: int, survey: Survey
) -> tuple[int, int]:
    """Expand pairs for as long as they come. At least a word must lie between `start` and `target`."""
    sizes = U8(survey + 1)
    doubled, offsets = sizes + _LONG_RANGE, U16(sizes + 2 * _LONG_RANGE)
    while True:
        source, target = _count_up(source, target, _last_start(source, end, limit - target))
        stop = _last_start(source, end, limit - target)
        if source >= stop:
            return source, target
        if source >= survey.end:  # A long range is worth it only where pairs ran through the last.
            length = min(choose(source < survey.end + 8, _LONG_RANGE, _SHORT_RANGE), end - source)
            survey.start, survey.end = source, source + length
            for at in range(0, length, 32):
                prefetch(source + at + _LONG_RANGE)
                prefetch(target + 2 * at)
                survey_pairs(source + at, sizes + at, offsets + at)
            for at in range(0, length, 32):
                hop_twice(sizes + at, doubled + at)
        at, stop = source - survey.start, min(stop, survey.end) - survey.start
        stream, done = U8(survey.start), target - start
        while at < stop - _LONGEST_PAIR:
            both, second = doubled[at], at + sizes[at]
            origin, next_origin = done - offsets[at], done + 8 - offsets[second]
            if unlikely((both - 1 | origin | next_origin) < 0):
                break
            _expand_pair(stream + at, start + origin, start + done)
            _expand_pair(stream + second, start + next_origin, start + done + 8)
            at, done = at + both, done + 16
        while at < stop:
            size, origin = sizes[at], done - offsets[at]
            if unlikely((size - 1 | origin) < 0):
                return survey.start + at, start + done
            _expand_pair(stream + at, start + origin, start + done)
            at, done = at + size, done + 8
        source, target = survey.start + at, start + done
