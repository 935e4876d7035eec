"""Filters: a query's own predicate, and the tests that joins above have pushed down."""

from collections.abc import Iterable, Mapping

from pelton.executors.task import Task
from pelton.kernels.evaluator.predicate import Predicate
from pelton.kernels.vectors.vector import Batch
from pelton.planner.expressions import Expr, conjunction
from pelton.planner.physical.pipelines import Select
from pelton.sinks.build import Filters


class Selecting:
    def __init__(self, select: Select, filters: Mapping[int, Filters], task: Task) -> None:
        required: list[Expr] = []
        optional: list[Expr] = []
        for test in select.key_tests:
            if made := filters[test.stage].get(test.key):
                key_filter, block = made
                (optional if test.optional else required).append(
                    key_filter.test(task.address(block), test.column)
                )
        self._predicate = Predicate(conjunction([*required, select.predicate]), optional)

    def __call__(self, batch: Batch) -> Iterable[Batch]:
        passing = self._predicate.select(batch)
        return [batch.take(passing) if passing else batch]
