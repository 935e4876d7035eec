"""What stages keep for later. It may be spilled at any time, until a job is given it to read."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from pelton.execution.concatenate import Concatenate, concatenated_shape
from pelton.execution.materialize import CollectedReader, Piece
from pelton.execution.rows import Rows
from pelton.execution.task import PipelineJob
from pelton.io.table import Reader
from pelton.memory.reservation import Reservation
from pelton.memory.spillable import Pin, Spillable
from pelton.planner.logical.expressions import Column
from pelton.planner.physical.pipelines import Columns, Sink
from pelton.scheduler.reorder import Output
from pelton.scheduler.scheduler import Scheduler
from pelton.scheduler.task_group import TaskGroup, complete

# Copying a row, or clearing its slots, costs this much of what a pipeline spends on one.
COPY_SHARE = 0.2
# Of free memory: the most that one sort or one join's build holds, or else each of its parts.
WHOLE_SHARE, PART_SHARE = 0.5, 0.3
# And the most of a job's input that stays in memory, for a pipeline and for a mere copy.
_READ_SHARE, _COPIED_SHARE = 0.5, 0.8

Reading = tuple[Reader, list[Reservation]]


class Chunk(NamedTuple):
    """Some of the rows of a `value`, which is a named tuple whose `block` was once somewhere in `home`."""

    value: Any
    home: Spillable
    start: int
    rows: int


def offered(scheduler: Scheduler, reservation: Reservation) -> Spillable:
    home = reservation.spillable if isinstance(reservation, Pin) else Spillable(reservation, scheduler.disk)
    scheduler.pool.arena.offers.add(home)
    return home


def keep(scheduler: Scheduler, outputs: list[Output]) -> list[Chunk]:
    """Empties `outputs`, whose reservations would pin their memory."""
    kept = [Chunk(output.value, offered(scheduler, output.reservation), 0, output.rows) for output in outputs]
    outputs.clear()
    return kept


def keep_rows(scheduler: Scheduler, stored: Rows, reservation: Reservation) -> Chunk:
    return Chunk(stored, offered(scheduler, reservation), 0, stored.shape.rows)


def readable(
    scheduler: Scheduler, kept: Sequence[Chunk], share: float = _READ_SHARE
) -> tuple[list[Any], list[Reservation]]:
    """The values as they lie now, in memory or on disk, and what holds them there."""
    room, pins = scheduler.free_bytes() * share, {}
    for home in dict.fromkeys(each.home for each in kept):
        if home.is_idle and home.size > room:
            home.spill()
        room -= home.size * home.is_idle
        pins[home] = home.pin()
    return [_placed(each.value, pins[each.home]) for each in kept], list(pins.values())


def _placed(value: Any, pin: Pin) -> Any:
    was, now = value.block, pin.block
    return (
        value
        if (was.segment, was.reservation) == (now.segment, now.reservation)
        else value._replace(block=pin.locate(was))
    )


def collected(
    scheduler: Scheduler,
    kept: Sequence[Chunk],
    columns: Columns,
    positions: Sequence[int] | None = None,
    numbers: Column | None = None,
) -> tuple[CollectedReader, list[Reservation]]:
    values, reservations = readable(scheduler, kept)
    pieces = [
        Piece(Rows(value.block, value.shape), each.start, each.rows)
        for value, each in zip(values, kept, strict=True)
    ]
    return CollectedReader(
        columns, range(len(columns)) if positions is None else positions, pieces, numbers
    ), reservations


def pouring(scheduler: Scheduler, reading: Reading, sink: Sink) -> Iterator[list[Output]]:
    """What a sink makes of a reader's rows, in their order."""
    reader, reservations = reading
    runners = scheduler.runners(reader.splits, reader.rows, is_auxiliary=True)
    return TaskGroup(scheduler, PipelineJob(reader, (), sink), runners, reservations).rounds()


def keep_all(scheduler: Scheduler, rounds: Iterable[list[Output]]) -> list[Chunk]:
    return [each for outputs in rounds for each in keep(scheduler, outputs)]


def drained(scheduler: Scheduler, reading: Reading, sink: Sink) -> list[Chunk]:
    return keep_all(scheduler, pouring(scheduler, reading, sink))


def as_one(scheduler: Scheduler, chunks: Sequence[Chunk], columns: Columns) -> tuple[Rows, Reservation]:
    """Whole chunks of rows, end to end in memory."""
    if len(chunks) == 1:
        pin, only = chunks[0].home.load(scheduler.reserve), chunks[0].value
        return Rows(pin.locate(only.block), only.shape), pin
    types = [column.type for column in columns]
    shape = concatenated_shape([chunk.value.shape for chunk in chunks], types)
    reservation = scheduler.reserve(shape.size)
    stored, (values, reservations) = (
        Rows(reservation.block, shape),
        readable(scheduler, chunks, _COPIED_SHARE),
    )
    job = Concatenate([Rows(value.block, value.shape) for value in values], types, stored)
    complete(scheduler, job, shape.rows * COPY_SHARE, [reservation, *reservations])
    return stored, reservation


def concatenate(
    scheduler: Scheduler, parts: Sequence[tuple[Rows, Reservation]], columns: Columns
) -> tuple[Rows, Reservation]:
    return as_one(scheduler, [keep_rows(scheduler, *part) for part in parts], columns)


def bytes_of(kept: Sequence[Chunk]) -> int:
    return sum(each.value.block.size for each in kept)
