"""Reads a table's chunks in place, one to a split."""

import os
from collections.abc import Iterator, Sequence
from functools import partial

from pelton.execution.reader import Reader, spans
from pelton.kernels.vectors.vector import AnyVector, Batch, LazyVector
from pelton.memory.stored import ANY_PROCESS
from pelton.planner.logical.expressions import Column
from pelton.scheduler.task import Task
from pelton.tables.chunks import Chunk


class TableReader(Reader):
    """The `chunks` have just the `columns`, and each of `row_ids` is given the rows' ids."""

    is_in_place, row_nanoseconds = True, 0.0

    def __init__(self, columns: Sequence[Column], row_ids: Sequence[Column], chunks: Sequence[Chunk]) -> None:
        self._columns, self._row_ids, self._chunks = columns, row_ids, chunks
        self.splits, self.rows = len(chunks), sum(chunk.live_rows for chunk in chunks)
        self.only_counts = not columns and not row_ids
        if chunks:
            middle = chunks[len(chunks) // 2]
            self.row_bytes = middle.size // middle.rows
        senders = {each.sender for c in chunks for each in (*c.columns, c.ids, c.deleted) if each}
        self.is_local = not senders <= {ANY_PROCESS, os.getpid()}

    def read(self, split: int, task: Task) -> Iterator[Batch]:
        chunk, locate = self._chunks[split], task.address
        vectors: dict[int, AnyVector] = {
            column.id: LazyVector(partial(stored.vector, column.type, locate))
            for column, stored in zip(self._columns, chunk.columns, strict=True)
        }
        for column in self._row_ids:
            vectors[column.id] = LazyVector(
                partial(chunk.row_ids, locate), None if chunk.ids else chunk.some_ids
            )
        whole = Batch(chunk.rows, vectors)
        if live := chunk.live(locate):
            whole = whole.take(live)
        for start, rows in spans(whole.rows, task):
            task.stats.record(rows_scanned=rows, bytes_scanned=chunk.size * rows // chunk.rows)
            yield whole if rows == whole.rows else whole.slice(start, rows)
        chunk.let_go()
