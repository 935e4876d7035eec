"""The nodes of calls that no generated kernel makes, and the choice of a node for each expression."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import cast

from pelton.kernels.declarations.scalar import body_of, key_of
from pelton.kernels.declarations.vector import Evaluator, Invocation, RowError, forms_of, takes_vectors
from pelton.kernels.expression.choices import ConstantChoice, branch_numbers
from pelton.kernels.expression.days import OnDays, spelt_date
from pelton.kernels.expression.nodes import (
    Choice,
    Computed,
    Constant,
    Node,
    OnDictionary,
    Operation,
    Read,
    sole_column,
)
from pelton.kernels.expression.step import failure, naming_columns
from pelton.kernels.udf.python.definitions import ScalarFunction
from pelton.kernels.values.nested.building import same_bytes
from pelton.kernels.vectors import moves
from pelton.kernels.vectors.assembling import relabelled, validity_of
from pelton.kernels.vectors.buffers import allocate, ones
from pelton.kernels.vectors.raw import value_at
from pelton.kernels.vectors.vector import AnyVector, Batch, Vector, nulls
from pelton.planner.errors import DataError
from pelton.planner.logical.expressions import (
    And,
    Call,
    Case,
    Closure,
    Column,
    Compare,
    Expr,
    InList,
    IsNull,
    Literal,
    Not,
    Or,
    serial_calls,
)
from pelton.planner.types import BOOLEAN, SqlType

Projector = Callable[[Sequence[Expr]], Evaluator]
_MOST_SELECTED = 8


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
            raise type(error)(f"{error}{naming_columns(self._call)}") from None


class VectorCall(Computed):
    """Calls a body that takes whole vectors, and may evaluate a closure over vectors of its own."""

    def __init__(self, call: Call, node: Callable[[Expr], Node], projector: Projector) -> None:
        self._projector = projector
        self._call, self._arguments = call, [node(argument) for argument in call.arguments]
        self._evaluator: Evaluator | None = None
        closure = call.function.closure
        self._takes_turns = closure is not None and len(serial_calls([closure.body])) > 1

    def compute(self, batch: Batch) -> AnyVector:
        invocation = Invocation(self._call, batch.rows, self._closure, self._takes_turns)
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


class UserCall(Computed):
    """Calls a user's function that can't be part of another kernel."""

    def __init__(self, call: Call, node: Callable[[Expr], Node]) -> None:
        self._arguments = [node(argument) for argument in call.arguments]
        function = cast(ScalarFunction, call.function.definition)
        from pelton.kernels.evaluator.application import Application

        self._application = Application(function, partial(_in_python, function, []))

    def compute(self, batch: Batch) -> AnyVector:
        return self._application([argument.evaluate(batch) for argument in self._arguments], batch.rows)[0]


def _in_python(
    function: ScalarFunction, unused: list[object], columns: Sequence[AnyVector], rows: int
) -> list[AnyVector]:
    from pelton.kernels.evaluator.python_calls import call_on_vectors

    return [call_on_vectors(function, [column.flat() for column in columns], rows, unused)]


def is_native(expression: Expr) -> bool:
    """Whether a generated kernel should do the operation itself. It would need nested values as bytes."""
    if isinstance(expression, IsNull):
        return not expression.operand.type.is_nested
    if not isinstance(expression, Call):
        return not (isinstance(expression, Case) and expression.type.is_nested)
    definition = expression.function.definition
    return (
        cast(ScalarFunction, definition).is_fusible if definition else body_of(expression.function).is_native
    )


class NodeBuilder:
    """Builds nodes for lowered expressions. Equal subexpressions get one node.

    `projector` makes what evaluates the body of a closure.
    """

    def __init__(self, projector: Projector) -> None:
        self._projector = projector
        self._built: dict[Expr, Computed] = {}

    def __call__(self, expression: Expr) -> Node:
        if isinstance(expression, Column):
            return Read(expression)
        if isinstance(expression, Literal):
            return Constant(expression)
        node = self._built.get(expression)
        if node:
            node.shared = True
        else:
            node, column = self._operation(expression), sole_column(expression)
            node = self._built[expression] = OnDictionary(column, node) if column else node
        return node

    def _operation(self, expression: Expr) -> Computed:
        match expression:
            case Case() if numbers := branch_numbers(expression):
                return ConstantChoice(expression, numbers, self)
            case Case(branches, otherwise) if _is_mere_selection(expression):
                rest = Case(branches[1:], otherwise) if branches[1:] else otherwise
                return Operation(Case(branches[:1], rest), self)
            case Case():
                return Choice(expression, self)
            case IsNull(operand) if not is_native(expression):
                return NullTest(self(operand))
            case And(terms) | Or(terms) if len(terms) > 2:
                return Operation(_in_pairs(expression), self)
            case Call(function, arguments) if function.key == key_of(same_bytes):
                return Relabelling(self(arguments[0]), expression.type)
            case Call(function) if not is_native(expression):
                if function.definition:
                    return UserCall(expression, self)
                return (
                    VectorCall(expression, self, self._projector)
                    if takes_vectors(expression)
                    else ArrowCall(expression, self)
                )
        if date := spelt_date(expression):
            return OnDays(expression, date, self)
        return Operation(expression, self)


def _is_mere_selection(case: Case) -> bool:
    """Whether a CASE only tests and picks values that are at hand, so that every row may take every step."""
    first = case.branches[0][0]
    tests = (Compare, IsNull, Not, InList)
    known = set(first.operands) if isinstance(first, Compare | IsNull | InList) else set()
    known |= (
        set(first.operand.operands) if isinstance(first, Not) and isinstance(first.operand, IsNull) else set()
    )

    def is_cheap(part: Expr) -> bool:
        if isinstance(part, Column | Literal) or part in known:
            return not part.type.is_nested
        return isinstance(part, tests) and all(map(is_cheap, part.operands))

    return len(case.branches) <= _MOST_SELECTED and all(map(is_cheap, case.operands[1:]))


def _in_pairs(connective: And | Or) -> Expr:
    kind, half = type(connective), len(connective.terms) // 2
    halves = connective.terms[:half], connective.terms[half:]
    return kind(tuple(kind(terms) if len(terms) > 1 else terms[0] for terms in halves))
