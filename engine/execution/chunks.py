"""The chunks that stages keep for later. A chunk may be spilled at any time, until a job is to read it."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

from pelton.execution.concatenate import Concatenate, concatenated_shape
from pelton.execution.reader import Reader, spans
from pelton.execution.rows import RowRange, Rows
from pelton.kernels.compiler.memory import I64
from pelton.kernels.vectors import moves
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.vector import Batch, Vector
from pelton.memory.reservation import Reservation
from pelton.memory.spillable import Pin, Spillable
from pelton.planner.logical.expressions import Column
from pelton.planner.physical.pipelines import Columns
from pelton.planner.types import BIGINT
from pelton.scheduler.reorder import Output, OutputStream
from pelton.scheduler.scheduler import Scheduler
from pelton.scheduler.task import Task
from pelton.scheduler.task_group import complete

# Copying a row, or clearing its slots, costs this much of what a pipeline spends on one.
COPY_SHARE = 0.2
# Of free memory: the most that one sort or one join's build holds, or else each of its parts.
WHOLE_SHARE, PART_SHARE = 0.5, 0.3
# And the most of a job's input that stays in memory, for a pipeline and for a mere copy.
_READ_SHARE, COPIED_SHARE = 0.5, 0.8


class Chunk(NamedTuple):
    """Some rows of an emitted `value`: a named tuple whose `block` was once somewhere in `spillable`."""

    value: Any
    spillable: Spillable
    start: int
    rows: int


def offered(scheduler: Scheduler, reservation: Reservation) -> Spillable:
    spillable = (
        reservation.spillable if isinstance(reservation, Pin) else Spillable(reservation, scheduler.disk)
    )
    spillable.on_spill = spillable.on_spill or partial(scheduler.meter.count_spill, scheduler.meter.part)
    scheduler.pool.arena.offers.add(spillable)
    return spillable


def keep(scheduler: Scheduler, outputs: list[Output]) -> list[Chunk]:
    """Turn outputs into chunks. This empties `outputs`, whose reservations would pin their memory."""
    chunks = [Chunk(o.value, offered(scheduler, o.reservation), o.start, o.rows) for o in outputs]
    outputs.clear()
    return chunks


def keep_rows(scheduler: Scheduler, stored: Rows, reservation: Reservation) -> Chunk:
    return Chunk(stored, offered(scheduler, reservation), 0, stored.shape.rows)


def readable(
    scheduler: Scheduler, chunks: Sequence[Chunk], share: float = _READ_SHARE
) -> tuple[list[Any], list[Reservation]]:
    """Return the values as they lie now, in memory or on disk, and what holds them there."""
    room, pins = scheduler.free_bytes() * share, {}
    for spillable in dict.fromkeys(each.spillable for each in chunks):
        if spillable.is_idle and spillable.size > room:
            spillable.spill()
        room -= spillable.size * spillable.is_idle
        pins[spillable] = spillable.pin()
    return [_placed(each.value, pins[each.spillable]) for each in chunks], list(pins.values())


def _placed(value: Any, pin: Pin) -> Any:
    was, now = value.block, pin.block
    return (
        value
        if (was.segment, was.reservation) == (now.segment, now.reservation)
        else value._replace(block=pin.locate(was))
    )


@dataclass
class ChunkReader(Reader):
    """Reads the stored columns at `positions`, a range to a split. `numbers` counts the rows from 0."""

    columns: Columns
    positions: Sequence[int]
    ranges: Sequence[RowRange]
    numbers: Column | None = None

    row_nanoseconds = 1.0

    def __post_init__(self) -> None:
        self._starts = list(accumulate((each.rows for each in self.ranges), initial=0))
        self.splits, self.rows = len(self.ranges), self._starts[-1]

    def read(self, split: int, task: Task) -> Iterator[Batch]:
        whole = self.whole(split, task)
        for start, length in spans(whole.rows, task):
            batch = whole if length == whole.rows else whole.slice(start, length)
            if self.numbers:
                batch.columns[self.numbers.id] = numbers = Vector(BIGINT, length, allocate(8 * length))
                moves.count_up.of(I64)(numbers.data, self._starts[split] + start, 1, length)
            yield batch

    def whole(self, split: int, task: Task) -> Batch:
        stored, first, rows = self.ranges[split]
        vectors = stored.vectors(self.positions, [column.type for column in self.columns], task)
        return Batch(rows, {c.id: v.slice(first, rows) for c, v in zip(self.columns, vectors, strict=True)})


def read_chunks(
    scheduler: Scheduler,
    chunks: Sequence[Chunk],
    columns: Columns,
    positions: Sequence[int] | None = None,
    numbers: Column | None = None,
) -> tuple[ChunkReader, list[Reservation]]:
    values, held = readable(scheduler, chunks)
    pairs = zip(values, chunks, strict=True)
    ranges = [RowRange(Rows(value.block, value.shape), chunk.start, chunk.rows) for value, chunk in pairs]
    return ChunkReader(
        columns, range(len(columns)) if positions is None else positions, ranges, numbers
    ), held


def keep_all(scheduler: Scheduler, stream: OutputStream) -> list[Chunk]:
    with closing(stream):
        return [each for outputs in stream for each in keep(scheduler, outputs)]


def as_one(scheduler: Scheduler, chunks: Sequence[Chunk], columns: Columns) -> tuple[Rows, Reservation]:
    """Put whole chunks of rows end to end in memory."""
    if len(chunks) == 1:
        pin, only = chunks[0].spillable.load(scheduler.reserve), chunks[0].value
        return Rows(pin.locate(only.block), only.shape), pin
    types = [column.type for column in columns]
    shape = concatenated_shape([chunk.value.shape for chunk in chunks], types)
    reservation = scheduler.reserve(shape.size)
    stored, (values, reservations) = (
        Rows(reservation.block, shape),
        readable(scheduler, chunks, COPIED_SHARE),
    )
    job = Concatenate([Rows(value.block, value.shape) for value in values], types, stored)
    complete(scheduler, job, shape.rows * COPY_SHARE, [reservation, *reservations])
    return stored, reservation


def concatenate(
    scheduler: Scheduler, parts: Sequence[tuple[Rows, Reservation]], columns: Columns
) -> tuple[Rows, Reservation]:
    return as_one(scheduler, [keep_rows(scheduler, *part) for part in parts], columns)


def bytes_of(chunks: Sequence[Chunk]) -> int:
    return sum(each.value.block.size for each in chunks)
