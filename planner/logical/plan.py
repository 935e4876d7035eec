"""Logical plans: frozen trees of bound operators.

Each column is defined by exactly one node, and keeps its id while it passes through others.

Every pass has a safe default for a new node of one input: nothing moves through it, and on a cluster it runs
in one task. It must name each column that it reads in one of its fields, since any other may be pruned.
"""

from collections.abc import Callable, Iterator
from enum import Enum
from typing import TYPE_CHECKING

from pelton.planner.common import tree
from pelton.planner.common.frozen import frozen
from pelton.planner.common.lazy import cached_property
from pelton.planner.logical.expressions import TRUE, AggregateCall, Column, Expr, references
from pelton.planner.logical.graphs import Arguments
from pelton.planner.logical.sending import Send
from pelton.planner.logical.tables import Table

Named = tuple[Column, Expr]


class Plan:
    """A bound operator. Every field that holds a Plan, even inside tuples, is an input."""

    if TYPE_CHECKING:

        @property
        def columns(self) -> tuple[Column, ...]:
            """The output columns, in order."""

    @cached_property
    def inputs(self) -> list["Plan"]:
        """The node's inputs. A field has one, or a tuple of only those, so long tuples aren't searched."""
        found: list[Plan] = []
        for name in self.__match_args__:  # type: ignore[attr-defined]
            if isinstance(held := getattr(self, name), Plan):
                found.append(held)
            elif type(held) is tuple and held and isinstance(held[0], Plan):
                found += held
        return found

    @cached_property
    def expressions(self) -> list[Expr]:
        """Every expression in this node's own fields, the columns that it defines included."""
        return tree.children(self, Expr)

    @cached_property
    def free_columns(self) -> frozenset[Column]:
        """The columns of outer queries that this node, or one beneath it, reads."""
        read = references(self.expressions).union(*[source.free_columns for source in self.inputs])
        return read.difference(self.columns, *[source.columns for source in self.inputs])

    @property
    def is_serial(self) -> bool:
        """Whether the node itself calls a function with state, which would notice a row's absence."""
        return any(value.definitions and value.is_serial for value in self.expressions)

    def map_inputs(self, change: Callable[["Plan"], "Plan"]) -> "Plan":
        return tree.with_children(self, Plan, self.inputs, [change(source) for source in self.inputs])

    def map_expressions(self, change: Callable[[Expr], Expr]) -> "Plan":
        return tree.map_children(self, Expr, change)

    def rewrite(self, rule: Callable[["Plan"], "Plan"]) -> "Plan":
        """Apply `rule` once to each node, leaves first."""
        return rule(self.map_inputs(lambda source: source.rewrite(rule)))

    def walk(self) -> Iterator["Plan"]:
        """Yield each node before its inputs."""
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending += reversed(node.inputs)


@frozen
class Passing(Plan):
    """An operator that yields rows of its one input unchanged, and none of them twice."""

    source: Plan

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        return self.source.columns


@frozen
class Scan(Plan):
    """Read `table`. `positions` says which of its fields each column is."""

    table: Table
    columns: tuple[Column, ...]
    positions: tuple[int, ...]


@frozen
class Values(Plan):
    """Constant rows, all Literals once rewritten. One row of no columns stands for a missing FROM."""

    columns: tuple[Column, ...]
    rows: tuple[tuple[Expr, ...], ...]


@frozen
class Filter(Passing):
    """Keep the rows for which `predicate` is true. A conjunct sees only rows that earlier ones kept."""

    predicate: Expr


@frozen
class Project(Plan):
    """Yield exactly `outputs`. A column passes through as the pair (column, column)."""

    source: Plan
    outputs: tuple[Named, ...]

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        return tuple(column for column, _ in self.outputs)


@frozen
class Aggregate(Plan):
    """One row per distinct key; exactly one row when there are no keys. Key columns are new ones."""

    source: Plan
    keys: tuple[Named, ...]
    aggregates: tuple[tuple[Column, AggregateCall], ...]

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        return tuple(column for column, _ in self.keys + self.aggregates)


class JoinKind(Enum):
    """The kinds of join. RIGHT binds as LEFT with its inputs swapped, and CROSS is INNER on TRUE."""

    INNER = "inner"
    LEFT = "left"
    FULL = "full"
    SEMI = "semi"
    ANTI = "anti"
    MARK = "mark"
    SINGLE = "single"  # LEFT, but a second match is an error: a scalar subquery.

    @property
    def yields_right(self) -> bool:
        return self not in (JoinKind.SEMI, JoinKind.ANTI, JoinKind.MARK)


@frozen
class Joining(Plan):
    """Pair the rows of `left` and `right` for which `condition` is true.

    A MARK join yields each left row once, with the column `mark`: the three-valued OR of `test` over
    the row's pairs, and so false when it has none. EXISTS leaves `test` at TRUE, and
    `x IN (SELECT y ...)` has the test `x = y`.
    """

    left: Plan
    right: Plan
    kind: JoinKind = JoinKind.INNER
    condition: Expr = TRUE
    mark: Column | None = None
    test: Expr = TRUE

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        if self.mark:
            return (*self.left.columns, self.mark)
        return self.left.columns + (self.right.columns if self.kind.yields_right else ())


@frozen
class Join(Joining):
    """A join of independent inputs. Join ordering sets `build_left` to say which one is hashed."""

    build_left: bool = False


@frozen
class DependentJoin(Joining):
    """A join whose `right` may read the columns of the current `left` row. Rewriting removes it."""


@frozen
class Direction:
    descending: bool = False
    nulls_first: bool = False


SortKey = tuple[Expr, Direction]


@frozen
class Sort(Passing):
    keys: tuple[SortKey, ...]


@frozen
class Limit(Passing):
    """Skip `offset` rows of `source`, then yield at most `count`; all the rest when it is None."""

    count: int | None
    offset: int = 0


@frozen
class LimitPerGroup(Passing):
    """A Limit within each group of rows that agree on `groups`, taken in the order of `keys`."""

    groups: tuple[Expr, ...]
    keys: tuple[SortKey, ...]
    count: int | None
    offset: int = 0


@frozen
class Extending(Plan):
    """An operator that yields rows of its one input, with a further column for each of `added`."""

    source: Plan
    added: tuple[Named, ...]

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        return self.source.columns + tuple(column for column, _ in self.added)


@frozen
class Window(Extending):
    """Each WindowCall, over the rows that agree on `groups`, in the order of `keys`.

    With `best`, a filter above keeps only rows whose dense rank is at most that, and their values don't
    depend on the others. So those others may be dropped.
    """

    groups: tuple[Expr, ...] = ()
    keys: tuple[SortKey, ...] = ()
    best: int | None = None


@frozen
class Unnest(Extending):
    """Repeat each row for the elements of a list, which is all that is `added`."""


@frozen
class UnionAll(Plan):
    """The rows of each branch in turn. Branch columns match `columns` by position and type."""

    branches: tuple[Plan, ...]
    columns: tuple[Column, ...]


@frozen
class Graph(Plan):
    """A graph function. Each row of `source` is an edge, unless one of its `ends` is NULL.

    The `columns` are a vertex and its value, and neither is ever NULL. `ends` have the vertex's type.
    """

    source: Plan
    function: str
    arguments: Arguments
    ends: tuple[Expr, Expr]
    weight: Expr | None
    columns: tuple[Column, ...]


@frozen
class Let(Plan):
    """Compute `definition` once, for the Refs to `name` in `body`, which gives the output."""

    name: int
    definition: Plan
    body: Plan

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        return self.body.columns


@frozen
class Recursion(Plan):
    """The rows of `base`, and then those of `step`, again and again until it yields none.

    Within `step`, a Ref to `name` reads the rows of the round before, and one to `history` those of all
    rounds so far. With `distinct`, a row is yielded only once. Columns match by position, as in a UnionAll.
    """

    name: int
    history: int
    base: Plan
    step: Plan
    columns: tuple[Column, ...]
    distinct: bool = False


@frozen
class Ref(Plan):
    """Read a Let's rows, or a Recursion's. `positions` says which of their columns each column is."""

    name: int
    columns: tuple[Column, ...]
    positions: tuple[int, ...]


@frozen
class Materialized(Passing):
    """The query of a materialized view, with its own CTEs. The engine puts its states in before planning."""

    view: str
    materialization: object


@frozen
class Exchange(Passing):
    """On a cluster, `source` runs in other tasks than what reads it. Ranges are cut at the sorted `sample`.

    One `of_states` carries no rows, but the partial states of the Aggregates that read it.
    """

    send: Send
    keys: tuple[tuple[Column, Direction], ...] = ()
    sample: Plan | None = None
    of_states: bool = False
