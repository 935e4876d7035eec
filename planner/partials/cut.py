"""Cuts a bound query at its aggregation, if the aggregations of parts of its source add up to the whole's.

They do when each of the source's rows goes its own way: through filters, projections, UNION ALL, inner
joins, and the kept side of any other join. Whatever else the query reads is a *lookup*, which each part must
see whole. Which table is split shows only when parts meet, so each carries a fingerprint of both kinds.
"""

import hashlib
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from pelton.planner.building import ONE_ROW
from pelton.planner.catalog import Table
from pelton.planner.errors import NoPartialError
from pelton.planner.explain.expressions import Printer
from pelton.planner.plan import (
    Aggregate,
    Filter,
    Graph,
    Joining,
    JoinKind,
    Let,
    Limit,
    LimitPerGroup,
    Plan,
    Project,
    Recursion,
    Ref,
    Scan,
    Sort,
    UnionAll,
    Unnest,
    Values,
    Window,
)
from pelton.planner.values import printable

Nodes = dict[int, Plan]

_OBSTACLES = {
    Aggregate: "another aggregation",
    Graph: "a graph function",
    Limit: "a LIMIT",
    LimitPerGroup: "DISTINCT ON",
    Recursion: "a recursive CTE",
    Window: "a window function",
}


class Cut(NamedTuple):
    """`source` feeds `aggregate`, and has the CTEs that it needs. `finishing` is in the order it runs.

    `tables` are all that it reads, through other queries' results too.
    """

    source: Plan
    aggregate: Aggregate
    finishing: list[Plan]
    tables: list[Table]
    fingerprints: tuple[str, str] | None


class _Reads(NamedTuple):
    """Nodes by `id`: those that take rows one by one, and those of lookups. `obstacle` made a lookup."""

    by_row: Nodes
    whole: Nodes
    obstacle: str = ""


def cut_at_aggregation(plan: Plan) -> Cut:
    lets = []
    while isinstance(plan, Let):
        lets.append(plan)
        plan = plan.body
    definitions = {let.name: let.definition for let in lets}
    spine = _spine(plan, definitions)
    groupings = [(at, node) for at, node in enumerate(spine) if isinstance(node, Aggregate)]
    if not groupings:
        raise _without_aggregation(spine[-1], definitions)
    # A DISTINCT can wait for the merge, but an aggregate of aggregates is more likely meant for each part.
    place, aggregate = next((pair for pair in groupings if pair[1].aggregates), groupings[-1])
    reads = _Roles(definitions).of(aggregate.source)
    _check_additive(reads)
    source = aggregate.source
    for let in reversed(lets):
        source = Let(let.name, let.definition, source)
    sides = reads.by_row.values(), reads.whole.values()
    fingerprints = (_fingerprint(sides[0]), _fingerprint(sides[1])) if _scans(reads.whole) else None
    tables = [scan.table for scan in _scans(reads.by_row | reads.whole)]
    return Cut(source, aggregate, spine[:place][::-1], tables, fingerprints)


def _spine(plan: Plan, definitions: Mapping[int, Plan]) -> list[Plan]:
    """From the top, down to the first node that hasn't exactly one input."""
    spine = []
    while True:
        if isinstance(plan, Ref):
            definition = definitions[plan.name]
            plan = Project(definition, tuple(zip(plan.columns, definition.columns, strict=True)))
        spine.append(plan)
        if not isinstance(plan, Aggregate | Filter | Limit | Project | Sort):
            return spine
        plan = plan.source


def _without_aggregation(foot: Plan, definitions: Mapping[int, Plan]) -> NoPartialError:
    beneath = () if isinstance(foot, Scan) else _Roles(definitions).beneath(foot).values()
    if any(isinstance(node, Aggregate) for node in beneath):
        return NoPartialError(
            "partial() needs a query that ends with its aggregation, but this one has a join, a subquery or "
            "a UNION ALL after it, or a window, UNNEST or grouping sets, which finalize() could not repeat. "
            "Apply that to the finalized result"
        )
    return NoPartialError("partial() needs a query with an aggregation: an aggregate, GROUP BY or DISTINCT")


def _check_additive(reads: _Reads) -> None:
    if not any(isinstance(node, Scan | Values) for node in reads.by_row.values()):
        raise _not_additive(f"its aggregation reads the result of {reads.obstacle}")
    if twice := _among(reads.by_row, reads.whole):
        name = printable(twice[0].table.name)
        raise _not_additive(f'it aggregates "{name}", and also reads all of it in {reads.obstacle}')
    if reads.by_row.keys() & reads.whole.keys() - {id(ONE_ROW)}:
        raise _not_additive(f"it aggregates a CTE, and also reads all of it in {reads.obstacle}")


def _not_additive(reason: str) -> NoPartialError:
    return NoPartialError(f"The partial results of this query would not add up to the whole, since {reason}")


class _Roles:
    """It looks through a scan of another query's result, as it does through a CTE."""

    def __init__(self, definitions: Mapping[int, Plan]) -> None:
        self._definitions = dict(definitions)
        self._results: dict[Table, Plan | None] = {}
        self._known: dict[int, _Reads] = {}

    def of(self, plan: Plan) -> _Reads:
        if id(plan) not in self._known:
            meant = self._meant(plan)
            self._known[id(plan)] = self._of(plan) if meant is plan else self.of(meant)
        return self._known[id(plan)]

    def _meant(self, plan: Plan) -> Plan:
        match plan:
            case Let(name, definition, body):
                self._definitions[name] = definition
                return body
            case Ref(name):
                return self._definitions.get(name, plan)  # A Recursion's own rows have no definition.
            case Scan(table):
                if table not in self._results:
                    self._results[table] = table.definition()
                return self._results[table] or plan
        return plan

    def _of(self, plan: Plan) -> _Reads:
        own = {id(plan): plan}
        match plan:
            case Scan() | Values():
                return _Reads(own, {})
            case Filter(source) | Project(source) | Sort(source) | Unnest(source):
                return _together([self.of(source), _Reads(own, {})])
            case UnionAll(branches):
                sides = list(map(self.of, branches))
                for side in sides:
                    _check_additive(side)
                if len({bool(_scans(side.by_row)) for side in sides}) > 1:
                    raise _not_additive("each part would have the constant rows of its UNION ALL")
                return _together(sides)
            case Joining(left, right, JoinKind.INNER):
                return _together([*_apart(self.of(left), self.of(right)), _Reads(own, {})])
            case Joining(left, right, kind) if kind is not JoinKind.FULL:
                obstacle = "an outer join" if kind is JoinKind.LEFT else "a subquery"
                return _together([self.of(left), _Reads({}, self.beneath(right) | own, obstacle)])
        return _Reads({}, self.beneath(plan), _OBSTACLES.get(type(plan), "a FULL JOIN"))

    def beneath(self, plan: Plan) -> Nodes:
        found, seen, pending = {}, set(), [plan]
        while pending:
            if id(node := pending.pop()) in seen:
                continue
            seen.add(id(node))
            if (meant := self._meant(node)) is node:
                found[id(node)] = node
            pending += node.inputs if meant is node else [meant]
        return found


def _together(sides: list[_Reads]) -> _Reads:
    return _Reads(
        {key: node for side in sides for key, node in side.by_row.items()},
        {key: node for side in sides for key, node in side.whole.items()},
        next((side.obstacle for side in sides if side.obstacle), ""),
    )


def _apart(left: _Reads, right: _Reads) -> list[_Reads]:
    """A table on both sides of a join is a lookup, but the first table is taken for the one that is split."""
    twice = {id(scan): scan for scan in _among(left.by_row, right.by_row) + _among(right.by_row, left.by_row)}
    if twice and id(first := _scans(left.by_row)[0]) in twice:
        raise _not_additive(f'it joins "{printable(first.table.name)}" with itself')
    kept = [s._replace(by_row={k: n for k, n in s.by_row.items() if k not in twice}) for s in (left, right)]
    return [*kept, _Reads({}, dict(twice), "a join with itself" * bool(twice))]


def _scans(nodes: Nodes) -> list[Scan]:
    return [node for node in nodes.values() if isinstance(node, Scan)]


def _among(nodes: Nodes, others: Nodes) -> list[Scan]:
    """The scans that share rows with any of the others'."""
    origins = {origin for scan in _scans(others) for origin in scan.table.origins}
    return [scan for scan in _scans(nodes) if origins and not origins.isdisjoint(scan.table.origins)]


def _fingerprint(nodes: Iterable[Plan]) -> str:
    show = Printer()
    texts = [n.table.fingerprint() if isinstance(n, Scan) else show.list(n.expressions) for n in nodes]
    return hashlib.sha256(ascii(texts).encode()).hexdigest()[:16]
