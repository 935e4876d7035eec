"""Turns pieces of a CSV file into columns."""

from array import array
from bisect import bisect, bisect_left
from collections.abc import Iterator, Sequence

from pelton.executors.task import Task
from pelton.kernels.evaluator.projection import Projection
from pelton.kernels.native.memory import window
from pelton.kernels.text_files import rows as native
from pelton.kernels.text_files.fields import Cells, field_texts
from pelton.kernels.text_files.spellings import Spelling
from pelton.kernels.vectors.buffers import HeapBuffer, allocate
from pelton.kernels.vectors.raw import value_at, vector_of
from pelton.kernels.vectors.vector import Batch, Vector
from pelton.planner.frozen import frozen
from pelton.planner.types import VARCHAR
from pelton.sources.csv.syntax import Fields, Syntax
from pelton.sources.text.conversion import TEXT, failures, misfit
from pelton.sources.text.decoding import decoded, in_utf8, undecodable
from pelton.sources.text.faults import Flaw, shown
from pelton.sources.text.pieces import LINE_BREAK, Piece
from pelton.sources.text.reader import Parser, Rows


@frozen
class CsvParser(Parser):
    syntax: Syntax
    width: int
    null_texts: tuple[str, ...]
    quoted_nulls: bool
    pads: bool
    skips_space: bool
    skips_empty: bool
    may_be_windows: bool
    ignores_errors: bool
    names: tuple[str, ...] = ()
    spellings: tuple[Spelling, ...] = ()

    def rows_of(self, piece: Piece, positions: Sequence[int]) -> Iterator["CsvRows"]:
        """After a quote that is never closed, reading goes on from the next line."""
        piece, bad_bytes = in_utf8(piece, may_be_windows=self.may_be_windows)
        start = 0
        while start < piece.size:
            rows = CsvRows(self, piece, start, bad_bytes)
            yield rows
            start = rows.end


class CsvRows(Rows):
    """Those of a piece from `origin` to `end`."""

    def __init__(self, parser: CsvParser, piece: Piece, origin: int, bad_bytes: Sequence[int]) -> None:
        self.piece, self._parser, self._origin = piece, parser, origin
        self._fields = fields = Fields(Piece(piece.data + origin, piece.size - origin), parser.syntax)
        record = HeapBuffer.of_words([parser.width, parser.pads, parser.skips_empty, 0])
        self._chosen, misfits = allocate(4 * fields.rows), allocate(4 * fields.rows)
        self.count = native.choose_rows(
            fields.piece.data,
            fields.record,
            record,
            fields.ends,
            fields.row_ends,
            fields.rows,
            self._chosen,
            misfits,
        )
        listed = window(misfits, 4 * native.Shape.view(record).misfits).cast("i")
        flaws = {row: self._uneven(row) for row in listed}
        for place in fields.swallowing_strays:
            flaws[self._row_at(place)] = self._unclosed(*self._span(self._row_at(place)))
        for place in (place - origin for place in bad_bytes if 0 <= place - origin < fields.end):
            flaws[self._row_at(place)] = undecodable(piece, *self._span(self._row_at(place)))
        if len(flaws) > len(listed):
            chosen = [row for row in self._numbers() if row not in flaws]
            self.count = len(chosen)
            self._numbers()[:] = memoryview(array("i", chosen))
        self.flaws, self.end = list(flaws.values()), origin + fields.end
        if self.end < piece.size:
            start, found = self.end, LINE_BREAK.search(piece.text(self.end))
            self.flaws.append(self._unclosed(start, start + found.start() if found else piece.size))
            self.end = start + found.end() if found else piece.size

    def rows_before(self, position: int) -> int:
        return bisect_left(self._numbers(), position - self._origin, key=self._fields.start_of)

    def texts(self, position: int, start: int, rows: int, *, trims: bool) -> Vector:
        parser, fields = self._parser, self._fields
        record = HeapBuffer.of(Cells.size)
        cells = Cells.view(record)
        cells.column, cells.trims, cells.skips_space = position, trims, parser.skips_space
        cells.quoted_nulls, cells.empty_is_null = parser.quoted_nulls, "" in parser.null_texts
        if any(parser.null_texts):
            nulls = vector_of(parser.null_texts, VARCHAR)
            cells.null_texts, cells.null_count = nulls.data, nulls.rows
        data, valid, heap = allocate(VARCHAR.width * rows), allocate(rows), 0
        arguments = (
            fields.piece.data,
            fields.record,
            record,
            fields.ends,
            fields.row_ends,
            self._chosen + 4 * start,
        )
        missing = field_texts(*arguments, rows, data, valid)
        if cells.heap_bytes:
            heap = cells.heap = allocate(cells.heap_bytes)
            missing = field_texts(*arguments, rows, data, valid)
        return Vector(VARCHAR, rows, data, valid if missing else 0, (self.piece.data, heap))

    def column(
        self, position: int, start: int, rows: int, task: Task
    ) -> tuple[Vector, Iterator[tuple[int, Flaw]]]:
        spelling = self._parser.spellings[position]
        if spelling.type is VARCHAR or spelling.doubt:
            return self.texts(position, start, rows, trims=False), iter(())
        texts = self.texts(position, start, rows, trims=not spelling.type.is_text)
        read = task.remembered(spelling, lambda: Projection([spelling.read(TEXT)]))
        values = read(Batch(rows, {TEXT.id: texts}))[0].flat()
        column = position + 1, self._parser.names[position]
        return values, (
            (
                row,
                misfit(
                    *self._span(self._numbers()[start + row]),
                    column,
                    str(value_at(texts, row)),
                    spelling,
                    "types",
                ),
            )
            for row in failures(texts, values)
        )

    def _numbers(self) -> memoryview:
        return window(self._chosen, 4 * self.count).cast("i")

    def _row_at(self, place: int) -> int:
        return bisect(range(self._fields.rows), place, key=self._fields.start_of) - 1

    def _span(self, row: int) -> tuple[int, int]:
        return self._origin + self._fields.start_of(row), self._origin + self._fields.start_of(row + 1) - 1

    def _uneven(self, row: int) -> Flaw:
        (start, end), found, width = self._span(row), self._fields.width_of(row), self._parser.width
        problem = (
            f"the row {shown(decoded(self.piece.text(start, end)))} has {found} "
            f"field{'s' * (found != 1)}, where {width} {'are' if width != 1 else 'is'} expected"
        )
        if found > width:
            return Flaw(
                start, end, "TOO MANY COLUMNS", problem, remedy="Check the options delim, quote and skip"
            )
        return Flaw(start, end, "MISSING COLUMNS", problem, remedy="Fill short rows with null_padding = true")

    def _unclosed(self, start: int, end: int) -> Flaw:
        problem = f"a quote is never closed in {shown(decoded(self.piece.text(start, end)))}"
        return Flaw(start, end, "UNQUOTED VALUE", problem, remedy="Take quotes as text with quote = ''")
