"""The parent's side of one pipeline: it makes jobs of the readers, and keeps the count for a LIMIT."""

import math
from collections.abc import Generator, Mapping
from contextlib import closing

from pelton.kernels.vectors.vector import BATCH_ROWS
from pelton.memory.arena import Lease
from pelton.planner.physical import pipelines as p
from pelton.runtime.measures import Measure
from pelton.runtime.pipeline import PipelineJob
from pelton.runtime.reorder import Output
from pelton.runtime.scheduler import JobRun, Scheduler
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
    ) -> None:
        self._scheduler, self._stage, self._pipeline, self._builds = scheduler, stage, pipeline, builds
        self._in_order = in_order and not (stage.on_demand and isinstance(stage.sink, p.Group))
        self.quota, self.measure = quota, Measure()

    @property
    def has_enough(self) -> bool:
        return self.quota is not None and self.quota <= 0

    def rounds(self, reader: Reader, held: list[Lease]) -> Generator[list[Output], None, None]:
        runs: list[JobRun] = []
        was_cut_short = False
        try:
            for splits in self._shares(reader):
                runs.append(self._job_run(reader, splits, held))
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

    def _job_run(self, reader: Reader, splits: range, held: list[Lease]) -> JobRun:
        scheduler, stage, settings = self._scheduler, self._stage, self._scheduler.settings
        rows = reader.rows * len(splits) / max(reader.splits, 1)
        runners = scheduler.runners(len(splits), rows, is_local=reader.is_local)
        batch_rows = BATCH_ROWS
        if stage.may_stop and not splits.start:
            wanted = 0 if stage.on_demand else self.quota or 0
            batch_rows = min(max(wanted, _FIRST_SHORT_BATCH_ROWS), BATCH_ROWS)
        policy = None
        if isinstance(stage.sink, p.Group | p.GroupEach):
            policy = aggregation_policy(settings, scheduler.free_bytes() // len(stage.sink.parts))
        job = PipelineJob(
            reader,
            self._pipeline.operators,
            stage.sink,
            self._builds,
            policy,
            rows_per_task=rows / max(len(runners), 1),
            first_batch_rows=batch_rows,
            quota=self.quota,
            on_demand=stage.on_demand,
        )
        is_streamed = stage.on_demand or isinstance(stage.sink, p.Deliver)
        read_ahead = (
            _READ_AHEAD_BATCHES_PER_WORKER * settings.workers * BATCH_ROWS if is_streamed else math.inf
        )
        return JobRun(
            scheduler,
            job,
            runners,
            held,
            splits=splits,
            in_order=self._in_order,
            read_ahead_rows=min(read_ahead, self.quota or math.inf),
            quota=self.quota,
            may_stop=stage.may_stop,
            may_idle=stage.on_demand,
        )

    def _record(self, reader: Reader, runs: list[JobRun], *, was_stopped: bool) -> None:
        measure, stats = self.measure, self._scheduler.stats
        for run in runs:
            measure.tasks = max(measure.tasks, run.tasks)
            measure.step_rows.update(dict(enumerate(run.step_rows)))
            measure.histories += run.histories.values()
        stats.record(workers_used=measure.tasks)
        if was_stopped and isinstance(self._pipeline.source, p.ReadTable):
            measure.was_stopped = True
            measure.splits_cancelled = reader.splits - sum(run.splits_started for run in runs)
            stats.record(stopped_early=True, splits_cancelled=measure.splits_cancelled)
