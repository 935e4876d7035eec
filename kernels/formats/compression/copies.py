"""The two moves that every codec of the LZ77 family is made of. Both may write 32 bytes too many."""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import I64
from pelton.kernels.compiler.primitives import copy_bytes, move_bytes, shift_right

# For each period of 1 to 8 bytes, a hexadecimal digit: the most bytes of a word that are whole periods.
_STRIDES = 0x876586880


@helper
def copy_literal(target: int, source: int, length: int) -> None:
    if length <= 32:
        move_bytes(target, source, 32)
    else:
        copy_bytes(target, source, length)


@helper
def copy_match(target: int, offset: int, length: int) -> None:
    """Copy earlier output from `offset` bytes back, which may be fewer than `length`."""
    origin, end = target - offset, target + length
    if offset >= min(length, 32):
        while target < end:
            move_bytes(target, target - offset, 32)
            target += 32
    elif offset > 8:
        while target < end:
            move_bytes(target, target - offset, 8)
            target += 8
    else:
        word, bits = I64(origin)[0] & shift_right(-1, 64 - 8 * offset), 8 * offset
        while bits < 64:
            word, bits = word | word << bits, 2 * bits
        stride = _STRIDES >> 4 * offset & 15
        while target < end:
            I64(target)[0] = I64(target + stride)[0] = word
            I64(target + 2 * stride)[0] = I64(target + 3 * stride)[0] = word
            target += 4 * stride
