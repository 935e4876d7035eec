"""Window functions over one sorted partition that doesn't fit in memory. One task goes through its chunks.

A range is some chunks, with a margin of others on either side. The rows beyond it count by their number for
a rank, and by their states for an aggregate. For any other call, and any frame with a distance, the margins
grow until no frame reaches an edge. A user's window function needs none: it keeps its state from one range
to the next.

Counts and states come from a first pass, which cuts each chunk in three parts: the rows that continue a set
of peers, those of whole sets, and those of the last set. So any set that crosses chunks is a range of parts.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Generator, Iterator
from dataclasses import replace
from functools import reduce
from itertools import pairwise
from operator import or_
from typing import NamedTuple

from pelton.execution.chunks import ChunkReader
from pelton.execution.reader import Reader, spans
from pelton.kernels.compiler.memory import U32, window
from pelton.kernels.evaluator.projection import Projection
from pelton.kernels.functions.aggregate.ranks.quantiles import quantile_of
from pelton.kernels.keys.packing import comparable
from pelton.kernels.library import library
from pelton.kernels.operators.aggregate.table import GroupTable
from pelton.kernels.operators.window.aggregates import WindowAggregate
from pelton.kernels.operators.window.frames import limit_of
from pelton.kernels.operators.window.functions import counts_beyond
from pelton.kernels.operators.window.merging import Merger, Summaries
from pelton.kernels.operators.window.partitions import Beyond, Partitions
from pelton.kernels.operators.window.steps import Steps
from pelton.kernels.operators.window.ties import REACHES_FIRST, REACHES_LAST, edges_reached, first_of_ties
from pelton.kernels.vectors import moves
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.vector import NO_ROWS, Batch, Selection, Vector, concatenated
from pelton.operators.window.reader import ROWS_PER_RANGE, evaluator
from pelton.planner.logical.building import built_in_aggregate
from pelton.planner.logical.expressions import IsNull, Not, definitions
from pelton.planner.logical.frames import Exclusion, Side, Unit, WindowCall
from pelton.planner.physical.pipelines import ReadWindows, Sort
from pelton.scheduler.task import Task

_PARTS = 3
_AS_AGGREGATES = {"first_value": "first", "last_value": "last"}


class StreamedPartition(Reader):
    splits = 1

    def __init__(self, source: ReadWindows, sink: Sort, chunks: ChunkReader) -> None:
        self.source, self.sink, self.chunks, self.rows = source, sink, chunks, chunks.rows
        self.calls = {column.id: as_aggregate(call) for column, call in source.calls}
        self.definitions = definitions(self.calls.values())

    def read(self, split: int, task: Task) -> Iterator[Batch]:
        return _Walk(self, task).batches()


def as_aggregate(call: WindowCall) -> WindowCall:
    if call.name not in _AS_AGGREGATES or call.order:
        return call
    aggregate = built_in_aggregate(library(), _AS_AGGREGATES[call.name], call.arguments[0])
    present = Not(IsNull(call.arguments[0])) if call.ignores_nulls else None
    return replace(call, arguments=(replace(aggregate, filter=present),), ignores_nulls=False)


def _has_states(call: WindowCall) -> bool:
    """Whether states can stand for the rows beyond a range."""
    aggregate = call.aggregate
    return bool(aggregate and not (aggregate.distinct or quantile_of(aggregate) or call.is_volatile))


def _is_open(call: WindowCall, is_end: bool) -> bool:
    """Whether that end of the frame is the partition's or the peers', however far away."""
    return call.ends[is_end] is None and not (call.sides[is_end] is Side.CURRENT and call.unit is Unit.ROWS)


class _Outside(NamedTuple):
    """The parts on one side of a range: all of them, and those with peers of the row at its edge."""

    everything: range
    peers: range


class _Summary(NamedTuple):
    """An aggregate call, with a state for each part."""

    call: WindowCall
    merger: Merger
    states: GroupTable

    def states_on(self, side: _Outside, is_end: bool) -> Summaries | None:
        parts = side.peers if self.call.sides[is_end] is Side.CURRENT else side.everything
        first = self.states.rows + parts.start * self.states.layout.stride
        return Summaries(first, len(parts)) if parts and _is_open(self.call, is_end) else None


class _Walk:
    def __init__(self, partition: StreamedPartition, task: Task) -> None:
        self._partition, self._task, self._count = partition, task, partition.chunks.splits
        self._keys = Projection([comparable(key) for key, _ in partition.sink.keys])
        self._calls = {id: call for id, call in partition.calls.items() if not call.definition}
        self._evaluators = {id: evaluator(call) for id, call in self._calls.items()}
        self._steps = {id: Steps(call) for id, call in partition.calls.items() if call.definition}
        self._summaries = [
            _Summary(call, own.merger, own.merger.summaries(_PARTS * self._count))
            for call, own in zip(self._calls.values(), self._evaluators.values(), strict=True)
            if isinstance(own, WindowAggregate) and _has_states(call)
            if _is_open(call, False) or _is_open(call, True)
        ]
        # Before each part, and after the last: the rows, and the sets of peers that have started.
        self._rows, self._ties = [0], [0]
        self._before = self._after = 0

    def batches(self) -> Iterator[Batch]:
        yield from self._survey()
        start = 0
        while start < self._count:
            rows = [
                min(ROWS_PER_RANGE, self._task.most_batch_rows),
                *(s.least_rows for s in self._steps.values()),
            ]
            wanted = self._rows[_PARTS * start] + max(rows)
            end = max(
                bisect_left(self._rows, wanted) // _PARTS, start + 1, start + self._before + self._after
            )
            chunks = range(start, min(end, self._count))
            if (yield from self._compute(chunks)):
                start = chunks.stop

    def _survey(self) -> Iterator[Batch]:
        last: list[Vector] = []
        for number in range(self._count):
            chunk = self._partition.chunks.whole(number, self._task)
            keys, skipped = [key.flat() for key in self._keys(chunk)], int(number > 0)
            joined = list(map(concatenated, zip(last, keys, strict=True))) if last else keys
            flags = first_of_ties(joined, chunk.rows + skipped)
            firsts, last = (
                Selection.where(flags + skipped, 0, chunk.rows),
                [k.slice(chunk.rows - 1, 1) for k in keys],
            )
            starts = window(firsts.data, 4 * firsts.rows).cast("I") or [chunk.rows]
            bounds = 0, starts[0], starts[-1], chunk.rows
            self._rows += [self._rows[-1] + bound for bound in bounds[1:]]
            self._ties += [self._ties[-1] + count for count in (0, max(firsts.rows - 1, 0), firsts.rows)]
            parts = Selection(allocate(4 * chunk.rows), chunk.rows)
            for part, (start, end) in enumerate(pairwise(bounds), _PARTS * number):
                moves.count_up.of(U32)(parts.data + 4 * start, part, 0, end - start)
            for _, merger, states in self._summaries:
                merger.summarize(chunk, states, parts)
            yield NO_ROWS

    def _compute(self, own: range) -> Generator[Batch, None, bool]:
        """Yield the rows of some chunks. If the margins are too narrow, widen them and return False."""
        chunks = range(max(own.start - self._before, 0), min(own.stop + self._after, self._count))
        rows, calls = self._loaded(chunks), self._calls
        first, start, end = (self._rows[_PARTS * at] for at in (chunks.start, own.start, own.stop))
        reached = reduce(
            or_, (_reached(call, rows, start - first, end - start) for call in calls.values()), 0
        )
        lacks_before = bool(reached & REACHES_FIRST and chunks.start)
        lacks_after = bool(reached & REACHES_LAST and chunks.stop < self._count)
        if lacks_before or lacks_after:
            self._before += lacks_before * (self._before or 1)
            self._after += lacks_after * (self._after or 1)
            yield NO_ROWS
            return False
        self._tell_of_outside(rows, _PARTS * chunks.start, _PARTS * chunks.stop)
        columns = rows.batch.columns
        output = Batch(
            rows.rows, {c.id: columns[c.id] for c in self._partition.source.columns if c.id in columns}
        )
        for id, evaluate in self._evaluators.items():
            output.columns[id] = evaluate(rows)
            yield NO_ROWS
        output = output.slice(start - first, end - start)
        for id, steps in self._steps.items():
            output.columns[id] = steps.going_on(rows.batch.slice(start - first, end - start))
            yield NO_ROWS
        yield from (output.slice(*span) for span in spans(output.rows, self._task))
        return True

    def _loaded(self, chunks: range) -> Partitions:
        sink, batches = self._partition.sink, [self._partition.chunks.whole(at, self._task) for at in chunks]
        batch = Batch(
            sum(each.rows for each in batches),
            {c.id: concatenated([each.columns[c.id].flat() for each in batches]) for c in sink.columns},
        )
        peers = first_of_ties([key.flat() for key in self._keys(batch)], batch.rows)
        direction = next((direction for _, direction in sink.keys), None)
        return Partitions(batch, first_of_ties([], batch.rows), peers, direction)

    def _tell_of_outside(self, loaded: Partitions, start: int, end: int) -> None:
        """Tell the calls about the rows outside the parts from `start` to `end`, which are `loaded`."""
        rows, ties = self._rows, self._ties
        continues = rows[start + 1] > rows[start]
        sides = before, after = (
            _Outside(range(start), range(bisect_left(ties, ties[start]) - 1 if continues else start, start)),
            _Outside(range(end, len(rows) - 1), range(end, bisect_right(ties, ties[end]) - 1)),
        )
        counted = before.everything, after.everything, before.peers, after.peers
        loaded.beyond = Beyond._make(
            [*(rows[c.stop] - rows[c.start] for c in counted), ties[start] - continues]
        )
        for summary in self._summaries:
            summary.merger.outside = summary.states_on(sides[0], False), summary.states_on(sides[1], True)


def _reached(call: WindowCall, rows: Partitions, start: int, count: int) -> int:
    """Find the edges of the range beyond which the `count` rows from `start` on may need others."""
    if call.is_volatile:  # Its values must be drawn only once.
        return REACHES_FIRST | REACHES_LAST
    if counts_beyond(call):
        return 0
    # A row that a frame leaves out can't stand for others.
    margin = call.reach if call.reach < math.inf else int(call.exclusion is not Exclusion.NO_OTHERS)
    reached = REACHES_FIRST * (start < margin) | REACHES_LAST * (rows.rows - start - count < margin)
    if call.reach < math.inf:
        return reached
    limits = [
        limit_of(call, rows, is_end)
        for is_end in (False, True)
        if call.ends[is_end] is not None or (_is_open(call, is_end) and not _has_states(call))
    ]
    limits += (
        [rows.peers.first, rows.peers.end] if call.exclusion in (Exclusion.GROUP, Exclusion.TIES) else []
    )
    return reduce(or_, (edges_reached(own + 4 * start, count, rows.rows) for own in limits), reached)
