"""What a last stage has delivered, as Arrow arrays."""

import ctypes
from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa

from pelton.kernels.arrow.arrays import array_in
from pelton.operators.collect import OWN_RESERVATION_BYTES
from pelton.planner.types import SqlType
from pelton.scheduler.reorder import Output


def batches_of(
    outputs: Iterable[Output], types: Sequence[SqlType], schema: pa.Schema, zone: str, *, lends: bool
) -> Iterator[pa.RecordBatch]:
    """Turn outputs into batches. It holds none between batches, since each pins its memory."""

    def batch_of(output: Output) -> pa.RecordBatch:
        return pa.RecordBatch.from_arrays(arrays_of(output, types, zone, lends=lends), schema=schema)

    return map(batch_of, outputs)


def arrays_of(
    output: Output, types: Sequence[SqlType], zone: str = "UTC", *, lends: bool = False
) -> list[pa.Array]:
    """Turn an output into arrays. If it `lends` them, they count against the memory limit until dropped."""
    (block, columns, rows, _), reservation = output.value, output.reservation
    memory = pa.foreign_buffer(output.address, block.size, reservation)
    # Small results are copied out, so that holding one doesn't pin a whole slab.
    if block.size < OWN_RESERVATION_BYTES:
        memory = copied(memory)
    elif not lends:
        reservation.give_away()
    arrays = [array_in(memory, c, type, rows, zone) for c, type in zip(columns, types, strict=True)]
    return arrays if output.rows == rows else [array.slice(output.start, output.rows) for array in arrays]


def copied(memory: pa.Buffer) -> pa.Buffer:
    copy = pa.allocate_buffer(memory.size)
    ctypes.memmove(copy.address, memory.address, memory.size)
    return copy
