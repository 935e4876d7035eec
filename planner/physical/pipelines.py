"""The physical plan: plain picklable data.

A *pipeline* is a source and streaming operators. A *stage* is one sink and the pipelines that feed it, in
order. A stage reads only earlier ones, which it names by position.
"""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY
from enum import Enum

from pelton.planner.common import tree
from pelton.planner.common.frozen import frozen
from pelton.planner.logical.expressions import (
    TRUE,
    AggregateCall,
    Column,
    Definition,
    Expr,
    definitions,
    references,
)
from pelton.planner.logical.frames import WindowCall
from pelton.planner.logical.graphs import Arguments
from pelton.planner.logical.plan import Direction, Named
from pelton.planner.logical.sending import Send
from pelton.planner.types import Raw

Columns = tuple[Column, ...]
OrderKeys = tuple[tuple[Column, Direction], ...]


@frozen
class RuntimeFilter:
    """`column` must be among the values of key number `key` of the Build in `stage`.

    An `optional` test only saves work, and may be skipped for any row. Below an aggregate it is not
    optional, or a group could be left with some of its rows.
    """

    stage: int
    key: int
    column: Column
    optional: bool = True


# Sinks


@frozen
class Collect:
    """Keep rows in source order: after `offset`, at most `count`."""

    columns: Columns
    offset: int = 0
    count: int | None = None


@frozen
class Deliver(Collect):
    """Hand the rows to the caller, as Arrow."""


@frozen
class Round(Collect):
    """A stage with no pipelines, whose rows a Loop supplies: those of its last round, or of all so far."""


@frozen
class Loop(Collect):
    """After its own pipelines, it runs the stage `step` again and again, until that yields no row.

    `last` and `history` are the Rounds that the step reads. The `repeated` stages depend on them, and run
    afresh each time. The `constant` ones are all others that those read, which run once.
    """

    _: KW_ONLY
    step: int
    last: int
    history: int
    repeated: frozenset[int]
    constant: frozenset[int]


@frozen
class Group:
    """`fields` are those of states that are read as they are: an aggregate's position, and the field's."""

    keys: Columns
    nullable: tuple[bool, ...]
    aggregates: tuple[AggregateCall, ...]
    fields: tuple[tuple[int, int], ...] = ()

    @property
    def takes_states(self) -> bool:
        return any(call.stored for call in self.aggregates)

    @property
    def parts(self) -> tuple["Group", ...]:
        return (self,)


@frozen
class GroupEach:
    """Several aggregations of the same rows."""

    parts: tuple[Group, ...]


@frozen
class Bound:
    """A pair needs the build's `built` to be at least the probe's `probed`, or else at most.

    If it `is_open`, a NULL on either side may do too.
    """

    probed: Expr
    built: Expr
    is_least: bool
    is_open: bool


@frozen
class Build:
    """A join's hashed side. `columns` includes the keys. A NULL key matches only where `nulls_match`.

    `filters` pairs each key that scans test with the most build rows for which testing could pay. The
    probes' residual implies the `bounds`, which are on at most two values of the build.
    """

    columns: Columns
    keys: Columns
    nulls_match: tuple[bool, ...]
    tracks_matches: bool
    filters: tuple[tuple[int, float], ...] = ()
    bounds: tuple[Bound, ...] = ()


@frozen
class Sort:
    """Sort, then keep `count` rows after `offset`: overall, or per value of the first `groups` keys."""

    columns: Columns
    keys: OrderKeys
    offset: int = 0
    count: int | None = None
    groups: int = 0


@frozen
class Graph:
    """Takes edges, and then runs a graph function's supersteps."""

    function: str
    arguments: Arguments
    ends: Columns
    weight: Column | None


Sink = Collect | Group | GroupEach | Build | Sort | Graph


# Sources


@frozen
class ReadTable:
    """Splits that can't pass `conditions` or `runtime_filters` are skipped. A later Filter tests rows."""

    table: int
    columns: Columns
    positions: tuple[int, ...]
    conditions: tuple[Expr, ...] = ()
    runtime_filters: tuple[RuntimeFilter, ...] = ()


@frozen
class ReadValues:
    columns: Columns
    rows: tuple[tuple[Raw, ...], ...]


@frozen
class ReadStage:
    """A stage's output. `positions` count in its sink's columns, or a Group's keys, aggregates and fields."""

    stage: int
    columns: Columns
    positions: tuple[int, ...]


@frozen
class ReadBuild(ReadStage):
    """The rows of a Build that probes `matched`, or those that they didn't, with NULLs for `padding`."""

    matched: bool
    padding: Columns


@frozen
class ReadPart(ReadStage):
    """One of the aggregations of a GroupEach."""

    part: int


@frozen
class ReadGraph(ReadStage):
    """Both columns of a Graph's answer. Unless it `is_colocated` with its consumer, an Exchange follows."""

    is_colocated: bool = False
    most_consumers: int | None = None


@frozen
class ReadWindows(ReadStage):
    """The rows of a Sort, whose `groups` are partitions. The last of the `columns` are those of `calls`."""

    calls: tuple[tuple[Column, WindowCall], ...]


Source = ReadTable | ReadValues | ReadStage


# Operators


@frozen
class Filter:
    predicate: Expr = TRUE
    runtime_filters: tuple[RuntimeFilter, ...] = ()


@frozen
class Project:
    outputs: tuple[Named, ...]


@frozen
class TopN:
    """Drop rows that can't be among the first `count` in this order."""

    keys: OrderKeys
    count: int


@frozen
class TopNPerGroup:
    """Drop rows whose group has been seen to have `count` different values of `key` that come before."""

    groups: Columns
    key: Column
    direction: Direction
    count: int


@frozen
class Unnest:
    """Repeat the `kept` columns for each `element` of `elements`."""

    kept: Columns
    element: Column
    elements: Expr


class Yields(Enum):
    """What a probe passes on."""

    PAIRS = "pairs"
    PAIRS_AND_UNMATCHED = "pairs and unmatched rows"
    PAIR_OR_UNMATCHED = "each row's only pair"
    MATCHED = "matched rows"
    UNMATCHED = "unmatched rows"
    MARKED = "marked rows"
    NOTHING = "nothing"


@frozen
class Probe:
    """Pairs have equal keys and pass `residual`. The probe's `kept` columns go on, and the build's `added`.

    `mark` is the three-valued OR of `test` over a row's pairs. When `key_is_test`, that test is the
    equality of the only key, over all pairs, and is answered from the index.
    """

    stage: int
    keys: Columns
    residual: Expr
    yields: Yields
    kept: Columns
    added: Columns
    mark: Column | None = None
    test: Expr = TRUE
    key_is_test: bool = False


@frozen
class Exchange:
    """Deals the rows out, in order, to tasks that run the rest of the pipeline. It has at most one."""

    columns: Columns


Operator = Filter | Project | TopN | TopNPerGroup | Unnest | Probe | Exchange


@frozen
class Pipeline:
    source: Source
    operators: tuple[Operator, ...] = ()

    def then(self, operator: Operator) -> "Pipeline":
        return Pipeline(self.source, (*self.operators, operator))

    def stages_read(self) -> set[int]:
        parts = (self.source, *self.operators)
        tests = [
            test for part in parts if isinstance(part, ReadTable | Filter) for test in part.runtime_filters
        ]
        return {
            part.stage for part in (*parts, *tests) if isinstance(part, ReadStage | Probe | RuntimeFilter)
        }


@frozen
class Reach:
    """The pipelines that a limit stops, by stage and position, and the reasons why it stops no others."""

    producers: tuple[tuple[int, int], ...]
    obstacles: tuple[str, ...]


@frozen
class Stage:
    """One `on_demand` pauses whenever its readers have rows to go on with, and ends when they do.

    On a cluster, one with a `send` is the last that its tasks run. They divide its rows by `send_keys`, at
    the values of the stage `sample` if it has one.
    """

    pipelines: tuple[Pipeline, ...]
    sink: Sink
    stops_at_limit: bool = False
    on_demand: bool = False
    reach: Reach | None = None
    send: Send | None = None
    send_keys: OrderKeys = ()
    sample: int | None = None

    def stages_read(self) -> set[int]:
        looped = self.sink.constant if isinstance(self.sink, Loop) else ()
        return set(looped).union(*(pipeline.stages_read() for pipeline in self.pipelines))

    @property
    def steps(self) -> list[Operator | Sink]:
        return [*(operator for pipeline in self.pipelines for operator in pipeline.operators), self.sink]

    @property
    def may_stop(self) -> bool:
        return self.stops_at_limit or self.on_demand


def expressions_of(step: Operator | Sink) -> list[Expr]:
    """All that it computes, and the columns that it reads or defines."""
    if isinstance(step, GroupEach):
        return [value for part in step.parts for value in expressions_of(part)]
    tests = step.runtime_filters if isinstance(step, Filter) else ()
    return [*tree.children(step, Expr), *(test.column for test in tests)]


def definitions_of(steps: Iterable[Operator | Sink]) -> tuple[Definition, ...]:
    return definitions(value for step in steps for value in expressions_of(step))


def is_serial(steps: Iterable[Operator | Sink]) -> bool:
    return any(definition.is_serial for definition in definitions_of(steps))


def columns_between(
    source: Source, below: Sequence[Operator], above: Sequence[Operator], sink: Sink
) -> Columns:
    """Those that the operators `below` yield, and that a later step reads."""
    columns = source.columns + (source.padding if isinstance(source, ReadBuild) else ())
    for operator in below:
        if isinstance(operator, Project):
            columns = tuple(column for column, _ in operator.outputs)
        elif isinstance(operator, Unnest):
            columns = (*operator.kept, operator.element)
        elif isinstance(operator, Probe):
            columns = (*operator.kept, *operator.added, *filter(None, [operator.mark]))
    read = references(value for step in (*above, sink) for value in expressions_of(step))
    return tuple(column for column in columns if column in read)
