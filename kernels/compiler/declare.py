"""Decorators that mark functions for compilation without importing Numba."""

import struct
from collections.abc import Callable
from typing import Any, TypeVar

from pelton.kernels.compiler import store
from pelton.kernels.compiler.helpers import outlined_helpers, pending_helpers
from pelton.kernels.compiler.memory import AnyPointer

Function = TypeVar("Function", bound=Callable[..., Any])


def helper(function: Function) -> Function:
    """Let kernels call `function`. It is specialised for its argument types, and inlined."""
    pending_helpers.append(function)
    return function


def outlined(function: Function) -> Function:
    """A helper that is called and not inlined, for a long one that a kernel may use in many places."""
    outlined_helpers.add(function)
    return helper(function)


class Kernel:
    """Compiled code that Python calls with integers and addresses. It never allocates or raises."""

    def __init__(self, source: str, parameter_count: int) -> None:
        self.source = source
        self._pack = struct.Struct(f"{parameter_count}q").pack

    def __call__(self, *arguments: int) -> int:
        return store.current.get()[self.source](self._pack(*arguments))


class LibraryKernel(Kernel):
    """A kernel that is written by hand. Declare one with `@kernel`."""

    def __init__(self, function: Callable[..., int | None]) -> None:
        source = f"from {function.__module__} import {function.__name__} as kernel\n"
        self._parameter_count = function.__code__.co_argcount
        super().__init__(source, self._parameter_count)
        self.__wrapped__ = function
        self._variants: dict[tuple[AnyPointer, ...], Kernel] = {}

    def of(self, *pointers: AnyPointer) -> Kernel:
        """The kernel with these classes for its type variables, in order of first use."""
        if pointers not in self._variants:
            names = "".join(f"{pointer.__name__}, " for pointer in pointers)
            source = f"{self.source}from {pointers[0].__module__} import ({names})\nTYPES = ({names})\n"
            self._variants[pointers] = Kernel(source, self._parameter_count)
        return self._variants[pointers]


kernel = LibraryKernel
