"""A user's function as a connection keeps it, from which each run makes its definitions."""

import functools
import inspect
import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pelton.kernels.libraries import pa
from pelton.kernels.udf.python.classes import UserDefinition
from pelton.kernels.udf.python.definitions import Manner, ScalarFunction
from pelton.planner import types
from pelton.planner.errors import InvalidInputException, NotImplementedException
from pelton.planner.logical.catalog import FunctionKind, Signature, UserFunction, Wildcard
from pelton.planner.logical.expressions import Call, Expr, Function
from pelton.planner.logical.values import printable
from pelton.planner.types import SqlType
from pelton.udf.annotations import Declared
from pelton.udf.options import Options
from pelton.udf.remote import Remote
from pelton.udf.signatures import CallSignature


class Declaration:
    kind = FunctionKind.SCALAR

    def __init__(self, name: object, signature: CallSignature, options: Options) -> None:
        if not isinstance(name, str) or not name or name == "<lambda>":
            raise InvalidInputException(f"A function needs a name, given as text with name=, not {name!r}")
        if signature.result.type in (Wildcard.ANY, Wildcard.LIST):
            raise InvalidInputException(
                f'The function "{printable(name)}" needs a declared type for its result. Annotate it, as in '
                "`-> int` or `-> list[str]`, or pass return_type to create_function"
            )
        is_by_row = isinstance(self, FunctionDeclaration) and not (options.vectorized or options.remote)
        if not is_by_row and any(each.dtype for each in signature.parameters):
            raise NotImplementedException(
                "Only a function that isn't vectorized or remote can take a list as a NumPy array. "
                "Annotate it as a list, or if it is vectorized, with its elements' type"
            )
        self.name, self._signature, self._options = name, signature, options
        self._manner = Manner(
            options.compile is not False,
            options.on_error == "null",
            options.parallel,
            must_compile=bool(options.compile),
        )

    def check(self) -> None:
        """With compile=True, refuse a function that won't compile now, as far as its types are known."""
        known = [
            each.type for each in self._signature.parameters if each.type not in (Wildcard.ANY, Wildcard.LIST)
        ]
        if self._options.compile and len(known) == len(self._signature.parameters):
            self._checked(tuple(t if isinstance(t, SqlType) else types.decimal(18, 3) for t in known))

    def bound(self) -> UserFunction:
        """Return the overloads for one run of one statement, whose equal calls share a definition."""
        define, signature = functools.cache(self._checked), self._signature

        def build(*arguments: Expr) -> Expr:
            return self._call(define(tuple(argument.type for argument in arguments)), arguments)

        choices, most = [parameter.choices for parameter in signature.parameters], len(signature.parameters)
        overloads = [
            Signature(
                self.name, kinds, build, signature.is_variadic and count == most, is_defined_by_user=True
            )
            for count in range(signature.required, most + 1)
            for kinds in itertools.product(*choices[:count])
        ]
        return UserFunction(overloads, self.kind)

    def _checked(self, argument_types: tuple[SqlType, ...]) -> UserDefinition:
        definition = self._define(argument_types)
        for procedure in definition.procedures if self._options.compile else ():
            if procedure.refusal:
                raise InvalidInputException(
                    f"{procedure.what} has compile=True, but {procedure.refusal}. "
                    "Change that, or leave out compile=True to run it as plain Python"
                )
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
        signature: CallSignature,
        options: Options,
        *,
        takes_chunks: bool = False,
    ) -> None:
        may_be_null = signature.result.is_optional or options.vectorized or options.on_error == "null"
        super().__init__(
            name, replace(signature, result=Declared(signature.result.type, may_be_null)), options
        )
        if inspect.iscoroutinefunction(function) and not options.remote:
            raise InvalidInputException(
                f'The function "{printable(self.name)}" is async, and so needs remote=True'
            )
        if options.vectorized:
            if not signature.required and not signature.casting:
                raise InvalidInputException(
                    "A vectorized function needs a parameter, to know how many rows there are. "
                    "Add one, or leave out vectorized=True"
                )
            self._manner = replace(self._manner, arrays=_chunked if takes_chunks else _as_it_is)
        self._function = function
        self._remote = Remote(options) if options.remote else None

    def _define(self, argument_types: Sequence[SqlType]) -> UserDefinition:
        inputs, result = self._signature.slots(argument_types)
        for slot in (*inputs, result) if self._options.vectorized and not result.casting else ():
            if slot.type.has_export_form:
                raise NotImplementedException(
                    f"A vectorized function of the type {slot.type} is not supported. "
                    "Cast it to VARCHAR, or leave out vectorized=True"
                )
        return ScalarFunction(self.name, self._function, (inputs, result), self._manner, self._remote)

    def _call(self, definition: ScalarFunction, arguments: tuple[Expr, ...]) -> Expr:
        (result,) = definition.outputs
        varies = self._options.side_effects or definition.is_serial or definition.whereabouts.draws
        function = Function(
            printable(self.name),
            "",
            strict=not any(slot.is_optional for slot in definition.inputs),
            partial=result.is_optional,
            can_fail=True,
            # With no arguments, it is called for what changes, as a random number does.
            volatile=varies or not (arguments or definition.is_compiled),
            definition=definition,
        )
        return Call(function, arguments, result.type)


def _as_it_is(array: "pa.Array") -> "pa.Array":
    return array


def _chunked(array: "pa.Array") -> "pa.ChunkedArray":
    return pa.chunked_array([array])
