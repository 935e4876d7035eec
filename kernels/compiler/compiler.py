"""A kernel's source goes in, and object code comes out.

A source defines or imports a function named `kernel`, whose parameters are annotated as ints, pointers or
records. It returns an int, which is 0 if it runs off its end. `TYPES`, if set, fills its type variables.
"""

import inspect
import linecache
from functools import cache
from typing import Any, TypeVar

import numba
from llvmlite import binding as llvm
from numba.core.compiler_lock import global_compiler_lock

from pelton.kernels.compiler import machine
from pelton.kernels.compiler.frontend.functions import compile_function, declare_helper
from pelton.kernels.compiler.frontend.routines import callable_from_kernels
from pelton.kernels.compiler.helpers import pending_helpers
from pelton.kernels.compiler.lowering.access import reference_type
from pelton.kernels.compiler.lowering.forms import forms_module
from pelton.kernels.compiler.routine import Routine
from pelton.kernels.compiler.target import Target, host
from pelton.planner.errors import InternalException

# These run a loop up to a fifth slower if one of its jumps crosses a 32-byte line: Intel's "JCC erratum".
_CPUS_WANTING_ALIGNED_JUMPS = "skylake", "skylake-avx512", "cascadelake", "cooperlake"


@cache
def _target_machine(target: Target) -> Any:
    if target.cpu in _CPUS_WANTING_ALIGNED_JUMPS:
        llvm.set_option("pelton", "-x86-branches-within-32B-boundaries")
    return machine.target_machine(target)


def compile_source(source: str, symbol: str, target: Target) -> bytes:
    """Object code for `target` that defines `symbol`, a C function of one array of the kernel's arguments."""
    with global_compiler_lock:
        code = bytes(_target_machine(target).emit_object(_optimized_module(source, symbol, target)))
    if target == host():
        machine.check_symbols(code)
    return code


def assembly_of(source: str, target: Target) -> str:
    """What `compile_source` makes, as text."""
    with global_compiler_lock:
        return str(_target_machine(target).emit_assembly(_optimized_module(source, "entry", target)))


def _optimized_module(source: str, symbol: str, target: Target) -> Any:
    namespace: dict[str, Any] = {"__name__": "generated"}
    file_name = f"<{symbol}>"
    linecache.cache[file_name] = (len(source), None, source.splitlines(keepends=True), file_name)
    exec(compile(source, file_name, "exec"), namespace)
    while pending_helpers:
        declare_helper(pending_helpers.pop())
    namespace |= {name: callable_from_kernels(r) for name, r in namespace.items() if isinstance(r, Routine)}
    function = inspect.unwrap(namespace["kernel"])
    parameters = _parameter_types(function, namespace.get("TYPES", ()))
    try:
        compiled = compile_function(function, tuple(parameters), numba.int64)
    except numba.NumbaError as error:
        raise InternalException(f"Pelton could not compile one of its kernels:\n{source}") from error
    finally:
        del linecache.cache[file_name]
    module = llvm.parse_assembly(_entry_point(symbol, compiled.symbol, parameters))
    for part in compiled.library.modules():
        module.link_in(part, preserve=True)
    if (forms := forms_module(target, (each.name for each in module.functions))).globals:
        forms.triple, forms.data_layout = module.triple, module.data_layout
        module.link_in(llvm.parse_assembly(str(forms)))
    module.triple, module.data_layout = target.object_triple, str(_target_machine(target).target_data)
    _optimize(module, symbol, target)
    return module


def _parameter_types(function: Any, filling: tuple[type, ...]) -> list[Any]:
    annotations = [parameter.annotation for parameter in inspect.signature(function).parameters.values()]
    variables = dict.fromkeys(annotation for annotation in annotations if isinstance(annotation, TypeVar))
    filled = dict(zip(variables, filling, strict=True))
    return [numba.int64 if a is int else reference_type(filled.get(a, a)) for a in annotations]


def _entry_point(symbol: str, inner: str, parameters: list[Any]) -> str:
    """IR that unpacks the kernel's arguments from one array, which ctypes passes faster than a dozen."""
    shapes = ["i64" if parameter == numba.int64 else "ptr" for parameter in parameters]
    loads = "".join(
        f"  %p{index} = getelementptr i64, ptr %words, i64 {index}\n"
        f"  %a{index} = load {shape}, ptr %p{index}, align 1\n"
        for index, shape in enumerate(shapes)
    )
    arguments = ", ".join(f"{shape} %a{index}" for index, shape in enumerate(shapes))
    return (
        f"declare i32 @{inner}(ptr, ptr, {', '.join(shapes)})\n"
        f"define i64 @{symbol}(ptr %words) {{\n  %result = alloca i64\n  %exception = alloca ptr\n{loads}"
        f"  call i32 @{inner}(ptr %result, ptr %exception, {arguments})\n"
        "  %status = load i64, ptr %result\n  ret i64 %status\n}\n"
    )


def _optimize(module: Any, symbol: str, target: Target) -> None:
    """Optimize what `symbol` reaches and drop the rest."""
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name != symbol and not value.name.startswith("llvm."):
            value.linkage = "internal"
    tuning = llvm.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_vectorization, tuning.slp_vectorization = True, False
    builder = llvm.create_pass_builder(_target_machine(target), tuning)
    passes = builder.getModulePassManager()
    passes.add_strip_dead_prototype_pass()
    passes.run(module, builder)
