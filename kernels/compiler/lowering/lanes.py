"""Operations in vector registers, for loops that LLVM wouldn't vectorize by itself."""

# mypy: allow-untyped-decorators

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from pelton.kernels.compiler import primitives
from pelton.kernels.compiler.lowering.forms import by_target
from pelton.kernels.compiler.lowering.raw_memory import gives
from pelton.kernels.compiler.lowering.registry import (
    BYTE,
    HALF_WORD,
    WORD,
    call_external,
    load,
    lowers,
    moved,
    store,
)
from pelton.kernels.compiler.target import Target

BYTES = ir.VectorType(BYTE, 32)
_LANES = 8
_GROUP = ir.VectorType(HALF_WORD, _LANES)
_NO_PICK = 0xFF
# For each byte of flags, how many set ones come before each set one.
_PICKS = bytearray(
    (flags % (1 << lane)).bit_count() if flags >> lane & 1 else _NO_PICK
    for flags in range(256)
    for lane in range(_LANES)
)
# For each byte of flags, the set ones, and then zeros.
_SET_LANES = bytearray(
    b"".join(
        bytes(lane for lane in range(_LANES) if flags >> lane & 1).ljust(_LANES, b"\0")
        for flags in range(256)
    )
)


def splat(builder: Any, value: Any, lanes: int) -> Any:
    shape = ir.VectorType(value.type, lanes)
    first = builder.insert_element(shape(None), value, HALF_WORD(0))
    return builder.shuffle_vector(first, first, ir.VectorType(HALF_WORD, lanes)(None))


def halves_of(builder: Any, vector: Any) -> list[Any]:
    half = vector.type.count // 2
    return [builder.shuffle_vector(vector, vector, _lanes_from(first, half)) for first in (0, half)]


def joined(builder: Any, low: Any, high: Any) -> Any:
    return builder.shuffle_vector(low, high, _lanes_from(0, 2 * low.type.count))


def _lanes_from(first: int, count: int) -> Any:
    return ir.VectorType(HALF_WORD, count)(list(range(first, first + count)))


def _byte_mask(comparison: str) -> Callable[..., Any]:
    # This serves NEON too, which has no one instruction for a mask. LLVM combines several comparisons in
    # vectors before it makes one, as it couldn't with a form of ours.
    def emit(builder: Any, signature: Any, source: Any, byte: Any) -> Any:
        wanted = splat(builder, builder.trunc(byte, BYTE), BYTES.count)
        holds = builder.icmp_signed(comparison, load(builder, source, wanted.type), wanted)
        return builder.zext(builder.bitcast(holds, HALF_WORD), WORD)

    return emit


lowers(primitives.match_mask, gives(types.int64))(_byte_mask("=="))
lowers(primitives.below_mask, gives(types.int64))(_byte_mask("<"))


@lowers(primitives.unpack_groups, gives(types.none))
def _unpack_groups(builder: Any, signature: Any, source: Any, bits: Any, groups: Any, target: Any) -> None:
    """Unpack eight values at a time. Each lane picks the two 32-bit words that hold its value, and shifts."""
    lanes = _GROUP
    starts = builder.mul(_group_of(builder, bits), lanes(list(range(_LANES))))
    low_words = builder.lshr(starts, lanes(5))
    high_words = builder.and_(builder.add(low_words, lanes(1)), lanes(_LANES - 1))
    shifts = builder.and_(starts, lanes(31))
    ones = builder.trunc(builder.sub(builder.shl(WORD(1), bits), WORD(1)), HALF_WORD)
    mask = splat(builder, ones, _LANES)
    with cgutils.for_range(builder, groups) as loop:
        words = load(builder, moved(builder, source, builder.mul(loop.index, bits)), lanes)
        halves = _permuted(builder, words, high_words), _permuted(builder, words, low_words)
        values = call_external(builder, "llvm.fshr.v8i32", lanes, *halves, shifts)
        place = moved(builder, target, builder.mul(loop.index, WORD(4 * _LANES)))
        store(builder, place, builder.and_(values, mask))


def _group_of(builder: Any, number: Any) -> Any:
    return splat(builder, builder.trunc(number, HALF_WORD), _LANES)


@lowers(primitives.fill_group, gives(types.none))
def _fill_group(builder: Any, signature: Any, target: Any, value: Any) -> None:
    store(builder, target, _group_of(builder, value))


def _entry(builder: Any, table: bytearray, flags: Any) -> Any:
    content = ir.ArrayType(BYTE, len(table))(table)
    stored = cgutils.global_constant(builder, builder.module.get_unique_name("table"), content)
    entry = moved(builder, builder.bitcast(stored, BYTE.as_pointer()), builder.mul(flags, WORD(_LANES)))
    return builder.sext(load(builder, entry, ir.VectorType(BYTE, _LANES)), _GROUP)


@lowers(primitives.gather_group, gives(types.none))
def _gather_group(
    builder: Any, signature: Any, source: Any, present: Any, first: Any, places: Any, target: Any
) -> None:
    picks = _entry(builder, _SET_LANES, present)
    store(builder, target, _permuted(builder, load(builder, source, _GROUP), picks))
    store(builder, places, builder.add(picks, _group_of(builder, first)))


@lowers(primitives.spread_group, gives(types.none))
def _spread_group(builder: Any, signature: Any, source: Any, present: Any, filler: Any, target: Any) -> None:
    picks = _entry(builder, _PICKS, present)
    values = _permuted(builder, load(builder, source, _GROUP), builder.and_(picks, _GROUP(_LANES - 1)))
    is_absent = builder.icmp_signed("<", picks, _GROUP(0))
    store(builder, target, builder.select(is_absent, _group_of(builder, filler), values))


@lowers(primitives.beyond_mask, gives(types.int64))
def _beyond_mask(builder: Any, signature: Any, source: Any, limit: Any) -> Any:
    beyond = builder.icmp_unsigned(">=", load(builder, source, _GROUP), _group_of(builder, limit))
    return builder.zext(builder.bitcast(beyond, BYTE), WORD)


@by_target(_GROUP, _GROUP, _GROUP)
def _permuted(builder: Any, target: Target, words: Any, picks: Any) -> Any:
    if target.has_avx2:
        return call_external(builder, "llvm.x86.avx2.permd", words.type, words, picks)
    if target.has_neon:  # LLVM would copy the words to the stack once for each lane.
        places = builder.add(builder.mul(picks, _GROUP(0x04040404)), _GROUP(0x03020100))
        table, halves = (halves_of(builder, builder.bitcast(each, BYTES)) for each in (words, places))
        found = [
            call_external(builder, "llvm.aarch64.neon.tbl2.v16i8", own.type, *table, own) for own in halves
        ]
        return builder.bitcast(joined(builder, *found), _GROUP)
    result = words.type(None)
    for lane in map(HALF_WORD, range(_LANES)):
        word = builder.extract_element(words, builder.extract_element(picks, lane))
        result = builder.insert_element(result, word, lane)
    return result
