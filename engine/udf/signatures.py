"""The parameters and the result of a Python callable."""

import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from pelton.kernels.udf.translator.drivers import Casting, Slot
from pelton.kernels.udf.wording import with_article
from pelton.planner import types
from pelton.planner.common.frozen import frozen
from pelton.planner.errors import ArgumentError, InvalidInputException, NoSqlTypeError
from pelton.planner.explain.figures import counted
from pelton.planner.logical.catalog import Wildcard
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
    casting: Casting | None = None

    def slots(self, argument_types: Sequence[SqlType]) -> tuple[list[Slot], Slot]:
        last = len(self.parameters) - 1
        own = [self.parameters[min(at, last)] for at in range(len(argument_types))]
        inputs = [
            Slot(type, each.is_optional, dtype=each.dtype)
            for type, each in zip(argument_types, own, strict=True)
        ]
        result = self.result.type
        if not isinstance(result, SqlType):
            scale = max([_LEAST_DECIMAL_SCALE, *(type.scale for type in argument_types)])
            result = types.decimal(types.MAX_DECIMAL_PRECISION, scale)
        return inputs, Slot(result, self.result.is_optional or bool(self.casting), self.casting)

    def cast_by(self, casting: Casting, *, takes_nulls: bool) -> "CallSignature":
        """Convert as DuckDB does, where one option can let all the parameters take NULL."""
        parameters = tuple(
            each._replace(is_optional=takes_nulls or each.is_optional) for each in self.parameters
        )
        return replace(self, parameters=parameters, casting=casting)


def signature_of(
    function: Callable[..., Any],
    parameters: Sequence[object] | None = None,
    result: object = None,
    *,
    skipped: int = 0,
    has_result: bool = True,
    is_typed: bool = True,
    as_duckdb: bool = False,
) -> CallSignature:
    """Read a function's types from its annotations, but for those given. `skipped` leaves out `self`."""
    if not callable(function):
        hint = "To name it, write name=" if isinstance(function, str) else "Pass the function itself"
        raise ArgumentError(
            f"A function must be callable, which {with_article(type(function))} is not. {hint}"
        )
    name = getattr(function, "__name__", type(function).__name__)
    try:
        signature = inspect.signature(function)
    except (ValueError, NameError):  # Many functions that are written in C have none.
        if parameters is None:
            raise InvalidInputException(
                f"Python doesn't know the parameters of {name}. Give their types to create_function"
            ) from None
        signature = inspect.Signature(
            [inspect.Parameter(f"p{at}", inspect.Parameter.POSITIONAL_ONLY) for at in range(len(parameters))]
        )
    written = list(signature.parameters.values())[skipped:]
    if unfilled := [p.name for p in written if p.kind is p.KEYWORD_ONLY and p.default is p.empty]:
        raise InvalidInputException(
            f"The parameter {unfilled[0]} of {name} is keyword-only, so SQL can't pass it. Give it a default"
        )
    written = [p for p in written if p.kind in (*_POSITIONAL, p.VAR_POSITIONAL)]
    required = sum(p.kind in _POSITIONAL and p.default is p.empty for p in written)
    is_variadic = bool(written) and written[-1].kind not in _POSITIONAL
    namespace = _namespace(function)

    def annotated(parameter: inspect.Parameter) -> Declared:
        what, annotation = f"The parameter {parameter.name} of {name}", parameter.annotation
        try:
            return declared(annotation if is_typed else Any, namespace, what, as_duckdb=as_duckdb)
        except NoSqlTypeError:
            if as_duckdb:
                return Declared(Wildcard.ANY)
            raise

    if parameters is None:
        inputs = list(map(annotated, written))
    elif len(parameters) < required or (len(parameters) > len(written) and not is_variadic):
        raise InvalidInputException(
            f"{name} has {counted(len(written), 'parameter')}, but create_function was given "
            f"{counted(len(parameters), 'type')}. Give one for each"
        )
    else:
        inputs = [given(each, f"Parameter {at} of {name}") for at, each in enumerate(parameters, 1)]
        required = len(inputs)
        inputs += [Declared(Wildcard.ANY)] * is_variadic
    if result is not None:
        output = given(result, f"The result of {name}")
    else:
        annotation = signature.return_annotation if has_result and is_typed else Any
        output = declared(annotation, namespace, f"The result of {name}", as_duckdb=as_duckdb)
    return CallSignature(tuple(inputs), required, output, is_variadic)


def _namespace(function: Any) -> dict[str, Any]:
    while isinstance(function, functools.partial):
        function = function.func
    function = inspect.unwrap(function)
    own: dict[str, Any] = getattr(function, "__globals__", None) or getattr(
        type(function).__call__, "__globals__", {}
    )
    return own
