"""Cuts a file's content into chunks of whole rows, from its start or from anywhere within it."""

import ctypes
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from pelton.io.text.content import Content
from pelton.kernels.compiler.memory import window
from pelton.kernels.vectors.buffers import HeapBuffer, allocate
from pelton.planner.common.frozen import frozen
from pelton.planner.errors import DataError, InvalidDataError

CHUNK_BYTES = 2 << 20
# No row may be longer, unless the option is raised. It keeps an unclosed quote from filling the memory.
_LONGEST_ROW_BYTES = 64 << 20
_FIRST_WINDOW_BYTES = 16 << 10
LINE_BREAK = re.compile(rb"\r\n?|\n")


class Chunk(NamedTuple):
    """Whole rows from `offset` in the content, once in `encoding`. `data` has room for one more byte."""

    data: int
    size: int
    offset: int = 0
    is_last: bool = False
    encoding: str = ""

    @staticmethod
    def of(content: bytes, offset: int = 0, *, is_last: bool = False) -> "Chunk":
        return Chunk(HeapBuffer.of(len(content) + 1, content), len(content), offset, is_last)

    def text(self, start: int = 0, end: int | None = None) -> bytes:
        return ctypes.string_at(self.data + start, (self.size if end is None else end) - start)


class Framing:
    """Where a format's rows end. Only one that `is_splittable` can tell without reading from the start."""

    is_splittable = True
    size_option = ""

    def last_end(self, data: int, size: int) -> int:
        """Return where the last row ends in bytes that start with a row, or 0 if none ends."""
        raise NotImplementedError

    def last_end_within(self, data: int, size: int, longest_row: int) -> int | None:
        """Return where the last row ends, in bytes whose first line may be mid-row. None if in doubt."""
        return self.last_end(data, size)


@frozen
class Body:
    """The part of a file's content that holds its rows. `end` is None for all the rest."""

    content: Content
    framing: Framing
    start: int
    end: int | None
    longest_row: int

    @property
    def is_splittable(self) -> bool:
        return self.content.is_seekable and self.framing.is_splittable

    @property
    def limit(self) -> int:
        """The end of content that is seekable."""
        return self.content.file.size if self.end is None else self.end

    def chunks(self, start: int | None = None, end: int | None = None) -> Iterator[Chunk]:
        """Yield the rows that end after `start` and by `end`, so adjacent ranges share and lose none."""
        is_final, offset = end is None, self.start if start is None else self._row_start(start)
        end = self.end if is_final else end
        fill, rest = self.content.opened(offset, end), b""
        known_end = self.limit if end is None and self.content.is_seekable else end
        capacity = CHUNK_BYTES if known_end is not None else _FIRST_WINDOW_BYTES
        while True:
            capacity = max(min(4 * capacity, CHUNK_BYTES), 2 * len(rest))
            if known_end is not None:
                capacity = min(capacity, known_end - offset + 1)
            data = allocate(capacity + 1)
            ctypes.memmove(data, rest, len(rest))
            size = len(rest) + fill(window(data + len(rest), capacity - len(rest)))
            if size < capacity and is_final:
                yield Chunk(data, size, offset, True, self.content.encoding)
                return
            whole = self.framing.last_end(data, size)
            rest = ctypes.string_at(data + whole, size - whole)
            if whole:
                yield Chunk(data, whole, offset, False, self.content.encoding)
            offset += whole
            # The next range would take the lines of so long a row for rows.
            misleads = size < capacity and len(rest) >= self.longest_row and LINE_BREAK.search(rest[:-1])
            if misleads or len(rest) > max(self.longest_row, _LONGEST_ROW_BYTES):
                raise self._too_long(offset, len(rest))
            if size < capacity:
                return

    def spot(self, start: int, size: int) -> bytes:
        """Return some rows from about `start`, for a sample. Where they begin is only the likeliest place."""
        end = None if start + size >= self.limit else start + size
        hasty = replace(self, longest_row=_FIRST_WINDOW_BYTES // 2)
        try:
            return b"".join(chunk.text() for chunk in hasty.chunks(start, end))
        except DataError:
            return b""

    def _row_start(self, offset: int) -> int:
        """Find the last start of a row at or before `offset`, from as few bytes as make that certain."""
        span = _FIRST_WINDOW_BYTES
        while True:
            start = max(offset - span, self.start)
            chunk = Chunk(allocate(offset - start + 1), offset - start)
            self.content.opened(start, offset)(text := window(chunk.data, chunk.size))
            if start == self.start:
                return start + self.framing.last_end(chunk.data, chunk.size)
            if (found := LINE_BREAK.search(text)) and (line := found.end()) < len(text):
                end = self.framing.last_end_within(chunk.data + line, chunk.size - line, self.longest_row)
                if end is not None:
                    return start + line + end
            span = max(4 * span, self.longest_row + _FIRST_WINDOW_BYTES)

    def _too_long(self, offset: int, size: int) -> DataError:
        line = self.content.lines_before([offset])[offset] + 1
        return InvalidDataError(
            f'Line {line} of "{self.content.file.path}" starts a row of over {size:,} bytes. '
            f"A quote may be unclosed there. If not, raise the option {self.framing.size_option}"
        )
