"""The parent's side of one pipeline: it makes jobs of the readers, and keeps the count for a LIMIT."""

import math
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace

from pelton.kernels.vectors.vector import BATCH_ROWS
from pelton.memory.arena import Lease
from pelton.planner.physical import pipelines as p
from pelton.runtime.exchange import ExchangeRun, Supply
from pelton.runtime.hand_over import HandOver, hand_over
from pelton.runtime.job_run import Flow, JobRun
from pelton.runtime.measures import Measure
from pelton.runtime.pacing import Pace
from pelton.runtime.parcels import ParcelReader
from pelton.runtime.pipeline import PipelineJob
from pelton.runtime.placement import Placement
from pelton.runtime.reorder import Output
from pelton.runtime.scheduler import Scheduler
from pelton.sinks.build import Built
from pelton.sinks.group import aggregation_policy
from pelton.sources.reader import Reader

_READ_AHEAD_BATCHES_PER_WORKER = 4
# Where a LIMIT may need only a few rows, batches start at this size and double.
_FIRST_SHORT_BATCH_ROWS = 2048
# With this many, one split that is read before the workers start delays them little.
_SPLITS_PER_WORKER_TO_SCOUT = 4


class PipelineRun:
    """`quota` is how many more rows the stage's limit counts before it fires."""

    def __init__(
        self,
        scheduler: Scheduler,
        stage: p.Stage,
        pipeline: p.Pipeline,
        builds: Mapping[int, Built],
        quota: int | None,
        *,
        in_order: bool,
        calls_functions: bool,
    ) -> None:
        self._scheduler, self._stage, self._pipeline, self._builds = scheduler, stage, pipeline, builds
        self._in_order = in_order and not (stage.on_demand and isinstance(stage.sink, p.Group))
        self.quota, self.measure = quota, Measure()
        self._calls_functions = calls_functions
        self._pace: Pace | None = None

    @property
    def has_enough(self) -> bool:
        return self.quota is not None and self.quota <= 0

    def rounds(self, reader: Reader, held: list[Lease]) -> Generator[list[Output], None, None]:
        runs: list[JobRun] = []
        was_cut_short = False
        try:
            for run in self._runs(reader, held):
                runs.append(run)
                with closing(runs[-1].rounds()) as rounds:
                    for outputs in self.measure.timed(rounds):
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

    def _runs(self, reader: Reader, held: list[Lease]) -> Iterator[JobRun]:
        operators = self._pipeline.operators
        placement = self._placement([*operators, self._stage.sink], reader)
        if halves := hand_over(self._pipeline, reader, placement, self._scheduler.settings):
            yield self._exchange_run(reader, halves, held)
            return
        for splits in self._shares(reader):
            rows = reader.rows * len(splits) / max(reader.splits, 1)
            runners = placement.runners(self._tasks(placement, len(splits)), rows)
            job = self._job(
                reader, operators, placement, rows / max(len(runners), 1), is_first=not splits.start
            )
            yield JobRun(self._scheduler, job, runners, held, self._flow(), placement, splits)

    def _placement(self, steps: Sequence[p.Operator | p.Sink], reader: Reader | None) -> Placement:
        return Placement(self._scheduler, p.definitions_of(steps) if self._calls_functions else (), reader)

    def _tasks(self, placement: Placement, splits: int) -> int:
        """One task overlaps remote calls by itself. A second would call for rows past a limit."""
        return min(splits, 1) if placement.is_remote and self._stage.may_stop else splits

    def _exchange_run(self, reader: Reader, halves: HandOver, held: list[Lease]) -> JobRun:
        scheduler, sink, (below, above, is_planned, spreads) = self._scheduler, self._stage.sink, halves
        columns = p.columns_between(self._pipeline.source, below, above, sink)
        producing, consuming = self._placement(below, reader), self._placement([*above, sink], None)

        job = self._job(reader, below, producing, 0, is_first=True)
        job = replace(job, sink=p.Collect(columns), quota=None, on_demand=True)
        runners = producing.runners(self._tasks(producing, reader.splits), reader.rows, is_concurrent=True)
        flow = self._flow(is_streamed=True)._replace(quota=None)
        producer = JobRun(scheduler, job, runners, held, flow, producing)

        if spreads and not self._pace:
            self._pace = Pace(consuming.definitions, may_stop=self._stage.may_stop)
        tasks = self._tasks(consuming, scheduler.settings.workers)
        job = self._job(ParcelReader(columns), above, consuming, reader.rows / tasks, is_first=False)
        runners = consuming.runners(tasks, reader.rows, is_concurrent=True)
        supply = Supply(producer, reader, self._pace, is_planned)
        return ExchangeRun(supply, scheduler, job, runners, held, self._flow(), consuming)

    def _shares(self, reader: Reader) -> list[range]:
        """The splits of each job. The first alone may satisfy a limit, and then no worker need start."""
        settings, splits = self._scheduler.settings, range(reader.splits)
        is_scan = isinstance(self._pipeline.source, p.ReadTable)
        if not (self._stage.may_stop and is_scan and settings.executor == "auto" and reader.splits > 1):
            return [splits]
        keeps_every_row = all(isinstance(operator, p.Compute) for operator in self._pipeline.operators)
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
        batch_rows = BATCH_ROWS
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
            policy,
            rows_per_task=rows_per_task,
            first_batch_rows=batch_rows,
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

    def _record(self, reader: Reader, runs: list[JobRun], *, was_stopped: bool) -> None:
        measure, stats, splits_started = self.measure, self._scheduler.stats, 0
        for run in runs:
            reading, step_rows = run, run.step_rows
            if isinstance(run, ExchangeRun):
                is_planned, reading = run.is_planned, run.producer
                step_rows = reading.step_rows and reading.step_rows + step_rows[not is_planned :]
                stats.record(round_robin_exchanges=int(is_planned and not measure.step_rows))
                stats.record(exchanged_bytes=run.bytes_exchanged * is_planned)
            measure.tasks = max(measure.tasks, run.tasks, reading.tasks)
            measure.step_rows.update(dict(enumerate(step_rows)))
            measure.histories += run.histories.values()
            splits_started += reading.splits_started
        stats.record(workers_used=measure.tasks)
        if was_stopped and isinstance(self._pipeline.source, p.ReadTable):
            measure.was_stopped = True
            measure.splits_cancelled = reader.splits - splits_started
            stats.record(stopped_early=True, splits_cancelled=measure.splits_cancelled)
