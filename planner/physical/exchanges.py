"""Adds round-robin exchanges above scans whose splits would leave workers idle, then moves projections below.

In the other order, or with no rule for what moves, the costly work would end up back under the exchange, in
the few tasks that it was meant to leave.
"""

import operator
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from pelton.planner.common.lazy import cached_property
from pelton.planner.logical.expressions import TRUE, Column, conjunction, conjuncts
from pelton.planner.logical.tables import ColumnStatistics, ScanSize, Table
from pelton.planner.optimizer.cost.selectivity import UNKNOWN, selectivity
from pelton.planner.physical import pipelines as p
from pelton.planner.physical import work

_SET_UP_NANOSECONDS, _ROW_NANOSECONDS = 1e6, 1.0
# A call whose time can't be bounded counts as at least this in all. A wrong guess loses only the set-up.
_UNBOUNDED_NANOSECONDS = 2e7
# A filter or a projection is cheap if it takes about as long as moving a text or two would.
_CHEAP_NANOSECONDS = 20.0
_FEW_VALUES_SHARE = 0.1
# How many times as much an exchange costs between machines: to set up, and for each row.
_DISTANT_SET_UP, _DISTANT_ROW = 30, 4


class ExchangePolicy(NamedTuple):
    """The settings `workers`, `scan_shuffle_*` and `projection_pushdown_through_exchange`.

    The table that a statement is `changing` gets no exchange.
    """

    workers: int
    strategy: str
    threshold: float
    pushdown: str
    changing: Table | None = None
    is_between_machines: bool = False


class Verdict(NamedTuple):
    """Whether one scan gets an exchange. The `work` above it and the `cost` are in nanoseconds."""

    is_inserted: bool
    reason: str
    factor: float | None
    work: float
    cost: float


def add_exchanges(
    stages: Sequence[p.Stage], tables: Sequence[Table], policy: ExchangePolicy, *, explaining: bool
) -> tuple[tuple[p.Stage, ...], dict[tuple[int, int], Verdict]]:
    """Add exchanges, with verdicts by stage and pipeline. Only when `explaining` do all scans get one."""
    verdicts, changed = {}, []
    for number, stage in enumerate(stages):
        pipelines = list(stage.pipelines)
        for branch, pipeline in enumerate(pipelines):
            if isinstance(source := pipeline.source, p.ReadTable):
                scan = _Scan(source, pipeline, stage.sink, tables[source.table], policy)
                if explaining or scan.is_candidate:
                    verdicts[number, branch] = verdict = scan.verdict()
                    pipelines[branch] = scan.exchanged() if verdict.is_inserted else pipeline
        is_same = all(map(operator.is_, pipelines, stage.pipelines))
        changed.append(stage if is_same else replace(stage, pipelines=tuple(pipelines)))
    return tuple(changed), verdicts


class _Scan:
    def __init__(
        self, source: p.ReadTable, pipeline: p.Pipeline, sink: p.Sink, table: Table, policy: ExchangePolicy
    ) -> None:
        self._source, self._pipeline, self._sink, self._table, self._policy = (
            source,
            pipeline,
            sink,
            table,
            policy,
        )
        self._positions = dict(zip(source.columns, source.positions, strict=True))
        called = p.definitions_of([*pipeline.operators, sink])
        self._is_unbounded = any(each.is_unbounded for each in called)
        self._is_serial = any(each.is_serial for each in called) and all(
            each.is_serial or not each.is_unbounded for each in called
        )

    @property
    def is_candidate(self) -> bool:
        """Whether an exchange could pay. A glance rules one out for most scans."""
        policy = self._policy
        if self._is_changed or policy.strategy != "cost_based":
            return policy.strategy == "always" and not self._is_changed
        if self._is_unbounded:
            return True
        # What a cheap filter costs stays below the exchange, and one worker has none to hand work to.
        steps = (*self._around_cheap_filters(lambda _: False)[1], self._sink) if policy.workers > 1 else ()
        per_row = sum(work.step(step, lambda _: False) for step in steps)
        is_worth = per_row * self._table.estimated_rows() > _SET_UP_NANOSECONDS
        return is_worth and per_row * self._size.rows > _SET_UP_NANOSECONDS

    @cached_property
    def _size(self) -> ScanSize:
        return self._table.scan_size(self._positions, self._source.conditions, self._policy.workers)

    @property
    def _is_changed(self) -> bool:
        return self._policy.changing is not None and self._table.origins == self._policy.changing.origins

    def verdict(self) -> Verdict:
        policy = self._policy
        rows, factor = self._size
        is_starved = factor is not None and factor < policy.threshold
        # Statistics take time to gather, which is spent only where they could change the verdict.
        has_few_values = self._has_few_values if is_starved else lambda _: False
        below, above = self._around_cheap_filters(has_few_values)
        if is_starved and below and isinstance(select := below[0], p.Filter):
            rows *= selectivity(conjuncts(select.predicate), self._statistics)
            rows *= UNKNOWN ** len(select.runtime_filters)
        total = rows * sum(work.step(step, has_few_values) for step in (*above, self._sink))
        total = max(total, _UNBOUNDED_NANOSECONDS * self._is_unbounded)
        carried = p.columns_between(self._source, below, above, self._sink)
        set_up, moving = _SET_UP_NANOSECONDS, rows * (_ROW_NANOSECONDS + work.moving(carried))
        if policy.is_between_machines and not self._is_unbounded:
            set_up, moving = set_up * _DISTANT_SET_UP, moving * _DISTANT_ROW
        cost = set_up + moving
        if self._is_changed:
            decision = False, "the statement changes this table"
        elif self._is_serial:
            decision = False, "a function with state takes one row after another"
        elif policy.strategy != "cost_based":
            decision = policy.strategy == "always", f"the strategy is '{policy.strategy}'"
        elif factor is None:
            decision = False, "the factor is unknown"
        elif not is_starved:
            decision = False, f"the factor is not below {policy.threshold:g}"
        elif total * (1 - factor) > cost:
            decision = True, "idle workers could save more than it costs"
        else:
            decision = False, "it would cost more than idle workers could save"
        return Verdict(*decision, factor, total, cost)

    def exchanged(self) -> p.Pipeline:
        below, above = self._around_cheap_filters(self._has_few_values)
        while above and isinstance(above[0], p.Project) and self._moves_below(below, above):
            below, above = [*below, above[0]], above[1:]
        exchange = p.Exchange(p.columns_between(self._source, below, above, self._sink))
        return p.Pipeline(self._source, (*below, exchange, *above))

    def _around_cheap_filters(
        self, has_few_values: work.HasFewValues
    ) -> tuple[list[p.Operator], list[p.Operator]]:
        """Split the operators after the cheap part of the scan's filter, whose drops needn't move."""
        operators = list(self._pipeline.operators)
        if not operators or not isinstance(select := operators[0], p.Filter):
            return [], operators
        terms, count = conjuncts(select.predicate), 0
        while count < len(terms) and self._is_cheap(p.Filter(terms[count]), has_few_values):
            count += 1
        cheap, costly = (
            p.Filter(conjunction(terms[:count]), select.runtime_filters),
            p.Filter(conjunction(terms[count:])),
        )
        return [cheap] * (cheap != p.Filter(TRUE)), [*[costly] * (costly != p.Filter(TRUE)), *operators[1:]]

    def _moves_below(self, below: list[p.Operator], above: list[p.Operator]) -> bool:
        """Tell whether the next projection goes below the exchange, among the scan's filters."""
        if p.is_serial(above[:1]):
            return False
        match self._policy.pushdown:
            case "always":
                return True
            case "skip_if_table_scan":
                return False
            case "skip_if_remote" | "skip_if_remote_on_table_scan":
                return not any(definition.is_remote for definition in p.definitions_of(above[:1]))
        before, after = (
            work.moving(p.columns_between(self._source, [*below, *above[:moved]], above[moved:], self._sink))
            for moved in (0, 1)
        )
        return after < before and self._is_cheap(above[0], self._has_few_values)

    def _is_cheap(self, step: p.Operator, has_few_values: work.HasFewValues) -> bool:
        is_unbounded = any(definition.is_unbounded for definition in p.definitions_of([step]))
        return not is_unbounded and work.step(step, has_few_values) <= _CHEAP_NANOSECONDS

    def _statistics(self, column: Column) -> ColumnStatistics:
        return self._table.statistics(self._positions[column])

    def _has_few_values(self, column: Column) -> bool:
        distinct = self._statistics(column).distinct if column in self._positions else None
        return distinct is not None and distinct < _FEW_VALUES_SHARE * self._table.estimated_rows()
