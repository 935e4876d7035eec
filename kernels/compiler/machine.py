"""A target as LLVM sees it, and the loading of object code into this process. No Numba."""

import ctypes
import threading
from collections.abc import Callable
from functools import cache
from typing import Any

from llvmlite import binding as llvm

from pelton.kernels.compiler.objects import undefined_symbols
from pelton.kernels.compiler.target import SYSTEM, Target, host
from pelton.planner.errors import InternalException

Native = Callable[..., int]

_loading = threading.Lock()
_loaded: dict[str, Native] = {}


def target_machine(target: Target) -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    llvm.initialize_native_asmparser()
    if target != host():
        llvm.initialize_all_targets()
        llvm.initialize_all_asmprinters()
    backend = llvm.Target.from_triple(target.object_triple)
    # In the large model, code may be loaded at any distance from its constants and from the C library.
    return backend.create_target_machine(target.cpu, target.features, opt=2, codemodel="large", jit=True)


@cache
def _engine() -> Any:
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine(host()))


@cache
def _system_address(symbol: str) -> int | None:
    """Where the system's libraries have what an object calls `symbol`, or None if they lack it."""
    for library in SYSTEM.libraries or [None]:
        if function := getattr(ctypes.CDLL(library), symbol.removeprefix(SYSTEM.symbol_prefix), None):
            return ctypes.cast(function, ctypes.c_void_p).value
    return None


def check_symbols(object_code: bytes) -> None:
    """Refuse an object that would need Numba to load, or would abort the process when loaded.

    Its IR wouldn't show all that it needs, since the back end adds calls of its own.
    """
    for name in undefined_symbols(object_code):
        if _system_address(name) is None:
            raise InternalException(
                f"A kernel refers to {name}, which only Numba provides, or nothing. Can it raise?"
            )


def load(symbol: str, object_code: bytes) -> Native:
    """The function `symbol` of `object_code`. It takes an array of 64-bit words, and releases the GIL."""
    with _loading:
        if symbol not in _loaded:
            engine = _engine()
            for needed in undefined_symbols(object_code) if SYSTEM.libraries else ():
                llvm.add_symbol(needed, _system_address(needed))
            engine.add_object_file(llvm.ObjectFileRef.from_data(object_code))
            engine.finalize_object()
            prototype = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_char_p)
            _loaded[symbol] = prototype(engine.get_function_address(symbol))
        return _loaded[symbol]
