"""CSV files that are laid out alike, and the sample that they give together."""

import codecs
import math
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

from pelton.kernels.vectors.vector import Vector
from pelton.planner.naming import unique_names_in_file
from pelton.sources.csv.columns import group_of
from pelton.sources.csv.ending import detect_ending
from pelton.sources.csv.layout import Layout
from pelton.sources.csv.options import CsvOptions
from pelton.sources.csv.parser import CsvParser, CsvRows
from pelton.sources.text.content import count_lines
from pelton.sources.text.decoding import is_windows
from pelton.sources.text.guessing import Evidence
from pelton.sources.text.pieces import Body, Piece
from pelton.sources.text.samples import Head, first_rows, joined, later_rows

_TAIL_BYTES = 16 << 10
# With ignore_errors, a value after this many rows that would make a column text is rejected, as in DuckDB.
_DECISIVE_ROWS = 20_480


class Family:
    def __init__(self, layout: Layout, head: Head, options: CsvOptions, files: int) -> None:
        self.layout, self.path, self._options, self._files = layout, head.content.file.path, options, files
        self.members: list[tuple[Head, Body]] = []
        self.warnings: list[str] = []
        self.names = _names(layout, options)
        first = head.text[:_TAIL_BYTES]
        # Only a spreadsheet's rows of bare delimiters are empty lines. Another writer's are all NULL.
        is_sheet = bool(
            layout.title_lines
            or layout.lead.startswith(codecs.BOM_UTF8)
            or layout.lead.endswith(b"\r\n")
            or layout.syntax.delimiter == ";"
            or head.content.encoding
            or (not first.isascii() and is_windows(first))
        )
        self.parser = CsvParser(
            layout.syntax,
            layout.width,
            options.nullstr,
            options.allow_quoted_nulls,
            options.null_padding,
            layout.skips_space,
            is_sheet if options.skip_empty_rows is None else options.skip_empty_rows,
            not options.encoding and not layout.lead.startswith(codecs.BOM_UTF8),
            options.rejects_rows,
        )
        if layout.units_line:
            self.warnings.append(f'"{self.path}", line {layout.units_line}: a row of units is left out')

    def admits(self, head: Head) -> bool:
        return (
            self.layout.header is not None
            and self.layout.lead[-1:] == b"\n"
            and head.text.startswith(self.layout.lead)
        )

    def add(self, head: Head) -> None:
        body = Body(
            head.content, self.layout.syntax, len(self.layout.lead), None, self._options.max_line_size
        )
        self.members.append((head, replace(body, end=self._end(head, body))))

    def _end(self, head: Head, body: Body) -> int | None:
        """Where the rows end, if something else follows them."""
        if head.is_whole:
            tail, size = head.text[body.start :], len(head.text)
        elif body.is_splittable:
            tail, size = body.spot(max(body.limit - _TAIL_BYTES, body.start), _TAIL_BYTES), body.limit
        else:
            return None
        options, path = self._options, head.content.file.path
        if (ending := detect_ending(tail, self.layout, options)) is None:
            return None
        if ending.totals and options.skip_totals is None:
            done, undo = ("left out", "false") if ending.is_surely_totals else ("kept", "true")
            self.warnings.append(
                f'"{path}": the last row, "{ending.totals}", looks like totals and is {done}. '
                f"Otherwise set skip_totals = {undo}"
            )
        if ending.empty_rows and not ending.is_surely_totals and not self.parser.skips_empty:
            if ending.empty_rows == 1 or options.skip_empty_rows is False:
                return None
            self.warnings.append(
                f'"{path}": {ending.empty_rows} empty rows at its end are left out. '
                "To read them as NULLs, set skip_empty_rows = false"
            )
        return size - len(tail) + ending.start

    def gather(self) -> None:
        """Look at the sample."""
        first = joined([first_rows(*member) for member in self.members])
        lines = sum(count_lines(piece.text()) for piece in first)
        self.row_bytes = max(sum(piece.size for piece in first), 1) / max(lines, 1)
        early, size = self._rows_of(first), self._options.sample_size
        if size:  # It may be too large to hold, so it is read again for each closer look.
            wanted = math.inf if size < 0 else size * self.row_bytes
            self.evidence = self._evidence(lambda: chain(early, self._later(wanted)))
            return
        sample = [*early, *self._later(0)]
        self.evidence = self._evidence(lambda: sample)
        if self._options.rejects_rows:
            decisive = self._evidence(lambda: early[:1], _DECISIVE_ROWS)
            self.evidence = [
                own if whole.marker or not (whole.every or whole.formats.dates) else whole
                for own, whole in zip(decisive, self.evidence, strict=True)
            ]

    def _rows_of(self, pieces: Iterable[Piece]) -> list[CsvRows]:
        return [rows for piece in pieces for rows in self.parser.rows_of(piece, ())]

    def _later(self, wanted_bytes: float) -> Iterator[CsvRows]:
        for head, body in self.members:
            for piece in later_rows(head, body, self._files, wanted_bytes):
                yield from self._rows_of([piece])

    def _evidence(
        self, sample: Callable[[], Iterable[CsvRows]], most_rows: int = sys.maxsize
    ) -> list[Evidence]:
        def texts(position: int, rows: CsvRows) -> Vector:
            return rows.texts(position, 0, min(rows.count, most_rows), trims=True)

        def all_texts(position: int) -> Iterator[Vector]:
            return (texts(position, rows) for rows in sample())

        columns = [
            Evidence(partial(all_texts, at), group_of(self._options)) for at in range(self.layout.width)
        ]
        for rows in sample():
            for position, evidence in enumerate(columns):
                if not evidence.is_text:
                    evidence.add(texts(position, rows))
        return columns


def _names(layout: Layout, options: CsvOptions) -> list[str]:
    if options.columns:
        return unique_names_in_file(name for name, _ in options.columns)
    digits, header = len(str(layout.width - 1)), layout.header or ()
    names = [*options.names, *header[len(options.names) :]]
    names += [""] * (layout.width - len(names))
    return unique_names_in_file(name or f"column{at:0{digits}}" for at, name in enumerate(names))
