"""The parent's side of one pipeline: it makes jobs of the readers, and keeps the count for a LIMIT."""

import math
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import cast

from pelton.common.stats import Tally
from pelton.execution.exchange import ExchangeRun, Supply, queued_bytes
from pelton.execution.morsels import MorselReader
from pelton.execution.pacing import Pace
from pelton.execution.placement import Placement
from pelton.execution.profile import Measure
from pelton.execution.segments import Segment, is_honoured, segments_of
from pelton.execution.task import PipelineJob
from pelton.io.table import Reader
from pelton.kernels.udf.python.definitions import ScalarFunction
from pelton.kernels.vectors.vector import BATCH_ROWS, MOST_BATCH_ROWS
from pelton.memory.reservation import Reservation
from pelton.operators.aggregate.partial import aggregation_policy
from pelton.operators.join.hash_table import Built, Filters
from pelton.planner.physical import pipelines as p
from pelton.scheduler.reorder import Output
from pelton.scheduler.scheduler import Scheduler
from pelton.scheduler.task_group import Flow, TaskGroup

_READ_AHEAD_BATCHES_PER_WORKER = 4
_SPLITS_SHARE = 0.6
_LOW_MEMORY_BATCH_ROWS = 2048
# Where a LIMIT may need only a few rows, batches start at this size and double.
_FIRST_SHORT_BATCH_ROWS = 2048
# With this many, one split that is read before the workers start delays them little.
_SPLITS_PER_WORKER_TO_SCOUT = 4


class PipelineRun:
    """`quota` is how many more rows the stage's limit counts before it fires.

    A pass that reads what an earlier one stored has `passed` so many of the whole pipeline's operators.
    """

    def __init__(
        self,
        scheduler: Scheduler,
        stage: p.Stage,
        pipeline: p.Pipeline,
        filters: Mapping[int, Filters],
        quota: int | None,
        measure: Measure,
        *,
        passed: int | None,
        in_order: bool,
        calls_functions: bool,
    ) -> None:
        self._scheduler, self._stage, self._pipeline, self._filters = scheduler, stage, pipeline, filters
        self._builds: Mapping[int, Built] = {}
        self._in_order = in_order and not (stage.on_demand and isinstance(stage.sink, p.Group))
        self.quota, self.measure, self._passed = quota, measure, passed
        self._calls_functions = calls_functions
        self._paces: dict[int, Pace] = {}

    @property
    def has_enough(self) -> bool:
        return self.quota is not None and self.quota <= 0

    def rounds(
        self, reader: Reader, held: list[Reservation], builds: Mapping[int, Built]
    ) -> Generator[list[Output], None, None]:
        self._builds = builds
        runs: list[TaskGroup] = []
        was_cut_short = False
        try:
            for run in self._runs(reader, held):
                runs.append(run)
                earlier = self.measure.rows_so_far
                with closing(runs[-1].rounds()) as rounds:
                    for outputs in self.measure.timed(rounds):
                        self.measure.rows_so_far = earlier + sum(run.step_rows[:1]) * (self._passed is None)
                        if self.quota is not None:
                            self.quota -= sum(output.rows for output in outputs)
                        yield outputs
                if self.has_enough:
                    break
        except BaseException as error:
            # Where the stage may stop, an error may yet be discarded.
            was_cut_short = self._stage.may_stop or isinstance(error, GeneratorExit)
            raise
        finally:
            self._record(reader, runs, was_stopped=self.has_enough or was_cut_short)

    def _runs(self, reader: Reader, held: list[Reservation]) -> Iterator[TaskGroup]:
        operators, sink = self._pipeline.operators, self._stage.sink
        placement = Placement(self._scheduler, [*operators, sink], reader, self._calls_functions)
        self._in_order |= placement.is_serial
        segments = segments_of(self._pipeline, self._stage, reader, placement, self._scheduler.settings)
        if isinstance(source := self._pipeline.source, p.ReadGraph):
            self.measure.was_colocated = source.is_colocated and is_honoured(segments)
            self._scheduler.stats.record(colocation_groups=int(self.measure.was_colocated))
        if len(segments) > 1:
            yield self._chained(reader, segments, placement, held)
            return
        for splits in self._shares(reader):
            rows = reader.rows * len(splits) / max(reader.splits, 1)
            runners = placement.runners(
                self._tasks(placement, self._fitting(reader, len(splits)), is_last=True), rows
            )
            job = self._job(
                reader, operators, placement, rows / max(len(runners), 1), is_first=not splits.start
            )
            yield TaskGroup(self._scheduler, job, runners, held, self._flow(), placement, splits)

    def _fitting(self, reader: Reader, splits: int) -> int:
        """How many of them there is room to read at once."""
        if splits < 2 or not reader.split_bytes:
            return splits
        return min(splits, max(int(self._scheduler.free_bytes() * _SPLITS_SHARE / reader.split_bytes), 1))

    def _tasks(self, placement: Placement, splits: int, *, is_last: bool) -> int:
        """One task overlaps remote calls by itself. A second would call past a limit, or out of order."""
        if is_last and isinstance(source := self._pipeline.source, p.ReadGraph):
            splits = min(splits, source.most_consumers or splits)
        is_alone = any(
            each.is_remote and (self._stage.may_stop or cast(ScalarFunction, each).concurrency == 1)
            for each in placement.definitions
        )
        return min(splits, 1) if is_alone else splits

    def _chained(
        self, reader: Reader, segments: list[Segment], whole: Placement, held: list[Reservation]
    ) -> TaskGroup:
        """The last segment's run. Each drives the one before it."""
        scheduler, sink, source = self._scheduler, self._stage.sink, self._pipeline.source
        run: TaskGroup | None = None
        feeding = reader
        for at, (operators, is_planned, spreads) in enumerate(segments):
            is_last = at == len(segments) - 1
            placement = whole.of([*operators, *[sink] * is_last], None if run else reader)
            tasks = self._tasks(
                placement,
                scheduler.settings.workers if run else self._fitting(reader, reader.splits),
                is_last=is_last,
            )
            runners = placement.runners(tasks, reader.rows, is_concurrent=True)
            job = self._job(
                feeding, tuple(operators), placement, reader.rows / max(tasks, 1), is_first=not run
            )
            flow = self._flow()
            if not is_last:
                below, above = (
                    [o for each in side for o in each.operators]
                    for side in (segments[: at + 1], segments[at + 1 :])
                )
                turns = [self._builds[o.stage].turn for o in above if isinstance(o, p.Probe)]
                numbers = tuple(turn.numbers for turn in turns if turn)
                feeding = MorselReader(p.columns_between(source, below, above, sink) + numbers)
                most_bytes = queued_bytes(scheduler.settings)
                job = replace(
                    job,
                    sink=p.Collect(feeding.columns),
                    quota=None,
                    on_demand=True,
                    piece_bytes=most_bytes // 4,
                )
                flow = self._flow(is_streamed=True)._replace(quota=None, read_ahead_bytes=most_bytes)
            if run is None:
                run = TaskGroup(scheduler, job, runners, held, flow, placement)
                continue
            if spreads and at not in self._paces:
                self._paces[at] = Pace(placement.definitions, may_stop=self._stage.may_stop)
            passed = sum(len(segment.operators) for segment in segments[:at])
            is_counted = is_planned or isinstance(source, p.ReadGraph)
            counting = partial(_count_bytes, self.measure, scheduler.stats if is_counted else Tally(), passed)
            supply = Supply(run, reader if at == 1 else None, self._paces.get(at), is_planned, counting)
            run = ExchangeRun(supply, scheduler, job, runners, held, flow, placement)
        assert run
        return run

    def _shares(self, reader: Reader) -> list[range]:
        """The splits of each job. The first alone may satisfy a limit, and then no worker need start."""
        settings, splits = self._scheduler.settings, range(reader.splits)
        is_scan = isinstance(self._pipeline.source, p.ReadTable)
        if not (self._stage.may_stop and is_scan and settings.executor == "auto" and reader.splits > 1):
            return [splits]
        keeps_every_row = all(isinstance(operator, p.Project) for operator in self._pipeline.operators)
        is_few = self.quota is None or self.quota <= reader.rows / reader.splits
        is_sure = keeps_every_row and self.quota is not None
        if is_few and (is_sure or reader.splits >= _SPLITS_PER_WORKER_TO_SCOUT * settings.workers):
            return [splits[:1], splits[1:]]
        return [splits]

    def _job(
        self,
        reader: Reader,
        operators: tuple[p.Operator, ...],
        placement: Placement,
        rows_per_task: float,
        *,
        is_first: bool,
    ) -> PipelineJob:
        scheduler, stage = self._scheduler, self._stage
        # Long batches spread Python's cost thinner, but would read further past a limit.
        batch_rows = most_rows = BATCH_ROWS if stage.may_stop else MOST_BATCH_ROWS
        if stage.may_stop and is_first:
            wanted = 0 if stage.on_demand else self.quota or 0
            batch_rows = min(max(wanted, _FIRST_SHORT_BATCH_ROWS), BATCH_ROWS)
        policy = None
        if isinstance(stage.sink, p.Group | p.GroupEach):
            policy = aggregation_policy(scheduler.settings, scheduler.free_bytes() // len(stage.sink.parts))
        return PipelineJob(
            reader,
            operators,
            stage.sink,
            self._builds,
            self._filters,
            policy,
            rows_per_task=rows_per_task,
            first_batch_rows=batch_rows,
            most_batch_rows=_LOW_MEMORY_BATCH_ROWS if scheduler.is_low_on_memory else most_rows,
            quota=self.quota,
            on_demand=stage.on_demand,
            may_stop=stage.may_stop,
            has_user_code=placement.has_user_code,
        )

    def _flow(self, *, is_streamed: bool = False) -> Flow:
        stage, read_ahead = self._stage, self.quota or math.inf
        if is_streamed or stage.on_demand or isinstance(stage.sink, p.Deliver):
            read_ahead = min(
                read_ahead, _READ_AHEAD_BATCHES_PER_WORKER * self._scheduler.settings.workers * BATCH_ROWS
            )
        return Flow(self._in_order, read_ahead, self.quota, stage.may_stop, may_idle=stage.on_demand)

    def _record(self, reader: Reader, runs: list[TaskGroup], *, was_stopped: bool) -> None:
        measure, stats = self.measure, self._scheduler.stats
        is_scan = isinstance(self._pipeline.source, p.ReadTable)
        if is_scan and runs and not measure.step_rows:  # A stream's stretches share their exchange.
            stats.record(
                round_robin_exchanges=sum(isinstance(o, p.Exchange) for o in self._pipeline.operators)
            )
        for run in runs:
            measure.tasks = max(measure.tasks, run.tasks)
            counts = list(enumerate(run.step_rows, self._passed or 0))
            measure.step_rows.update(dict(counts[self._passed is not None :]))
            measure.histories += run.histories.values()
        stats.record(workers_used=measure.tasks)
        if was_stopped and is_scan:
            measure.was_stopped = True
            measure.splits_cancelled = reader.splits - sum(run.splits_started for run in runs)
            stats.record(stopped_early=True, splits_cancelled=measure.splits_cancelled)


def _count_bytes(measure: Measure, stats: Tally, operators_passed: int, size: int) -> None:
    measure.handed_over[operators_passed] += size
    stats.record(exchanged_bytes=size)
