"""The parent's side of one pipeline: it makes tasks for the source's readers, and counts for a LIMIT.

Most pipelines run in one *pass*. An operator that is short of memory may end a pass in front of itself. The
rows so far are then stored, and the next pass reads them.
"""

import copy
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import starmap
from typing import cast

from pelton.common.stats import Tally
from pelton.execution.materialize import storing
from pelton.execution.morsels import MorselReader
from pelton.execution.pacing import Pace
from pelton.execution.placement import Placement
from pelton.execution.profile import PipelineProfile, Place
from pelton.execution.protocols import Input, Inputs, Operator, Sink, Source, StageResult
from pelton.execution.reader import Reader
from pelton.execution.segments import Segment, columns_after, is_honoured, segments_of
from pelton.execution.task import PipelineTask
from pelton.kernels.udf.python.definitions import ScalarFunction
from pelton.kernels.vectors.vector import BATCH_ROWS, MOST_BATCH_ROWS
from pelton.memory.reservation import Reservation
from pelton.planner.physical import pipelines as p
from pelton.planner.physical import work
from pelton.scheduler.reorder import OutputStream
from pelton.scheduler.task_group import Flow, TaskGroup

_READ_AHEAD_BATCHES_PER_WORKER = 4
_SPLITS_SHARE = 0.6
_LOW_MEMORY_BATCH_ROWS = 2048
# Where a LIMIT may need only a few rows, batches start at this size and double.
_FIRST_SHORT_BATCH_ROWS = 2048
# With this many, one split that is read before the workers start delays them little.
_SPLITS_PER_WORKER_TO_SCOUT = 4
# What a row costs that is only counted, beside one that is read.
_COUNTING_SHARE = 1 / 256
_BRIEF_NANOSECONDS, _MOST_BRIEF_ROWS = 6e6, 2_000_000


class PipelineExecutor:
    """Runs one pipeline of `stage`. `quota` is how many more rows its limit counts before it fires."""

    def __init__(
        self,
        inputs: Inputs,
        stage: p.Stage,
        source: Source,
        operators: Sequence[Operator],
        sink: Sink,
        quota: int | None,
        place: Place,
        profile: PipelineProfile,
        *,
        is_sorted: bool,
        calls_functions: bool,
    ) -> None:
        self.inputs, self.quota, self.is_sorted, self.profile = inputs, quota, is_sorted, profile
        self._place, self._meter = place, inputs.scheduler.meter
        self._scheduler, self._stage, self._sink = inputs.scheduler, stage, sink
        self._whole = p.Pipeline(source.node, tuple(operator.node for operator in operators))
        self._calls_functions = calls_functions
        self._in_order = self._scheduler.settings.preserve_order or sink.node.needs_order or is_sorted
        self.shows_order = self._in_order and sink.shows_order()
        self.free_bytes = self._scheduler.free_bytes() if operators and inputs.results else 0
        # The next pass: its source, its rows, and how many operators earlier passes have run, if any has.
        self._source, self._operators, self.held_bytes = source.node, operators, source.held_bytes(inputs)
        is_futile = any(operator.drops_every_row(inputs) for operator in operators)
        self._rows: Iterable[Input] = () if is_futile else starmap(Input, source.readings(inputs))
        self._passed: int | None = None

    def run(self) -> OutputStream:
        for at, operator in enumerate(self._operators):
            self._meter.call((*self._place, at + 1), operator.fit, self, at)
        if self._stage.on_demand and not self._sink.shows_order():
            self._in_order = False
        yield from self._pass()
        self.profile.has_ended = True

    def columns_at(self, at: int) -> p.Columns:
        operators = self._whole.operators
        return p.columns_between(self._whole.source, operators[:at], operators[at:], self._sink.node)

    def run_until(self, at: int, sink: Sink) -> OutputStream:
        early = copy.copy(self)
        early._operators, early._sink, early.quota = self._operators[:at], sink, None
        early._stage, self._rows = p.Stage((), sink.node), ()
        return early._pass()

    def resume_at(self, at: int, columns: p.Columns, rows: Iterable[Input], held_bytes: int) -> None:
        self._source, self._rows = p.read_all(-1, columns), rows
        self._passed, self.held_bytes = at, held_bytes

    def resume_from(self, at: int, columns: p.Columns, stored: StageResult[p.ReadStage]) -> None:
        self.resume_at(at, columns, starmap(Input, stored.readings(p.read_all(-1, columns))), stored.size)

    @property
    def _has_enough(self) -> bool:
        return self.quota is not None and self.quota <= 0

    @property
    def _reading_step(self) -> int:
        """The step that reading this pass's rows counts for: the source, or the operator that stored them."""
        return 0 if self._passed is None else self._passed + 1

    def _pass(self) -> OutputStream:
        rows, self._rows = self._rows, ()
        loaded = [
            self._meter.call((*self._place, step), operator.load, self.inputs)
            for step, operator in enumerate(self._operators[self._passed :], (self._passed or 0) + 1)
        ]
        operators, held = [operator for operator, _ in loaded], [each for _, own in loaded for each in own]
        self._paces: dict[int, Pace] = {}
        for reader, own, first in self._meter.making((*self._place, self._reading_step), rows):
            yield from self._read(reader, [first, *operators[1:]] if first else operators, held + own)
            del reader, own, first
            if self._has_enough:
                break
            yield []

    def _read(self, reader: Reader, operators: list[Operator], held: list[Reservation]) -> OutputStream:
        """Put one reader's rows through the operators."""
        groups: list[TaskGroup] = []
        profile, was_cut_short = self.profile, False
        try:
            for group in self._task_groups(reader, operators, held):
                groups.append(group)
                earlier = profile.rows_so_far
                with closing(group.stream()) as stream:
                    for outputs in self._meter.making(self._place, stream):
                        profile.rows_so_far = earlier + sum(group.step_rows[:1]) * (self._passed is None)
                        if self.quota is not None:
                            self.quota -= sum(output.rows for output in outputs)
                        yield outputs
                if self._has_enough:
                    break
        except BaseException as error:
            # Where the stage may stop, an error may yet be discarded.
            was_cut_short = self._stage.may_stop or isinstance(error, GeneratorExit)
            raise
        finally:
            self._record(reader, groups, was_stopped=self._has_enough or was_cut_short)

    def _task_groups(
        self, reader: Reader, operators: list[Operator], held: list[Reservation]
    ) -> Iterator[TaskGroup]:
        scheduler, source = self._scheduler, self._source
        placement = Placement(scheduler, [*operators, self._sink], reader, self._calls_functions)
        self._in_order |= placement.is_serial
        segments = segments_of(source, operators, self._stage, reader, placement, scheduler.settings)
        if source.shuffles_locally:
            self.profile.was_colocated = source.is_colocated and is_honoured(segments)
            scheduler.stats.record(colocation_groups=int(self.profile.was_colocated))
        if len(segments) > 1:
            yield self._chained(reader, segments, placement, held)
            return
        is_volatile = any(value.is_volatile for value in self._sink.node.expressions())
        is_counting = reader.only_counts and not operators and not is_volatile
        for splits in self._shares(reader, operators):
            rows = reader.rows * len(splits) / max(reader.splits, 1)
            tasks = self._tasks(placement, self._fitting(reader, len(splits)), is_last=True)
            is_brief = tasks > 1 and not placement.has_user_code and self._is_brief(reader, operators, rows)
            runners = placement.runners(
                1 if is_brief else tasks,
                rows * (_COUNTING_SHARE if is_counting else 1),
                may_begin_alone=not source.shuffles_locally,  # A group's parallelism is planned.
                prefers_threads=self._delivers_in_bulk(reader, operators),
            )
            rows_per_task = rows / max(len(runners), 1)
            job = self._job(reader, operators, placement, rows_per_task, is_first=not splits.start)
            yield TaskGroup(scheduler, job, runners, held, self._flow(placement, reader), splits)

    def _is_brief(self, reader: Reader, operators: list[Operator], rows: float) -> bool:
        """Tell whether this thread would be through the rows in little more than workers take to begin."""
        reading = reader.row_nanoseconds
        if reading is None or self._scheduler.settings.executor != "auto" or rows > _MOST_BRIEF_ROWS:
            return False
        nanoseconds = rows * (reading + work.of_pipeline([each.node for each in operators], self._sink.node))
        return nanoseconds < _BRIEF_NANOSECONDS and not any(
            o.may_multiply_rows(self._scheduler) for o in operators
        )

    def _delivers_in_bulk(self, reader: Reader, operators: list[Operator]) -> bool:
        """Tell whether most of a table goes to the caller. A process would ask for each batch's memory."""
        is_whole = not any(operator.node.has_condition for operator in operators)
        return reader.is_in_place and self._sink.node.is_delivered and is_whole

    def _fitting(self, reader: Reader, splits: int) -> int:
        """Count how many of the splits there is room to read at once."""
        if splits < 2 or not reader.split_bytes:
            return splits
        return min(splits, max(int(self._scheduler.free_bytes() * _SPLITS_SHARE / reader.split_bytes), 1))

    def _tasks(self, placement: Placement, splits: int, *, is_last: bool) -> int:
        """Count a job's tasks. One overlaps remote calls by itself, and a second could call past a limit."""
        if is_last:
            splits = min(splits, self._source.most_consumers or splits)
        is_alone = any(
            each.is_remote and (self._stage.may_stop or cast(ScalarFunction, each).concurrency == 1)
            for each in placement.definitions
        )
        return min(splits, 1) if is_alone else splits

    def _chained(
        self, reader: Reader, segments: list[Segment], whole: Placement, held: list[Reservation]
    ) -> TaskGroup:
        """Join the segments by exchanges, and return the last one's tasks. Each drives those before it."""
        scheduler, source = self._scheduler, self._source
        group: TaskGroup | None = None
        feeding, was_remote, passed = reader, False, 0
        from pelton.execution.exchange import ExchangeGroup, Supply, queued_bytes

        for at, (operators, is_planned, spreads) in enumerate(segments):
            is_last = at == len(segments) - 1
            placement = whole.of([*operators, *[self._sink] * is_last], None if group else reader)
            splits = scheduler.settings.workers if group else self._fitting(reader, reader.splits)
            tasks = self._tasks(placement, splits, is_last=is_last)
            # Only the last job is watched while it runs, and so can gain runners.
            runners = placement.runners(tasks, reader.rows, is_concurrent=True, may_begin_alone=is_last)
            job = self._job(feeding, operators, placement, reader.rows / max(tasks, 1), is_first=not group)
            flow = self._flow(placement, reader, is_streamed=not is_last)
            if not is_last:
                feeding = MorselReader(columns_after(source, segments, at, self._sink.node))
                sink, most_bytes = storing(feeding.columns), queued_bytes(scheduler.settings)
                job = replace(job, sink=sink, quota=None, on_demand=True, slice_bytes=most_bytes // 4)
                flow = flow._replace(quota=None, read_ahead_bytes=most_bytes)
            if group is None:
                group = TaskGroup(scheduler, job, runners, held, flow)
            else:
                if spreads and at not in self._paces:
                    self._paces[at] = Pace(placement.definitions, may_stop=self._stage.may_stop)
                stats = scheduler.stats if is_planned or source.shuffles_locally else Tally()
                counting, pace = partial(_count_bytes, self.profile, stats, passed), self._paces.get(at)
                supply = Supply(group, reader if at == 1 else None, pace, is_planned, was_remote, counting)
                group = ExchangeGroup(supply, scheduler, job, runners, held, flow)
            was_remote, passed = placement.is_remote, passed + len(operators)
        assert group
        return group

    def _shares(self, reader: Reader, operators: list[Operator]) -> list[range]:
        """Divide the splits among jobs. The first may satisfy a limit alone, so that no worker need start."""
        settings, splits, is_scan = self._scheduler.settings, range(reader.splits), self._source.is_scan
        if not (self._stage.may_stop and is_scan and settings.executor == "auto" and reader.splits > 1):
            return [splits]
        is_few = self.quota is None or self.quota <= reader.rows / reader.splits
        is_sure = self.quota is not None and all(operator.node.keeps_every_row for operator in operators)
        if is_few and (is_sure or reader.splits >= _SPLITS_PER_WORKER_TO_SCOUT * settings.workers):
            return [splits[:1], splits[1:]]
        return [splits]

    def _job(
        self, reader: Reader, operators: list[Operator], placement: Placement, rows: float, *, is_first: bool
    ) -> PipelineTask:
        scheduler, stage = self._scheduler, self._stage
        # Long batches spread Python's cost thinner, but would read further past a limit.
        batch_rows = most_rows = BATCH_ROWS if stage.may_stop else MOST_BATCH_ROWS
        if stage.may_stop and is_first:
            wanted = 0 if stage.on_demand else self.quota or 0
            batch_rows = min(max(wanted, _FIRST_SHORT_BATCH_ROWS), BATCH_ROWS)
        return PipelineTask(
            reader,
            tuple(operators),
            self._sink.load(scheduler, stage),
            rows_per_task=rows,
            first_batch_rows=batch_rows,
            most_batch_rows=_LOW_MEMORY_BATCH_ROWS if scheduler.is_low_on_memory else most_rows,
            quota=self.quota,
            on_demand=stage.on_demand,
            may_stop=stage.may_stop,
            has_user_code=placement.has_user_code,
        )

    def _flow(self, placement: Placement, reader: Reader, *, is_streamed: bool = False) -> Flow:
        stage, ahead = self._stage, self.quota or math.inf
        if is_streamed or stage.on_demand or stage.sink.is_delivered:
            ahead = min(ahead, _READ_AHEAD_BATCHES_PER_WORKER * self._scheduler.settings.workers * BATCH_ROWS)
        starts_small = stage.on_demand or reader.rows < _FIRST_SHORT_BATCH_ROWS
        return Flow(self._in_order, ahead, self.quota, stage.may_stop, starts_small, placement.has_user_code)

    def _record(self, reader: Reader, groups: list[TaskGroup], *, was_stopped: bool) -> None:
        profile, stats = self.profile, self._scheduler.stats
        if self._source.is_scan and groups and not profile.step_rows:  # A stream's readers share an exchange.
            stats.record(round_robin_exchanges=sum(each.node.is_exchange for each in self._operators))
        for group in groups:
            profile.tasks = max(profile.tasks, group.tasks)
            counts = list(enumerate(group.step_rows, self._passed or 0))
            profile.step_rows.update(dict(counts[self._passed is not None :]))
            for step, seconds in enumerate(group.step_seconds, self._passed or 0):
                profile.step_seconds[max(step, self._reading_step)] += seconds
            profile.histories += filter(None, group.histories.values())
        stats.record(workers_used=profile.tasks)
        if was_stopped and self._source.is_scan:
            profile.was_stopped = True
            profile.splits_cancelled = reader.splits - sum(group.splits_started for group in groups)
            stats.record(stopped_early=True, splits_cancelled=profile.splits_cancelled)


def _count_bytes(profile: PipelineProfile, stats: Tally, operators_passed: int, size: int) -> None:
    profile.handed_over[operators_passed] += size
    stats.record(exchanged_bytes=size)
