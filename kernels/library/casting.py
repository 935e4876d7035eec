"""Casts a vector outside any plan, as is done to the results of users' functions."""

import contextvars

from pelton.kernels.evaluator.calls import NodeBuilder
from pelton.kernels.evaluator.projection import Projection
from pelton.kernels.expression.generator.lower import lower
from pelton.kernels.functions import clock
from pelton.kernels.vectors.vector import Batch, Vector
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Column
from pelton.planner.types import SqlType


def cast_vector(vector: Vector, target: SqlType) -> Vector:
    column = Column.new("result", vector.type)
    node = NodeBuilder(Projection)(lower(cast(column, target)))
    return node.evaluate(Batch(vector.rows, {column.id: vector})).flat()


def cast_vector_in_utc(vector: Vector, target: SqlType) -> Vector:
    """DuckDB casts single Python values without regard to the setting TimeZone."""
    context = contextvars.copy_context()
    context.run(clock.current.set, clock.Clock("UTC"))
    return context.run(cast_vector, vector, target)
