"""Finds the builds whose rows may come in any order.

A build's order shows in that of a probe's pairs, and of the rows that are read from it. So it is free only if
every stage that reads it hides its own input's order.
"""

from collections.abc import Sequence
from dataclasses import replace

from pelton.planner.physical import pipelines as p


def mark_unordered_builds(stages: Sequence[p.Stage]) -> tuple[p.Stage, ...]:
    shown: set[int] = set()
    marked = list(stages)
    for number, stage in reversed(list(enumerate(stages))):
        if isinstance(stage.sink, p.Build) and number not in shown:
            marked[number] = replace(stage, sink=replace(stage.sink, hides_order=True))
        elif not stage.sink.hides_order:
            shown |= stage.stages_read()
    return tuple(marked)
