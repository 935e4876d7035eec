"""A file's delimiter and quoting, and its bytes cut by them into rows and fields."""

import ctypes
from bisect import bisect
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from pelton.io.text.chunks import Chunk, Framing
from pelton.io.text.decoding import decoded
from pelton.kernels.compiler.memory import window
from pelton.kernels.formats.text import rows as native
from pelton.kernels.vectors.buffers import HeapBuffer, allocate
from pelton.planner.common import limits
from pelton.planner.common.frozen import frozen


@frozen
class Syntax(Framing):
    """The marks that structure a CSV file. `quote` and `comment` are empty where there is none."""

    size_option = "max_line_size"

    delimiter: str = ","
    quote: str = '"'
    escape: str = '"'
    comment: str = ""

    def record(self) -> int:
        marks = self.delimiter, self.quote, self.escape, self.comment
        return HeapBuffer.of_words([ord(mark) if mark else native.NONE for mark in marks])

    def last_end(self, data: int, size: int) -> int:
        return self._last_end(data, size, is_quoted=False)

    def last_end_within(self, data: int, size: int, longest_row: int) -> int | None:
        """Scan as if inside quotes and outside. Mostly the two soon agree, or the first ends no row."""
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
    text: str
    cells: list[str]
    filled: list[str]


class RowShape(NamedTuple):
    """Which lines are rows, as `kernels.formats.text.rows.RowRules` describes."""

    width: int
    least: int
    cuts: bool = False
    skips_empty: bool = False
    skips_notes: bool = False
    refuses_notes: bool = False


class Fields:
    """The kernels' tables of where fields and rows end. An unclosed quote leaves bytes after `end`."""

    def __init__(self, chunk: Chunk, syntax: Syntax) -> None:
        self.chunk, self.syntax, self.record = chunk, syntax, syntax.record()
        size = chunk.size
        if size and chunk.text(size - 1) not in b"\r\n":
            ctypes.memset(chunk.data + size, native.LF, 1)
            size += 1
        delimiters, self.breaks = divmod(native.count_stops(chunk.data, size, self.record), 1 << 32)
        stops = delimiters + self.breaks + 1
        self.ends, self.row_ends = allocate(4 * stops), allocate(4 * (self.breaks + 1))
        self._scan, strays = HeapBuffer.of(native.Scan.size), allocate(4 * self.breaks + 4)
        self.rows = native.find_fields(
            chunk.data, size, self.record, self._scan, self.ends, self.row_ends, strays
        )
        self.scan = native.Scan.view(self._scan)
        self.harmful_strays: list[int] = window(strays, 4 * self.scan.harmful_strays).cast("i").tolist()
        self._ends = window(self.ends, 4 * stops).cast("i")
        self._row_ends = window(self.row_ends, 4 * (self.rows + 1)).cast("i")
        self.end = min(self.start_of(self.rows), chunk.size)

    def start_of(self, row: int) -> int:
        return self._ends[self._row_ends[row]] + 1

    def width_of(self, row: int) -> int:
        return self._row_ends[row + 1] - self._row_ends[row]

    def row_at(self, place: int) -> int:
        return bisect(range(self.rows), place, key=self.start_of) - 1

    def choose(self, shape: RowShape) -> tuple[int, int, list[int]]:
        """A buffer with the numbers of the rows that fit, how many they are, and the rows that don't."""
        record = HeapBuffer.of_words([*shape, 0])
        chosen, misfits = allocate(4 * self.rows), allocate(4 * self.rows)
        count = native.choose_rows(
            self.chunk.data, self.record, record, self.ends, self.row_ends, self.rows, chosen, misfits
        )
        return chosen, count, window(misfits, 4 * native.RowRules.view(record).misfits).cast("i").tolist()

    def lines(self) -> Iterator[Line]:
        """Yield the lines, without comments, and with cells that are trimmed and unquoted."""
        chunk, comment = self.chunk, self.syntax.comment.encode()
        for row in range(self.rows):
            start, end = self.start_of(row), min(self.start_of(row + 1), chunk.size)
            before, text = chunk.text(max(start - 1, 0), start), chunk.text(start, end)
            if before + text == b"\r\n" or (comment and comment in (before, text.lstrip())):
                continue
            stops = self._ends[self._row_ends[row] : self._row_ends[row + 1] + 1]
            stops = stops[: limits.COLUMNS.most + 2]  # Enough to tell that there are too many.
            cells = [self._cell(text[a + 1 - start : b - start]) for a, b in pairwise(stops)]
            if comment and text.endswith(comment):
                end = min(self.start_of(row + 2), chunk.size)
            is_crlf = end < chunk.size and chunk.text(end - 1, end + 1) == b"\r\n"
            yield Line(start, end + is_crlf, decoded(text).rstrip("\r\n"), cells, list(filter(None, cells)))

    def _cell(self, field: bytes) -> str:
        text, quote = decoded(field).strip().strip("\x1a"), self.syntax.quote
        parts = text[1:-1].split(self.syntax.escape + quote) if quote else []
        if len(text) > 1 and text[0] == text[-1] == quote and quote not in "".join(parts):
            return quote.join(parts).strip()
        return text
