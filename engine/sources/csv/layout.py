"""Finds where the table starts in a CSV file: below any title, with or without a header."""

import codecs
import re
from collections.abc import Sequence
from dataclasses import field, replace

from pelton.planner import limits
from pelton.planner.errors import DataError
from pelton.planner.frozen import frozen
from pelton.sources.csv.dialect import Trial, detect_syntax, has_width, unsplit
from pelton.sources.csv.looks import Looks, has_figures, look_of_type, looks_of, names_years, stands_out
from pelton.sources.csv.options import CsvOptions
from pelton.sources.csv.syntax import Line, Syntax
from pelton.sources.text.content import count_lines
from pelton.sources.text.pieces import LINE_BREAK
from pelton.sources.text.samples import Head

_FIRST_BYTES, _MOST_BYTES = 32 << 10, 8 << 20
_ENOUGH_LINES = 10
_MOST_CONTROL_BYTES = 4
_SEP_LINE = re.compile(rb'"?sep=([\t -~])"?[,;\t]*(\r\n?|\n)', re.IGNORECASE)
_UNIT = re.compile(r"[(\[].{1,12}[)\]]|[$€£¥%]|[km]?[gmlsW]|cm|kWh|min|h|°[CF]|pcs|USD|EUR|GBP|CHF|JPY")
_NO_UNIT = "-\u2013\u2014/#"


@frozen
class Layout:
    """`lead` is all that precedes the rows. A file with no columns has no `width`."""

    syntax: Syntax
    lead: bytes
    width: int
    header: tuple[str, ...] | None = None
    title_lines: int = 0
    units_line: int = 0
    skips_space: bool = False
    looks: Looks = field(default=(), compare=False)

    def __str__(self) -> str:
        quote = f"quote {self.syntax.quote!r}" if self.syntax.quote else "no quoting"
        title = f", {self.title_lines} lines above it" * bool(self.title_lines)
        return f"delimiter {self.syntax.delimiter!r}, {quote}, {'a' if self.header else 'no'} header{title}"


def detect_layout(head: Head, options: CsvOptions) -> tuple[Head, Layout]:
    """The head grows if it must, to hold a few rows."""
    if len(set(head.text[:_FIRST_BYTES]) & set(range(9))) > _MOST_CONTROL_BYTES:
        raise DataError(f'"{head.content.file.path}" is binary, and not a text file')
    size = _FIRST_BYTES
    while True:
        start, delimiter = _after_marks(head.text, options)
        if (
            start + size > len(head.text)
            and not head.is_whole
            and (size > _FIRST_BYTES or start == len(head.text))
        ):
            head = head.longer()
            continue
        is_whole = head.is_whole and start + size >= len(head.text)
        trial = detect_syntax(head.text[start : start + size], is_whole, options, delimiter)
        limits.COLUMNS.check_file(trial.width, head.content.file.path)
        if is_whole or len(trial.lines) >= _ENOUGH_LINES or size > _MOST_BYTES:
            break
        size *= 8
    is_blank = trial.lines and not any(line.filled for line in trial.lines) and options.header is None
    if is_blank and (not head.is_whole or head.text[start:].strip(b' \t\r\n,;|"')):
        raise DataError(
            f'"{head.content.file.path}" starts with empty lines only. Set the option skip, or header'
        )
    first = _first_line(trial, options)
    if delimiter is None and options.auto_detect and _is_one_column(trial, first):
        trial = unsplit(trial, options)
        first = _first_line(trial, options)
    return head, _layout(head.text, start, trial, first, options)


def _after_marks(text: bytes, options: CsvOptions) -> tuple[int, str | None]:
    """Past a byte-order mark, and lines that are to be skipped or that tell Excel the delimiter."""
    start = len(codecs.BOM_UTF8) * text.startswith(codecs.BOM_UTF8)
    if options.skip is None and (told := _SEP_LINE.match(text, start)):
        return told.end(), options.delim or told[1].decode()
    for _ in range(options.skip or 0):
        if not (found := LINE_BREAK.search(text, start)):
            return len(text), options.delim
        start = found.end()
    return start, options.delim


def _first_line(trial: Trial, options: CsvOptions) -> int:
    """That of the header or the first row. What is above it must look like a title, or it isn't skipped."""
    lines, width = trial.lines, trial.width
    filled = [at for at, line in enumerate(lines) if line.filled]
    is_told = options.skip is not None or not options.auto_detect
    top = 0 if not filled or options.header is False or not options.auto_detect else filled[0]
    table = next((at for at in filled if has_width(lines[at], width) and _is_dense(lines[at])), top)
    above = [lines[at] for at in filled if at < table]
    if width == 1 or is_told or not above:
        return top if width == 1 or not filled or len(lines[top].cells) > 1 else filled[0]
    line, below = lines[table], lines[table + 1 :]
    is_worded = not has_figures(line) or names_years(line, below)
    if is_worded and (
        has_figures(line) or stands_out(line, looks_of(below, width, options.nullstr), options.nullstr)
    ):
        return table
    is_set_off = not lines[table - 1].filled or above[0].cells[0].startswith("#")
    are_titles = all(len(each.filled) == 1 and each.cells[0] for each in above)
    if are_titles and len(above[0].cells) == 1:
        return table
    is_a_phrase = are_titles and width > 2 and " " in above[0].cells[0]
    return table if (is_set_off or is_a_phrase) and is_worded and options.header is not False else top


def _is_dense(line: Line) -> bool:
    return 2 * len(line.filled) > len(line.cells)


def _is_one_column(trial: Trial, first: int) -> bool:
    """With commas in its values, as in `1,5` or `Smith, John`, under a name that might pass for a title."""
    lines = trial.lines
    if trial.syntax.delimiter != "," or not any(len(line.cells) > 1 for line in lines):
        return False
    if trial.width == 1 or len(lines[0].cells) > 1:
        return len(lines[first].cells) == 1
    if trial.width > 2 or first != 1 or not lines[0].filled:
        return False
    has_header = stands_out(lines[1], looks_of(lines[2:], trial.width, ()), ())
    return not has_header and (" " not in lines[0].cells[0] or _has_spaces(trial, lines[1:]))


def _layout(text: bytes, start: int, trial: Trial, first: int, options: CsvOptions) -> Layout:
    is_unclosed = trial.fields.end < trial.fields.piece.size
    has_names = bool(options.columns) or options.header is not None
    if not trial.lines or not (has_names or any(line.filled for line in trial.lines)):
        return Layout(
            trial.syntax, text[:start] if is_unclosed else text, len(options.columns) or is_unclosed
        )
    top, *below = trial.lines[first:]
    width, rows = len(top.cells), [line for line in below if line.filled]
    looks = looks_of(rows, width, options.nullstr)
    has_header = _has_header(top, rows, looks, options) if options.header is None else options.header
    if has_header:  # Columns with neither a name nor a value are only delimiters that end each line.
        ends = (
            max(at for at, cell in enumerate(line.cells[:width], 1) if cell or at == 1)
            for line in (top, *rows)
        )
        width = max(ends)
    if options.null_padding:
        width = max([width, *(len(line.cells) for line in rows if not has_width(line, width))])
    lead = text[: start + (top.end if has_header else top.start)]
    layout = Layout(
        trial.syntax,
        lead,
        len(options.columns) or width,
        tuple(top.cells[:width]) if has_header else None,
        title_lines=count_lines(text[: start + top.start]),
        skips_space=options.auto_detect and _has_spaces(trial, [top, *rows]),
        looks=looks[:width],
    )
    may_have_units = has_header and options.skip is None and rows[1:]
    if may_have_units and _are_units(below[0], looks_of(below[1:], width, options.nullstr)):
        return replace(layout, lead=text[: start + below[0].end], units_line=count_lines(lead) + 1)
    return layout


def _has_header(top: Line, rows: Sequence[Line], looks: Looks, options: CsvOptions) -> bool:
    """As in DuckDB, a table of nothing but text has one."""
    if not options.auto_detect:
        return False
    if [cell.lower() for cell in top.cells] == [name.lower() for name, _ in options.columns]:
        return True
    if any(given := [look_of_type(type) for _, type in options.columns]):
        looks = given
    if stands_out(top, looks, options.nullstr) or (rows and names_years(top, rows)):
        return True
    if not any(looks):
        return bool(rows) or not has_figures(top)
    # pandas leaves its index without a name.
    is_indexed = not top.cells[0] and len(top.cells) > 1 and all(row.cells[0] for row in rows)
    return is_indexed and all(top.cells[1:]) and not any(looks[1:])


def _has_spaces(trial: Trial, lines: Sequence[Line]) -> bool:
    """Whether a space follows every delimiter, unless a quote does."""
    delimiter, quote = trial.syntax.delimiter.encode(), trial.syntax.quote.encode()
    texts = [trial.fields.piece.text(line.start, line.end).rstrip() for line in lines[:_ENOUGH_LINES]]
    unquoted = [b"".join(text.split(quote)[::2]) if quote else text for text in texts]
    bare = re.compile(re.escape(delimiter) + b"[^ " + re.escape(delimiter) + b"]")
    return delimiter + b" " in unquoted[0] and not any(map(bare.search, unquoted))


def _are_units(line: Line, looks: Looks) -> bool:
    pairs = [(cell, look) for cell, look in zip(line.cells, looks, strict=False) if cell.strip(_NO_UNIT)]
    return len(looks) > 1 and bool(pairs) and all(look and _UNIT.fullmatch(cell) for cell, look in pairs)
