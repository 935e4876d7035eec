"""Runs a query up to its aggregation, and keeps the states."""

import time
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pelton.io.filesystem.opening import seconds_to_settle
from pelton.kernels.compiler.store import CompileTally
from pelton.partials.assembly import Assembly
from pelton.partials.gate import Gate
from pelton.partials.header import Flags, Header
from pelton.partials.held import scan_of
from pelton.partials.partial import Partial
from pelton.partials.provenance import Provenance, file_set
from pelton.partials.reading import StateTable
from pelton.partials.trimming import best_groups, order_of
from pelton.planner.logical.plan import Plan
from pelton.planner.partials.recipe_writing import PartialQuery, bind_partial
from pelton.planner.partials.states import Aggregation
from pelton.session.catalog import state_fields
from pelton.session.prepared import BoundText
from pelton.session.query import PlannedQuery
from pelton.session.session import Session


def make_partial(
    session: Session, bound: BoundText, label: str | None, group_limit: int | None, trim_to: int | None
) -> Partial:
    started = time.perf_counter()
    query, compiles = _bound_to_settled_files(bound)
    aggregation = query.recipe.aggregation
    order = order_of(query.recipe.finishing) if trim_to else []
    assembly = Assembly(session, aggregation, compiles)
    gate = Gate(session, query, group_limit) if group_limit and aggregation.keys else None
    made = aggregation.made(*(gate.source() if gate else (query.cut.source, query.inputs)))
    provenance = Provenance(session, query, label, compiles)
    with provenance.watching():
        groups, values = (
            _tables(assembly.run(made), aggregation) if aggregation.sets else (assembly.table(made), [])
        )
    states = assembly.states(groups, values, may_repeat=False)
    count = len(states)
    if trim_to and count > trim_to:
        states = best_groups(assembly, StateTable(states, aggregation), order, trim_to)
    stats = gate.stats(assembly.stats) if gate else assembly.stats
    part = provenance.part(stats.rows_scanned, time.perf_counter() - started)
    flags = Flags(groups_trimmed=len(states) < count, group_limit_reached=bool(gate and gate.has_refused))
    return Partial(states, Header(query.recipe.recipe, (part,), flags, stats))


def _bound_to_settled_files(bound: BoundText) -> tuple[PartialQuery, CompileTally]:
    """Bind the query, after waiting for any local file just written, so that a rewrite shows as stale."""
    binder = partial(bind_partial, fields_of=state_fields)
    query, compiles = bound.bound_by(binder)
    files = [file for table in query.cut.tables for file in file_set(table).files]
    if young := [file for file in files if not file.is_settled and not file.store]:
        time.sleep(max(map(seconds_to_settle, young)))
        query, more = bound.bound_by(binder)
        compiles = CompileTally(compiles.kernels + more.kernels, compiles.seconds + more.seconds)
    return query, compiles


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
        for number in pc.unique(numbers).drop_null().to_pylist():
            found[number].append(batch.select(positions[number]).filter(pc.equal(numbers, number)))
    groups = pa.Table.from_batches(found[0], pa.schema([run.schema[at] for at in positions[0]]))
    sets = zip(aggregation.sets, found[1:], strict=True)
    return groups, [scan_of([*aggregation.key_fields, *values.fields], rows) for values, rows in sets]
