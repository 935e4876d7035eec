"""Finds where a CSV file's rows end: above a spreadsheet's empty rows, and above totals that add up."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from pelton.io.csv.dialect import has_width
from pelton.io.csv.looks import NUMBER, TOTAL, look_of
from pelton.io.csv.parser import CsvParser
from pelton.io.csv.syntax import Fields, Line
from pelton.io.text.chunks import LINE_BREAK, Body, Chunk
from pelton.io.text.conversion import TEXT
from pelton.io.text.decoding import decoded
from pelton.io.text.faults import shown
from pelton.kernels.compiler.memory import window
from pelton.kernels.evaluator.projection import Projection
from pelton.kernels.formats.text import numbers
from pelton.kernels.formats.text.spellings import Spelling
from pelton.kernels.functions.scalar.casts.scanning import POINT
from pelton.kernels.vectors.buffers import HeapBuffer
from pelton.kernels.vectors.raw import vector_of
from pelton.kernels.vectors.vector import Batch, Vector
from pelton.planner.common.frozen import frozen
from pelton.planner.errors import InvalidDataError
from pelton.planner.types import DOUBLE, VARCHAR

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
            if (adds_up := self._adds_up(line, above)) is None:
                raise InvalidDataError(f"{place} may be totals. Set skip_totals = true, or false to keep it")
            done, undo = ("is totals and is left out", "false") if adds_up else ("is kept", "true")
            doubt = "" if adds_up else ", since it isn't the sum of the others"
            return Ending(
                above.limit if adds_up else offset + end,
                f"{place} {done}{doubt}. Otherwise set skip_totals = {undo}",
            )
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
            is_labelled = any(map(TOTAL.match, line.filled)) and NUMBER in map(look_of, line.filled)
            if is_labelled and (self.skips_totals or has_width(line, self.parser.shape.width)):
                return line
        return None

    def _adds_up(self, line: Line, above: Body) -> bool | None:
        """Tell whether a line's numbers are the sums of their columns, or None if that could be chance."""
        figures = [(at, cell) for at, cell in enumerate(line.cells) if look_of(cell) == NUMBER]
        sums = [_Sum(at, cell, point) for at, cell in figures for point in (POINT, numbers.COMMA)]
        sums = [each for each in sums if each.stated]
        for rows in (rows for chunk in above.chunks() for rows in self.parser.rows_of(chunk, ())):
            for each in sums if rows.count else ():
                each.add(rows.texts(each.position, 0, rows.count, trims=True))
        right = {each.position: each.terms for each in sums if each.is_within(1)}
        has_words = sum(look_of(cell) != NUMBER for cell in line.filled if cell.strip("-")) > 1
        # Beside a sum of several, a number that is no sum is a mean or a share.
        least_terms = 2 if right.keys() == {each.position for each in sums} else 3
        if not has_words and any(terms >= least_terms for terms in right.values()):
            return True
        return None if any(each.is_within(each.terms) for each in sums) else False


class _Sum:
    """A column's sum beside the one that a cell states, by one of the two decimal marks."""

    def __init__(self, position: int, cell: str, point: int) -> None:
        self._read = Projection([Spelling(DOUBLE, False, point, numbers.ANY_GROUPS).read(TEXT)])
        self.position, self._total, self.terms = position, HeapBuffer.of(8), 0
        self.add(vector_of([cell], VARCHAR))
        self.stated, self._total, self.terms = window(self._total, 8).cast("d")[0], HeapBuffer.of(8), 0
        decimals = re.search(rf"[{chr(point)}](\d+)", cell)
        self._rounding = 10.0 ** -len(decimals[1] if decimals else "") / 2

    def add(self, texts: Vector) -> None:
        values = self._read(Batch(texts.rows, {TEXT.id: texts}))[0].flat()
        self.terms += numbers.add_up(values.data, values.validity(), values.rows, self._total)

    def is_within(self, roundings: int) -> bool:
        """Whether the two differ by no more than so many roundings would explain, and by little."""
        gap, size = abs(window(self._total, 8).cast("d")[0] - self.stated), abs(self.stated)
        return bool(gap <= min(roundings * self._rounding, size / 1000) + size * 1e-11)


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
