"""Snappy's quick way for any data, which takes no branch on what kind an element is.

Where an element starts depends on the one before, which no vector can hurry. So every byte of a range is
first read as if an element started there, in vectors, and the loop that follows the true ones waits only
for one load to every two.
"""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import U8, U16
from pelton.kernels.compiler.primitives import (
    choose,
    hop_twice,
    move_bytes,
    prefetch,
    survey_elements,
    unlikely,
)
from pelton.kernels.formats.compression.snappy_words import Survey

_RANGE, _LANES = 2048, 32
# The survey is followed by each byte's size, that of two elements, its length and its offset.
_SIZES, _DOUBLED, _LENGTHS, _OFFSETS = (Survey.size + _RANGE * at for at in range(4))
ELEMENTS_BYTES = _OFFSETS + U16.width * (_RANGE + _LANES)
# No element makes this power of two times its size.
_RATIO_BITS = 5


@helper
def _survey(source: int, end: int, survey: Survey) -> None:
    survey.start, survey.end = source, min(source + _RANGE, end)
    for at in range(0, survey.end - source, _LANES):
        own = U8(survey) + at
        prefetch(source + at + _RANGE)
        survey_elements(source + at, own + _SIZES, own + _LENGTHS, U16(U8(survey) + (_OFFSETS + 2 * at)))
    for at in range(0, survey.end - source - _LANES, _LANES):
        hop_twice(U8(survey) + (_SIZES + at), U8(survey) + (_DOUBLED + at))


@helper
def _move(target: int, origin: int, length: int) -> None:
    move_bytes(target, origin, 32)
    if unlikely(length > 32):
        move_bytes(target + 32, origin + 32, 32)


@helper
def expand_elements(
    source: int, end: int, start: int, target: int, limit: int, survey: Survey
) -> tuple[int, int]:
    """Expand elements up to the end of one range or to a rare one, and stop well before `limit`."""
    sizes, doubled = U8(survey) + _SIZES, U8(survey) + _DOUBLED
    lengths, offsets = U8(survey) + _LENGTHS, U16(U8(survey) + _OFFSETS)
    if source >= survey.end - _LANES and survey.end < end:
        _survey(source, end, survey)
    at, literals = source - survey.start, survey.start + 1
    stop = min(survey.end - survey.start - _LANES, at + (limit - target >> _RATIO_BITS) - 4)
    while at < stop:
        both, second = doubled[at], at + sizes[at]
        length, offset, next_length, next_offset = lengths[at], offsets[at], lengths[second], offsets[second]
        origin, next_origin = target - offset, target + length - next_offset
        if unlikely((both == 0) | (min(origin, next_origin) < start)):
            if second > at and origin >= start:
                _move(target, choose(offset == 0, literals + at, origin), length)
                at, target = second, target + length
            break
        _move(target, choose(offset == 0, literals + at, origin), length)
        _move(target + length, choose(next_offset == 0, literals + second, next_origin), next_length)
        at, target = at + both, target + length + next_length
    return survey.start + at, target
