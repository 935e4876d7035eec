"""Small rounds of a recursion, one after another in one task: its sink hands each round back to its reader.

Only whole rounds are emitted. One that doesn't fit is dropped, and left to the ordinary stages. So is the
first if the pipeline is broken, since the reader and the sink are then in different tasks.
"""

import ctypes
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import cast

from pelton.execution.buffering import BufferedResult
from pelton.execution.chunks import Chunk, ChunkReader, bytes_of, read_chunks
from pelton.execution.materialize import LocalMaterialize, Materialize
from pelton.execution.protocols import LocalSink, Repeat
from pelton.execution.reader import Reader, Reading
from pelton.execution.rows import Rows, heap_bytes_of
from pelton.kernels.operators.aggregate.seen import SeenRows
from pelton.kernels.vectors import moves
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.vector import Batch, Vector
from pelton.planner.physical import pipelines as p
from pelton.scheduler.reorder import Output
from pelton.scheduler.scheduler import Scheduler
from pelton.scheduler.task import Task

_SMALL_ROUND_ROWS = 2048
_MOST_HELD_ROWS, _MOST_HELD_BYTES = 4 * _SMALL_ROUND_ROWS, 1 << 18
# A set of rows can't be spilled. It takes about so much for each, beside the values, and as much to grow.
_SET_BYTES_PER_ROW, _SET_SHARE = 64, 1 / 4


def is_small(scheduler: Scheduler, last: Sequence[Chunk], history: Sequence[Chunk]) -> bool:
    set_bytes = bytes_of(history) + _SET_BYTES_PER_ROW * sum(chunk.rows for chunk in history)
    is_few = sum(chunk.rows for chunk in last) <= _SMALL_ROUND_ROWS
    return is_few and set_bytes <= scheduler.task_bytes() * _SET_SHARE


class FedRows(Rows):
    """Rows that have been the step's input already."""

    __slots__ = ()


class Feedback(Materialize):
    """The sink of one task that runs up to so many `rounds`."""

    def __init__(self, loop: p.Loop, rounds: int) -> None:
        assert loop.feedback
        self.node, self.rounds = p.Collect(loop.feedback.columns), rounds
        self._last, self._plan = loop.last, loop.feedback
        # The reader sets this, which it can since it stays in this process.
        self.has_run_a_round = False

    def outputs(
        self, scheduler: Scheduler, repeat: Repeat, last: list[Chunk], history: list[Chunk]
    ) -> list[Output]:
        def read(source: p.ReadStage, _: list[Chunk], chunks: list[Chunk]) -> Reading:
            first, held = read_chunks(scheduler, chunks, source.columns, source.positions)
            earlier, also_held = read_chunks(scheduler, history, self.node.columns)
            return _RoundsReader(first, earlier, self), held + also_held

        with closing(repeat(self._plan.stage, {self._last: BufferedResult(last, read)}, self)) as stream:
            return [output for outputs in stream for output in outputs]

    def start(self, task: Task, expected_rows: float) -> LocalSink:
        return task.remembered(self, partial(_HeldRounds, self._plan, task))


@dataclass
class _RoundsReader(Reader):
    first: ChunkReader
    history: ChunkReader
    sink: Feedback

    splits, is_local = 1, True

    def __post_init__(self) -> None:
        self.rows = self.first.rows

    def read(self, split: int, task: Task) -> Iterator[Batch]:
        if not (held := task.remembered(self.sink, lambda: cast(_HeldRounds | None, None))):
            return
        if held.seen:
            for batch in _batches(self.history, task):
                held.seen.add(batch)
        yield from _batches(self.first, task)
        wanted = [(c.id, at) for c, at in zip(self.first.columns, self.first.positions, strict=True)]
        for rounds_left in reversed(range(self.sink.rounds)):
            if held.is_full:
                return
            self.sink.has_run_a_round = True
            held.latest = latest = range(held.latest.stop, held.rows)
            if not (rounds_left and 0 < (rows := len(latest)) <= min(_SMALL_ROUND_ROWS, task.batch_rows)):
                return
            yield Batch(rows, {id: held.vectors[at].slice(latest.start, rows) for id, at in wanted})


def _batches(reader: Reader, task: Task) -> Iterator[Batch]:
    return (batch for split in range(reader.splits) for batch in reader.read(split, task))


class _HeldRounds(LocalMaterialize):
    """Copies of the rounds' rows, end to end. `latest` is the last whole round."""

    def __init__(self, plan: p.Feedback, task: Task) -> None:
        super().__init__(columns := plan.columns, task)
        most_bytes = min(_MOST_HELD_BYTES, task.share // 8)
        self._room = min(_MOST_HELD_ROWS, most_bytes // sum((each.type.width for each in columns), 1))
        self._has_texts = any(each.type.is_text for each in columns)
        heap = self._heap_free = allocate(most_bytes) if self._has_texts else 0
        self._heap_end = heap + most_bytes
        self.vectors = [
            Vector(each.type, self._room, allocate(self._room * each.type.width), owner=heap)
            for each in columns
        ]
        self.seen = SeenRows(columns) if plan.drops_repeats else None
        self.rows, self.latest, self.is_full = 0, range(0), False

    def consume(self, batch: Batch) -> None:
        if self.is_full or not (batch := batch.keep(self.seen.add(batch)) if self.seen else batch).rows:
            return
        vectors = self._vectors(batch)
        self.is_full = batch.rows > self._room - self.rows or (
            self._has_texts and heap_bytes_of(vectors, batch.rows) > self._heap_end - self._heap_free
        )
        if not self.is_full:
            self._hold(vectors, batch.rows)

    def finish(self) -> None:
        for kind, span in ((FedRows, range(self.latest.start)), (Rows, self.latest)):
            if rows := len(span):
                stored = Rows.store([each.slice(span.start, rows) for each in self.vectors], rows, self._task)
                self._task.emit(kind(*stored), rows, stored.block)

    def _hold(self, vectors: Sequence[Vector], rows: int) -> None:
        start = self.rows
        for vector, held in zip(vectors, self.vectors, strict=True):
            width = held.type.width
            if vector.valid and not held.valid:
                held.valid = allocate(self._room)
                ctypes.memset(held.valid, 1, start)
            vector.copy_to(data := held.data + start * width, held.valid and held.valid + start)
            if held.type.is_text:
                self._heap_free = moves.copy_texts(data, width, rows, 0, self._heap_free, 0)
        self.rows += rows
