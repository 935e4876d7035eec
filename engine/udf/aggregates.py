"""A user's aggregate as a connection keeps it: its class, its fields, and the state that it starts with."""

import contextvars
import dataclasses
import inspect
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pelton.kernels.udf.python.classes import AggregateFunction
from pelton.kernels.udf.python.reruns import run_in_python
from pelton.kernels.udf.python.results import raw_result
from pelton.kernels.udf.python.supervision import function_error
from pelton.kernels.udf.translator import drivers
from pelton.kernels.udf.translator.drivers import Slot, StateClass
from pelton.kernels.udf.wording import with_article
from pelton.planner import types
from pelton.planner.errors import FunctionError, InvalidInputException, NotImplementedException
from pelton.planner.logical.catalog import Parameter, Wildcard
from pelton.planner.logical.expressions import AggregateCall, Expr
from pelton.planner.logical.values import printable, python_value
from pelton.planner.types import Raw, SqlType
from pelton.udf.annotations import Declared, annotations_of, declared
from pelton.udf.declarations import Declaration
from pelton.udf.options import Options
from pelton.udf.signatures import signature_of

_ZEROS: dict[Parameter, Raw] = {types.VARCHAR: "", types.BLOB: b"", types.DOUBLE: 0.0, Wildcard.DECIMAL: "0"}


class AggregateDeclaration(Declaration):
    is_aggregate = True

    def __init__(self, name: object, kind: Any, options: Options) -> None:
        if not issubclass(type(kind), type):
            raise InvalidInputException(
                f"An aggregate is a class, not {with_article(type(kind))}. Pass the class itself"
            )
        for method in ("update", "merge", "finalize"):
            if not inspect.isfunction(getattr(kind, method, None)):
                raise InvalidInputException(f"The aggregate {kind.__name__} needs the method {method}()")
        self._types = fields = _fields_of(kind)
        decimals = tuple(name for name, type in fields.items() if type is Wildcard.DECIMAL)
        self._states = StateClass(kind, tuple(fields), decimals)
        self._fields = [
            Slot(type if isinstance(type, SqlType) else types.VARCHAR) for type in fields.values()
        ]
        result = Declared(signature_of(kind.finalize, skipped=1).result.type, is_optional=True)
        super().__init__(
            name, replace(signature_of(kind.update, skipped=1, has_result=False), result=result), options
        )
        self._initial()

    def _define(self, argument_types: Sequence[SqlType]) -> AggregateFunction:
        slots = self._signature.slots(argument_types)
        return AggregateFunction(self.name, self._states, self._fields, self._initial(), slots, self._manner)

    def _initial(self) -> list[Raw]:
        """Return the first state: zero, unless the class gives a field a default or sets it in `__init__`."""
        kind, what = self._states.kind, f'The aggregate "{printable(self.name)}"'
        has_init = inspect.isfunction(kind.__init__)
        if has_init and signature_of(kind.__init__, skipped=1, is_typed=False).required:
            if not dataclasses.is_dataclass(kind):
                raise InvalidInputException(
                    f"{what} can't have an __init__ that needs arguments. Give them defaults"
                )
            has_init = False
        zeros = [
            python_value(_ZEROS.get(t, 0), slot.type)
            for t, slot in zip(self._types.values(), self._fields, strict=True)
        ]
        try:
            state = drivers.state_of(self._states, tuple(zeros))
            for name in self._types:
                if hasattr(kind, name) and not inspect.isdatadescriptor(getattr(kind, name)):
                    setattr(state, name, getattr(kind, name))
            if has_init:
                state.__init__()
            values = drivers.fields_of(self._states, state)
        except Exception as error:
            raise function_error(what, error) from None
        return [raw_result(value, slot, what) for value, slot in zip(values, self._fields, strict=True)]

    def _call(self, definition: AggregateFunction, arguments: tuple[Expr, ...]) -> Expr:
        empty = None
        with suppress(FunctionError):  # It will raise again, if the query does have no rows.
            (empty,) = contextvars.copy_context().run(
                run_in_python, definition.finalize, list(definition.initial)
            )
        type = definition.finalize.outputs[0].type
        return AggregateCall(printable(self.name), "", arguments, type, empty, definition=definition)


def _fields_of(kind: type) -> dict[str, Parameter]:
    fields: dict[str, Parameter] = {}
    for ancestor in reversed(kind.__mro__):
        namespace = getattr(sys.modules.get(ancestor.__module__), "__dict__", {})
        for name, annotation in annotations_of(ancestor).items():
            if "ClassVar" not in str(annotation):
                what = f"The field {name} of {kind.__name__}"
                field = declared(annotation, namespace, what)
                if field.is_optional or field.type is Wildcard.ANY:
                    raise InvalidInputException(
                        f"{what} needs one type, which can't be optional: it starts at zero. "
                        "To tell whether it is set, add a bool field"
                    )
                if field.type is Wildcard.LIST or getattr(field.type, "is_nested", False):
                    raise NotImplementedException(
                        f"{what} is nested, which is not supported. Use a field for each part, or a str"
                    )
                fields[name] = field.type
    if not fields:
        raise InvalidInputException(
            f"The aggregate {kind.__name__} needs annotated fields, such as `total: float`"
        )
    return fields
