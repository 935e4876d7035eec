"""Cuts a bound query at its aggregation, if the aggregations of parts of its source add up to the whole's.

They do when each of the source's rows goes its own way: through filters, projections, UNION ALL, inner
joins, and the kept side of any other join. Whatever else the query reads is a *lookup*, which each part must
see whole. Which table is split shows only when parts meet, so each carries a fingerprint of both kinds.
"""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from pelton.planner.errors import NoPartialError
from pelton.planner.explain.expressions import Printer
from pelton.planner.logical import plan as logical
from pelton.planner.logical.building import ONE_ROW
from pelton.planner.logical.plan import JoinKind, Plan
from pelton.planner.logical.tables import Table
from pelton.planner.logical.values import printable
from pelton.planner.partials.expansion import Expansion, Nodes

OBSTACLES = {
    logical.Aggregate: "another aggregation",
    logical.Graph: "a graph function",
    logical.Join: "a FULL JOIN",
    logical.Limit: "a LIMIT",
    logical.LimitPerGroup: "DISTINCT ON",
    logical.Recursion: "a recursive CTE",
    logical.Window: "a window function",
}
_Finishing = (
    logical.Aggregate | logical.Filter | logical.Limit | logical.Project | logical.Sort | logical.Window
)


class Cut(NamedTuple):
    """A query cut at its `aggregate`, which `source` feeds with its CTEs. `finishing` then runs in order.

    The source's nodes either take rows `by_row`, or are those of `lookups`. They include the nodes of other
    queries' results, which the `expansion` looks through.
    """

    source: Plan
    aggregate: logical.Aggregate
    finishing: list[Plan]
    by_row: Nodes
    lookups: Nodes
    expansion: Expansion

    @property
    def tables(self) -> list[Table]:
        return [scan.table for scan in _scans(self.by_row | self.lookups)]

    @property
    def has_lookups(self) -> bool:
        return bool(_scans(self.lookups))


class _Reads(NamedTuple):
    """Nodes by `id`: those that take rows one by one, and those of lookups. `obstacle` made a lookup."""

    by_row: Nodes
    whole: Nodes
    obstacle: str = ""


def cut_at_aggregation(plan: Plan) -> Cut:
    lets = []
    while isinstance(plan, logical.Let):
        lets.append(plan)
        plan = plan.body
    definitions = {let.name: let.definition for let in lets}
    spine, expansion = _spine(plan, definitions), Expansion(definitions)
    groupings = [(at, node) for at, node in enumerate(spine) if isinstance(node, logical.Aggregate)]
    if not groupings:
        raise _without_aggregation(spine[-1], expansion)
    place, aggregate = groupings[-1]
    reads = _Roles(expansion).of(aggregate.source)
    _check_additive(reads)
    source = aggregate.source
    for let in reversed(lets):
        source = logical.Let(let.name, let.definition, source)
    return Cut(source, aggregate, spine[:place][::-1], reads.by_row, reads.whole, expansion)


def _spine(plan: Plan, definitions: Mapping[int, Plan]) -> list[Plan]:
    """List the nodes from the top, down to the first that hasn't exactly one input."""
    spine = []
    while True:
        if isinstance(plan, logical.Ref):
            definition = definitions[plan.name]
            plan = logical.Project(definition, tuple(zip(plan.columns, definition.columns, strict=True)))
        spine.append(plan)
        if not isinstance(plan, _Finishing):
            return spine
        plan = plan.source


def _without_aggregation(foot: Plan, expansion: Expansion) -> NoPartialError:
    beneath = () if isinstance(foot, logical.Scan) else expansion.beneath(foot).values()
    if any(isinstance(node, logical.Aggregate) for node in beneath):
        return NoPartialError(
            "partial() needs a query that ends with its aggregation, but this one has a join, a subquery or "
            "a UNION ALL after it, or UNNEST or grouping sets, which finalize() could not repeat. "
            "Apply that to the finalized result, or use a materialized view"
        )
    return NoPartialError("partial() needs a query with an aggregation: an aggregate, GROUP BY or DISTINCT")


def _check_additive(reads: _Reads) -> None:
    if not any(isinstance(node, logical.Scan | logical.Values) for node in reads.by_row.values()):
        raise _not_additive(f"its aggregation reads the result of {reads.obstacle}")
    if twice := _among(reads.by_row, reads.whole):
        name = printable(twice[0].table.name)
        raise _not_additive(f'it aggregates "{name}", and also reads all of it in {reads.obstacle}')
    if reads.by_row.keys() & reads.whole.keys() - {id(ONE_ROW)}:
        raise _not_additive(f"it aggregates a CTE, and also reads all of it in {reads.obstacle}")


def _not_additive(reason: str) -> NoPartialError:
    return NoPartialError(f"The partial results of this query would not add up to the whole, since {reason}")


class _Roles:
    def __init__(self, expansion: Expansion) -> None:
        self._expansion = expansion
        self._known: dict[int, _Reads] = {}

    def of(self, plan: Plan) -> _Reads:
        if id(plan) not in self._known:
            meant = self._expansion.meant(plan)
            self._known[id(plan)] = self._of(plan) if meant is plan else self.of(meant)
        return self._known[id(plan)]

    def _of(self, plan: Plan) -> _Reads:
        own = {id(plan): plan}
        match plan:
            case logical.Scan() | logical.Values():
                return _Reads(own, {})
            case (
                logical.Filter(source)
                | logical.Project(source)
                | logical.Sort(source)
                | logical.Unnest(source)
            ):
                return _together([self.of(source), _Reads(own, {})])
            case logical.UnionAll(branches):
                sides = list(map(self.of, branches))
                for side in sides:
                    _check_additive(side)
                if len({bool(_scans(side.by_row)) for side in sides}) > 1:
                    raise _not_additive("each part would have the constant rows of its UNION ALL")
                return _together(sides)
            case logical.Joining(left, right, JoinKind.INNER):
                return _together([*_apart(self.of(left), self.of(right)), _Reads(own, {})])
            case logical.Joining(left, right, kind) if kind is not JoinKind.FULL:
                obstacle = "an outer join" if kind is JoinKind.LEFT else "a subquery"
                return _together([self.of(left), _Reads({}, self._expansion.beneath(right) | own, obstacle)])
        return _Reads({}, self._expansion.beneath(plan), OBSTACLES.get(type(plan), type(plan).__name__))


def _together(sides: list[_Reads]) -> _Reads:
    return _Reads(
        {key: node for side in sides for key, node in side.by_row.items()},
        {key: node for side in sides for key, node in side.whole.items()},
        next((side.obstacle for side in sides if side.obstacle), ""),
    )


def _apart(left: _Reads, right: _Reads) -> list[_Reads]:
    """Make a table on both sides of a join a lookup, but take the first table for the one that is split."""
    twice = {id(scan): scan for scan in _among(left.by_row, right.by_row) + _among(right.by_row, left.by_row)}
    if twice and id(first := _scans(left.by_row)[0]) in twice:
        raise _not_additive(f'it joins "{printable(first.table.name)}" with itself')
    kept = [s._replace(by_row={k: n for k, n in s.by_row.items() if k not in twice}) for s in (left, right)]
    return [*kept, _Reads({}, dict(twice), "a join with itself" * bool(twice))]


def _scans(nodes: Nodes) -> list[logical.Scan]:
    return [node for node in nodes.values() if isinstance(node, logical.Scan)]


def _among(nodes: Nodes, others: Nodes) -> list[logical.Scan]:
    """The scans that share rows with any of the others'."""
    origins = {origin for scan in _scans(others) for origin in scan.table.origins}
    return [scan for scan in _scans(nodes) if origins and not origins.isdisjoint(scan.table.origins)]


def fingerprint(nodes: Iterable[Plan], of_table: Callable[[Table], str]) -> str:
    """Return a digest of some nodes. It is saved, so it must stay the same from release to release."""
    show = Printer()
    return digest(
        [of_table(n.table) if isinstance(n, logical.Scan) else show.list(n.expressions) for n in nodes]
    )


def digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]
