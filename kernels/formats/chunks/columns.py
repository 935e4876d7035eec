"""Writes columns side by side, in a form that kernels read in place.

    fixed width   the values
    text          views, and the texts that aren't inline; or else 32-bit codes, over a child of entries
    struct        a child for each field
    list, map     32-bit offsets, over a child of elements

Each also has a validity byte for each row, unless none is NULL. All offsets, those in views too, count from
the start of the memory. So the bytes mean the same wherever they are copied or mapped.
"""

import ctypes
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from pelton.kernels.compiler.memory import INLINE_BYTES, U32
from pelton.kernels.formats.chunks.dictionaries import with_dictionary
from pelton.kernels.formats.chunks.statistics import extent_of, has_null
from pelton.kernels.vectors import moves
from pelton.kernels.vectors.buffers import PADDING, aligned
from pelton.kernels.vectors.from_bytes import as_lists, as_structs
from pelton.kernels.vectors.nested import ListVector, StructVector
from pelton.kernels.vectors.vector import (
    AnyVector,
    DictionaryVector,
    LazyVector,
    NestedVector,
    Selection,
    Vector,
    resolved,
)
from pelton.planner.logical.tables import Extent
from pelton.planner.types import Family, SqlType
from pelton.planner.types.nested_types import element_of


class ColumnLayout(NamedTuple):
    """The offsets of a column's parts, or 0 for those that it lacks."""

    rows: int
    data: int
    valid: int
    heap: int = 0
    children: tuple["ColumnLayout", ...] = ()


class WrittenColumn(NamedTuple):
    layout: ColumnLayout
    size: int
    extent: Extent


class ChunkWriter:
    """Measures columns, so that the caller can provide `size` bytes to `write` into."""

    def __init__(self, columns: Sequence[AnyVector]) -> None:
        self.size = PADDING  # So no part has the offset 0.
        self._copies: list[tuple[int, int, int, object]] = []
        self._texts: list[ColumnLayout] = []
        self.columns = tuple(map(self._column, columns))

    def write(self, base: int) -> None:
        for offset, source, size, _ in self._copies:
            ctypes.memmove(base + offset, source, size)
        for rows, data, _, heap, _ in self._texts:
            moves.copy_texts(base + data, 16, rows, 0, base + heap, base)

    def _column(self, column: AnyVector) -> WrittenColumn:
        start = self.size
        layout, values = self._measured(column)
        return WrittenColumn(layout, self.size - start, extent_of(values))

    def _measured(self, column: AnyVector) -> tuple[ColumnLayout, Vector | NestedVector]:
        """Make room for a column. Returns its layout, and a vector that has all its values."""
        type = resolved(column)[0].type
        if type.family is Family.STRUCT:
            structs = as_structs(column)
            fields = tuple(self._measured(field)[0] for field in structs.fields)
            return ColumnLayout(structs.rows, 0, self._validity(structs), 0, fields), structs
        if type.is_nested:
            lists = as_lists(column)
            spans, elements = lists.packed()
            offsets = self._copy(spans.offsets, U32.width * (lists.rows + 1), lists)
            children = (self._measured(elements)[0],)
            return ColumnLayout(lists.rows, offsets, self._validity(lists), 0, children), lists
        values, codes = with_dictionary(column) if type.is_text else (column.flat(), None)
        layout = self._flat(values)
        if codes:
            layout = ColumnLayout(codes.rows, self._copy(codes.data, 4 * codes.rows, codes), 0, 0, (layout,))
        return layout, values

    def _flat(self, vector: Vector) -> ColumnLayout:
        rows, type = vector.rows, vector.type
        heap_bytes = type.is_text and moves.text_bytes(vector.data, type.width, rows, INLINE_BYTES)
        data, valid = self._copy(vector.data, rows * type.width, vector), self._validity(vector)
        layout = ColumnLayout(rows, data, valid, self._reserve(heap_bytes) if heap_bytes else 0)
        self._texts += [layout] * bool(heap_bytes)
        return layout

    def _validity(self, vector: Vector | NestedVector) -> int:
        return self._copy(vector.valid, vector.rows, vector) if has_null(vector.valid, vector.rows) else 0

    def _copy(self, source: int, size: int, owner: object) -> int:
        self._copies.append((self.size, source, size, owner))
        return self._reserve(size)

    def _reserve(self, size: int) -> int:
        start = self.size
        self.size += aligned(size + PADDING)
        return start


def read_column(layout: ColumnLayout, type: SqlType, base: int, owner: object) -> AnyVector:
    """A column of the memory at `base`, which `owner` holds."""
    rows, data, valid, heap, children = layout
    valid = valid and base + valid
    if type.family is Family.STRUCT:
        pairs = zip(children, type.children, strict=True)
        fields = [LazyVector(partial(read_column, *pair, base, owner)) for pair in pairs]
        return StructVector(type, rows, fields, valid, owner)
    if type.is_nested:
        child = LazyVector(partial(read_column, children[0], element_of(type), base, owner))
        return ListVector.of_offsets(type, rows, base + data, children[0][0], child, valid, owner)
    if children:
        return DictionaryVector(
            read_column(children[0], type, base, owner), Selection(base + data, rows, owner)
        )
    return Vector(type, rows, base + data, valid, owner, heap and base)
