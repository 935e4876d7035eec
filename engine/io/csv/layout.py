"""Decides what each line above a CSV file's rows is: a title, a comment, the header or its units.

One rule holds here, in `ending.py` for the last lines, and in `columns.py` for the values: a guess never
drops or changes data. So a line is left out only on proof. Where the bytes allow two readings, either the
line stays a row, or the error names the option that settles it.
"""

import codecs
import re
from collections.abc import Sequence

from pelton.io.csv import dialect
from pelton.io.csv.dialect import Trial, has_width, is_note
from pelton.io.csv.header import are_units, is_header
from pelton.io.csv.looks import columns_of
from pelton.io.csv.options import CsvOptions
from pelton.io.csv.syntax import Line, Syntax
from pelton.io.csv.title import DOUBT, PROOF, likeliest_title
from pelton.io.text.chunks import LINE_BREAK, Chunk
from pelton.io.text.content import count_lines
from pelton.io.text.faults import shown
from pelton.io.text.samples import Head
from pelton.planner.common import limits
from pelton.planner.common.frozen import frozen
from pelton.planner.errors import DataError, InvalidDataError

_FIRST_BYTES, _MOST_BYTES = 32 << 10, 8 << 20
_ENOUGH_ROWS = 10
_MOST_CONTROL_BYTES = 4
_SEP_LINE = re.compile(rb'"?sep=([\t -~])"?[,;\t]*(\r\n?|\n)', re.IGNORECASE)


@frozen
class Layout:
    """How a CSV file is laid out. `lead` is all that precedes the rows. With no columns it has no `width`.

    It `is_sheet` if it has a title or a byte-order mark, as a spreadsheet's has. It `expects_notes` if a line
    that starts with `# ` would more likely be a comment than a row.
    """

    syntax: Syntax
    lead: bytes
    width: int
    header: tuple[str, ...] | None = None
    title_lines: int = 0
    units_line: int = 0
    skips_space: bool = False
    is_sheet: bool = False
    expects_notes: bool = False

    def __str__(self) -> str:
        quote = f"quote {self.syntax.quote!r}" if self.syntax.quote else "no quoting"
        title = f", {self.title_lines} lines above it" * bool(self.title_lines)
        return f"delimiter {self.syntax.delimiter!r}, {quote}, {'a' if self.header else 'no'} header{title}"


def detect_layout(head: Head, options: CsvOptions) -> tuple[Head, Layout]:
    """Return a file's head, which grows if it must to hold a few rows, and the layout that it shows."""
    if len(set(head.text[:_FIRST_BYTES]) & set(range(9))) > _MOST_CONTROL_BYTES:
        raise InvalidDataError(f'"{head.content.file.path}" is binary, and not a text file')
    size = _FIRST_BYTES
    while True:
        start, delimiter = _after_marks(head.text, options)
        is_short = start + size > len(head.text) and (size > _FIRST_BYTES or start == len(head.text))
        if is_short and not head.is_whole:
            head = head.longer()
            continue
        chunk = Chunk.of(
            head.text[start : start + size], is_last=head.is_whole and start + size >= len(head.text)
        )
        trials = dialect.trials_of(chunk, options, delimiter)
        limits.COLUMNS.check_file(trials[0].width, head.content.file.path)
        is_enough = sum(not is_note(row) for row in trials[0].rows) >= _ENOUGH_ROWS
        if chunk.is_last or is_enough or len(trials[0].lines) == dialect.MOST_LINES or size > _MOST_BYTES:
            return head, _Sniffer(head, start, options).layout(trials, is_told=bool(delimiter))
        size *= 8


def _after_marks(text: bytes, options: CsvOptions) -> tuple[int, str | None]:
    """Return where the text starts, past a byte-order mark, skipped lines and `sep=`, and any delimiter."""
    start = len(codecs.BOM_UTF8) * text.startswith(codecs.BOM_UTF8)
    if options.skip is None and (told := _SEP_LINE.match(text, start)):
        return told.end(), options.delim or told[1].decode()
    for _ in range(options.skip or 0):
        if not (found := LINE_BREAK.search(text, start)):
            return len(text), options.delim
        start = found.end()
    return start, options.delim


class _Sniffer:
    """Works out a layout from trials, whose lines count from `start` in the head."""

    def __init__(self, head: Head, start: int, options: CsvOptions) -> None:
        self._head, self._start, self._options = head, start, options

    def layout(self, trials: Sequence[Trial], *, is_told: bool) -> Layout:
        options = self._options
        if not trials[0].rows:
            return self._without_values(trials[0])
        if is_told or not options.auto_detect:
            return self._table(*self._requoted(trials[0], self._top(trials[0])))
        comma = next(trial for trial in trials if trial.syntax.delimiter == ",")
        if trials[0] is comma and comma.width > 1 and trials[1:]:
            if (winner := dialect.tie_winner(comma, trials[1], options)) is None:
                rival = trials[1].syntax.delimiter
                raise self._doubt(
                    comma.rows[0], "has two likely delimiters", f"delim = ',' or delim = {rival!r}"
                )
            trials = [winner]
        for trial in trials:
            if trial.rows and (trial is comma or trial.width > 1 or options.null_padding):
                top = self._top(trial)
                if len(trial.lines[top].cells) > 1 or (options.null_padding and trial.width > 1):
                    return self._table(*self._requoted(trial, top))
        # The first line has one field, so any delimiter below it is part of a value.
        if any(len(row.cells) > 1 for row in comma.rows):
            comma = dialect.quoted(comma.fields.chunk, dialect.NO_DELIMITER, options)
        trial = comma if comma.rows else trials[0]
        return self._table(*self._requoted(trial, self._top(trial)))

    def _requoted(self, trial: Trial, top: int) -> tuple[Trial, int]:
        """Try the quoting again on the whole head, since what tells it may first show further down."""
        head, delimiter = self._head, trial.syntax.delimiter
        if trial.fields.chunk.is_last or (b'"' if delimiter == "\t" else b"\\") not in head.text:
            return trial, top
        chunk = Chunk.of(head.text[self._start :], is_last=head.is_whole)
        whole = dialect.quoted(chunk, delimiter, self._options)
        return (whole, self._top(whole)) if whole.syntax != trial.syntax and whole.rows else (trial, top)

    def _without_values(self, trial: Trial) -> Layout:
        options, text, lines = self._options, self._head.text, trial.lines
        if lines and (options.header is not None or options.columns or len(lines[0].cells) > 1):
            return self._table(trial, 0)
        is_unclosed = trial.fields.end < trial.fields.chunk.size
        if len(lines) == dialect.MOST_LINES and text[self._start :].strip():
            raise self._doubt(lines[0], "starts a long run of empty lines", "skip, or header")
        return Layout(
            trial.syntax, text[: self._start] if is_unclosed else text, len(options.columns) or is_unclosed
        )

    def _top(self, trial: Trial) -> int:
        """The first line that is neither empty, a comment nor a title."""
        lines, width, options = trial.lines, trial.width, self._options
        filled = [at for at, line in enumerate(lines) if line.filled]
        if options.comment is None and options.auto_detect and width > 1:
            # One of the table's width may be its header, as NumPy writes it.
            filled = [at for at in filled if not is_note(lines[at]) or has_width(lines[at], width)] or filled
        if options.skip is not None or not options.auto_detect:
            return filled[0]
        top, signs = likeliest_title(trial, filled[0], options)
        if signs == DOUBT and not (options.header and has_width(lines[filled[0]], width)):
            skips = (f"skip = {self._line_number(lines[at]) - 1}" for at in (top, filled[0]))
            choices = "{} if it is, or else {} (with null_padding = true for short rows)".format(*skips)
            raise self._doubt(lines[filled[0]], "may be a title", choices)
        return top if signs == PROOF else filled[0]

    def _table(self, trial: Trial, top: int) -> Layout:
        options, lines, text = self._options, trial.lines, self._head.text
        line, rows = lines[top], [each for each in trial.rows if each.start > lines[top].start]
        width = trial.width if line.filled and has_width(line, trial.width) else len(line.cells)
        # Files that were joined end to end repeat their header.
        others = [row for row in rows if not is_note(row) and (row.cells != line.cells or width == 1)]
        columns = columns_of(others or rows, width, options.nullstr)
        has_header = is_header(line, rows, columns, options) if options.header is None else options.header
        if has_header is None:
            raise self._doubt(line, "may be the header or a row", "header = true or header = false")
        has_title = any(each.filled and not is_note(each) for each in lines[:top])
        if not has_header and not has_title:  # The empty lines above it are rows too.
            top = next((at for at in range(top, 0, -1) if lines[at - 1].filled), 0)
        end = line.end if has_header else lines[top].start
        may_have_units = has_header and options.skip is None and not options.keeps_every_row and rows[1:]
        has_units = may_have_units and rows[0].start == end and are_units(rows[0], columns)
        lead = text[: self._start + (rows[0].end if has_units else end)]
        self._head.check_encoding(self._start, len(lead))
        return Layout(
            trial.syntax,
            lead,
            len(options.columns) or (len(line.cells) if has_header else width),
            tuple(line.cells) if has_header else None,
            title_lines=self._line_number(lines[top]) - 1,
            units_line=self._line_number(rows[0]) if has_units else 0,
            skips_space=options.auto_detect and trial.is_spaced([line, *rows]),
            is_sheet=bool(
                self._start or has_title or any(len(e.cells) > 1 and not e.filled for e in lines[:top])
            ),
            expects_notes=columns[0].is_pure or any(map(is_note, lines[:top])),
        )

    def _line_number(self, line: Line) -> int:
        return count_lines(self._head.text[: self._start + line.start]) + 1

    def _doubt(self, line: Line, problem: str, choices: str) -> DataError:
        self._head.check_encoding(self._start, self._start + line.end)
        place = f'"{self._head.content.file.path}", line {self._line_number(line)}'
        return InvalidDataError(f"{place}: {shown(line.text)} {problem}. Set {choices}")
