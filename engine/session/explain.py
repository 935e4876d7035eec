"""EXPLAIN and EXPLAIN ANALYZE: a query is planned, perhaps run, and described."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pelton.common.stats import Stats
from pelton.kernels.compiler.store import CompileTally
from pelton.planner.errors import InvalidInputException
from pelton.planner.explain import logical, physical
from pelton.planner.explain.outline import Outline
from pelton.planner.explain.text import as_json, as_text
from pelton.planner.logical.expressions import Column, Literal
from pelton.planner.logical.plan import Plan, Values
from pelton.planner.logical.statements import Query, explain_format
from pelton.planner.types import VARCHAR
from pelton.planner.urls import redacted
from pelton.session.measures import add_measures, add_summary
from pelton.session.prepared import Bound
from pelton.session.query import PlannedQuery
from pelton.session.session import Session

COLUMNS = "explain_key", "explain_value"
Consume = Callable[[PlannedQuery], object]


def _discard(run: PlannedQuery) -> None:
    deque(run.batches(), maxlen=0)


class Explanation(str):
    """A plan as text, JSON or HTML. A notebook draws it, unless it is JSON or traces the rules."""

    outline: Outline | None = None

    def _repr_html_(self) -> str | None:
        return _as_html(self.outline) if self.outline else None

    def _repr_pretty_(self, printer: Any, is_cycle: bool) -> None:
        printer.text(self.rstrip())


class Analyzed(Bound):
    """The row that EXPLAIN ANALYZE of a change gives. It was made once, since the change must not repeat."""

    def __init__(self, session: Session, plan: Explanation) -> None:
        super().__init__(session, lambda _: explanation("analyzed_plan", plan), {})
        self.plan = plan


def explain(
    session: Session,
    query: Query,
    compiles: CompileTally,
    *,
    analyze: bool,
    trace_rules: bool = False,
    format: str = "text",
    consume: Consume = _discard,
) -> tuple[Explanation, Stats | None]:
    """Return the plan, and when analyzing, the statistics of the run."""
    format, lines = explain_format(format), list[str]()

    def trace(rule: str, plan: Plan) -> None:
        lines.extend([f"{rule}:\n", *(f"  {redacted(line)}\n" for line in logical.render(plan))])

    if trace_rules:
        if format != "text":
            raise InvalidInputException(f"trace_rules goes only with the format 'text', not with '{format}'")
        trace("bound", query.plan)
    outline, stats = _outline(
        session, query, compiles, trace if trace_rules else None, consume if analyze else None
    )
    plan = Explanation("".join(lines) + {"text": as_text, "json": as_json, "html": _as_html}[format](outline))
    plan.outline = None if trace_rules or format == "json" else outline
    return plan, stats


def _as_html(outline: Outline) -> str:
    from pelton.planner.explain.drawing import as_html  # `html` is slow to load.

    return as_html(outline)


def _outline(
    session: Session,
    query: Query,
    compiles: CompileTally,
    trace: Callable[[str, Plan], None] | None,
    consume: Consume | None,
) -> tuple[Outline, Stats | None]:
    started = time.perf_counter()
    run = PlannedQuery(session, query, compiles, trace, explaining=True, is_dry=not consume)
    if not consume:
        return replace(physical.outline(run.plan), views=list(run.views.uses)), None
    planned = time.perf_counter()
    consume(run)
    ended, stats = time.perf_counter(), run.stats
    assert run.profile
    outline = replace(physical.outline(run.plan, only_changes=True), views=list(run.views.uses))
    add_measures(outline, run.plan, run.profile)
    add_summary(outline, stats, ended - started, planned - started)
    return outline, stats


def explanation(key: str, text: str) -> Query:
    columns = tuple(Column.new(name, VARCHAR) for name in COLUMNS)
    return Query(Values(columns, ((Literal(key, VARCHAR), Literal(str(text), VARCHAR)),)), COLUMNS)
