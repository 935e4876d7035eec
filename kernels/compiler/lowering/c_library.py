"""Calls of C: back into Python, to parse a float, and for the mathematics that Numba lacks or changes."""

# mypy: allow-subclassing-any, allow-untyped-decorators
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from pelton.kernels.compiler import primitives
from pelton.kernels.compiler.lowering.registry import (
    ADDRESS,
    DOUBLE,
    call_external,
    lowers,
    merged,
)


@infer_global(primitives.c_math)
class NamedFunction(AbstractTemplate):
    prefer_literal = True

    def generic(self, arguments: Any, keywords: Any) -> Any:
        name, *numbers = arguments
        if not isinstance(name, types.StringLiteral):
            return None
        return types.float64(name, *[types.float64] * len(numbers))


@lower_builtin(primitives.c_math, types.StringLiteral, types.VarArg(types.Float))
def _c_math(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return call_external(builder, signature.args[0].literal_value, DOUBLE, *values[1:])


@lowers(primitives.call_back, lambda function: types.none(types.int64))
def _call_back(builder: Any, signature: Any, function: Any) -> None:
    builder.call(builder.inttoptr(function, ir.FunctionType(ir.VoidType(), []).as_pointer()), [])


@lowers(primitives.c_parse_float, lambda digits, to_single: types.float64(digits, types.boolean))
def _c_parse_float(builder: Any, signature: Any, digits: Any, to_single: Any) -> Any:
    with builder.if_else(to_single) as (as_single, as_double):
        with as_single:
            single = call_external(builder, "strtof", ir.FloatType(), digits, ADDRESS(None))
            widened = builder.fpext(single, DOUBLE), builder.block
        with as_double:
            double = call_external(builder, "strtod", DOUBLE, digits, ADDRESS(None)), builder.block
    return merged(builder, widened, double)
