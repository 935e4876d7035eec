"""Adds floats in NumPy's order, which decides the last bits: halves apart, down to blocks of eight lanes."""

from pelton.kernels.compiler.declare import helper, outlined
from pelton.kernels.compiler.memory import F64, I64
from pelton.kernels.compiler.primitives import stack_bytes
from pelton.kernels.udf.runtime.sequences import Sequence

_LANES, _BLOCK = 8, 128
# Beyond its buffer's size, NumPy's order depends on more than the length.
_MOST_ADDED = 8192
_LANE_BYTES, _STACK_BYTES = F64.width * _LANES, 16 * F64.width


@helper
def _block_sum(values: F64, count: int) -> float:
    total, whole = 0.0, count - count % _LANES
    if whole:
        lanes = F64(stack_bytes(_LANE_BYTES))
        for lane in range(_LANES):
            lanes[lane] = values[lane]
        for start in range(_LANES, whole, _LANES):
            for lane in range(_LANES):
                lanes[lane] += values[start + lane]
        total = lanes[0] + lanes[1] + (lanes[2] + lanes[3]) + (lanes[4] + lanes[5] + (lanes[6] + lanes[7]))
    for position in range(whole, count):
        total += values[position]
    return total


@outlined
def pairwise_sum(header: int) -> tuple[float, bool]:
    """Sum floats. For each half that is under way, the stacks have the other's length or its sum."""
    values, count = F64(Sequence(header).items), Sequence(header).length
    if count > _MOST_ADDED:
        return 0.0, False
    waiting, sums, depth = I64(stack_bytes(_STACK_BYTES)), F64(stack_bytes(_STACK_BYTES)), 0
    while True:
        while count > _BLOCK:
            half = (count >> 1) - (count >> 1) % _LANES
            waiting[depth], count, depth = count - half, half, depth + 1
        total, values = _block_sum(values, count), values + count
        while depth and not waiting[depth - 1]:
            total, depth = sums[depth - 1] + total, depth - 1
        if not depth:
            return 0.0 + total, total - total == 0
        sums[depth - 1], count, waiting[depth - 1] = total, waiting[depth - 1], 0
