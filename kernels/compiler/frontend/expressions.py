"""Writes the code of expressions."""

import ast
import itertools
import operator
from collections.abc import Callable, Mapping, Sequence, Set
from functools import reduce
from typing import Any

from numba import types
from numba.core import errors

from pelton.kernels.compiler.frontend.operations import Operations, Value
from pelton.kernels.compiler.frontend.variables import Path, Variables

OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.USub: operator.neg,
    ast.Invert: operator.invert,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


def _literal(node: ast.expr) -> Any:
    """The value of a constant expression, as Python computes it with integers of any size, or else None."""
    match node:
        case ast.Constant(value):
            return value
        case ast.UnaryOp(ast.USub() | ast.Invert() as kind, operand) if (
            known := _literal(operand)
        ) is not None:
            return OPERATORS[type(kind)](known)
        case ast.BinOp(left, kind, right) if (second := _literal(right)) is not None:
            return None if (first := _literal(left)) is None else OPERATORS[type(kind)](first, second)
        case ast.Call(ast.Name("ord" | "len" as name), [ast.Constant(str(text))]):
            return len(text) if name == "len" else ord(text)
    return None


class Expressions:
    """Writes the code of one function's expressions. `own` are the names of its variables."""

    def __init__(
        self,
        builder: Any,
        operations: Operations,
        variables: Variables,
        own: Set[str],
        surroundings: Mapping[str, Any],
    ) -> None:
        self._builder, self._operations, self._variables = builder, operations, variables
        self._own, self._surroundings = own, surroundings
        self._numbers = itertools.count()

    def hidden_name(self) -> str:
        return f"${next(self._numbers)}"

    def value(self, node: ast.expr) -> Value:
        operations, value = self._operations, self.value
        if (known := _literal(node)) is not None:
            return operations.constant(known)
        match node:
            case ast.Name(name) if name in self._own:
                return self._variables.read(name)
            case ast.Name(name):
                return operations.constant(self._surroundings[name])
            case ast.BinOp(left, kind, right):
                return operations.apply(OPERATORS[type(kind)], value(left), value(right))
            case ast.Call(function, arguments, []):
                return self._call(value(function), list(map(value, arguments)))
            case ast.Attribute(owner, name):
                return operations.attribute(value(owner), name)
            case ast.Subscript(whole, index):
                return self.item(value(whole), value(index))
            case ast.Tuple(members):
                return operations.tuple_of(list(map(value, members)))
            case ast.UnaryOp(ast.Not(), operand):
                return Value(types.boolean, self._builder.not_(operations.truth(value(operand))))
            case ast.UnaryOp(kind, operand):
                return operations.apply(OPERATORS[type(kind)], value(operand))
            case ast.Compare(left, kinds, others):
                return self._chain(value(left), kinds, others)
            case ast.BoolOp(kind, [first, *rest]):
                later = ast.BoolOp(kind, rest) if rest[1:] else rest[0]
                return self._either(value(first), lambda: value(later), goes_on=isinstance(kind, ast.And))
            case ast.IfExp(test, if_true, if_false):
                yes, no = self._variables.fork(operations.truth(value(test)))
                return self._merged((yes, lambda: value(if_true)), (no, lambda: value(if_false)))
        raise errors.TypingError(f"A kernel can't compute {ast.unparse(node)}")

    def item(self, whole: Value, index: Value) -> Value:
        if not isinstance(whole.type, types.BaseTuple):
            return self._operations.apply(operator.getitem, whole, index)
        if index.known is None:
            raise errors.TypingError("A tuple's index must be a constant")
        member: Value = self._operations.members(whole)[index.known]
        return member

    def _call(self, function: Value, arguments: list[Value]) -> Value:
        if defaults := getattr(function.known, "__defaults__", None):
            missing = function.known.__code__.co_argcount - len(arguments)
            arguments += map(self._operations.constant, defaults[len(defaults) - missing :])
        return self._operations.call(function, *arguments)

    def _chain(self, left: Value, kinds: Sequence[ast.cmpop], others: Sequence[ast.expr]) -> Value:
        right = self.value(others[0])
        outcome = self._compared(left, kinds[0], right)
        if not kinds[1:]:
            return outcome
        return self._either(outcome, lambda: self._chain(right, kinds[1:], others[1:]), goes_on=True)

    def _compared(self, left: Value, kind: ast.cmpop, right: Value) -> Value:
        operations = self._operations
        if not isinstance(kind, ast.In | ast.NotIn):
            return operations.apply(OPERATORS[type(kind)], left, right)
        tests = [operations.apply(operator.eq, left, member).code for member in operations.members(right)]
        found = reduce(self._builder.or_, tests)
        return Value(types.boolean, found if isinstance(kind, ast.In) else self._builder.not_(found))

    def _either(self, first: Value, second: Callable[[], Value], *, goes_on: bool) -> Value:
        """Evaluate `and` or `or`: `second` where the truth of `first` equals `goes_on`, and else `first`."""
        yes, no = self._variables.fork(self._operations.truth(first))
        return self._merged((yes if goes_on else no, second), (no if goes_on else yes, lambda: first))

    def _merged(self, *choices: tuple[Path, Callable[[], Value]]) -> Value:
        variables, name, ends = self._variables, self.hidden_name(), []
        for path, compute in choices:
            variables.resume(path)
            variables.write(name, compute())
            ends.append(variables.here())
        variables.join(ends)
        merged = variables.read(name)
        del variables.types[name]
        return merged
