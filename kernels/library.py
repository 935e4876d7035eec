"""The built-in functions, as the planner is handed them."""

from collections.abc import Mapping, Sequence

from pelton.kernels.aggregates.declare import AGGREGATES, is_order_dependent
from pelton.kernels.declare import SCALARS
from pelton.kernels.evaluator.nodes import NodeBuilder
from pelton.kernels.generator.lower import lower
from pelton.kernels.vectors.raw import value_at
from pelton.kernels.vectors.vector import Batch
from pelton.planner.catalog import Signature
from pelton.planner.expressions import AggregateCall, Expr, Literal
from pelton.planner.lazy import cached_property


class Library:
    """Each kind of function is imported when a statement first looks for one."""

    @cached_property
    def scalars(self) -> Mapping[str, Sequence[Signature]]:
        return dict(SCALARS.loaded().overloads)

    @cached_property
    def aggregates(self) -> Mapping[str, Sequence[Signature]]:
        return dict(AGGREGATES.loaded().overloads)

    def is_order_dependent(self, call: AggregateCall) -> bool:
        return is_order_dependent(call)

    def evaluate(self, constant: Expr) -> Literal:
        """By the kernels that would have run it, so that folding can't change an answer."""
        lowered = lower(constant)
        if isinstance(lowered, Literal):
            return lowered
        return Literal(value_at(NodeBuilder()(lowered).evaluate(Batch(1, {})).flat(), 0), constant.type)
