"""Writes vectors in Arrow's layout, without importing pyarrow: most workers never need it."""

import ctypes
from collections.abc import Sequence
from typing import NamedTuple

from pelton.kernels.arrow import uuids
from pelton.kernels.arrow.utf8 import is_surely_utf8
from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import I32, I64, I128, MAX_TEXT_BYTES, U8, Bools, Texts
from pelton.kernels.compiler.primitives import checked_multiply
from pelton.kernels.values.joining import append_text
from pelton.kernels.vectors import moves
from pelton.kernels.vectors.assembling import padded
from pelton.kernels.vectors.buffers import aligned
from pelton.kernels.vectors.from_bytes import as_lists, as_structs
from pelton.kernels.vectors.spans import Spans
from pelton.kernels.vectors.vector import AnyVector, NestedVector, Vector, gathered
from pelton.planner.errors import ConversionException, DataError
from pelton.planner.types import BOOLEAN, INTERVAL, NULL, UUID, Family, SqlType

Extent = tuple[int, int]


class ArrowColumn(NamedTuple):
    """The offset and size of each Arrow buffer. Unless `is_valid_text`, text has yet to be validated.

    Each of `children` comes with its type and its number of rows.
    """

    buffers: tuple[Extent | None, ...]
    is_valid_text: bool
    children: tuple[tuple["ArrowColumn", SqlType, int], ...] = ()


class _Measured(NamedTuple):
    """A vector with the extents of its Arrow buffers. Only a list or a map has `offsets`."""

    vector: Vector | NestedVector
    extents: tuple[Extent | None, ...]
    children: Sequence["_Measured"] = ()
    offsets: int = 0

    def write(self, address: int) -> ArrowColumn:
        places = [address + extent[0] if extent else 0 for extent in self.extents]
        if self.offsets:
            ctypes.memmove(places.pop(), self.offsets, I32.width * (self.vector.rows + 1))
        children = tuple((each.write(address), each.vector.type, each.vector.rows) for each in self.children)
        return ArrowColumn(self.extents, _write(self.vector, *places), children)


class TooMuchTextError(DataError):
    """The rows don't fit in one Arrow array."""


class ArrowLayout:
    """Measures vectors for Arrow's layout, so that the caller can provide `size` bytes to `write` into."""

    def __init__(self, vectors: Sequence[AnyVector]) -> None:
        self.size = 0
        self._columns = [self._measured(vector) for vector in vectors]

    def write(self, address: int) -> tuple[ArrowColumn, ...]:
        return tuple(column.write(address) for column in self._columns)

    def _measured(self, column: AnyVector) -> _Measured:
        vector = gathered(column)
        type, extents = vector.type, self._extents(vector)
        if not type.is_nested:
            return _Measured(vector, extents)
        if type.family is Family.STRUCT:
            return _Measured(vector, extents, [self._measured(field) for field in as_structs(vector).fields])
        lists = as_lists(vector)
        if type.size:  # Arrow wants room for the elements of a NULL too.
            return _Measured(
                lists, extents, [self._measured(padded(lists, Spans.even(lists.rows, type.size)))]
            )
        (spans, elements), offsets = lists.packed(), self._reserve(I32.width * (lists.rows + 1))
        return _Measured(lists, (*extents, offsets), [self._measured(elements)], spans.offsets)

    def _extents(self, vector: Vector | NestedVector) -> tuple[Extent | None, ...]:
        rows, type = vector.rows, vector.type
        if type is NULL:
            return (None,)
        validity = self._reserve(-(-rows // 8)) if vector.valid else None
        if isinstance(vector, NestedVector) or type.is_nested:
            return (validity,)
        if type.is_text or type is UUID:
            content = (
                rows * uuids.TEXT_BYTES
                if type is UUID
                else moves.text_bytes(vector.data, type.width, rows, 0)
            )
            if content > MAX_TEXT_BYTES:
                raise TooMuchTextError(f"{content} bytes of text are too many for one Arrow array")
            return validity, self._reserve(4 * (rows + 1)), self._reserve(content)
        width = I128.width if type.family is Family.DECIMAL else type.width
        return validity, self._reserve(-(-rows // 8) if type is BOOLEAN else rows * width)

    def _reserve(self, size: int) -> Extent:
        start = self.size
        self.size += aligned(size + 16)
        return start, size


def _write(vector: Vector | NestedVector, validity: int, data: int = 0, content: int = 0) -> bool:
    rows, type = vector.rows, vector.type
    if validity:
        moves.pack_bits(vector.valid, rows, validity)
    if isinstance(vector, NestedVector) or type.is_nested:
        return True
    if type.is_text:
        return bool(_join_texts(vector.data, rows, data, content))
    if type is BOOLEAN:
        moves.pack_bits(vector.data, rows, data)
    elif type is UUID:
        uuids.to_texts(vector.data, rows, data, content)
    elif type is INTERVAL:
        if not _to_nanoseconds(vector.data, vector.validity(), rows, data):
            raise ConversionException(
                "An INTERVAL's time is too long for Arrow, which counts it in nanoseconds"
            )
    elif type.family is Family.DECIMAL and type.width < I128.width:
        moves.convert.of(I64, I128)(vector.data, data, rows)
    elif data:
        ctypes.memmove(data, vector.data, rows * type.width)
    return True


@kernel
def _join_texts(texts: Texts, rows: int, offsets: I32, content: U8) -> int:
    """Copy the texts into Arrow's offsets and content. Returns whether they are surely valid UTF-8."""
    end, starts_within = 0, False
    for row in range(rows):
        text = texts[row]
        offsets[row] = end
        starts_within |= text.head >> 32 & 0xC0 == 0x80
        end = append_text(content, end, text)
    offsets[rows] = end
    return int(not starts_within and is_surely_utf8(content, end))


@kernel
def _to_nanoseconds(intervals: I64, valid: Bools, rows: int, target: I64) -> int:
    for row in range(rows):
        nanoseconds, fits = checked_multiply(intervals[2 * row + 1], 1000)
        if valid[row] and not fits:
            return 0
        target[2 * row] = intervals[2 * row]
        target[2 * row + 1] = nanoseconds
    return 1
