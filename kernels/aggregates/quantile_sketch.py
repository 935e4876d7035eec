"""Approximate quantiles, from a histogram that coarsens itself.

A value's bucket is its `float_key` without the lowest `shift` bits, and `shift` is the least that leaves
at most _MOST_BUCKETS in use. So buckets are as narrow as the values' spread allows, in relative terms. The
content is a `Header`, and then each bucket's number and count, ascending.

Unlike a t-digest, it depends only on the values, so neither the order of rows nor that of merges changes
an answer.
"""

import math
from typing import Self

from pelton.kernels.aggregates.declare import AGGREGATES, aggregate, aggregate_call
from pelton.kernels.aggregates.growing import (
    Growing,
    Room,
    first_not_below,
    reserve,
    resize,
    size_of,
    words_of,
)
from pelton.kernels.comparing import float_key
from pelton.kernels.declare import call, macro, native
from pelton.kernels.functions.casts.numbers import to_double, whole_float_to_wide
from pelton.kernels.functions.constants import integer
from pelton.kernels.native.declare import helper
from pelton.kernels.native.memory import I64, U8, Record, Text
from pelton.kernels.native.primitives import (
    bits_float,
    c_math,
    leading_zeros,
    make_text,
    move_bytes,
    shift_right,
    wrapping_add,
)
from pelton.planner import types
from pelton.planner.catalog import Wildcard
from pelton.planner.errors import ProgrammingError
from pelton.planner.expressions import Expr, Literal
from pelton.planner.types import BIGINT_MAX, BLOB, DOUBLE

_MOST_BUCKETS = 512
_BUCKET_BYTES = 16
_INTEGERS = (types.SMALLINT, types.INTEGER, types.BIGINT, types.HUGEINT)
_TIMES = (types.DATE, types.TIMESTAMP, types.TIMESTAMP_NS)


class Header(Record):
    """`least` and `greatest` are keys."""

    shift: int
    least: int
    greatest: int


_HEADER_BYTES = Header.size


@aggregate()
class QuantileSketch(Growing):
    growth = f"{_BUCKET_BYTES} for each distinct value, up to {_MOST_BUCKETS * _BUCKET_BYTES // 1024} KiB"

    def update(self, room: Room, value: float) -> bool:
        if not math.isfinite(value):
            return True
        key, count = float_key(value), _bucket_count(size_of(self))
        bucket = key >> (Header(words_of(self)).shift if count else 0)
        place = first_not_below(_buckets(words_of(self)), 2, count, bucket)
        if place < count and _buckets(words_of(self))[2 * place] == bucket:
            _include(Header(words_of(self)), count, key, key)
            _buckets(words_of(self))[2 * place + 1] += 1
            return True
        if not reserve(self, room, _HEADER_BYTES + _BUCKET_BYTES * (count + 1)):
            return False
        _include(Header(words_of(self)), count, key, key)
        added = _buckets(words_of(self)) + 2 * place
        move_bytes(added + 2, added, _BUCKET_BYTES * (count - place))
        added[0], added[1] = bucket, 1
        _settle(self, count + 1)
        return True

    def merge(self, room: Room, other: Self) -> bool:
        ours, theirs = _bucket_count(size_of(self)), _bucket_count(size_of(other))
        if theirs == 0:
            return True
        if not reserve(self, room, _HEADER_BYTES + _BUCKET_BYTES * (ours + theirs)):
            return False
        words, foreign = words_of(self), Header(words_of(other))
        _include(Header(words), ours, foreign.least, foreign.greatest)
        ours = _coarsen(words, ours, max((foreign.shift & 63) - Header(words).shift, 0))
        finer_by = Header(words).shift - (foreign.shift & 63)
        _interleave(_buckets(words), ours, _buckets(words_of(other)), theirs, finer_by)
        _settle(self, _coarsen(words, ours + theirs, 0))
        return True

    def finalize(self) -> tuple[Text, bool]:
        return make_text(U8(words_of(self)), size_of(self)), size_of(self) > 0


@macro(
    "approx_quantile",
    *[(type, DOUBLE) for type in (*_INTEGERS, Wildcard.DECIMAL, DOUBLE, *_TIMES)],
    examples={"approx_quantile(x, 0.5) FROM (VALUES (1), (3), (20)) t(x)": 3},
    constants=(1,),
    registry=AGGREGATES,
)
def approx_quantile(value: Expr, share: Literal) -> Expr:
    """The value that this share of the finite values lie below. With up to 512 distinct values, it is between
    the two that are nearest in rank. With more, it is within 3.2% of that if the greatest magnitude is under
    1,000 times the least but zero (100 times, with both signs), and within 6.3% under 10⁹ times (10⁴ times).
    Values of
    one sign within a factor of 2 are placed to 1/127 of their range."""
    if not isinstance(share.value, float) or not 0 <= share.value <= 1:
        raise ProgrammingError("The quantile of approx_quantile must be from 0 to 1")
    type = value.type
    raw = value if type is DOUBLE else call(to_double, [value], DOUBLE)
    estimate = call(
        _quantile, [aggregate_call("quantile_sketch", QuantileSketch, [raw], BLOB), share], DOUBLE
    )
    if type is DOUBLE:
        return estimate
    half = 1 << 8 * type.width - 1
    bounds = [integer(bound, types.HUGEINT) for bound in type.bounds or (-half, half - 1)]
    return call(_nearest_within, [estimate, *bounds], type)


@native()
def _nearest_within(estimate: float, least: int, greatest: int) -> int:
    """The double of a type's largest value may lie beyond it."""
    whole, fits = whole_float_to_wide(c_math("llvm.rint.f64", estimate))
    if fits and least <= whole <= greatest:
        return whole
    return least if estimate < 0 else greatest


@native()
def _quantile(sketch: Text, share: float) -> float:
    """The kth of n values stands at (k + ½) / n, as in DuckDB."""
    words, count, rows = I64(sketch.data), _bucket_count(len(sketch)), 0
    for bucket in range(count):
        rows = wrapping_add(rows, _buckets(words)[2 * bucket + 1])
    if rows <= 0:
        return 0.0
    position = min(max(share * rows - 0.5, 0.0), rows - 1.0)
    rank = int(position)
    below, above = _ranked(words, count, rows, rank), _ranked(words, count, rows, rank + 1)
    return _between(below, above, position - rank)


@helper
def _ranked(words: I64, count: int, rows: int, rank: int) -> float:
    """A bucket's values are taken to be evenly spread."""
    header, buckets, before = Header(words), _buckets(words), 0
    shift = header.shift & 63
    for bucket in range(count if 0 < rank < rows - 1 else 0):
        held, first = buckets[2 * bucket + 1], buckets[2 * bucket] << shift
        if rank - before < held:
            low, high = (
                max(first, header.least),
                min(first | shift_right(BIGINT_MAX, 63 - shift), header.greatest),
            )
            return _between(_keyed(low), _keyed(high), (rank - before + 0.5) / held)
        before = wrapping_add(before, held)
    return _keyed(header.greatest if rank else header.least)


@helper
def _between(low: float, high: float, share: float) -> float:
    return min(max(low * (1 - share) + high * share, low), high)


@helper
def _keyed(key: int) -> float:
    return bits_float(key ^ (key >> 63 & BIGINT_MAX))


@helper
def _bucket_count(size: int) -> int:
    return max(size - _HEADER_BYTES, 0) // _BUCKET_BYTES


@helper
def _buckets(words: I64) -> I64:
    return words + _HEADER_BYTES // 8


@helper
def _include(header: Header, count: int, least: int, greatest: int) -> None:
    if count == 0:
        header.shift, header.least, header.greatest = 0, least, greatest
    header.least, header.greatest = min(header.least, least), max(header.greatest, greatest)


@helper
def _interleave(buckets: I64, count: int, others: I64, other_count: int, finer_by: int) -> None:
    """From the back, so that it needs no more room than its result."""
    while other_count:
        target, other = buckets + 2 * (count + other_count - 1), others + 2 * (other_count - 1)
        if count and buckets[2 * count - 2] > other[0] >> finer_by:
            count -= 1
            target[0], target[1] = buckets[2 * count], buckets[2 * count + 1]
        else:
            other_count -= 1
            target[0], target[1] = other[0] >> finer_by, other[1]


@helper
def _coarsen(words: I64, count: int, bits: int) -> int:
    """Drop `bits` more bits, and join the neighbours that are then equal. Returns how many are left."""
    buckets, kept = _buckets(words), 0
    Header(words).shift += bits
    for index in range(count):
        bucket, held = buckets[2 * index] >> bits, buckets[2 * index + 1]
        if kept and buckets[2 * kept - 2] == bucket:
            buckets[2 * kept - 1] = wrapping_add(buckets[2 * kept - 1], held)
        else:
            buckets[2 * kept], buckets[2 * kept + 1] = bucket, held
            kept += 1
    return kept


@helper
def _settle(state: Growing, count: int) -> None:
    """Coarsen until the buckets are few enough, each time as far as it takes for two to join."""
    words = words_of(state)
    while count > _MOST_BUCKETS and Header(words).shift < 63:
        bits, buckets = 63 - Header(words).shift, _buckets(words)
        for index in range(1, count):
            bits = min(bits, 64 - leading_zeros(buckets[2 * index] ^ buckets[2 * index - 2]))
        count = _coarsen(words, count, bits)
    resize(state, _HEADER_BYTES + _BUCKET_BYTES * count)
