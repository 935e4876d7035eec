"""Runs a query up to its aggregation, and keeps the states."""

import time
from functools import partial

from pelton.io.filesystem.opening import has_waited_for
from pelton.kernels.compiler.store import CompileTally
from pelton.partials.assembly import Assembly
from pelton.partials.gate import Gate
from pelton.partials.header import Flags, Header
from pelton.partials.partial import Partial
from pelton.partials.provenance import Provenance, file_set
from pelton.partials.reading import StateTable
from pelton.partials.trimming import best_groups, order_of
from pelton.planner.partials.recipe_writing import PartialQuery, bind_partial
from pelton.session.catalog import state_fields
from pelton.session.prepared import BoundText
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
        states = assembly.made(made)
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
    if has_waited_for(files):
        query, more = bound.bound_by(binder)
        compiles = CompileTally(compiles.kernels + more.kernels, compiles.seconds + more.seconds)
    return query, compiles
