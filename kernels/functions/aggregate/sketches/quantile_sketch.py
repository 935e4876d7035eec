"""Approximate quantiles, from a histogram that coarsens itself.

A value's bucket is its `float_key` without the lowest `shift` bits, and `shift` is the least that leaves
at most _MOST_BUCKETS in use. So buckets are as narrow as the values' spread allows, in relative terms. The
content is the shift, and then the buckets, ascending. Each knows the range of its own values, so a value that
most rows share stays exact.

Unlike a t-digest, it depends only on the values, so neither the order of rows nor that of merges changes
an answer.
"""

import math
from functools import partial
from typing import Self

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import I64, U8, Record, Text
from pelton.kernels.compiler.primitives import (
    address,
    c_math,
    choose,
    copy_bytes,
    leading_zeros,
    make_text,
    move_bytes,
    wrapping_add,
    wrapping_subtract,
)
from pelton.kernels.declarations.scalar import call, native
from pelton.kernels.functions.aggregate.declare import aggregate, aggregate_call, aggregate_macro
from pelton.kernels.functions.aggregate.growing import (
    Growing,
    Room,
    first_not_below,
    reserve,
    resize,
    size_of,
    words_of,
)
from pelton.kernels.functions.aggregate.ranks.fractions import FRACTIONS, for_each_fraction
from pelton.kernels.functions.scalar.casts.numbers import to_double, whole_float_to_wide
from pelton.kernels.functions.scalar.constants import integer
from pelton.kernels.vectors.comparing import float_key, float_of_key
from pelton.planner import types
from pelton.planner.logical.catalog import Parameter, Wildcard
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.types import BLOB, DOUBLE

_MOST_BUCKETS = 512
_SHIFT_BYTES = 8
_INTEGERS = (types.SMALLINT, types.INTEGER, types.BIGINT, types.HUGEINT)
_TIMES = (types.DATE, *types.IN_NANOSECONDS, *types.IN_MICROSECONDS)
_TYPES: tuple[Parameter, ...] = (*_INTEGERS, Wildcard.DECIMAL, DOUBLE, *_TIMES)


class Bucket(Record):
    """One bucket of the histogram. `least` and `greatest` are the `float_key`s of its extreme values."""

    least: int
    greatest: int
    count: int


_BUCKET_BYTES = Bucket.size


@aggregate()
class QuantileSketch(Growing):
    growth = f"{_BUCKET_BYTES} for each distinct value, up to {_MOST_BUCKETS * _BUCKET_BYTES // 1024} KiB"

    def update(self, room: Room, value: float) -> bool:
        if not math.isfinite(value):
            return True
        key, count, words = float_key(value), _bucket_count(size_of(self)), words_of(self)
        shift = words[0] if count else 0
        place = _place_of(words, count, key, shift)
        if place < count and (_buckets(words) + place).least >> shift == key >> shift:
            _include(_buckets(words) + place, key, key, 1)
            return True
        if not reserve(self, room, _SHIFT_BYTES + _BUCKET_BYTES * (count + 1)):
            return False
        words_of(self)[0], added = shift, _buckets(words_of(self)) + place
        move_bytes(added + 1, added, _BUCKET_BYTES * (count - place))
        added.least, added.greatest, added.count = key, key, 1
        _settle(self, count + 1)
        return True

    def merge(self, room: Room, other: Self) -> bool:
        ours, theirs = _bucket_count(size_of(self)), _bucket_count(size_of(other))
        if theirs == 0:
            return True
        if not reserve(self, room, _SHIFT_BYTES + _BUCKET_BYTES * (ours + theirs)):
            return False
        words = words_of(self)
        words[0] = max(words[0] if ours else 0, words_of(other)[0] & 63)
        _interleave(_buckets(words), ours, _buckets(words_of(other)), theirs)
        _settle(self, _join_neighbours(words, ours + theirs) if ours else theirs)
        return True

    def finalize(self) -> tuple[Text, bool]:
        return make_text(U8(words_of(self)), size_of(self)), size_of(self) > 0


@aggregate_macro(
    "approx_quantile",
    *[(type, share) for type in _TYPES for share in FRACTIONS],
    examples={"approx_quantile(x, 0.5) FROM (VALUES (1), (3), (20)) t(x)": 3},
    constants=(1,),
)
def approx_quantile(value: Expr, share: Literal) -> Expr:
    """The value that this share of the finite values lie below. With up to 512 distinct values, it is between
    the two that are nearest in rank. With more, it is within 3.2% of that if the greatest magnitude is under
    1,000 times the least but zero (100 times, with both signs), and within 6.3% under 10⁹ times (10⁴ times).
    Values of one sign within a factor of 2 are placed to 1/127 of their range."""
    return for_each_fraction(share, partial(_estimate, value), least=0)


def _estimate(value: Expr, share: Literal) -> Expr:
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
    """Round an estimate to an integer within bounds, beyond which the double of the largest may lie."""
    whole, fits = whole_float_to_wide(c_math("llvm.rint.f64", estimate))
    if fits and least <= whole <= greatest:
        return whole
    return least if estimate < 0 else greatest


@native()
def _quantile(sketch: Text, share: float) -> float:
    """Estimate a quantile from a sketch. The kth of n values stands at (k + ½) / n, as in DuckDB."""
    buckets, count, rows = _buckets(I64(sketch.data)), _bucket_count(len(sketch)), 0
    for index in range(count):
        rows = wrapping_add(rows, (buckets + index).count)
    if rows <= 0:
        return 0.0
    position = min(max(share * rows - 0.5, 0.0), rows - 1.0)
    rank = int(position)
    return _between(_ranked(buckets, count, rank), _ranked(buckets, count, rank + 1), position - rank)


@helper
def _ranked(buckets: Bucket, count: int, rank: int) -> float:
    """Estimate the value of a rank, taking each bucket's values to be evenly spread."""
    for index in range(count):
        bucket = buckets + index
        if rank < bucket.count:
            return _between(
                float_of_key(bucket.least), float_of_key(bucket.greatest), rank / max(bucket.count - 1, 1)
            )
        rank = wrapping_subtract(rank, bucket.count)
    return float_of_key((buckets + (count - 1)).greatest)


@helper
def _between(low: float, high: float, share: float) -> float:
    return min(max(low * (1 - share) + high * share, low), high)


@helper
def _bucket_count(size: int) -> int:
    return max(size - _SHIFT_BYTES, 0) // _BUCKET_BYTES


@helper
def _buckets(words: I64) -> Bucket:
    return Bucket(words + 1)


@helper
def _place_of(words: I64, count: int, key: int, shift: int) -> int:
    """Where a key's bucket is or belongs. Where all buckets are in use, that takes no search."""
    if shift:
        middle = count >> 1
        guess = wrapping_add(middle, (key >> shift) - ((_buckets(words) + middle).least >> shift))
        if 0 <= guess < count and (_buckets(words) + guess).least >> shift == key >> shift:
            return guess
    return first_not_below(words + 1, _BUCKET_BYTES // 8, count, key >> shift << shift)


@helper
def _include(bucket: Bucket, least: int, greatest: int, count: int) -> None:
    bucket.least, bucket.greatest = min(bucket.least, least), max(bucket.greatest, greatest)
    bucket.count = wrapping_add(bucket.count, count)


@helper
def _interleave(buckets: Bucket, count: int, others: Bucket, other_count: int) -> None:
    """Merge two sorted arrays of buckets into the first, from the back, so that no spare room is needed."""
    while count > 0 and other_count > 0:
        ours, theirs = buckets + (count - 1), others + (other_count - 1)
        is_ours = ours.least > theirs.least
        copy_bytes(
            buckets + (count + other_count - 1),
            choose(is_ours, address(ours), address(theirs)),
            _BUCKET_BYTES,
        )
        count, other_count = count - is_ours, other_count - 1 + is_ours
    copy_bytes(buckets, others, _BUCKET_BYTES * other_count)


@helper
def _join_neighbours(words: I64, count: int) -> int:
    """Join the neighbouring buckets that the shift makes one. Returns how many are left."""
    buckets, shift, last = _buckets(words), words[0], 0
    for index in range(1, count):
        bucket = buckets + index
        if bucket.least >> shift == (buckets + last).least >> shift:
            _include(buckets + last, bucket.least, bucket.greatest, bucket.count)
        else:
            last += 1
            move_bytes(buckets + last, bucket, _BUCKET_BYTES)
    return last + 1


@helper
def _settle(state: Growing, count: int) -> None:
    """Coarsen until the buckets are few enough, each time as far as it takes for two to join."""
    words = words_of(state)
    while count > _MOST_BUCKETS and words[0] < 63:
        shift, buckets = 63, _buckets(words)
        for index in range(1, count):
            shift = min(shift, 64 - leading_zeros((buckets + index).least ^ (buckets + (index - 1)).least))
        words[0] = max(shift, words[0] + 1)
        count = _join_neighbours(words, count)
    resize(state, _SHIFT_BYTES + _BUCKET_BYTES * count)
