"""Local shuffle: puts a graph operator and its consumer in a co-location group, or an exchange between them.

The consumer is the whole pipeline that reads the graph, with its sink, so this runs once pipelines are cut.
A group covers only the finished vertices. The supersteps and their global aggregator are the stage before,
which a group therefore can't divide.
"""

from collections.abc import Sequence
from dataclasses import replace
from enum import Enum
from typing import NamedTuple

from pelton.planner.logical.sending import Route
from pelton.planner.physical import pipelines as p


class Condition(Enum):
    """What a group needs, in order. Each value says how it fails."""

    GRAPH_PRODUCER = "the producer is not a graph operator"
    MAP_OR_SINK = "the consumer is not just maps and a sink"
    FORWARDED = "the rows are repartitioned by key"
    ONE_INPUT = "the consumer has more than one input"
    DIVISIBLE = "the producer's parallelism is not a multiple of the consumer's"


class ColocationPolicy(NamedTuple):
    """The settings for groups. `sink_tasks` limits the answer's sink: to one for a single file."""

    enabled: bool
    workers: int
    sink_tasks: int | None = None


class Colocation(NamedTuple):
    """The verdict on the edge into one pipeline. `group` numbers it, if it is in one."""

    group: int | None
    unmet: tuple[Condition, ...]
    producers: int
    consumers: int


def colocate(
    stages: Sequence[p.Stage], policy: ColocationPolicy
) -> tuple[tuple[p.Stage, ...], dict[tuple[int, int], Colocation]]:
    """Form the groups. Each pipeline that reads a graph, or what was made from one, gets a verdict."""
    downstream = {number for number, stage in enumerate(stages) if isinstance(stage.sink, p.Graph)}
    verdicts: dict[tuple[int, int], Colocation] = {}
    changed, groups = list(stages), 0
    for number, stage in enumerate(stages if downstream else ()):
        pipelines = list(stage.pipelines)
        for branch, pipeline in enumerate(pipelines):
            source = pipeline.source
            if not isinstance(source, p.ReadStage) or source.stage not in downstream:
                continue
            downstream.add(number)
            consumers = _consumers(pipeline, stage.sink, policy)
            unmet = _unmet(pipeline, stage, policy.workers, consumers)
            is_grouped = policy.enabled and not unmet
            groups += is_grouped
            verdicts[number, branch] = Colocation(
                groups if is_grouped else None, unmet, policy.workers, consumers
            )
            if isinstance(source, p.ReadGraph):
                carried = p.columns_between(source, (), pipeline.operators, stage.sink)
                pipelines[branch] = p.Pipeline(
                    replace(source, is_colocated=is_grouped, most_consumers=consumers),
                    (*[p.Exchange(carried)] * (not is_grouped), *pipeline.operators),
                )
        changed[number] = replace(stage, pipelines=tuple(pipelines))
    return tuple(changed), verdicts


def _consumers(pipeline: p.Pipeline, sink: p.Sink, policy: ColocationPolicy) -> int:
    """Count the consumer's tasks. A map runs on every worker, since it may be the costly part."""
    is_only_the_sink = isinstance(sink, p.Deliver) and not pipeline.operators
    return min(policy.sink_tasks or policy.workers, policy.workers) if is_only_the_sink else policy.workers


def _unmet(pipeline: p.Pipeline, stage: p.Stage, producers: int, consumers: int) -> tuple[Condition, ...]:
    sink, operators = stage.sink, pipeline.operators
    are_maps = all(isinstance(operator, p.Filter | p.Project) for operator in operators)
    is_joined = isinstance(sink, p.Build) or any(isinstance(operator, p.Probe) for operator in operators)
    route = stage.send and stage.send.route
    met = {
        Condition.GRAPH_PRODUCER: isinstance(pipeline.source, p.ReadGraph),
        Condition.MAP_OR_SINK: are_maps and isinstance(sink, p.Collect),
        Condition.FORWARDED: not sink.is_keyed and not stage.send_keys,
        Condition.ONE_INPUT: len(stage.pipelines) == 1 and not is_joined and route is not Route.BROADCAST,
        Condition.DIVISIBLE: producers % consumers == 0,
    }
    return tuple(condition for condition in Condition if not met[condition])
