"""Kernels that move values without looking at them. Row numbers are unsigned 32-bit integers."""

from typing import Any, TypeVar

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I32, I64, I128, INLINE_BYTES, U8, U16, U32, Bools, Pointer, Texts
from pelton.kernels.compiler.primitives import (
    address,
    choose,
    copy_bytes,
    count_ones,
    gather_group,
    match_mask,
    prefetch,
    shift_right,
    trailing_zeros,
    wrapping_add,
    wrapping_multiply,
    wrapping_subtract,
)

Source = TypeVar("Source", bound=Pointer[Any])
Target = TypeVar("Target", bound=Pointer[Any])

# So few of 64 rows are listed sooner one by one.
_SPARSE_ROWS = 12
TEXTS_AHEAD = 16


@helper
def _move(source: Pointer[int], target: Pointer[int], places: U32, count: int, spreading: int) -> None:
    if spreading:
        for row in range(count):
            target[places[row]] = source[row]
    else:
        for start in range(0, count & -4, 4):
            for lane in 0, 1, 2, 3:
                target[start + lane] = source[places[start + lane]]
        for row in range(count & -4, count):
            target[row] = source[places[row]]


@helper
def moving(width: int, source: int, target: int, places: U32, count: int, spreading: int) -> None:
    """Gather `source[places]` into `target`, or when `spreading`, scatter `source` to `target[places]`."""
    if width == 8:
        _move(I64(source), I64(target), places, count, spreading)
    elif width == 4:
        _move(I32(source), I32(target), places, count, spreading)
    elif width == 1:
        _move(U8(source), U8(target), places, count, spreading)
    elif width == 2:
        _move(U16(source), U16(target), places, count, spreading)
    else:
        _move(I128(source), I128(target), places, count, spreading)


move = kernel(moving)


@helper
def list_group(bits: int, first: int, chosen: U32) -> int:
    """List those of eight rows whose bit is set, and return how many. It writes eight numbers."""
    gather_group(chosen, bits, first, chosen, chosen)
    return count_ones(bits)


@helper
def selecting(mask: U8, valid: U8, rows: int, wanted: int, chosen: U32) -> int:
    """List the rows where `mask` and `valid` are both set, or the others if not `wanted`; returns a count."""
    count = 0
    for start in range(0, rows, 64):
        bits = match_mask(mask + start, 1) | match_mask(mask + start + 32, 1) << 32
        bits &= match_mask(valid + start, 1) | match_mask(valid + start + 32, 1) << 32
        if not wanted:
            bits = ~bits
        if rows - start < 64:
            bits &= shift_right(-1, 64 - (rows - start))
        if count_ones(bits) > _SPARSE_ROWS:
            for first in range(0, 64, 8):
                count += list_group(bits >> first & 255, start + first, chosen + count)
            continue
        while bits:
            chosen[count] = start + trailing_zeros(bits)
            count += 1
            bits &= wrapping_subtract(bits, 1)
    return count


select = kernel(selecting)


@helper
def list_flagged(flags: U8, entries: int, codes: U32, rows: int, chosen: U32) -> int:
    """List the rows whose code has the flag 1, of a dictionary's `entries`, and return how many."""
    flagged = count = 0
    for entry in range(entries):
        flagged += flags[entry]
    if flagged == 0:
        return 0
    if flagged == entries:
        for row in range(rows):
            chosen[row] = row
        return rows
    for start in range(0, rows & -8, 8):
        bits = 0
        for lane in 7, 6, 5, 4, 3, 2, 1, 0:
            bits = 2 * bits + flags[codes[start + lane]]
        count += list_group(bits, start, chosen + count)
    for row in range(rows & -8, rows):
        chosen[count] = row
        count += flags[codes[row]]
    return count


@kernel
def select_by_code(mask: U8, valid: U8, entries: int, codes: U32, rows: int, chosen: U32, flags: U8) -> int:
    """List the rows whose code has `mask` and `valid` set. `flags` is room for a byte for each row."""
    if entries <= rows:
        for entry in range(entries):
            flags[entry] = mask[entry] & valid[entry] & 1
        return list_flagged(flags, entries, codes, rows, chosen)
    count = 0
    for row in range(rows):
        chosen[count] = row
        count += mask[codes[row]] & valid[codes[row]] & 1
    return count


@kernel
def negate(flags: U8, rows: int, opposite: U8) -> None:
    for row in range(rows):
        opposite[row] = flags[row] ^ 1


@kernel
def count_up(target: Target, start: int, step: int, rows: int) -> None:
    """Write an arithmetic series, whose values must all fit."""
    for row in range(rows):
        target[row] = wrapping_subtract(start, wrapping_multiply(-row, step))


@kernel
def add_to_each(numbers: U32, amount: int, rows: int, sums: I64) -> None:
    for row in range(rows):
        sums[row] = numbers[row] + amount


@kernel
def convert(source: Source, target: Target, rows: int) -> None:
    """Change the width of integers that are known to fit."""
    for row in range(rows):
        target[row] = source[row]


@kernel
def rebase(source: I64, base: int, target: I64, rows: int) -> None:
    """Turn views that hold offsets from `base` into views that hold addresses."""
    for row in range(rows):
        head = source[2 * row]
        target[2 * row] = head
        target[2 * row + 1] = source[2 * row + 1] + choose(head & 0xFFFFFFFF > INLINE_BYTES, base, 0)


@kernel
def text_bytes(views: U8, stride: int, rows: int, longer_than: int) -> int:
    """The bytes in all the texts that are longer than `longer_than`."""
    total = 0
    for row in range(rows):
        length = U32(views + row * stride)[0]
        total += choose(length > longer_than, length, 0)
    return total


@helper
def prefetch_text(view: I64, base: int) -> None:
    """Start loading a text's first and last bytes. An inline one's tail is no address, and costly to try."""
    length = view[0] & 0xFFFFFFFF
    start = choose(length > INLINE_BYTES, wrapping_add(base, view[1]), address(view))
    prefetch(start)
    prefetch(start + length - 1)


@kernel
def copy_texts(views: U8, stride: int, rows: int, old_base: int, heap: int, new_base: int) -> int:
    """Copy the texts that aren't inline to `heap`, and point their views there. Returns the heap's end."""
    for row in range(rows):
        prefetch_text(I64(views + min(row + TEXTS_AHEAD, rows - 1) * stride), old_base)
        view = I64(views + row * stride)
        length = len(Texts(view)[0])
        if length > INLINE_BYTES:
            copy_bytes(heap, old_base + view[1], length)
            view[1] = heap - new_base
            heap += length
    return heap


@kernel
def unpack_bits(bitmap: U8, offset: int, rows: int, flags: Bools) -> None:
    """Spread a bitmap, from bit `offset` on, to a byte per row."""
    for row in range(rows):
        flags[row] = bitmap[(offset + row) >> 3] >> ((offset + row) & 7) & 1 != 0


@kernel
def pack_bits(flags: U8, rows: int, bitmap: U32) -> None:
    """Pack a byte per row into a bitmap of whole 32-bit words."""
    for word in range((rows + 31) >> 5):
        bitmap[word] = match_mask(flags + word * 32, 1)
