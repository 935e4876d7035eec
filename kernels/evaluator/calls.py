"""The nodes of calls that no generated kernel can make: Arrow bodies, vector bodies and plain Python."""

from collections.abc import Callable, Sequence
from typing import cast

from pelton.kernels.declarations.scalar import body_of, key_of
from pelton.kernels.declarations.vector import Evaluator, Invocation, RowError, forms_of, takes_vectors
from pelton.kernels.expression.nodes import Computed, NativeNodeBuilder, Node, flatten
from pelton.kernels.expression.step import failure, naming_columns
from pelton.kernels.udf.python.definitions import ScalarFunction
from pelton.kernels.values.nested.building import same_bytes
from pelton.kernels.vectors import moves
from pelton.kernels.vectors.assembling import relabelled, validity_of
from pelton.kernels.vectors.buffers import allocate, ones
from pelton.kernels.vectors.raw import value_at
from pelton.kernels.vectors.vector import AnyVector, Batch, Vector, nulls
from pelton.planner.errors import DataError
from pelton.planner.logical.expressions import Call, Case, Closure, Expr, IsNull, Literal
from pelton.planner.types import BOOLEAN, SqlType

Projector = Callable[[Sequence[Expr]], Evaluator]


class ArrowCall(Computed):
    def __init__(self, call: Call, node: Callable[[Expr], Node]) -> None:
        # The first argument is always an array, so that the result has a length.
        self._arguments = [
            argument if position and isinstance(argument, Literal) else node(argument)
            for position, argument in enumerate(call.arguments)
        ]
        self._call = call

    def compute(self, batch: Batch) -> AnyVector:
        from pelton.kernels.arrow.arrays import from_arrow, to_arrow

        if any(isinstance(argument, Literal) and argument.value is None for argument in self._arguments):
            return nulls(self._call.type, batch.rows)
        values = [
            argument.value if isinstance(argument, Literal) else to_arrow(argument.evaluate(batch))
            for argument in self._arguments
        ]
        try:
            return from_arrow(body_of(self._call.function).code(*values), self._call.type)
        except DataError as error:
            raise DataError(f"{error}{naming_columns(self._call)}") from None


class VectorCall(Computed):
    """Calls a body that takes whole vectors, and may evaluate a closure over vectors of its own."""

    def __init__(self, call: Call, node: Callable[[Expr], Node], projector: Projector) -> None:
        self._projector = projector
        self._call, self._arguments = call, [node(argument) for argument in call.arguments]
        self._evaluator: Evaluator | None = None

    def compute(self, batch: Batch) -> AnyVector:
        invocation = Invocation(self._call, batch.rows, self._closure)
        columns = [argument.evaluate(batch) for argument in self._arguments]
        vectors = [form(column) for form, column in zip(forms_of(self._call), columns, strict=False)]
        try:
            result: AnyVector = body_of(self._call.function).code(invocation, *vectors)
        except RowError as error:
            raise failure(
                self._call, [value_at(each.slice(error.args[0], 1).flat(), 0) for each in columns]
            ) from None
        return result

    def _closure(self) -> Evaluator:
        self._evaluator = self._evaluator or self._projector(
            [cast(Closure, self._call.function.closure).body]
        )
        return self._evaluator


class Relabelling(Computed):
    """Gives texts another type, which needs no kernel."""

    def __init__(self, operand: Node, type: SqlType) -> None:
        self._operand, self._type = operand, type

    def compute(self, batch: Batch) -> AnyVector:
        return relabelled(self._operand.evaluate(batch).flat(), self._type)


class NullTest(Computed):
    """Tests nested values for NULL, which needs none of their parts."""

    def __init__(self, operand: Node) -> None:
        self._operand = operand

    def compute(self, batch: Batch) -> AnyVector:
        column = self._operand.evaluate(batch)
        flags, valid = allocate(batch.rows), validity_of(column)
        moves.negate(valid or ones(batch.rows), batch.rows, flags)
        return Vector(BOOLEAN, batch.rows, flags)


class PythonCall(Computed):
    """Calls a user's function that isn't compiled."""

    def __init__(self, call: Call, node: Callable[[Expr], Node]) -> None:
        self._arguments = [node(argument) for argument in call.arguments]
        self._function = cast(ScalarFunction, call.function.definition)
        self._unused: list[object] = []

    def compute(self, batch: Batch) -> AnyVector:
        from pelton.kernels.evaluator.python_calls import call_on_vectors

        return call_on_vectors(self._function, flatten(self._arguments, batch), batch.rows, self._unused)


def is_native(expression: Expr) -> bool:
    """Whether a generated kernel should do the operation itself. It would need nested values as bytes."""
    if isinstance(expression, IsNull):
        return not expression.operand.type.is_nested
    if not isinstance(expression, Call):
        return not (isinstance(expression, Case) and expression.type.is_nested)
    definition = expression.function.definition
    return definition.is_compiled if definition else body_of(expression.function).is_native


class NodeBuilder(NativeNodeBuilder):
    """Builds nodes for any lowered expression. `projector` makes what evaluates the body of a closure."""

    def __init__(self, projector: Projector) -> None:
        super().__init__()
        self._projector = projector

    def operation(self, expression: Expr) -> Computed:
        if isinstance(expression, IsNull) and not is_native(expression):
            return NullTest(self(expression.operand))
        if isinstance(expression, Call) and expression.function.key == key_of(same_bytes):
            return Relabelling(self(expression.arguments[0]), expression.type)
        if not isinstance(expression, Call) or is_native(expression):
            return super().operation(expression)
        if expression.function.definition:
            return PythonCall(expression, self)
        if takes_vectors(expression):
            return VectorCall(expression, self, self._projector)
        return ArrowCall(expression, self)
