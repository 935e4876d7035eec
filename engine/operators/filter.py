"""Filters: a query's own predicate, and the tests that joins above have pushed down."""

from collections.abc import Iterable, Mapping

from pelton.kernels.evaluator.predicate import Predicate
from pelton.kernels.vectors.vector import Batch
from pelton.operators.join.hash_table import Filters
from pelton.planner.logical.expressions import Expr, conjunction
from pelton.planner.physical.pipelines import Filter
from pelton.scheduler.task import Task


class Selecting:
    def __init__(self, select: Filter, filters: Mapping[int, Filters], task: Task) -> None:
        required: list[Expr] = []
        optional: list[Expr] = []
        for test in select.runtime_filters:
            if made := filters[test.stage].get(test.key):
                key_set, block = made
                (optional if test.optional else required).append(
                    key_set.test(task.address(block), test.column)
                )
        self._predicate = Predicate(conjunction([*required, select.predicate]), optional)

    def __call__(self, batch: Batch) -> Iterable[Batch]:
        passing = self._predicate.select(batch)
        return [batch.take(passing) if passing else batch]
