"""Finds the aggregations of a materialized view whose states can be kept file by file.

As in `cut.py`, each row of the table that is split must go its own way. Here all the tables are at hand, so
the one to split is chosen, and whatever follows the aggregation simply runs again.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from pelton.planner.errors import NoPartialError
from pelton.planner.logical import plan as logical
from pelton.planner.logical.building import copied
from pelton.planner.logical.plan import Aggregate, JoinKind, Plan, Project, Scan
from pelton.planner.logical.tables import Table
from pelton.planner.logical.values import printable
from pelton.planner.partials.cut import OBSTACLES


class Weight(NamedTuple):
    """How much a table of files is worth splitting. Those that compare greater are worth more."""

    may_grow: bool
    has_many_files: bool
    size: int
    has_pattern: bool


# It gives None for a table that has no files.
Weigh = Callable[[Table], Weight | None]


class Feed(NamedTuple):
    """An aggregation's source, or the share of it that one branch of a UNION ALL gives.

    Its rows are those that each file of `scan` gives, in turn. Without a scan, an `obstacle` may say why.
    """

    plan: Plan
    scan: Scan | None = None
    weight: Weight | None = None
    obstacle: str = ""

    def over(self, table: Table) -> Plan:
        """Return the plan with another table in the place of the one that is split."""
        return self.plan.rewrite(lambda node: replace(node, table=table) if node is self.scan else node)


class Kept(NamedTuple):
    """An aggregation whose states are kept."""

    aggregate: Aggregate
    feeds: list[Feed]
    weight: Weight


def is_ordered(aggregate: Aggregate) -> bool:
    return any(call.is_order_dependent for _, call in aggregate.aggregates)


def without_lets(plan: Plan, definitions: Mapping[int, Plan] = {}) -> Plan:
    """Give each reader of a CTE a copy of its own. Nothing in the plan may be volatile."""
    match plan:
        case logical.Let(name, definition, body):
            return without_lets(body, {**definitions, name: without_lets(definition, definitions)})
        case logical.Ref(name, columns, positions) if name in definitions:
            copy, _ = copied(definitions[name])
            return Project(copy, tuple(zip(columns, (copy.columns[at] for at in positions), strict=True)))
    return plan.map_inputs(lambda source: without_lets(source, definitions))


def own_nodes(plan: Plan) -> Iterator[Plan]:
    """Yield the nodes of a plan, but none within another materialized view."""
    yield plan
    for source in () if isinstance(plan, logical.Materialized) else plan.inputs:
        yield from own_nodes(source)


def kept_in(plan: Plan, weigh: Weigh) -> list[Kept]:
    """List the aggregations to keep, in a plan `without_lets`. A NoPartialError says why there are none."""
    search = _Search(weigh)
    found = search.beneath(plan)
    for kept in found:
        for feed in kept.feeds:
            _check_lookups(feed, weigh)
    if found or any(isinstance(node, logical.Materialized) for node in plan.walk()):
        return found
    raise NoPartialError(search.reason or "it has no aggregation: no aggregate, GROUP BY or DISTINCT")


def _check_lookups(feed: Feed, weigh: Weigh) -> None:
    """Raise if every new file would change a lookup, and so all the states."""
    if not (feed.scan and feed.weight):
        return
    for node in own_nodes(feed.plan):
        if isinstance(node, Scan) and node is not feed.scan and (weight := weigh(node.table)):
            name = printable(node.table.name)
            if feed.scan.table.origins <= node.table.origins:
                raise NoPartialError(
                    f'it aggregates "{name}", and also reads all of it in a subquery or a join with itself'
                )
            if weight > feed.weight and weight.has_pattern and not feed.weight.has_pattern:
                raise NoPartialError(
                    f'each row must see all of "{name}", as in a subquery or the optional side of a join'
                )


class _Search:
    def __init__(self, weigh: Weigh) -> None:
        self._weigh, self.reason = weigh, ""

    def beneath(self, plan: Plan) -> list[Kept]:
        if isinstance(plan, logical.Materialized):
            return []
        sources = [plan.base] if isinstance(plan, logical.Recursion) else plan.inputs
        inner = [kept for source in sources for kept in self.beneath(source)]
        if isinstance(plan, logical.LimitPerGroup):
            self.reason = self.reason or "DISTINCT ON keeps rows, not states. Write GROUP BY with arg_max"
        if not (isinstance(plan, Aggregate) and plan.columns):
            return inner
        if plan.free_columns:
            self.reason = self.reason or "its aggregation is in a subquery that depends on an outer row"
            return inner
        feeds = self._feeds(plan.source, is_ordered(plan))
        if weight := _heaviest(feeds):
            # An aggregation of groups that are joined to a small file is not the one to keep.
            return [Kept(plan, feeds, weight)] if all(weight >= kept.weight for kept in inner) else inner
        obstacle = next((f"the result of {feed.obstacle}" for feed in feeds if feed.obstacle), "")
        self.reason = self.reason or f"its aggregation reads {obstacle or 'no files and no Delta table'}"
        return inner

    def _feeds(self, plan: Plan, is_ordered: bool) -> list[Feed]:
        def through(field: str) -> list[Feed]:
            feeds = self._feeds(getattr(plan, field), is_ordered)
            return [feed._replace(plan=replace(plan, **{field: feed.plan})) for feed in feeds]  # type: ignore[type-var]

        match plan:
            case Scan(table) if weight := self._weigh(table):
                return [Feed(plan, plan, weight)]
            case Scan() | logical.Values() | logical.Materialized():
                return [Feed(plan)]
            case logical.Sort() if is_ordered:
                return [Feed(plan, obstacle="an ORDER BY, on which an aggregate depends")]
            case logical.Filter() | Project() | logical.Sort() | logical.Unnest():
                return through("source")
            case logical.UnionAll(branches, columns):
                return [
                    feed._replace(plan=Project(feed.plan, tuple(zip(columns, side.columns, strict=True))))
                    for side in branches
                    for feed in self._feeds(side, is_ordered)
                ]
            case logical.Joining(kind=JoinKind.INNER):
                return max(through("left"), through("right"), key=lambda feeds: _heaviest(feeds) or ())
            case logical.Joining(kind=kind) if kind is not JoinKind.FULL:
                left = through("left")
                if _heaviest(left) or not _heaviest(through("right")):
                    return left
                return [Feed(plan, obstacle="a subquery or an outer join that must see all the files")]
        return [Feed(plan, obstacle=OBSTACLES.get(type(plan), type(plan).__name__))]


def _heaviest(feeds: list[Feed]) -> Weight | None:
    return max((feed.weight for feed in feeds if feed.weight), default=None)
