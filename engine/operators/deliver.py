"""What a last stage has delivered, as Arrow arrays."""

import ctypes
from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa

from pelton.execution.limits import OutputRange
from pelton.execution.materialize import OWN_RESERVATION_BYTES
from pelton.kernels.arrow.arrays import array_in
from pelton.planner.types import SqlType


def batches_of(
    portions: Iterable[OutputRange], types: Sequence[SqlType], schema: pa.Schema, zone: str, *, lends: bool
) -> Iterator[pa.RecordBatch]:
    """It holds no portion between batches, since each pins its memory."""

    def batch_of(portion: OutputRange) -> pa.RecordBatch:
        return pa.RecordBatch.from_arrays(arrays_of(portion, types, zone, lends=lends), schema=schema)

    return map(batch_of, portions)


def arrays_of(
    portion: OutputRange, types: Sequence[SqlType], zone: str = "UTC", *, lends: bool = False
) -> list[pa.Array]:
    """If it `lends` them, they count against the memory limit until they are dropped."""
    ((block, columns, _), rows, reservation, *_), start, length = portion
    memory = pa.foreign_buffer(
        reservation.address + block.offset - reservation.block.offset, block.size, reservation
    )
    # Small results are copied out, so that holding one doesn't pin a whole slab.
    if block.size < OWN_RESERVATION_BYTES:
        memory = copied(memory)
    elif not lends:
        reservation.give_away()
    arrays = [array_in(memory, c, type, rows, zone) for c, type in zip(columns, types, strict=True)]
    return arrays if length == rows else [array.slice(start, length) for array in arrays]


def copied(memory: pa.Buffer) -> pa.Buffer:
    copy = pa.allocate_buffer(memory.size)
    ctypes.memmove(copy.address, memory.address, memory.size)
    return copy
