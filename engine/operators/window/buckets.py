"""Stores a large window's rows by a hash of their partition, so that each bucket sorts in the CPU's cache.

    rows     the chunks end to end, as in any `Rows`, but each in the order of its rows' buckets
    starts   for each chunk, the row at which each bucket starts and then its end, in 32 bits

The rows of one bucket, and so of one partition, keep their order.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from pelton.execution.chunks import COPIED_SHARE, Chunk, readable
from pelton.execution.concatenate import concatenated_shape
from pelton.execution.rows import Rows
from pelton.kernels.compiler.memory import U32
from pelton.kernels.evaluator.projection import Projection
from pelton.kernels.keys.packing import KeyLayout, comparable
from pelton.kernels.operators.window import bucketing
from pelton.kernels.vectors.buffers import aligned
from pelton.kernels.vectors.vector import Batch, Selection, Vector
from pelton.memory.reservation import Reservation
from pelton.planner.common.frozen import frozen
from pelton.planner.physical.pipelines import Sort
from pelton.scheduler.scheduler import Scheduler
from pelton.scheduler.task import Task
from pelton.scheduler.task_group import TaskGroup, complete

_ROWS_PER_BUCKET = 1 << 16
_FEWEST_BUCKETS, _MOST_BUCKETS = 8, 1024
# With fewer of a bucket's rows in each chunk, they would hardly share a line of the cache.
_LEAST_ADJACENT_ROWS = 16


class Buckets(NamedTuple):
    total: int
    chunks: int

    @staticmethod
    def of(scheduler: Scheduler, sink: Sort, chunks: Sequence[Chunk]) -> "Buckets | None":
        """The buckets for these rows, if they are worth having. One chunk tells how partitions lie."""
        rows = sum(chunk.rows for chunk in chunks)
        adjacent = rows // max(len(chunks), 1) // _LEAST_ADJACENT_ROWS
        total = min(rows // _ROWS_PER_BUCKET, adjacent, _MOST_BUCKETS)
        if total < _FEWEST_BUCKETS or not sink.groups:
            return None
        (sample,), held = readable(scheduler, [max(chunks, key=lambda chunk: chunk.rows)])
        job = _Probe(Rows(sample.block, sample.shape), sink)
        (is_scattered,) = TaskGroup(scheduler, job, scheduler.runners(1, 0), held).outputs()
        return Buckets(total, len(chunks)) if is_scattered.value else None

    def offset(self, stored: Rows, chunk: int) -> int:
        """Where a chunk's starts lie in the block."""
        return aligned(stored.shape.size) + U32.width * (self.total + 1) * chunk

    def rows_in(self, bucket: int, stored: Rows, task: Task) -> Selection:
        starts = task.address(stored.block) + self.offset(stored, 0)
        return bucketing.rows_in(bucket, starts, self.total, self.chunks)

    def store(self, scheduler: Scheduler, sink: Sort, chunks: Sequence[Chunk]) -> tuple[Rows, Reservation]:
        shape = concatenated_shape([chunk.value.shape for chunk in chunks], [c.type for c in sink.columns])
        reservation = scheduler.reserve(aligned(shape.size) + U32.width * (self.total + 1) * self.chunks)
        stored, (values, held) = Rows(reservation.block, shape), readable(scheduler, chunks, COPIED_SHARE)
        job = _Divide([Rows(value.block, value.shape) for value in values], sink, self, stored)
        complete(scheduler, job, shape.rows, [reservation, *held])
        return stored, reservation


@frozen
class _Divide:
    chunks: Sequence[Rows]
    sink: Sort
    buckets: Buckets
    target: Rows

    @property
    def splits(self) -> int:
        return len(self.chunks)

    def run(self, task: Task) -> Iterator[None]:
        firsts = list(accumulate((chunk.shape.rows for chunk in self.chunks), initial=0))
        heap_starts = list(accumulate((chunk.shape.heap_bytes for chunk in self.chunks), initial=0))
        for split in task.splits():
            (vectors, hashes), first = _hashed(self.chunks[split], self.sink, task), firsts[split]
            starts = task.address(self.target.block) + self.buckets.offset(self.target, split)
            divided = bucketing.divided(vectors, hashes, self.buckets.total, first, starts)
            self.target.write(divided, first, heap_starts[split], task)
            del vectors, hashes, divided
            yield


@frozen
class _Probe:
    """Emits whether a chunk's partitions are many and mingled. Otherwise a sort reads them nearly in turn."""

    chunk: Rows
    sink: Sort
    splits: int = 1

    def run(self, task: Task) -> Iterator[None]:
        for _ in task.splits():
            hashes = _hashed(self.chunk, self.sink, task)[1]
            task.emit(bucketing.is_scattered(hashes, self.chunk.shape.rows), 1, task.output_block(1))
            yield


def _hashed(chunk: Rows, sink: Sort, task: Task) -> tuple[list[Vector], int]:
    """A chunk's columns, and the hash of each row's partition."""
    columns, rows = sink.columns, chunk.shape.rows
    values = task.remembered(
        sink, lambda: Projection([comparable(key) for key, _ in sink.keys[: sink.groups]])
    )
    vectors = chunk.vectors(range(len(columns)), [column.type for column in columns], task)
    keys = [
        key.flat() for key in values(Batch(rows, {c.id: v for c, v in zip(columns, vectors, strict=True)}))
    ]
    layout = KeyLayout([key.type for key in keys], [False] * len(keys))  # NULL may share a bucket with zero.
    return vectors, layout.hashes(layout.pack(keys, rows, zero_nulls=True), rows)
