"""Reads 32 bytes of a Snappy stream at once. LLVM would widen each of them to 64 bits."""

# mypy: allow-untyped-decorators

from functools import partial
from typing import Any

from llvmlite import ir
from numba import types

from pelton.kernels.compiler import primitives
from pelton.kernels.compiler.lowering.forms import by_target
from pelton.kernels.compiler.lowering.raw_memory import gives
from pelton.kernels.compiler.lowering.registry import (
    BYTE,
    HALF_WORD,
    call_external,
    load,
    lowers,
    moved,
    store,
)
from pelton.kernels.compiler.target import Target

_BYTES, _HALF = ir.VectorType(BYTE, 32), 16
# The tags of literals of one to four bytes.
_LITERALS = 0, 4, 8, 12
# What a pair's two tags add up to, less any bits of the offset, where that has one byte and two.
_NEAR_SUM, _FAR_SUM = 13, 26
_LONGEST_SHORT_LITERAL = 60


@lowers(primitives.survey_pairs, gives(types.none))
def _survey_pairs(builder: Any, signature: Any, source: Any, sizes: Any, offsets: Any) -> None:
    equal, above = (partial(builder.icmp_unsigned, comparison) for comparison in ("==", ">"))
    literal, *following = (load(builder, moved(builder, source, at), _BYTES) for at in range(8))

    def after_literal(distance: int) -> Any:
        chosen = following[distance]
        for longer, tag in enumerate(_LITERALS[1:], 1):
            chosen = builder.select(equal(literal, _BYTES(tag)), following[distance + longer], chosen)
        return chosen

    copy, low, high = map(after_literal, (1, 2, 3))
    is_near = equal(builder.add(builder.and_(copy, _BYTES(31)), literal), _BYTES(_NEAR_SUM))
    is_far = equal(builder.add(copy, literal), _BYTES(_FAR_SUM))
    high = builder.select(is_near, builder.lshr(copy, _BYTES(5)), high)
    is_short = equal(builder.and_(literal, _BYTES(_LITERALS[-1])), literal)
    is_clear = builder.or_(above(high, _BYTES(0)), above(low, _BYTES(7)))
    is_pair = builder.and_(builder.and_(is_short, is_clear), builder.or_(is_near, is_far))
    size = builder.add(builder.lshr(literal, _BYTES(2)), builder.select(is_near, _BYTES(4), _BYTES(5)))
    store(builder, sizes, builder.select(is_pair, size, _BYTES(0)))
    _store_offsets(builder, offsets, low, high)


@lowers(primitives.survey_elements, gives(types.none))
def _survey_elements(
    builder: Any, signature: Any, source: Any, sizes: Any, lengths: Any, offsets: Any
) -> None:
    equal, below = (partial(builder.icmp_unsigned, comparison) for comparison in ("==", "<"))
    tag, low, high = (load(builder, moved(builder, source, at), _BYTES) for at in range(3))
    kind, upper, zero = builder.and_(tag, _BYTES(3)), builder.lshr(tag, _BYTES(2)), _BYTES(0)
    is_literal, is_near = equal(kind, zero), equal(kind, _BYTES(1))
    near_length = builder.add(builder.and_(upper, _BYTES(7)), _BYTES(4))
    length = builder.select(is_near, near_length, builder.add(upper, _BYTES(1)))
    high = builder.select(is_near, builder.lshr(tag, _BYTES(5)), high)
    is_odd_copy = builder.or_(equal(kind, _BYTES(3)), builder.and_(equal(high, zero), below(low, length)))
    is_rare = builder.select(is_literal, below(_BYTES(_LONGEST_SHORT_LITERAL), length), is_odd_copy)
    size = builder.add(builder.select(is_literal, length, kind), _BYTES(1))
    store(builder, sizes, builder.select(is_rare, zero, size))
    store(builder, lengths, length)
    _store_offsets(builder, offsets, *(builder.select(is_literal, zero, byte) for byte in (low, high)))


@lowers(primitives.hop_twice, gives(types.none))
def _hop_twice(builder: Any, signature: Any, sizes: Any, doubled: Any) -> None:
    below, zero = partial(builder.icmp_unsigned, "<"), _BYTES(0)
    first, further = (load(builder, moved(builder, sizes, at), _BYTES) for at in (0, _HALF))
    places = builder.add(first, _BYTES([lane % _HALF for lane in range(32)]))
    picks = builder.and_(places, _BYTES(_HALF - 1))
    near, far = (_picked_in_halves(builder, each, picks) for each in (first, further))
    second = builder.select(below(places, _BYTES(_HALF)), near, far)
    # Where the first size is 0, it is the second too.
    is_known = builder.and_(below(places, _BYTES(2 * _HALF)), below(zero, second))
    store(builder, doubled, builder.select(is_known, builder.add(first, second), zero))


@by_target(_BYTES, _BYTES, _BYTES)
def _picked_in_halves(builder: Any, target: Target, values: Any, picks: Any) -> Any:
    if target.has_avx2:
        return call_external(builder, "llvm.x86.avx2.pshuf.b", _BYTES, values, picks)
    # LLVM makes one table look-up of each half, where the CPU has that.
    halves = []
    for first in 0, _HALF:
        lanes = ir.VectorType(HALF_WORD, _HALF)(list(range(first, first + _HALF)))
        table, own = (builder.shuffle_vector(each, each, lanes) for each in (values, picks))
        half = table.type(None)
        for lane in map(HALF_WORD, range(_HALF)):
            picked = builder.extract_element(table, builder.extract_element(own, lane))
            half = builder.insert_element(half, picked, lane)
        halves.append(half)
    return builder.shuffle_vector(*halves, ir.VectorType(HALF_WORD, 32)(list(range(32))))


def _store_offsets(builder: Any, offsets: Any, low: Any, high: Any) -> None:
    for half in 0, 16:  # All at once would take 512-bit registers, which slow some CPUs down.
        picks = [byte for lane in range(half, half + 16) for byte in (lane, lane + 32)]
        woven = builder.shuffle_vector(low, high, ir.VectorType(HALF_WORD, 32)(picks))
        store(builder, moved(builder, offsets, 2 * half), woven)
