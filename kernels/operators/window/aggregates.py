"""Chooses how an aggregate is computed over its frames."""

from dataclasses import replace

from pelton.kernels.functions.aggregate.ranks.quantiles import quantile_of
from pelton.kernels.operators.window.distinct import codes_of, first_occurrences, passing
from pelton.kernels.operators.window.frames import frames_of
from pelton.kernels.operators.window.merging import Merger
from pelton.kernels.operators.window.partitions import Partitions
from pelton.kernels.operators.window.quantiles import moving_quantile
from pelton.kernels.operators.window.ranks import Ranked
from pelton.kernels.operators.window.tallies import count_distinct
from pelton.kernels.vectors.vector import AnyVector, Batch
from pelton.planner.logical.expressions import TRUE, AggregateCall, Column, IsNull, Not, conjunction
from pelton.planner.logical.frames import WindowCall
from pelton.planner.logical.plan import Direction
from pelton.planner.types import BOOLEAN


class WindowAggregate:
    def __init__(self, call: WindowCall, aggregate: AggregateCall) -> None:
        self._call, self._aggregate = call, aggregate
        # From a partition's first row on, a repeat is the same for every frame, and a filter can drop it.
        self._is_first = (
            Column.new("first", BOOLEAN) if aggregate.distinct and call.is_from_first_row else None
        )
        self.merger = Merger(replace(aggregate, distinct=False, filter=self._is_first or aggregate.filter))

    def __call__(self, rows: Partitions) -> AnyVector:
        call, aggregate, batch = self._call, self._aggregate, rows.batch
        if self._is_first:
            batch = Batch(rows.rows, batch.columns | {self._is_first.id: first_occurrences(aggregate, rows)})
        if call.is_whole_partition:
            return self.merger.by_group(batch, rows.partitions.numbers, rows.partitions.starts.rows)
        frames = frames_of(call, rows)
        if not aggregate.distinct and (rule := quantile_of(aggregate)):
            usable, keys = self._usable(rows), ((aggregate.arguments[0], Direction()),)
            ranked = rows.shared((frames, usable, keys), lambda: Ranked(rows, frames, usable, keys))
            return moving_quantile(aggregate, rule, ranked, rows)
        if self._is_first or not aggregate.distinct:
            return self.merger.over(batch, frames)
        if aggregate.properties.counts_values:
            return count_distinct(aggregate.arguments, self._usable(rows), frames, rows)
        # A row that the filter drops must not hide an equal one that it keeps.
        codes = codes_of([*aggregate.arguments, aggregate.filter or TRUE], rows)
        return self.merger.over_distinct(batch, frames, codes)

    def _usable(self, rows: Partitions) -> int:
        """The rows that pass the filter and have a value."""
        aggregate = self._aggregate
        return passing(conjunction([Not(IsNull(aggregate.arguments[0])), aggregate.filter or TRUE]), rows)
