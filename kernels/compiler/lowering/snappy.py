"""Reads 32 bytes of a Snappy stream at once. LLVM would widen each of them to 64 bits."""

# mypy: allow-untyped-decorators

from functools import partial
from typing import Any

from llvmlite import ir
from numba import types

from pelton.kernels.compiler import primitives
from pelton.kernels.compiler.lowering.forms import by_target
from pelton.kernels.compiler.lowering.lanes import BYTES, halves_of, joined
from pelton.kernels.compiler.lowering.raw_memory import gives
from pelton.kernels.compiler.lowering.registry import (
    HALF_WORD,
    call_external,
    load,
    lowers,
    moved,
    store,
)
from pelton.kernels.compiler.target import Target

_HALF = 16
# The tags of literals of one to four bytes.
_LITERALS = 0, 4, 8, 12
# What a pair's two tags add up to, less any bits of the offset, where that has one byte and two.
_NEAR_SUM, _FAR_SUM = 13, 26
_LONGEST_SHORT_LITERAL = 60


@lowers(primitives.survey_pairs, gives(types.none))
def _survey_pairs(builder: Any, signature: Any, source: Any, sizes: Any, offsets: Any) -> None:
    equal, above = (partial(builder.icmp_unsigned, comparison) for comparison in ("==", ">"))
    literal, *following = (load(builder, moved(builder, source, at), BYTES) for at in range(8))

    def after_literal(distance: int) -> Any:
        chosen = following[distance]
        for longer, tag in enumerate(_LITERALS[1:], 1):
            chosen = builder.select(equal(literal, BYTES(tag)), following[distance + longer], chosen)
        return chosen

    copy, low, high = map(after_literal, (1, 2, 3))
    is_near = equal(builder.add(builder.and_(copy, BYTES(31)), literal), BYTES(_NEAR_SUM))
    is_far = equal(builder.add(copy, literal), BYTES(_FAR_SUM))
    high = builder.select(is_near, builder.lshr(copy, BYTES(5)), high)
    is_short = equal(builder.and_(literal, BYTES(_LITERALS[-1])), literal)
    is_clear = builder.or_(above(high, BYTES(0)), above(low, BYTES(7)))
    is_pair = builder.and_(builder.and_(is_short, is_clear), builder.or_(is_near, is_far))
    size = builder.add(builder.lshr(literal, BYTES(2)), builder.select(is_near, BYTES(4), BYTES(5)))
    store(builder, sizes, builder.select(is_pair, size, BYTES(0)))
    _store_offsets(builder, offsets, low, high)


@lowers(primitives.survey_elements, gives(types.none))
def _survey_elements(
    builder: Any, signature: Any, source: Any, sizes: Any, lengths: Any, offsets: Any
) -> None:
    equal, below = (partial(builder.icmp_unsigned, comparison) for comparison in ("==", "<"))
    tag, low, high = (load(builder, moved(builder, source, at), BYTES) for at in range(3))
    kind, upper, zero = builder.and_(tag, BYTES(3)), builder.lshr(tag, BYTES(2)), BYTES(0)
    is_literal, is_near = equal(kind, zero), equal(kind, BYTES(1))
    near_length = builder.add(builder.and_(upper, BYTES(7)), BYTES(4))
    length = builder.select(is_near, near_length, builder.add(upper, BYTES(1)))
    high = builder.select(is_near, builder.lshr(tag, BYTES(5)), high)
    is_odd_copy = builder.or_(equal(kind, BYTES(3)), builder.and_(equal(high, zero), below(low, length)))
    is_rare = builder.select(is_literal, below(BYTES(_LONGEST_SHORT_LITERAL), length), is_odd_copy)
    size = builder.add(builder.select(is_literal, length, kind), BYTES(1))
    store(builder, sizes, builder.select(is_rare, zero, size))
    store(builder, lengths, length)
    _store_offsets(builder, offsets, *(builder.select(is_literal, zero, byte) for byte in (low, high)))


@lowers(primitives.hop_twice, gives(types.none))
def _hop_twice(builder: Any, signature: Any, sizes: Any, doubled: Any) -> None:
    below, zero = partial(builder.icmp_unsigned, "<"), BYTES(0)
    first, further = (load(builder, moved(builder, sizes, at), BYTES) for at in (0, _HALF))
    places = builder.add(first, BYTES([lane % _HALF for lane in range(32)]))
    picks = builder.and_(places, BYTES(_HALF - 1))
    near, far = (_picked_in_halves(builder, each, picks) for each in (first, further))
    second = builder.select(below(places, BYTES(_HALF)), near, far)
    # Where the first size is 0, it is the second too.
    is_known = builder.and_(below(places, BYTES(2 * _HALF)), below(zero, second))
    store(builder, doubled, builder.select(is_known, builder.add(first, second), zero))


@by_target(BYTES, BYTES, BYTES)
def _picked_in_halves(builder: Any, target: Target, values: Any, picks: Any) -> Any:
    if target.has_avx2:
        return call_external(builder, "llvm.x86.avx2.pshuf.b", BYTES, values, picks)
    pairs = zip(halves_of(builder, values), halves_of(builder, picks), strict=True)
    return joined(builder, *(_picked(builder, target, table, own) for table, own in pairs))


def _picked(builder: Any, target: Target, table: Any, picks: Any) -> Any:
    if target.has_neon:  # LLVM would load each byte from the stack.
        return call_external(builder, "llvm.aarch64.neon.tbl1.v16i8", table.type, table, picks)
    # LLVM makes one table look-up of this, where an x86 CPU has that.
    result = table.type(None)
    for lane in map(HALF_WORD, range(_HALF)):
        picked = builder.extract_element(table, builder.extract_element(picks, lane))
        result = builder.insert_element(result, picked, lane)
    return result


def _store_offsets(builder: Any, offsets: Any, low: Any, high: Any) -> None:
    for half in 0, 16:  # All at once would take 512-bit registers, which slow some CPUs down.
        picks = [byte for lane in range(half, half + 16) for byte in (lane, lane + 32)]
        woven = builder.shuffle_vector(low, high, ir.VectorType(HALF_WORD, 32)(picks))
        store(builder, moved(builder, offsets, 2 * half), woven)
