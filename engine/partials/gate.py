"""Keeps the rows of all but the first few groups out of an aggregation."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial

import pyarrow as pa

from pelton.common.stats import Stats, merged_stats
from pelton.io.arrow.streams import StreamTable
from pelton.io.arrow.table import batch_of
from pelton.kernels.compiler.store import CompileTally
from pelton.kernels.operators.aggregate.admission import Admission
from pelton.planner.logical.building import scan
from pelton.planner.logical.expressions import Column, Expr
from pelton.planner.logical.plan import Plan, Project
from pelton.planner.logical.statements import Query
from pelton.planner.partials.recipe_writing import PartialQuery
from pelton.session.query import PlannedQuery, schema_of
from pelton.session.session import Session


class Gate:
    """Streams the source's rows through this process, where one table can say which groups came first."""

    def __init__(self, session: Session, query: PartialQuery, most_groups: int) -> None:
        self._session, self._most_groups, self._inputs = session, most_groups, list(query.inputs)
        rows = Project(query.cut.source, tuple((c.copy(), value) for c, value in query.inputs.items()))
        self._query = Query(rows, tuple(column.name for column in rows.columns))
        self._keys = query.recipe.aggregation.keys
        self._source_stats, self.has_refused = Stats(), False

    def source(self) -> tuple[Plan, Mapping[Column, Expr]]:
        types = [column.type for column in self._inputs]
        rows = scan(StreamTable("admitted rows", schema_of(self._query), self._batches, types))
        return rows, dict(zip(self._inputs, rows.columns, strict=True))

    def stats(self, of_aggregating: Stats) -> Stats:
        """Merge the statistics of the source and the aggregation, counting each scanned row only once."""
        own = replace(of_aggregating, rows_scanned=0, bytes_scanned=0, splits_total=0)
        return merged_stats([self._source_stats, own])

    def _batches(self, positions: Sequence[int]) -> Iterator[pa.RecordBatch]:
        compiles = CompileTally()
        run, planning = (
            PlannedQuery(self._session, self._query, compiles),
            partial(self._session.planning, compiles),
        )
        admission = planning(partial(Admission, self._keys, self._most_groups))
        with closing(run.batches()) as batches:
            for batch in batches:
                keys = batch_of(self._keys, batch.select(range(len(self._keys))))
                admitted = planning(partial(admission.admitted, keys))
                self.has_refused |= not admitted.all()
                yield batch.select(positions) if admitted.all() else batch.select(positions).filter(admitted)
        self._source_stats = run.stats
