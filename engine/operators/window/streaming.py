"""Windows over rows in the order that they come, computed an increment of the stage below at a time.

Each chunk is a split. It is told how many rows came before it, borrows a margin of its neighbours' rows, and
for a running aggregate starts from the state of all earlier rows, which one task has worked out in advance.
"""

import ctypes
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from pelton.execution.buffering import BufferedResult, OnDemandResult
from pelton.execution.chunks import Chunk, ChunkReader, read_chunks
from pelton.execution.protocols import StageResult
from pelton.execution.reader import Reader, Reading, spans
from pelton.kernels.compiler.memory import I64
from pelton.kernels.operators.aggregate.runs import PARTITIONS
from pelton.kernels.operators.aggregate.sections import Section
from pelton.kernels.operators.window.aggregates import WindowAggregate
from pelton.kernels.operators.window.merging import Merger, Summaries
from pelton.kernels.operators.window.partitions import Partitions
from pelton.kernels.vectors import moves
from pelton.kernels.vectors.buffers import allocate, zeroed, zeros
from pelton.kernels.vectors.vector import AnyVector, Batch, Selection, Vector, concatenated
from pelton.memory.mapping import Block
from pelton.operators.aggregate.partial import emit_run, open_runs
from pelton.operators.window.reader import evaluator
from pelton.operators.window.streamed_partition import as_aggregate
from pelton.planner.logical.expressions import Column, references
from pelton.planner.logical.frames import Side, Streaming, Unit, WindowCall
from pelton.planner.physical import pipelines as p
from pelton.planner.types import BIGINT
from pelton.scheduler.reorder import Output
from pelton.scheduler.scheduler import Scheduler
from pelton.scheduler.task import Task
from pelton.scheduler.task_group import TaskGroup


class StreamingRows(StageResult[p.ReadWindows]):
    def __init__(
        self, scheduler: Scheduler, columns: p.Columns, rows: BufferedResult | OnDemandResult
    ) -> None:
        self._scheduler, self._columns, self._rows = scheduler, columns, rows

    def flush(self) -> bool:
        return self._rows.flush()

    def expect_readers(self, count: int) -> None:
        self._rows.expect_readers(count)

    def close(self) -> None:
        self._rows.close()

    def readings(self, source: p.ReadWindows) -> Iterator[Reading]:
        """Yield a reader of the chunks whose margins have come. Of those before, only a margin is kept."""
        margin, running = _margin(source), _running(source)
        chunks: list[Chunk] = []
        states: list[Output] = []
        done = rows_dropped = 0
        for new, is_last in self._increments():
            chunks += new
            starts = list(accumulate((chunk.rows for chunk in chunks), initial=0))
            own = range(done, max(bisect_right(starts, starts[-1] - margin * (not is_last)) - 1, done))
            reader, held = read_chunks(self._scheduler, chunks, self._columns)
            if running and own:
                carried = states[-len(running) :]
                job = _Summarize(reader, own, list(running.values()), [each.value.block for each in carried])
                pinned = held + [each.reservation for each in carried]
                states = TaskGroup(
                    self._scheduler, job, self._scheduler.runners(1, reader.rows), pinned
                ).outputs()
                del job, pinned, carried
            blocks = [each.value.block for each in states]
            yield (
                _Reader(source, reader, own, rows_dropped, blocks),
                held + [each.reservation for each in states],
            )
            dropped = max(bisect_left(starts, starts[own.stop] - margin + 1) - 1, 0)
            chunks, done, rows_dropped = chunks[dropped:], own.stop - dropped, rows_dropped + starts[dropped]
            del reader, held, new

    def _increments(self) -> Iterator[tuple[list[Chunk], bool]]:
        yield from ((new, False) for _, new in self._rows.increments())
        yield [], True


def _margin(source: p.ReadWindows) -> int:
    return int(max((call.reach for _, call in source.calls if call.streaming is Streaming.NEARBY), default=0))


def _running(source: p.ReadWindows) -> dict[Column, WindowCall]:
    """Find the calls that need the state of all the rows before."""
    return {
        column: replace(as_aggregate(call), unit=Unit.ROWS, sides=(Side.PRECEDING, Side.CURRENT))
        for column, call in source.calls
        if call.streaming is Streaming.RUNNING
    }


def _aggregate(call: WindowCall) -> WindowAggregate:
    assert call.aggregate
    return WindowAggregate(call, call.aggregate)


def _stored_state(merger: Merger, block: Block, task: Task) -> Summaries:
    """Read a state. Its texts stay in the block."""
    copied = Section(open_runs([block], merger.layout, task), range(PARTITIONS)).copy(range(1))
    return Summaries(copied.rows, copied.total)


@dataclass
class _Summarize:
    """Emits each call's state before each of the `own` chunks and after the last, from the `carried` ones."""

    chunks: ChunkReader
    own: range
    calls: Sequence[WindowCall]
    carried: Sequence[Block]
    splits: int = 1

    def run(self, task: Task) -> Iterator[None]:
        for _ in task.splits():
            mergers = [_aggregate(call).merger for call in self.calls]
            tables = [merger.summaries(1) for merger in mergers]
            for merger, table, block in zip(mergers, tables, self.carried, strict=False):
                merger.start_from(table, _stored_state(merger, block, task))
            for number in [*self.own, None]:
                chunk = None if number is None else self.chunks.whole(number, task)
                for merger, table in zip(mergers, tables, strict=True):
                    emit_run(table, 0, 0, task)
                    if chunk:
                        merger.summarize(chunk, table, Selection(zeros(4 * chunk.rows), chunk.rows))
                yield


@dataclass
class _Reader(Reader):
    source: p.ReadWindows
    chunks: ChunkReader
    own: range
    rows_before: int
    states: Sequence[Block]

    def __post_init__(self) -> None:
        self._starts = starts = list(accumulate((each.rows for each in self.chunks.ranges), initial=0))
        self.splits, self.rows = len(self.own), starts[self.own.stop] - starts[self.own.start]
        self._margin, self._running = _margin(self.source), _running(self.source)
        self._nearby = [call for _, call in self.source.calls if call.streaming is Streaming.NEARBY]

    def read(self, split: int, task: Task) -> Iterator[Batch]:
        number, running = self.own[split], self._running
        chunk, start = self.chunks.whole(number, task), self._starts[number]
        output = Batch(
            chunk.rows, {c.id: chunk.columns[c.id] for c in self.source.columns if c.id in chunk.columns}
        )
        first = max(start - self._margin, 0)
        alone, widened = _partition(chunk), self._nearby and self._with_margins(number, first, task)
        evaluators = task.remembered(
            self, lambda: {c: evaluator(running.get(c, call)) for c, call in self.source.calls}
        )
        for column, call in self.source.calls:
            evaluate = evaluators[column]
            result: AnyVector
            if call.streaming is Streaming.NUMBERED:
                result = Vector(BIGINT, chunk.rows, allocate(8 * chunk.rows))
                moves.count_up.of(I64)(result.data, self.rows_before + start + 1, 1, chunk.rows)
            elif call.streaming is Streaming.NEARBY and widened:
                result = evaluate(widened).slice(start - first, chunk.rows)
            else:
                if isinstance(evaluate, WindowAggregate):
                    block = self.states[split * len(running) + list(running).index(column)]
                    evaluate.merger.outside = _stored_state(evaluate.merger, block, task), None
                result = evaluate(alone)
            output.columns[column.id] = result
        for span in spans(output.rows, task):
            yield output.slice(*span)

    def _with_margins(self, number: int, first: int, task: Task) -> Partitions:
        starts = self._starts
        end = min(starts[number + 1] + self._margin, starts[-1])
        parts = []
        for at in range(bisect_right(starts, first) - 1, bisect_left(starts, end)):
            skipped = max(first - starts[at], 0)
            rows = min(end, starts[at + 1]) - starts[at] - skipped
            parts.append(self.chunks.whole(at, task).slice(skipped, rows))
        columns: dict[int, AnyVector] = {
            column.id: concatenated([part.columns[column.id].flat() for part in parts])
            for column in references(self._nearby)
        }
        return _partition(Batch(end - first, columns))


def _partition(batch: Batch) -> Partitions:
    first = zeroed(batch.rows)
    ctypes.memset(first, 1, 1)
    return Partitions(Batch(batch.rows, dict(batch.columns)), first, first, None)
