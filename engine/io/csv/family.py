"""CSV files that are laid out alike, and the sample that they give together."""

import math
import re
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

from pelton.io.csv.ending import FENCE, TAIL_BYTES, Footer, UnseenEnd
from pelton.io.csv.layout import Layout
from pelton.io.csv.numerals import group_of
from pelton.io.csv.options import CsvOptions
from pelton.io.csv.parser import CsvParser, CsvRows
from pelton.io.csv.syntax import Fields, RowShape
from pelton.io.text.chunks import Body, Chunk
from pelton.io.text.content import count_lines
from pelton.io.text.guessing import Evidence
from pelton.io.text.samples import Head, first_rows, joined, later_rows
from pelton.kernels.vectors.vector import Vector
from pelton.planner.common.keywords import COLUMN_WORDS, FUNCTION_WORDS, KEYWORDS
from pelton.planner.common.naming import unique_names_in_file

# With ignore_errors, a value after this many rows that would make a column text is rejected, as in DuckDB.
_DECISIVE_ROWS = 20_480


class Family:
    def __init__(self, layout: Layout, head: Head, options: CsvOptions, files: int) -> None:
        self.layout, self.path, self._options, self._files = layout, head.content.file.path, options, files
        self.members: list[tuple[Head, Body]] = []
        units = f'"{self.path}", line {layout.units_line}: a row of units is left out'
        self.warnings = [units] if layout.units_line else []
        shape, sendable = _shape(layout, head, options), replace(options, filesystem=None)
        self.parser = CsvParser(layout.syntax, shape, layout.skips_space, sendable)
        self.names = _names(layout, self.parser.shape.width, options)
        self._footer = Footer(
            self.parser,
            not options.keeps_every_row if options.skip_empty_rows is None else options.skip_empty_rows,
            False if options.skip_totals is None and options.keeps_every_row else options.skip_totals,
            FENCE in layout.lead,
        )

    def admits(self, head: Head) -> bool:
        lead = self.layout.lead
        return self.layout.header is not None and lead[-1:] == b"\n" and head.text.startswith(lead)

    def add(self, head: Head) -> None:
        parts = head.content, self.layout.syntax, len(self.layout.lead), None, self._options.max_line_size
        body = Body(*parts)
        if self.parser.shape.width > 1 or self._footer.is_fenced:  # In one column, an empty line is a NULL.
            is_end_seen = head.is_whole or body.is_splittable
            body = self._ended(head, body) if is_end_seen else UnseenEnd(*parts, self._footer)
        self.members.append((head, body))

    def _ended(self, head: Head, body: Body) -> Body:
        size, span, footer = len(head.text) if head.is_whole else body.limit, TAIL_BYTES, self._footer
        while True:
            offset = max(size - span, body.start)
            tail = head.text[offset:] if head.is_whole else head.content.bytes_at(offset, span)
            if offset == body.start or footer.last_line(tail[: footer.last_line(tail)[0]])[1]:
                break
            span *= 8
        end, warning = footer.ending(body, tail, offset)
        self.warnings += [warning] * bool(warning)
        return replace(body, end=end) if end < size else body

    def gather(self) -> None:
        """Read the family's sample, and collect the evidence for each column's type."""
        first = joined([first_rows(*member) for member in self.members])
        lines = sum(count_lines(chunk.text()) for chunk in first)
        self.row_bytes = max(sum(chunk.size for chunk in first), 1) / max(lines, 1)
        early, size = self._rows_of(first), self._options.sample_size
        if not self._options.rejects_rows and any(rows.bad_bytes for rows in early):
            for head, body in self.members:  # Or the types would be guessed without those rows.
                head.check_encoding(body.start, body.start + len(first_rows(head, body)))
        if size:  # It may be too large to hold, so it is read again for each closer look.
            wanted = math.inf if size < 0 else size * self.row_bytes
            self.evidence = self._evidence(lambda: chain(early, self._later(wanted)))
        else:
            sample = [*early, *self._later(0)]
            self.evidence = self._evidence(lambda: sample)
        if self._options.rejects_rows and not size:
            decisive = self._evidence(lambda: early[:1], _DECISIVE_ROWS)
            self.evidence = [
                own if whole.marker or not (whole.every or whole.formats.dates) else whole
                for own, whole in zip(decisive, self.evidence, strict=True)
            ]
        self._drop_unused_columns()

    def _drop_unused_columns(self) -> None:
        """Drop the last columns if they have no name or value, and so are only trailing delimiters."""
        shape, told = self.parser.shape, len(self._options.names or self._options.columns)
        width = _named_width(self.layout, told)
        width = max([width, *(at for at, each in enumerate(self.evidence, 1) if not each.is_empty)])
        self.parser = replace(self.parser, shape=shape._replace(width=width), spare=shape.width - width)
        del self.names[width:], self.evidence[width:]

    def _rows_of(self, chunks: Iterable[Chunk]) -> list[CsvRows]:
        return [rows for chunk in chunks for rows in self.parser.rows_of(chunk, ())]

    def _later(self, wanted_bytes: float) -> Iterator[CsvRows]:
        for head, body in self.members:
            for chunk in later_rows(head, body, self._files, wanted_bytes):
                yield from self._rows_of([chunk])

    def _evidence(
        self, sample: Callable[[], Iterable[CsvRows]], most_rows: int = sys.maxsize
    ) -> list[Evidence]:
        def texts(position: int, rows: CsvRows) -> Vector:
            return rows.texts(position, 0, min(rows.count, most_rows), trims=True)

        def all_texts(position: int) -> Iterator[Vector]:
            return (texts(position, rows) for rows in sample())

        columns = [Evidence(partial(all_texts, at), group_of(self._options)) for at in range(len(self.names))]
        for rows in sample():
            for position, evidence in enumerate(columns):
                if not evidence.is_text:
                    evidence.add(texts(position, rows))
        return columns


def _named_width(layout: Layout, told: int) -> int:
    """Count the columns up to the last that has a name. Without a header, all count."""
    named = [at for at, name in enumerate(layout.header or (), 1) if name]
    return max(*named[-1:] or [layout.width], min(told, layout.width))


def _shape(layout: Layout, head: Head, options: CsvOptions) -> RowShape:
    width, syntax = layout.width, layout.syntax
    least = _named_width(layout, len(options.names or options.columns))
    if options.null_padding and width:
        fields = Fields(Chunk.of(head.text[len(layout.lead) :]), syntax)
        longer = fields.choose(RowShape(width, 1, skips_notes=True))[2] if not options.columns else ()
        width, least = max([width, *map(fields.width_of, longer)]), 1
    skips_empty = options.skip_empty_rows
    # Where values start with `#`, as the numbers of orders may, a short line that does is a damaged row.
    has_hashes = re.search(
        rb"#(?<=[\r\n]#)[^ #\r\n][^\r\n]{0,999}?" + re.escape(syntax.delimiter.encode()), head.text
    )
    guesses_notes = options.comment is None and options.auto_detect
    return RowShape(
        width,
        least,
        not options.strict_mode,
        layout.is_sheet and not options.keeps_every_row if skips_empty is None else skips_empty,
        guesses_notes and not has_hashes,
        guesses_notes and layout.expects_notes and not options.keeps_every_row,
    )


def _names(layout: Layout, width: int, options: CsvOptions) -> list[str]:
    if options.columns:
        return unique_names_in_file(name for name, _ in options.columns)
    digits, header = len(str(width - 1)), layout.header or ()
    if options.normalize_names:
        header = tuple(name and normalized(name) for name in header)
    names = [*options.names, *header[len(options.names) :]]
    names += [""] * (width - len(names))
    return unique_names_in_file(name or f"column{at:0{digits}}" for at, name in enumerate(names))


def normalized(name: str) -> str:
    """Make a name that SQL takes without quotes.

    >>> list(map(normalized, [" Café (2026) ", "2nd", "Select"]))
    ['cafe_2026', '_2nd', '_select']
    """
    plain = "_".join(
        re.sub(r"[^\w\s]", "", unicodedata.normalize("NFD", name), flags=re.ASCII).split()
    ).lower()
    is_keyword = plain in KEYWORDS - COLUMN_WORDS or plain in FUNCTION_WORDS
    return f"_{plain}" if is_keyword or not plain or plain[0].isdigit() else plain
