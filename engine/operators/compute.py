"""Projections."""

from collections.abc import Iterable

from pelton.kernels.evaluator.projection import Projection
from pelton.kernels.vectors.vector import Batch
from pelton.planner.physical.pipelines import Compute


class Computing:
    def __init__(self, compute: Compute) -> None:
        self._ids = [column.id for column, _ in compute.outputs]
        self._projection = Projection([value for _, value in compute.outputs])

    def __call__(self, batch: Batch) -> Iterable[Batch]:
        return [Batch(batch.rows, dict(zip(self._ids, self._projection(batch), strict=True)))]
