"""Reads 32 bytes of a Snappy stream at once. LLVM would widen each of them to 64 bits."""

# mypy: allow-untyped-decorators

from functools import partial
from typing import Any

from llvmlite import ir
from numba import types

from pelton.kernels.compiler import primitives
from pelton.kernels.compiler.lowering.raw_memory import gives
from pelton.kernels.compiler.lowering.registry import BYTE, HALF_WORD, load, lowers, moved, store

_BYTES = ir.VectorType(BYTE, 32)
# The tags of literals of one to four bytes.
_LITERALS = 0, 4, 8, 12
# What a pair's two tags add up to, less any bits of the offset, where that has one byte and two.
_NEAR_SUM, _FAR_SUM = 13, 26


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
    for half in 0, 16:  # All at once would take 512-bit registers, which slow some CPUs down.
        picks = [byte for lane in range(half, half + 16) for byte in (lane, lane + 32)]
        woven = builder.shuffle_vector(low, high, ir.VectorType(HALF_WORD, 32)(picks))
        store(builder, moved(builder, offsets, 2 * half), woven)
