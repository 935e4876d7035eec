"""What Numba knows while it compiles a kernel: numbers, tuples, ranges, `math`, and our own declarations.

Its usual contexts first import all that it knows of NumPy, and then try that on every operator.
"""

# mypy: allow-subclassing-any

from collections import defaultdict
from collections.abc import Callable
from functools import cache
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import callconv, errors, typing
from numba.core.codegen import JITCodeLibrary, JITCPUCodegen
from numba.core.cpu import CPUContext
from numba.core.imputils import builtin_registry
from numba.core.typing import builtins as typed_builtins  # noqa: F401
from numba.core.typing import mathdecl, templates
from numba.cpython import builtins, iterators, mathimpl, numbers, rangeobj, tupleobj  # noqa: F401
from numba.extending import models, register_model

from pelton.kernels.compiler.lowering.registry import call_external

_DECLARING = ("pelton.", "numba.core.typing.builtins", "numba.core.typing.mathdecl")


class Library(JITCodeLibrary):
    """A code library that keeps one module and notes its callees. It optimizes and loads nothing."""

    def add_llvm_module(self, module: Any) -> None:
        self._final_module.link_in(module)

    def finalize(self) -> None:
        self._finalized = True

    def modules(self) -> list[Any]:
        """The LLVM modules of this library and of all that it calls. They are shared, so link copies."""
        libraries = [self]
        for library in libraries:
            libraries += [new for new in dict.fromkeys(library._linking_libraries) if new not in libraries]
        return [library._final_module for library in libraries]


class _Codegen(JITCPUCodegen):
    _library_class = Library


class _Function(types.Function):
    """Numba's type of a function, with each signature worked out only once."""

    def __init__(self, own: list[Any]) -> None:
        super().__init__(own)
        self._signatures: dict[tuple[Any, ...], Any] = {}

    def get_call_type(self, context: Any, arguments: Any, keywords: Any) -> Any:
        key = *arguments, *dict(keywords).items()
        if key not in self._signatures:
            try:
                self._signatures[key] = super().get_call_type(context, arguments, keywords)
            except errors.TypingError as error:
                self._signatures[key] = str(error)
        if isinstance(found := self._signatures[key], str):
            raise errors.TypingError(found)
        return found


class _Emitted(types.Callable, types.Dummy):
    def __init__(self, function: Any, typer: Callable[..., Any]) -> None:
        super().__init__(f"{function.__name__}_{id(function)}")
        self._function, self._typer = function, typer

    def get_call_type(self, context: Any, arguments: Any, keywords: Any) -> Any:
        return None if keywords else self._typer(*arguments)

    def get_call_signatures(self) -> Any:
        return (), True

    def get_impl_key(self, signature: Any) -> Any:
        return self._function


for _type in (_Function, _Emitted):
    register_model(_type)(models.OpaqueModel)


def _is_wanted(template: Any) -> bool:
    """Whether to load a typing template. Those compiled from Python would need Numba's usual contexts."""
    return any(ancestor.__module__.startswith(_DECLARING) for ancestor in template.__mro__)


class _Typing(typing.BaseContext):
    def __init__(self) -> None:
        super().__init__()
        declared: dict[Any, list[Any]] = defaultdict(list)
        for registry in (templates.builtin_registry, mathdecl.registry):
            for template in filter(_is_wanted, registry.functions):
                self.insert_function(template(self))
            for template in filter(_is_wanted, registry.attributes):
                self.insert_attributes(template(self))
            for value, type in registry.globals:
                if isinstance(type, types.Function):
                    declared[value] += filter(_is_wanted, type.templates)
        for value, own in declared.items():
            if own:
                self.insert_global(value, _Function(own))

    def refresh(self) -> None:
        """Do nothing, since everything is declared before the first compile."""


class _Convention(callconv.CPUCallConv):
    def return_user_exc(self, builder: Any, *arguments: Any, **options: Any) -> None:
        """Raise by calling a missing function, so that a kernel is refused unless LLVM drops the call."""
        call_external(builder, "numba_exception", ir.VoidType())
        super().return_user_exc(builder, *arguments, **options)


class _Target(CPUContext):
    call_conv = property(_Convention)

    def init(self) -> None:
        self.is32bit, self._internal_codegen = False, _Codegen("pelton")
        self.error_model = callconv.create_error_model("numpy", self)

    def refresh(self) -> None:
        self.install_registry(mathimpl.registry)
        self.install_registry(builtin_registry)

    def post_lowering(self, module: Any, library: Any) -> None:
        """Do nothing, since kernels don't link Numba's allocator."""


@cache
def target_context() -> Any:
    context = _Target(_Typing())
    context.refresh()
    return context


def declare_emitted(function: Any, typer: Callable[..., Any], emit: Callable[..., Any]) -> None:
    """Let kernels call `function`, at any time and for them alone. `emit` is a lowering as Numba has them."""
    function._numba_type_ = _Emitted(function, typer)
    target_context().insert_func_defn([(emit, function, (types.VarArg(types.Any),))])
