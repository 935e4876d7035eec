"""What a worker needs to know of a file, as plain data."""

import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from pelton.io.filesystem.opening import FileIdentity
from pelton.kernels.compiler.memory import VIEW_BYTES
from pelton.planner.types import SqlType

_CHUNK = struct.Struct("5q?8q?")

# Rows of a row group: the first of each range and its end, in order.
Ranges = Sequence[tuple[int, int]]


def joined(ranges: Iterable[tuple[int, int]]) -> Ranges:
    """Make one of ranges that meet.

    >>> joined([(0, 2), (2, 5), (6, 7)])
    [(0, 5), (6, 7)]
    """
    result: list[tuple[int, int]] = []
    for first, end in ranges:
        result.append((result.pop()[0] if result and result[-1][1] == first else first, end))
    return result


class Levels(NamedTuple):
    """Where a node of the schema stands, in the terms of the kernels' `parquet.nesting`.

    It lies in `depth` lists, has a slot from definition level `present` on, and isn't NULL from `defined`.
    """

    depth: int = 0
    present: int = 0
    defined: int = 0


class Leaf(NamedTuple):
    """A column as it is stored, whose plain values have `width` bytes each, or else 0.

    Unless it `has_bounds`, its least and greatest values may follow another order than its type's. If it
    `checks_int96`, a value that its type would change is an error. A decimal that has too many digits for a
    DECIMAL has its precision and scale in `wide_decimal`. Its `label` is the last part of its `name`.
    """

    number: int
    name: str
    type: SqlType
    levels: Levels
    physical: str
    width: int
    in_milliseconds: bool = False
    has_bounds: bool = False
    is_nested: bool = False
    is_optional_key: bool = False
    checks_int96: bool = False
    wide_decimal: tuple[int, int] | None = None
    label: str = ""
    field_id: int | None = None

    def leaves(self) -> Iterator["Leaf"]:
        yield self

    def decoded_size(self, size: int, entries: int) -> int:
        """Estimate the bytes that pages of this size take once decoded. For lists that may be far more."""
        return max(size, entries * (self.width or VIEW_BYTES) if self.levels.depth else 0, 0)


class Branch(NamedTuple):
    """A struct with its fields, or a list or a map with its element."""

    name: str
    type: SqlType
    levels: Levels
    children: tuple["Node", ...]
    label: str = ""
    field_id: int | None = None

    def leaves(self) -> Iterator[Leaf]:
        for child in self.children:
            yield from child.leaves()


Node = Leaf | Branch


def node_at(node: Node, path: Sequence[int]) -> Node:
    for position in path:
        assert isinstance(node, Branch)
        node = node.children[position]
    return node


class Chunk(NamedTuple):
    """A leaf's pages in one row group. The offset of an index or a filter that it lacks is negative.

    Unless its values are integers with known bounds, `least` is greater than `greatest`.
    """

    offset: int
    stored_size: int
    size: int
    codec: int
    entries: int
    has_codes: bool
    decoded_size: int
    offset_index: int
    offset_index_size: int
    column_index: int
    column_index_size: int
    bloom_filter: int
    least: int
    greatest: int
    may_have_null: bool

    def packed(self) -> bytes:
        return _CHUNK.pack(*self)


class RowGroup(NamedTuple):
    """One row group of a file, with the `columns` that are read, and their leaves' `chunks` by number."""

    file: FileIdentity
    number: int
    rows: int
    columns: tuple[Node, ...]
    chunks: Mapping[int, Chunk]


class FileColumns(NamedTuple):
    """Some columns of a file. Each leaf's `chunks` are packed, since thousands go to every worker."""

    file: FileIdentity
    group_rows: Sequence[int]
    columns: tuple[Node, ...]
    chunks: Mapping[int, bytes]

    def row_group(self, number: int) -> RowGroup:
        at = number * _CHUNK.size
        chunks = {leaf: Chunk._make(_CHUNK.unpack_from(packed, at)) for leaf, packed in self.chunks.items()}
        return RowGroup(self.file, number, self.group_rows[number], self.columns, chunks)
