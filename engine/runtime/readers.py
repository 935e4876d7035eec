"""The readers for a pipeline's source."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from pelton.memory.arena import Lease
from pelton.planner.expressions import Compare, Comparison, Expr, Literal
from pelton.planner.physical import pipelines as p
from pelton.planner.physical.cut import PhysicalPlan
from pelton.planner.physical.joins import DROPS_UNMATCHED
from pelton.runtime.feeds import Feed, Stretch
from pelton.runtime.limits import Portion
from pelton.runtime.scheduler import Scheduler
from pelton.sinks.build import BuildReader, Built
from pelton.sinks.collect import CollectedReader, Piece
from pelton.sinks.groups_reader import GroupsReader
from pelton.sinks.order import SortedReader
from pelton.sources.constants import ValuesReader
from pelton.sources.reader import BaseTable, Reader, ScanRequest


class Held(NamedTuple):
    """A value, and the leases of the memory that it names."""

    value: Any
    leases: list[Lease]


class Readers:
    def __init__(self, plan: PhysicalPlan, scheduler: Scheduler) -> None:
        self._stages, self._scheduler = plan.stages, scheduler
        tables = [table for table in plan.tables if isinstance(table, BaseTable)]
        loops = [stage.sink for stage in plan.stages if isinstance(stage.sink, p.Loop)]
        sources = [
            line.source for loop in loops for at in loop.repeated for line in plan.stages[at].pipelines
        ]
        again = [tables[source.table] for source in sources if isinstance(source, p.ReadTable)]
        shared = {table: table.shared_by(scans) for table, scans in Counter(tables + again).items()}
        self._tables = [shared[table] for table in tables]

    def of(
        self, pipeline: p.Pipeline, inputs: Mapping[int, Held], builds: Mapping[int, Built]
    ) -> Iterator[tuple[Reader, list[Lease]]]:
        """Readers that give the source's rows in turn, each with the leases that it needs beyond `inputs`."""
        source = pipeline.source
        probes = [step for step in pipeline.operators if isinstance(step, p.Probe)]
        if any(probe.yields in DROPS_UNMATCHED and builds[probe.stage].shape.rows == 0 for probe in probes):
            return
        if isinstance(source, p.ReadValues):
            yield ValuesReader(source), []
        elif isinstance(source, p.ReadTable):
            ranges = (term for test in source.key_tests for term in _range(test, builds))
            conditions, workers = [*source.conditions, *ranges], self._scheduler.settings.workers
            request = ScanRequest(source.columns, source.positions, conditions, workers)
            for reader in self._tables[source.table].readers(request, self._scheduler.stats):
                yield reader, []
        else:
            yield from self._of_stage(source, inputs[source.stage])

    def _of_stage(self, source: p.ReadStage, held: Held) -> Iterator[tuple[Reader, list[Lease]]]:
        sink, workers, value = self._stages[source.stage].sink, self._scheduler.settings.workers, held.value
        if isinstance(source, p.ReadBuild):
            yield BuildReader(source, value), []
        elif isinstance(sink, p.Graph):
            from pelton.graphs.reader import GraphReader

            yield GraphReader(source, value, workers), []
        elif isinstance(source, p.ReadWindows) and isinstance(sink, p.Order):
            from pelton.runtime.windows import window_reader
            from pelton.sinks.windows import WindowReader

            yield window_reader(self._scheduler, WindowReader(source, sink, value, workers), held.leases)
        elif isinstance(sink, p.Order):
            yield SortedReader(source, sink, value, workers), []
        elif isinstance(source, p.ReadPart) and isinstance(sink, p.GroupEach):
            own = [portion for portion in value if portion.output.value.part == source.part]
            yield _merged(source, sink.parts[source.part], Stretch([], own), workers)
        else:
            for stretch in value.stretches() if isinstance(value, Feed) else [Stretch([], value)]:
                if isinstance(sink, p.Group):
                    yield _merged(source, sink, stretch, workers)
                else:
                    yield _collected(source, stretch.new)


def _merged(source: p.ReadStage, sink: p.Group, stretch: Stretch, workers: int) -> tuple[Reader, list[Lease]]:
    portions = stretch.earlier + stretch.new
    runs = [portion.output.value for portion in portions]
    return GroupsReader(source, sink, runs, len(stretch.earlier), workers), _leases(portions)


def _collected(source: p.ReadStage, portions: list[Portion]) -> tuple[Reader, list[Lease]]:
    pieces = [Piece(output.value, start, rows) for output, start, rows in portions]
    return CollectedReader(source, pieces), _leases(portions)


def _leases(portions: list[Portion]) -> list[Lease]:
    return [portion.output.lease for portion in portions]


def _range(test: p.KeyTest, builds: Mapping[int, Built]) -> list[Expr]:
    """The bounds of a join's keys, as conditions that a table's statistics can be held against."""
    if test.key not in builds[test.stage].filters:
        return []
    key_filter, column = builds[test.stage].filters[test.key][0], test.column
    return [
        Compare(Comparison.GREATER_OR_EQUAL, column, Literal(key_filter.least, column.type)),
        Compare(Comparison.LESS_OR_EQUAL, column, Literal(key_filter.greatest, column.type)),
    ]
