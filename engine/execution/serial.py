"""Feeds a step that calls a function with state no more rows at once than could go unnoticed.

A batch would show in two ways. Two calls would each take all its rows, where they should take turns within
each row. And a call would be made for rows past the one that satisfies a LIMIT.
"""

import math
from collections.abc import Callable, Iterator, Sequence

from pelton.execution.protocols import LocalOperator, Step
from pelton.kernels.vectors.vector import Batch
from pelton.planner.logical.expressions import Call, serial_calls


def in_slices(
    step: LocalOperator, steps: Sequence[Step], rows_wanted: Callable[[], int] | None
) -> LocalOperator:
    """Feed `step`, the first of `steps`, few rows at once. `rows_wanted` is what a limit still needs."""
    own, later = _passes(steps[0]), sum(map(_passes, steps[1:]))
    multiplies = any(each.node.multiplies_rows for each in steps)
    is_row_by_row = (own > 0 and own + later > 1) or (rows_wanted is not None and multiplies)

    def fed(batch: Batch) -> Iterator[Batch]:
        start = 0
        while start < batch.rows:
            most = 1 if is_row_by_row else max(rows_wanted(), 1) if rows_wanted else math.inf
            rows = int(min(most, batch.rows - start))
            yield from step(batch if rows == batch.rows else batch.slice(start, rows))
            start += rows

    return fed


def _passes(step: Step) -> int:
    """Count the passes of its calls with state over a batch. A vectorized one is owed whole batches."""
    calls, together = serial_calls(step.node.expressions()), step.interleaved_calls()
    count = sum(not (isinstance(c, Call) and getattr(c.function.definition, "arrays", None)) for c in calls)
    return count - together + bool(together)
