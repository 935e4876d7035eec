"""A run: a table's rows, ordered by partition, in a block that any process can read.

    starts   PARTITIONS + 1 unsigned 32-bit row numbers, padded to HEADER_BYTES
    rows     as in the table, but with offsets from the block's start in their text views
    heap     the texts

A partition is the top bits of the hash, so equal keys meet in one, whichever run they come from.
"""

from collections.abc import Sequence

from pelton.kernels.grouping.table import RowLayout
from pelton.kernels.native.declare import kernel
from pelton.kernels.native.memory import I64, INLINE_BYTES, U8, U16, U32, window
from pelton.kernels.native.primitives import choose, copy_bytes, fill_bytes, prefetch, shift_right
from pelton.kernels.vectors.buffers import PADDING, HeapBuffer, aligned, allocate

PARTITION_BITS = 10
PARTITIONS = 1 << PARTITION_BITS
HEADER_BYTES = aligned(4 * (PARTITIONS + 2))
_LOOKAHEAD, _HALF_PADDING = 24, PADDING // 2


def run_bytes(layout: RowLayout, rows: int, count: int) -> int:
    return HEADER_BYTES + count * layout.stride + layout.text_bytes(rows, count, layout.texts) + PADDING


def write_run(layout: RowLayout, rows: int, count: int, block: int) -> None:
    target = block + HEADER_BYTES
    _partition(rows, layout.stride, count, block, target, allocate(4 * count), allocate(2 * count))
    layout.copy_texts(target, count, layout.texts, target + count * layout.stride, block)


def rows_before(block: int, partition: int) -> int:
    return window(block, HEADER_BYTES).cast("I")[partition]


class Runs:
    """Reads the same partitions of many runs."""

    def __init__(self, blocks: Sequence[int], layout: RowLayout) -> None:
        self._blocks, self._count = HeapBuffer.of_words(blocks), len(blocks)
        self._texts, self._layout = HeapBuffer.of_words(layout.texts), layout

    def rows_in(self, first: int, end: int, runs: range) -> int:
        return self._collect(first, end, runs, 0)

    def copy(self, first: int, end: int, runs: range, rows: int) -> int:
        """The `rows` rows of partitions `first` to `end` in `runs`, with addresses in their views."""
        target = allocate(rows * self._layout.stride)
        self._collect(first, end, runs, target)
        return target

    def _collect(self, first: int, end: int, runs: range, target: int) -> int:
        blocks, layout = self._blocks + 8 * runs.start, self._layout
        return _collect(blocks, len(runs), first, end, layout.stride, self._texts, len(layout.texts), target)


@kernel
def _partition(
    rows: U8, stride: int, count: int, starts: U32, target: U8, order: U32, partitions: U16
) -> int:
    """The rows are in the CPU's cache and the target is not, so they are gathered rather than scattered."""
    # Counted two places on, so that after the rows are placed each entry has become its partition's start.
    fill_bytes(starts, 0, HEADER_BYTES)
    for row in range(count):
        partition = partitions[row] = shift_right(I64(rows + row * stride)[0], 64 - PARTITION_BITS)
        starts[partition + 2] += 1
    for partition in range(2, PARTITIONS + 2):
        starts[partition] += starts[partition - 1]
    for row in range(count):
        next_free = starts + (partitions[row] + 1)
        order[next_free[0]] = row
        next_free[0] += 1
    for row in range(count):
        coming = rows + order[min(row + _LOOKAHEAD, count - 1)] * stride
        prefetch(coming)
        prefetch(coming + (stride - 1))
        source, placed = rows + order[row] * stride, target + row * stride
        # A copy of a fixed size needs no call. The next row overwrites what was too much.
        if stride <= _HALF_PADDING:
            copy_bytes(placed, source, _HALF_PADDING)
        elif stride <= PADDING:
            copy_bytes(placed, source, PADDING)
        else:
            copy_bytes(placed, source, stride)
    return 0


@kernel
def _collect(
    blocks: I64, count: int, first: int, end: int, stride: int, texts: I64, text_count: int, target: int
) -> int:
    """Count the rows, and copy them if there is a `target`."""
    total = 0
    for run in range(count):
        block = blocks[run]
        start, rows = U32(block)[first], U32(block)[end] - U32(block)[first]
        if target:
            copied = U8(target + total * stride)
            copy_bytes(copied, block + HEADER_BYTES + start * stride, rows * stride)
            for text in range(text_count):
                for row in range(rows):
                    view = I64(copied + (row * stride + texts[text]))
                    view[1] += choose(view[0] & 0xFFFFFFFF > INLINE_BYTES, block, 0)
        total += rows
    return total
