"""Decides where each operator runs, from the scans up, and puts an Exchange wherever rows must move."""

import math
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import replace
from typing import NamedTuple

from pelton.planner.cluster import orders
from pelton.planner.cluster.joins import JoinPlacer
from pelton.planner.cluster.placed import ClusterPolicy, Hashing, Placed
from pelton.planner.logical import plan as logical
from pelton.planner.logical.building import filtered, keeping, new_let_name, ref_to
from pelton.planner.logical.catalog import Functions
from pelton.planner.logical.expressions import Column, Expr, conjuncts, definitions
from pelton.planner.logical.plan import Exchange, Plan
from pelton.planner.logical.sending import Route, Site
from pelton.planner.logical.values import printable
from pelton.planner.optimizer.cost.estimates import Estimator
from pelton.planner.physical.groups import aggregating_readers

# A run has 1,024 partitions, and each end of a range takes two.
MOST_PARTITIONS = 512
# Up to these, one task finishes sooner than dividing the work would let several.
_MOST_GROUPS_GATHERED, _MOST_ROWS_SORTED_BY_ONE = 50_000, 500_000

ScanKey = tuple[int, tuple[Column, ...]]


class Adapting(NamedTuple):
    """What placing may adapt. `starved` has the scans to spread, each with the filter terms kept below."""

    starved: Mapping[ScanKey, int]
    may_spread: bool
    stops_early: bool
    colocates: bool


class Placer:
    def __init__(self, whole: Plan, functions: Functions, policy: ClusterPolicy, adapting: Adapting) -> None:
        self._functions, self._policy, self._adapting = functions, policy, adapting
        self._estimator = Estimator()
        self._estimator.rows(whole)
        nodes = list(whole.walk())
        scanned = max((n.table.estimated_rows() for n in nodes if isinstance(n, logical.Scan)), default=1)
        rounds = max(math.ceil(scanned / (policy.workers * policy.task_rows)), 1)
        self.partitions = min(policy.workers * rounds, MOST_PARTITIONS)
        self.sites: set[Site | None] = set()
        self._has_limit = any(isinstance(n, logical.Limit) and not _is_top(n) for n in nodes)
        self._lets: dict[int, tuple[Placed, tuple[Column, ...]]] = {}
        self._merged: dict[int, Placed] = {}

    def place(self, plan: Plan) -> Placed:
        placed = self._merged.get(id(plan)) or self._operator(plan)
        self.sites.add(placed.site)
        return placed

    def _operator(self, plan: Plan) -> Placed:
        match plan:
            case logical.Scan():
                return self._scan(plan, [])
            case logical.Filter(logical.Scan() as scan, predicate) if not predicate.definitions:
                return self._scan(scan, conjuncts(predicate))
            case logical.Filter(logical.Scan() as scan, predicate):
                terms = conjuncts(predicate)
                plain = next(at for at, term in enumerate(terms) if term.definitions)
                source = self._fit_for(plan, self._scan(scan, terms[:plain]))
                is_in_place = source.plan == filtered(scan, terms[:plain])
                return source.under(plan if is_in_place else filtered(source.plan, terms[plain:]))
            case logical.Values():
                return Placed(plan, None)
            case logical.Ref(name, columns, positions):
                kept, defined = self._lets[name]
                return kept.renamed(
                    plan, [(c, defined[at]) for c, at in zip(columns, positions, strict=True)]
                )
            case logical.Let():
                return self._let(plan)
            case logical.Recursion():
                return self._recursion(plan)
            case logical.UnionAll():
                return self._union(plan, [self.place(branch) for branch in plan.branches])
            case logical.Join():
                sides = [self._within_reach(plan, self.place(side)) for side in plan.inputs]
                return JoinPlacer(plan, self._estimator, self._policy, self.partitions).placed(*sides)
            case logical.Limit():
                return self._limit(plan)
        return self._of_one_input(plan, self._input_of(plan))

    def _of_one_input(self, plan: Plan, source: Placed) -> Placed:
        match plan:
            case logical.Project(_, outputs):
                return source.renamed(replace(plan, source=source.plan), outputs)
            case logical.Aggregate():
                return self._aggregate(plan, source)
            case logical.Sort():
                most_rows = min(_MOST_ROWS_SORTED_BY_ONE, self._policy.task_rows)
                if source.is_spread and self.partitions > 1 and self._estimator.rows(plan) > most_rows:
                    return orders.sorted_in_ranges(plan, source, self._functions, self.partitions)
                return orders.sorted_in_one_task(plan, source)
            case logical.Window() | logical.LimitPerGroup():
                return _by_groups(plan, source)
            case logical.Graph():
                source = source.gathered("a graph function needs the whole graph")
                graph = Placed(replace(plan, source=source.plan), source.site, source.reason)
                return graph if self._adapting.colocates or graph.site is not Site.ONE else graph.dealt()
        if not isinstance(plan, logical.Filter | logical.Unnest):
            source = source.gathered(f"{type(plan).__name__} needs all the rows")
        return source.under(plan.map_inputs(lambda _: source.plan))

    def _input_of(self, plan: Plan) -> Placed:
        return self._fit_for(plan, self.place(plan.inputs[0]))

    def _within_reach(self, plan: Plan, source: Placed) -> Placed:
        return source.moved_to(Site.CALLER, reason) if (reason := _why_in_caller([plan])) else source

    def _fit_for(self, plan: Plan, source: Placed) -> Placed:
        """Move the rows to where the users' functions that `plan` calls should get them."""
        called = definitions(plan.expressions)
        if not called or _why_in_caller([plan]):
            return self._within_reach(plan, source)
        if source.is_spread or not self._adapting.may_spread:
            return source
        # The caller's rows may be an endless stream, or cost a remote call each. So may a loop's.
        is_open_ended = self._has_limit and (source.site is Site.CALLER or _has(source, logical.Recursion))
        is_costly = source.site is Site.CALLER or any(each.is_unbounded for each in called)
        is_colocated = self._adapting.colocates and _has(source, logical.Graph)
        if is_costly and source.site and not is_open_ended and not is_colocated:
            return source.dealt()
        return source if source.site else source.moved_to(Site.ONE, "it reads no table")

    def _scan(self, scan: logical.Scan, terms: Sequence[Expr]) -> Placed:
        table, name = scan.table, printable(scan.table.name)
        if not table.is_portable:
            self.sites.add(Site.CALLER)
            return Placed(filtered(scan, terms), Site.CALLER, f'only it can read "{name}"')
        # Half of two workers is what one split keeps busy.
        factor = table.scan_size(dict(zip(scan.columns, scan.positions, strict=True)), terms, 2)[1]
        site = Site.EVERY if factor is None or factor > 0.5 else Site.ONE
        self.sites.add(site)
        cheap = self._adapting.starved.get((id(table), scan.columns))
        placed = Placed(filtered(scan, terms[:cheap]), site, f'"{name}" has one split' * (site is Site.ONE))
        if cheap is None:
            return placed
        dealt = placed.dealt()
        return dealt.under(filtered(dealt.plan, terms[cheap:]))

    def _aggregate(self, plan: logical.Aggregate, source: Placed) -> Placed:
        if source.holds_together(key for _, key in plan.keys):
            return replace(source.renamed(replace(plan, source=source.plan), plan.keys), is_sorted=False)
        states = self._states(source, [plan])
        return _merging(replace(plan, source=states), states)

    def _states(self, source: Placed, readers: Sequence[logical.Aggregate]) -> Exchange:
        groups = max(map(self._estimator.rows, readers))
        is_divided = source.is_spread and groups > min(_MOST_GROUPS_GATHERED, self._policy.task_rows)
        send = source.send(Route.HASH if is_divided else Route.GATHER, f"about {groups:,.0f} groups")
        return Exchange(source.plan, send, of_states=True)

    def _limit(self, plan: logical.Limit) -> Placed:
        below, stops_early = plan.source, self._adapting.stops_early
        if isinstance(below, logical.Sort) and _is_top(plan):
            return orders.best(plan, below, self._input_of(below))
        is_distinct = isinstance(below, logical.Aggregate) and below.keys and not below.aggregates
        if isinstance(below, logical.Aggregate) and is_distinct and id(below) not in self._merged:
            source = self._input_of(below)
            if source.is_spread and stops_early and plan.count is not None:
                return orders.first_distinct(plan, below, source)
            return orders.limited(plan, self._aggregate(below, source), stops_early=stops_early)
        return orders.limited(plan, self.place(below), stops_early=stops_early)

    def _union(self, plan: logical.UnionAll, branches: Sequence[Placed]) -> Placed:
        home = _home_of(branches)
        if home.is_spread:
            branches = [branch if branch.is_spread else branch.dealt() for branch in branches]
        elif home.site:
            branches = [branch.moved_to(home.site, home.reason) for branch in branches]
        whole = replace(plan, branches=tuple(branch.plan for branch in branches))
        return Placed(whole, home.site, home.reason, is_sorted=any(branch.is_sorted for branch in branches))

    def _let(self, plan: logical.Let) -> Placed:
        definition, readers = self.place(plan.definition), aggregating_readers(plan, has_limit=False)
        if readers and definition.is_spread and not _why_in_caller(readers):
            kept = self._states(definition, readers)
            self._merged |= {id(reader): _merging(reader, kept) for reader in readers}
        else:
            kept = Exchange(definition.plan, definition.send(Route.KEEP))
            self._lets[plan.name] = replace(definition, site=kept.send.site), plan.definition.columns
        body = self.place(plan.body)
        return body.under(logical.Let(plan.name, kept, body.plan))

    def _recursion(self, plan: logical.Recursion) -> Placed:
        """Place all the rounds in one task. What they share is made beforehand, wherever is best."""
        inputs: dict[int, Placed] = {}
        own: list[Plan] = []

        def visit(node: Plan, names: Set[int]) -> None:
            if node is not plan and not any(
                isinstance(n, logical.Ref) and n.name in names for n in node.walk()
            ):
                inputs[id(node)] = self.place(node)
                return
            own.append(node)
            for source in node.inputs:
                visit(source, names | _names_defined_by(node))

        visit(plan, frozenset())
        home = _home_of(list(inputs.values())).gathered("a recursive CTE runs round by round")
        if reason := _why_in_caller(own):
            home = Placed(plan, Site.CALLER, reason)
        lets: list[Callable[[Plan], Plan]] = []

        def rebuilt(node: Plan) -> Plan:
            if (placed := inputs.get(id(node))) is None:
                return node.map_inputs(rebuilt)
            if placed.site in (None, home.site) and not _has(placed, Exchange):
                return placed.plan
            name, kept = new_let_name(), Exchange(placed.plan, placed.send(Route.KEEP))
            lets.append(lambda body: logical.Let(name, kept, body))
            return ref_to(name, node.columns)

        whole = rebuilt(plan)
        for let in lets:
            whole = let(whole)
        return Placed(whole, home.site, home.reason)


def _by_groups(plan: logical.Window | logical.LimitPerGroup, source: Placed) -> Placed:
    own = plan
    if not plan.groups:
        source = source.gathered("a window has no PARTITION BY")
    elif not source.holds_together(plan.groups):
        source, groups = source.with_columns(plan.groups)
        source, own = source.hashed_by(groups), replace(plan, groups=groups)
    return source.under(keeping(replace(own, source=source.plan), plan.columns))


def _merging(plan: logical.Aggregate, states: Exchange) -> Placed:
    if plan.keys and states.send.route is Route.HASH:
        keys = tuple(column for column, _ in plan.keys)
        return Placed(plan, Site.EVERY, hashings=(Hashing(keys, is_joinable=False),))
    return Placed(plan, Site.ONE, "it merges few groups")


def _home_of(parts: Sequence[Placed]) -> Placed:
    """Return the part whose site the others can best come to."""
    return min(parts, key=lambda part: [*Site, None].index(part.site))


def _why_in_caller(nodes: Sequence[Plan]) -> str:
    called = definitions(value for node in nodes for value in node.expressions)
    if (kept := next((each for each in called if not each.is_portable), None)) is None:
        return ""
    reason = (
        "is remote" if kept.is_remote else "can't be sent to workers" + ", as it has state" * kept.is_serial
    )
    return f'"{printable(kept.name)}" {reason}'


def _is_top(limit: logical.Limit) -> bool:
    return isinstance(limit.source, logical.Sort) and limit.count is not None


def _has(placed: Placed, kind: type[Plan]) -> bool:
    return any(isinstance(node, kind) for node in placed.plan.walk())


def _names_defined_by(node: Plan) -> set[int]:
    if isinstance(node, logical.Recursion):
        return {node.name, node.history}
    return {node.name} if isinstance(node, logical.Let) else set()
