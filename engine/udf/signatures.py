"""The parameters and the result of a Python callable."""

import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from pelton.kernels.udf.translator.drivers import Slot
from pelton.planner import types
from pelton.planner.common.frozen import frozen
from pelton.planner.errors import ProgrammingError
from pelton.planner.types import SqlType
from pelton.udf.annotations import Declared, declared, given

_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
_LEAST_DECIMAL_SCALE = 10


@frozen
class CallSignature:
    """A function's types. A call passes the first `required` ones, and if `is_variadic` the last repeats."""

    parameters: tuple[Declared, ...]
    required: int
    result: Declared
    is_variadic: bool = False

    def slots(self, argument_types: Sequence[SqlType]) -> tuple[list[Slot], Slot]:
        last = len(self.parameters) - 1
        inputs = [
            Slot(type, self.parameters[min(at, last)].is_optional) for at, type in enumerate(argument_types)
        ]
        result = self.result.type
        if not isinstance(result, SqlType):
            scale = max([_LEAST_DECIMAL_SCALE, *(type.scale for type in argument_types)])
            result = types.decimal(types.MAX_DECIMAL_PRECISION, scale)
        return inputs, Slot(result, self.result.is_optional)

    def taking_nulls(self) -> "CallSignature":
        *parameters, result = (each._replace(is_optional=True) for each in (*self.parameters, self.result))
        return replace(self, parameters=tuple(parameters), result=result)


def signature_of(
    function: Callable[..., Any],
    parameters: Sequence[object] | None = None,
    result: object = None,
    *,
    skipped: int = 0,
    has_result: bool = True,
    is_typed: bool = True,
) -> CallSignature:
    """Read a function's types from its annotations, but for those given. `skipped` leaves out `self`."""
    if not callable(function):
        hint = ". To name one, write name=" * isinstance(function, str)
        raise ProgrammingError(f"A function must be callable, which a {type(function).__name__} is not{hint}")
    name = getattr(function, "__name__", type(function).__name__)
    try:
        signature = inspect.signature(function)
    except (ValueError, NameError):  # Many functions that are written in C have none.
        if parameters is None:
            raise ProgrammingError(f"{name} has no signature. Give its types to create_function") from None
        signature = inspect.signature(lambda *arguments: None)
    written = list(signature.parameters.values())[skipped:]
    if unfilled := [p.name for p in written if p.kind is p.KEYWORD_ONLY and p.default is p.empty]:
        raise ProgrammingError(
            f"The parameter {unfilled[0]} of {name} is keyword-only, and so needs a default"
        )
    written = [p for p in written if p.kind in (*_POSITIONAL, p.VAR_POSITIONAL)]
    required = sum(p.kind in _POSITIONAL and p.default is p.empty for p in written)
    is_variadic = bool(written) and written[-1].kind not in _POSITIONAL
    namespace = _namespace(function)
    if parameters is None:
        inputs = [
            declared(p.annotation if is_typed else Any, namespace, f"The parameter {p.name} of {name}")
            for p in written
        ]
    elif len(parameters) < required or (len(parameters) > len(written) and not is_variadic):
        raise ProgrammingError(
            f"{len(parameters)} types were given, but {name} has {len(written)} parameters"
        )
    else:
        inputs = [given(each) for each in parameters]
        required, is_variadic = len(inputs), False
    if result is not None:
        output = given(result)._replace(is_optional=True)
    else:
        annotation = signature.return_annotation if has_result and is_typed else Any
        output = declared(annotation, namespace, f"The result of {name}")
    return CallSignature(tuple(inputs), required, output, is_variadic)


def _namespace(function: Any) -> dict[str, Any]:
    while isinstance(function, functools.partial):
        function = function.func
    function = inspect.unwrap(function)
    own: dict[str, Any] = getattr(function, "__globals__", None) or getattr(
        type(function).__call__, "__globals__", {}
    )
    return own
