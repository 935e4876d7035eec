"""A plan's outline, drawn in HTML that needs no script and no network.

Rows flow upwards. Each operator's main input is below it, and any other hangs to its right, so a plan grows
downwards as a notebook does. The colours are the page's own, or translucent, and so suit any theme.
"""

import re
from collections import Counter
from html import escape

from pelton.planner.explain.figures import counted, megabytes, milliseconds
from pelton.planner.explain.outline import Outline, Pipeline, Step
from pelton.planner.explain.text import view_lines

# A stage that would hang further to the right than this is drawn by itself.
_MOST_COLUMNS = 3
_MOST_SHOWN, _MOST_IN_TOOLTIP = 140, 2000
# A run of Hebrew, Arabic and their kin, which would otherwise reorder the SQL around it.
_LETTER = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff]"
_RIGHT_TO_LEFT = re.compile(f"{_LETTER}+(?: {_LETTER}+)*")
_STYLE = """
.pelton-plan{font:13px/1.35 system-ui,sans-serif;text-align:left;overflow-x:auto;padding:4px 0;
overflow-wrap:anywhere}
.pelton-plan div{box-sizing:border-box}
.pelton-plan .pp-summary{white-space:pre-wrap;font-family:ui-monospace,monospace;font-size:12px}
.pelton-plan .pp-title{font-weight:600;margin:14px 0 6px}
.pelton-plan .pp-row{display:flex}
.pelton-plan .pp-cell{display:flex;flex-direction:column;flex:none;width:232px}
.pelton-plan .pp-box{border:1px solid #8889;border-radius:6px;padding:4px 8px;overflow:hidden}
.pelton-plan .pp-sink{background:#8882}
.pelton-plan .pp-idle{border-style:dashed}
.pelton-plan .pp-head{display:flex;justify-content:space-between;gap:8px}
.pelton-plan .pp-detail{font:11.5px/1.35 ui-monospace,monospace}
.pelton-plan .pp-note{font-size:11.5px;opacity:.8}
.pelton-plan .pp-spill{font-weight:600;background:#e5484d55;border-radius:3px;padding:0 4px;margin-top:3px}
.pelton-plan .pp-bar{height:4px;margin:3px 0 1px;border-radius:2px;background:#e8801a}
.pelton-plan .pp-up{flex:1;min-height:14px;margin-left:22px;border-left:2px solid #888}
.pelton-plan .pp-up:before{content:"";display:block;width:0;margin-left:-6px;border:5px solid #0000;
border-top:0;border-bottom:7px solid #888}
.pelton-plan .pp-side{display:flex;margin-bottom:10px}
.pelton-plan .pp-left{flex:none;width:20px;margin-top:13px;border-top:2px solid #888}
.pelton-plan .pp-left:before{content:"";display:block;width:0;margin-top:-6px;border:5px solid #0000;
border-left:0;border-right:7px solid #888}
.pelton-plan .pp-side+.pp-side>.pp-left{width:228px;margin-left:-208px}
"""


def as_html(outline: Outline) -> str:
    lead = _div("summary", "\n".join(map(_text, outline.summary))) if outline.summary else ""
    lead += "".join(_div("summary", "\n".join(map(_text, view_lines(view)))) for view in outline.views)
    functions = "".join(_div("note", _text(line)) for line in outline.functions)
    body = lead + _Drawing(outline).trees() + (_div("title", "Python") + functions if functions else "")
    # Those two classes keep MathJax from typesetting what lies between dollar signs.
    classes = "pelton-plan tex2jax_ignore mathjax_ignore"
    return f'<div class="{classes}" dir="ltr"><style>{_STYLE}</style>{body}</div>'


class _Drawing:
    def __init__(self, outline: Outline) -> None:
        self._stages, steps = outline.stages, [step for stage in outline.stages for step in stage.steps]
        self._readers = Counter(step.reads for step in steps)
        self._is_run = outline.seconds is not None
        self._seconds = max(outline.seconds or 0, sum(step.seconds or 0 for step in steps))
        self._undrawn = set(range(len(outline.stages)))

    def trees(self) -> str:
        """Draw the last stage with all that only it reads, and then each stage that is left."""
        parts: list[str] = []
        while self._undrawn:
            number = max(self._undrawn)
            readers = self._readers[number]
            title = f"Stage {number + 1}" + f", which {readers} operators read" * (readers > 1)
            parts += [_div("title", title if parts else "Rows flow upwards"), self._column(number, 1)]
        return "".join(parts)

    def _column(self, top: int | Pipeline, column: int) -> str:
        """Draw a stage or a pipeline, and below it its main input, down to a source."""
        rows: list[tuple[str, list[str]]] = []
        below: int | Pipeline | None = top
        while below is not None:
            if isinstance(below, int):
                self._undrawn.remove(below)
                stage = self._stages[below]
                sides = [self._column(pipeline, column + 1) for pipeline in stage.pipelines[1:]]
                rows.append((self._box(stage.sink, f"stage {below + 1}"), sides))
                below = stage.pipelines[0] if stage.pipelines else None
                continue
            source, *operators = below.steps
            for step in reversed(operators):
                side = self._own_input(step) if column < _MOST_COLUMNS else None
                rows.append((self._box(step), [] if side is None else [self._column(side, column + 1)]))
            rows.append((self._box(source), []))
            below = self._own_input(source) if column < _MOST_COLUMNS or not self._forks(source) else None
        return "".join(_row(box, sides, is_last=at == len(rows)) for at, (box, sides) in enumerate(rows, 1))

    def _forks(self, source: Step) -> bool:
        return source.reads is not None and len(self._stages[source.reads].pipelines) > 1

    def _own_input(self, step: Step) -> int | None:
        return step.reads if self._readers[step.reads] == 1 and step.reads in self._undrawn else None

    def _box(self, step: Step, stage: str = "") -> str:
        parts = [_div("head", f"<b>{_text(step.name)}</b>{_div('note', stage) if stage else ''}")]
        parts += [_clipped("detail", step.bare_detail)] if step.bare_detail else []
        # An indented note is a detail of the one before it, and is left to the text.
        parts += [_clipped("note", note) for note in step.notes if not note.startswith(" ")]
        if step.seconds is not None:
            share = step.seconds / self._seconds
            rows = "" if step.rows is None else counted(step.rows, "row") + " in" * bool(stage)
            time = f"<b>{milliseconds(step.seconds)}</b>" if share >= 0.1 else milliseconds(step.seconds)
            parts.append(_div("head", f"<span>{rows}</span><span>{time}</span>"))
            parts += [_div("note", _text(step.skew))] if step.skew else []
            parts += [f'<div class="pp-bar" style="width:{share:.1%}"></div>'] if share >= 0.01 else []
        if is_idle := self._is_run and step.seconds is None:
            parts.append(_div("note", "not run"))
        if step.spilled_bytes:
            parts.append(_div("spill", f"Spilled {megabytes(step.spilled_bytes)}"))
        return _div("box" + " pp-sink" * bool(stage) + " pp-idle" * is_idle, "".join(parts))


def _row(box: str, sides: list[str], *, is_last: bool) -> str:
    hanging = "".join(_div("side", f"{_div('left', '')}<div>{side}</div>") for side in sides)
    return _div("row", _div("cell", box + _div("up", "") * (not is_last)) + f"<div>{hanging}</div>")


def _div(kind: str, markup: str) -> str:
    return f'<div class="pp-{kind}">{markup}</div>'


def _clipped(kind: str, text: str) -> str:
    if len(text) <= _MOST_SHOWN:
        return _div(kind, _text(text))
    tooltip = escape(text[:_MOST_IN_TOOLTIP] + "…" * (len(text) > _MOST_IN_TOOLTIP))
    return f'<div class="pp-{kind}" title="{tooltip}">{_text(text[:_MOST_SHOWN])}…</div>'


def _text(text: str) -> str:
    return _RIGHT_TO_LEFT.sub(r"<bdi>\g<0></bdi>", escape(text))
