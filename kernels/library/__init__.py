"""The built-in functions, as the planner is handed them."""

from functools import cache

from pelton.kernels.declarations.scalar import SCALARS
from pelton.kernels.evaluator.calls import NodeBuilder
from pelton.kernels.evaluator.projection import Projection
from pelton.kernels.expression.generator.lower import lower
from pelton.kernels.functions.aggregate.declare import AGGREGATES
from pelton.kernels.vectors.raw import value_at
from pelton.kernels.vectors.vector import Batch
from pelton.planner.logical.expressions import Expr, Literal


class Library:
    scalars, aggregates = SCALARS, AGGREGATES

    def evaluate(self, constant: Expr) -> Literal:
        """Evaluate a constant by the kernels that would run it, so that folding can't change an answer."""
        lowered = lower(constant)
        if isinstance(lowered, Literal):
            return lowered
        vector = NodeBuilder(Projection)(lowered).evaluate(Batch(1, {})).flat()
        return Literal(value_at(vector, 0), constant.type)


library = cache(Library)
