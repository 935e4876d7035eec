"""Cuts a stage's output down to its OFFSET and LIMIT."""

import math
from collections.abc import Generator
from contextlib import closing
from typing import NamedTuple

from pelton.planner.common.errors import Error
from pelton.scheduler.reorder import Output


class OutputRange(NamedTuple):
    """The rows of an output that are left after an OFFSET and a LIMIT."""

    output: Output
    start: int
    rows: int


def limited(
    rounds: Generator[list[Output], None, None], offset: int, count: int | None, *, stops_early: bool
) -> Generator[list[OutputRange], None, None]:
    """It reads `rounds` to their end, since the safety factor may put the stop after the last row wanted."""
    wanted = math.inf if count is None else count
    with closing(rounds):
        try:
            for outputs in rounds if wanted else ():
                portions = []
                for output in outputs:
                    start = min(offset, output.rows)
                    rows = int(min(output.rows - start, wanted))
                    offset, wanted = offset - start, wanted - rows
                    if rows:
                        portions.append(OutputRange(output, start, rows))
                outputs.clear()
                yield portions
        except Error:
            if wanted or not stops_early:
                raise
