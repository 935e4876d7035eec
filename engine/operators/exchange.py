"""An exchange, which the executor carries out itself by cutting the pipeline there."""

from pelton.execution.protocols import LocalOperator, Operator
from pelton.operators.table import implements
from pelton.planner.physical import pipelines as p
from pelton.scheduler.task import Task


@implements(p.Exchange)
class Exchange(Operator):
    def start(self, task: Task) -> LocalOperator:
        return lambda batch: [batch]
