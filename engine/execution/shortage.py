"""Tells which operator ran out of memory."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from pelton.memory.reservation import MemoryRefusedError
from pelton.planner.common.errors import OperationalError
from pelton.planner.logical.values import printable
from pelton.planner.physical import pipelines as p

_NAMES = {
    p.Build: "the join",
    p.Group: "the aggregation",
    p.GroupEach: "the aggregation",
    p.Sort: "the sort",
}


class OutOfMemoryError(OperationalError):
    """Even with all else spilled, an operator could not have what it needed."""


@contextmanager
def naming_shortage(stages: Sequence[p.Stage], number: int, branch: int | None = None) -> Iterator[None]:
    """For one of a stage's pipelines, or else for what follows its last row."""
    try:
        yield
    except MemoryRefusedError as error:
        stage = stages[number]
        names = [] if branch is None else _names(stages, stage.pipelines[branch])
        named = " and ".join(dict.fromkeys(filter(None, [*names, _name(stage.sink)]))) or "a batch of rows"
        raise OutOfMemoryError(
            f"Out of memory: {named} in stage {number + 1} {error}. What it holds at once can't be spilled"
        ) from None


def _names(stages: Sequence[p.Stage], pipeline: p.Pipeline) -> list[str | None]:
    source, names = pipeline.source, list[str | None]()
    if isinstance(source, p.ReadWindows):
        names += [f"the window function {printable(call.name)}()" for _, call in source.calls[:3]]
    elif isinstance(source, p.ReadStage):
        names.append(_name(stages[source.stage].sink))
    elif isinstance(source, p.ReadTable):
        names.append("the scan")
    return names + [_NAMES[p.Build] for step in pipeline.operators if isinstance(step, p.Probe)]


def _name(sink: p.Sink) -> str | None:
    return f"the graph of {sink.function}()" if isinstance(sink, p.Graph) else _NAMES.get(type(sink))
