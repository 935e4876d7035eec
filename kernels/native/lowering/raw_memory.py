"""Operations on runs of bytes: the C library's, atomics, and two that use vector registers."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from pelton.kernels.native import primitives
from pelton.kernels.native.lowering.registry import (
    BIT,
    BYTE,
    HALF_WORD,
    WORD,
    PointerType,
    Reference,
    as_address,
    call_external,
    load,
    lowers,
    moved,
    resized,
    store,
)
from pelton.kernels.native.machine import host_features
from pelton.kernels.native.memory import U8

# mypy: allow-subclassing-any, allow-untyped-decorators

_VOID = ir.VoidType()
_LANES = 8


def _gives(result: Any) -> Callable[..., Any]:
    """A typer for arguments that are each a pointer or an integer."""
    return lambda *arguments: result(*[a if isinstance(a, Reference) else types.int64 for a in arguments])


def _transfer(name: str) -> Callable[..., None]:
    def emit(builder: Any, signature: Any, target: Any, source: Any, count: Any) -> None:
        places = as_address(builder, target), as_address(builder, source)
        call_external(builder, f"llvm.{name}.p0.p0.i64", _VOID, *places, count, BIT(0))

    return emit


lowers(primitives.copy_bytes, _gives(types.none))(_transfer("memcpy"))
lowers(primitives.move_bytes, _gives(types.none))(_transfer("memmove"))


@lowers(primitives.fill_bytes, _gives(types.none))
def _fill_bytes(builder: Any, signature: Any, target: Any, byte: Any, count: Any) -> None:
    values = as_address(builder, target), builder.trunc(byte, BYTE), count, BIT(0)
    call_external(builder, "llvm.memset.p0.i64", _VOID, *values)


@lowers(primitives.compare_bytes, _gives(types.int64))
def _compare_bytes(builder: Any, signature: Any, left: Any, right: Any, count: Any) -> Any:
    order = call_external(
        builder, "memcmp", HALF_WORD, as_address(builder, left), as_address(builder, right), count
    )
    return builder.sext(order, WORD)


@lowers(primitives.prefetch, _gives(types.none))
def _prefetch(builder: Any, signature: Any, target: Any) -> None:
    for_reading, keep_close, as_data = HALF_WORD(0), HALF_WORD(3), HALF_WORD(1)
    call_external(
        builder, "llvm.prefetch.p0", _VOID, as_address(builder, target), for_reading, keep_close, as_data
    )


def _atomic(operation: str | None) -> Callable[..., Any]:
    """With no `operation`, a compare-and-swap."""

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


lowers(primitives.atomic_exchange, _gives(types.int64))(_atomic("xchg"))
lowers(primitives.atomic_or, _gives(types.int64))(_atomic("or"))
lowers(primitives.atomic_add, _gives(types.int64))(_atomic("add"))
lowers(primitives.atomic_minimum, _gives(types.int64))(_atomic("min"))
lowers(primitives.atomic_replace, _gives(types.int64))(_atomic(None))


@infer_global(primitives.stack_bytes)
class StackBytes(AbstractTemplate):
    prefer_literal = True

    def generic(self, arguments: Any, keywords: Any) -> Any:
        return PointerType(U8)(*arguments) if isinstance(arguments[0], types.IntegerLiteral) else None


@lower_builtin(primitives.stack_bytes, types.IntegerLiteral)
def _stack_bytes(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    with builder.goto_entry_block():
        return builder.alloca(BYTE, WORD(signature.args[0].literal_value))


def _splat(builder: Any, value: Any, lanes: int) -> Any:
    shape = ir.VectorType(value.type, lanes)
    first = builder.insert_element(shape(None), value, HALF_WORD(0))
    return builder.shuffle_vector(first, first, ir.VectorType(HALF_WORD, lanes)(None))


@lowers(primitives.match_mask, _gives(types.int64))
def _match_mask(builder: Any, signature: Any, source: Any, byte: Any) -> Any:
    wanted = _splat(builder, builder.trunc(byte, BYTE), 32)
    equal = builder.icmp_unsigned("==", load(builder, source, wanted.type), wanted)
    return builder.zext(builder.bitcast(equal, HALF_WORD), WORD)


@lowers(primitives.unpack_groups, _gives(types.none))
def _unpack_groups(builder: Any, signature: Any, source: Any, bits: Any, groups: Any, target: Any) -> None:
    """Each lane picks the two 32-bit words that hold its value, and shifts them into place."""
    lanes = ir.VectorType(HALF_WORD, _LANES)
    starts = builder.mul(_splat(builder, builder.trunc(bits, HALF_WORD), _LANES), lanes(list(range(_LANES))))
    low_words = builder.lshr(starts, lanes(5))
    high_words = builder.and_(builder.add(low_words, lanes(1)), lanes(_LANES - 1))
    shifts = builder.and_(starts, lanes(31))
    ones = builder.trunc(builder.sub(builder.shl(WORD(1), bits), WORD(1)), HALF_WORD)
    mask = _splat(builder, ones, _LANES)
    with cgutils.for_range(builder, groups) as loop:
        words = load(builder, moved(builder, source, builder.mul(loop.index, bits)), lanes)
        halves = _permuted(builder, words, high_words), _permuted(builder, words, low_words)
        values = call_external(builder, "llvm.fshr.v8i32", lanes, *halves, shifts)
        place = moved(builder, target, builder.mul(loop.index, WORD(4 * _LANES)))
        store(builder, place, builder.and_(values, mask))


def _permuted(builder: Any, words: Any, picks: Any) -> Any:
    if "+avx2" in host_features():
        return call_external(builder, "llvm.x86.avx2.permd", words.type, words, picks)
    result = words.type(None)
    for lane in map(HALF_WORD, range(_LANES)):
        word = builder.extract_element(words, builder.extract_element(picks, lane))
        result = builder.insert_element(result, word, lane)
    return result
