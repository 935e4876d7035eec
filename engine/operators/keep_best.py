"""Top-N: drops rows that can't reach the front of the sort above, before their other columns are read."""

from collections.abc import Iterable

from pelton.kernels.evaluator.projection import Projection
from pelton.kernels.native.memory import read_integer
from pelton.kernels.sorting.sorter import Sorter, first_words, rows_between
from pelton.kernels.sorting.words import LEAST, sortable
from pelton.kernels.vectors.vector import Batch, Selection
from pelton.planner.physical.pipelines import KeepBest


class KeepingBest:
    """Once a batch has had `count` rows, the last of its best bounds all that come later."""

    def __init__(self, best: KeepBest) -> None:
        self._keys = [(Projection([sortable(column)]), direction) for column, direction in best.keys]
        self._count = best.count
        self._bound: int | None = None

    def __call__(self, batch: Batch) -> Iterable[Batch]:
        if not self._keys or self._count == 0:
            return [batch]
        first, direction = self._keys[0]
        if self._bound is not None:
            batch = batch.keep(rows_between(first(batch)[0].flat(), direction, LEAST, self._bound))
        if batch.rows <= self._count:
            return [batch]
        sorter = Sorter(Selection.span(0, batch.rows), self._count)
        for key, key_direction in self._keys:
            if sorter.has_ties:
                list(sorter.refine(key(batch)[0].flat(), key_direction))
        batch = batch.take(sorter.order.slice(0, self._count))
        last = first_words(first(batch)[0].flat(), direction, Selection.span(self._count - 1, 1))
        self._bound = read_integer(last)
        return [batch]
