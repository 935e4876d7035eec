"""Runs a query up to its aggregation, and keeps the states."""

import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pelton.catalog import state_fields
from pelton.kernels.grouping.admission import Admission
from pelton.kernels.native.store import CompileTally
from pelton.partials.assembly import GROUP_NUMBER, Assembly, numbered
from pelton.partials.header import Flags, Header, InputFile, Part
from pelton.partials.held import scan_of
from pelton.partials.partial import Partial
from pelton.partials.reading import Piece, finalized
from pelton.planner.binder.recipe_writing import PartialQuery, bind_partial
from pelton.planner.building import keeping
from pelton.planner.errors import ProgrammingError
from pelton.planner.expressions import Column, Expr
from pelton.planner.partials.states import Aggregation
from pelton.planner.plan import Aggregate, Limit, Plan, Project, Scan, Sort, SortKey
from pelton.planner.statements import Query
from pelton.results.run import Run, schema_of
from pelton.session import BoundText, Session
from pelton.sources.arrow import batch_of
from pelton.sources.reader import BaseTable
from pelton.sources.streams import StreamTable
from pelton.stats import Stats, merged_stats


def make_partial(
    session: Session, bound: BoundText, label: str | None, group_limit: int | None, trim_to: int | None
) -> Partial:
    started = time.perf_counter()
    query, compiles = bound.bound_by(partial(bind_partial, fields_of=state_fields))
    aggregation = query.recipe.aggregation
    order = _order(query.recipe.finishing) if trim_to else []
    assembly = Assembly(session, aggregation, compiles)
    gate = _Gate(session, query, group_limit) if group_limit and aggregation.keys else None
    made = aggregation.made(*(gate.source() if gate else (query.cut.source, query.inputs)))
    groups, values = _tables(assembly.run(made), aggregation)
    states = assembly.states(groups, values, may_repeat=False)
    count = len(states)
    if trim_to and count > trim_to:
        states = _best(assembly, Piece(states, aggregation), order, trim_to)
    stats = gate.stats(assembly.stats) if gate else assembly.stats
    tables = [node.table for node in query.cut.source.walk() if isinstance(node, Scan)]
    read = [each for table in tables if isinstance(table, BaseTable) for each in table.file_sets()]
    part = Part(
        uuid.uuid4().hex if label is None else label,
        stats.rows_scanned,
        time.perf_counter() - started,
        tuple(dict.fromkeys(InputFile(f.path, f.size, f.modified_ns) for each in read for f in each.files)),
        tuple(dict.fromkeys(pattern for each in read for pattern in each.patterns)),
        query.cut.fingerprints,
    )
    flags = Flags(groups_trimmed=len(states) < count, group_limit_reached=bool(gate and gate.has_refused))
    return Partial(states, Header(query.recipe.recipe, (part,), flags, stats))


def _tables(run: Run, aggregation: Aggregation) -> tuple[pa.Table, list[Plan]]:
    """The groups, and each set's values, out of the one result that holds them all."""
    if not aggregation.sets:
        return run.table(), []
    keys = list(range(len(aggregation.keys)))
    widths = [
        sum(len(state.fields) for state in aggregation.states),
        *(len(s.fields) for s in aggregation.sets),
    ]
    starts = np.cumsum([len(keys), *widths]).tolist()
    positions = [
        keys + list(range(start, start + width)) for start, width in zip(starts, widths, strict=False)
    ]
    found: list[list[pa.RecordBatch]] = [[] for _ in positions]
    for batch in run.batches():
        numbers = batch.columns[-1]
        for number in pc.unique(numbers).drop_null().to_pylist():
            found[number].append(batch.select(positions[number]).filter(pc.equal(numbers, number)))
    groups = pa.Table.from_batches(found[0], pa.schema([run.schema[at] for at in positions[0]]))
    sets = zip(aggregation.sets, found[1:], strict=True)
    return groups, [scan_of([*aggregation.key_fields, *values.fields], rows) for values, rows in sets]


def _order(finishing: Sequence[Plan]) -> Sequence[SortKey]:
    """The query's ORDER BY, over the aggregation's output."""
    values: Mapping[Column, Expr] = {}
    order: list[SortKey] = []
    for node in finishing:
        match node:
            case Project(_, outputs) | Aggregate(_, outputs):
                values = {column: value.substitute(values) for column, value in outputs}
            case Sort(_, keys):
                order = [(key.substitute(values), direction) for key, direction in keys]
            case Limit() if order:
                break
    if not order:
        raise ProgrammingError("trim_to keeps the best groups by the query's ORDER BY, but it has none")
    return order


def _best(assembly: Assembly, piece: Piece, order: Sequence[SortKey], count: int) -> pa.Table:
    """A group's number rides through its finalizing as one more key."""
    states, aggregation = piece
    number = Column.new(GROUP_NUMBER.name, GROUP_NUMBER.type)
    target = replace(aggregation, keys=(*aggregation.keys, number))
    results = finalized([Piece(numbered(states, len(aggregation.keys)), target)], target)
    (numbers,) = assembly.run(keeping(Limit(Sort(results, tuple(order)), count), [number])).table().columns
    is_kept = np.zeros(len(states), bool)
    is_kept[numbers] = True
    return states.filter(is_kept)


class _Gate:
    """Streams the source's rows through this process, where one table can say which groups came first."""

    def __init__(self, session: Session, query: PartialQuery, most_groups: int) -> None:
        self._session, self._most_groups, self._inputs = session, most_groups, list(query.inputs)
        rows = Project(query.cut.source, tuple((c.copy(), value) for c, value in query.inputs.items()))
        self._query = Query(rows, tuple(map(str, range(len(rows.columns)))))
        self._keys = query.recipe.aggregation.keys
        self._source_stats, self.has_refused = Stats(), False

    def source(self) -> tuple[Plan, Mapping[Column, Expr]]:
        columns = tuple(column.copy() for column in self._inputs)
        table = StreamTable("admitted rows", schema_of(self._query), self._batches, [c.type for c in columns])
        return Scan(table, columns, tuple(range(len(columns)))), dict(zip(self._inputs, columns, strict=True))

    def stats(self, of_aggregating: Stats) -> Stats:
        """The admitted rows were scanned only once."""
        own = replace(of_aggregating, rows_scanned=0, bytes_scanned=0, splits_total=0)
        return merged_stats([self._source_stats, own])

    def _batches(self, positions: Sequence[int]) -> Iterator[pa.RecordBatch]:
        compiles = CompileTally()
        run, planning = Run(self._session, self._query, compiles), partial(self._session.planning, compiles)
        admission = planning(partial(Admission, self._keys, self._most_groups))
        with closing(run.batches()) as batches:
            for batch in batches:
                keys = batch_of(self._keys, batch.select(range(len(self._keys))))
                admitted = planning(partial(admission.admitted, keys))
                self.has_refused |= not admitted.all()
                yield batch.select(positions) if admitted.all() else batch.select(positions).filter(admitted)
        self._source_stats = run.stats
