"""Reads the chunks of a text file, in tasks or ahead of them, and deals with the rows that fail."""

import contextvars
import queue
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from pelton.common.stats import Tally
from pelton.execution.reader import Reader, ScanRequest, spans
from pelton.io.text.chunks import CHUNK_BYTES, Body, Chunk
from pelton.io.text.content import count_lines
from pelton.io.text.decoding import decoded
from pelton.io.text.faults import MOST_KEPT, Fault, Flaw
from pelton.kernels.compiler.memory import window
from pelton.kernels.formats.text.spellings import Spelling
from pelton.kernels.vectors.buffers import HeapBuffer
from pelton.kernels.vectors.vector import NO_ROWS, AnyVector, Batch, LazyVector, Selection, Vector
from pelton.planner.logical.expressions import Column
from pelton.scheduler.task import Task

_MOST_BUFFERED_CHUNKS = 16


class Rows:
    """A chunk, cut into `count` rows that can be asked for columns, and `flaws` for those that can't."""

    chunk: Chunk
    count: int
    flaws: list[Flaw]

    def rows_before(self, position: int) -> int:
        raise NotImplementedError

    def column(
        self, position: int, start: int, rows: int, task: Task
    ) -> tuple[Vector, Iterator[tuple[int, Flaw]]]:
        """Some rows of the file's column, and the flaws of those that fail, counted from `start`."""
        raise NotImplementedError

    def lazy_column(
        self, position: int, start: int, rows: int, task: Task, read: Callable[[], Vector]
    ) -> AnyVector:
        """What `read` gives, which raises for a flaw. A format may leave nested parts unread."""
        return read()

    def verbatim(self, position: int, start: int, rows: int) -> Vector:
        """Return some rows of a column as the file spells them, where the format keeps that."""
        raise NotImplementedError


class Parser:
    """What a format needs to read one file. Those that are alike share one. It travels to workers."""

    spellings: Sequence[Spelling]
    ignores_errors: bool

    def rows_of(self, chunk: Chunk, positions: Sequence[int]) -> Iterator[Rows]:
        raise NotImplementedError


class Wanted(NamedTuple):
    body: Body
    parser: Parser
    columns: Sequence[Column]
    positions: Sequence[int]

    def batches(self, chunks: Iterable[Chunk], task: Task) -> Iterator[Batch]:
        is_lenient = self.parser.ignores_errors
        for chunk in chunks:
            if self.body.content.is_seekable:
                task.stats.record(bytes_scanned=chunk.size)
            positions = range(len(self.parser.spellings)) if is_lenient else self.positions
            for rows in self.parser.rows_of(chunk, positions):
                yield from self._without_flaws(rows, task) if is_lenient else self._up_to_flaw(rows, task)
            yield NO_ROWS

    def _up_to_flaw(self, rows: Rows, task: Task) -> Iterator[Batch]:
        first = min(rows.flaws, default=None)
        for start, count in spans(rows.rows_before(first.start) if first else rows.count, task):
            task.stats.record(rows_scanned=count)
            yield self._batch(rows, start, count, partial(self._column, rows, start, count, task))
        if first:
            raise self._faults(rows.chunk, [first])[0].error()

    def _batch(self, rows: Rows, start: int, count: int, values: Callable[[int], AnyVector]) -> Batch:
        """Make a batch, in which a column that isn't of its position's type is as the file spells it."""
        spellings, texts = self.parser.spellings, partial(rows.verbatim, start=start, rows=count)
        wanted = zip(self.columns, self.positions, strict=True)
        reads = {c.id: partial(values if c.type is spellings[at].type else texts, at) for c, at in wanted}
        return Batch(count, {id: LazyVector(read) for id, read in reads.items()})

    def _column(self, rows: Rows, start: int, count: int, task: Task, position: int) -> AnyVector:
        def read() -> Vector:
            vector, flaws = rows.column(position, start, count, task)
            for _, flaw in flaws:
                raise self._faults(rows.chunk, [flaw])[0].error()
            return vector

        return rows.lazy_column(position, start, count, task, read)

    def _without_flaws(self, rows: Rows, task: Task) -> Iterator[Batch]:
        """Yield the sound rows. Every column is checked, so that which they are is the same in any query."""
        pending, wanted = sorted(rows.flaws, reverse=True), set(self.positions)
        for start, count in spans(rows.count, task):
            vectors, failed = dict[int, Vector](), dict[int, Flaw]()
            for position in reversed(range(len(self.parser.spellings))):
                vector, flaws = rows.column(position, start, count, task)
                failed.update(flaws)
                if position in wanted:
                    vectors[position] = vector
            batch, passed = self._batch(rows, start, count, vectors.__getitem__), list(failed.values())
            while pending and rows.rows_before(pending[-1].start) < start + count:
                passed.append(pending.pop())
            self._reject(rows.chunk, passed, task)
            task.stats.record(rows_scanned=count - len(failed))
            yield batch.take(_others(failed, count)) if failed else batch
        self._reject(rows.chunk, pending, task)

    def _reject(self, chunk: Chunk, flaws: Sequence[Flaw], task: Task) -> None:
        if flaws:
            kept = sorted(flaws)[: max(MOST_KEPT - task.rejects_kept, 0)]
            task.reject(len(flaws), self._faults(chunk, kept))

    def _faults(self, chunk: Chunk, flaws: Sequence[Flaw]) -> list[Fault]:
        faults, position, lines = [], 0, 0
        for start, end, kind, problem, column, remedy in flaws:
            position, lines = start, lines + count_lines(chunk.text(position, start))
            row = decoded(chunk.text(start, end))
            faults.append(Fault(self.body.content, chunk.offset, lines, kind, problem, row, column, remedy))
        return faults


def _others(rows: Iterable[int], count: int) -> Selection:
    mask = HeapBuffer.of(count)
    flags = window(mask, count)
    for row in rows:
        flags[row] = 1
    return Selection.where(mask, 0, count, wanted=False)


class _TextReader(Reader):
    wanted: Wanted

    def origin(self, split: int) -> str:
        return f'"{self.wanted.body.content.file.path}"'


class RangeReader(_TextReader):
    """Each task reads its own range of the file."""

    def __init__(self, wanted: Wanted, splits: int, rows: float) -> None:
        self.wanted, self.splits, self.rows = wanted, splits, rows
        self.is_local = not wanted.body.content.file.is_sendable

    def read(self, split: int, task: Task) -> Iterator[Batch]:
        body = self.wanted.body
        start, end = (
            body.start + (body.limit - body.start) * at // self.splits if 0 < at < self.splits else None
            for at in (split, split + 1)
        )
        if not body.content.is_seekable:
            task.stats.record(bytes_scanned=body.content.file.size)
        return self.wanted.batches(body.chunks(start, end), task)


class _BufferedReader(_TextReader):
    is_local = True

    def __init__(self, wanted: Wanted, chunks: Sequence[Chunk], row_bytes: float) -> None:
        self.wanted, self._chunks = wanted, chunks
        self.splits, self.rows = len(chunks), sum(chunk.size for chunk in chunks) / row_bytes

    def read(self, split: int, task: Task) -> Iterator[Batch]:
        return self.wanted.batches([self._chunks[split]], task)


def read_ahead(
    wanted: Wanted, row_bytes: float, request: ScanRequest, stats: Tally, context: contextvars.Context
) -> Iterator[Reader]:
    """Read a file that can't be split. A thread cuts the next chunks while tasks parse these."""
    most = max(min(_MOST_BUFFERED_CHUNKS, request.ahead_bytes // CHUNK_BYTES), 2 * request.workers)
    ahead: queue.Queue[Chunk | Exception] = queue.Queue(most)
    is_dropped = threading.Event()

    def cut() -> None:
        try:
            for chunk in wanted.body.chunks():
                ahead.put(chunk)
                if is_dropped.is_set():
                    return
        except Exception as error:
            ahead.put(error)

    if not wanted.body.content.is_seekable:
        stats.record(bytes_scanned=wanted.body.content.file.size)
    threading.Thread(target=context.run, args=(cut,), name="pelton-reading", daemon=True).start()
    try:
        held: list[Chunk] = []
        size = 1  # The first buffer is small, in case a LIMIT needs no more.
        while True:
            item = ahead.get()
            held += [item] if isinstance(item, Chunk) else []
            has_ended = not isinstance(item, Chunk) or item.is_last
            if len(held) == size or has_ended:
                stats.record(splits_total=len(held))
                yield _BufferedReader(wanted, held, row_bytes)
                held, size = [], min(4 * size, most)
            if isinstance(item, Exception):
                raise item
            if has_ended:
                return
    finally:
        is_dropped.set()
        with suppress(queue.Empty):
            while True:
                ahead.get_nowait()
