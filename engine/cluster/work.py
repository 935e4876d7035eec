"""One task of a cluster: a fragment of the plan, run by the local engine on the task's own inputs."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import field, replace
from functools import partial
from typing import Any

import pyarrow as pa

from pelton.cluster import rows, states
from pelton.cluster.outcomes import (
    CALLER,
    Bundle,
    Outcome,
    Report,
    TaskName,
    joined_lineage,
    payloads_of,
    unbundled,
)
from pelton.common.stats import Tally
from pelton.execution.profile import QueryProfile
from pelton.execution.protocols import Sink, StageResult
from pelton.execution.query import QueryExecutor
from pelton.execution.reader import Reader, ScanRequest
from pelton.execution.shortage import OutOfMemoryError
from pelton.io.table import BaseTable
from pelton.kernels.udf.python.shipping import UnloadableError
from pelton.operators.delivery import batches_of
from pelton.operators.table import implement
from pelton.planner.cluster.fragments import Fragment
from pelton.planner.common.frozen import frozen
from pelton.planner.errors import OperationalError
from pelton.planner.logical.expressions import Definition
from pelton.planner.logical.sending import Route
from pelton.planner.physical import pipelines as p
from pelton.planner.physical.cut import PhysicalPlan
from pelton.scheduler.host import as_pelton_error
from pelton.scheduler.reorder import Output
from pelton.scheduler.scheduler import Scheduler

Arrivals = Callable[[], Iterable[Sequence[Outcome]]]
# Takes a task's rows of the answer and the task's position, and gives what goes to the caller in their place.
Finish = Callable[[Iterator[pa.RecordBatch], int, Scheduler], pa.RecordBatch]


@frozen
class Answer:
    schema: pa.Schema
    zone: str
    finish: Finish | None = None


@frozen
class Work:
    """What a fragment's tasks have in common. One that `merges_only` reduces its own stage's states."""

    fragment: Fragment
    definitions: tuple[Definition, ...]
    partitions: int
    answer: Answer
    merges_only: bool = False


@frozen
class Share:
    """A task's own part: it is number `index` of `count`, and reads each table by one of its `readers`."""

    name: TaskName
    index: int = 0
    count: int = 1
    readers: Mapping[int, Reader] = field(default_factory=dict)


class _SharedOut(BaseTable):
    def __init__(self, reader: Reader | None) -> None:
        self._readers = [reader] if reader else []

    def readers(self, request: ScanRequest, stats: Tally) -> Iterable[Reader]:
        return self._readers


class Attempt:
    """One attempt at a task. `tables` are the plan's own, where the task runs in the calling process."""

    def __init__(
        self,
        work: Work,
        share: Share,
        inputs: Mapping[int, Arrivals],
        scheduler: Scheduler,
        tables: Sequence[Any] = (),
    ) -> None:
        self._work, self._share, self._inputs, self._scheduler = work, share, inputs, scheduler
        self._tables = tables or [
            _SharedOut(share.readers.get(at)) for at in range(max(share.readers, default=-1) + 1)
        ]
        self._stage, self._profile = work.fragment.stages[-1], QueryProfile()
        self.batches: dict[int, list[pa.RecordBatch]] = {}

    @property
    def profile(self) -> QueryProfile:
        """What it did, with the last stage's pipelines numbered as the whole plan has them."""
        own, fragment, profile = self._profile, self._work.fragment, QueryProfile()

        def renumbered(place: tuple[int, ...]) -> Any:
            is_shifted = len(place) > 1 and place[0] == fragment.number
            return (place[0], place[1] + fragment.first_branch, *place[2:]) if is_shifted else place

        profile.notes = own.notes
        profile.meter.add(own.meter, renumbered)
        profile.pipelines = {renumbered(place): each for place, each in own.pipelines.items()}
        return profile

    def answer(self, *, lends: bool) -> Iterator[pa.RecordBatch]:
        sink, answer = self._stage.sink, self._work.answer
        assert isinstance(sink, p.Collect)
        types = [column.type for column in sink.columns]
        with closing(self._execute()) as outputs:
            yield from batches_of(outputs, types, answer.schema, answer.zone, lends=lends)

    def run(self) -> None:
        """Fill `batches`. If it raises, those so far may still satisfy a limit."""
        sink, route, scheduler = self._stage.sink, self._work.fragment.send.route, self._scheduler
        if route is Route.ANSWER:
            finish = self._work.answer.finish
            batches = self.answer(lends=bool(finish))
            self.batches[0] = []
            self.batches[0] += [finish(batches, self._share.name.position, scheduler)] if finish else batches
        elif isinstance(sink, p.Aggregation):
            self.batches = self._states(sink, self._work.partitions if route is Route.HASH else 1)
        else:
            self._rows()

    def _states(self, sink: p.Aggregation, tasks: int) -> dict[int, list[pa.RecordBatch]]:
        if self._work.merges_only:
            received = states.ReceivedStates(self._inputs[self._work.fragment.number], sink, self._scheduler)
            return states.divided(received.merged(), sink, tasks)
        with closing(self._execute()) as outputs:
            return states.divided(outputs, sink, tasks)

    def _rows(self) -> None:
        stage = self._stage
        sampled = (
            [] if stage.sample is None else [each for own in self._inputs[stage.sample]() for each in own]
        )
        sink = rows.sink_for(stage, self._work.partitions, [b for each in sampled for b in each.batches])
        try:
            with closing(self._execute(sink)) as outputs:
                rows.divide(outputs, sink.node.columns, self.batches)
        finally:
            self.batches = {target: list(rows.joined(own)) for target, own in self.batches.items()}
            size = sum(batch.nbytes for own in self.batches.values() for batch in own)
            self._scheduler.stats.record(
                exchanged_bytes=size * (self._work.fragment.send.route is not Route.KEEP)
            )

    def _execute(self, sink: Sink | None = None) -> Generator[Output, None, None]:
        """Run the fragment, with `sink` in place of its last stage's own."""
        fragment = self._work.fragment
        stages = (*fragment.stages[:-1], replace(self._stage, sink=sink.node) if sink else self._stage)
        plan = PhysicalPlan(stages, tuple(self._tables), definitions=self._work.definitions)
        received = {number: self._received(number) for number in fragment.inputs}
        self._profile = QueryExecutor(plan, self._scheduler, implement, received, sink)
        return self._profile.outputs()

    def _received(self, number: int) -> StageResult[p.ReadStage]:
        sink, share = self._work.fragment.stages[number].sink, self._share
        if isinstance(sink, p.Aggregation):
            own = states.partitions_for(share.index, share.count)
            return states.ReceivedStates(self._inputs[number], sink, self._scheduler, own)
        return rows.ReceivedRows(self._inputs[number])


def carry_out(
    work: Work,
    share: Share,
    inputs: Mapping[int, Sequence[Outcome | Bundle]],
    scheduler: Scheduler,
    worker: str,
) -> Outcome:
    """Run a task. A failure is part of the outcome, since whether it matters is for the reader to say."""
    given = [outcome for own in inputs.values() for outcome in unbundled(own)]
    arrivals: dict[int, Arrivals] = {
        number: partial(list, [unbundled(own, share.index)]) for number, own in inputs.items()
    }
    attempt, error, lineage = Attempt(work, share, arrivals, scheduler), None, {}
    try:
        lineage = joined_lineage(outcome.lineage for outcome in given)
        try:
            attempt.run()
        except OutOfMemoryError:
            scheduler.enter_low_memory_mode()
            scheduler.forget_attempt()
            scheduler.stats.record(retries=1)
            attempt = Attempt(work, share, arrivals, scheduler)
            attempt.run()
    except (OutOfMemoryError, UnloadableError) as failure:  # Starting the query again would not help.
        error = as_pelton_error(OperationalError(f"{failure}, on the worker {worker}"))
    except Exception as failure:
        error = as_pelton_error(failure)
    if not work.fragment.is_steady or any(reader.user_code for reader in share.readers.values()):
        lineage[share.name] = os.urandom(8)
    outcome = Outcome(share.name, worker, payloads_of(attempt.batches), lineage, error)
    return replace(outcome, report=_report(outcome, given, attempt, scheduler))


def _report(outcome: Outcome, given: Sequence[Outcome], attempt: Attempt, scheduler: Scheduler) -> Report:
    fetched = {
        (each.task, each.pick): each.size for each in given if each.worker not in (outcome.worker, CALLER)
    }
    count = sum(map(len, outcome.batches))
    return Report(
        outcome.worker,
        count,
        outcome.size,
        scheduler.tally(),
        attempt.profile,
        fetched,
        scheduler.rejects,
        outcome.lineage,
        outcome.error,
    )
