"""The physical plan: plain picklable data.

A *pipeline* is a source and streaming operators. A *stage* is one sink and the pipelines that feed it, in
order. A stage reads only earlier ones, which it names by position.

Each node declares what the planner and the executor must know of it. The defaults are the cautious ones.
"""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY
from enum import Enum
from typing import TYPE_CHECKING, ClassVar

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
from pelton.planner.logical.values import printable
from pelton.planner.types import Raw

Columns = tuple[Column, ...]
OrderKeys = tuple[tuple[Column, Direction], ...]


class Node:
    """A source, a streaming operator or a sink."""

    # The operator that it belongs to, which is a name in `engine/operators/`.
    home: ClassVar[str]
    # Whether it may give several rows for one, and whether it gives exactly one.
    multiplies_rows = keeps_every_row = False

    @property
    def memory_user(self) -> str | None:
        """What an out-of-memory error calls it, or None if it holds only a batch at a time."""
        return None

    def expressions(self) -> list[Expr]:
        """List all that it computes, and the columns that it reads or defines."""
        return tree.children(self, Expr)

    def stages_read(self) -> Iterable[int]:
        return ()


@frozen
class RuntimeFilter:
    """A test that `column` is among the values of key number `key` of the Build in `stage`.

    An `optional` test only saves work, and may be skipped for any row. Below an aggregate it is not
    optional, or a group could be left with some of its rows.
    """

    stage: int
    key: int
    column: Column
    optional: bool = True


# Sinks


class Sink(Node):
    """The end of a stage's pipelines. By default it is a blocking operator."""

    # Whether its output is in an order that the query asked for, and whether that goes to the caller.
    sorts = is_delivered = False
    # Whether it runs on demand even for a reader that wants every row, so as to hold only a few.
    always_streams = False
    # The stages that it runs again and again, and the others that those read, which run once.
    repeated: frozenset[int] = frozenset()
    constant: frozenset[int] = frozenset()

    @property
    def blocking_reason(self) -> str | None:
        """Why it has no output before its last input, or None if it can hand over rows as they come."""
        return f"{self.memory_user or 'an operator'} needs every row"

    @property
    def row_limit(self) -> tuple[int, int | None]:
        """The OFFSET and the LIMIT that apply to the rows as they enter it."""
        return 0, None

    @property
    def needs_order(self) -> bool:
        """Whether it must get its rows in source order, even with `preserve_order` off."""
        return False

    @property
    def hides_order(self) -> bool:
        """Whether the order of its rows can't show in the query's answer, float rounding aside."""
        return False

    @property
    def is_keyed(self) -> bool:
        """Whether rows of different tasks must meet by key."""
        return True

    @property
    def depends_on_order(self) -> bool:
        """Whether the same rows in another order could give other rows."""
        return True

    def stages_read(self) -> Iterable[int]:
        return self.constant


@frozen
class Collect(Sink):
    """Keep rows in source order: after `offset`, at most `count`."""

    columns: Columns
    offset: int = 0
    count: int | None = None

    home, blocking_reason, is_keyed = "collect", None, False

    @property
    def row_limit(self) -> tuple[int, int | None]:
        return self.offset, self.count

    @property
    def depends_on_order(self) -> bool:
        return self.row_limit != (0, None)


@frozen
class Deliver(Collect):
    """Hand the rows to the caller, as Arrow."""

    is_delivered = True


@frozen
class Round(Collect):
    """A stage with no pipelines, whose rows a Loop supplies: those of its last round, or of all so far."""


@frozen
class Feedback:
    """A `stage` whose one pipeline makes a Loop's next round from its last, so that a task can run many.

    If it `drops_repeats`, the round is only those of its rows that the Loop hasn't had yet.
    """

    stage: int
    columns: Columns
    drops_repeats: bool


@frozen
class Loop(Collect):
    """After its own pipelines, run the stage `step` again and again, until that yields no row.

    `last` and `history` are the Rounds that the step reads. The `repeated` stages depend on them.
    """

    _: KW_ONLY
    step: int
    last: int
    history: int
    reads_history: bool
    feedback: Feedback | None
    repeated: frozenset[int]
    constant: frozenset[int]

    home, depends_on_order = "recursion", True


class Aggregation(Sink):
    """One or more groupings of the same rows."""

    home, memory_user, depends_on_order = "aggregate", "the aggregation", False

    if TYPE_CHECKING:

        @property
        def parts(self) -> tuple["Group", ...]: ...

    @property
    def blocking_reason(self) -> str | None:
        return "an aggregate needs every row"

    @property
    def hides_order(self) -> bool:
        calls = (call for part in self.parts for call in part.aggregates)
        return not any(call.is_order_dependent or call.stored for call in calls)

    @property
    def is_keyed(self) -> bool:
        return any(part.keys for part in self.parts)


@frozen
class Group(Aggregation):
    """A hash aggregation. `fields` name the state fields to yield as they are, by aggregate and position."""

    keys: Columns
    nullable: tuple[bool, ...]
    aggregates: tuple[AggregateCall, ...]
    fields: tuple[tuple[int, int], ...] = ()

    @property
    def takes_states(self) -> bool:
        return any(call.stored for call in self.aggregates)

    @property
    def needs_order(self) -> bool:
        return self.takes_states

    @property
    def blocking_reason(self) -> str | None:
        return None if self.keys and not self.aggregates else super().blocking_reason

    @property
    def parts(self) -> tuple["Group", ...]:
        return (self,)


@frozen
class GroupEach(Aggregation):
    """Several aggregations that share one pass over their rows."""

    parts: tuple[Group, ...]

    def expressions(self) -> list[Expr]:
        return [value for part in self.parts for value in part.expressions()]


@frozen
class Bound:
    """A pair needs the build's `built` to be at least the probe's `probed`, or else at most.

    If it `is_open`, a NULL on either side may do too. If it `is_strict`, an equal value won't.
    """

    probed: Expr
    built: Expr
    is_least: bool
    is_open: bool
    is_strict: bool


@frozen
class Build(Sink):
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
    hides_order: bool = False

    home, memory_user, blocking_reason, depends_on_order = (
        "join",
        "the join",
        "a join hashes every row",
        False,
    )

    @property
    def is_keyed(self) -> bool:
        return bool(self.keys)


@frozen
class Sort(Sink):
    """Sort, then keep `count` rows after `offset`: overall, or per value of the first `groups` keys."""

    columns: Columns
    keys: OrderKeys
    offset: int = 0
    count: int | None = None
    groups: int = 0

    home, memory_user, blocking_reason, sorts = "sort", "the sort", "a sort needs every row", True

    @property
    def is_keyed(self) -> bool:
        return bool(self.keys)


@frozen
class Window(Sort):
    """A sort whose `groups` are the partitions of a window, over which so many `calls` are computed."""

    calls: int = 0

    home = "window"


@frozen
class StreamingWindow(Sink):
    """Pass rows on in source order, to a reader that computes windows that need no sort."""

    columns: Columns

    home, memory_user, blocking_reason, is_keyed, always_streams = "window", "the window", None, False, True


@frozen
class Graph(Sink):
    """Take edges, and then run a graph function's supersteps."""

    function: str
    arguments: Arguments
    ends: Columns
    weight: Column | None

    home, blocking_reason = "graph", "a graph function needs every edge"

    @property
    def memory_user(self) -> str:
        return f"the graph of {self.function}()"


# Sources


class Source(Node):
    """The start of a pipeline."""

    home, is_scan = "scan", False
    # One that `shuffles_locally` makes enough splits for its consumer, and may be co-located with it.
    shuffles_locally = is_colocated = False
    most_consumers: int | None = None

    columns: Columns

    def output_columns(self) -> Columns:
        return self.columns


@frozen
class ReadTable(Source):
    """A scan, which skips splits that fail `conditions` or `runtime_filters`. A later Filter tests rows.

    With a `limit`, its stage needs no more than so many of the rows that pass.
    """

    table: int
    columns: Columns
    positions: tuple[int, ...]
    conditions: tuple[Expr, ...] = ()
    runtime_filters: tuple[RuntimeFilter, ...] = ()
    limit: int | None = None

    is_scan, memory_user = True, "the scan"

    def stages_read(self) -> Iterable[int]:
        return [test.stage for test in self.runtime_filters]


@frozen
class ReadValues(Source):
    columns: Columns
    rows: tuple[tuple[Raw, ...], ...]


@frozen
class ReadStage(Source):
    """A stage's output. `positions` count in its sink's columns, or a Group's keys, aggregates and fields."""

    stage: int
    columns: Columns
    positions: tuple[int, ...]

    part = 0

    def stages_read(self) -> Iterable[int]:
        return [self.stage]


@frozen
class ReadBuild(ReadStage):
    """The rows of a Build that probes `matched`, or those that they didn't, with NULLs for `padding`."""

    matched: bool
    padding: Columns

    def output_columns(self) -> Columns:
        return self.columns + self.padding


@frozen
class ReadPart(ReadStage):
    """One of the aggregations of a GroupEach."""

    part: int


@frozen
class ReadGraph(ReadStage):
    """Both columns of a Graph's answer. Unless it `is_colocated` with its consumer, an Exchange follows."""

    is_colocated: bool = False
    most_consumers: int | None = None

    shuffles_locally = True


@frozen
class ReadWindows(ReadStage):
    """The rows of a Window stage. The last of the `columns` are those of `calls`."""

    calls: tuple[tuple[Column, WindowCall], ...]

    @property
    def memory_user(self) -> str:
        names = dict.fromkeys(call.name for _, call in self.calls[:3])
        return " and ".join(f"the window function {printable(name)}()" for name in names)


# Operators


class Operator(Node):
    """A streaming step of a pipeline."""

    # Whether each output row follows from one input row and is final, so that a limit may stop it.
    is_row_by_row = True
    # Whether the rows change tasks here.
    is_exchange = False

    @property
    def has_condition(self) -> bool:
        """Whether it drops rows by a condition of the query's, and so may leave only few."""
        return False

    def output_columns(self, given: Columns) -> Columns:
        return given


@frozen
class Filter(Operator):
    predicate: Expr = TRUE
    runtime_filters: tuple[RuntimeFilter, ...] = ()

    home = "filter"

    @property
    def has_condition(self) -> bool:
        return self.predicate != TRUE

    def expressions(self) -> list[Expr]:
        return [self.predicate, *(test.column for test in self.runtime_filters)]

    def stages_read(self) -> Iterable[int]:
        return [test.stage for test in self.runtime_filters]


@frozen
class Project(Operator):
    outputs: tuple[Named, ...]

    home, keeps_every_row = "project", True

    def output_columns(self, given: Columns) -> Columns:
        return tuple(column for column, _ in self.outputs)


@frozen
class TopN(Operator):
    """Drop rows that can't be among the first `count` in this order."""

    keys: OrderKeys
    count: int

    home, is_row_by_row = "sort", False


@frozen
class TopNPerGroup(Operator):
    """Drop rows whose group has been seen to have `count` different values of `key` that come before."""

    groups: Columns
    key: Column
    direction: Direction
    count: int

    home, is_row_by_row = "sort", False


@frozen
class Unnest(Operator):
    """Repeat the `kept` columns for each `element` of `elements`."""

    kept: Columns
    element: Column
    elements: Expr

    home, multiplies_rows = "unnest", True

    def output_columns(self, given: Columns) -> Columns:
        return (*self.kept, self.element)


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
class Probe(Operator):
    """A join's probe side. Pairs have equal keys and pass `residual`.

    The probe's `kept` columns go on, with the build's `added` ones. `mark` is the three-valued OR of `test`
    over a row's pairs. When `key_is_test`, that test is the equality of the only key, over all pairs, and is
    answered from the index.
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

    home, memory_user, multiplies_rows = "join", "the join", True

    def output_columns(self, given: Columns) -> Columns:
        return (*self.kept, *self.added, *filter(None, [self.mark]))

    def stages_read(self) -> Iterable[int]:
        return [self.stage]


@frozen
class Exchange(Operator):
    """Deal the rows out, in order, to tasks that run the rest of the pipeline. A pipeline has at most one."""

    columns: Columns

    home, is_exchange = "exchange", True


@frozen
class Pipeline:
    source: Source
    operators: tuple[Operator, ...] = ()

    def then(self, operator: Operator) -> "Pipeline":
        return Pipeline(self.source, (*self.operators, operator))

    def stages_read(self) -> set[int]:
        return {read for node in (self.source, *self.operators) for read in node.stages_read()}


@frozen
class Reach:
    """The pipelines that a limit stops, by stage and position, and the reasons why it stops no others."""

    producers: tuple[tuple[int, int], ...]
    obstacles: tuple[str, ...]


@frozen
class Stage:
    """A sink and its pipelines. If `on_demand`, it pauses whenever its readers have rows to go on with.

    On a cluster, a stage with a `send` is the last that its tasks run. They divide its rows by `send_keys`,
    at the values of the stage `sample` if it has one.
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
        return set(self.sink.stages_read()).union(*(pipeline.stages_read() for pipeline in self.pipelines))

    @property
    def steps(self) -> list[Node]:
        return [*(operator for pipeline in self.pipelines for operator in pipeline.operators), self.sink]

    @property
    def may_stop(self) -> bool:
        return self.stops_at_limit or self.on_demand


def definitions_of(steps: Iterable[Node]) -> tuple[Definition, ...]:
    return definitions(value for step in steps for value in step.expressions())


def is_serial(steps: Iterable[Node]) -> bool:
    return any(definition.is_serial for definition in definitions_of(steps))


def columns_between(
    source: Source, below: Sequence[Operator], above: Sequence[Operator], sink: Sink
) -> Columns:
    """List the columns that the operators `below` yield, and that a later step reads."""
    columns = source.output_columns()
    for operator in below:
        columns = operator.output_columns(columns)
    read = references(value for step in (*above, sink) for value in step.expressions())
    return tuple(column for column in columns if column in read)


def read_all(stage: int, columns: Columns) -> ReadStage:
    """Make a source of a stage's first columns, in their order."""
    return ReadStage(stage, columns, tuple(range(len(columns))))
