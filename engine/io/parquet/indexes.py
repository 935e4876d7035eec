"""A column chunk's page index: where each page lies and starts, and what bounds its values.

An index only saves work, so one that makes no sense is ignored.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from pelton.io.filesystem.opening import OpenFile
from pelton.io.parquet.bounds import bounds_of, bytes_at
from pelton.io.parquet.layout import Chunk, Leaf
from pelton.kernels.compiler.memory import window
from pelton.kernels.formats.parquet import thrift
from pelton.kernels.vectors.buffers import allocate
from pelton.planner.logical.tables import Extent

_MOST_BYTES = 4 << 20
# The paths of fields in parquet.thrift.
_OFFSET, _FIRST_ROW = 0x11, 0x13
_IS_ALL_NULL, _LEAST, _GREATEST, _NULLS = 0x1, 0x2, 0x3, 0x5


class _Stored:
    """A Thrift struct in a file's `size` bytes from `offset`. One that is malformed has no fields."""

    def __init__(self, file: OpenFile, offset: int, size: int) -> None:
        is_in_file = offset > 0 and 0 < size <= min(file.identity.size - offset, _MOST_BYTES)
        self._size = size if is_in_file else 0
        self._buffer = file.read(offset, size) if is_in_file else allocate(0)
        self.content = window(self._buffer, self._size)

    def field(self, path: int) -> list[int]:
        """Return the values at a path, as `thrift.collect` lists them."""
        values = allocate(8 * self._size)
        count = thrift.collect(self._buffer, self._buffer + self._size, path, values)
        return window(values, 8 * count).cast("q").tolist()


class OffsetIndex(NamedTuple):
    """The offset and the first row of each data page."""

    offsets: list[int]
    first_rows: list[int]


def offset_index(file: OpenFile, chunk: Chunk, rows: int) -> OffsetIndex | None:
    if chunk.offset_index < 0:
        return None
    stored = _Stored(file, chunk.offset_index, chunk.offset_index_size)
    offsets, first_rows = stored.field(_OFFSET), stored.field(_FIRST_ROW)
    places = [chunk.offset - 1, *offsets, chunk.offset + chunk.stored_size]
    is_ordered = all(a < b for numbers in (places, [*first_rows, rows]) for a, b in pairwise(numbers))
    is_sound = is_ordered and len(offsets) == len(first_rows) and first_rows[:1] == [0]
    return OffsetIndex(offsets, first_rows) if is_sound else None


def page_extents(file: OpenFile, leaf: Leaf, chunk: Chunk, page_rows: Sequence[int]) -> list[Extent] | None:
    """Read the column index of a chunk whose data pages have these numbers of rows.

    A writer that has no bounds leaves them empty, or calls the page all NULL. So only its count says that.
    """
    stored = _Stored(file, chunk.column_index, chunk.column_index_size)
    least, greatest = (
        [bytes_at(stored.content, at) for at in stored.field(path)] for path in (_LEAST, _GREATEST)
    )
    are_null, nulls = stored.field(_IS_ALL_NULL), stored.field(_NULLS) or [-1] * len(page_rows)
    if not len(least) == len(greatest) == len(are_null) == len(nulls) == len(page_rows):
        return None
    bounds = (
        bounds_of(leaf, low, high) if high and not is_null else (None, None)
        for low, high, is_null in zip(least, greatest, are_null, strict=True)
    )
    return [
        Extent(low, high, count != 0 or leaf.is_nested, count != rows)
        for (low, high), count, rows in zip(bounds, nulls, page_rows, strict=True)
    ]
