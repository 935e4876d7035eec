"""Sorts, and the top-N operators that drop rows on their way to one."""

from collections.abc import Callable, Sequence
from typing import Any, cast

from pelton.execution.chunks import keep_all
from pelton.execution.materialize import Materialize
from pelton.execution.protocols import LocalOperator, Operator, StageResult
from pelton.kernels.vectors.vector import Batch
from pelton.operators.sort.external import SortedRows
from pelton.operators.sort.top_n import LocalTopN, LocalTopNPerGroup
from pelton.operators.table import implements
from pelton.planner.logical.expressions import Column
from pelton.planner.physical import pipelines as p
from pelton.scheduler.reorder import OutputStream
from pelton.scheduler.scheduler import Scheduler
from pelton.scheduler.task import Task


@implements(p.Sort)
class Sort(Materialize):
    node: p.Sort

    def finalize(self, scheduler: Scheduler, stage: p.Stage, outputs: OutputStream) -> StageResult[Any]:
        return SortedRows(scheduler, self.node, keep_all(scheduler, outputs))


@implements(p.TopNPerGroup)
class TopNPerGroup(Operator):
    node: p.TopNPerGroup

    def start(self, task: Task) -> LocalOperator:
        return LocalTopNPerGroup(self.node)


@implements(p.TopN)
class TopN(Operator):
    node: p.TopN

    def start(self, task: Task) -> LocalOperator:
        return LocalTopN(self.node)

    def source_filter(
        self, operators: Sequence[Operator], at: int, local: LocalOperator
    ) -> Callable[[Batch], Batch] | None:
        """Hold the bound against the first key as the source has it, if that spares the steps between."""
        if not self.node.keys or self.node.keys[0][0].type.is_text:
            return None
        column, spares_work = self.node.keys[0][0], False
        for operator in reversed(operators[:at]):
            values, earlier = operator.node.expressions(), operator.input_column(column)
            if not earlier or any(value.is_volatile or value.definitions for value in values):
                return None
            only_renames = operator.node.keeps_every_row and all(isinstance(v, Column) for v in values)
            column, spares_work = earlier, spares_work or not only_renames
        return cast(LocalTopN, local).early_test(column) if spares_work else None
