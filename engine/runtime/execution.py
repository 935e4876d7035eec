"""One run of a physical plan. A stage starts when its first reader needs it, and is freed after the last."""

import time
from collections import Counter, defaultdict
from collections.abc import Generator, Iterable
from contextlib import closing

from pelton.executors.host import as_pelton_error
from pelton.kernels.limit_counter import threshold
from pelton.planner.errors import Error
from pelton.planner.physical import pipelines as p
from pelton.planner.physical.cut import PhysicalPlan
from pelton.runtime import finish
from pelton.runtime.feeds import Feed
from pelton.runtime.limits import Portion, limited
from pelton.runtime.measures import GraphMeasure, Measure
from pelton.runtime.pipeline_run import PipelineRun
from pelton.runtime.readers import Held, Readers
from pelton.runtime.reorder import Output
from pelton.runtime.scheduler import Scheduler
from pelton.sinks.build import Built

# Past this many stages waiting on Python's stack, none waits to see whether it needs its later pipelines.
_DEEPEST_WAITING = 16

Place = tuple[int, int]


class Execution:
    def __init__(self, plan: PhysicalPlan, scheduler: Scheduler) -> None:
        self._stages, self._scheduler, self._readers = plan.stages, scheduler, Readers(plan, scheduler)
        self._calls_functions = bool(plan.definitions)
        self._outputs: dict[int, Held] = {}
        self._failures: dict[int, Error] = {}
        self._unfinished = {
            (number, branch): pipeline
            for number, stage in enumerate(plan.stages)
            for branch, pipeline in enumerate(stage.pipelines)
        }
        self._uses_left = Counter(read for line in self._unfinished.values() for read in line.stages_read())
        self.measures: dict[Place, Measure] = {}
        self.finishing_seconds: defaultdict[int, float] = defaultdict(float)
        self.graphs: dict[int, GraphMeasure] = {}

    def portions(self) -> Generator[Portion, None, None]:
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

    def _prepare(self, pipeline: p.Pipeline, depth: int) -> None:
        """Start the stages that `pipeline` reads, and before them all that those are sure to read."""
        wanted: set[int] = set()
        pending = [pipeline]
        while pending:
            for number in pending.pop().stages_read() - wanted - self._outputs.keys():
                wanted.add(number)
                stage = self._stages[number]
                is_open_ended = stage.may_stop and depth < _DEEPEST_WAITING
                pending += stage.pipelines[:1] if is_open_ended else stage.pipelines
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

    def _start(self, number: int, depth: int) -> Held:
        stage = self._stages[number]
        sink = stage.sink
        if stage.on_demand:
            return Held(Feed(self._portions(number, depth)), [])
        if isinstance(sink, p.Collect | p.Group | p.GroupEach):
            return Held([portion for portions in self._portions(number, depth) for portion in portions], [])
        outputs = [output for outputs in self._rounds(number, depth) for output in outputs]
        started = time.perf_counter()
        if isinstance(sink, p.Build):
            finished = Held(*finish.build_index(self._scheduler, sink, outputs))
        elif isinstance(sink, p.Graph):
            from pelton.graphs.solving import solve

            finished = Held(*solve(self._scheduler, sink, outputs))
            self.graphs[number] = finished.value.summary
        else:
            values, leases = [output.value for output in outputs], [output.lease for output in outputs]
            stored, lease = finish.concatenate(self._scheduler, values, leases, sink.columns)
            finished = Held(stored, [lease])
        self.finishing_seconds[number] = time.perf_counter() - started
        return finished

    def _portions(self, number: int, depth: int) -> Generator[list[Portion], None, None]:
        stage = self._stages[number]
        offset, count = (
            (stage.sink.offset, stage.sink.count) if isinstance(stage.sink, p.Collect) else (0, None)
        )
        return limited(self._rounds(number, depth), offset, count, stops_early=stage.stops_at_limit)

    def _rounds(self, number: int, depth: int) -> Generator[list[Output], None, None]:
        """What the stage's tasks emit, a report at a time, until its limit has enough."""
        stage, quota = self._stages[number], None
        if stage.stops_at_limit:
            assert isinstance(stage.sink, p.Collect) and stage.sink.count is not None
            quota = threshold(
                stage.sink.offset, stage.sink.count, self._scheduler.settings.limit_safety_factor
            )
        try:
            for branch in range(len(stage.pipelines)):
                if quota is not None and quota <= 0:
                    self._scheduler.stats.record(stopped_early=True)
                    return
                # The rows so far may make a long stage needless, so they reach the limit before it starts.
                while stage.pipelines[branch].stages_read() - self._outputs.keys() and self._end_stretches():
                    yield []
                self._prepare(stage.pipelines[branch], depth)
                quota = yield from self._run_pipeline((number, branch), quota)
                self._retire([(number, branch)])
        except GeneratorExit:
            self._scheduler.stats.record(stopped_early=self._places(number)[-1] not in self.measures)
            raise
        finally:
            self._retire(self._places(number))

    def _end_stretches(self) -> bool:
        """Returns whether any stage on demand has rows that its reader hasn't seen."""
        feeds = [held.value for held in self._outputs.values() if isinstance(held.value, Feed)]
        return sum(feed.end_stretch() for feed in feeds) > 0

    def _run_pipeline(self, place: Place, quota: int | None) -> Generator[list[Output], None, int | None]:
        """Returns what is left of the quota."""
        stage, pipeline = self._stages[place[0]], self._unfinished[place]
        inputs = {read: self._outputs[read] for read in pipeline.stages_read()}
        builds = {read: held.value for read, held in inputs.items() if isinstance(held.value, Built)}
        leases = [lease for held in inputs.values() for lease in held.leases]
        takes_states = isinstance(stage.sink, p.Group) and stage.sink.takes_states
        in_order = self._scheduler.settings.preserve_order or takes_states or self._is_sorted(pipeline)
        run = PipelineRun(
            self._scheduler,
            stage,
            pipeline,
            builds,
            quota,
            in_order=in_order,
            calls_functions=self._calls_functions,
        )
        self.measures[place] = run.measure
        for reader, own in self._readers.of(pipeline, inputs, builds):
            yield from run.rounds(reader, leases + own)
            if run.has_enough:
                break
            yield []
        return run.quota

    def _is_sorted(self, pipeline: p.Pipeline) -> bool:
        """Whether the rows come from an ORDER BY, perhaps through limits."""
        pending = [pipeline]
        seen: set[int] = set()
        while pending:
            source = pending.pop().source
            if isinstance(source, p.ReadStage) and source.stage not in seen:
                if isinstance(self._stages[source.stage].sink, p.Order):
                    return True
                seen.add(source.stage)
                pending += self._stages[source.stage].pipelines
        return False

    def _places(self, number: int) -> list[Place]:
        return [(number, branch) for branch in range(len(self._stages[number].pipelines))]

    def _retire(self, places: Iterable[Place]) -> None:
        """These pipelines have ended or will never run, and so has any stage that only they read."""
        pending = list(places)
        while pending:
            if pipeline := self._unfinished.pop(pending.pop(), None):
                for read in pipeline.stages_read():
                    self._uses_left[read] -= 1
                    self._let_pass(read)
                    if not self._uses_left[read]:
                        self._free(read)
                        pending += self._places(read)

    def _let_pass(self, number: int) -> None:
        """Rows on demand need not be kept for a stage's last reader."""
        held = self._outputs.get(number)
        if held and isinstance(held.value, Feed) and isinstance(self._stages[number].sink, p.Collect):
            held.value.is_passing = self._uses_left[number] == 1

    def _free(self, number: int) -> None:
        held = self._outputs.pop(number, None)
        if held and isinstance(held.value, Feed):
            held.value.close()
