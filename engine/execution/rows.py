"""Rows that a stage keeps, as columns in one block.

    per column   the values, then a validity byte for each row unless none is NULL; both padded for kernels
    heap         the texts that aren't inline

Text views hold offsets from the block's start, so the block means the same in every process.
"""

from collections.abc import Sequence
from typing import NamedTuple

from pelton.kernels.compiler.memory import INLINE_BYTES
from pelton.kernels.vectors import moves
from pelton.kernels.vectors.buffers import PADDING, aligned, allocate
from pelton.kernels.vectors.vector import Vector
from pelton.memory.disk import read_at
from pelton.memory.mapping import Block
from pelton.planner.types import SqlType
from pelton.scheduler.task import Task


class RowsLayout(NamedTuple):
    """Where a block's parts lie. `places` has each column's offsets of values and validity, or 0."""

    rows: int
    places: tuple[tuple[int, int], ...]
    heap: int
    heap_bytes: int

    @staticmethod
    def of(rows: int, types: Sequence[SqlType], nullable: Sequence[bool], heap_bytes: int) -> "RowsLayout":
        places, size = [], 0
        for type, is_nullable in zip(types, nullable, strict=True):
            valid = size + aligned(type.width * rows + PADDING)
            places.append((size, valid * is_nullable))
            size = valid + aligned(rows + PADDING) * is_nullable
        return RowsLayout(rows, tuple(places), size, heap_bytes)

    @property
    def size(self) -> int:
        return self.heap + self.heap_bytes + PADDING


def heap_bytes_of(vectors: Sequence[Vector], rows: int) -> int:
    texts = [vector for vector in vectors if vector.type.is_text]
    return sum(moves.text_bytes(text.data, text.type.width, rows, INLINE_BYTES) for text in texts)


class Rows(NamedTuple):
    block: Block
    shape: RowsLayout

    @staticmethod
    def store(vectors: Sequence[Vector], rows: int, task: Task) -> "Rows":
        heap_bytes = heap_bytes_of(vectors, rows)
        shape = RowsLayout.of(rows, [v.type for v in vectors], [bool(v.valid) for v in vectors], heap_bytes)
        stored = Rows(task.output_block(shape.size), shape)
        stored.write(vectors, 0, 0, task)
        return stored

    def write(self, vectors: Sequence[Vector], row: int, heap_offset: int, task: Task) -> None:
        """Copy `vectors` in from `row` on, and their texts from `heap_offset` on."""
        base = task.address(self.block)
        heap = base + self.shape.heap + heap_offset
        for vector, (data, valid) in zip(vectors, self.shape.places, strict=True):
            values = base + data + row * vector.type.width
            vector.copy_to(values, valid and base + valid + row)
            if vector.type.is_text:
                heap = moves.copy_texts(values, vector.type.width, vector.rows, vector.base, heap, base)

    def vector(self, position: int, type: SqlType, task: Task) -> Vector:
        return self.vector_at(task.address(self.block), position, type)

    def vectors(self, positions: Sequence[int], types: Sequence[SqlType], task: Task) -> list[Vector]:
        """Return some columns. Unlike `vector`, it serves a block on disk, and reads only what they need."""
        pairs, shape = list(zip(positions, types, strict=True)), self.shape
        if not self.block.is_on_disk:
            return [self.vector(position, type, task) for position, type in pairs]
        base, starts = allocate(shape.size), [*(data for data, _ in shape.places), shape.heap, shape.size]
        has_texts = any(type.is_text for type in types)
        for at in {*positions, *[len(shape.places)] * has_texts}:
            start, end = starts[at : at + 2]
            read_at(task.spill_file(), self.block.offset + start, base + start, end - start)
        vectors = [self.vector_at(base, position, type) for position, type in pairs]
        for vector in vectors:
            vector.owner = base
        return vectors

    def vector_at(self, base: int, position: int, type: SqlType) -> Vector:
        data, valid = self.shape.places[position]
        return Vector(type, self.shape.rows, base + data, valid and base + valid, None, base * type.is_text)


class RowRange(NamedTuple):
    """The part of some stored rows that a limit or an exchange has left."""

    stored: Rows
    start: int
    rows: int
