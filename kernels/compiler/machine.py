"""This machine as LLVM sees it, and the loading of object code into this process. No Numba."""

import ctypes
import threading
from collections.abc import Callable
from functools import cache
from typing import Any

from llvmlite import binding as llvm

Native = Callable[..., int]

_loading = threading.Lock()
_loaded: dict[str, Native] = {}


@cache
def host_features() -> str:
    try:
        return str(llvm.get_host_cpu_features().flatten())
    except RuntimeError:
        return ""


def host_description() -> str:
    """Everything about this machine that object code depends on."""
    return f"{llvm.get_process_triple()} {llvm.get_host_cpu_name()} {host_features()}"


def target_machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    llvm.initialize_native_asmparser()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    cpu = llvm.get_host_cpu_name()
    return target.create_target_machine(cpu, host_features(), opt=2, codemodel="jitdefault", jit=True)


@cache
def _engine() -> Any:
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())


def load(symbol: str, object_code: bytes) -> Native:
    """The function `symbol` of `object_code`. It takes an array of 64-bit words, and releases the GIL."""
    with _loading:
        if symbol not in _loaded:
            engine = _engine()
            engine.add_object_file(llvm.ObjectFileRef.from_data(object_code))
            engine.finalize_object()
            prototype = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_char_p)
            _loaded[symbol] = prototype(engine.get_function_address(symbol))
        return _loaded[symbol]
