"""A plan's outline as lines of text, one to a step, and as JSON."""

import json
from dataclasses import asdict

from pelton.planner.explain.figures import counted, megabytes, milliseconds
from pelton.planner.explain.outline import Outline, Step, ViewUse
from pelton.planner.logical.values import printable

_MOST_FILES_SHOWN = 12


def as_text(outline: Outline) -> str:
    lines = [*outline.summary, ""] if outline.summary else []
    lines += [line for view in outline.views for line in view_lines(view)]
    for number, stage in enumerate(outline.stages, 1):
        lines.append(f"Stage {number}" + ", on demand" * stage.on_demand)
        for branch, pipeline in enumerate(stage.pipelines, 1):
            lines.append(f"  Pipeline {number}.{branch}" + f"  [{pipeline.run}]" * bool(pipeline.run))
            lines += [f"    {line}" for step in pipeline.steps for line in _lines(step, "")]
        lines += [f"  {line}" for line in _lines(stage.sink, " in")]
    lines += outline.functions
    if outline.seconds is not None:
        listed = ", ".join(f"{name}={_number(value)}" for name, value in outline.stats.items() if value)
        lines.append(f"Total {milliseconds(outline.seconds)}: {listed}")
    return "".join(f"{line}\n" for line in lines)


def view_lines(view: ViewUse) -> list[str]:
    lines = [f"Materialized view {view.name}", *[f"  {view.note}"] * bool(view.note)]
    for verb, files in ("Reused", view.reused), ("Read", view.read), ("Dropped", view.dropped):
        if files:
            states = f", in {counted(view.states, 'state')}" * (files is view.reused)
            more = f" and {len(files) - _MOST_FILES_SHOWN:,} more" * (len(files) > _MOST_FILES_SHOWN)
            named = ", ".join(files[:_MOST_FILES_SHOWN])
            lines.append(f"  {verb} {counted(len(files), 'file')}{states}: {named}{more}")
    return list(map(printable, lines))


def _lines(step: Step, direction: str) -> list[str]:
    line = step.name + step.detail
    if step.rows is not None:
        line += f"  [{counted(step.rows, 'row')}{direction}{f', {step.skew}' * bool(step.skew)}]"
    if step.seconds is not None:
        line += f"  {milliseconds(step.seconds)}"
    if step.spilled_bytes:
        line += f", spilled {megabytes(step.spilled_bytes)}"
    return [line, *(f"  {note}" for note in step.notes)]


def _number(value: object) -> str:
    return f"{value:.3f}" if isinstance(value, float) else str(value)


def as_json(outline: Outline) -> str:
    stages = [
        {
            "stage": number,
            "on_demand": stage.on_demand,
            "pipelines": [list(map(_fields, pipeline.steps)) for pipeline in stage.pipelines],
            "sink": _fields(stage.sink),
        }
        for number, stage in enumerate(outline.stages, 1)
    ]
    run = {"summary": outline.summary, "seconds": outline.seconds, "stats": outline.stats}
    whole: dict[str, object] = {"stages": stages, "functions": outline.functions}
    if outline.views:
        whole["materialized_views"] = list(map(asdict, outline.views))
    return json.dumps(whole if outline.seconds is None else run | whole, indent=2, default=str)


def _fields(step: Step) -> dict[str, object]:
    fields: dict[str, object] = {"name": step.name, "detail": step.bare_detail, "notes": step.notes}
    if step.reads is not None:
        fields["reads_stage"] = step.reads + 1
    if step.seconds is not None:
        fields |= {"rows": step.rows, "seconds": step.seconds, "spilled_bytes": step.spilled_bytes}
    return fields
