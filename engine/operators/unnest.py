"""UNNEST: a row for each element of a list."""

from collections.abc import Iterator

from pelton.kernels.evaluator.projection import Projection
from pelton.kernels.expression.nested_columns import explode
from pelton.kernels.vectors.vector import Batch
from pelton.planner.physical.pipelines import Unnest


class Unnesting:
    def __init__(self, unnest: Unnest, batch_rows: int) -> None:
        self._batch_rows = batch_rows
        self._lists, self._element = Projection([unnest.elements]), unnest.element.id
        self._kept = [column.id for column in unnest.kept]

    def __call__(self, batch: Batch) -> Iterator[Batch]:
        parents, elements = explode(self._lists(batch)[0].flat())
        for start in range(0, parents.rows, self._batch_rows):
            rows = min(self._batch_rows, parents.rows - start)
            output = batch.take(parents.slice(start, rows), self._kept)
            output.columns[self._element] = elements.slice(start, rows)
            yield output
