"""What stages keep for later. It may be spilled at any time, until a job is given it to read."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from pelton.memory.lease import Lease
from pelton.memory.rows import Rows
from pelton.memory.spillable import Pin, Spillable
from pelton.planner.expressions import Column
from pelton.planner.physical.pipelines import Columns, Sink
from pelton.runtime.job_run import JobRun, complete
from pelton.runtime.pipeline import PipelineJob
from pelton.runtime.reorder import Output
from pelton.runtime.scheduler import Scheduler
from pelton.sinks.collect import CollectedReader, Piece
from pelton.sinks.concatenate import Concatenate, concatenated_shape
from pelton.sources.reader import Reader

# Copying a row, or clearing its slots, costs this much of what a pipeline spends on one.
COPY_SHARE = 0.2
# Of free memory: the most that one sort or one join's build holds, or else each of its parts.
WHOLE_SHARE, PART_SHARE = 0.5, 0.3
# And the most of a job's input that stays in memory, for a pipeline and for a mere copy.
_READ_SHARE, _COPIED_SHARE = 0.5, 0.8

Reading = tuple[Reader, list[Lease]]


class Kept(NamedTuple):
    """Some of the rows of a `value`, which is a named tuple whose `block` was once somewhere in `home`."""

    value: Any
    home: Spillable
    start: int
    rows: int


def offered(scheduler: Scheduler, lease: Lease) -> Spillable:
    home = lease.spillable if isinstance(lease, Pin) else Spillable(lease, scheduler.disk)
    scheduler.pool.arena.offers.add(home)
    return home


def keep(scheduler: Scheduler, outputs: list[Output]) -> list[Kept]:
    """Empties `outputs`, whose leases would pin their memory."""
    kept = [Kept(output.value, offered(scheduler, output.lease), 0, output.rows) for output in outputs]
    outputs.clear()
    return kept


def keep_rows(scheduler: Scheduler, stored: Rows, lease: Lease) -> Kept:
    return Kept(stored, offered(scheduler, lease), 0, stored.shape.rows)


def readable(
    scheduler: Scheduler, kept: Sequence[Kept], share: float = _READ_SHARE
) -> tuple[list[Any], list[Lease]]:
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
        if (was.segment, was.lease) == (now.segment, now.lease)
        else value._replace(block=pin.locate(was))
    )


def collected(
    scheduler: Scheduler,
    kept: Sequence[Kept],
    columns: Columns,
    positions: Sequence[int] | None = None,
    numbers: Column | None = None,
) -> tuple[CollectedReader, list[Lease]]:
    values, leases = readable(scheduler, kept)
    pieces = [
        Piece(Rows(value.block, value.shape), each.start, each.rows)
        for value, each in zip(values, kept, strict=True)
    ]
    return CollectedReader(
        columns, range(len(columns)) if positions is None else positions, pieces, numbers
    ), leases


def pouring(scheduler: Scheduler, reading: Reading, sink: Sink) -> Iterator[list[Output]]:
    """What a sink makes of a reader's rows, in their order."""
    reader, leases = reading
    runners = scheduler.runners(reader.splits, reader.rows, is_chore=True)
    return JobRun(scheduler, PipelineJob(reader, (), sink), runners, leases).rounds()


def keep_all(scheduler: Scheduler, rounds: Iterable[list[Output]]) -> list[Kept]:
    return [each for outputs in rounds for each in keep(scheduler, outputs)]


def drained(scheduler: Scheduler, reading: Reading, sink: Sink) -> list[Kept]:
    return keep_all(scheduler, pouring(scheduler, reading, sink))


def as_one(scheduler: Scheduler, chunks: Sequence[Kept], columns: Columns) -> tuple[Rows, Lease]:
    """Whole chunks of rows, end to end in memory."""
    if len(chunks) == 1:
        pin, only = chunks[0].home.load(scheduler.lease), chunks[0].value
        return Rows(pin.locate(only.block), only.shape), pin
    types = [column.type for column in columns]
    shape = concatenated_shape([chunk.value.shape for chunk in chunks], types)
    lease = scheduler.lease(shape.size)
    stored, (values, leases) = Rows(lease.block, shape), readable(scheduler, chunks, _COPIED_SHARE)
    job = Concatenate([Rows(value.block, value.shape) for value in values], types, stored)
    complete(scheduler, job, shape.rows * COPY_SHARE, [lease, *leases])
    return stored, lease


def concatenate(
    scheduler: Scheduler, parts: Sequence[tuple[Rows, Lease]], columns: Columns
) -> tuple[Rows, Lease]:
    return as_one(scheduler, [keep_rows(scheduler, *part) for part in parts], columns)


def bytes_of(kept: Sequence[Kept]) -> int:
    return sum(each.value.block.size for each in kept)
