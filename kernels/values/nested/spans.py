"""A vector of nested values as one vector of all their items, and back."""

from typing import NamedTuple

from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import I32, I64, U8, U32, Bools, Texts
from pelton.kernels.compiler.primitives import copy_bytes, make_text
from pelton.kernels.vectors import moves
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.items import between, count_items, item_end
from pelton.kernels.vectors.vector import Selection, Vector
from pelton.planner.errors import DataError
from pelton.planner.types import BIGINT, BLOB, SqlType

_MOST = (1 << 31) - 1


class Spans(NamedTuple):
    """Row r has the items from `offsets[r]` up to `offsets[r + 1]`, which are 32 bits each."""

    offsets: int
    rows: int
    items_in_all: int

    def parents(self) -> Selection:
        """Each item's row."""
        parents = allocate(U32.width * self.items_in_all)
        _write_parents(self.offsets, self.rows, parents)
        return Selection(parents, self.items_in_all)

    def positions(self) -> Vector:
        """Each item's place in its row, from 1."""
        positions = allocate(BIGINT.width * self.items_in_all)
        _write_positions(self.offsets, self.rows, positions)
        return Vector(BIGINT, self.items_in_all, positions)

    def nth(self, rows: Selection, skipped: int) -> tuple[Selection, Selection]:
        """Those of `rows` that have more than `skipped` items, and the next item of each."""
        longer, places = allocate(U32.width * rows.rows), allocate(U32.width * rows.rows)
        count = _find_nth(self.offsets, rows.data, rows.rows, skipped, longer, places)
        return Selection(longer, count), Selection(places, count)


def split(values: Vector) -> tuple[Spans, Vector]:
    """Split nested values into one vector of all their items, with each row's span. A NULL has no items."""
    offsets = allocate(I32.width * (values.rows + 1))
    count = _count_items(values.data, values.validity(), values.rows, offsets)
    if count > _MOST:
        raise DataError(f"A batch of lists holds more than the limit of {_MOST} elements")
    items = Vector(BLOB, count, allocate(BLOB.width * count), 0, values)
    _split_items(values.data, offsets, values.rows, items.data)
    return Spans(offsets, values.rows, count), items


def join(spans: Spans, pieces: Vector, type: SqlType, like: Vector) -> Vector:
    """For each row, the bytes of those of its `pieces` that aren't NULL. It is NULL where `like` is."""
    heap = allocate(moves.text_bytes(pieces.data, BLOB.width, pieces.rows, 0))
    joined = Vector(type, spans.rows, allocate(type.width * spans.rows), like.valid, (heap, like))
    if not _join_pieces(pieces.data, pieces.validity(), spans.offsets, spans.rows, heap, joined.data):
        raise DataError(f"A {type} would be longer than the limit of {_MOST} bytes")
    return joined


@kernel
def _count_items(values: Texts, valid: Bools, rows: int, offsets: I32) -> int:
    count = offsets[0] = 0
    for row in range(rows):
        if valid[row]:
            count += count_items(values[row])
        offsets[row + 1] = count
    return count


@kernel
def _split_items(values: Texts, offsets: I32, rows: int, items: Texts) -> None:
    for row in range(rows):
        value, start = values[row], 0
        for place in range(offsets[row], offsets[row + 1]):
            end = item_end(value, start)
            items[place] = between(value, start, end)
            start = end


@kernel
def _write_parents(offsets: I32, rows: int, parents: U32) -> None:
    for row in range(rows):
        for place in range(offsets[row], offsets[row + 1]):
            parents[place] = row


@kernel
def _write_positions(offsets: I32, rows: int, positions: I64) -> None:
    for row in range(rows):
        for place in range(offsets[row], offsets[row + 1]):
            positions[place] = place - offsets[row] + 1


@kernel
def _find_nth(offsets: I32, rows: U32, count: int, skipped: int, longer: U32, places: U32) -> int:
    found = 0
    for index in range(count):
        row = rows[index]
        longer[found], places[found] = row, offsets[row] + skipped
        found += offsets[row] + skipped < offsets[row + 1]
    return found


@kernel
def _join_pieces(pieces: Texts, valid: Bools, offsets: I32, rows: int, heap: U8, joined: Texts) -> int:
    """Join each row's pieces into one text. Returns whether each value fits in a view."""
    for row in range(rows):
        length = 0
        for place in range(offsets[row], offsets[row + 1]):
            if valid[place]:
                piece = pieces[place]
                copy_bytes(heap + length, piece.data, len(piece))
                length += len(piece)
        if length > _MOST:
            return 0
        joined[row] = make_text(heap, length)
        heap += length
    return 1
