"""Makes the words whose top bits put rows in a run's partitions."""

from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import I32, I64, U32
from pelton.kernels.compiler.primitives import is_below, shift_right
from pelton.kernels.keys.packing import mix
from pelton.kernels.operators.aggregate.runs import PARTITION_BITS


@kernel
def rehash(hashes: I64, rows: int, seed: int) -> None:
    for row in range(rows):
        hashes[row] = mix(hashes[row], seed)


@kernel
def count_passed(order: U32, total: int, first: int, rows: int, hashes: I64) -> None:
    """Give each of `rows` rows from `first` on a partition: how many of the others precede it in `order`."""
    passed = 0
    for position in range(total):
        row = order[position] - first
        if is_below(row, rows):
            hashes[row] = passed << 64 - PARTITION_BITS
        else:
            passed += 1


@kernel
def partitions_of(hashes: I64, rows: int, partitions: I32) -> None:
    for row in range(rows):
        partitions[row] = shift_right(hashes[row], 64 - PARTITION_BITS)
