"""How the elements of a vector of lists are divided among its rows."""

from typing import Any, NamedTuple, TypeVar

from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import I64, U32, Bools, Pointer
from pelton.kernels.vectors import moves
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.vector import Selection, Vector
from pelton.planner.errors import DataError
from pelton.planner.types import BIGINT

Target = TypeVar("Target", bound=Pointer[Any])

MOST_ELEMENTS = (1 << 31) - 1
# The least that a short list writes, which spares the loop a branch that it would often mispredict.
_STRIDE = 8


class Spans(NamedTuple):
    """Row r has the elements from `offsets[r]` up to `offsets[r + 1]`. Offsets are 32 bits, from 0."""

    offsets: int
    rows: int
    items: int

    @staticmethod
    def counted(offsets: int, rows: int, items: int) -> "Spans":
        """The spans that a kernel has written, which may have found too many elements for them."""
        if items > MOST_ELEMENTS:
            raise DataError(f"A batch of lists holds more than the limit of {MOST_ELEMENTS} elements")
        return Spans(offsets, rows, items)

    @staticmethod
    def of_lengths(lengths: Vector) -> "Spans":
        """Spans of these BIGINT lengths. A NULL or a negative one is 0."""
        offsets = offsets_for(lengths.rows)
        items = _add_up(lengths.data, lengths.validity(), lengths.rows, offsets)
        return Spans.counted(offsets, lengths.rows, items)

    @staticmethod
    def even(rows: int, length: int) -> "Spans":
        spans = Spans.counted(offsets_for(rows), rows, rows * length)
        moves.count_up.of(U32)(spans.offsets, 0, length, rows + 1)
        return spans

    def places(self, firsts: int, step: int) -> Selection:
        """For each row, a series of row numbers from its 32-bit entry in `firsts`."""
        places = allocate(U32.width * self.items)
        _write_series.of(U32)(self.offsets, self.rows, firsts, 1, step, places)
        return Selection(places, self.items)

    def parents(self) -> Selection:
        """Each element's row."""
        rows = Selection.span(0, self.rows)
        return self.places(rows.data, 0)

    def positions(self) -> Vector:
        """Each element's place in its row, from 1."""
        positions, one = allocate(BIGINT.width * self.items), Selection.span(1, 1)
        _write_series.of(I64)(self.offsets, self.rows, one.data, 0, 1, positions)
        return Vector(BIGINT, self.items, positions)

    def longest(self) -> int:
        return _longest(self.offsets, self.rows)

    def keeping(self, kept: Selection) -> "Spans":
        """The spans of only the `kept` elements, which ascend."""
        offsets, before = offsets_for(self.rows), offsets_for(self.items)
        _count_kept(self.offsets, self.rows, kept.data, kept.rows, before, offsets)
        return Spans(offsets, self.rows, kept.rows)


def offsets_for(rows: int) -> int:
    return allocate(U32.width * (rows + 1))


@kernel
def add_up_ranges(starts: U32, ends: U32, rows: int, offsets: U32) -> int:
    """Write the offsets that the ranges would have if they were side by side, and return the last."""
    items = offsets[0] = 0
    for row in range(rows):
        items += ends[row] - starts[row]
        offsets[row + 1] = items
    return items


@kernel
def _longest(offsets: U32, rows: int) -> int:
    longest = 0
    for row in range(rows):
        longest = max(longest, offsets[row + 1] - offsets[row])
    return longest


@kernel
def _add_up(lengths: I64, valid: Bools, rows: int, offsets: U32) -> int:
    items = offsets[0] = 0
    for row in range(rows):
        items += min(max(lengths[row], 0), MOST_ELEMENTS + 1) * valid[row]
        offsets[row + 1] = items
    return items


@kernel
def _write_series(offsets: U32, rows: int, firsts: U32, stride: int, step: int, series: Target) -> None:
    for row in range(rows):
        first, own = firsts[row * stride], series + offsets[row]
        for index in range(_STRIDE):
            own[index] = first + index * step
        for index in range(_STRIDE, offsets[row + 1] - offsets[row]):
            own[index] = first + index * step


@kernel
def _count_kept(offsets: U32, rows: int, kept: U32, count: int, before: U32, new_offsets: U32) -> None:
    for place in range(offsets[rows] + 1):
        before[place] = 0
    for index in range(count):
        before[kept[index] + 1] = 1
    total = 0
    for place in range(offsets[rows] + 1):
        total += before[place]
        before[place] = total
    for row in range(rows + 1):
        new_offsets[row] = before[offsets[row]]
