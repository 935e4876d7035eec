"""Runs a pipeline in as many passes as memory needs. Most need one.

A pass ends before a probe whose build is divided, or doesn't fit beside what the pass holds already. Its rows
are stored, and the next pass reads them.
"""

from collections.abc import Generator, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import starmap
from typing import TYPE_CHECKING, Any, NamedTuple

from pelton.execution.chunks import Chunk, Reading, collected, keep_all
from pelton.execution.pipeline import PipelineRun
from pelton.execution.profile import Measure
from pelton.io.table import Reader
from pelton.memory.reservation import Reservation
from pelton.operators.aggregate.partial import follows_source_order
from pelton.operators.join.build import Hashed
from pelton.operators.join.hash_table import Built
from pelton.operators.join.indexing import Indexed
from pelton.operators.sort.sink import Ordered
from pelton.planner.logical.expressions import Column
from pelton.planner.logical.plan import Direction
from pelton.planner.physical import pipelines as p
from pelton.planner.types import BIGINT
from pelton.scheduler.reorder import Output
from pelton.scheduler.scheduler import Scheduler

if TYPE_CHECKING:
    from pelton.operators.join.grace import DividedBuild

# Of free memory, the most that a pass holds in builds and sorted rows.
_HELD_SHARE = 0.6
_STORED = -1


class Ordering(NamedTuple):
    """Whether the sink takes rows `in_order`, and whether they come from an ORDER BY."""

    in_order: bool
    is_sorted: bool


class Input(NamedTuple):
    """Where the pass starts by probing a divided build, `built` is the part that these rows meet."""

    reader: Reader
    reservations: list[Reservation]
    built: Built | None = None


class Passes:
    def __init__(
        self,
        scheduler: Scheduler,
        stage: p.Stage,
        pipeline: p.Pipeline,
        inputs: Mapping[int, Any],
        ordering: Ordering,
        *,
        calls_functions: bool,
    ) -> None:
        self._scheduler, self._stage, self._pipeline, self._ordering = scheduler, stage, pipeline, ordering
        self._builds = {number: value for number, value in inputs.items() if isinstance(value, Hashed)}
        self._calls_functions, self.measure = calls_functions, Measure()
        # The pass to come: its source, the position of its first operator, and the memory that it holds.
        self._source, self._start = pipeline.source, 0
        read = inputs.get(self._source.stage) if isinstance(self._source, p.ReadStage) else None
        self._size = (
            read.table.size if isinstance(read, Hashed) else read.size if isinstance(read, Ordered) else 0
        )
        self._inputs: Iterable[Input] = ()

    def rounds(
        self, readings: Iterable[Reading], quota: int | None
    ) -> Generator[list[Output], None, int | None]:
        """Returns what is left of the quota."""
        self._inputs, operators = starmap(Input, readings), self._pipeline.operators
        room = self._scheduler.free_bytes() * _HELD_SHARE if self._builds else 0
        for at, probe in enumerate(operators):
            if not isinstance(probe, p.Probe):
                continue
            table = self._builds[probe.stage].table
            if not isinstance(table, Indexed):
                self._divide(at, probe, table)
                continue
            if self._size and self._size + table.size > room:
                columns = self._columns_at(at)
                rows = keep_all(self._scheduler, self._early_pass(at, p.Collect(columns)))
                self._go_on(at, columns, self._stored(rows, columns), 0)
                del rows
            self._size += table.size
        quota = yield from self._pass(operators[self._start :], self._stage, quota)
        self.measure.has_ended = True
        return quota

    def _divide(self, at: int, probe: p.Probe, table: "DividedBuild") -> None:
        scheduler, columns = self._scheduler, self._columns_at(at)
        place = Column.new("place", BIGINT) if self._must_keep_order(probe) else None
        if place:
            rows = keep_all(scheduler, self._early_pass(at, p.Collect(columns)))
            probed = table.dividing((*columns, place), probe.keys)
            probed.read(collected(scheduler, rows, columns, numbers=place))
            del rows
        else:
            probed = table.dividing(columns, probe.keys)
            probed.take(self._early_pass(at, probed.sink))
        meetings = starmap(Input, table.meetings(probe, probed))
        self._go_on(at, probed.sink.columns, meetings, table.size)
        del probed, meetings
        if place:
            self._restore_order(at + 1, replace(probe, kept=(*probe.kept, place)), place)

    def _restore_order(self, end: int, probe: p.Probe, place: Column) -> None:
        columns = self._columns_at(end)
        sink = p.Sort((*columns, place), ((place, Direction()),))
        chunks = keep_all(self._scheduler, self._pass((probe,), p.Stage((), sink), None))
        ordered = Ordered(self._scheduler, sink, _reading(columns), chunks)
        self._go_on(end, columns, starmap(Input, ordered.readings()), ordered.size)

    def _must_keep_order(self, probe: p.Probe) -> bool:
        """To a user, a mark or a scalar subquery is only a value in a projection."""
        sink, (in_order, is_sorted) = self._stage.sink, self._ordering
        is_seen = isinstance(sink, p.Collect | p.Sort)
        if isinstance(sink, p.Group | p.GroupEach):
            is_seen = any(follows_source_order(call) for part in sink.parts for call in part.aggregates)
        return (
            is_seen
            and in_order
            and (is_sorted or probe.yields in (p.Yields.MARKED, p.Yields.PAIR_OR_UNMATCHED))
        )

    def _columns_at(self, at: int) -> p.Columns:
        operators = self._pipeline.operators
        return p.columns_between(self._pipeline.source, operators[:at], operators[at:], self._stage.sink)

    def _stored(self, rows: list[Chunk], columns: p.Columns) -> Iterator[Input]:
        yield Input(*collected(self._scheduler, rows, columns))

    def _go_on(self, start: int, columns: p.Columns, inputs: Iterable[Input], size: int) -> None:
        self._source, self._start, self._inputs = _reading(columns), start, inputs
        self._size = size

    def _early_pass(self, end: int, sink: p.Sink) -> Iterator[list[Output]]:
        return self._pass(self._pipeline.operators[self._start : end], p.Stage((), sink), None)

    def _pass(
        self, operators: tuple[p.Operator, ...], stage: p.Stage, quota: int | None
    ) -> Generator[list[Output], None, int | None]:
        inputs, self._inputs = self._inputs, ()
        builds, reservations = (
            {},
            [reservation for build in self._builds.values() for reservation in build.reservations],
        )
        for probe in operators:
            if isinstance(probe, p.Probe) and isinstance(table := self._builds[probe.stage].table, Indexed):
                builds[probe.stage], own = table.load()
                reservations += own
        run = PipelineRun(
            self._scheduler,
            stage,
            p.Pipeline(self._source, operators),
            {number: build.filters for number, build in self._builds.items()},
            quota,
            self.measure,
            passed=None if self._source is self._pipeline.source else self._start,
            in_order=self._ordering.in_order,
            calls_functions=self._calls_functions,
        )
        for reader, own, built in inputs:
            if built and isinstance(operators[0], p.Probe):
                builds[operators[0].stage] = built
            yield from run.rounds(reader, reservations + own, dict(builds))
            del reader, own, built
            if run.has_enough:
                break
            yield []
        return run.quota


def _reading(columns: p.Columns) -> p.ReadStage:
    return p.ReadStage(_STORED, columns, tuple(range(len(columns))))
