"""The histogram of a quantile sketch: a shift, and then buckets, ascending.

A value's bucket is its `float_key` without the lowest `shift` bits, and `shift` is the least that leaves
at most MOST_BUCKETS in use. So buckets are as narrow as the values' spread allows, in relative terms. Each
knows the range of its own values, so a value that most rows share stays exact.
"""

from pelton.kernels.compiler.declare import helper, outlined
from pelton.kernels.compiler.memory import I64, U16, U32, Record
from pelton.kernels.compiler.primitives import (
    address,
    choose,
    copy_bytes,
    fill_bytes,
    leading_zeros,
    shift_right,
    stack_bytes,
    wrapping_add,
    wrapping_multiply,
)
from pelton.kernels.functions.aggregate.growing import first_not_below
from pelton.kernels.values.selection import is_less, sort_in_place

MOST_BUCKETS, MOST_KEYS_AT_ONCE = 512, 1024
SHIFT_BYTES = 8
_SLOTS_PER_BUCKET = 8
_GOLDEN_RATIO = 0x9E3779B97F4A7C15 - (1 << 64)


class Bucket(Record):
    """One bucket of the histogram. `least` and `greatest` are the `float_key`s of its extreme values."""

    least: int
    greatest: int
    count: int


BUCKET_BYTES = Bucket.size
_KEYS_BYTES, _SLOTS_BYTES = 8 * MOST_KEYS_AT_ONCE, 2 * _SLOTS_PER_BUCKET * MOST_BUCKETS
_NEW_BYTES = BUCKET_BYTES * MOST_KEYS_AT_ONCE
_UNITED_BYTES = SHIFT_BYTES + BUCKET_BYTES * MOST_BUCKETS + _NEW_BYTES


@helper
def bytes_for(count: int) -> int:
    return SHIFT_BYTES + BUCKET_BYTES * count


@helper
def bucket_count(size: int) -> int:
    """A histogram from a damaged file may have too many."""
    return min(max(size - SHIFT_BYTES, 0) // BUCKET_BYTES, MOST_BUCKETS)


@helper
def buckets_of(words: I64) -> Bucket:
    return Bucket(words + 1)


@outlined
def with_keys(words: I64, count: int, keys: I64, key_count: int) -> int:
    """Count some keys in, and return how many buckets there are then. The keys may lie where those go."""
    strays = I64(stack_bytes(_KEYS_BYTES))
    stray_count = _count_known(words, count, keys, key_count, strays)
    if stray_count == 0:
        return count
    sort_in_place(strays, stray_count, is_less, 0)
    new = Bucket(stack_bytes(_NEW_BYTES))
    for at in range(stray_count):
        (new + at).least, (new + at).greatest, (new + at).count = strays[at], strays[at], 1
    return with_buckets(words, count, new, stray_count)


@outlined
def with_buckets(words: I64, count: int, others: Bucket, other_count: int) -> int:
    """Take in ascending buckets that are no coarser, and return how many there are then."""
    united = I64(stack_bytes(_UNITED_BYTES))
    united[0] = words[0]
    _interleave(buckets_of(united), buckets_of(words), count, others, other_count)
    count = _join_neighbours(united, count + other_count)
    if count > MOST_BUCKETS:
        united[0] = _least_shift(buckets_of(united), count)
        count = min(_join_neighbours(united, count), MOST_BUCKETS)
    copy_bytes(words, united, bytes_for(count))
    return count


@helper
def _count_known(words: I64, count: int, keys: I64, key_count: int, strays: I64) -> int:
    """Count keys into their buckets. List those of the others, and of a few whose buckets share a slot."""
    if count == 0:
        copy_bytes(strays, keys, 8 * key_count)
        return key_count
    buckets, shift, slots, stray_count = buckets_of(words), words[0], U16(stack_bytes(_SLOTS_BYTES)), 0
    is_hashed = _SLOTS_PER_BUCKET * key_count > count
    spare_bits = leading_zeros(_SLOTS_PER_BUCKET * count - 1)
    if is_hashed:
        fill_bytes(slots, 0, 2 << 64 - spare_bits)
        for at in range(count):
            slots[_slot_of((buckets + at).least >> shift, spare_bits)] = at
    for at in range(key_count):
        key = keys[at]
        if is_hashed:
            bucket = buckets + slots[_slot_of(key >> shift, spare_bits)]
        else:
            bucket = buckets + first_not_below(words + 1, BUCKET_BYTES // 8, count - 1, key >> shift << shift)
        if bucket.least >> shift == key >> shift:
            bucket.least, bucket.greatest = min(bucket.least, key), max(bucket.greatest, key)
            bucket.count = wrapping_add(bucket.count, 1)
        else:
            strays[stray_count], stray_count = key, stray_count + 1
    return stray_count


@helper
def _slot_of(number: int, spare_bits: int) -> int:
    # The low bits of a round number's key are all zero, so they are mixed with the high ones first.
    return shift_right(wrapping_multiply(number ^ shift_right(number, 32), _GOLDEN_RATIO), spare_bits)


@helper
def _interleave(target: Bucket, ours: Bucket, count: int, theirs: Bucket, other_count: int) -> None:
    left = right = 0
    while left < count and right < other_count:
        is_ours = (ours + left).least <= (theirs + right).least
        copy_bytes(
            target + (left + right),
            choose(is_ours, address(ours + left), address(theirs + right)),
            BUCKET_BYTES,
        )
        left, right = left + is_ours, right + 1 - is_ours
    copy_bytes(target + (left + right), ours + left, BUCKET_BYTES * (count - left))
    copy_bytes(target + (count + right), theirs + right, BUCKET_BYTES * (other_count - right))


@helper
def _join_neighbours(words: I64, count: int) -> int:
    """Join the neighbouring buckets that the shift makes one, without a branch. Returns how many are left."""
    buckets, shift, last = buckets_of(words), words[0], 0
    least, greatest, rows = buckets.least, buckets.greatest, buckets.count
    for at in range(1, count):
        bucket = buckets + at
        is_same = bucket.least >> shift == least >> shift
        least = choose(is_same, least, bucket.least)
        greatest = max(greatest, bucket.greatest)
        rows = wrapping_add(choose(is_same, rows, 0), bucket.count)
        last += 1 - is_same
        (buckets + last).least, (buckets + last).greatest, (buckets + last).count = least, greatest, rows
    return last + 1


@helper
def _least_shift(buckets: Bucket, count: int) -> int:
    """The least that leaves few enough buckets. Two neighbours join once it passes the bits that differ."""
    joins, shift = U32(stack_bytes(4 * 65)), 0
    fill_bytes(joins, 0, 4 * 65)
    for at in range(1, count):
        joins[64 - leading_zeros((buckets + at).least ^ (buckets + (at - 1)).least)] += 1
    while count > MOST_BUCKETS and shift < 63:
        shift += 1
        count -= joins[shift]
    return shift
