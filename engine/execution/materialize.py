"""Sinks that keep rows as they come: for later stages, or in Arrow's layout for the caller."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from pelton.execution.rows import Rows
from pelton.io.table import Reader, spans
from pelton.kernels.arrow.layout import ArrowColumn, ArrowLayout, TooMuchTextError
from pelton.kernels.compiler.memory import I64
from pelton.kernels.vectors import moves
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.vector import Batch, Vector
from pelton.memory.mapping import Block
from pelton.planner.logical.expressions import Column
from pelton.planner.physical.pipelines import Columns
from pelton.planner.types import BIGINT
from pelton.scheduler.task import Task

_BYTES_BETWEEN_REPORTS = 4 << 20

# Delivered rows of this size have a reservation to themselves, so that the caller can be given it.
OWN_RESERVATION_BYTES = 1 << 20


class Consumer:
    """A sink's part in one task."""

    def consume(self, batch: Batch) -> None:
        raise NotImplementedError

    def end_split(self) -> None:
        """The task has no more rows of its current split."""

    def finish(self) -> None:
        """The task has no more rows."""


class Collecting(Consumer):
    def __init__(self, columns: Columns, task: Task) -> None:
        self._columns, self._task = columns, task

    def consume(self, batch: Batch) -> None:
        rows = Rows.store(self._vectors(batch), batch.rows, self._task)
        self._task.emit(rows, batch.rows, rows.block)

    def _vectors(self, batch: Batch) -> list[Vector]:
        return [batch.columns[column.id].flat() for column in self._columns]


class ArrowRows(NamedTuple):
    """On a cluster, `target` is the task that they are for."""

    block: Block
    columns: tuple[ArrowColumn, ...]
    target: int


class Delivering(Collecting):
    _unreported_bytes = 0

    def consume(self, batch: Batch) -> None:
        self._deliver(self._vectors(batch), batch.rows)

    def _deliver(self, vectors: list[Vector], rows: int, target: int = 0) -> None:
        try:
            layout = ArrowLayout(vectors)
        except TooMuchTextError:
            if rows == 1:
                raise
            for start, length in ((0, rows // 2), (rows // 2, rows - rows // 2)):
                self._deliver([vector.slice(start, length) for vector in vectors], length, target)
            return
        task = self._task
        block = task.output_block(layout.size, alone=layout.size >= OWN_RESERVATION_BYTES)
        task.emit(ArrowRows(block, layout.write(task.address(block)), target), rows, block)
        self._unreported_bytes += layout.size
        if self._unreported_bytes >= _BYTES_BETWEEN_REPORTS:
            task.wants_pause, self._unreported_bytes = True, 0


class Piece(NamedTuple):
    """The part of some stored rows that a LIMIT has left."""

    stored: Rows
    start: int
    rows: int


@dataclass
class CollectedReader(Reader):
    """`positions` are those of the `columns` among the stored ones. `numbers` counts the rows from 0."""

    columns: Columns
    positions: Sequence[int]
    pieces: Sequence[Piece]
    numbers: Column | None = None

    def __post_init__(self) -> None:
        self._starts = list(accumulate((piece.rows for piece in self.pieces), initial=0))
        self.splits, self.rows = len(self.pieces), self._starts[-1]

    def read(self, split: int, task: Task) -> Iterator[Batch]:
        whole = self.whole(split, task)
        for start, length in spans(whole.rows, task):
            batch = whole if length == whole.rows else whole.slice(start, length)
            if self.numbers:
                batch.columns[self.numbers.id] = numbers = Vector(BIGINT, length, allocate(8 * length))
                moves.count_up.of(I64)(numbers.data, self._starts[split] + start, 1, length)
            yield batch

    def whole(self, split: int, task: Task) -> Batch:
        stored, first, rows = self.pieces[split]
        vectors = stored.vectors(self.positions, [column.type for column in self.columns], task)
        return Batch(rows, {c.id: v.slice(first, rows) for c, v in zip(self.columns, vectors, strict=True)})
