"""A plan's outline as lines of text, one to a step, and as JSON."""

import json

from pelton.planner.explain.figures import counted, megabytes, milliseconds
from pelton.planner.explain.outline import Outline, Step


def as_text(outline: Outline) -> str:
    lines = [*outline.summary, ""] if outline.summary else []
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
    whole = {"stages": stages, "functions": outline.functions}
    return json.dumps(whole if outline.seconds is None else run | whole, indent=2, default=str)


def _fields(step: Step) -> dict[str, object]:
    fields: dict[str, object] = {"name": step.name, "detail": step.bare_detail, "notes": step.notes}
    if step.reads is not None:
        fields["reads_stage"] = step.reads + 1
    if step.seconds is not None:
        fields |= {"rows": step.rows, "seconds": step.seconds, "spilled_bytes": step.spilled_bytes}
    return fields
