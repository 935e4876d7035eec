"""Makes an unoptimized LLVM module of each kernel, and of each helper for each list of argument types.

A function takes a place for its result, a place for an exception as Numba's operations expect, and then its
own arguments. Its status means nothing, since code that could raise is refused.
"""

import ast
import itertools
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from llvmlite import ir
from numba.core import callconv, cgutils, errors

from pelton.kernels.compiler.frontend.contexts import Library, declare_emitted, target_context
from pelton.kernels.compiler.frontend.operations import Value
from pelton.kernels.compiler.frontend.statements import RESULT, Statements, WidenedError
from pelton.kernels.compiler.frontend.syntax import statements_of
from pelton.kernels.compiler.frontend.variables import Types
from pelton.kernels.compiler.helpers import outlined_helpers
from pelton.kernels.compiler.lowering.registry import ADDRESS, HALF_WORD, call_external

_EXCEPTION = callconv.excinfo_ptr_t.as_pointer()
_numbers = itertools.count()


class Compiled(NamedTuple):
    symbol: str
    result: Any
    library: Library


def compile_function(function: Callable[..., Any], parameters: tuple[Any, ...], result: Any) -> Compiled:
    """Compile a function for these parameter types. If `result` is None, the result's type is inferred."""
    widened: dict[ast.stmt, Types] = {}
    while True:
        with suppress(WidenedError):
            try:
                return _attempt(function, parameters, result, widened)
            except errors.NumbaError as error:
                error.add_note(f"In {function.__qualname__}{parameters}")
                raise


def _attempt(
    function: Callable[..., Any], parameters: tuple[Any, ...], result: Any, widened: dict[ast.stmt, Types]
) -> Compiled:
    context, symbol = target_context(), f"function{next(_numbers)}"
    library = context.codegen().create_library(symbol)
    shape = ir.FunctionType(HALF_WORD, [ADDRESS, _EXCEPTION, *map(context.get_value_type, parameters)])
    written = ir.Function(library.create_ir_module(symbol), shape, symbol)
    written.attributes.add("noinline" if function in outlined_helpers else "alwaysinline")
    builder = ir.IRBuilder(written.append_basic_block())
    context.call_conv.init_call_helper(builder)
    body = Statements(context, builder, function, widened)
    for name, type, code in zip(function.__code__.co_varnames, parameters, written.args[2:], strict=False):
        body.variables.write(name, Value(type, code))
    with context.push_code_library(library):
        body.write([*statements_of(function), ast.Return(ast.Constant(0) if result else None)])
    body.variables.join(body.returns)
    value = body.variables.read(RESULT)
    code = body.operations.cast(value, result := result or value.type)
    builder.store(code, builder.bitcast(written.args[0], code.type.as_pointer()))
    builder.ret(HALF_WORD(0))
    library.add_ir_module(written.module)
    library.finalize()
    return Compiled(symbol, result, library)


def declare_helper(function: Callable[..., Any]) -> None:
    versions: dict[tuple[Any, ...], Compiled] = {}

    def typer(*given: Any) -> Any:
        if len(given) != function.__code__.co_argcount:
            return None
        if given not in versions:
            versions[given] = compile_function(function, given, None)
        return versions[given].result(*given)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        symbol, result, library = versions[signature.args]
        context.active_code_library.add_linking_library(library)
        place = cgutils.alloca_once(builder, context.get_value_type(result))
        places = builder.bitcast(place, ADDRESS), builder.function.args[1]
        call_external(builder, symbol, HALF_WORD, *places, *values)
        return builder.load(place)

    declare_emitted(function, typer, emit)
