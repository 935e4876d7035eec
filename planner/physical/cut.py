"""Cuts a plan into stages at the operators that need all their input: groups, sorts, limits and builds."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import field
from functools import partial

from pelton.planner.common.frozen import frozen
from pelton.planner.common.lazy import cached_property
from pelton.planner.errors import InternalException
from pelton.planner.logical import plan as logical
from pelton.planner.logical.building import passed
from pelton.planner.logical.catalog import Functions
from pelton.planner.logical.expressions import TRUE, Column, Definition, Expr, Literal, conjuncts, references
from pelton.planner.logical.plan import Plan
from pelton.planner.logical.sending import Site
from pelton.planner.logical.tables import Table
from pelton.planner.logical.values import printable
from pelton.planner.physical import joins, loops, sorts
from pelton.planner.physical import pipelines as p
from pelton.planner.physical.colocation import Colocation
from pelton.planner.physical.exchanges import Verdict
from pelton.planner.physical.groups import Grouping, aggregating_readers, as_grouping, reading
from pelton.planner.physical.orders import mark_unordered_builds
from pelton.planner.physical.runtime_filters import route
from pelton.planner.physical.stages import Stages, as_columns, computing


@frozen
class PhysicalPlan:
    """Stages, of which the last gives the answer. A ReadTable names a position in `tables`.

    `verdicts` say why scans have an exchange or none, and `colocations` why graphs do. `definitions` are the
    users' functions that it calls. On a cluster, rows that are divided by key go to `partitions` tasks.
    """

    stages: tuple[p.Stage, ...]
    tables: tuple[Table, ...]
    verdicts: Mapping[tuple[int, int], Verdict] = field(default_factory=dict)
    definitions: tuple[Definition, ...] = ()
    colocations: Mapping[tuple[int, int], Colocation] = field(default_factory=dict)
    partitions: int = 1

    @property
    def suspects(self) -> str:
        """A sentence that names the users' functions, to end the message about a worker that keeps dying."""
        names = ", ".join(f'"{printable(each.name)}"' for each in self.definitions)
        return f". A Python function may be the cause: {names}" * bool(names)

    @property
    def is_distributed(self) -> bool:
        return any(stage.send and stage.send.site is not Site.CALLER for stage in self.stages)

    def scanned_tables(self, stages: Iterable[int]) -> dict[tuple[int, int], Table]:
        """Find the table that each scan of these stages reads, by stage and pipeline."""
        return {
            (number, branch): self.tables[pipeline.source.table]
            for number in stages
            for branch, pipeline in enumerate(self.stages[number].pipelines)
            if isinstance(pipeline.source, p.ReadTable)
        }

    def is_sorted(self, pipeline: p.Pipeline) -> bool:
        """Tell whether the pipeline's rows come from an ORDER BY, perhaps through limits."""
        pending, seen = [pipeline], set[int]()
        while pending:
            source = pending.pop().source
            if isinstance(source, p.ReadStage) and source.stage not in seen:
                stage = self.stages[source.stage]
                if stage.sink.sorts or (stage.send and stage.send.is_sorted):
                    return True
                seen.add(source.stage)
                pending += stage.pipelines
        return False


def cut(plan: Plan, columns: Sequence[Column], functions: Functions, sink: type[p.Collect]) -> PhysicalPlan:
    cutter = _Cutter(functions, plan)
    offset, count = 0, None
    # A limit at the top is applied as rows leave, so that it streams however large it is.
    outer = plan.source if isinstance(plan, logical.Project) and not _is_delicate(plan) else plan
    if isinstance(outer, logical.Limit) and not isinstance(outer.source, logical.Sort):
        offset, count = outer.offset, outer.count
        plan = outer.source if outer is plan else plan.map_inputs(lambda _: outer.source)
    cutter.stages.add(cutter.pipelines(plan, frozenset(columns), ()), sink(tuple(columns), offset, count))
    return PhysicalPlan(mark_unordered_builds(cutter.stages.finished), tuple(cutter.stages.tables))


def _is_delicate(project: logical.Project) -> bool:
    return any(value.can_fail or value.is_volatile for _, value in project.outputs)


def _states_exchange(plan: Plan) -> logical.Exchange | None:
    source = plan.source if isinstance(plan, logical.Aggregate) else None
    return source if isinstance(source, logical.Exchange) and source.of_states else None


def _runs_each_stage_once(plan: Plan) -> bool:
    return not any(isinstance(node, logical.Exchange | logical.Recursion) for node in plan.walk())


class _Cutter:
    def __init__(self, functions: Functions, whole: Plan) -> None:
        self.stages = Stages(partial(_runs_each_stage_once, whole))
        self._functions, self._whole = functions, whole
        self._lets: dict[int, int] = {}
        self._aggregated: dict[int, p.Pipeline] = {}

    @cached_property
    def _has_limit(self) -> bool:
        return any(isinstance(node, logical.Limit) for node in self._whole.walk())

    def pipelines(
        self, plan: Plan, needed: Set[Column], tests: Sequence[p.RuntimeFilter]
    ) -> list[p.Pipeline]:
        """Make pipelines that together yield `plan`'s rows, with at least the `needed` columns."""
        if isinstance(plan, logical.Scan):
            return [self._scan(plan, TRUE, tests)]
        if isinstance(plan, logical.Filter) and isinstance(plan.source, logical.Scan):
            return [self._scan(plan.source, plan.predicate, tests)]
        below, stuck = self._routed(plan, tests)
        applied = tuple(test for test in stuck if not test.optional)
        result = self._operator(plan, needed | {test.column for test in applied}, below)
        self.stages.note_tests(applied, None)
        return [pipeline.then(p.Filter(TRUE, applied)) for pipeline in result] if applied else result

    def _routed(
        self, plan: Plan, tests: Sequence[p.RuntimeFilter]
    ) -> tuple[list[list[p.RuntimeFilter]], list[p.RuntimeFilter]]:
        """Route runtime filters. One passes an exchange only if the tasks below can make it too."""
        if id(plan) in self._aggregated:
            return [[]], list(tests)
        exchange = plan if isinstance(plan, logical.Exchange) else _states_exchange(plan)
        if exchange is None:
            return route(plan, tests)
        is_on_workers = exchange.send.site is not Site.CALLER
        passing = [test for test in tests if is_on_workers and self.stages.is_broadcast(test.stage)]
        below, stuck = route(plan, passing)
        return below, stuck + [test for test in tests if test not in passing]

    def _operator(
        self, plan: Plan, needed: Set[Column], tests: list[list[p.RuntimeFilter]]
    ) -> list[p.Pipeline]:
        match plan:
            case logical.Values(columns, rows):
                values = tuple(tuple(v.value for v in row if isinstance(v, Literal)) for row in rows)
                return [p.Pipeline(p.ReadValues(columns, values))]
            case logical.Filter(source, predicate):
                below = self.pipelines(source, needed | predicate.references, tests[0])
                return [pipeline.then(p.Filter(predicate)) for pipeline in below]
            case logical.Project(source, outputs):
                outputs = tuple(output for output in outputs if output[0] in needed or output[1].is_serial)
                below = self.pipelines(source, references(value for _, value in outputs), tests[0])
                return computing(below, outputs)
            case logical.UnionAll():
                return self._union(plan, needed, tests)
            case logical.Aggregate():
                return [self._aggregated.get(id(plan)) or self._aggregate(plan, tests[0])]
            case logical.Join():
                return joins.cut_join(plan, needed, tests, self.stages, self.pipelines)
            case logical.Sort():
                return [sorts.cut_sort(plan, needed, tests[0], self.stages, self.pipelines)]
            case logical.Limit(logical.Sort()) | logical.LimitPerGroup():
                return [sorts.cut_sort(plan, needed, (), self.stages, self.pipelines)]
            case logical.Window():
                return [sorts.cut_window(plan, needed, tests[0], self.stages, self.pipelines)]
            case logical.Unnest(source, [(element, elements)]):
                kept = tuple(column for column in source.columns if column in needed)
                below = self.pipelines(source, elements.references.union(kept), tests[0])
                return [pipeline.then(p.Unnest(kept, element, elements)) for pipeline in below]
            case logical.Limit(source, count, offset):
                kept = tuple(column for column in source.columns if column in needed)
                stage = self.stages.add(self.pipelines(source, needed, ()), p.Collect(kept, offset, count))
                return [p.Pipeline(p.read_all(stage, kept))]
            case logical.Recursion():
                return [loops.cut_recursion(plan, self._lets, self.stages, self.pipelines)]
            case logical.Graph():
                return [self._graph(plan)]
            case logical.Exchange():
                stage, kept = self._sent(plan, needed, tests[0])
                return [p.Pipeline(p.read_all(stage, kept))]
            case logical.Let(_, definition, body) if readers := self._aggregating_readers(plan):
                self._aggregate_each(definition, readers)
                return self.pipelines(body, needed, tests[1])
            case logical.Let(name, logical.Exchange() as definition, body):
                self._lets[name], _ = self._sent(definition, frozenset(definition.columns), ())
                return self.pipelines(body, needed, tests[1])
            case logical.Let(name, definition, body):
                below = self.pipelines(definition, frozenset(definition.columns), ())
                self._lets[name] = self.stages.add(below, p.Collect(definition.columns))
                return self.pipelines(body, needed, tests[1])
            case logical.Ref(name, columns, positions):
                return [p.Pipeline(p.ReadStage(self._lets[name], columns, positions))]
        raise InternalException(f"No pipeline can run a {type(plan).__name__}")

    def _scan(self, scan: logical.Scan, predicate: Expr, tests: Sequence[p.RuntimeFilter]) -> p.Pipeline:
        self.stages.tables.append(scan.table)
        self.stages.note_tests(tests, scan.table.estimated_rows() if tests else None)
        conditions, runtime_filters = tuple(conjuncts(predicate)), tuple(tests)
        pipeline = p.Pipeline(
            p.ReadTable(
                len(self.stages.tables) - 1, scan.columns, scan.positions, conditions, runtime_filters
            )
        )
        return pipeline.then(p.Filter(predicate, runtime_filters)) if conditions or tests else pipeline

    def _union(
        self, union: logical.UnionAll, needed: Set[Column], tests: list[list[p.RuntimeFilter]]
    ) -> list[p.Pipeline]:
        result = []
        for branch, own_tests in zip(union.branches, tests, strict=True):
            outputs = tuple(
                pair for pair in zip(union.columns, branch.columns, strict=True) if pair[0] in needed
            )
            result += computing(self.pipelines(branch, {column for _, column in outputs}, own_tests), outputs)
        return result

    def _aggregate(self, aggregate: logical.Aggregate, tests: Sequence[p.RuntimeFilter]) -> p.Pipeline:
        grouping = as_grouping(aggregate, self._functions)
        stage = self._group_stage(aggregate.source, [grouping], grouping.sink, tests)
        return p.Pipeline(p.ReadStage(stage, grouping.columns, grouping.positions))

    def _aggregating_readers(self, let: logical.Let) -> list[logical.Aggregate]:
        if isinstance(let.definition, logical.Exchange):
            return aggregating_readers(let, has_limit=False) if let.definition.of_states else []
        return aggregating_readers(let, has_limit=self._has_limit)

    def _aggregate_each(self, definition: Plan, readers: Sequence[logical.Aggregate]) -> None:
        """Feed all the readers from one pass, so that the shared rows are never stored."""
        groupings = [as_grouping(reading(definition, reader), self._functions) for reader in readers]
        sink = p.GroupEach(tuple(grouping.sink for grouping in groupings))
        stage = self._group_stage(definition, groupings, sink, ())
        for part, (reader, grouping) in enumerate(zip(readers, groupings, strict=True)):
            self._aggregated[id(reader)] = p.Pipeline(
                p.ReadPart(stage, grouping.columns, grouping.positions, part)
            )

    def _group_stage(
        self, source: Plan, groupings: Sequence[Grouping], sink: p.Sink, tests: Sequence[p.RuntimeFilter]
    ) -> int:
        if not (isinstance(source, logical.Exchange) and source.of_states):
            return self.stages.add(self._grouped(source, groupings, tests), sink)
        stage = self.stages.add(self._grouped(source.source, groupings, tests), sink)
        self.stages.send(stage, source.send)
        return stage

    def _grouped(
        self, source: Plan, groupings: Sequence[Grouping], tests: Sequence[p.RuntimeFilter]
    ) -> list[p.Pipeline]:
        computed = tuple(output for grouping in groupings for output in grouping.computed)
        sinks = [grouping.sink for grouping in groupings]
        read = references(value for sink in sinks for value in (*sink.keys, *sink.aggregates))
        read = read.difference(column for column, _ in computed)
        below = self.pipelines(source, read | references(value for _, value in computed), tests)
        return (
            computing(below, passed(c for c in source.columns if c in read) + computed) if computed else below
        )

    def _sent(
        self, exchange: logical.Exchange, needed: Set[Column], tests: Sequence[p.RuntimeFilter]
    ) -> tuple[int, p.Columns]:
        sample, keys = None, dict(exchange.keys)
        if isinstance(exchange.sample, logical.Exchange):
            sample, _ = self._sent(exchange.sample, frozenset(exchange.sample.columns), ())
        kept = tuple(column for column in exchange.columns if column in needed or column in keys)
        below = self.pipelines(exchange.source, frozenset(kept), tests)
        stage = self.stages.add(below, p.Collect(kept, 0, exchange.send.count))
        self.stages.send(stage, exchange.send, exchange.keys, sample)
        return stage, kept

    def _graph(self, graph: logical.Graph) -> p.Pipeline:
        values = [*graph.ends, *filter(None, [graph.weight])]
        columns, computed = as_columns(values)
        below = self.pipelines(graph.source, references(values), ())
        below = (
            computing(below, tuple(dict(zip(columns, values, strict=True)).items())) if computed else below
        )
        sink = p.Graph(graph.function, graph.arguments, columns[:2], columns[2] if graph.weight else None)
        return p.Pipeline(p.ReadGraph(self.stages.add(below, sink), graph.columns, (0, 1)))
