"""Putting texts together. What is written at the top may spill into the spare bytes beyond it."""

from pelton.kernels.compiler.declare import helper, outlined
from pelton.kernels.compiler.memory import U8
from pelton.kernels.compiler.primitives import (
    checked_multiply,
    copy_bytes,
    fill_bytes,
    is_below,
    move_bytes,
    unlikely,
)
from pelton.kernels.functions.scalar.texts.characters import character
from pelton.kernels.udf.runtime.scratch import Scratch, has_room, reserve
from pelton.kernels.udf.runtime.texts.reading import may_load

# Where a text goes in a wider field. `str.center` and `format` differ in the side that gets an odd column.
LEFT, RIGHT, CENTER, CENTER_AS_FORMAT, AFTER_SIGN = range(5)
SPILL_BYTES = 32
_PLUS, _MINUS, _SPACE = b"+- "


@helper
def put(target: int, start: int, size: int) -> int:
    """Copy a text, and perhaps `SPILL_BYTES` more. Returns where the copy ends."""
    if is_below(size - 1, SPILL_BYTES) and may_load(start, SPILL_BYTES):
        move_bytes(target, start, SPILL_BYTES)
    elif size > 0:
        copy_bytes(target, start, size)
    return target + size


@helper
def keep(scratch: int, end: int) -> None:
    """Keep what was written at the top, up to `end`."""
    Scratch(scratch).top = end


@helper
def opened(scratch: int, start: int, size: int, more: int) -> tuple[int, int, bool]:
    """Bring a text to the top, if it doesn't end there, with room for `more`. Returns its start and end."""
    top = Scratch(scratch).top
    if start + size == top and start >= Scratch(scratch).start:
        return start, top, has_room(scratch, more)
    if not has_room(scratch, size + more):
        return 0, 0, False
    return top, put(top, start, size), True


@helper
def added(scratch: int, start: int, size: int, other: int, other_size: int) -> tuple[int, bool]:
    """The address of two texts in a row. In a loop that appends, the second was often just built there."""
    space = Scratch(scratch)
    if start + size == other and start >= space.start and other + other_size <= space.top:
        return start, True
    start, end, fits = opened(scratch, start, size, other_size)
    if fits:
        space.top = put(end, other, other_size)
    return start, fits


@helper
def _put_many(target: int, start: int, size: int, count: int) -> int:
    if size == 1:
        fill_bytes(target, U8(start)[0], count)
        return target + count
    for _ in range(count if size else 0):
        target = put(target, start, size)
    return target


@helper
def repeated(scratch: int, start: int, size: int, count: int) -> tuple[int, int, bool]:
    total, fits = checked_multiply(size, max(count, 0))
    top, has_space = reserve(scratch, total if fits else -1)
    if has_space:
        _put_many(top, start, size, max(count, 0))
    return top, total, has_space


@helper
def sign_size(start: int, size: int, may_be_space: bool) -> int:
    first = U8(start)[0] if size > 0 else 0
    return int(first in (_PLUS, _MINUS) or (may_be_space and first == _SPACE))


@outlined
def padded(
    scratch: int,
    start: int,
    size: int,
    length: int,
    width: int,
    fill: int,
    fill_size: int,
    side: int,
    head: int,
) -> tuple[int, int, bool]:
    """Fill a text out to `width` characters. `head` bytes stay in front of the filling."""
    if width <= length:
        return start, size, True
    missing = min(width - length, 1 << 40)
    top, fits = reserve(scratch, size + missing * min(fill_size, 4))
    if unlikely(not fits or fill_size > 4):
        return 0, 0, False
    before = 0 if side == LEFT else missing
    if side in (CENTER, CENTER_AS_FORMAT):
        before = (missing >> 1) + (missing & width & (side == CENTER))
    at = _put_many(put(top, start, head), fill, fill_size, before)
    at = _put_many(put(at, start + head, size - head), fill, fill_size, missing - before)
    return top, at - top, True


@helper
def character_for(scratch: int, point: int) -> tuple[int, int, bool]:
    top = Scratch(scratch).top
    if not has_room(scratch, 4):
        return 0, 0, False
    text, exists = character(U8(top), point)
    Scratch(scratch).top = top + len(text)
    return top, len(text), exists
