"""Finds groups by codes, so that a key which a batch repeats is packed, hashed and compared about once.

A code is a row number in a dictionary, or in a join's build side, whose columns all share it. An integer key
with a narrow range in the batch is its own code, less the least.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import I64, U32, Bools, Pointer
from pelton.kernels.compiler.primitives import choose, fill_bytes, unlikely, wrapping_add, wrapping_subtract
from pelton.kernels.keys.packing import hash_word
from pelton.kernels.vectors.bounds import bounds_of, integer_storage
from pelton.kernels.vectors.buffers import allocate, zeroed
from pelton.kernels.vectors.vector import BATCH_ROWS, AnyVector, Selection, Vector, resolved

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


class RecentRepeats:
    """Finds rows that repeat a recent wide key, where there are too many combinations of codes to list."""

    def __init__(self) -> None:
        self._resting = 0

    def __call__(self, keys: Sequence[AnyVector], rows: int) -> Repeats | None:
        self._resting -= 1
        if self._resting > 0 or rows < _LEAST_ROWS or not (sizes := code_sizes(keys)):
            return None
        width = sum(key.encoded()[0].type.width for key in keys)
        if width < _WIDE_KEY_BYTES or math.prod(sizes.values()) >= 1 << 63:
            return None
        repeats = _among_recent(sizes, rows)
        self._resting = _BATCHES_BETWEEN_RETRIES * (repeats.firsts.rows > _USEFUL_SHARE * rows)
        return repeats


class FrequentRepeats:
    """Finds the rows that repeat a key, if a batch has few combinations of codes and narrow integers."""

    def __init__(self) -> None:
        self._resting = 0

    def __call__(self, keys: Sequence[AnyVector], rows: int) -> Repeats | None:
        self._resting -= 1
        if self._resting > 0 or rows < _LEAST_ROWS:
            return None
        sizes: dict[Selection, int] = {}
        for key in keys:
            own = code_sizes([key]) or _narrow_codes(key.flat(), rows // _FREQUENT)
            sizes |= own
            if not own or _FREQUENT * math.prod(sizes.values()) > rows:
                self._resting = _BATCHES_BETWEEN_RETRIES * (2 * rows > BATCH_ROWS)
                return None
        return frequent_repeats(sizes, rows)


def _narrow_codes(key: Vector, most: int) -> dict[Selection, int]:
    """Codes for a key whose values lie within `most` of each other, and how many they are."""
    if not integer_storage(key.type):
        return {}
    least, greatest = bounds_of(key) or (0, 0)
    return {range_codes(key, least): greatest - least + 2} if greatest - least < most else {}


def range_codes(key: Vector, least: int) -> Selection:
    """Code NULL as 0, and integers from 1 for `least`."""
    codes, pointer = allocate(4 * key.rows), integer_storage(key.type)
    assert pointer
    _code_by_range.of(pointer)(key.data, key.validity(), key.rows, least, codes)
    return Selection(codes, key.rows)


def combined(parts: Sequence[tuple[Selection, int]]) -> Selection:
    """One code for each combination of several, each of which is given with its dictionary's size."""
    (whole, _), *others = parts
    data = allocate(4 * whole.rows) if others else 0
    for codes, size in others:
        _combine.of(U32)(whole.data, size, codes.data, whole.rows, data)
        whole = Selection(data, whole.rows)
    return whole


def _among_all(sizes: dict[Selection, int], possible: int, rows: int) -> Repeats:
    codes, firsts, places = combined(list(sizes.items())), allocate(4 * possible), allocate(4 * rows)
    count = _number_codes(codes.data, rows, zeroed(4 * possible), firsts, places)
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
def _code_by_range(values: Codes, valid: Bools, rows: int, least: int, codes: U32) -> None:
    for row in range(rows):
        codes[row] = choose(valid[row], wrapping_add(wrapping_subtract(values[row], least), 1), 0)
