"""Copies of a text with parts of it changed or left out."""

from pelton.kernels.compiler.declare import helper, outlined
from pelton.kernels.compiler.memory import I64, U8, U32, Record
from pelton.kernels.compiler.primitives import fill_bytes, quotient, remainder, unlikely
from pelton.kernels.functions.scalar.texts.scanning import continues_character
from pelton.kernels.udf.runtime.scratch import Scratch, claimed, has_room
from pelton.kernels.udf.runtime.texts.building import put
from pelton.kernels.udf.runtime.texts.reading import (
    FIRST_BEYOND_ASCII,
    after_character,
    before_character,
    point_at,
    skipped,
)
from pelton.kernels.udf.runtime.texts.searching import found
from pelton.kernels.vectors.comparing import last_not_above

LISTED_POINTS = 256
_TAB, _LINE_FEED, _RETURN, _SPACE = b"\t\n\r "
_FARTHEST = 1 << 40


class Translations(Record):
    """`count` sorted code points lie at the offset `points`, of which the first `LISTED_POINTS` are all.

    At `bounds` are the offsets, in 32 bits, between which their replacements lie. None exceeds `longest`.
    """

    count: int
    points: int
    bounds: int
    longest: int


@outlined
def replaced(
    scratch: int,
    start: int,
    size: int,
    old: int,
    old_size: int,
    new: int,
    new_size: int,
    count: int,
    is_str: bool,
) -> tuple[int, int, bool]:
    top = at = Scratch(scratch).top
    copied, searched, count = 0, 0, max(count, -1)
    while count != 0 and searched <= size:
        position = found(start + searched, size - searched, old, old_size)
        if position < 0:
            break
        if not has_room(scratch, at - top + size - copied + new_size):
            return 0, 0, False
        at = put(put(at, start + copied, searched + position - copied), new, new_size)
        copied = searched = searched + position + old_size
        if unlikely(old_size == 0):
            searched = after_character(start, size, copied) if is_str else copied + 1
        count -= 1
    if searched == 0:
        return start, size, True
    top, written = claimed(scratch, put(at, start + copied, size - copied))
    return top, written, True


@outlined
def translated(scratch: int, start: int, size: int, data: int, is_str: bool) -> tuple[int, int, bool]:
    table, at, position = Translations(data), Scratch(scratch).top, 0
    points, bounds = I64(data + table.points), U32(data + table.bounds)
    if not has_room(scratch, size * table.longest):
        return 0, 0, False
    while position < size:
        entry, after = U8(start)[position], position + 1
        if unlikely(entry >= FIRST_BEYOND_ASCII and is_str):
            point, after = point_at(start, size, position)
            entry = point if point < LISTED_POINTS else last_not_above(points, table.count, point)
            if points[entry] != point:
                at, position = put(at, start + position, after - position), after
                continue
        first, count = data + bounds[entry], bounds[entry + 1] - bounds[entry]
        U8(at)[0] = U8(first)[0]
        if unlikely(count > 1):
            put(at, first, count)
        at, position = at + count, after
    top, written = claimed(scratch, at)
    return top, written, True


@outlined
def expanded(scratch: int, start: int, size: int, stop: int, is_str: bool) -> tuple[int, int, bool]:
    """The text with spaces for its tabs, which stop at each multiple of `stop`."""
    top = at = Scratch(scratch).top
    column = 0
    for position in range(size):
        byte, count = U8(start)[position], 1
        if byte == _TAB:
            byte, count = _SPACE, stop - remainder(column, stop) if stop > 0 else 0
        if not has_room(scratch, at - top + count):
            return 0, 0, False
        fill_bytes(at, byte, count)
        at, column = at + count, column + count * (not (is_str and continues_character(byte)))
        column *= byte not in (_LINE_FEED, _RETURN)
    top, written = claimed(scratch, at)
    return top, written, True


@helper
def open_bounds(step: int) -> tuple[int, int]:
    """Bounds that mean what None does in a slice with this step."""
    return (0, _FARTHEST) if step > 0 else (_FARTHEST, -_FARTHEST)


@helper
def clipped(index: int, length: int, is_backward: bool) -> int:
    return min(max(index + length * (index < 0), 0 - is_backward), length - is_backward)


@outlined
def stepped(
    scratch: int, start: int, size: int, length: int, first: int, end: int, step: int
) -> tuple[int, int, bool]:
    """`text[first:end:step]`, where the step isn't 0."""
    step, at = min(max(step, -_FARTHEST), _FARTHEST), Scratch(scratch).top
    first, end = clipped(first, length, step < 0), clipped(end, length, step < 0)
    count = max(quotient(end - first + step - (1 if step > 0 else -1), step), 0)
    if not has_room(scratch, size):
        return 0, 0, False
    if size == length:
        for number in range(count):
            U8(at)[number] = U8(start)[first + number * step]
        at, count = at + count, 0
    position = skipped(start, size, first) if count else 0
    while count > 0 and 0 <= position < size:
        at = put(at, start + position, after_character(start, size, position) - position)
        count -= 1
        for _ in range(abs(step) if count else 0):
            if step > 0:
                position = after_character(start, size, position)
            else:
                position = before_character(start, position) if position > 0 else -1
    top, written = claimed(scratch, at)
    return top, written, True
