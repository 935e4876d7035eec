"""Parquet's hybrid of repeated and bit-packed runs, which holds dictionary codes, levels and booleans."""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import I64, LOW_BITS, U8, U16, U32, Record
from pelton.kernels.compiler.primitives import (
    choose,
    count_ones,
    fill_bytes,
    fill_group,
    is_below,
    move_bytes,
    quotient,
    shift_right,
    unlikely,
    unpack_groups,
    wrapping_add,
    wrapping_multiply,
)
from pelton.kernels.formats.parquet.varint import read_varint
from pelton.kernels.vectors.buffers import PADDING

# Values are decoded a block at a time, so that each pass finds the last one's output in the nearest cache.
BLOCK = 2048
BITMAP_BYTES, BLOCK_BYTES = BLOCK // 8 + PADDING, U32.width * BLOCK + PADDING
_GROUP = 8
# A one in every byte, and bit i of byte i.
_DIAGONAL = 0x8040201008040201 - (1 << 64)
# With up to seven bits left over from before, these still fit in a word.
_FLAGS_AT_ONCE = 56
_LONGEST_PAIR_BYTES = 12


class Runs(Record):
    """A place in a stream of runs. `packed` is 0 in a repeated run, and else where the run's bits start."""

    position: int
    end: int
    bits: int
    left: int
    value: int
    packed: int
    taken: int


@helper
def start_runs(runs: Runs, position: int, end: int, bits: int) -> None:
    runs.position, runs.end, runs.bits, runs.left = position, end, bits, 0


@helper
def _header(position: int, end: int) -> tuple[int, int]:
    """Read a run's header as `read_varint` would, with a shortcut for the one byte that most runs have."""
    header = U8(position)[0]
    if unlikely(header >= 128):
        header, position = read_varint(position, end)
        return header, choose(is_below(header, 1 << 33), position, end + 1)
    return header, position + 1


@helper
def skip_repeats(runs: Runs, count: int, value: int) -> bool:
    """Pass over the next `count` values if one run says that they are all `value`, which fits a byte."""
    if runs.left == 0:
        header, position = _header(runs.position, runs.end)
        if header & 1 or position >= runs.end:
            return False
        runs.left, runs.value, runs.packed, runs.position = header >> 1, U8(position)[0], 0, position + 1
    if runs.packed or runs.value != value or runs.left < count:
        return False
    runs.left -= count
    return True


@helper
def read_runs(runs: Runs, count: int, target: U32) -> bool:
    """Decode the next `count` values; False if the stream doesn't have them."""
    position, end, bits, left = runs.position, runs.end, runs.bits, runs.left
    value, packed, taken = runs.value, runs.packed, runs.taken
    value_bytes = (bits + 7) >> 3
    while count > 0:
        if left == 0:
            header, position = _header(position, end)
            if unlikely(position > end):
                return False
            left, packed, taken = header >> 1, 0, 0
            if header & 1:
                size, left, packed = left * bits, left * _GROUP, position
                if unlikely(size > end - position):  # Some writers leave off the last group's padding.
                    size = end - position
                    left = quotient(size * 8, bits)
                position += size
            else:
                value = U32(position)[0] & (1 << 8 * value_bytes) - 1
                position += value_bytes
                if unlikely(position > end):
                    return False
        step = min(count, left)
        if packed:
            inside = taken & _GROUP - 1
            if unlikely(inside != 0):
                step = min(step, _GROUP - inside)
            unpack_groups(packed + (taken >> 3) * bits, bits, (step + 7) >> 3, target)
            if unlikely(inside != 0):
                move_bytes(target, target + inside, 4 * _GROUP)
            taken += step
        else:
            for start in range(0, step, 2 * _GROUP):
                fill_group(target + start, value)
                fill_group(target + start + _GROUP, value)
        left -= step
        target += step
        count -= step
    runs.position, runs.left, runs.value, runs.packed, runs.taken = position, left, value, packed, taken
    return True


@helper
def _pass_sparse_zeros(position: int, end: int, bitmap: U8, at: int, stop: int) -> tuple[int, int, int]:
    """Decode pairs of a short packed run and a run of ones, from bit `at` on, as scattered NULLs make them.

    Returns where the stream and the bitmap then stand, and the number of zeros. All the bitmap's bits from
    `at`'s byte to `stop` must be set. Each packed run starts in a later byte than the last one ended in.
    """
    zeros = 0
    while position + _LONGEST_PAIR_BYTES <= end:
        header = U8(position)[0]
        size = header >> 1 & 7
        repeated = U32(position + 1 + size)[0]
        is_long = repeated & 128 != 0
        ones = choose(is_long, repeated & 127 | repeated >> 1 & 0x7F80, repeated & 127) >> 1
        is_usual = choose(is_long, repeated & 0xFF8001 == 0x010000, repeated & 0xFF01 == 0x0100)
        after = at + _GROUP * size + ones
        if unlikely((header & 0xF1 != 1) | (not is_usual) | (ones < _GROUP) | (after > stop)):
            break
        cleared = ~I64(position + 1)[0] & (1 << _GROUP * size) - 1
        I64(bitmap + (at >> 3))[0] = ~(cleared << (at & 7))
        position, at, zeros = position + size + 3 + int(is_long), after, zeros + count_ones(cleared)
    return position, at, zeros


@helper
def read_flags(runs: Runs, count: int, bitmap: U8) -> int:
    """Decode `count` values of one bit. Returns how many are set, or -1 if the stream doesn't have them.

    Runs are short where NULLs are many, so both kinds take the same few steps and no branch.
    """
    position, end, left = runs.position, runs.end, runs.left
    value, packed, taken = runs.value, runs.packed, runs.taken
    total = pending = pending_bits = 0
    fill_bytes(bitmap, 255, (count + 7) >> 3)
    while count > 0:
        if left == 0 and pending == (1 << pending_bits) - 1:
            position, at, zeros = _pass_sparse_zeros(
                position, end, bitmap, pending_bits, pending_bits + count
            )
            total, count = total + at - pending_bits - zeros, count - (at - pending_bits)
            bitmap, pending, pending_bits = bitmap + (at >> 3), (1 << (at & 7)) - 1, at & 7
            if count == 0:
                break
        if left == 0:
            header, position = _header(position, end)
            is_packed = header & 1 != 0
            size = choose(is_packed, min(header >> 1, end - position), 1)
            if unlikely(max(position, position + size) > end):
                return -1
            left, value = choose(is_packed, size * _GROUP, header >> 1), int(U8(position)[0] != 0)
            packed, taken = choose(is_packed, position, 0), 0
            position += size
        step = min(count, left, _FLAGS_AT_ONCE)
        stored = I64(choose(packed != 0, packed + (taken >> 3), position))[0]
        flags = choose(packed != 0, stored >> (taken & 7), -value) & (1 << step) - 1
        total += count_ones(flags)
        I64(bitmap)[0] = pending = pending | flags << pending_bits
        pending_bits += step
        bitmap += pending_bits >> 3
        pending, pending_bits = shift_right(pending, pending_bits & -8), pending_bits & 7
        left, taken, count = left - step, taken + step, count - step
    runs.position, runs.left, runs.value, runs.packed, runs.taken = position, left, value, packed, taken
    return total


@helper
def spread_flags(bitmap: U8, first: int, count: int, flags: U8) -> None:
    """Give a byte to each of `count` bits, from bit `first` on."""
    for group in range((count + 7) >> 3):
        byte = U16(bitmap + (first >> 3) + group)[0] >> (first & 7) & 255
        own_bits = wrapping_multiply(byte, LOW_BITS) & _DIAGONAL
        I64(flags)[group] = shift_right(wrapping_add(own_bits, 127 * LOW_BITS), 7) & LOW_BITS
