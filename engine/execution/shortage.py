"""Tells which operator ran out of memory."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from pelton.memory.reservation import MemoryRefusedError
from pelton.planner.errors import OutOfMemoryException
from pelton.planner.physical import pipelines as p


class OutOfMemoryError(OutOfMemoryException):
    """Even with all else spilled, an operator could not have what it needed."""


@contextmanager
def naming_shortage(stages: Sequence[p.Stage], number: int, branch: int | None = None) -> Iterator[None]:
    """Name the operators in a refusal of memory: those of one pipeline of a stage, or else its sink."""
    try:
        yield
    except MemoryRefusedError as error:
        nodes: list[p.Node] = []
        if branch is not None:
            source = (pipeline := stages[number].pipelines[branch]).source
            nodes += [source] if source.memory_user else [stages[read].sink for read in source.stages_read()]
            nodes += pipeline.operators
        names = dict.fromkeys(node.memory_user for node in (*nodes, stages[number].sink))
        named = " and ".join(filter(None, names)) or "a batch of rows"
        raise OutOfMemoryError(
            f"Out of memory: {named} in stage {number + 1} {error}. What it holds at once can't be spilled"
        ) from None
