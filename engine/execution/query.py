"""Runs a physical plan. A stage starts when its first reader needs it, and is freed after the last."""

import copy
from collections import Counter
from collections.abc import Collection, Generator, Iterable, Mapping
from contextlib import closing
from typing import Any, cast

from pelton.execution.limits import limited
from pelton.execution.pipeline import PipelineExecutor
from pelton.execution.profile import PipelineProfile, Place, QueryProfile
from pelton.execution.protocols import Implement, Inputs, Sink, StageResult
from pelton.execution.reader import Scannable
from pelton.execution.shortage import naming_shortage
from pelton.kernels.operators.limit_counter import threshold
from pelton.planner.errors import Error
from pelton.planner.physical import pipelines as p
from pelton.planner.physical.cut import PhysicalPlan
from pelton.scheduler.host import as_pelton_error
from pelton.scheduler.reorder import Output, OutputStream
from pelton.scheduler.scheduler import Scheduler

# Past this many stages waiting on Python's stack, none waits to see whether it needs its later pipelines.
_DEEPEST_WAITING = 16


class QueryExecutor(QueryProfile):
    """Runs the stages of a plan, with the operators that `implement` gives.

    On a cluster, the stages in `received` have run elsewhere, and the last one may have another `sink`.
    """

    def __init__(
        self,
        plan: PhysicalPlan,
        scheduler: Scheduler,
        implement: Implement,
        received: Mapping[int, StageResult[Any]] | None = None,
        sink: Sink | None = None,
    ) -> None:
        super().__init__()
        self._plan, self._stages, self._scheduler, self._implement = plan, plan.stages, scheduler, implement
        self._last_sink = sink or implement(plan.stages[-1].sink)
        again = [t for stage in plan.stages for t in plan.scanned_tables(stage.sink.repeated).values()]
        shared = {
            table: cast(Scannable, table).shared_by(scans, scheduler.table_store)
            for table, scans in Counter([*plan.tables, *again]).items()
        }
        self._tables = [shared[table] for table in plan.tables]
        scheduler.meter = self.meter
        self._take_on(range(len(plan.stages)), received or {})

    @property
    def progress(self) -> float:
        """A guess of the share that is done. Scans count by their rows, and all else as a fifth of those."""
        tables = self._plan.scanned_tables(range(len(self._stages)))
        rows = {place: table.estimated_rows() + 1 for place, table in tables.items()}
        others = sum(len(stage.pipelines) for stage in self._stages) - len(rows)
        other = max(sum(rows.values()), 1) / 5 / max(others, 1)
        done = sum(
            rows.get(place, other) if own.has_ended else min(own.rows_so_far, rows.get(place, 0))
            for place, own in list(self.pipelines.items())
        )
        return done / (sum(rows.values()) + others * other)

    def outputs(self) -> Generator[Output, None, None]:
        """Run the query, and yield the last stage's outputs as they come."""
        try:
            with closing(self._run_stage(len(self._stages) - 1, self._last_sink, 0)) as stream:
                for outputs in stream:
                    outputs.reverse()
                    while outputs:
                        yield outputs.pop()
        except GeneratorExit:
            self._scheduler.stats.record(stopped_early=True)
            raise
        finally:
            while self._results:
                self._results.pop(max(self._results)).close()

    def _take_on(self, numbers: Collection[int], given: Mapping[int, StageResult[Any]]) -> None:
        """Get ready to run these stages, but for those that one of them repeats."""
        repeated = {each for number in numbers for each in self._stages[number].sink.repeated}
        self._results = dict(given)
        self._failures: dict[int, Error] = {}
        places = (place for number in set(numbers) - repeated for place in self._places(number))
        self._unfinished = {place: self._read_by(place) for place in places}
        self._uses_left = Counter(read for reads in self._unfinished.values() for read in reads)

    def _prepare(self, place: Place, depth: int) -> None:
        """Start the stages that a pipeline reads, and before them all that those are sure to read."""
        wanted: set[int] = set()
        pending = [place]
        while pending:
            for number in self._read_by(pending.pop()) - wanted - self._results.keys():
                wanted.add(number)
                is_open_ended = self._stages[number].may_stop and depth < _DEEPEST_WAITING
                pending += self._places(number)[: 1 if is_open_ended else None]
        for number in sorted(wanted):
            # An earlier one may have started it already, and may even have been the last to read it.
            if number in self._results or not self._uses_left[number]:
                continue
            # A limit may have discarded the error for one reader, but the next must get it too.
            if number in self._failures:
                raise self._failures[number]
            try:
                self._results[number] = self._finalize(number, depth + 1)
            except Error as error:
                self._failures[number] = as_pelton_error(error)
                raise
            self._results[number].expect_readers(self._uses_left[number])

    def _finalize(self, number: int, depth: int) -> StageResult[Any]:
        stage = self._stages[number]
        sink: Sink = self._implement(stage.sink)
        with naming_shortage(self._stages, number):
            outputs = self._run_stage(number, sink, depth)
            result = self.meter.call((number,), sink.finalize, self._scheduler, stage, outputs)
        if result.note:
            self.notes[number] = result.note
        return result

    def _run_stage(self, number: int, sink: Sink, depth: int) -> OutputStream:
        stream = self._run_pipelines(number, sink, depth)
        if sink.node.repeated:
            stream = self._iterate(number, sink, stream, depth)
        if sink.node.row_limit == (0, None):
            return stream
        return limited(stream, *sink.node.row_limit, stops_early=self._stages[number].stops_at_limit)

    def _run_pipelines(self, number: int, sink: Sink, depth: int) -> OutputStream:
        """Run a stage's pipelines in turn, until its limit has enough."""
        stage, (offset, count), quota = self._stages[number], sink.node.row_limit, None
        if stage.stops_at_limit and count is not None:
            is_exact = self._plan.definitions and p.is_serial(stage.steps)
            quota = threshold(
                offset, count, 1.0 if is_exact else self._scheduler.settings.limit_safety_factor
            )
        try:
            for branch, pipeline in enumerate(stage.pipelines):
                if quota is not None and quota <= 0:
                    self._scheduler.stats.record(stopped_early=True)
                    return
                # The rows so far may make a long stage needless, so they reach the limit before it starts.
                while pipeline.stages_read() - self._results.keys() and self._flush():
                    yield []
                self._prepare((number, branch), depth)
                with naming_shortage(self._stages, number, branch):
                    quota = yield from self._run_pipeline((number, branch), sink, quota)
                self._retire([(number, branch)])
        except GeneratorExit:
            self._scheduler.stats.record(
                stopped_early=(number, len(stage.pipelines) - 1) not in self.pipelines
            )
            raise
        finally:
            self._retire(self._places(number)[: len(stage.pipelines)])

    def _run_pipeline(
        self, place: Place, sink: Sink, quota: int | None
    ) -> Generator[list[Output], None, int | None]:
        """Run one pipeline, and return how many rows its LIMIT still needs."""
        stage, pipeline = self._stages[place[0]], self._stages[place[0]].pipelines[place[1]]
        results = {read: self._results[read] for read in pipeline.stages_read()}
        executor = PipelineExecutor(
            Inputs(self._scheduler, self._tables, results),
            stage,
            self._implement(pipeline.source),
            list(map(self._implement, pipeline.operators)),
            sink,
            quota,
            place,
            # A recursion's pipelines run once in each round.
            self.pipelines.setdefault(place, PipelineProfile()),
            is_sorted=self._plan.is_sorted(pipeline),
            calls_functions=bool(self._plan.definitions),
        )
        with closing(executor.run()) as outputs:
            yield from self.meter.making((*place, 0), outputs)
        return executor.quota

    def _iterate(self, number: int, sink: Sink, first: OutputStream, depth: int) -> OutputStream:
        """Let a sink repeat some stages. The constant ones that those read are held until it is done."""
        place = number, len(self._stages[number].pipelines)

        def repeat(last: int, given: Mapping[int, StageResult[Any]], into: Sink | None) -> OutputStream:
            self._prepare(place, depth)
            # The copy shares the tables and the profile, but keeps its own count of the stages that it reads.
            inner = copy.copy(self)
            inner._take_on(sink.node.repeated, {**given, **{n: self._results[n] for n in sink.node.constant}})
            return inner._run_pipelines(last, into or self._implement(self._stages[last].sink), depth + 1)

        try:
            with naming_shortage(self._stages, number):
                yield from sink.iterate(self._scheduler, first, repeat)
        finally:
            self._retire([place])

    def _flush(self) -> bool:
        """Have the stages on demand hand over their rows, and tell whether any has some."""
        return sum(result.flush() for result in self._results.values()) > 0

    def _places(self, number: int) -> list[Place]:
        """List a stage's pipelines. A sink that reads stages itself counts as one more."""
        stage = self._stages[number]
        return [(number, branch) for branch in range(len(stage.pipelines) + bool(stage.sink.constant))]

    def _read_by(self, place: Place) -> set[int]:
        stage, branch = self._stages[place[0]], place[1]
        return set((stage.pipelines[branch] if branch < len(stage.pipelines) else stage.sink).stages_read())

    def _retire(self, places: Iterable[Place]) -> None:
        """Note that these pipelines have ended or will never run, as has any stage that only they read."""
        pending = list(places)
        while pending:
            for read in self._unfinished.pop(pending.pop(), ()):
                self._uses_left[read] -= 1
                if read in self._results:
                    self._results[read].expect_readers(self._uses_left[read])
                if not self._uses_left[read]:
                    if read in self._results:
                        self._results.pop(read).close()
                    pending += self._places(read)
