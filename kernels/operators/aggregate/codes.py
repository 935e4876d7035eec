"""Finds groups by codes, so that a key which a batch repeats is packed, hashed and compared about once.

A code is a row number in a dictionary, or in a join's build side, whose columns all share it. An integer key
with a narrow range in the batch is its own code, less the least.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import I64, U8, U32, Bools, Pointer
from pelton.kernels.compiler.primitives import choose, fill_bytes, is_below, unlikely, wrapping_subtract
from pelton.kernels.keys.packing import hash_word
from pelton.kernels.vectors.buffers import allocate, zeroed
from pelton.kernels.vectors.vector import BATCH_ROWS, AnyVector, Selection, Vector, resolved, storage
from pelton.planner.types import BIGINT_MAX

Codes = TypeVar("Codes", bound=Pointer[int])

_RECENT_CODES = 1 << 14
# Looking among recent codes pays only for keys as wide as this, and if it spares a good share of the rows.
_WIDE_KEY_BYTES, _LEAST_ROWS, _USEFUL_SHARE = 16, 4096, 0.7
_BATCHES_BETWEEN_RETRIES = 16
_FREQUENT, _COUNTERS = 8, 4


class Repeats(NamedTuple):
    """Rows that between them have every key, and for each row, which of those has its own."""

    firsts: Selection
    places: Selection

    def spread(self, groups: Selection) -> Selection:
        """Every row's group, from those of the `firsts`."""
        return Selection(self.places.gather(4, groups.data), self.places.rows)

    def counts(self) -> int:
        """How many rows each of the `firsts` stands for, as 64-bit integers."""
        counts = zeroed(8 * _COUNTERS * self.firsts.rows)
        _count_places(self.places.data, self.places.rows, self.firsts.rows, counts)
        return counts


def code_sizes(columns: Sequence[AnyVector]) -> dict[Selection, int]:
    """The codes of some columns, each with the size of its dictionary. Empty unless all have codes."""
    sizes = {}
    for column in columns:
        values, codes = resolved(column)
        if codes is None:
            return {}
        sizes[codes] = values.rows
    return sizes


def frequent_repeats(sizes: dict[Selection, int], rows: int) -> Repeats | None:
    possible = math.prod(sizes.values())
    return _among_all(sizes, possible, rows) if _FREQUENT * possible <= rows else None


class RepeatFinder:
    def __init__(self) -> None:
        self._resting = self._resting_from_ranges = 0

    def __call__(self, keys: Sequence[AnyVector], rows: int) -> Repeats | None:
        """Find the rows that repeat a key. None unless all keys have codes that are likely to repeat."""
        if not (sizes := code_sizes(keys)):
            return self._by_ranges(keys, rows)
        width = sum(key.encoded()[0].type.width for key in keys)
        possible = math.prod(sizes.values())
        if 2 * possible <= rows:
            return _among_all(sizes, possible, rows)
        self._resting -= 1
        if self._resting > 0 or width < _WIDE_KEY_BYTES or rows < _LEAST_ROWS or possible >= 1 << 63:
            return None
        repeats = _among_recent(sizes, rows)
        self._resting = _BATCHES_BETWEEN_RETRIES * (repeats.firsts.rows > _USEFUL_SHARE * rows)
        return repeats

    def _by_ranges(self, keys: Sequence[AnyVector], rows: int) -> Repeats | None:
        self._resting_from_ranges -= 1
        if self._resting_from_ranges > 0 or rows < _LEAST_ROWS:
            return None
        sizes: dict[Selection, int] = {}
        for key in keys:
            sizes |= code_sizes([key]) or _range_codes(key.flat(), rows // _FREQUENT)
            if not 0 < _FREQUENT * math.prod(sizes.values()) <= rows:
                self._resting_from_ranges = _BATCHES_BETWEEN_RETRIES * (2 * rows > BATCH_ROWS)
                return None
        return frequent_repeats(sizes, rows)


def _range_codes(key: Vector, most: int) -> dict[Selection, int]:
    """Codes for a key whose values lie within `most` of each other, or else a size of 0."""
    pointer, codes = storage(key.type), Selection(allocate(4 * key.rows), key.rows)
    if pointer is not Bools and pointer.register != "integer":
        return {codes: 0}
    coding = _code_by_range.of(U8 if pointer is Bools else pointer)
    return {codes: coding(key.data, key.validity(), key.rows, most, codes.data)}


def _among_all(sizes: dict[Selection, int], possible: int, rows: int) -> Repeats:
    first, *others = sizes
    combined, firsts, places = first.data, allocate(4 * possible), allocate(4 * rows)
    for codes in others:
        _combine.of(U32)(combined, sizes[codes], codes.data, rows, places)
        combined = places
    count = _number_codes(combined, rows, zeroed(4 * possible), firsts, places)
    return Repeats(Selection(firsts, count), Selection(places, rows))


def _among_recent(sizes: dict[Selection, int], rows: int) -> Repeats:
    combined, firsts, places = zeroed(8 * rows), allocate(4 * rows), allocate(4 * rows)
    for codes, size in sizes.items():
        _combine.of(I64)(combined, size, codes.data, rows, combined)
    count = _number_recent_codes(combined, rows, allocate(16 * _RECENT_CODES), firsts, places)
    return Repeats(Selection(firsts, count), Selection(places, rows))


@kernel
def _combine(codes: Codes, size: int, next_codes: U32, rows: int, combined: Codes) -> None:
    for row in range(rows):
        combined[row] = codes[row] * size + next_codes[row]


@kernel
def _number_codes(codes: U32, rows: int, numbers: U32, firsts: U32, places: U32) -> int:
    """Number the codes as they come. `numbers` starts as zeros, and gets each code's place plus one."""
    count = 0
    for row in range(rows):
        code = codes[row]
        if unlikely(numbers[code] == 0):
            firsts[count] = row
            count += 1
            numbers[code] = count
        places[row] = numbers[code] - 1
    return count


@kernel
def _number_recent_codes(codes: I64, rows: int, recent: I64, firsts: U32, places: U32) -> int:
    """Number codes by a small cache. A code whose slot another has taken counts as new again."""
    fill_bytes(recent, -1, 16 * _RECENT_CODES)
    count = 0
    for row in range(rows):
        code = codes[row]
        slot = recent + 2 * (hash_word(code) & _RECENT_CODES - 1)
        is_new = slot[0] != code
        firsts[count] = row
        places[row] = slot[1] = choose(is_new, count, slot[1])
        slot[0] = code
        count += int(is_new)
    return count


@kernel
def _count_places(places: U32, rows: int, count: int, counts: I64) -> None:
    """Rows take turns among several counters, so that a run of one place doesn't wait on its own stores."""
    for row in range(rows):
        counts[(row & _COUNTERS - 1) * count + places[row]] += 1
    for place in range(count):
        for counter in range(1, _COUNTERS):
            counts[place] += counts[counter * count + place]


@kernel
def _code_by_range(values: Codes, valid: Bools, rows: int, most: int, codes: U32) -> int:
    """Code each value by its distance from the least, with NULL last, and return the number of codes."""
    least, greatest, has_null = BIGINT_MAX, -BIGINT_MAX - 1, False
    for row in range(rows):
        least = min(least, choose(valid[row], values[row], BIGINT_MAX))
        greatest = max(greatest, choose(valid[row], values[row], -BIGINT_MAX - 1))
        has_null |= not valid[row]
    last = wrapping_subtract(greatest, least)
    if not is_below(last, most):
        return 0
    for row in range(rows):
        codes[row] = choose(valid[row], wrapping_subtract(values[row], least), last + 1)
    return last + 1 + has_null
