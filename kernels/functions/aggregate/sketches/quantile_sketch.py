"""Approximate quantiles, from the histogram of `buckets.py`.

Unlike a t-digest, it depends only on the values, so neither the order of rows nor that of merges changes
an answer.

Buckets take in many values far faster than one at a time. So new values' keys wait behind them, and the word
of the shift also has how many do, and how many more may. None waits once a state is merged or finalized.
"""

import math
from functools import partial
from typing import Any, Self

from pelton.kernels.compiler.declare import helper, outlined
from pelton.kernels.compiler.memory import I64, U8, Text
from pelton.kernels.compiler.primitives import (
    c_math,
    copy_bytes,
    leading_zeros,
    make_text,
    wrapping_add,
    wrapping_subtract,
)
from pelton.kernels.declarations.scalar import call, native
from pelton.kernels.functions.aggregate.declare import aggregate, aggregate_call, aggregate_macro
from pelton.kernels.functions.aggregate.growing import Growing, Room, reserve, resize, size_of, words_of
from pelton.kernels.functions.aggregate.ranks.fractions import FRACTIONS, for_each_fraction
from pelton.kernels.functions.aggregate.sketches.buckets import (
    BUCKET_BYTES,
    MOST_BUCKETS,
    MOST_KEYS_AT_ONCE,
    SHIFT_BYTES,
    Bucket,
    bucket_count,
    buckets_of,
    bytes_for,
    with_buckets,
    with_keys,
)
from pelton.kernels.functions.scalar.casts.numbers import to_double, whole_float_to_wide
from pelton.kernels.functions.scalar.constants import integer
from pelton.kernels.vectors.comparing import float_key, float_of_key
from pelton.planner import types
from pelton.planner.logical.catalog import Parameter, Wildcard
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.types import BLOB, DOUBLE

_ONE_WAITING, _ONE_SPARE = 1 << 8, 1 << 32
# A state of few buckets grows no further than _SMALL_BYTES to let keys wait.
_FIRST_BYTES, _SMALL_BYTES, _MOST_BYTES = 64, 512, 16 << 10
_INTEGERS = (types.SMALLINT, types.INTEGER, types.BIGINT, types.HUGEINT)
_TIMES = (types.DATE, *types.IN_NANOSECONDS, *types.IN_MICROSECONDS)
_TYPES: tuple[Parameter, ...] = (*_INTEGERS, Wildcard.DECIMAL, DOUBLE, *_TIMES)


@aggregate()
class QuantileSketch(Growing):
    growth = f"{BUCKET_BYTES} for each distinct value, up to {_MOST_BYTES // 1024} KiB"
    rearranges = appends = True

    def update(self, room: Room, value: float) -> bool:
        if not math.isfinite(value):
            return True
        if (size_of(self) == 0 or words_of(self)[0] < _ONE_SPARE) and not _make_spare(self, room):
            return False
        words, size = words_of(self), max(size_of(self), SHIFT_BYTES)
        words[size >> 3] = float_key(value)
        words[0] += _ONE_WAITING - _ONE_SPARE
        resize(self, size + 8)
        return True

    def merge(self, room: Room, other: Self) -> bool:
        if size_of(other) == 0:
            return True
        ours, waiting = _settled(self), _waiting(other)
        theirs = bucket_count(size_of(other) - 8 * waiting)
        if not reserve(self, room, bytes_for(min(ours + theirs + waiting, MOST_BUCKETS))):
            return False
        words, others = words_of(self), words_of(other)
        words[0] = max(words[0] if ours else 0, others[0] & 63)
        if ours == 0:
            copy_bytes(buckets_of(words), buckets_of(others), BUCKET_BYTES * theirs)
            ours = theirs
        elif theirs:
            ours = with_buckets(words, ours, buckets_of(others), theirs)
        resize(self, bytes_for(with_keys(words, ours, I64(buckets_of(others) + theirs), waiting)))
        return True

    def finalize(self) -> tuple[Text, bool]:
        count = _settled(self)
        return make_text(U8(words_of(self)), size_of(self)), count > 0


@helper
def _waiting(state: Any) -> int:
    """How many keys wait in a state that isn't empty."""
    claimed = (words_of(state)[0] & _ONE_SPARE - 1) // _ONE_WAITING
    return min(claimed, MOST_KEYS_AT_ONCE, (size_of(state) - SHIFT_BYTES) >> 3)


@helper
def _settled(state: Any) -> int:
    """Count the waiting keys into a state's buckets, and return how many of those it has."""
    if size_of(state) == 0:
        return 0
    words, waiting = words_of(state), _waiting(state)
    count = bucket_count(size_of(state) - 8 * waiting)
    words[0] &= 63
    if waiting:
        count = with_keys(words, count, I64(buckets_of(words) + count), waiting)
        resize(state, bytes_for(count))
    return count


@outlined
def _make_spare(state: Any, room: Room) -> bool:
    """Let some keys wait: only as many as could all be given buckets, since `finalize` has no room."""
    count = _settled(state)
    wanted = 1 << 64 - leading_zeros(bytes_for(count + (count >> 1) + 1) - 1)
    wanted = max(wanted, _FIRST_BYTES, min(2 * state.capacity, _SMALL_BYTES))
    if not reserve(state, room, min(wanted, _MOST_BYTES)):
        return False
    spare = min((state.capacity - bytes_for(count)) >> 3, MOST_KEYS_AT_ONCE)
    if bucket_count(state.capacity) < MOST_BUCKETS:
        spare = bucket_count(state.capacity) - count
    words_of(state)[0] = (words_of(state)[0] if count else 0) + spare * _ONE_SPARE
    return True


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
    buckets, count, rows = buckets_of(I64(sketch.data)), bucket_count(len(sketch)), 0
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
