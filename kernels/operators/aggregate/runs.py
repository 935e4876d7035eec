"""A run: a table's rows, ordered by partition, in a block that any process can read.

    starts   PARTITIONS + 1 unsigned 32-bit row numbers, padded to HEADER_BYTES
    rows     as in the table, but with offsets from the block's start in their text views
    heap     the texts, one column after another, each in the order of the rows

A partition is the top bits of the hash, so equal keys meet in one, whichever run they come from.
"""

from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import I64, U8, U16, U32, window
from pelton.kernels.compiler.primitives import copy_bytes, fill_bytes, prefetch, shift_right
from pelton.kernels.operators.aggregate.table import RowShape
from pelton.kernels.vectors.buffers import PADDING, aligned, allocate

PARTITION_BITS = 10
PARTITIONS = 1 << PARTITION_BITS
HEADER_BYTES = aligned(4 * (PARTITIONS + 2))
_LOOKAHEAD, _HALF_PADDING = 24, PADDING // 2


def run_bytes(layout: RowShape, rows: int, count: int) -> int:
    return HEADER_BYTES + count * layout.stride + layout.text_bytes(rows, count, layout.texts) + PADDING


def write_run(layout: RowShape, rows: int, count: int, block: int, hashes: int = 0) -> None:
    """Write rows to `block` as a run. They start with their hashes, unless `hashes` has those apart."""
    target, hashed = block + HEADER_BYTES, (hashes, 8) if hashes else (rows, layout.stride)
    _partition(rows, layout.stride, count, *hashed, block, target, allocate(4 * count), allocate(2 * count))
    layout.copy_texts(target, count, layout.texts, target + count * layout.stride, block)


def rows_before(block: int, partition: int) -> int:
    return window(block, HEADER_BYTES).cast("I")[partition]


@kernel
def _partition(
    rows: U8,
    stride: int,
    count: int,
    hashes: U8,
    step: int,
    starts: U32,
    target: U8,
    order: U32,
    partitions: U16,
) -> None:
    """Order rows by partition. It gathers them, since they are in the CPU's cache and the target is not."""
    # Counted two places on, so that after the rows are placed each entry has become its partition's start.
    fill_bytes(starts, 0, HEADER_BYTES)
    for row in range(count):
        partition = partitions[row] = shift_right(I64(hashes + row * step)[0], 64 - PARTITION_BITS)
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
