"""Counting distinct values approximately, with HyperLogLog and Ertl's estimator (arXiv:1702.01284).

The content is one word, the index bits, and then either of:

    hashes      up to _MOST_HASHES signed words, ascending
    registers   a byte for each value of a hash's top bits: the most leading zeros after them, plus one

It depends only on the set of values, so neither the order of rows nor that of merges changes the count.
"""

import math
from typing import Self

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import I64, U8
from pelton.kernels.compiler.primitives import (
    copy_bytes,
    fill_bytes,
    leading_zeros,
    move_bytes,
    shift_right,
    stack_bytes,
)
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
from pelton.kernels.functions.aggregate.stable_hash import stable_hash
from pelton.planner.logical.catalog import Wildcard
from pelton.planner.logical.expressions import Expr
from pelton.planner.types import BIGINT

_INDEX_BITS = 12
_REGISTERS = 1 << _INDEX_BITS
_DENSE_BYTES = 8 + _REGISTERS
_MOST_HASHES = 128
_HASH_LIST_BYTES = 8 * _MOST_HASHES
# Powers of a half are summed as integers of this many binary places, which vectorizes.
_PLACES = 48
_SCALE = _REGISTERS * _REGISTERS / (2 * math.log(2))


@aggregate(empty=0, ignores_duplicates=True)
class DistinctSketch(Growing):
    growth = f"8 for each distinct value up to {_MOST_HASHES}, and then {_REGISTERS // 1024} KiB"

    def update(self, room: Room, hash: int) -> bool:
        return _add(self, room, hash)

    def merge(self, room: Room, other: Self) -> bool:
        size, theirs = size_of(other), words_of(other)
        if size != _DENSE_BYTES:
            is_done = True
            for word in range(1, size >> 3):
                is_done = is_done and _add(self, room, theirs[word])
            return is_done
        if size_of(self) != _DENSE_BYTES and not _make_dense(self, room):
            return False
        registers, others = U8(words_of(self) + 1), U8(theirs + 1)
        for index in range(_REGISTERS):
            registers[index] = max(registers[index], others[index])
        return True

    def finalize(self) -> tuple[int, bool]:
        if size_of(self) != _DENSE_BYTES:
            return _hash_count(self), True
        return max(int(_estimate(U8(words_of(self) + 1)) + 0.5), _MOST_HASHES + 1), True


@aggregate_macro(
    "approx_count_distinct",
    (Wildcard.ANY,),
    examples={"approx_count_distinct(x) FROM (VALUES ('a'), ('b'), ('a'), (NULL)) t(x)": 2},
)
def approx_count_distinct(value: Expr) -> Expr:
    """The number of distinct values: exact up to 128, and beyond with a standard error of 1.6%, so that 997
    counts in 1,000 are within 5%."""
    return aggregate_call("approx_count_distinct", DistinctSketch, [stable_hash(value)], BIGINT)


@helper
def _hash_count(state: Growing) -> int:
    return max((size_of(state) >> 3) - 1, 0)


@helper
def _add(state: Growing, room: Room, hash: int) -> bool:
    if size_of(state) != _DENSE_BYTES:
        count = _hash_count(state)
        place = first_not_below(words_of(state) + 1, 1, count, hash)
        if place < count and words_of(state)[1 + place] == hash:
            return True
        if count < _MOST_HASHES:
            return _insert(state, room, count, place, hash)
        if not _make_dense(state, room):
            return False
    _observe(U8(words_of(state) + 1), hash)
    return True


@helper
def _insert(state: Growing, room: Room, count: int, place: int, hash: int) -> bool:
    if not reserve(state, room, 8 * (count + 2)):
        return False
    words = words_of(state)
    move_bytes(words + (place + 2), words + (place + 1), 8 * (count - place))
    words[0], words[place + 1] = _INDEX_BITS, hash
    resize(state, 8 * (count + 2))
    return True


@helper
def _make_dense(state: Growing, room: Room) -> bool:
    if not reserve(state, room, _DENSE_BYTES):
        return False
    words, count, hashes = words_of(state), _hash_count(state), I64(stack_bytes(_HASH_LIST_BYTES))
    copy_bytes(hashes, words + 1, 8 * count)
    words[0] = _INDEX_BITS
    fill_bytes(words + 1, 0, _REGISTERS)
    for index in range(count):
        _observe(U8(words + 1), hashes[index])
    resize(state, _DENSE_BYTES)
    return True


@helper
def _observe(registers: U8, hash: int) -> None:
    index = shift_right(hash, 64 - _INDEX_BITS)
    registers[index] = max(registers[index], leading_zeros(hash << _INDEX_BITS | 1 << _INDEX_BITS - 1) + 1)


@helper
def _estimate(registers: U8) -> float:
    halves = empty = 0
    for index in range(_REGISTERS):
        halves += shift_right(1 << _PLACES, min(registers[index], _PLACES))
        empty += registers[index] == 0
    # An empty register counts as this series in place of 1, which removes the bias of small counts.
    power = series = empty / _REGISTERS
    for term in range(32):
        power *= power
        series += power * (1 << term)
    return _SCALE / ((halves - (empty << _PLACES)) / (1 << _PLACES) + _REGISTERS * series)
