"""Operations whose code depends on the target.

Lowering emits a call of such an operation, so what the front end makes is the same for every target. The
target's own form is linked in and inlined when the kernel is optimized.
"""

from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir

from pelton.kernels.compiler.lowering.registry import call_external
from pelton.kernels.compiler.target import Target

Emit = Callable[..., Any]

_forms: dict[str, tuple[Any, Emit]] = {}


def by_target(result: Any, *parameters: Any) -> Callable[[Emit], Emit]:
    """Declare an emitter of a builder, a target and values of these types. Callers leave out the target."""

    def declare(emit: Emit) -> Emit:
        name = f"form.{emit.__module__}.{emit.__name__}"
        _forms[name] = ir.FunctionType(result, parameters), emit
        return lambda builder, *values: call_external(builder, name, result, *values)

    return declare


def forms_module(target: Target, called: Iterable[str]) -> Any:
    """A module with the target's form of each operation that is among the `called` functions."""
    module = ir.Module()
    for name in filter(_forms.__contains__, called):
        shape, emit = _forms[name]
        function = ir.Function(module, shape, name)
        function.attributes.add("alwaysinline")
        builder = ir.IRBuilder(function.append_basic_block())
        builder.ret(emit(builder, target, *function.args))
    return module
