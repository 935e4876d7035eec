"""Reading a file at an offset, by the C library's descriptor of it."""

# mypy: allow-untyped-decorators
from typing import Any

from numba import types

from pelton.kernels.compiler import primitives
from pelton.kernels.compiler.lowering.forms import by_target
from pelton.kernels.compiler.lowering.registry import (
    ADDRESS,
    HALF_WORD,
    WORD,
    as_address,
    call_external,
    lowers,
    moved,
    store,
)
from pelton.kernels.compiler.target import Target

# Windows counts in 32 bits, and macOS refuses a count that passes INT_MAX.
_MOST_BYTES = 1 << 30
# Windows's OVERLAPPED is four words, of which the third is the offset.
_OVERLAPPED_WORDS, _OFFSET_WORD = 4, 2


@lowers(
    primitives.c_read_at,
    lambda descriptor, place, count, offset: types.int64(types.int64, place, types.int64, types.int64),
)
def _c_read_at(builder: Any, signature: Any, descriptor: Any, place: Any, count: Any, offset: Any) -> Any:
    count = call_external(builder, "llvm.umin.i64", WORD, count, WORD(_MOST_BYTES))
    return _read(builder, builder.trunc(descriptor, HALF_WORD), as_address(builder, place), count, offset)


@by_target(WORD, HALF_WORD, ADDRESS, WORD, WORD)
def _read(builder: Any, target: Target, descriptor: Any, place: Any, count: Any, offset: Any) -> Any:
    if target.system.is_posix:
        return call_external(builder, "pread", WORD, descriptor, place, count, offset)
    overlapped = builder.bitcast(builder.alloca(WORD, _OVERLAPPED_WORDS), ADDRESS)
    for word in range(_OVERLAPPED_WORDS):
        store(builder, moved(builder, overlapped, 8 * word), offset if word == _OFFSET_WORD else WORD(0))
    handle, done = call_external(builder, "_get_osfhandle", ADDRESS, descriptor), builder.alloca(HALF_WORD)
    values = handle, place, builder.trunc(count, HALF_WORD), done, overlapped
    has_read = builder.icmp_unsigned(
        "!=", call_external(builder, "ReadFile", HALF_WORD, *values), HALF_WORD(0)
    )
    return builder.select(has_read, builder.zext(builder.load(done), WORD), WORD(-1))
