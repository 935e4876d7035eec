"""Filters: a query's own predicate, and the runtime filters that joins above have pushed down."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, cast

from pelton.execution.protocols import Inputs, LocalOperator, Operator
from pelton.kernels.evaluator.predicate import ColumnTest, Predicate
from pelton.memory.reservation import Reservation
from pelton.operators.table import implements
from pelton.planner.logical.expressions import Column
from pelton.planner.physical import pipelines as p
from pelton.scheduler.task import Task

if TYPE_CHECKING:
    from pelton.operators.join.build import JoinBuild
    from pelton.operators.join.hash_table import KeySets


@implements(p.Filter)
class Filter(Operator):
    node: p.Filter

    def __init__(self, node: p.Filter, key_sets: Mapping[int, "KeySets"] | None = None) -> None:
        self.node, self._key_sets = node, key_sets or {}

    def load(self, inputs: Inputs) -> tuple[Operator, list[Reservation]]:
        builds = {stage: cast("JoinBuild", inputs.results[stage]) for stage in self.node.stages_read()}
        held = [reservation for build in builds.values() for reservation in build.reservations]
        return Filter(self.node, {stage: build.filters for stage, build in builds.items()}), held

    def input_column(self, column: Column) -> Column:
        return column

    def start(self, task: Task) -> LocalOperator:
        tests = []
        # The nearest join's filter is the last, and joins that drop the most rows are put first.
        for test in reversed(self.node.runtime_filters):
            if made := self._key_sets[test.stage].get(test.key):
                key_set, block = made
                tests.append(
                    ColumnTest(test.column, partial(key_set.select, task.address(block)), test.optional)
                )
        predicate = Predicate(self.node.predicate, tests)
        return lambda batch: [batch.take(passing) if (passing := predicate.select(batch)) else batch]
