"""One run of a physical plan. A stage starts when its first reader needs it, and is freed after the last."""

import copy
import time
from collections import Counter
from collections.abc import Collection, Generator, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any

from pelton.execution.chunks import Chunk, keep, keep_all, offered
from pelton.execution.limits import OutputRange, limited
from pelton.execution.on_demand import Feed
from pelton.execution.passes import Ordering, Passes
from pelton.execution.profile import Measured, Place
from pelton.execution.readers import Readers, Received
from pelton.execution.shortage import naming_shortage
from pelton.kernels.operators.limit_counter import threshold
from pelton.operators.join.build import Hashed
from pelton.operators.recursion import History
from pelton.operators.sort.sink import Ordered
from pelton.planner.common.errors import Error
from pelton.planner.physical import pipelines as p
from pelton.planner.physical.cut import PhysicalPlan
from pelton.scheduler.host import as_pelton_error
from pelton.scheduler.reorder import Output
from pelton.scheduler.scheduler import Scheduler

# Past this many stages waiting on Python's stack, none waits to see whether it needs its later pipelines.
_DEEPEST_WAITING = 16


class Execution(Measured):
    """The stages in `received` have run elsewhere."""

    def __init__(
        self, plan: PhysicalPlan, scheduler: Scheduler, received: Mapping[int, Received] | None = None
    ) -> None:
        super().__init__()
        self._stages, self._scheduler, self._readers = plan.stages, scheduler, Readers(plan, scheduler)
        self._calls_functions = bool(plan.definitions)
        self._tables = plan.tables
        sources = (pipeline.source for stage in plan.stages for pipeline in stage.pipelines)
        self._sources = {source.stage: source for source in sources if isinstance(source, p.ReadStage)}
        self._take_on(range(len(plan.stages)))
        self._outputs.update(received or {})

    @property
    def progress(self) -> float:
        """A guess, from any thread. A scan counts by its rows, and all other steps as a fifth of those."""
        sources = {
            (number, branch): pipeline.source
            for number, stage in enumerate(self._stages)
            for branch, pipeline in enumerate(stage.pipelines)
        }
        rows = {
            place: self._tables[source.table].estimated_rows() + 1
            for place, source in sources.items()
            if isinstance(source, p.ReadTable)
        }
        other = max(sum(rows.values()), 1) / 5 / max(len(sources) - len(rows), 1)
        done = sum(
            rows.get(place, other) if own.has_ended else min(own.rows_so_far, rows.get(place, 0))
            for place, own in list(self.measures.items())
        )
        return done / sum(rows.get(place, other) for place in sources)

    def _take_on(self, numbers: Collection[int]) -> None:
        """Get ready to run these stages, but for those that a Loop among them repeats."""
        sinks = (self._stages[number].sink for number in numbers)
        repeated = {number for sink in sinks if isinstance(sink, p.Loop) for number in sink.repeated}
        self._outputs: dict[int, Any] = {}
        self._failures: dict[int, Error] = {}
        self._unfinished = {
            place: self._read_by(place)
            for number in set(numbers) - repeated
            for place in self._places(number)
        }
        self._uses_left = Counter(read for reads in self._unfinished.values() for read in reads)

    def portions(self) -> Generator[OutputRange, None, None]:
        """The last stage's output, as it comes."""
        try:
            with closing(self._portions(len(self._stages) - 1, 0)) as rounds:
                for portions in rounds:
                    portions.reverse()
                    while portions:
                        yield portions.pop()
        except GeneratorExit:
            self._scheduler.stats.record(stopped_early=True)
            raise
        finally:
            while self._outputs:
                self._free(max(self._outputs))

    def _prepare(self, place: Place, depth: int) -> None:
        """Start the stages that a pipeline reads, and before them all that those are sure to read."""
        wanted: set[int] = set()
        pending = [place]
        while pending:
            for number in self._read_by(pending.pop()) - wanted - self._outputs.keys():
                wanted.add(number)
                stage = self._stages[number]
                is_open_ended = stage.may_stop and depth < _DEEPEST_WAITING
                pending += self._places(number)[: 1 if is_open_ended else None]
        for number in sorted(wanted):
            # An earlier one may have started it already, and may even have been the last to read it.
            if number in self._outputs or not self._uses_left[number]:
                continue
            # A limit may have discarded the error for one reader, but the next must get it too.
            if number in self._failures:
                raise self._failures[number]
            try:
                self._outputs[number] = self._start(number, depth + 1)
            except Error as error:
                self._failures[number] = as_pelton_error(error)
                raise
            self._let_pass(number)

    def _start(self, number: int, depth: int) -> object:
        stage, scheduler = self._stages[number], self._scheduler
        sink = stage.sink
        if stage.on_demand:
            return Feed(self._kept(number, depth))
        if isinstance(sink, p.Collect | p.Group | p.GroupEach):
            return [each for kept in self._kept(number, depth) for each in kept]
        if isinstance(sink, p.Graph):
            from pelton.operators.graph.solving import solve

            edges = [output for outputs in self._rounds(number, depth) for output in outputs]
            with self._finishing(number):
                solved = solve(scheduler, sink, edges)
            self.graphs[number] = solved[0].summary
            return solved
        chunks = keep_all(scheduler, self._rounds(number, depth))
        with self._finishing(number):
            if isinstance(sink, p.Build):
                return Hashed(scheduler, sink, chunks)
            return Ordered(scheduler, sink, self._sources[number], chunks)

    @contextmanager
    def _finishing(self, number: int) -> Iterator[None]:
        started = time.perf_counter()
        with naming_shortage(self._stages, number):
            yield
        self.finishing_seconds[number] = time.perf_counter() - started

    def _kept(self, number: int, depth: int) -> Generator[list[Chunk], None, None]:
        with closing(self._portions(number, depth)) as rounds:
            for portions in rounds:
                kept = [
                    Chunk(o.value, offered(self._scheduler, o.reservation), *span) for o, *span in portions
                ]
                portions.clear()
                yield kept

    def _portions(self, number: int, depth: int) -> Generator[list[OutputRange], None, None]:
        stage = self._stages[number]
        offset, count = (
            (stage.sink.offset, stage.sink.count) if isinstance(stage.sink, p.Collect) else (0, None)
        )
        rounds = (
            self._looped(number, stage.sink, depth)
            if isinstance(stage.sink, p.Loop)
            else self._rounds(number, depth)
        )
        return limited(rounds, offset, count, stops_early=stage.stops_at_limit)

    def _rounds(self, number: int, depth: int) -> Generator[list[Output], None, None]:
        """What the stage's tasks emit, a report at a time, until its limit has enough."""
        stage, quota = self._stages[number], None
        if stage.stops_at_limit:
            assert isinstance(stage.sink, p.Collect) and stage.sink.count is not None
            is_exact = self._calls_functions and p.is_serial(stage.steps)
            factor = 1.0 if is_exact else self._scheduler.settings.limit_safety_factor
            quota = threshold(stage.sink.offset, stage.sink.count, factor)
        try:
            for branch in range(len(stage.pipelines)):
                if quota is not None and quota <= 0:
                    self._scheduler.stats.record(stopped_early=True)
                    return
                # The rows so far may make a long stage needless, so they reach the limit before it starts.
                while stage.pipelines[branch].stages_read() - self._outputs.keys() and self._end_stretches():
                    yield []
                self._prepare((number, branch), depth)
                with naming_shortage(self._stages, number, branch):
                    quota = yield from self._run_pipeline((number, branch), quota)
                self._retire([(number, branch)])
        except GeneratorExit:
            self._scheduler.stats.record(
                stopped_early=(number, len(stage.pipelines) - 1) not in self.measures
            )
            raise
        finally:
            self._retire(self._places(number)[: len(stage.pipelines)])

    def _looped(self, number: int, loop: p.Loop, depth: int) -> Generator[list[Output], None, None]:
        """A Loop's own rows, and then those of each round. Its constant stages are held until the last."""
        place, latest = self._places(number)[-1], list[Chunk]()
        is_read = any(loop.history in self._stages[repeated].stages_read() for repeated in loop.repeated)
        history = History(self._scheduler, loop.columns)
        try:
            yield from self._noting(self._rounds(number, depth), latest)
            while latest:
                self._scheduler.check_interrupt()
                self._prepare(place, depth)
                given = {read: self._outputs[read] for read in loop.constant}
                with naming_shortage(self._stages, number):
                    given[loop.last], given[loop.history] = (
                        latest,
                        history.extended(latest) if is_read else [],
                    )
                latest = []
                yield from filter(None, self._noting(self._round(loop, given, depth), latest))
        finally:
            self._retire([place])

    def _noting(
        self, rounds: Generator[list[Output], None, None], noted: list[Chunk]
    ) -> Generator[list[Output], None, None]:
        with closing(rounds):
            for outputs in rounds:
                noted += keep(self._scheduler, list(outputs))
                yield outputs

    def _round(self, loop: p.Loop, given: dict[int, Any], depth: int) -> Generator[list[Output], None, None]:
        """It shares this run's readers and measures, but keeps its own count of the stages that it reads."""
        inner = copy.copy(self)
        inner._take_on(loop.repeated)
        inner._outputs.update(given)
        return inner._rounds(loop.step, depth + 1)

    def _end_stretches(self) -> bool:
        """Returns whether any stage on demand has rows that its reader hasn't seen."""
        feeds = [output for output in self._outputs.values() if isinstance(output, Feed)]
        return sum(feed.end_stretch() for feed in feeds) > 0

    def _run_pipeline(self, place: Place, quota: int | None) -> Generator[list[Output], None, int | None]:
        """Returns what is left of the quota."""
        stage, pipeline = self._stages[place[0]], self._stages[place[0]].pipelines[place[1]]
        inputs = {read: self._outputs[read] for read in pipeline.stages_read()}
        takes_states, is_sorted = (
            isinstance(stage.sink, p.Group) and stage.sink.takes_states,
            self._is_sorted(pipeline),
        )
        ordering = Ordering(self._scheduler.settings.preserve_order or takes_states or is_sorted, is_sorted)
        passes = Passes(
            self._scheduler, stage, pipeline, inputs, ordering, calls_functions=self._calls_functions
        )
        self.measures[place] = passes.measure
        return passes.rounds(self._readers.of(pipeline, inputs), quota)

    def _is_sorted(self, pipeline: p.Pipeline) -> bool:
        """Whether the rows come from an ORDER BY, perhaps through limits."""
        pending = [pipeline]
        seen: set[int] = set()
        while pending:
            source = pending.pop().source
            if isinstance(source, p.ReadStage) and source.stage not in seen:
                stage = self._stages[source.stage]
                if isinstance(stage.sink, p.Sort) or (stage.send and stage.send.is_sorted):
                    return True
                seen.add(source.stage)
                pending += stage.pipelines
        return False

    def _places(self, number: int) -> list[Place]:
        """Of a stage's pipelines. A Loop has one more, for its rounds."""
        stage = self._stages[number]
        return [(number, branch) for branch in range(len(stage.pipelines) + isinstance(stage.sink, p.Loop))]

    def _read_by(self, place: Place) -> set[int]:
        stage = self._stages[place[0]]
        if isinstance(stage.sink, p.Loop) and place[1] == len(stage.pipelines):
            return set(stage.sink.constant)
        return stage.pipelines[place[1]].stages_read()

    def _retire(self, places: Iterable[Place]) -> None:
        """These pipelines have ended or will never run, and so has any stage that only they read."""
        pending = list(places)
        while pending:
            for read in self._unfinished.pop(pending.pop(), ()):
                self._uses_left[read] -= 1
                self._let_pass(read)
                if not self._uses_left[read]:
                    self._free(read)
                    pending += self._places(read)

    def _let_pass(self, number: int) -> None:
        """Rows on demand need not be kept for a stage's last reader."""
        output = self._outputs.get(number)
        if isinstance(output, Feed) and isinstance(self._stages[number].sink, p.Collect):
            output.is_passing = self._uses_left[number] == 1

    def _free(self, number: int) -> None:
        if isinstance(output := self._outputs.pop(number, None), Feed):
            output.close()
