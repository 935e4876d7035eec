"""The stages that one task runs: one that is sent, and all that it reads, down to the other sent ones."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from pelton.planner.common.frozen import frozen
from pelton.planner.logical.expressions import AggregateCall
from pelton.planner.logical.sending import Route, Send, Site
from pelton.planner.physical import pipelines as p
from pelton.planner.types import Family

_UNUSED = p.Stage((), p.Collect(()))


@frozen
class Fragment:
    """What one task runs. `stages` keep their numbers, and are empty where they belong to other tasks.

    The last has only the pipelines from `first_branch` on that these tasks run. `inputs` are the sent stages.
    """

    stages: tuple[p.Stage, ...]
    send: Send
    first_branch: int
    inputs: tuple[int, ...]

    @property
    def number(self) -> int:
        return len(self.stages) - 1

    @cached_property
    def sources(self) -> list[p.Source]:
        return [pipeline.source for stage in self.stages for pipeline in stage.pipelines]

    def route_of(self, number: int) -> Route:
        send = self.stages[number].send
        assert send
        return send.route

    def parts_read(self, number: int) -> frozenset[int] | None:
        """Return which parts are read of an input that has several aggregations."""
        parts = [each.part for each in self.sources if isinstance(each, p.ReadPart) and each.stage == number]
        return frozenset(parts) or None

    @cached_property
    def is_steady(self) -> bool:
        """Whether running a task again, on the same inputs, is sure to send each reader the same rows."""
        lines = [pipeline for stage in self.stages for pipeline in stage.pipelines]
        sinks = [stage.sink for stage in self.stages if stage.pipelines]
        steps = [*(step for line in lines for step in line.operators), *sinks]
        values = [value for step in steps for value in step.expressions()]
        read = [self.stages[each.stage].sink for each in self.sources if isinstance(each, p.ReadStage)]
        groups = [part for sink in read if isinstance(sink, p.Aggregation) for part in sink.parts]
        return (
            self.send.route is not Route.ROUND_ROBIN
            and not any(value.is_volatile or value.definitions for value in values)
            and not any(sink.depends_on_order for sink in sinks)
            and all(_is_exact(call) for group in groups for call in group.aggregates)
        )


def fragments_of(stages: Sequence[p.Stage], number: int) -> Iterator[Fragment]:
    """Yield a stage's fragments in their rows' order. Each branch of a spread union has its own tasks."""
    stage = stages[number]
    assert stage.send
    starts = _independent_starts(stages, stage) if stage.send.site is Site.EVERY else [0]
    for start, end in zip(starts, [*starts[1:], len(stage.pipelines)], strict=True):
        own = {number: replace(stage, pipelines=stage.pipelines[start:end])}
        pending = [*own[number].stages_read(), *([] if stage.sample is None else [stage.sample])]
        while pending:
            if (read := pending.pop()) not in own:
                own[read] = replace(stages[read], pipelines=()) if stages[read].send else stages[read]
                sink = own[read].sink
                pending += [*own[read].stages_read(), *sink.repeated]
        inputs = tuple(sorted(read for read in own if read != number and stages[read].send))
        yield Fragment(tuple(own.get(at, _UNUSED) for at in range(number + 1)), stage.send, start, inputs)


def _independent_starts(stages: Sequence[p.Stage], stage: p.Stage) -> list[int]:
    """Find where a stage can be cut. Pipelines that mark a build's rows stay with the marks' reader."""
    marked = [
        {
            read
            for read in line.stages_read()
            if isinstance(s := stages[read].sink, p.Build) and s.tracks_matches
        }
        for line in stage.pipelines
    ]
    last_use = {read: branch for branch, reads in enumerate(marked) for read in reads}
    starts, bound_until = [], -1
    for branch, reads in enumerate(marked):
        starts += [branch] * (branch > bound_until)
        bound_until = max([bound_until, *(last_use[read] for read in reads)])
    return starts


def _is_exact(call: AggregateCall) -> bool:
    return call.properties.is_exact and not call.type.holds(Family.FLOAT, Family.INTERVAL)
