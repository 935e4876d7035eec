"""A user's aggregate or window function as a connection keeps it, from which each run defines its own."""

import contextvars
import inspect
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pelton.kernels.declarations.scalar import key_of
from pelton.kernels.functions.aggregate.logs import Log
from pelton.kernels.udf.python.classes import (
    FusedAggregate,
    Slots,
    UserAggregate,
    WindowFunction,
    aggregate_of,
)
from pelton.kernels.udf.python.definitions import Manner
from pelton.kernels.udf.python.reruns import run_in_python
from pelton.kernels.udf.python.whereabouts import Whereabouts
from pelton.kernels.udf.wording import with_article
from pelton.planner.errors import FunctionError, InvalidInputException
from pelton.planner.logical.catalog import FunctionKind
from pelton.planner.logical.expressions import AggregateCall, Expr
from pelton.planner.logical.frames import WindowCall
from pelton.planner.logical.values import printable
from pelton.planner.types import Raw, SqlType
from pelton.udf.annotations import Declared
from pelton.udf.declarations import Declaration
from pelton.udf.fields import Fields
from pelton.udf.options import Options
from pelton.udf.signatures import CallSignature, signature_of


class _ClassDeclaration(Declaration):
    _noun: str
    _methods: tuple[str, ...]

    def __init__(self, name: object, kind: Any, options: Options) -> None:
        if not issubclass(type(kind), type):
            raise InvalidInputException(
                f"The {self._noun} must be a class, not {with_article(type(kind))}. Pass the class itself"
            )
        for method in self._methods:
            if not inspect.isfunction(getattr(kind, method, None)):
                raise InvalidInputException(f"The {self._noun} {kind.__name__} needs the method {method}()")
        self._fields = Fields(kind, f"The {self._noun} {kind.__name__}")
        super().__init__(name, self._signature_of(kind), options)
        self._what = f'The {self._noun} "{printable(self.name)}"'
        self._shape = self._fields.start(self._methods, self._what)[0].shape

    def _signature_of(self, kind: Any) -> CallSignature:
        raise NotImplementedError

    def _parts(self, argument_types: Sequence[SqlType]) -> tuple[str, Whereabouts, bytes, Slots, Manner]:
        """What a definition is made of."""
        arguments, result = slots = self._signature.slots(argument_types)
        states, initial = self._fields.start(self._methods, self._what)
        if not states.shape.is_like(self._shape):  # No translation has read the `__init__` that chose it.
            self._shape, self._manner = states.shape, replace(self._manner, translations={})
        states = states._replace(arguments=tuple(arguments), result=result)
        takes_containers = any(slot.type.is_nested for slot in arguments)
        return (
            self.name,
            Whereabouts(states, takes_containers, self._manner.parallel),
            initial,
            slots,
            self._manner,
        )


class AggregateDeclaration(_ClassDeclaration):
    kind, _noun, _methods = FunctionKind.AGGREGATE, UserAggregate.noun, ("update", "merge", "finalize")

    def _signature_of(self, kind: Any) -> CallSignature:
        result = Declared(signature_of(kind.finalize, skipped=1).result.type, is_optional=True)
        return replace(signature_of(kind.update, skipped=1, has_result=False), result=result)

    def _define(self, argument_types: Sequence[SqlType]) -> UserAggregate:
        return aggregate_of(*self._parts(argument_types))

    def _call(self, definition: UserAggregate, arguments: tuple[Expr, ...]) -> Expr:
        empty, key = None, ""
        state: list[Raw] = [definition.initial]
        if isinstance(definition, FusedAggregate):
            state = definition.initial_fields
        else:
            key = key_of(Log)
        with suppress(FunctionError):  # It will raise again, if the query does have no rows.
            (empty,) = contextvars.copy_context().run(run_in_python, definition.finalize, state)
        name, type = printable(self.name), definition.result.type
        return AggregateCall(name, key, arguments, type, empty, definition=definition)


class WindowDeclaration(_ClassDeclaration):
    kind, _noun, _methods = FunctionKind.WINDOW, WindowFunction.noun, ("step",)

    def _signature_of(self, kind: Any) -> CallSignature:
        return signature_of(kind.step, skipped=1)

    def _define(self, argument_types: Sequence[SqlType]) -> WindowFunction:
        return WindowFunction(*self._parts(argument_types))

    def _call(self, definition: WindowFunction, arguments: tuple[Expr, ...]) -> Expr:
        return WindowCall.of_user(definition, arguments, definition.result.type)
