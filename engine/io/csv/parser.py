"""Turns chunks of a CSV file into columns."""

import re
from array import array
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pelton.io.csv.options import CsvOptions
from pelton.io.csv.syntax import Fields, RowShape, Syntax
from pelton.io.text.chunks import LINE_BREAK, Chunk
from pelton.io.text.conversion import SAMPLE_MORE, TEXT, failures, misfit
from pelton.io.text.decoding import bad_bytes, decoded
from pelton.io.text.faults import Flaw, shown, undecodable
from pelton.io.text.reader import Parser, Rows
from pelton.kernels.compiler.memory import window
from pelton.kernels.evaluator.projection import Projection
from pelton.kernels.formats.text.fields import Cells, field_texts
from pelton.kernels.formats.text.spellings import Spelling
from pelton.kernels.vectors.buffers import HeapBuffer, allocate
from pelton.kernels.vectors.raw import value_at, vector_of
from pelton.kernels.vectors.vector import Batch, Vector
from pelton.planner.common.frozen import frozen
from pelton.planner.logical.expressions import Coalesce, Literal
from pelton.planner.types import VARCHAR
from pelton.scheduler.task import Task

# The line ends that each value of `new_line` rules out.
_OTHER_ENDS = {"\n": rb"\r(?!\n)", "\r\n": rb"\r(?!\n)|\n(?<!\r\n)", "\r": rb"\n"}


@frozen
class CsvParser(Parser):
    """Parses one family of files. The header ends in `spare` unnamed columns beyond the `shape`'s."""

    syntax: Syntax
    shape: RowShape
    skips_space: bool
    options: CsvOptions
    spare: int = 0
    names: tuple[str, ...] = ()
    spellings: tuple[Spelling, ...] = ()
    never_null: frozenset[int] = frozenset()

    @property
    def ignores_errors(self) -> bool:  # type: ignore[override]
        return self.options.rejects_rows

    def rows_of(self, chunk: Chunk, positions: Sequence[int]) -> Iterator["CsvRows"]:
        """Cut a chunk into rows. After a quote that is never closed, reading goes on from the next line."""
        start, places = 0, bad_bytes(chunk.data, chunk.size)
        while start < chunk.size:
            rows = CsvRows(self, chunk, start, places)
            yield rows
            start = rows.end


class CsvRows(Rows):
    """The rows of a chunk from `origin` to `end`."""

    def __init__(self, parser: CsvParser, chunk: Chunk, origin: int, bad_bytes: Sequence[int]) -> None:
        self.chunk, self._parser, self._origin, self.bad_bytes = chunk, parser, origin, bad_bytes
        self._fields = fields = Fields(Chunk(chunk.data + origin, chunk.size - origin), parser.syntax)
        self._chosen, self.count, misfits = fields.choose(parser.shape)
        flaws = {row: self._uneven(row) for row in misfits}
        for row in [*map(fields.row_at, fields.harmful_strays), *self._swallowing_rows()]:
            flaws[row] = self._unclosed(*self._span(row))
        for row in self._otherwise_ended():
            flaws[row] = self._flaw(
                *self._span(row), "INVALID STATE", "has another line end", "Leave out new_line"
            )
        for row in {fields.row_at(at - origin) for at in bad_bytes if 0 <= at - origin < fields.end}:
            flaws[row] = undecodable(chunk, *self._span(row))
        if len(flaws) > len(misfits):
            chosen = [row for row in self._numbers() if row not in flaws]
            self.count = len(chosen)
            self._numbers()[:] = memoryview(array("i", chosen))
        self.flaws, self.end = list(flaws.values()), origin + fields.end
        if self.end < chunk.size:
            start, found = self.end, LINE_BREAK.search(chunk.text(self.end))
            self.flaws.append(self._unclosed(start, start + found.start() if found else chunk.size))
            self.end = start + found.end() if found else chunk.size

    def _swallowing_rows(self) -> list[int]:
        """Find the rows of a tab-separated file that span several lines, each of which could be a row."""
        fields, parser = self._fields, self._parser
        may_be_unquoted = parser.syntax.delimiter == "\t" and parser.options.quote is None
        if not may_be_unquoted or fields.rows == fields.breaks:
            return []
        bare = Fields(fields.chunk, replace(parser.syntax, quote="", escape=""))
        _, count, misfits = bare.choose(parser.shape._replace(least=parser.shape.width, cuts=False))
        if misfits or count == self.count:
            return []
        return [row for row in range(fields.rows) if LINE_BREAK.search(self.chunk.text(*self._span(row)))]

    def _otherwise_ended(self) -> list[int]:
        fields, new_line = self._fields, self._parser.options.new_line
        ends = re.finditer(_OTHER_ENDS[new_line], fields.chunk.text(0, fields.end)) if new_line else ()
        rows = ((fields.row_at(end.start()), end.end()) for end in ends)
        return [row for row, end in rows if fields.start_of(row + 1) == end]

    def rows_before(self, position: int) -> int:
        return bisect_left(self._numbers(), position - self._origin, key=self._fields.start_of)

    def verbatim(self, position: int, start: int, rows: int) -> Vector:
        return self.texts(position, start, rows, trims=False)

    def texts(self, position: int, start: int, rows: int, *, trims: bool) -> Vector:
        options, fields = self._parser.options, self._fields
        record = HeapBuffer.of(Cells.size)
        cells = Cells.view(record)
        cells.column, cells.trims, cells.skips_space = position, trims, self._parser.skips_space
        cells.quoted_nulls, cells.empty_is_null = options.allow_quoted_nulls, "" in options.nullstr
        cells.forgives_strays = not options.strict_mode
        if any(options.nullstr):
            nulls = vector_of(options.nullstr, VARCHAR)
            cells.null_texts, cells.null_count = nulls.data, nulls.rows
        data, valid, heap = allocate(VARCHAR.width * rows), allocate(rows), 0
        tables = fields.ends, fields.row_ends, self._chosen + 4 * start
        missing = field_texts(fields.chunk.data, fields.record, record, *tables, rows, data, valid)
        if cells.heap_bytes:
            heap = cells.heap = allocate(cells.heap_bytes)
            missing = field_texts(fields.chunk.data, fields.record, record, *tables, rows, data, valid)
        texts = Vector(VARCHAR, rows, data, valid if missing else 0, (self.chunk.data, heap))
        if missing and position in self._parser.never_null:
            return Projection([Coalesce((TEXT, Literal("", VARCHAR)))])(Batch(rows, {TEXT.id: texts}))[
                0
            ].flat()
        return texts

    def column(
        self, position: int, start: int, rows: int, task: Task
    ) -> tuple[Vector, Iterator[tuple[int, Flaw]]]:
        spelling = self._parser.spellings[position]
        if spelling.type is VARCHAR or spelling.doubt:
            return self.verbatim(position, start, rows), iter(())
        texts = self.texts(position, start, rows, trims=not spelling.type.is_text)
        read = task.remembered(spelling, lambda: Projection([spelling.read(TEXT)]))
        values = read(Batch(rows, {TEXT.id: texts}))[0].flat()
        column = position + 1, self._parser.names[position]

        def flaw(row: int) -> Flaw:
            span = self._span(self._numbers()[start + row])
            return self._hinted(misfit(*span, column, str(value_at(texts, row)), spelling, "types"))

        return values, ((row, flaw(row)) for row in failures(texts, values))

    def _numbers(self) -> memoryview:
        return window(self._chosen, 4 * self.count).cast("i")

    def _span(self, row: int) -> tuple[int, int]:
        return self._origin + self._fields.start_of(row), self._origin + self._fields.start_of(row + 1) - 1

    def _uneven(self, row: int) -> Flaw:
        span, found, shape = self._span(row), self._fields.width_of(row), self._parser.shape
        problem = f"has {found} field{'s' * (found != 1)}, where {shape.width} "
        problem += "is expected" if shape.width == 1 else "are expected"
        if found < shape.least:
            return self._flaw(
                *span, "MISSING COLUMNS", problem, "Check delim, fill short rows with null_padding = true"
            )
        if found <= shape.width:
            return self._flaw(*span, "INVALID STATE", "may be a comment", "")
        if found <= shape.width + self._parser.spare:
            problem = "has a value in a column with no name, which was empty in the rows that were looked at"
            return self._flaw(*span, "TOO MANY COLUMNS", problem, f"Give the option names, {SAMPLE_MORE}")
        return self._flaw(
            *span, "TOO MANY COLUMNS", problem, "Check the options delim, quote, skip and null_padding"
        )

    def _unclosed(self, start: int, end: int) -> Flaw:
        problem = (
            f"a quote is never closed, or stands astray, in {shown(decoded(self.chunk.text(start, end)))}"
        )
        remedy = "Take quotes as text with quote = '', or name the quote with that option"
        return self._hinted(Flaw(start, end, "UNQUOTED VALUE", problem, remedy=remedy))

    def _flaw(self, start: int, end: int, kind: str, problem: str, remedy: str) -> Flaw:
        row = shown(decoded(self.chunk.text(start, end)))
        return self._hinted(Flaw(start, end, kind, f"the row {row} {problem}", remedy=remedy))

    def _hinted(self, flaw: Flaw) -> Flaw:
        """Give a flaw the remedy for what most likely caused it, where the row shows that."""
        row = self.chunk.text(flaw.start, flaw.end)
        options, syntax = self._parser.options, self._parser.syntax
        if row.startswith(b"#") and options.comment is None:
            return flaw._replace(remedy="Set comment = '#' if it is a comment and comment = '' if not")
        if syntax.quote and f"\\{syntax.quote}".encode() in row and syntax.escape != "\\" and not flaw.column:
            return flaw._replace(remedy="Set escape = '\\' if backslashes escape its quotes")
        return flaw
