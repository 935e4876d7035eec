"""A text that grows in a room of its own, since other things may be built between its pieces.

The room reaches from `start` to `limit`, and is filled up to `end`. All are 0 until the first piece.
"""

from pelton.kernels.compiler.declare import helper, outlined
from pelton.kernels.compiler.primitives import unlikely
from pelton.kernels.udf.runtime.scratch import Scratch, reserve
from pelton.kernels.udf.runtime.texts.building import SPILL_BYTES, put

_FIRST_BYTES = 96


@outlined
def _moved(scratch: int, start: int, end: int, more: int) -> tuple[int, int, int, bool]:
    size = 2 * (end - start) + more + _FIRST_BYTES
    top, fits = reserve(scratch, size + SPILL_BYTES)
    return top, put(top, start, (end - start) * fits), top + size, fits


@helper
def appended(
    scratch: int, start: int, end: int, limit: int, separator: int, separator_size: int, piece: int, size: int
) -> tuple[int, int, int, bool]:
    is_first = start == 0
    if unlikely(end + separator_size + size >= limit):
        start, end, limit, fits = _moved(scratch, start, end, separator_size + size)
        if not fits:
            return 0, 0, 0, False
    if not is_first:
        end = put(end, separator, separator_size)
    return start, put(end, piece, size), limit, True


@helper
def close(scratch: int, end: int, limit: int) -> None:
    """Give back the rest of the room, if nothing lies above it."""
    if Scratch(scratch).top == limit + SPILL_BYTES:
        Scratch(scratch).top = end
