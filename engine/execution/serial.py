"""Feeds a step that calls a function with state no more rows at once than could go unnoticed.

A batch would show in two ways. Two calls would each take all its rows, where they should take turns within
each row. And a call would be made for rows past the one that satisfies a LIMIT.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence

from pelton.kernels.vectors.vector import Batch
from pelton.operators.project import takes_turns
from pelton.planner.logical.expressions import Call, serial_calls
from pelton.planner.physical import pipelines as p

Step = Callable[[Batch], Iterable[Batch]]


def in_pieces(
    step: Step, planned: Sequence[p.Operator | p.Sink], rows_wanted: Callable[[], int] | None
) -> Step:
    """`planned` has the step and all that follow it. `rows_wanted` says how many a limit still needs."""
    own, later = _turns(planned[0]), sum(map(_turns, planned[1:]))
    multiplies = any(isinstance(each, p.Probe | p.Unnest) for each in planned)
    is_row_by_row = (own > 0 and own + later > 1) or (rows_wanted is not None and multiplies)

    def fed(batch: Batch) -> Iterator[Batch]:
        start = 0
        while start < batch.rows:
            most = 1 if is_row_by_row else max(rows_wanted(), 1) if rows_wanted else math.inf
            rows = int(min(most, batch.rows - start))
            yield from step(batch if rows == batch.rows else batch.slice(start, rows))
            start += rows

    return fed


def _turns(step: p.Operator | p.Sink) -> int:
    """How many passes its calls with state make over a batch. A vectorized one is owed whole batches."""
    calls = serial_calls(p.expressions_of(step))
    count = sum(not (isinstance(c, Call) and getattr(c.function.definition, "arrays", None)) for c in calls)
    together = takes_turns(step) if isinstance(step, p.Project) else []
    return count - len(together) + bool(together)
