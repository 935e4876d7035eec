"""Projections."""

from collections.abc import Iterable
from typing import cast

from pelton.execution.protocols import LocalOperator, Operator
from pelton.kernels.evaluator.projection import Projection
from pelton.kernels.udf.python.definitions import ScalarFunction
from pelton.kernels.vectors.vector import Batch
from pelton.operators.table import implements
from pelton.planner.logical.expressions import Call, Column
from pelton.planner.physical import pipelines as p
from pelton.scheduler.task import Task


@implements(p.Project)
class Project(Operator):
    node: p.Project
    replays_calls = True

    def interleaved_calls(self) -> int:
        return len(self._interleaved())

    def input_column(self, column: Column) -> Column | None:
        return value if isinstance(value := dict(self.node.outputs).get(column), Column) else None

    def start(self, task: Task) -> LocalOperator:
        calls = self._interleaved()
        plain = [(column.id, value) for column, value in self.node.outputs if column.id not in calls]
        ids, projection = [id for id, _ in plain], Projection([value for _, value in plain])
        if not calls:
            return lambda batch: [Batch(batch.rows, dict(zip(ids, projection(batch), strict=True)))]
        from pelton.kernels.evaluator.python_calls import call_row_by_row

        functions = [cast(ScalarFunction, call.function.definition) for call in calls.values()]
        arguments = [Projection(call.operands) for call in calls.values()]

        def project(batch: Batch) -> Iterable[Batch]:
            vectors = [[value.flat() for value in own(batch)] for own in arguments]
            values = [*call_row_by_row(functions, vectors, batch.rows), *projection(batch)]
            return [Batch(batch.rows, dict(zip([*calls, *ids], values, strict=True)))]

        return project

    def _interleaved(self) -> dict[int, Call]:
        """Find the calls with state that one loop over the rows can make, if there are several."""
        calls = {
            column.id: value
            for column, value in self.node.outputs
            if isinstance(value, Call)
            and isinstance(function := value.function.definition, ScalarFunction)
            and function.is_serial
            and not function.arrays
        }
        return calls if len(calls) > 1 else {}
