"""Projections."""

from collections.abc import Iterable
from typing import cast

from pelton.kernels.evaluator.projection import Projection
from pelton.kernels.udf.python.definitions import ScalarFunction
from pelton.kernels.vectors.vector import Batch
from pelton.planner.logical.expressions import Call
from pelton.planner.logical.plan import Named
from pelton.planner.physical.pipelines import Project


def takes_turns(compute: Project) -> list[Named]:
    """The calls with state that one loop over the rows can make, if there are several."""
    calls = [
        (column, value)
        for column, value in compute.outputs
        if isinstance(value, Call)
        and isinstance(function := value.function.definition, ScalarFunction)
        and function.is_serial
        and not function.arrays
    ]
    return list(calls) if len(calls) > 1 else []


class ComputingInTurn:
    def __init__(self, compute: Project) -> None:
        turns = takes_turns(compute)
        self._ids = [column.id for column, _ in turns]
        self._functions = [cast(ScalarFunction, cast(Call, call).function.definition) for _, call in turns]
        self._arguments = [Projection(call.operands) for _, call in turns]
        self._others = Computing(Project(tuple(each for each in compute.outputs if each not in turns)))

    def __call__(self, batch: Batch) -> Iterable[Batch]:
        from pelton.kernels.evaluator.python_calls import call_in_turn

        arguments = [[value.flat() for value in own(batch)] for own in self._arguments]
        results = call_in_turn(self._functions, arguments, batch.rows)
        (others,) = self._others(batch)
        return [Batch(batch.rows, others.columns | dict(zip(self._ids, results, strict=True)))]


class Computing:
    def __init__(self, compute: Project) -> None:
        self._ids = [column.id for column, _ in compute.outputs]
        self._projection = Projection([value for _, value in compute.outputs])

    def __call__(self, batch: Batch) -> Iterable[Batch]:
        return [Batch(batch.rows, dict(zip(self._ids, self._projection(batch), strict=True)))]
