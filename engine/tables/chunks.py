"""A table's chunks and their columns. Neither ever changes, so the versions of a table share them."""

import ctypes
from collections.abc import Callable
from typing import NamedTuple

from pelton.kernels.compiler.memory import I64, U32
from pelton.kernels.formats.chunks.columns import ColumnLayout, WrittenColumn, read_column
from pelton.kernels.vectors import moves
from pelton.kernels.vectors.assembling import appended
from pelton.kernels.vectors.buffers import allocate, zeros
from pelton.kernels.vectors.vector import AnyVector, DictionaryVector, Selection, Vector, resolved
from pelton.memory.mapping import Block
from pelton.memory.stored import ANY_PROCESS, NO_PROCESS, StoredMemory
from pelton.planner.logical.tables import Extent
from pelton.planner.types import BIGINT, UINTEGER, SqlType

Locate = Callable[[Block], int]


def _here(block: Block) -> int:
    raise AssertionError("Only a worker must look for a table's memory")


class Patch(NamedTuple):
    """New `values` for a few rows of a column, whose ascending `positions` are UINTEGERs."""

    positions: "StoredColumn"
    values: "StoredColumn"


class StoredColumn:
    """One chunk's values of a column. The planner's `sketch` of them is made when it is first needed."""

    __slots__ = ("extent", "layout", "memory", "patch", "sender", "size", "sketch")

    def __init__(
        self,
        memory: StoredMemory,
        layout: ColumnLayout,
        size: int = 0,
        extent: Extent = Extent(),  # noqa: B008
        patch: Patch | None = None,
    ) -> None:
        self.memory, self.layout, self.size, self.extent, self.patch = memory, layout, size, extent, patch
        self.sketch: bytes | None = None
        senders = {memory.sender, patch.values.sender if patch else ANY_PROCESS} - {ANY_PROCESS}
        self.sender: int = NO_PROCESS if len(senders) > 1 else max(senders, default=ANY_PROCESS)

    @staticmethod
    def of(memory: StoredMemory, written: WrittenColumn) -> "StoredColumn":
        return StoredColumn(memory, *written)

    @property
    def rows(self) -> int:
        return self.layout[0]

    def vector(self, type: SqlType, locate: Locate = _here) -> AnyVector:
        stored = read_column(self.layout, type, self.memory.located(locate), self.memory)
        if self.patch is None:
            return stored
        return overwritten(
            stored, self.patch.positions.selection(locate), self.patch.values.vector(type, locate)
        )

    def selection(self, locate: Locate = _here) -> Selection:
        numbers = self.vector(UINTEGER, locate).flat()
        return Selection(numbers.data, numbers.rows, numbers)

    def __reduce__(self) -> tuple[object, ...]:
        """Workers need no statistics, and a plain tuple is quicker to send than a named one."""
        return _sent, (self.memory, tuple(self.layout), self.size, self.patch)


def _sent(memory: StoredMemory, layout: ColumnLayout, size: int, patch: Patch | None) -> StoredColumn:
    return StoredColumn(memory, layout, size, patch=patch)


class Chunk(NamedTuple):
    """Some of a table's rows. Those at the ascending positions `deleted` are stored, but are no longer in it.

    A row's id is `first_id` plus its position, unless the chunk lists its ascending `ids`.
    """

    columns: tuple[StoredColumn, ...]
    rows: int
    first_id: int = 0
    ids: StoredColumn | None = None
    deleted: StoredColumn | None = None

    @property
    def live_rows(self) -> int:
        return self.rows - self.deleted.rows if self.deleted else self.rows

    @property
    def size(self) -> int:
        return sum(column.size for column in self.columns)

    def live(self, locate: Locate = _here) -> Selection | None:
        """Return the positions of the rows that aren't deleted, or None if that is all."""
        if self.deleted is None:
            return None
        flags, gone = allocate(self.rows), self.deleted.selection(locate)
        ctypes.memset(flags, 1, self.rows)
        gone.scatter(1, zeros(gone.rows), flags)
        return Selection.where(flags, 0, self.rows)

    def row_ids(self, locate: Locate = _here) -> Vector:
        if self.ids:
            return self.ids.vector(BIGINT, locate).flat()
        ids = Vector(BIGINT, self.rows, allocate(BIGINT.width * self.rows))
        moves.count_up.of(I64)(ids.data, self.first_id, 1, self.rows)
        return ids

    def some_ids(self, positions: Selection) -> tuple[Vector, Selection]:
        """Make the ids of only some rows, as a LazyVector's `load_part`. The chunk must not list its ids."""
        ids = Vector(BIGINT, positions.rows, allocate(BIGINT.width * positions.rows))
        moves.add_to_each(positions.data, self.first_id, positions.rows, ids.data)
        return ids, Selection.span(0, positions.rows)

    def let_go(self) -> None:
        """Give back the pages of those of its columns that lie in a file."""
        for release in {column.memory.let_go for column in self.columns}:
            if release:
                release()


def overwritten(column: AnyVector, positions: Selection, values: AnyVector) -> AnyVector:
    """`column`, with `values` at `positions`. A dictionary stays one, and gains them as entries."""
    source, codes = resolved(column)
    type, rows = source.type, (codes or source).rows
    if isinstance(source, Vector) and not codes:
        new, old = values.flat(), source.flat()
        copy = Vector(type, rows, allocate(type.width * rows), 0, (old, new))
        copy.valid = allocate(rows) if old.valid or new.valid else 0
        old.copy_to(copy.data, copy.valid)
        positions.scatter(type.width, new.data, copy.data)
        if copy.valid:
            positions.scatter(1, new.validity(), copy.valid)
        return copy
    picks, added = Selection.span(0, rows), Selection.span(source.rows, positions.rows)
    if codes:
        ctypes.memmove(picks.data, codes.data, U32.width * rows)
    positions.scatter(U32.width, added.data, picks.data)
    return DictionaryVector(appended(type, [source, values]), picks)
