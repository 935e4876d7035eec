"""One run of a physical plan."""

import math
import time
from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pelton.kernels.vectors.vector import BATCH_ROWS
from pelton.memory.arena import Lease
from pelton.planner.expressions import Compare, Comparison, Expr, Literal
from pelton.planner.physical import pipelines as p
from pelton.planner.physical.cut import PhysicalPlan
from pelton.planner.physical.joins import DROPS_UNMATCHED
from pelton.runtime import finish
from pelton.runtime.pipeline import PipelineJob
from pelton.runtime.scheduler import JobRun, Output, Scheduler
from pelton.sinks.build import BuildReader, Built
from pelton.sinks.collect import CollectedReader, Piece
from pelton.sinks.group import GroupsReader
from pelton.sinks.order import SortedReader
from pelton.sources.constants import ValuesReader
from pelton.sources.reader import BaseTable, Reader, ScanRequest

_READ_AHEAD_BATCHES_PER_WORKER = 4


class Portion(NamedTuple):
    """The rows of an output that are left after an OFFSET and a LIMIT."""

    output: Output
    start: int
    rows: int


@dataclass
class Measure:
    """What one pipeline did. `step_rows` counts what its source and each operator yielded."""

    seconds: float = 0.0
    tasks: int = 0
    step_rows: Counter[int] = field(default_factory=Counter)


class _Finished(NamedTuple):
    value: Any
    leases: list[Lease]


class Execution:
    def __init__(self, plan: PhysicalPlan, scheduler: Scheduler) -> None:
        self._plan, self._scheduler, self._settings = plan, scheduler, scheduler.settings
        self._finished: dict[int, _Finished] = {}
        self.measures: dict[tuple[int, int], Measure] = {}
        self.stage_seconds: dict[int, float] = {}
        tables = [table for table in plan.tables if isinstance(table, BaseTable)]
        shared = {table: table.shared_by(scans) for table, scans in Counter(tables).items()}
        self._tables = [shared[table] for table in tables]

    def portions(self) -> Generator[Portion, None, None]:
        """Run every stage, and yield the last one's output as it comes."""
        stages = self._plan.stages
        last_uses = {
            read: at for at, s in enumerate(stages) for line in s.pipelines for read in line.stages_read()
        }
        try:
            for number in range(len(stages)):
                started = time.perf_counter()
                if number == len(stages) - 1:
                    yield from self._limited(number)
                else:
                    self._finished[number] = self._run_stage(number)
                self.stage_seconds[number] = time.perf_counter() - started
                self._finished = {
                    at: done for at, done in self._finished.items() if last_uses.get(at, -1) > number
                }
        finally:
            self._finished.clear()

    def _run_stage(self, number: int) -> _Finished:
        sink = self._plan.stages[number].sink
        if isinstance(sink, p.Collect):
            portions = list(self._limited(number))
            pieces = [Piece(output.value, start, rows) for output, start, rows in portions]
            return _Finished(pieces, [portion.output.lease for portion in portions])
        outputs = list(self._outputs(number, None))
        if isinstance(sink, p.Build):
            return _Finished(*finish.build_index(self._scheduler, sink, outputs))
        values, leases = [output.value for output in outputs], [output.lease for output in outputs]
        if isinstance(sink, p.Group):
            return _Finished((values, sum(output.rows for output in outputs)), leases)
        stored, lease = finish.concatenate(self._scheduler, values, leases, sink.columns)
        return _Finished(stored, [lease])

    def _limited(self, number: int) -> Iterator[Portion]:
        sink = self._plan.stages[number].sink
        assert isinstance(sink, p.Collect)
        skip, wanted = sink.offset, math.inf if sink.count is None else sink.count
        stops = sink.count is not None and self._settings.limit_early_stop
        if wanted == 0:
            return
        with closing(self._outputs(number, skip + int(wanted) if stops else None)) as outputs:
            for output in outputs:
                start = min(skip, output.rows)
                rows = int(min(output.rows - start, wanted))
                skip, wanted = skip - start, wanted - rows
                if rows:
                    yield Portion(output, start, rows)
                if stops and wanted == 0:
                    return

    def _outputs(self, number: int, enough: int | None) -> Generator[Output, None, None]:
        """What the stage's tasks emit, in source order. The caller may stop after `enough` rows."""
        stage, settings = self._plan.stages[number], self._settings
        read_ahead: float = _READ_AHEAD_BATCHES_PER_WORKER * settings.workers * BATCH_ROWS
        read_ahead = min(enough or math.inf, read_ahead if isinstance(stage.sink, p.Deliver) else math.inf)
        for branch, pipeline in enumerate(stage.pipelines):
            measure, started = self.measures.setdefault((number, branch), Measure()), time.perf_counter()
            in_order = settings.preserve_order or self._is_sorted(pipeline)
            inputs = {read: self._finished[read] for read in pipeline.stages_read()}
            builds = {read: done.value for read, done in inputs.items() if isinstance(done.value, Built)}
            held = [lease for done in inputs.values() for lease in done.leases]
            for reader, own in map(self._reachable, self._readers(pipeline, builds)):
                table_bytes = settings.partial_aggregation_max_table_size
                job = PipelineJob(
                    reader, pipeline.operators, stage.sink, builds, table_bytes, enough is not None
                )
                run = self._job_run(job, held + own)
                try:
                    yield from run.outputs(
                        in_order=in_order, read_ahead_rows=read_ahead, may_stop=job.is_eager
                    )
                finally:
                    measure.seconds, measure.tasks = (
                        time.perf_counter() - started,
                        max(measure.tasks, run.tasks),
                    )
                    measure.step_rows.update(dict(enumerate(run.step_rows)))
                    self._record(run, reader, pipeline)

    def _job_run(self, job: PipelineJob, held: list[Lease]) -> JobRun:
        reader = job.reader
        return JobRun(
            self._scheduler,
            job,
            self._scheduler.runners(reader.splits, reader.rows, is_local=reader.is_local),
            held,
        )

    def _record(self, run: JobRun, reader: Reader, pipeline: p.Pipeline) -> None:
        self._scheduler.stats.record(workers_used=run.tasks, stopped_early=run.was_stopped)
        if run.was_stopped and isinstance(pipeline.source, p.ReadTable):
            self._scheduler.stats.record(splits_cancelled=reader.splits - run.splits_started)

    def _is_sorted(self, pipeline: p.Pipeline) -> bool:
        """Whether the rows come from an ORDER BY, perhaps through limits."""
        if not isinstance(pipeline.source, p.ReadStage):
            return False
        stage = self._plan.stages[pipeline.source.stage]
        return isinstance(stage.sink, p.Order) or any(map(self._is_sorted, stage.pipelines))

    def _readers(self, pipeline: p.Pipeline, builds: dict[int, Built]) -> Iterable[Reader]:
        source = pipeline.source
        probes = [step for step in pipeline.operators if isinstance(step, p.Probe)]
        if any(probe.yields in DROPS_UNMATCHED and builds[probe.stage].shape.rows == 0 for probe in probes):
            return []
        if isinstance(source, p.ReadValues):
            return [ValuesReader(source)]
        if isinstance(source, p.ReadTable):
            conditions = [
                *source.conditions,
                *(term for test in source.key_tests for term in _range(test, builds)),
            ]
            request = ScanRequest(source.columns, source.positions, conditions)
            return self._tables[source.table].readers(request, self._scheduler.stats)
        sink, value = self._plan.stages[source.stage].sink, self._finished[source.stage].value
        if isinstance(source, p.ReadBuild):
            return [BuildReader(source, value)]
        if isinstance(sink, p.Group):
            return [GroupsReader(source, sink, value[0], value[1], self._settings.workers)]
        if isinstance(sink, p.Order):
            return [SortedReader(source, sink, value, self._settings.workers)]
        return [CollectedReader(source, value)]

    def _reachable(self, reader: Reader) -> tuple[Reader, list[Lease]]:
        """A reader that the executor can use: for processes, the caller's data goes to shared memory."""
        if not reader.is_local or self._settings.executor != "processes":
            return reader, []
        columns = tuple(reader.columns)
        outputs = list(self._job_run(PipelineJob(reader, (), p.Collect(columns), {}), []).outputs())
        source = p.ReadStage(-1, columns, tuple(range(len(columns))))
        return CollectedReader(source, [Piece(o.value, 0, o.rows) for o in outputs]), [
            o.lease for o in outputs
        ]


def _range(test: p.KeyTest, builds: dict[int, Built]) -> list[Expr]:
    """The bounds of a join's keys, as conditions that a table's statistics can be held against."""
    if test.key not in builds[test.stage].filters:
        return []
    key_filter, column = builds[test.stage].filters[test.key][0], test.column
    return [
        Compare(Comparison.GREATER_OR_EQUAL, column, Literal(key_filter.least, column.type)),
        Compare(Comparison.LESS_OR_EQUAL, column, Literal(key_filter.greatest, column.type)),
    ]
