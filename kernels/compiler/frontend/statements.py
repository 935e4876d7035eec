"""Writes the code of statements."""

import ast
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from numba import types
from numba.core import errors

from pelton.kernels.compiler.frontend.expressions import OPERATORS, Expressions
from pelton.kernels.compiler.frontend.operations import Operations, Value
from pelton.kernels.compiler.frontend.syntax import surroundings_of
from pelton.kernels.compiler.frontend.variables import Path, Types, Variables

RESULT = "$result"


class WidenedError(Exception):
    """A loop has given a variable a wider type than it was entered with, so it must be written again."""


class _Exits(NamedTuple):
    breaks: list[Path]
    continues: list[Path]


class Statements:
    """Writes statements. `widened` has the types that earlier attempts found each loop to need.

    The paths in `returns` have set RESULT.
    """

    def __init__(
        self, context: Any, builder: Any, function: Callable[..., Any], widened: dict[ast.stmt, Types]
    ) -> None:
        self._builder, self._widened = builder, widened
        self.operations = operations = Operations(context, builder)
        self.variables = variables = Variables(context, builder, operations)
        own = frozenset(function.__code__.co_varnames)
        self._expressions = Expressions(builder, operations, variables, own, surroundings_of(function))
        self._value = self._expressions.value
        self._loops: list[_Exits] = []
        self.returns: list[Path] = []

    def write(self, statements: Sequence[ast.stmt]) -> list[Path]:
        """Write the statements, and return the path that goes on after them, if any does."""
        return [self.variables.here()] if all(map(self._goes_on_after, statements)) else []

    def _goes_on_after(self, statement: ast.stmt) -> bool:
        variables, value = self.variables, self._value
        match statement:
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(sources)):
                for target, assigned in zip(targets, list(map(value, sources)), strict=True):
                    self._assign(target, assigned)
            case ast.Assign(targets, source):
                assigned = value(source)
                for target in targets:
                    self._assign(target, assigned)
            case ast.AugAssign(target, kind, source):
                read, write = self._place(target)
                write(self.operations.apply(OPERATORS[type(kind)], read(), value(source)))
            case ast.Expr(ast.Constant()) | ast.Pass():
                pass
            case ast.Expr(source):
                value(source)
            case ast.If(test, body, otherwise):
                yes, no = variables.fork(self.operations.truth(value(test)))
                return variables.join(self._written_on(yes, body) + self._written_on(no, otherwise))
            case ast.While(test, body, []):
                return self._loop(statement, body, lambda: value(test))
            case ast.For(target, ast.Call(ast.Name("range"), bounds, []), body, []):
                return self._count(statement, target, list(map(value, bounds)), body)
            case ast.For(target, source, body, []):
                return self._unroll(target, self._members(source), body)
            case ast.Break() | ast.Continue():
                self._loops[-1][isinstance(statement, ast.Continue)].append(variables.here())
                return False
            case ast.Return(source):
                variables.write(RESULT, value(source) if source else self.operations.constant(None))
                self.returns.append(Path(self._builder.block, {RESULT: variables.types[RESULT]}))
                return False
            case _:
                raise errors.TypingError(f"A kernel can't do {ast.unparse(statement)}")
        return True

    def _written_on(self, path: Path, statements: Sequence[ast.stmt]) -> list[Path]:
        self.variables.resume(path)
        return self.write(statements)

    def _assign(self, target: ast.expr, value: Value) -> None:
        if isinstance(target, ast.Tuple):
            for part, member in zip(target.elts, self.operations.members(value), strict=True):
                self._assign(part, member)
        else:
            self._place(target)[1](value)

    def _place(self, target: ast.expr) -> tuple[Callable[[], Value], Callable[[Value], object]]:
        """A function that reads an assignment's target, and one that writes it."""
        operations, variables = self.operations, self.variables
        match target:
            case ast.Name(name):
                return lambda: variables.read(name), lambda new: variables.write(name, new)
            case ast.Attribute(source, name):
                owner = self._value(source)
                return (
                    lambda: operations.attribute(owner, name),
                    lambda new: operations.set_attribute(owner, name, new),
                )
            case ast.Subscript(source, position):
                whole, index = self._value(source), self._value(position)
                return (
                    lambda: self._expressions.item(whole, index),
                    lambda new: operations.apply(operator.setitem, whole, index, new),
                )
        raise errors.TypingError(f"A kernel can't assign to {ast.unparse(target)}")

    def _loop(
        self,
        statement: ast.stmt,
        body: Sequence[ast.stmt],
        test: Callable[[], Value],
        begin_iteration: Callable[[], object] = int,
    ) -> bool:
        variables, entry = self.variables, self.variables.here()
        hinted = Path(None, self._widened.get(statement, {}))
        head = Path(self._builder.append_basic_block(), variables.common_types([entry, hinted]))
        variables.lead(entry, head)
        variables.resume(head)
        condition, ends = test(), []
        if condition.known is not True:
            inside, outside = variables.fork(self.operations.truth(condition))
            ends.append(outside)
            variables.resume(inside)
        begin_iteration()
        breaks, again = self._iteration(body)
        if variables.join(again):
            last = variables.here()
            needed = variables.common_types([head, last])
            if wider := {name: needed[name] for name, type in head.types.items() if needed[name] is not type}:
                self._widened.setdefault(statement, {}).update(wider)
                raise WidenedError
            variables.lead(last, head)
            ends = [Path(end.block, needed) for end in ends]
        return variables.join(ends + breaks)

    def _iteration(self, body: Sequence[ast.stmt]) -> _Exits:
        self._loops.append(exits := _Exits([], []))
        exits.continues.extend(self.write(body))
        return self._loops.pop()

    def _count(
        self, statement: ast.stmt, target: ast.expr, bounds: list[Value], body: Sequence[ast.stmt]
    ) -> bool:
        builder, variables, name = self._builder, self.variables, self._expressions.hidden_name()
        zero, one = map(self.operations.constant, (0, 1))
        start, stop, step = (
            self.operations.cast(bound, types.int64)
            for bound in ([zero, *bounds, one] if len(bounds) == 1 else [*bounds, one][:3])
        )
        variables.write(name, Value(types.int64, start))

        def test() -> Value:
            number, is_rising = variables.read(name).code, builder.icmp_signed(">", step, zero.code)
            sides = (builder.icmp_signed(side, number, stop) for side in "<>")
            return Value(types.boolean, builder.select(is_rising, *sides))

        def begin_iteration() -> None:
            self._assign(target, number := variables.read(name))
            variables.write(name, Value(types.int64, builder.add(number.code, step, flags=["nsw"])))

        return self._loop(statement, body, test, begin_iteration)

    def _members(self, source: ast.expr) -> list[Value]:
        operations = self.operations
        match source:
            case ast.Call(ast.Name("enumerate"), [inner], []):
                numbered = enumerate(self._members(inner))
                return [operations.tuple_of([operations.constant(at), member]) for at, member in numbered]
        return operations.members(self._value(source))

    def _unroll(self, target: ast.expr, members: list[Value], body: Sequence[ast.stmt]) -> bool:
        ends: list[Path] = []
        for member in members:
            self._assign(target, member)
            breaks, again = self._iteration(body)
            ends += breaks
            if not self.variables.join(again):
                return self.variables.join(ends)
        return self.variables.join([*ends, self.variables.here()])
