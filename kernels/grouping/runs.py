"""A run: a table's rows, ordered by partition, in a block that any process can read.

    starts   PARTITIONS + 1 unsigned 32-bit row numbers, padded to HEADER_BYTES
    rows     as in the table, but with offsets from the block's start in their text views
    heap     the texts

A partition is the top bits of the hash, so equal keys meet in one, whichever run they come from.
"""

from collections.abc import Sequence

from pelton.kernels.grouping.table import GroupTable, RowLayout
from pelton.kernels.native.declare import kernel
from pelton.kernels.native.memory import I64, INLINE_BYTES, U8, U32
from pelton.kernels.native.primitives import choose, copy_bytes, fill_bytes, shift_right
from pelton.kernels.vectors.buffers import HeapBuffer, aligned, allocate

PARTITION_BITS = 10
PARTITIONS = 1 << PARTITION_BITS
HEADER_BYTES = aligned(4 * (PARTITIONS + 2))


def run_bytes(table: GroupTable) -> int:
    return HEADER_BYTES + table.count * table.layout.stride + table.layout.text_bytes(table.rows, table.count)


def write_run(table: GroupTable, block: int) -> None:
    layout, rows = table.layout, block + HEADER_BYTES
    _partition(table.rows, layout.stride >> 3, table.count, block, rows)
    layout.copy_texts(rows, table.count, rows + table.count * layout.stride, block)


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
def _partition(rows: I64, words: int, count: int, starts: U32, target: I64) -> int:
    # Counted two places on, so that after the rows are placed each entry has become its partition's start.
    fill_bytes(starts, 0, HEADER_BYTES)
    for row in range(count):
        starts[shift_right(rows[row * words], 64 - PARTITION_BITS) + 2] += 1
    for partition in range(2, PARTITIONS + 2):
        starts[partition] += starts[partition - 1]
    for row in range(count):
        source = rows + row * words
        next_free = starts + (shift_right(source[0], 64 - PARTITION_BITS) + 1)
        placed = target + next_free[0] * words
        next_free[0] += 1
        for word in range(words):
            placed[word] = source[word]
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
