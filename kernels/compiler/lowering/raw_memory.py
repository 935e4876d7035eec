"""Operations on runs of bytes: the C library's, and atomics."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from pelton.kernels.compiler import primitives
from pelton.kernels.compiler.lowering.registry import (
    BIT,
    BYTE,
    HALF_WORD,
    WORD,
    PointerType,
    Reference,
    as_address,
    call_external,
    lowers,
    resized,
)
from pelton.kernels.compiler.memory import U8

# mypy: allow-subclassing-any, allow-untyped-decorators

_VOID = ir.VoidType()


def gives(result: Any) -> Callable[..., Any]:
    """A typer for arguments that are each a pointer or an integer."""
    return lambda *arguments: result(*[a if isinstance(a, Reference) else types.int64 for a in arguments])


def _transfer(name: str) -> Callable[..., None]:
    def emit(builder: Any, signature: Any, target: Any, source: Any, count: Any) -> None:
        places = as_address(builder, target), as_address(builder, source)
        call_external(builder, f"llvm.{name}.p0.p0.i64", _VOID, *places, count, BIT(0))

    return emit


lowers(primitives.copy_bytes, gives(types.none))(_transfer("memcpy"))
lowers(primitives.move_bytes, gives(types.none))(_transfer("memmove"))


@lowers(primitives.fill_bytes, gives(types.none))
def _fill_bytes(builder: Any, signature: Any, target: Any, byte: Any, count: Any) -> None:
    values = as_address(builder, target), builder.trunc(byte, BYTE), count, BIT(0)
    call_external(builder, "llvm.memset.p0.i64", _VOID, *values)


@lowers(primitives.compare_bytes, gives(types.int64))
def _compare_bytes(builder: Any, signature: Any, left: Any, right: Any, count: Any) -> Any:
    order = call_external(
        builder, "memcmp", HALF_WORD, as_address(builder, left), as_address(builder, right), count
    )
    return builder.sext(order, WORD)


@lowers(primitives.prefetch, gives(types.none))
def _prefetch(builder: Any, signature: Any, target: Any) -> None:
    for_reading, keep_close, as_data = HALF_WORD(0), HALF_WORD(3), HALF_WORD(1)
    call_external(
        builder, "llvm.prefetch.p0", _VOID, as_address(builder, target), for_reading, keep_close, as_data
    )


def _atomic(operation: str | None) -> Callable[..., Any]:
    """An emitter of the atomic `operation`, or of a compare-and-swap if that is None."""

    def emit(builder: Any, signature: Any, target: Any, *values: Any) -> Any:
        storage = signature.args[0].storage
        shape = ir.IntType(storage.width * 8)
        operands = builder.bitcast(target, shape.as_pointer()), *(builder.trunc(v, shape) for v in values)
        if operation:
            before = builder.atomic_rmw(operation, *operands, "acq_rel")
        else:
            before = builder.extract_value(builder.cmpxchg(*operands, "acq_rel", "acquire"), 0)
        return resized(builder, before, WORD, signed=storage.signed)

    return emit


lowers(primitives.atomic_exchange, gives(types.int64))(_atomic("xchg"))
lowers(primitives.atomic_or, gives(types.int64))(_atomic("or"))
lowers(primitives.atomic_add, gives(types.int64))(_atomic("add"))
lowers(primitives.atomic_minimum, gives(types.int64))(_atomic("min"))
lowers(primitives.atomic_replace, gives(types.int64))(_atomic(None))


@infer_global(primitives.stack_bytes)
class StackBytes(AbstractTemplate):
    prefer_literal = True

    def generic(self, arguments: Any, keywords: Any) -> Any:
        return PointerType(U8)(*arguments) if isinstance(arguments[0], types.IntegerLiteral) else None


@lower_builtin(primitives.stack_bytes, types.IntegerLiteral)
def _stack_bytes(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    with builder.goto_entry_block():
        return builder.alloca(BYTE, WORD(signature.args[0].literal_value))
