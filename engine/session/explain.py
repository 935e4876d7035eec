"""The text of EXPLAIN and EXPLAIN ANALYZE."""

import time
from collections import deque
from collections.abc import Callable

from pelton.common.stats import Stats
from pelton.kernels.compiler.store import CompileTally
from pelton.planner.explain import logical, physical
from pelton.planner.logical.expressions import Column, Literal
from pelton.planner.logical.plan import Plan, Values
from pelton.planner.logical.statements import Query
from pelton.planner.types import VARCHAR
from pelton.planner.urls import redacted
from pelton.session.notes import decisions_at, milliseconds, notes_on
from pelton.session.query import PlannedQuery
from pelton.session.session import Session


def explain(
    session: Session,
    query: Query,
    compiles: CompileTally,
    *,
    analyze: bool,
    trace_rules: bool = False,
    consume: Callable[[PlannedQuery], object] = lambda run: deque(run.batches(), maxlen=0),
) -> tuple[str, Stats | None]:
    """Return the text, and when analyzing, the statistics of the run that it describes."""
    lines: list[str] = []

    def trace(rule: str, plan: Plan) -> None:
        lines.extend([f"{rule}:", *(f"  {line}" for line in logical.render(plan))])

    if trace_rules:
        trace("bound", query.plan)
    started = time.perf_counter()
    run = PlannedQuery(session, query, compiles, trace if trace_rules else None, explaining=True)
    if not analyze:
        return _text([*lines, *physical.render(run.plan, {}, {})]), None
    consume(run)
    assert run.profile
    stats = run.stats
    counted = ", ".join(f"{name}={_number(value)}" for name, value in stats.as_dict().items() if value)
    lines += physical.render(run.plan, notes_on(run.plan, run.profile), decisions_at(run.plan, run.profile))
    return _text([*lines, f"Total {milliseconds(time.perf_counter() - started)}: {counted}"]), stats


def _text(lines: list[str]) -> str:
    return redacted("\n".join([*lines, ""]))


def _number(value: object) -> str:
    return f"{value:.3f}" if isinstance(value, float) else str(value)


def explanation(key: str, text: str) -> Query:
    names = "explain_key", "explain_value"
    columns = tuple(Column.new(name, VARCHAR) for name in names)
    return Query(Values(columns, ((Literal(key, VARCHAR), Literal(text, VARCHAR)),)), names)
