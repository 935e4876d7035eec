"""The readers for a pipeline's source."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from pelton.execution.chunks import Chunk, Reading, collected, readable
from pelton.execution.on_demand import Feed, Stretch
from pelton.io.series import ValuesReader
from pelton.io.table import BaseTable, ScanRequest
from pelton.operators.aggregate.merge import GroupsReader
from pelton.operators.join.build import Hashed
from pelton.operators.join.hash_table import BuildReader
from pelton.operators.join.indexing import Indexed
from pelton.operators.sort.sink import Ordered
from pelton.planner.logical.expressions import Compare, Comparison, Expr, Literal
from pelton.planner.physical import pipelines as p
from pelton.planner.physical.cut import PhysicalPlan
from pelton.planner.physical.joins import DROPS_UNMATCHED
from pelton.scheduler.scheduler import Scheduler

# What a source reads ahead is in the caller's own memory, outside the account.
_AHEAD_SHARE, _MOST_BYTES_AHEAD = 1 / 16, 128 << 20


class Received:
    """The output of a stage that other tasks have run."""

    def readings(self, source: p.ReadStage) -> Iterator[Reading]:
        raise NotImplementedError


class Readers:
    def __init__(self, plan: PhysicalPlan, scheduler: Scheduler) -> None:
        self._stages, self._scheduler = plan.stages, scheduler
        tables = [table for table in plan.tables if isinstance(table, BaseTable)]
        loops = [stage.sink for stage in plan.stages if isinstance(stage.sink, p.Loop)]
        sources = [
            line.source for loop in loops for at in loop.repeated for line in plan.stages[at].pipelines
        ]
        again = [tables[source.table] for source in sources if isinstance(source, p.ReadTable)]
        shared = {
            table: table.shared_by(scans, scheduler.table_store)
            for table, scans in Counter(tables + again).items()
        }
        self._tables = [shared[table] for table in tables]

    def of(self, pipeline: p.Pipeline, inputs: Mapping[int, Any]) -> Iterator[Reading]:
        """Readers that give the source's rows in turn. Each is to be dropped before the next is asked for."""
        source = pipeline.source
        probes = [step for step in pipeline.operators if isinstance(step, p.Probe)]
        if any(probe.yields in DROPS_UNMATCHED and inputs[probe.stage].rows == 0 for probe in probes):
            return
        if isinstance(source, p.ReadValues):
            yield ValuesReader(source), []
        elif isinstance(source, p.ReadTable):
            ranges = (term for test in source.runtime_filters for term in _range(test, inputs[test.stage]))
            conditions, workers = [*source.conditions, *ranges], self._scheduler.settings.workers
            ahead_bytes = min(int(self._scheduler.free_bytes() * _AHEAD_SHARE), _MOST_BYTES_AHEAD)
            request = ScanRequest(source.columns, source.positions, conditions, workers, ahead_bytes)
            for reader in self._tables[source.table].readers(request, self._scheduler.stats):
                yield reader, []
        else:
            yield from self._of_stage(source, inputs[source.stage])

    def _of_stage(self, source: p.ReadStage, value: Any) -> Iterator[Reading]:
        sink = self._stages[source.stage].sink
        if isinstance(value, Received):
            yield from value.readings(source)
        elif isinstance(source, p.ReadBuild):
            yield from map(partial(_build_rows, source), value.indexes())
        elif isinstance(sink, p.Graph):
            from pelton.operators.graph.reader import GraphReader

            yield GraphReader(source, value[0], self._scheduler.settings.workers), value[1]
        elif isinstance(value, Ordered):
            yield from value.readings()
        elif isinstance(source, p.ReadPart) and isinstance(sink, p.GroupEach):
            own = [run for run in value if run.value.part == source.part]
            yield self._merged(source, sink.parts[source.part], [], own)
        else:
            for stretch in value.stretches() if isinstance(value, Feed) else [Stretch([], value)]:
                if isinstance(sink, p.Group):
                    yield self._merged(source, sink, *stretch)
                else:
                    yield collected(self._scheduler, stretch.new, source.columns, source.positions)

    def _merged(
        self, source: p.ReadStage, sink: p.Group, earlier: Sequence[Chunk], new: Sequence[Chunk]
    ) -> Reading:
        scheduler = self._scheduler
        runs, reservations = readable(scheduler, [*earlier, *new])
        workers, task_bytes = scheduler.settings.workers, scheduler.task_bytes()
        return GroupsReader(source, sink, runs, len(earlier), workers, task_bytes), reservations


def _build_rows(source: p.ReadBuild, indexed: Indexed) -> Reading:
    built, reservations = indexed.load()
    return BuildReader(source, built), reservations


def _range(test: p.RuntimeFilter, build: Hashed) -> list[Expr]:
    """The bounds of a join's keys, as conditions that a table's statistics can be held against."""
    if test.key not in build.filters:
        return []
    key_set, column = build.filters[test.key][0], test.column
    return [
        Compare(Comparison.GREATER_OR_EQUAL, column, Literal(key_set.least, column.type)),
        Compare(Comparison.LESS_OR_EQUAL, column, Literal(key_set.greatest, column.type)),
    ]
