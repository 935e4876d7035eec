"""Runs the plans for an aggregation's states, and puts their rows together as a partial result's table."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pelton.common.stats import Stats, merged_stats
from pelton.kernels.compiler.store import CompileTally
from pelton.kernels.vectors.vector import BATCH_ROWS
from pelton.memory.table_store import StoredBatch, table_of
from pelton.partials.held import scan_of
from pelton.partials.reading import StateTable, groups_of, values_of
from pelton.planner.common.naming import unique_names
from pelton.planner.logical.building import distinct, keeping, same_values
from pelton.planner.logical.expressions import conjunction
from pelton.planner.logical.plan import Direction, Join, JoinKind, Plan, Sort
from pelton.planner.logical.statements import Query
from pelton.planner.logical.tables import Field
from pelton.planner.partials.states import Aggregation, ValueSet
from pelton.planner.types import BIGINT
from pelton.session.query import PlannedQuery
from pelton.session.session import Session

GROUP_NUMBER = Field("group", BIGINT)
_MOST_BYTES_JOINED = 64 << 20
_LARGE_TYPES = {pa.string(): pa.large_string(), pa.binary(): pa.large_binary()}


class Assembly:
    def __init__(
        self, session: Session, aggregation: Aggregation, compiles: CompileTally, workers: int | None = None
    ) -> None:
        """Its queries have so many `workers`, in place of the connection's."""
        self._workers = workers
        self._session, self._aggregation, self._compiles = session, aggregation, compiles
        self._runs: list[PlannedQuery] = []
        self._stored: list[list[StoredBatch]] = []

    @property
    def stats(self) -> Stats:
        return merged_stats(run.stats for run in self._runs)

    def run(self, plan: Plan) -> PlannedQuery:
        compiles, self._compiles = self._compiles, CompileTally()
        query = Query(plan, ("",) * len(plan.columns))
        self._runs.append(PlannedQuery(self._session, query, compiles, workers=self._workers))
        return self._runs[-1]

    def table(self, plan: Plan) -> pa.Table:
        """Run a plan into a table. What doesn't fit lies on disk; the rest is charged until this has gone."""
        run = self.run(plan)
        self._stored.append(run.stored())
        return table_of(self._stored[-1], run.schema)

    def made(self, plan: Plan) -> pa.Table:
        """Return the states that a plan from `Aggregation.made` gives."""
        aggregation = self._aggregation
        groups, values = _tables(self.run(plan), aggregation) if aggregation.sets else (self.table(plan), [])
        return self._states(groups, values, may_repeat=False)

    def merged(self, tables: Sequence[StateTable]) -> pa.Table:
        target = self._aggregation
        groups = self.table(target.merged(groups_of(tables, target)))
        values = [values_of(tables, target, number) for number in range(len(target.sets))]
        return self._states(groups, values, may_repeat=True)

    def _states(self, groups: pa.Table, values: Sequence[Plan], *, may_repeat: bool) -> pa.Table:
        """One row for each of the `groups`, with a list of its rows among each of the sets' `values`."""
        aggregation = self._aggregation
        keys = len(aggregation.keys)
        # Every later merge pays for each batch, and a few large states come in many.
        if len(groups) <= BATCH_ROWS and groups.get_total_buffer_size() <= _MOST_BYTES_JOINED:
            groups = groups.combine_chunks()
        columns, fields = groups.columns[:keys], iter(groups.columns[keys:])
        for state in aggregation.states:
            struct = pa.table([next(fields) for _ in state.fields], [field.name for field in state.fields])
            chunks = [batch.to_struct_array() for batch in struct.to_batches()]
            columns.append(pa.chunked_array(chunks, pa.struct(struct.schema)))
        for own, rows in zip(aggregation.sets, values, strict=True):
            columns.append(self._lists(groups.select(range(keys)), own, rows, may_repeat))
        names = [
            each.name for part in (aggregation.keys, aggregation.states, aggregation.sets) for each in part
        ]
        return pa.table(columns, unique_names(names))

    def _lists(self, keys: pa.Table, values: ValueSet, rows: Plan, may_repeat: bool) -> pa.Array:
        if count := keys.num_columns:
            fields = [*self._aggregation.key_fields, GROUP_NUMBER]
            groups = scan_of(fields, numbered(keys, count).to_batches())
            condition = conjunction(same_values(rows.columns[:count], groups.columns[:count]))
            rows = keeping(
                Join(rows, groups, JoinKind.INNER, condition), [*rows.columns[count:], groups.columns[-1]]
            )
        rows = distinct(rows) if may_repeat else rows
        table = self.run(Sort(rows, ((rows.columns[-1], Direction()),)) if count else rows).table()
        offsets = np.searchsorted(table.columns[-1], np.arange(len(keys) + 1)) if count else [0, len(table)]
        arrays = [
            c.cast(_LARGE_TYPES.get(c.type, c.type)).combine_chunks()
            for c in table.columns[: len(values.fields)]
        ]
        struct = pa.StructArray.from_arrays(arrays, [field.name for field in values.fields])
        return pa.LargeListArray.from_arrays(offsets, struct)


def _tables(run: PlannedQuery, aggregation: Aggregation) -> tuple[pa.Table, list[Plan]]:
    """The groups, and each set's values, out of the one result that holds them all."""
    keys = list(range(len(aggregation.keys)))
    widths = [sum(len(state.fields) for state in aggregation.states)]
    widths += [len(values.fields) for values in aggregation.sets]
    starts = np.cumsum([len(keys), *widths]).tolist()
    positions = [keys + list(range(start, end)) for start, end in pairwise(starts)]
    found: list[list[pa.RecordBatch]] = [[] for _ in positions]
    for batch in run.batches():
        numbers = batch.columns[-1]
        for number in (present := pc.unique(numbers)).drop_null().to_pylist():
            own = batch.select(positions[number])
            # A batch is usually of one table, whose states may be large to copy.
            found[number].append(own if len(present) == 1 else own.filter(pc.equal(numbers, number)))
    groups = pa.Table.from_batches(found[0], pa.schema([run.schema[at] for at in positions[0]]))
    sets = zip(aggregation.sets, found[1:], strict=True)
    return groups, [scan_of([*aggregation.key_fields, *values.fields], rows) for values, rows in sets]


def numbered(table: pa.Table, position: int) -> pa.Table:
    """Add each row's number to a table, as the column at `position`."""
    return table.add_column(position, GROUP_NUMBER.name, pa.array(np.arange(len(table))))
