"""Finds the table within a CSV file: below a title, with or without a header, above a row of totals."""

import codecs
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pelton.planner.errors import DataError
from pelton.planner.types import BOOLEAN
from pelton.sources.csv.dialect import Trial, detect_syntax, has_width, unsplit
from pelton.sources.csv.options import CsvOptions
from pelton.sources.csv.syntax import Fields, Line, Syntax
from pelton.sources.text.content import count_lines
from pelton.sources.text.date_formats import formats_of, may_be_a_date
from pelton.sources.text.guessing import is_moment
from pelton.sources.text.pieces import LINE_BREAK, Piece
from pelton.sources.text.samples import Head

_FIRST_BYTES, _MOST_BYTES = 32 << 10, 64 << 20
_ENOUGH_LINES = 10
_SEP_LINE = re.compile(rb'"?sep=([\t -~])"?[,;\t]*(\r\n?|\n)', re.IGNORECASE)
_VALUE = re.compile(
    r"[-+(\u2212]?[$€£¥]?[-+]?(\d[\d.,' \xa0\u202f]*|[.,]\d+)(e[-+]?\d+)?[-)%]?"
    r"|true|false|t|f|yes|no|nan|-?inf(inity)?|\d{4}-\d\d-\d\d[ T]\d.*",
    re.IGNORECASE,
)
_UNIT = re.compile(r"[(\[].{1,12}[)\]]|[$€£¥%]|[km]?[gmlsW]|cm|kWh|min|h|°[CF]|pcs|USD|EUR|GBP|CHF|JPY")
_TOTAL = re.compile(
    r"(grand )?(totals?|sum|summe|gesamt(summe)?|totale?|somme|totaal|suma?):?", re.IGNORECASE
)


@dataclass(frozen=True)
class Layout:
    """`lead` is all that precedes the rows. `typed` says which columns' first rows are numbers or dates."""

    syntax: Syntax
    lead: bytes
    width: int
    header: tuple[str, ...] | None = None
    title_lines: int = 0
    units_line: int = 0
    skips_space: bool = False
    typed: tuple[bool, ...] = ()

    def __str__(self) -> str:
        quote = f"quote {self.syntax.quote!r}" if self.syntax.quote else "no quoting"
        title = f", {self.title_lines} lines above it" * bool(self.title_lines)
        return f"delimiter {self.syntax.delimiter!r}, {quote}, {'a' if self.header else 'no'} header{title}"


def detect_layout(head: Head, options: CsvOptions) -> tuple[Head, Layout]:
    """The head grows if it must, to hold a few rows."""
    size = _FIRST_BYTES
    while True:
        start, delimiter = _after_marks(head.text, options)
        is_whole = head.is_whole and start + size >= len(head.text)
        trial = detect_syntax(head.text[start : start + size], is_whole, options, delimiter)
        if is_whole or len(trial.lines) >= _ENOUGH_LINES or size > _MOST_BYTES:
            break
        size *= 8
        head = head.longer() if start + size > len(head.text) and not head.is_whole else head
    if b"\0\0\0" in head.text[:_FIRST_BYTES] and sum(byte < 9 for byte in set(head.text[:_FIRST_BYTES])) > 4:
        raise DataError(f'"{head.content.file.path}" is binary, and not a text file')
    first = _first_line(trial, options)
    if first is None and delimiter is None:
        trial = unsplit(trial, options)
    return head, _layout(head.text, start, trial, first or 0, options)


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


def _is_value(cell: str) -> bool:
    return bool(_VALUE.fullmatch(cell) or (may_be_a_date(cell) and formats_of([cell]).dates))


def _typed(lines: Sequence[Line], width: int, options: CsvOptions) -> tuple[bool, ...]:
    """Mostly so, since a total or a missing value may be among them."""
    rows = [line.cells for line in lines if len(line.cells) >= width][: 2 * _ENOUGH_LINES]
    columns = ([row[at] for row in rows if row[at] and row[at] not in options.nullstr] for at in range(width))
    return tuple(2 * sum(map(_is_value, cells)) >= max(len(cells), 1) for cells in columns)


def _names_values(line: Line, typed: Sequence[bool], options: CsvOptions) -> bool:
    cells = (cell for cell, is_typed in zip(line.cells, typed, strict=False) if is_typed)
    return any(cell and cell not in options.nullstr and not _is_value(cell) for cell in cells)


def _first_line(trial: Trial, options: CsvOptions) -> int | None:
    """That of the header or the first row. None if the lines are better taken as one column."""
    lines, width = trial.lines, trial.width
    filled = [at for at, line in enumerate(lines) if line.filled]
    if width == 1 or options.skip is not None or not options.auto_detect:
        return filled[0] if filled and (width > 1 or options.header is not False) else 0
    table = next((at for at in filled if has_width(lines[at], width) and _is_dense(lines[at])), filled[0])
    above = [lines[at] for at in filled if at < table]
    if not above:
        return table
    if _names_values(lines[table], _typed(lines[table + 1 :], width, options), options):
        return filled[0] if any(map(_is_value, lines[table].filled)) and above[-1].filled[1:] else table
    is_set_off = not lines[table - 1].filled or above[0].cells[0].startswith("#")
    if not all(len(line.filled) == 1 and line.cells[0] for line in above):
        return table if is_set_off and not any(map(_is_value, lines[table].filled)) else filled[0]
    if is_set_off or len(above[0].cells) == 1:
        is_a_name = len(above) == 1 and not is_set_off and " " not in above[0].cells[0]
        return None if is_a_name and options.delim is None and trial.syntax.delimiter == "," else table
    is_header = width > 2 and " " in above[0].cells[0] and not any(map(_is_value, lines[table].filled))
    return table if is_header else filled[0]


def _is_dense(line: Line) -> bool:
    return 2 * len(line.filled) > len(line.cells)


def _layout(text: bytes, start: int, trial: Trial, first: int, options: CsvOptions) -> Layout:
    if not any(line.filled for line in trial.lines) and (trial.width > 1 or options.header is not False):
        is_unclosed = trial.fields.end < trial.fields.piece.size
        return Layout(
            trial.syntax, text[:start] if is_unclosed else text, len(options.columns) or is_unclosed
        )
    top, *below = trial.lines[first:] or [Line(0, 0, [""])]
    width = len(top.cells)
    typed = _typed(below, width, options)
    has_header = _has_header(top, below, typed, options) if options.header is None else options.header
    while (
        has_header
        and width > 1
        and not top.cells[width - 1]
        and all(has_width(b, width - 1) or not b.filled for b in below)
    ):
        width -= 1
    if options.null_padding and not options.columns:
        width = max([width, *(len(line.cells) for line in below if not has_width(line, width))])
    lead = text[: start + (top.end if has_header else top.start)]
    layout = Layout(
        trial.syntax,
        lead,
        len(options.columns) or width,
        tuple(top.cells[:width]) if has_header else None,
        title_lines=count_lines(text[: start + top.start]),
        skips_space=options.auto_detect and _has_spaces(trial, [top, *below[:_ENOUGH_LINES]]),
        typed=typed[:width],
    )
    if (
        has_header
        and options.skip is None
        and below[1:]
        and _are_units(below[0], _typed(below[1:], width, options))
    ):
        return replace(layout, lead=text[: start + below[0].end], units_line=count_lines(lead) + 1)
    return layout


def _has_header(top: Line, below: Sequence[Line], typed: Sequence[bool], options: CsvOptions) -> bool:
    """As in DuckDB, a table of nothing but text has one."""
    if not options.auto_detect:
        return False
    if options.columns:
        if [cell.lower() for cell in top.cells] == [name.lower() for name, _ in options.columns]:
            return True
        given = [type.is_numeric or is_moment(type) or type is BOOLEAN for _, type in options.columns]
        if any(given):
            return _names_values(top, given, options)
    if not any(line.filled for line in below):
        return not any(map(_is_value, top.cells))
    return _names_values(top, typed, options) or not any(
        is_typed and _is_value(cell) for cell, is_typed in zip(top.cells, typed, strict=True)
    )


def _has_spaces(trial: Trial, lines: Sequence[Line]) -> bool:
    """Whether a space follows every delimiter, unless a quote does."""
    delimiter, quote = trial.syntax.delimiter.encode(), trial.syntax.quote.encode()
    texts = [trial.fields.piece.text(line.start, line.end).rstrip() for line in lines]
    unquoted = [b"".join(text.split(quote)[::2]) if quote else text for text in texts]
    bare = re.compile(re.escape(delimiter) + b"[^ " + re.escape(delimiter) + b"]")
    return delimiter + b" " in unquoted[0] and not any(map(bare.search, unquoted))


def _are_units(line: Line, typed: Sequence[bool]) -> bool:
    pairs = [(cell, is_typed) for cell, is_typed in zip(line.cells, typed, strict=False) if cell]
    return (
        len(typed) > 1 and bool(pairs) and all(is_typed and _UNIT.fullmatch(cell) for cell, is_typed in pairs)
    )


@dataclass(frozen=True)
class Ending:
    """What follows the rows, from `start` on in the bytes looked at. `totals` is such a row's first cell."""

    start: int
    empty_rows: int = 0
    totals: str = ""
    is_surely_totals: bool = False


def detect_ending(tail: bytes, layout: Layout, options: CsvOptions) -> Ending | None:
    """Of some whole rows that end a file."""
    last_line = tail.rstrip()[-200:].rpartition(b"\n")[2].rpartition(b"\r")[2].decode(errors="replace")
    is_plain = last_line.strip(f"{layout.syntax.delimiter}\t \x1a`") and not _TOTAL.search(last_line)
    if layout.width < 2 or is_plain or not options.auto_detect:
        return None
    fields = Fields(Piece.of(tail), layout.syntax)
    lines = list(fields.lines(max(fields.rows - 200, 0)))
    ending = Ending(len(tail))
    while lines and (not lines[-1].filled or (lines[-1].cells == ["```"] and b"```" in layout.lead)):
        line = lines.pop()
        ending = Ending(line.start, ending.empty_rows + (len(line.cells) > 1))
    if fields.end < len(tail):
        return None
    if len(lines) < 2 or options.skip_totals is False or not _TOTAL.fullmatch(lines[-1].filled[0]):
        return ending
    label, *figures = lines[-1].filled
    if not figures or not all(map(_is_value, figures)):
        return ending
    # Its label stands among numbers or dates, or it lacks what every other row has.
    cells, others = (
        lines[-1].cells,
        [line.cells for line in lines[:-1] if has_width(line, layout.width) and line.filled],
    )
    lacks = any(not cell and all(row[at] for row in others) for at, cell in enumerate(cells[: layout.width]))
    is_sure = bool(options.skip_totals) or lacks or _names_values(lines[-1], layout.typed, options)
    return Ending(lines[-1].start if is_sure else ending.start, ending.empty_rows, label, is_sure)
