"""The text of EXPLAIN and EXPLAIN ANALYZE."""

import time
from collections import deque

from pelton.kernels.native.store import CompileTally
from pelton.planner.explain import logical, physical
from pelton.planner.plan import Plan
from pelton.planner.statements import Query
from pelton.results.run import Run
from pelton.runtime.execution import Execution
from pelton.session import Session
from pelton.stats import Stats


def explain(
    session: Session, query: Query, compiles: CompileTally, *, analyze: bool, trace_rules: bool = False
) -> tuple[str, Stats | None]:
    """The text, and when analyzing, the statistics of the run that it describes."""
    lines: list[str] = []

    def trace(rule: str, plan: Plan) -> None:
        lines.extend([f"{rule}:", *(f"  {line}" for line in logical.render(plan))])

    if trace_rules:
        trace("bound", query.plan)
    started = time.perf_counter()
    run = Run(session, query, compiles, trace if trace_rules else None)
    if not analyze:
        return "\n".join([*lines, *physical.render(run.plan, {}), ""]), None
    deque(run.batches(), maxlen=0)
    assert run.execution
    stats = run.stats
    counted = ", ".join(f"{name}={_number(value)}" for name, value in stats.as_dict().items() if value)
    lines += physical.render(run.plan, _notes(run.execution))
    return "\n".join([*lines, f"Total {_milliseconds(time.perf_counter() - started)}: {counted}", ""]), stats


def _notes(execution: Execution) -> dict[physical.Place, str]:
    notes: dict[physical.Place, str] = {
        (stage,): f"stage took {_milliseconds(seconds)}" for stage, seconds in execution.stage_seconds.items()
    }
    for place, measure in execution.measures.items():
        notes[place] = f"{_milliseconds(measure.seconds)}, {measure.tasks} task{'s' * (measure.tasks != 1)}"
        notes.update(
            {(*place, step): f"{rows:,} row{'s' * (rows != 1)}" for step, rows in measure.step_rows.items()}
        )
    return notes


def _milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:,.1f} ms"


def _number(value: object) -> str:
    return f"{value:.3f}" if isinstance(value, float) else str(value)
