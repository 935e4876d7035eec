"""Finds where a CSV file's rows end: above a spreadsheet's empty rows, and above totals that add up."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from pelton.io.csv import totals
from pelton.io.csv.dialect import has_width
from pelton.io.csv.looks import TOTAL
from pelton.io.csv.parser import CsvParser, CsvRows
from pelton.io.csv.syntax import Fields, Line
from pelton.io.text.chunks import LINE_BREAK, Body, Chunk
from pelton.io.text.decoding import decoded
from pelton.io.text.faults import shown
from pelton.kernels.vectors.vector import Vector
from pelton.planner.common.frozen import frozen

TAIL_BYTES = 16 << 10
FENCE = b"```"


class Ending(NamedTuple):
    """The rows end at `end` in the content. The `warning` says what follows them, or what may mislead."""

    end: int
    warning: str = ""


@frozen
class Footer:
    """What may follow the rows. `skips_totals` is None where only their figures are to tell."""

    parser: CsvParser
    skips_empty: bool
    skips_totals: bool | None
    is_fenced: bool

    def last_line(self, tail: bytes) -> tuple[int, int]:
        """Where the last line that holds a value starts, and where the next does. Both are 0 for none."""
        parser, tail = self.parser, tail.rstrip().removesuffix(FENCE) if self.is_fenced else tail
        delimiter = parser.syntax.delimiter.encode() * (self.skips_empty and parser.shape.width > 1)
        while end := len(tail.rstrip(delimiter + b" \r\n\x1a")):
            if delimiter.strip(b" ") and not parser.skips_space:  # A space is a value.
                end = max(end, tail.rfind(b" " + delimiter, end) + 1, tail.rfind(delimiter + b" ", end) + 1)
            start = max(tail.rfind(b"\n", 0, end), tail.rfind(b"\r", 0, end)) + 1
            end = found.end() if (found := LINE_BREAK.search(tail, end)) else len(tail)
            if not self._is_comment(tail[start:end]):
                return start, end
            tail = tail[:start]
        return 0, 0

    def _is_comment(self, line: bytes) -> bool:
        """Tell whether a line is a comment. One with a quote may end a value that has line breaks."""
        syntax = self.parser.syntax
        if not line.startswith((syntax.comment or "#").encode()) or (syntax.quote or '"').encode() in line:
            return False
        _, rows, misfits = Fields(Chunk.of(line), syntax).choose(self.parser.shape)
        return not rows and not misfits

    def may_end(self, tail: bytes) -> bool:
        """Whether rows that end with these bytes may have to be cut."""
        start, end = self.last_line(tail)
        return end < len(tail) or bool(self._totals_in(tail[start:end]))

    def ending(self, body: Body, tail: bytes, offset: int) -> Ending:
        """Find the rows' end in `tail`, the content from `offset` on: all rows, or two lines of values."""
        (start, end), path = self.last_line(tail), body.content.file.path
        if line := self._totals_in(tail[start:end]):
            above = replace(body, end=offset + self.last_line(tail[:start])[1])
            if self.skips_totals:
                return Ending(above.limit)
            place = f'"{path}": the last row, {shown(line.text)},'
            adds_up = totals.adds_up(line, self._texts_of(above))
            return Ending(above.limit if adds_up else offset + end, totals.verdict(place, adds_up))
        delimiter = self.parser.syntax.delimiter.encode()
        rows = sum(delimiter in each and not each.strip(delimiter + b" ") for each in tail[end:].splitlines())
        if not rows or self.parser.shape.skips_empty:
            return Ending(offset + end)
        count = "1 empty row at its end is" if rows == 1 else f"{rows} empty rows at its end are"
        return Ending(offset + end, f'"{path}": {count} left out. To read NULLs, set skip_empty_rows = false')

    def _totals_in(self, text: bytes) -> Line | None:
        """The line, if it has the label of totals beside some numbers."""
        if self.skips_totals is False or not TOTAL.search(decoded(text)) or text.count(b'"') % 2:
            return None
        for line in Fields(Chunk.of(text), self.parser.syntax).lines():
            if totals.is_labelled(line) and (self.skips_totals or has_width(line, self.parser.shape.width)):
                return line
        return None

    def _texts_of(self, body: Body) -> Iterator[Callable[[int], Vector]]:
        for rows in (rows for chunk in body.chunks() for rows in self.parser.rows_of(chunk, ())):
            if rows.count:
                yield partial(_texts, rows)


def _texts(rows: CsvRows, position: int) -> Vector:
    return rows.texts(position, 0, rows.count, trims=True)


@frozen
class UnseenEnd(Body):
    """The body of a file that only reads from its start, and is too large for its end to have been seen."""

    footer: Footer

    def chunks(self, start: int | None = None, end: int | None = None) -> Iterator[Chunk]:
        """Yield the rows' chunks, holding each back for as long as the footer may start in it."""
        body = Body(self.content, self.framing, self.start, None, self.longest_row)
        held: list[Chunk] = []
        for chunk in body.chunks():
            tail = chunk.text(max(chunk.size - TAIL_BYTES, 0))
            if held and self.footer.last_line(chunk.text())[1]:
                yield from held
                held = []
            if held or self.footer.may_end(tail):
                held.append(chunk)
            else:
                yield chunk
        if held:
            text, offset = b"".join(chunk.text() for chunk in held), held[0].offset
            limit = self.footer.ending(body, text, offset).end
            within = [each for each in held if each.offset < limit]
            kept = [each._replace(size=min(each.size, limit - each.offset)) for each in within]
            yield from kept[:-1]
            yield (kept or [held[0]._replace(size=0)])[-1]._replace(is_last=True)
