"""A user's function or aggregate as a connection keeps it, from which each run makes its definitions."""

import functools
import inspect
import sys
import typing
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pyarrow as pa

from pelton.functions.annotations import Declared, annotations_of, declared
from pelton.functions.options import Options
from pelton.functions.remote import Remote
from pelton.functions.shapes import Shape, decimal_for, shape_of
from pelton.kernels.python.definitions import AggregateFunction, Manner, ScalarFunction, UserDefinition
from pelton.kernels.python.reruns import run_in_python
from pelton.kernels.python.results import raw_result
from pelton.kernels.python.supervision import function_error
from pelton.kernels.translator.drivers import Slot, StateClass
from pelton.planner import types
from pelton.planner.catalog import Signature, UserFunction, Wildcard
from pelton.planner.errors import FunctionError, ProgrammingError
from pelton.planner.expressions import AggregateCall, Call, Expr, Function
from pelton.planner.types import Raw, SqlType
from pelton.planner.values import printable, python_value


class Declaration:
    is_aggregate = False

    def __init__(self, name: object, shape: Shape, options: Options) -> None:
        if not isinstance(name, str) or not name or name == "<lambda>":
            raise ProgrammingError(f"A function needs a name, given as text with name=, not {name!r}")
        if shape.result.type is Wildcard.ANY:
            raise ProgrammingError(f'The function "{printable(name)}" needs a declared type for its result')
        self.name, self._shape, self._options = name, shape, options
        self._manner = Manner(options.compile is not False, options.on_error == "null")

    def check(self) -> None:
        """With compile=True, a function is refused when it is declared, as far as its types are known."""
        known = [each.type for each in self._shape.parameters if each.type is not Wildcard.ANY]
        if self._options.compile and len(known) == len(self._shape.parameters):
            self._checked(tuple(t if isinstance(t, SqlType) else types.decimal(18, 3) for t in known))

    def bound(self) -> UserFunction:
        """For one run of one statement, whose equal calls share a definition."""
        define, shape = functools.cache(self._checked), self._shape

        def build(*arguments: Expr) -> Expr:
            return self._call(define(tuple(argument.type for argument in arguments)), arguments)

        kinds, most = tuple(parameter.type for parameter in shape.parameters), len(shape.parameters)
        overloads = [
            Signature(
                self.name, kinds[:count], build, shape.is_variadic and count == most, is_defined_by_user=True
            )
            for count in range(shape.required, most + 1)
        ]
        return UserFunction(overloads, self.is_aggregate)

    def _checked(self, argument_types: tuple[SqlType, ...]) -> UserDefinition:
        definition = self._define(argument_types)
        for procedure in definition.procedures if self._options.compile else ():
            if procedure.refusal:
                raise ProgrammingError(f"{procedure.what} has compile=True, but {procedure.refusal}")
        return definition

    def _define(self, argument_types: Sequence[SqlType]) -> UserDefinition:
        raise NotImplementedError

    def _call(self, definition: Any, arguments: tuple[Expr, ...]) -> Expr:
        raise NotImplementedError


class FunctionDeclaration(Declaration):
    def __init__(
        self,
        name: object,
        function: Any,
        shape: Shape,
        options: Options,
        *,
        is_volatile: bool = False,
        takes_chunks: bool = False,
    ) -> None:
        may_be_null = shape.result.is_optional or options.vectorized or options.on_error == "null"
        super().__init__(name, replace(shape, result=Declared(shape.result.type, may_be_null)), options)
        if inspect.iscoroutinefunction(function) and not options.remote:
            raise ProgrammingError(
                f'The function "{printable(self.name)}" is async, and so needs remote=True'
            )
        if options.vectorized:
            if not shape.required:
                raise ProgrammingError(
                    "A vectorized function needs a parameter, to know how many rows there are"
                )
            self._manner = replace(self._manner, arrays=_chunked if takes_chunks else _as_it_is)
        self._function, self._is_volatile = function, is_volatile
        self._remote = Remote(options) if options.remote else None

    def _define(self, argument_types: Sequence[SqlType]) -> UserDefinition:
        return ScalarFunction(
            self.name, self._function, self._shape.slots(argument_types), self._manner, self._remote
        )

    def _call(self, definition: ScalarFunction, arguments: tuple[Expr, ...]) -> Expr:
        (result,) = definition.outputs
        function = Function(
            printable(self.name),
            "",
            strict=not any(slot.is_optional for slot in definition.inputs),
            partial=result.is_optional,
            can_fail=True,
            volatile=self._is_volatile,
            definition=definition,
        )
        return Call(function, arguments, result.type)


def _as_it_is(array: pa.Array) -> pa.Array:
    return array


def _chunked(array: pa.Array) -> pa.ChunkedArray:
    return pa.chunked_array([array])


class AggregateDeclaration(Declaration):
    is_aggregate = True

    def __init__(self, name: object, kind: Any, options: Options) -> None:
        if not issubclass(type(kind), type):
            raise ProgrammingError(f"An aggregate is a class, not a {type(kind).__name__}")
        for method in ("update", "merge", "finalize"):
            if not inspect.isfunction(getattr(kind, method, None)):
                raise ProgrammingError(f"The aggregate {kind.__name__} needs the method {method}()")
        self._kind, self._fields = kind, _fields_of(kind)
        result = Declared(shape_of(kind.finalize, skipped=1).result.type, is_optional=True)
        super().__init__(
            name, replace(shape_of(kind.update, skipped=1, has_result=False), result=result), options
        )

    def _define(self, argument_types: Sequence[SqlType]) -> UserDefinition:
        states, fields = StateClass(self._kind, tuple(self._fields)), list(self._fields.values())
        slots = self._shape.slots(argument_types)
        return AggregateFunction(self.name, states, fields, self._initial(), slots, self._manner)

    def _initial(self) -> list[Raw]:
        """Zero, unless the class gives a field a default, or sets it in an `__init__` with no arguments."""
        kind: Any
        kind, what = self._kind, f'The aggregate "{printable(self.name)}"'
        try:
            state: Any = object.__new__(kind)
            for name, (type, _) in self._fields.items():
                zero: Any = {types.VARCHAR: "", types.BLOB: b"", types.DOUBLE: 0.0}.get(type, 0)
                setattr(state, name, getattr(state, name, python_value(zero, type)))
            if (
                kind.__init__ is not object.__init__
                and not shape_of(kind.__init__, skipped=1, is_typed=False).required
            ):
                state.__init__()
        except Exception as error:
            raise function_error(what, error) from None
        return [raw_result(getattr(state, name), slot, what) for name, slot in self._fields.items()]

    def _call(self, definition: AggregateFunction, arguments: tuple[Expr, ...]) -> Expr:
        empty = None
        with suppress(FunctionError):  # It will raise again, if the query does have no rows.
            (empty,) = run_in_python(definition.finalize, list(definition.initial))
        type = definition.finalize.outputs[0].type
        return AggregateCall(printable(self.name), "", arguments, type, empty, definition=definition)


def _fields_of(kind: type) -> dict[str, Slot]:
    fields = {}
    for ancestor in reversed(kind.__mro__):
        namespace = vars(sys.modules.get(ancestor.__module__, typing))
        for name, annotation in annotations_of(ancestor).items():
            if "ClassVar" not in str(annotation):
                what = f"The field {name} of {kind.__name__}"
                type, is_optional = declared(annotation, namespace, what)
                if is_optional or type is Wildcard.ANY:
                    raise ProgrammingError(
                        f"{what} needs one type, which can't be optional: it starts at zero"
                    )
                fields[name] = Slot(type if isinstance(type, SqlType) else decimal_for(()))
    if not fields:
        raise ProgrammingError(
            f"The aggregate {kind.__name__} needs annotated fields, such as `total: float`"
        )
    return fields
