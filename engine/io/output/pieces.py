"""Rows that are to be written, described so that any task can read them where they lie."""

import ctypes
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa

from pelton.kernels.arrow.arrays import array_in
from pelton.kernels.arrow.layout import ArrowColumn
from pelton.kernels.arrow.types import arrow_type
from pelton.memory.mapping import Block
from pelton.memory.reservation import Reservation
from pelton.operators.delivery import copied
from pelton.planner.types import SqlType
from pelton.scheduler.reorder import Output

# Past this many, the objects that describe the pieces weigh more than their rows.
_MOST_PIECES = 4096
# Smaller outputs are copied out, so that a few rows don't pin a whole slab.
_LEAST_PINNED_BYTES = 64 << 10

AddressOf = Callable[[Block], int]


class Delivered(NamedTuple):
    """Rows in Arrow's layout, as a query's last stage has left them."""

    content: Block | bytes
    columns: Sequence[ArrowColumn]
    rows: int


class Streamed(NamedTuple):
    """An Arrow stream in shared memory."""

    block: Block


class Spilled(NamedTuple):
    """An Arrow stream in a file."""

    path: str
    offset: int


class InProcess(NamedTuple):
    """A batch that is in no shared memory, such as one from another machine."""

    batch: pa.RecordBatch


Source = Delivered | Streamed | Spilled | InProcess


class Piece(NamedTuple):
    """The `rows` of a source from `start` on, of about `size` bytes. `held` keeps the source in place."""

    source: Source
    start: int
    rows: int
    size: float
    held: Reservation | None = None

    def __reduce__(self) -> tuple[object, ...]:
        return Piece, self[:-1]

    def slice(self, start: int, rows: int) -> "Piece":
        if rows == self.rows:
            return self
        return Piece(self.source, self.start + start, rows, self.size * rows / self.rows, self.held)


def piece_of(rows: Output | pa.RecordBatch) -> Piece:
    if not isinstance(rows, Output):
        return Piece(InProcess(rows), 0, len(rows), rows.nbytes)
    block, columns, count, _ = rows.value
    size = block.size * rows.rows / max(count, 1)
    if block.size >= _LEAST_PINNED_BYTES:
        return Piece(Delivered(block, columns, count), rows.start, rows.rows, size, rows.reservation)
    content = ctypes.string_at(rows.address, block.size)
    return Piece(Delivered(content, columns, count), rows.start, rows.rows, size)


def gathered(pieces: Iterable[Piece], most_rows: int, most_bytes: int) -> Iterator[tuple[list[Piece], bool]]:
    """Gather pieces into lists, each with whether it is the last. There is always one, even if empty."""
    held: list[Piece] = []
    rows, size = 0, 0.0
    for piece in pieces:
        start = 0
        while start < piece.rows:
            if rows == most_rows or size >= most_bytes:
                yield held, False
                held, rows, size = [], 0, 0
            held.append(part := piece.slice(start, min(most_rows - rows, piece.rows - start)))
            start, rows = start + part.rows, rows + part.rows
            size += max(part.size, most_bytes // _MOST_PIECES)
    yield held, True


class PieceReader:
    """Makes tables of pieces whose columns have these types, and copies no rows. It keeps its last source."""

    def __init__(self, types: Sequence[SqlType], address_of: AddressOf) -> None:
        self._types, self._address_of = types, address_of
        self._names = list(map(str, range(len(types))))
        self._last: tuple[Source, list[pa.RecordBatch]] | None = None

    def table(self, pieces: Sequence[Piece]) -> pa.Table:
        if not pieces:
            return pa.Table.from_batches(
                [], pa.schema(zip(self._names, map(arrow_type, self._types), strict=True))
            )
        return pa.Table.from_batches([batch for piece in pieces for batch in self._batches(piece)])

    def _batches(self, piece: Piece) -> Iterator[pa.RecordBatch]:
        if self._last is None or self._last[0] is not piece.source:
            self._last = piece.source, self._read(piece.source)
        start, end = piece.start, piece.start + piece.rows
        for batch in self._last[1]:
            if (first := max(start, 0)) < (last := min(end, len(batch))):
                yield batch.slice(first, last - first)
            start, end = start - len(batch), end - len(batch)

    def _read(self, source: Source) -> list[pa.RecordBatch]:
        match source:
            case InProcess(batch):
                return [batch]
            case Streamed(block):
                return list(pa.ipc.open_stream(self._buffer(block)))
            case Spilled(path, offset):
                with pa.OSFile(path) as file:
                    file.seek(offset)
                    return list(pa.ipc.open_stream(file))
            case Delivered(content, columns, rows):
                memory = self._buffer(content)
                pairs = zip(columns, self._types, strict=True)
                return [
                    pa.RecordBatch.from_arrays([array_in(memory, *pair, rows) for pair in pairs], self._names)
                ]

    def _buffer(self, content: Block | bytes) -> pa.Buffer:
        if isinstance(content, Block):
            return pa.foreign_buffer(self._address_of(content), content.size)
        return copied(pa.py_buffer(content))  # Arrow's own memory is aligned.
