"""A file's delimiter and quoting, and its bytes cut by them into rows and fields."""

import ctypes
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from pelton.kernels.native.memory import window
from pelton.kernels.text_files import rows as native
from pelton.kernels.vectors.buffers import HeapBuffer, allocate
from pelton.planner import limits
from pelton.planner.frozen import frozen
from pelton.sources.text.decoding import decoded
from pelton.sources.text.pieces import Framing, Piece


@frozen
class Syntax(Framing):
    """`quote` is empty where there is none."""

    size_option = "max_line_size"

    delimiter: str = ","
    quote: str = '"'
    escape: str = '"'

    def record(self) -> int:
        return HeapBuffer.of_words(
            [ord(c) if c else native.NONE for c in (self.delimiter, self.quote, self.escape)]
        )

    def last_end(self, data: int, size: int) -> int:
        return self._last_end(data, size, is_quoted=False)

    def last_end_within(self, data: int, size: int, longest_row: int) -> int | None:
        """They start inside quotes or outside. Mostly the two soon agree, or the first ends no row."""
        outside = self.last_end(data, size)
        inside = self._last_end(data, size, is_quoted=True) if self.quote else outside
        is_certain = inside == outside > 0 or not self.quote or (not inside and size >= longest_row)
        return outside if is_certain else None

    def _last_end(self, data: int, size: int, *, is_quoted: bool) -> int:
        syntax, scan = self.record(), HeapBuffer.of(native.Scan.size)
        native.Scan.view(scan).is_quoted = is_quoted
        return native.last_row_end(data, size, syntax, scan)


class Line(NamedTuple):
    """A row for Python to look at. `end` is where the next one starts."""

    start: int
    end: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


class Fields:
    """The tables that `kernels.text_files.rows` describes. An unclosed quote leaves bytes after `end`."""

    def __init__(self, piece: Piece, syntax: Syntax) -> None:
        self.piece, self.syntax, self.record = piece, syntax, syntax.record()
        size = piece.size
        if size and piece.text(size - 1) not in b"\r\n":
            ctypes.memset(piece.data + size, native.LF, 1)
            size += 1
        delimiters, breaks = divmod(native.count_stops(piece.data, size, ord(syntax.delimiter)), 1 << 32)
        self.ends, self.row_ends = allocate(4 * (delimiters + breaks + 1)), allocate(4 * (breaks + 1))
        self._scan, strays = HeapBuffer.of(native.Scan.size), allocate(4 * breaks)
        self.rows = native.find_fields(
            piece.data, size, self.record, self._scan, self.ends, self.row_ends, strays
        )
        self.scan = native.Scan.view(self._scan)
        self.swallowing_strays: list[int] = window(strays, 4 * self.scan.swallowing_strays).cast("i").tolist()
        self._ends = window(self.ends, 4 * (delimiters + breaks + 1)).cast("i")
        self._row_ends = window(self.row_ends, 4 * (self.rows + 1)).cast("i")
        self.end = min(self.start_of(self.rows), piece.size)

    def start_of(self, row: int) -> int:
        return self._ends[self._row_ends[row]] + 1

    def width_of(self, row: int) -> int:
        return self._row_ends[row + 1] - self._row_ends[row]

    def lines(self, first: int = 0) -> Iterator[Line]:
        """With cells that are trimmed and unquoted."""
        for row in range(first, self.rows):
            start, end = self.start_of(row), min(self.start_of(row + 1), self.piece.size)
            if start and self.piece.text(start - 1, start + 1) == b"\r\n":
                continue
            stops = self._ends[self._row_ends[row] : self._row_ends[row + 1] + 1]
            stops = stops[: limits.COLUMNS.most + 2]  # Enough to tell that there are too many.
            text = self.piece.text(start, end)
            cells = [self._cell(text[a + 1 - start : b - start]) for a, b in pairwise(stops)]
            is_crlf = end < self.piece.size and self.piece.text(end - 1, end + 1) == b"\r\n"
            yield Line(start, end + is_crlf, cells)

    def _cell(self, field: bytes) -> str:
        text, quote = decoded(field).strip().strip("\x1a"), self.syntax.quote
        if len(text) > 1 and text[0] == text[-1] == quote:
            return text[1:-1].replace(self.syntax.escape + quote, quote).strip()
        return text
