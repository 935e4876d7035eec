"""Compiles the kernels that are written by hand, which it finds by their declarations."""

import importlib
import pkgutil
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import TypeVar, get_args

import pelton.kernels
from pelton.api.connection import Connection
from pelton.kernels.compiler.declare import Kernel, LibraryKernel
from pelton.kernels.compiler.memory import F32, F64, I32, I64, I128, U32, U64, AnyPointer, Bools
from pelton.kernels.compiler.store import store_at

_COMMON_STORAGE: dict[type, list[AnyPointer]] = {
    int: [I32, I64, U32, U64, I128],
    float: [F32, F64],
    bool: [Bools],
}


def warm_library(db: Connection, *, share: slice) -> None:
    store = store_at(db._session.settings.cache_directory)
    for declared in _declared()[share]:
        for kernel in _variants(declared):
            # A generic kernel needn't suit every storage within its bound, and may fail on one in any way.
            with suppress(*[Exception] * (kernel is not declared)):
                store[kernel.source]


def _declared() -> list[LibraryKernel]:
    found: dict[str, LibraryKernel] = {}
    for module in pkgutil.walk_packages(pelton.kernels.__path__, "pelton.kernels."):
        members = vars(importlib.import_module(module.name)).values()
        found |= {each.source: each for each in members if isinstance(each, LibraryKernel)}
    return list(found.values())


def _variants(kernel: LibraryKernel) -> Iterator[Kernel]:
    """Yield the kernel, or else its forms for common types. Those with two variables are left to queries."""
    variables = {each for each in kernel.__wrapped__.__annotations__.values() if isinstance(each, TypeVar)}
    if not variables:
        yield kernel
    elif len(variables) == 1:
        (value,) = get_args(variables.pop().__bound__)
        yield from map(kernel.of, _COMMON_STORAGE.get(value) or chain(*_COMMON_STORAGE.values()))
