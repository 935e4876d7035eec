"""One run of a plan on a cluster. The caller only submits tasks, and Dask runs them and moves their output.

Most stages are submitted without waiting for those that they read. The caller waits in four cases: to deal
rows out evenly, to bundle a large exchange, to stop at a limit, and to take rows itself.
"""

from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import accumulate, count, islice
from typing import Any, NamedTuple

import pyarrow as pa
from distributed import Client, Future

from pelton.cluster import node
from pelton.cluster.ledger import Ledger
from pelton.cluster.outcomes import (
    CALLER,
    Outcome,
    TaskName,
    bundle_for,
    payload_for,
    payloads_of,
    report_of,
    rows_between,
)
from pelton.cluster.shares import Shares
from pelton.cluster.shuffle import Party, Shuffle, grouped
from pelton.cluster.submitting import Submitter, TaskKilledError, most_bundled_bytes, workers_of
from pelton.cluster.work import Answer, Arrivals, Attempt, Share, Work
from pelton.execution.profile import QueryProfile
from pelton.kernels.udf.python.shipping import for_another_machine
from pelton.planner.cluster.fragments import Fragment, fragments_of
from pelton.planner.cluster.placed import ClusterPolicy
from pelton.planner.logical.sending import Route, Site
from pelton.planner.physical import pipelines as p
from pelton.planner.physical.cut import PhysicalPlan
from pelton.scheduler.scheduler import Scheduler

_FAN_IN = 8
_TASKS_AHEAD_PER_WORKER = 2


class Sent(NamedTuple):
    """A task's outcome, on the `worker` that was asked for. One that the caller made has its sizes."""

    name: TaskName
    outcome: "Future | Outcome"
    worker: str | None = None
    rows: int | None = None
    size: int | None = None


class Driver(QueryProfile):
    def __init__(
        self, client: Client, policy: ClusterPolicy, plan: PhysicalPlan, scheduler: Scheduler, answer: Answer
    ) -> None:
        super().__init__()
        self._client, self._plan, self._policy, self._scheduler = client, plan, policy, scheduler
        self._answer, self._submitter = answer, Submitter(client, scheduler.check_interrupt)
        self._ledger = Ledger(self._submitter, scheduler, self)
        workers = workers_of(client)
        self._workers, self._most_bundled_bytes = list(workers), most_bundled_bytes(workers.values())
        self._settings = node.chosen_settings(scheduler.settings)
        self._fragments = {
            number: list(fragments_of(plan.stages, number)) for number, s in enumerate(plan.stages) if s.send
        }
        self._uses_left = Counter(n for own in self._fragments.values() for each in own for n in each.inputs)
        self._sent: dict[int, list[Sent]] = {}
        self._positions = count()
        self._splits: dict[TaskName, int] = {}

    @property
    def progress(self) -> float:
        return self._ledger.progress

    def batches(self, *, lends: bool) -> Generator[pa.RecordBatch, None, None]:
        last, stats = len(self._plan.stages) - 1, self._scheduler.stats
        stats.record(round_robin_exchanges=sum(each.is_inserted for each in self._plan.verdicts.values()))
        try:
            if self._site_of(last) is Site.CALLER:
                attempt = self._in_caller(self._fragments[last][0])
                yield from attempt.answer(lends=lends)
                self._ledger.add_profile(attempt.profile, CALLER)
            else:
                for (outcome,) in self._fetched(last):
                    yield from outcome.batches
                    if outcome.error:
                        raise outcome.error
            self._ledger.wait_for_all()
            stats.record(retries=len(self._workers - workers_of(self._client).keys()))
        except GeneratorExit:
            stats.record(stopped_early=True)
            raise
        except TaskKilledError as error:
            raise TaskKilledError(f"{error}{self._plan.suspects}") from None
        finally:
            self._submitter.cancel()
            self._sent.clear()

    def _site_of(self, number: int) -> Site:
        return self._fragments[number][0].send.site

    def _outputs(self, number: int) -> list[Sent]:
        if number not in self._sent:
            first = self._fragments[number][0]
            if first.send.site is Site.CALLER:
                sent = [self._made_in_caller(first)]
            elif first.send.count is not None:
                sent = self._enough(number, first.send.count, is_distinct=first.send.is_distinct)
            else:
                sent = list(self._tasks(number, is_streamed=False))
            is_merged = first.send.route is Route.GATHER and not isinstance(first.stages[-1].sink, p.Collect)
            self._sent[number] = self._reduced(first, sent) if is_merged else sent
        return self._sent[number]

    def _tasks(self, number: int, *, is_streamed: bool) -> Generator[Sent, None, None]:
        """Submit a stage's tasks as they are asked for. The splits of the others count as cancelled."""
        plan, stats = self._plan, self._scheduler.stats
        for fragment in self._fragments[number]:
            shares = Shares(
                fragment, plan.tables, plan.partitions, self._policy, stats, is_streamed=is_streamed
            )
            work = for_another_machine(self._work(fragment))
            made = {read: self._on_cluster(read) for read in fragment.inputs}
            inputs = {read: self._input(fragment, read, sent, shares.count) for read, sent in made.items()}
            for index in range(shares.count):
                self._scheduler.check_interrupt()
                own = {read: input_of(index) for read, input_of in inputs.items()}
                share = Share(
                    TaskName(number, next(self._positions)), index, shares.count, shares.readers(index)
                )
                is_in_turn = is_streamed and not inputs
                worker = self._worker_for(fragment, index, shares.count, is_in_turn=is_in_turn)
                self._splits[share.name] = shares.splits(index, index + 1)
                try:
                    yield self._submit(work, share, own, worker, is_needed=not is_streamed)
                except GeneratorExit:
                    stats.record(splits_cancelled=shares.splits(index + 1, shares.count))
                    raise
            for read in fragment.inputs:
                self._uses_left[read] -= 1
                if not self._uses_left[read]:
                    del self._sent[read]

    def _work(self, fragment: Fragment) -> Work:
        steps = [step for s in fragment.stages for line in s.pipelines for step in line.operators]
        sinks = [stage.sink for stage in fragment.stages]
        calls = [
            call for each in fragment.sources if isinstance(each, p.ReadWindows) for _, call in each.calls
        ]
        called = (*p.definitions_of([*steps, *sinks]), *(each for call in calls for each in call.definitions))
        return Work(fragment, called if self._plan.definitions else (), self._plan.partitions, self._answer)

    def _submit(
        self,
        work: bytes,
        share: Share,
        inputs: dict[int, list[Future]],
        worker: str | None,
        *,
        is_needed: bool = True,
    ) -> Sent:
        arguments = node.release(), self._settings, work, for_another_machine(share)
        given = [value for pair in inputs.items() for value in pair]
        outcome = self._submitter.submit(
            f"stage{share.name.stage + 1}", worker, node.run_task, *arguments, *given
        )
        report = self._submitter.submit("report", None, report_of, outcome, is_urgent=True)
        self._ledger.expect(share.name, report, is_needed=is_needed)
        return Sent(share.name, outcome, worker)

    def _worker_for(self, fragment: Fragment, index: int, tasks: int, *, is_in_turn: bool) -> str | None:
        """Choose a worker. Neighbours share one, so that what a stage keeps is where its readers run."""
        workers = self._workers
        if not workers or (fragment.send.site is not Site.EVERY and fragment.inputs):
            return None
        if is_in_turn or tasks < len(workers):
            return workers[(fragment.number + fragment.first_branch + index) % len(workers)]
        return workers[index * len(workers) // tasks]

    def _input(
        self, fragment: Fragment, read: int, sent: Sequence[Sent], tasks: int
    ) -> Callable[[int], list[Any]]:
        """Return what lists, for each task of `fragment` in turn, what it gets of a stage's output."""
        route, parts = fragment.route_of(read), fragment.parts_read(read)
        if tasks == 1 or route is Route.BROADCAST:
            whole = [
                self._picked(each.outcome, payload_for, None, parts) if parts else each.outcome
                for each in sent
            ]
            return lambda _: whole
        if route is Route.KEEP:
            outcomes = [each.outcome for each in sent]
            return lambda index: outcomes[len(sent) * index // tasks : len(sent) * (index + 1) // tasks]
        if route is Route.ROUND_ROBIN:
            return partial(self._dealt, sent, tasks)
        senders, receivers = self._groups(fragment, sent, tasks)
        return Shuffle(
            [[sent[at].outcome for at in group] for group in senders],
            receivers,
            lambda outcomes, targets: self._picked(outcomes, bundle_for, targets, parts),
        ).inputs_of

    def _groups(
        self, fragment: Fragment, sent: Sequence[Sent], tasks: int
    ) -> tuple[list[list[int]], list[list[int]]]:
        """Group an exchange's senders, and its receivers. That takes waiting to learn what was made where."""
        if len(sent) * tasks <= len(self._workers) ** 2:
            return [[at] for at in range(len(sent))], [[at] for at in range(tasks)]
        senders = []
        for each in sent:
            if each.size is None:
                report = self._ledger.wait_for(each.name)
                senders.append(Party(report.worker, report.size))
            else:
                senders.append(Party(CALLER, each.size))
        size = sum(each.size for each in senders) / tasks
        receivers = [
            Party(self._worker_for(fragment, at, tasks, is_in_turn=False), size) for at in range(tasks)
        ]
        return grouped(senders, self._most_bundled_bytes), grouped(receivers, self._most_bundled_bytes)

    def _dealt(self, sent: Sequence[Sent], tasks: int, index: int) -> list[Future]:
        """Cut out one task's even share of the rows."""
        counts = [self._ledger.relied_on(each.name).rows if each.rows is None else each.rows for each in sent]
        start, end = (sum(counts) * at // tasks for at in (index, index + 1))
        return [
            self._picked(each.outcome, rows_between, start - before, end - before)
            for each, before, rows in zip(sent, accumulate(counts, initial=0), counts, strict=False)
            if max(start, before) < min(end, before + rows)
        ]

    def _picked(self, outcomes: object, pick: Any, *arguments: object) -> Future:
        """Submit a task that cuts a part from outcomes. It runs where they are, so only the part moves."""
        return self._submitter.submit("pick", None, pick, outcomes, *arguments, is_urgent=True)

    def _reduced(self, fragment: Fragment, sent: list[Sent]) -> list[Sent]:
        """Merge states in a tree of tasks, so that none has to take in those of all the others."""
        work = for_another_machine(replace(self._work(fragment), merges_only=True)) if sent[_FAN_IN:] else b""
        while len(sent) > _FAN_IN:
            groups, sent = [sent[at : at + _FAN_IN] for at in range(0, len(sent), _FAN_IN)], []
            for group in groups:
                share = Share(TaskName(fragment.number, next(self._positions)))
                outcomes: list[Any] = [each.outcome for each in group]
                sent.append(self._submit(work, share, {fragment.number: outcomes}, group[0].worker))
        return sent

    def _enough(self, number: int, wanted: int, *, is_distinct: bool) -> list[Sent]:
        """Take the first tasks that have so many rows between them. Distinct rows must all be in one."""
        taken, rows = [], 0
        with closing(self._in_turn(number)) as tasks:
            for sent in tasks:
                taken.append(sent)
                report = self._ledger.relied_on(sent.name)
                rows = max(rows, report.rows) if is_distinct else rows + report.rows
                if rows >= wanted or report.error:
                    break
        return taken

    def _in_turn(self, number: int) -> Generator[Sent, None, None]:
        """Yield the stage's tasks, with only a few submitted ahead. Closing the generator cancels those."""
        ahead: deque[Sent] = deque()
        with closing(self._tasks(number, is_streamed=True)) as tasks:
            try:
                ahead += islice(tasks, _TASKS_AHEAD_PER_WORKER * self._policy.workers)
                while ahead:
                    yield ahead.popleft()
                    ahead += islice(tasks, 1)
            except GeneratorExit:
                self._abandon(ahead)
                raise

    def _abandon(self, tasks: Iterable[Sent]) -> None:
        unfinished = [each for each in tasks if each.name not in self._ledger.reports]
        splits = sum(self._splits[each.name] for each in unfinished)
        self._scheduler.stats.record(stopped_early=bool(unfinished), splits_cancelled=splits)
        self._ledger.give_up([each.name for each in unfinished])
        self._submitter.cancel([each.outcome for each in unfinished if isinstance(each.outcome, Future)])

    def _fetched(self, number: int) -> Iterator[list[Outcome]]:
        """Bring a stage's outcomes to the caller one by one."""
        send, is_rows = self._fragments[number][0].send, isinstance(self._plan.stages[number].sink, p.Collect)
        is_streamed = send.site is not Site.CALLER and send.route is not Route.KEEP and is_rows
        with closing(
            self._in_turn(number) if is_streamed else (each for each in self._outputs(number))
        ) as tasks:
            for sent in tasks:
                if isinstance(outcome := sent.outcome, Future):
                    self._submitter.wait([outcome], self._ledger.look)
                    (outcome,) = self._submitter.fetch([outcome])
                    self._ledger.rely_on(outcome.lineage)
                    self._ledger.count_through_caller(number, outcome.size)
                yield [outcome]

    def _in_caller(self, fragment: Fragment) -> Attempt:
        inputs: dict[int, Arrivals] = {read: partial(self._fetched, read) for read in fragment.inputs}
        share = Share(TaskName(fragment.number, 0))
        return Attempt(self._work(fragment), share, inputs, self._scheduler, self._plan.tables)

    def _made_in_caller(self, fragment: Fragment) -> Sent:
        attempt, name = self._in_caller(fragment), TaskName(fragment.number, next(self._positions))
        attempt.run()
        self._ledger.add_profile(attempt.profile, CALLER)
        outcome = Outcome(name, CALLER, payloads_of(attempt.batches), self._ledger.lineage)
        return Sent(name, outcome, rows=sum(map(len, outcome.batches)), size=outcome.size)

    def _on_cluster(self, number: int) -> list[Sent]:
        sent = self._outputs(number)
        for at, each in enumerate(sent):
            if isinstance(each.outcome, Outcome):
                self._ledger.count_through_caller(number, each.outcome.size)
                sent[at] = each._replace(outcome=self._submitter.scatter(each.outcome))
        return sent
