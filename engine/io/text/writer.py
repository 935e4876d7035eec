"""What writing CSV and JSON Lines share. The query spells each value, and a kernel joins them into lines."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from pelton.io.filesystem.formats import COMPRESSIONS, suffixes
from pelton.io.output.encoding import Assembly, Chunk, Encoding
from pelton.io.output.options import LineOptions
from pelton.kernels.formats.text.lines import MOST_ADDED_BYTES, join_lines
from pelton.kernels.formats.text.rows import NONE
from pelton.kernels.functions.scalar.times.formats.printing import strftime
from pelton.kernels.vectors.buffers import PADDING, HeapBuffer
from pelton.kernels.vectors.raw import vector_of
from pelton.planner.common.frozen import frozen
from pelton.planner.errors import NotImplementedException
from pelton.planner.logical.expressions import Column, Expr, Literal
from pelton.planner.types import DATE, VARCHAR, Family

_GZIP_LEVEL = 6  # pyarrow's own is the slowest.
# With rows of a hundred bytes, a file passes its size by at most a tenth.
_FILE_BYTES_PER_CHUNK_ROW, _LEAST_CHUNK_ROWS = 1000, 2048


@frozen
class LineStyle:
    """How a row's texts are joined. `around` has what goes before each column, and after the last."""

    around: Sequence[str]
    null: str
    are_quoted: Sequence[bool]
    are_guarded: Sequence[bool]
    delimiter: str = ","
    quote: str = ""
    escape: str = '"'

    def lines(self, batch: pa.RecordBatch) -> pa.Buffer:
        texts, words = vector_of([*self.around, self.null], VARCHAR), list[int]()
        for column, *switches in zip(batch.columns, self.are_quoted, self.are_guarded, strict=True):
            buffers = column.buffers()
            places = (buffer.address if buffer else 0 for buffer in buffers)
            words += [*places, buffers[2].size if buffers[2] else 0, column.offset, *switches]
        per_cell = MOST_ADDED_BYTES + len(self.null.encode())
        per_row = len("".join(self.around).encode()) + batch.num_columns * per_cell
        target = pa.allocate_buffer(2 * batch.nbytes + len(batch) * per_row + PADDING)
        marks = [ord(mark) if mark else NONE for mark in (self.delimiter, self.quote, self.escape, "")]
        columns, syntax = HeapBuffer.of_words(words), HeapBuffer.of_words(marks)
        return target[
            : join_lines(columns, batch.num_columns, len(batch), syntax, texts.data, target.address)
        ]


class _LineAssembly(Assembly):
    """Marks a last row of NULLs, since bare delimiters there read as a spreadsheet's empty row."""

    _null_row: tuple[bytes, bytes] | None = None

    def added(self, size: int, note: Any) -> bytes:
        if not size and not note:
            return b""
        earlier, self._null_row = self._null_row, note
        return earlier[0] if earlier else b""

    def ending(self, notes: Sequence[Any]) -> Sequence[Any]:
        return self._null_row[1:] if self._null_row else ()


@dataclass
class LineEncoding(Encoding):
    """Encodes rows as lines. Chunks are compressed one by one, since gzip and zstd both allow that.

    `last_null_row` is how a row of nothing but NULLs is written at the end, if otherwise than elsewhere.
    """

    style: LineStyle
    header: Sequence[pa.Buffer]
    compression: str
    extension: str
    last_null_row: bytes = b""

    def __post_init__(self) -> None:
        self.extension += next((end for end, name in COMPRESSIONS.items() if name == self.compression), "")

    def encode(self, table: pa.Table, *, is_first: bool) -> Chunk:
        """Return the lines, and for a note a last row that is all NULL, in both its forms."""
        last, null_row = table.slice(max(len(table) - 1, 0)), None
        if self.last_null_row and all(column.null_count for column in last.columns):
            table, usual = table.slice(0, len(table) - 1), "".join(self.style.around).encode()
            null_row = bytes(self._packed([usual])[0]), bytes(self._packed([self.last_null_row])[0])
        buffers = [*(self.header if is_first else ()), *map(self.style.lines, table.to_batches())]
        return Chunk(self._packed(buffers) if len(table) or is_first else (), null_row)

    def opening(self) -> bytes:
        return b"".join(self._packed(self.header))

    def for_files_of(self, size: int) -> Encoding:
        finer = copy.copy(self)
        finer.chunk_rows = min(max(size // _FILE_BYTES_PER_CHUNK_ROW, _LEAST_CHUNK_ROWS), self.chunk_rows)
        return finer

    def assembly(self) -> Assembly:
        return _LineAssembly()

    def _packed(self, buffers: Sequence[Any]) -> Sequence[Any]:
        if not self.compression:
            return buffers
        codec = pa.Codec(self.compression, _GZIP_LEVEL if self.compression == "gzip" else None)
        return [codec.compress(b"".join(buffers))]


def compression_of(options: LineOptions, path: str) -> str:
    compression = {"auto": suffixes(path)[1], "none": ""}.get(options.compression, options.compression)
    if compression not in ("", "gzip", "zstd"):
        raise NotImplementedException(f"Writing with the compression {compression} is not supported")
    return compression


def formatted(column: Column, options: LineOptions) -> Expr:
    is_timestamp = column.type.family in (Family.TIMESTAMP, Family.TIMESTAMPTZ)
    format = options.dateformat if column.type is DATE else options.timestampformat if is_timestamp else ""
    return strftime(column, Literal(format, VARCHAR)) if format else column
